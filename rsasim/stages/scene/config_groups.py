"""The config groups ``scene``, ``space`` and ``mix``. Which of their keys have an effect depends on all three."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping
from typing import Any

from rsasim.acoustics.build import build_space, space_named
from rsasim.acoustics.space import SPACES, Space
from rsasim.core.config_groups import NONE, ConfigGroup, Draft, Point, name_part
from rsasim.core.policies import Policy
from rsasim.core.presets import ConfigSource, preset_names
from rsasim.core.records import Params
from rsasim.core.settings import Setting, Settings, help_of, settings_of, summary_of
from rsasim.core.stage import Stage
from rsasim.errors import ConfigError
from rsasim.sounds.bank import NoiseBank
from rsasim.stages.scene.applying_keys import CABIN_KEYS, applying_keys, base_key, remedy_for
from rsasim.stages.scene.mix import Mix
from rsasim.stages.scene.plan import TYPICAL
from rsasim.stages.scene.scene import Scene, is_scene_file, scene_settings
from rsasim.stages.scene.talkers import Talkers


class SceneGroup(ConfigGroup):
    """``scene``, its settings and ``noise``. With a space and no scene, it builds a scene that has no sources."""

    def settings(self) -> Mapping[str, Setting]:
        declared = dict(super().settings())
        del declared["scene.space"]
        name = Setting("custom", syntax="text", in_label=True)
        return {"noise": declared.pop("scene.noise"), **declared, "scene.name": name}

    def chooser(self) -> Setting:
        return Setting(NONE, syntax="path")

    def base_key(self, key: str) -> str:
        return base_key(key)

    def help(self) -> dict[str, str]:
        return super().help() | {"noise": super().help()["scene.noise"]}

    def choices(self, source: ConfigSource) -> dict[str, str]:
        listed = {name: _listed_classes(source.preset("scene", name)) for name in source.options("scene")}
        return {name: about + listed.get(name, "") for name, about in super().choices(source).items()}

    def settings_for(self, name: str, source: ConfigSource) -> dict[str, object]:
        if is_scene_file(name):
            return scene_settings(source.resolved({"scene": name})["scene"])
        return super().settings_for(name, source)

    def start(self, point: Point) -> Draft:
        draft, name, base = super().start(point), point.names.get("scene"), point.base.get("scene")
        if draft.unchanged is None and name in (None, NONE):
            return Draft(None, draft.settings | {"space": _chosen_space(base)})
        if draft.unchanged is None:
            # What was set in the base pipeline's scene holds over a preset, as it does on the command line.
            draft = Draft(Scene, {"name": name, **draft.settings, **_set_in(base)})
            draft.settings |= {"space": _chosen_space(base)} if _has_chosen_space(base) else {}
        return draft

    def inherited(self, base: Stage | None, settings: Settings) -> dict[str, object]:
        return {}

    def apply(self, point: Point) -> set[str]:
        draft = point.drafts["scene"]
        if _stands_in(draft, Scene):
            return super().apply(point)
        keys = {key for key in applying_keys(point) if not key.startswith("mix.")}
        applied = {key: value for key, value in point.given.items() if key in keys}
        if "noise" in applied:
            point.config["noise"] = applied.pop("noise")
            draft.change({"noise": None} if point.base or draft.unchanged else {})
        draft.change({key.partition(".")[2]: value for key, value in applied.items() if key == base_key(key)})
        draft.change(_class_values(draft.settings, applied))
        return keys

    def build(self, point: Point) -> Stage | None:
        draft, source = point.drafts["scene"], point.source
        space = None if _stands_in(draft, Scene) else _built_space(point)
        if _stands_in(draft, Scene) or (draft.unchanged is not None and space is draft.unchanged.space):
            return super().build(point)
        settings = draft.settings | {"space": space}
        if draft.kind is None:
            return (
                None if space is None else Scene.from_settings({"name": space.kind, "classes": (), "k": 0, **settings})
            )
        noise, talkers = point.config.get("noise") or settings.get("noise"), settings.get("talkers")
        if noise is not None and not isinstance(noise, NoiseBank):
            located = source.located("noise", noise, point.config)
            noise = source.once([NoiseBank, located], lambda: NoiseBank.open(located))
        if talkers is not None and not isinstance(talkers, Talkers):
            corpus = str(talkers) if isinstance(talkers, (int, float)) else talkers
            talkers = source.once([Talkers, corpus], lambda: Talkers.open(corpus))
        draft.change(settings | {"noise": noise, "talkers": talkers})
        return super().build(point)

    def remedy(self, key: str, applying: Container[str], source: ConfigSource) -> str:
        return remedy_for(key, applying)

    def param(self, key: str, point: Point) -> object:
        value = point.config.get(key) if key == "noise" else super().param(key, point)
        if key == "scene.talkers" and not isinstance(value, (str, os.PathLike, type(None))):
            return f"talkers-{Talkers.open(value).donors.digest[:8]}"
        return value

    def label(self, stage: Stage, params: Params) -> str | None:
        return stage.label if isinstance(stage, Policy) else getattr(stage, "name", "scene")

    def name_part(self, key: str, value: object) -> str | None:
        if key in CABIN_KEYS:
            return f"{key.removeprefix('scene.')}_{self.settings()[key].checked(key, value)}"
        return super().name_part(key, value)


class SpaceGroup(ConfigGroup):
    """``space`` and the settings of every kind of space. Unless one is chosen, it is the scene's own."""

    def settings(self) -> Mapping[str, Setting]:
        declared: dict[str, Setting] = {}
        # Built-in spaces come first, so a plug-in cannot change how their keys are read or named.
        for kind in SPACES.values():
            for name, own in settings_of(kind).items():
                declared.setdefault(f"space.{name}", own)
        return declared

    def summary(self) -> str:
        return "Where the talker and the sources are. By default it is the scene's own space."

    def help(self) -> dict[str, str]:
        texts: dict[str, list[str]] = {}
        for kind, space in SPACES.items():
            for name in settings_of(space):
                texts.setdefault(f"space.{name}", []).append(f"For {kind}: {help_of(space).get(name, '')}")
        return {key: " ".join(parts) for key, parts in texts.items()}

    def choices(self, source: ConfigSource) -> dict[str, str]:
        return dict(sorted(({kind: summary_of(SPACES[kind]) for kind in SPACES} | super().choices(source)).items()))

    def assets(self) -> dict[str, tuple[str, str]]:
        return {key: ("space", role) for key, (_, role) in super().assets().items()}

    def settings_for(self, name: str, source: ConfigSource) -> dict[str, object]:
        return {"kind": name if name == NONE else space_named("space", name).kind}

    def start(self, point: Point) -> Draft:
        scene = point.drafts["scene"]
        own = None if _stands_in(scene, Scene) else scene.settings.pop("space", None)
        space = point.names.get("space") or point.given.get("space") or own or NONE
        if isinstance(space, Space):
            values = {name: getattr(space, name) for name in settings_of(type(space))}
            return Draft(type(space), {"kind": space.kind, **values}, space)
        if "space" in point.names and self.is_file(point.names["space"], point.source):
            space = point.config["space"]
        elif isinstance(space, str):
            read = point.source.preset if self.is_file(space, point.source) else None
            space = read("space", space) if read else self.settings_for(space, point.source)
        if not isinstance(space, Mapping):
            raise ConfigError(f"space takes a name, such as room, or a Room, Field or Measured, not {space!r}.")
        return Draft(SPACES.get(str(space.get("kind"))), dict(space))

    def apply(self, point: Point) -> set[str]:
        draft = point.drafts["space"]
        names = settings_of(draft.kind) if draft.kind else {}
        draft.change({name: value for name, value in point.given_to("space").items() if name in names})
        return {f"space.{name}" for name in names}

    def build(self, point: Point) -> None:
        """The scene holds the space."""

    def implied_name(self, given: Settings) -> None:
        return None

    def remedy(self, key: str, applying: Container[str], source: ConfigSource) -> str:
        kinds = [f"space={kind}" for kind in SPACES if key.partition(".")[2] in settings_of(SPACES[kind])]
        return f"no condition is in such a space. Add {' or '.join(kinds or ['space=room'])}."

    def param(self, key: str, point: Point) -> object:
        is_own = key == "space" and key not in point.given
        return point.drafts["space"].settings.get("kind", NONE) if is_own else super().param(key, point)

    def name_part(self, key: str, value: object) -> str | None:
        return "dry" if (key, value) == ("space", NONE) else super().name_part(key, value)


