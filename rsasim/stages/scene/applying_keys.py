"""Which keys of the scene and the mix have an effect in a condition, and what the others lack."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

from rsasim.core.config_groups import NONE, Point, config_groups
from rsasim.core.settings import Settings
from rsasim.sounds.sound import SOUNDS, NoiseClass, class_name, version_of
from rsasim.sounds.synth.car import Road
from rsasim.sounds.voices import SPEECH_CLASSES, Babble, Television
from rsasim.stages.scene.car_settings import CABIN_SETTINGS, cabin_classes
from rsasim.stages.scene.mix import Mix
from rsasim.stages.scene.pass_by import PASSING
from rsasim.stages.scene.plan import PHYSICAL, TYPICAL, levels_count

_BY_CLASS = ("scene.placement", "scene.source_db_spl", "scene.start_s")
"""The keys that may go on with a class, as in ``scene.placement.traffic``."""

CABIN_KEYS = tuple(f"scene.{name}" for name in CABIN_SETTINGS)
_BURST_KEYS = ("scene.burst_classes", "scene.burst_db")
_NEEDS = {
    "scene.intensity": "has weather. Add some, such as scene=weather",
    "scene.talkers": "has babble, a competing talker or a television. Add one, such as scene=busy_classroom",
    "scene.babble_voices": "has babble. Add it, such as scene=busy_classroom",
    "scene.placement": "has a scene in a space. Add one, such as scene=classroom",
    "scene.talker_db_spl": f"has a scene with a physical mix. Add mix.mode={PHYSICAL}",
    "scene.source_db_spl": f"has a scene with a physical mix. Add mix.mode={PHYSICAL}, or scene.balance=typical",
    "scene.balance": "has a scene whose total SNR is set. Add one, such as scene=classroom, with mix.mode=total",
    "scene.speed_kmh": "has a car or a passing vehicle. Add one, such as scene=car or scene=street",
    "scene.sound_version": "has a sound with several versions. Add one, such as scene=pastoral",
    **dict.fromkeys(CABIN_KEYS, "is in a car. Add scene=car"),
    **dict.fromkeys(_BURST_KEYS, "has a scene with bursts. Add some, such as scene.bursts_per_minute=6"),
    **dict.fromkeys(
        ("mix.snr_db", "mix.stoi"),
        f"has a scene whose SNR is set. Add one, such as scene=classroom, without mix.mode={PHYSICAL}",
    ),
}
_NEEDS_A_SCENE = "has a scene. Add one, such as scene=classroom or scene=custom"


def base_key(key: str) -> str:
    """A key without the class that it may end in."""
    return next((base for base in _BY_CLASS if key.startswith(f"{base}.")), key)


def applying_keys(point: Point) -> set[str]:
    """The keys of the scene and the mix that have an effect. The settings need not have been checked."""
    scene, space, mix = (point.drafts[name].settings | point.given_to(name) for name in ("scene", "space", "mix"))
    has_space = point.drafts["space"].settings.get("kind", NONE) != NONE
    groups = config_groups()
    keys = {*groups["scene"].setting_keys, *groups["mix"].setting_keys}
    mode = mix.get("mode", Mix.mode)
    keys -= {"mix.snr_db", "mix.stoi"} if mode == PHYSICAL else {"scene.talker_db_spl"}
    if point.drafts["scene"].kind is None:
        kind = point.drafts["space"].kind
        is_windy = kind is not None and kind.wind_setting and space.get(kind.wind_setting)
        of_wind = {key for key in keys if key.startswith("mix.") or key == "scene.talker_db_spl"}
        return (of_wind if is_windy else set()) | ({"scene.tail_s"} if has_space else set())
    # Older scenes have always taken the keys of their classes with k=0, so a program may rely on that.
    draws_none = scene.get("k") == 0 and scene.get("balance") == TYPICAL
    classes = _class_names([() if draws_none else scene.get("classes", "any"), scene.get("background", ())])
    sounds = [SOUNDS.get(name, NoiseClass) for name in classes]
    is_car, has_bursts = Road in sounds, bool(scene.get("bursts_per_minute"))
    passes = PASSING in [*(sound.placement for sound in sounds), *_placements(scene)]
    if is_car:
        classes |= set(cabin_classes(*map(scene.get, CABIN_SETTINGS)))
    has = {
        "scene.intensity": "any" in classes or any(sound.is_weather for sound in sounds),
        "scene.talkers": classes & {*SPEECH_CLASSES, Television.name},
        "scene.babble_voices": Babble.name in classes,
        "scene.placement": has_space or passes,
        "scene.source_db_spl": levels_count(mode, scene.get("balance")),
        "scene.balance": mode == "total",
        "scene.speed_kmh": passes or any(sound.follows == "speed_kmh" for sound in sounds),
        "scene.sound_version": "any" in classes or has_bursts or version_of(classes) > 1,
        **dict.fromkeys(CABIN_KEYS, is_car),
        **dict.fromkeys(_BURST_KEYS, has_bursts),
    }
    keys -= {key for key, found in has.items() if not found}
    named = {key: class_name(key[len(base_key(key)) + 1 :]) for key in point.given if base_key(key) in keys}
    known = {name for name in named.values() if "any" in classes and name not in SPEECH_CLASSES}
    return keys | {key for key, name in named.items() if name in {*classes, *known, "any"}}


def _placements(scene: Settings) -> list[object]:
    """Every placement that a scene's settings name, for all classes or for one."""
    values = [value for name, value in scene.items() if name.partition(".")[0] == "placement"]
    return [each for value in values for each in (value.values() if isinstance(value, Mapping) else [value])]


def _class_names(lists: Iterable[object]) -> set[str]:
    return {class_name(str(name)) for part in lists for name in (part if isinstance(part, (list, tuple)) else [part])}


def remedy_for(key: str, applying: Container[str]) -> str:
    """Why a key has no effect, and what would give it one."""
    base = base_key(key)
    if base in applying:
        name = key.removeprefix(f"{base}.")
        return (
            f"no condition has that class: the scene has no {name}. "
            "Add it to scene.classes with scene.k above 0, or name a class that the scene has."
        )
    return f"no condition {'' if key == base else 'has that class and '}{_NEEDS.get(base, _NEEDS_A_SCENE)}."
