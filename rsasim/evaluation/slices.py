"""Groups of items by the values of a column."""

from __future__ import annotations

import bisect
import collections
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsasim.conditions.condition import Condition
from rsasim.core.policies import Policy, options_of
from rsasim.datasets.columns import SPEAKER_COLUMNS
from rsasim.errors import ConfigError
from rsasim.io.tables import column_key
from rsasim.tasks.records import TaskItem
from rsasim.tasks.task import column_of, no_column

_MOST_VALUES = 30
_NONE, _OTHER = "(none)", "(other)"
_OF_CLIPS = ("duration", "snr_db", "speech_band_snr_db", "rt60_s", "k", "si_sdr_db", "stoi", "speech_rate", "loss_rate")


class Slicer(NamedTuple):
    """A column's groups in order, and the group of each value."""

    names: list[str]
    groups: Mapping[str | None, str]

    def masks(self, values: NDArray[np.object_]) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        """Each group's name, with which of some values belong to it."""
        places = {name: place for place, name in enumerate(self.names)}
        own = np.array([places[self.groups.get(value, _NONE)] for value in values.tolist()], int)
        return ((name, own == place) for name, place in places.items())


def checked_slices(slices: object) -> tuple[str, ...]:
    """The columns of the setting ``slices``."""
    columns = [slices] if isinstance(slices, str) else slices or ()
    if not isinstance(columns, Sequence) or not all(isinstance(name, str) and name for name in columns):
        raise ConfigError(f"slices must be a list of columns, such as [gender,accent], not {slices!r}.")
    return tuple(dict.fromkeys(columns))


def check_slices(
    columns: Sequence[str], items: Iterable[TaskItem], conditions: Sequence[Condition], source: str
) -> None:
    """Refuse a column that neither the data nor the rendering gives."""
    of_voices = ("speaker", "gender") if any(condition.pipeline.speaks for condition in conditions) else ()
    stages = [(slot, stage) for condition in conditions for slot, stage in condition.pipeline.items()]
    measured = {f"{slot}_choice" for slot, stage in stages if isinstance(stage, Policy)}
    measured.update(name for _, stage in stages for option in options_of(stage) for name in type(option).measures)
    for name in (name for name in columns if name not in (*_OF_CLIPS, *of_voices, *measured)):
        column = name.removeprefix("original_") if of_voices else name
        if all(column_of(item, column) is None and name not in (item.get("measured") or ()) for item in items):
            raise no_column(items, name, source, "slices")


def slicer(values: collections.Counter[str | None], column: str) -> Slicer:
    """A column's groups, from how often it has each value. A quantity is cut at its quartiles."""
    counts = values.copy()
    last = [_NONE] if counts.pop(None, 0) else []
    numbers = {value: _number(str(value)) for value in counts}
    is_numeric = all(map(math.isfinite, numbers.values())) and column_key(column) not in SPEAKER_COLUMNS
    is_whole = is_numeric and all(number.is_integer() for number in numbers.values())
    if is_numeric and len(counts) > (_MOST_VALUES if is_whole else 8):
        every = np.repeat(list(numbers.values()), list(counts.values()))
        edges = sorted({float(f"{edge:.4g}") for edge in np.quantile(every, np.linspace(0, 1, 5))})
        names = [f"{low:g} to {high:g}" for low, high in zip(edges, edges[1:] or edges, strict=False)]
        groups = {value: names[bisect.bisect(edges[1:-1], number)] for value, number in numbers.items()}
    else:
        common = [value for value, _ in counts.most_common(_MOST_VALUES)]
        names = [str(value) for value in sorted(common, key=lambda value: numbers[value] if is_numeric else str(value))]
        groups = {value: str(value) if value in common else _OTHER for value in counts}
        names += [_OTHER] if len(counts) > _MOST_VALUES else []
    return Slicer(names + last, groups)


def value_in(item: TaskItem, column: str) -> str | None:
    """An item's value in a column of the data, or else in a measured label."""
    value = column_of(item, column)
    if value is None or column == "duration":
        found = item.get(column) if column == "duration" else (item.get("measured") or {}).get(column)
        return value if found is None else str(found)
    return value


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