class MixGroup(ConfigGroup):
    """The settings of ``mix``. It has no choices, since every scene has a mix."""

    def chooser(self) -> None:
        return None

    def implied_name(self, given: Settings) -> None:
        return None

    def start(self, point: Point) -> Draft:
        draft = super().start(point)
        return draft if draft.kind else Draft(Mix, {})

    def apply(self, point: Point) -> set[str]:
        draft, scene = point.drafts["mix"], point.drafts["scene"]
        if _stands_in(scene, Scene):
            draft.kind = draft.unchanged and draft.kind
            return super().apply(point)
        keys = {key for key in applying_keys(point) if key.startswith("mix.")}
        if scene.kind is None and not keys and draft.unchanged is not None:
            point.drafts["mix"] = Draft(Mix, {})
        elif _stands_in(draft, Mix):
            return super().apply(point) if keys else set()
        elif draft.unchanged is not None and "mix.snr_db" not in keys:
            draft.change({"snr_db": Mix.snr_db})
        point.drafts["mix"].change({name: v for name, v in point.given_to("mix").items() if f"mix.{name}" in keys})
        return keys

    def build(self, point: Point) -> Stage | None:
        return super().build(point) if "scene" in point.stages or _stands_in(point.drafts["scene"], Scene) else None

    def remedy(self, key: str, applying: Container[str], source: ConfigSource) -> str:
        return remedy_for(key, applying)

    def label(self, stage: Stage, params: Params) -> None:
        return None

    def name_part(self, key: str, value: object) -> str | None:
        return name_part(key, value, self.settings().get(key))


