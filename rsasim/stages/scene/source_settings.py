"""A scene's settings for its sources: the classes that it may draw, and where each is placed and how loud."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from rsasim.acoustics.space import PLACEMENTS
from rsasim.core.settings import Drawn, choice, drawn
from rsasim.errors import ConfigError, suggest
from rsasim.notices import notice
from rsasim.sounds.bank import NoiseBank
from rsasim.sounds.sound import ANY_CLASSES, SOUNDS, NoiseClass, choosable_classes, class_name
from rsasim.sounds.voices import SPEECH_CLASSES, Television
from rsasim.stages.scene.pass_by import PASSING
from rsasim.stages.scene.plan import EQUAL
from rsasim.stages.scene.talkers import Talkers

DB_SPL_LIMITS = (0.0, 130.0)
INTENSITIES = {"drizzle": 0.0, "light": 0.25, "moderate": 0.5, "heavy": 0.75, "storm": 1.0}

_PLACEMENTS = (*PLACEMENTS, PASSING)
_Value = TypeVar("_Value", str, Drawn)


def known_classes(setting: str, value: object, bank: NoiseBank | None) -> tuple[str, ...]:
    """One class or a list of them, by rsasim's names."""
    labels = [value] if isinstance(value, str) else value
    if not isinstance(labels, Sequence) or not all(isinstance(label, (str, int)) for label in labels):
        raise ConfigError(f"{setting} must be a list of classes, such as [rain,wind], not {value!r}.")
    for label in labels:
        if label in SOUNDS and class_name(label) != label:
            notice(f"The sound {label} cannot be chosen, as its name is read as {class_name(label)}. Rename it.")
    known = dict.fromkeys([*choosable_classes(), *(bank.recordings if bank else ())])
    names = tuple(dict.fromkeys(class_name(str(label)) for label in labels))
    if unknown := [name for name in names if name not in known]:
        where = f"in noise={bank.name}" if bank else "in a noise= folder"
        raise ConfigError(
            f"The class {unknown[0]} is neither built in nor {where}. {suggest(unknown[0], known)} "
            "For a plug-in's sound, add plugins=[package.module]."
        )
    for name in names:
        choice(f"{name}.placement", defaults_of(name, bank).placement, _PLACEMENTS)
    return names


def checked_placement(value: object, bank: NoiseBank | None) -> str | Mapping[str, str] | None:
    """``scene.placement``: one for every class, or one for each of some."""
    return _by_class("scene.placement", value, bank, lambda key, one: choice(key, one, _PLACEMENTS))


def checked_levels(value: object, bank: NoiseBank | None) -> Drawn | Mapping[str, Drawn] | None:
    """``scene.source_db_spl``: a level or a range for every class, or for each of some."""
    return _by_class("scene.source_db_spl", value, bank, lambda key, one: drawn(key, one, *DB_SPL_LIMITS))


def checked_starts(value: object, bank: NoiseBank | None) -> Drawn | Mapping[str, Drawn] | None:
    """``scene.start_s``: a time or a range for every class, or for each of some."""
    return _by_class("scene.start_s", value, bank, lambda key, one: drawn(key, one, 0, 14_400))


def checked_intensity(key: str, value: object) -> Drawn:
    """``scene.intensity``: a name, or a number or a range from 0 to 1."""
    return INTENSITIES[choice(key, value, INTENSITIES)] if isinstance(value, str) else drawn(key, value, 0, 1)


def setting_for(name: str, setting: Mapping[str, _Value] | _Value | None) -> _Value | None:
    """What a setting that may be given by class says of one, or of ``any``; None if nothing."""
    return setting.get(name, setting.get("any")) if isinstance(setting, Mapping) else setting


def defaults_of(name: str, bank: NoiseBank | None, balance: str = EQUAL) -> type[NoiseClass]:
    """A class's usual placement and level.

    A folder's own class stays as it is when a sound of the same name is added later, so that its audio does too.
    Only a scene that asks for typical levels gives it those of that sound.
    """
    is_folders_own = bank is not None and name in bank.recordings and name not in (*ANY_CLASSES, *SPEECH_CLASSES)
    return NoiseClass if is_folders_own and balance == EQUAL else SOUNDS.get(name, NoiseClass)


def is_spoken(name: str, bank: NoiseBank | None, talkers: Talkers | None) -> bool:
    """Whether a class is made of other talkers. Recordings of it come after a pool that was chosen.

    Recordings of a television always come first, as they have more in them than voices.
    """
    if name == Television.name:
        return not (bank and bank.recordings_of(name))
    is_chosen = talkers is not None and not talkers.is_own
    return name in SPEECH_CLASSES and (is_chosen or not (bank and name in bank.recordings))


def explain_origins(bank: NoiseBank, pool: Sequence[str], asked: Sequence[str] | str) -> None:
    """Say where the noise will come from, if that is not what the settings seem to say."""
    path = bank.name
    lacking = sorted(name for name in pool if not bank.recordings_of(name) and name not in SPEECH_CLASSES)
    if bank.is_flat and asked != "any":
        notice(f"noise={path} has no classes, so every scene draws from all of it.")
    elif len(lacking) == len(pool):
        notice(
            f"noise={path} has none of {', '.join(lacking)}, so all of these are synthesized. "
            f"To use its own classes ({', '.join(bank.classes)}), set scene.classes=any."
        )
    else:
        for name in lacking:
            notice(f"noise={path} has no {name}, so that class is synthesized.")


def _by_class(
    setting: str, value: object, bank: NoiseBank | None, check: Callable[[str, object], _Value]
) -> _Value | dict[str, _Value] | None:
    if not isinstance(value, Mapping):
        return None if value is None else check(setting, value)
    names = [name if name == "any" else known_classes(setting, [name], bank)[0] for name in value]
    checked = {name: check(f"{setting}.{name}", one) for name, one in zip(names, value.values(), strict=True)}
    return dict(sorted(checked.items()))