def _listed_classes(preset: Settings) -> str:
    """A scene's background and its other classes, in brackets after its summary."""
    parts = (preset.get("background"), preset.get("classes"))
    names = dict.fromkeys(str(name) for part in parts if isinstance(part, list) for name in part)
    return f" ({', '.join(names)})" if names else ""


def _stands_in(draft: Draft, built_in: type[Stage]) -> bool:
    """Whether a user's own stage has a built-in one's slot. Its keys are then only its settings."""
    return draft.kind is not None and not issubclass(draft.kind, built_in)


def _set_in(base: Stage | None) -> dict[str, object]:
    """The settings of a scene that are not its preset's or the defaults, apart from those that say what it is."""
    if not isinstance(base, Scene):
        return {}
    given, preset = base.given_settings(), _preset_of(base)
    names = [name for name in given if name in settings_of(Scene).keys() - {"name", "classes", "background", "space"}]
    return {name: given[name] for name in names if given[name] != getattr(preset, name)}


def _has_chosen_space(base: Stage | None) -> bool:
    return isinstance(base, Scene) and base.space != _preset_of(base).space


def _preset_of(scene: Scene) -> Scene | type[Scene]:
    """The built-in scene that a scene was made from, or the defaults. A user's own may share an everyday one's name."""
    if scene.name not in preset_names("scene"):
        return Scene
    preset = Scene.preset(scene.name)
    return Scene if preset.balance == TYPICAL != scene.balance and preset.classes != scene.classes else preset


def _chosen_space(base: Stage | None) -> object:
    return base.space if isinstance(base, Scene) and _has_chosen_space(base) else None


def _built_space(point: Point) -> Space | None:
    draft = point.drafts["space"]
    if draft.unchanged is not None:
        return draft.unchanged  # type: ignore[no-any-return]
    # A space of the user's own need not be registered to be varied.
    return point.source.once([Space, draft.kind, draft.settings], lambda: build_space(draft.settings, draft.kind))


def _class_values(settings: Settings, given: Settings) -> dict[str, object]:
    """The scene's settings that keys such as ``scene.placement.traffic`` change."""
    changed: dict[str, Any] = {}
    for key in (key for key in given if key != base_key(key)):
        name = base_key(key).removeprefix("scene.")
        earlier = changed.get(name, settings.get(name))
        by_class = earlier if isinstance(earlier, Mapping) else {} if earlier is None else {"any": earlier}
        changed[name] = {**by_class, key[len(base_key(key)) + 1 :]: given[key]}
    return changed
