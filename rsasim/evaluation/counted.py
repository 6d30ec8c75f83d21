"""What the scores need of the predictions, as arrays: some 200 bytes for each, where its row takes thousands."""

from __future__ import annotations

import array
import collections
import dataclasses
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rsasim.datasets.columns import speaker_of
from rsasim.evaluation.item_scores import is_cut_off
from rsasim.evaluation.slices import value_in
from rsasim.tasks.records import Prediction

NO_SPEAKER = -1

_FACTS = np.dtype(
    [(name, np.int64) for name in ("item", "speaker", "clip", "failed", "cut_off", "is_scored", "reference", "audio")]
)
_ITEM_BITS = 32


class Numbering(dict[str, int]):
    """Gives each new name the next number. Predictions can be paired only if they were counted with the same one."""

    def __missing__(self, name: str) -> int:
        number = self[name] = len(self)
        return number


@dataclasses.dataclass(frozen=True)
class Counted:
    """The scored predictions of one model, task and condition.

    Attributes:
        facts: A record for each prediction. ``item``, ``speaker`` and ``clip`` are from a `Numbering`, and
            ``reference`` and ``audio`` are hashes. A document is asked and not scored, so it lacks ``is_scored``.
        counts: For each metric, each prediction's count and total. Both are NaN where it lacks the metric.
        values: Each prediction's value in some columns of the data.
    """

    facts: NDArray[Any] = dataclasses.field(default_factory=lambda: np.empty(0, _FACTS))
    counts: Mapping[str, NDArray[np.float64]] = dataclasses.field(default_factory=dict)
    values: Mapping[str, NDArray[np.object_]] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.facts)

    def where(self, chosen: NDArray[np.bool_]) -> Counted:
        """The predictions that a mask chooses."""
        counts = {metric: pairs[chosen] for metric, pairs in self.counts.items()}
        return Counted(self.facts[chosen], counts, {column: own[chosen] for column, own in self.values.items()})

    def how_many(self, fact: str) -> int:
        """How many of the predictions have ``failed``, were ``cut_off``, or have ``is_scored``."""
        return int(self.facts[fact].sum())


Groups: TypeAlias = dict[tuple[str, str], dict[str, Counted]]
"""Predictions by model and task, and then by condition."""

NOTHING = Counted()


class _Gathering:
    """A `Counted` that is still growing."""

    def __init__(self, columns: Sequence[str], numbering: Numbering) -> None:
        self._numbering, self._facts, self._size = numbering, array.array("q"), 0
        self._counts: dict[str, array.array[float]] = collections.defaultdict(lambda: array.array("d"))
        self._values: dict[str, list[str | None]] = {column: [] for column in columns}

    def add(self, row: Prediction) -> None:
        numbering, counts, speaker = self._numbering, row["counts"], speaker_of(row["meta"])
        # A task may make several predictions of one clip, and they all have its id.
        clip = row["id"].removeprefix(f"{row['condition']}/")
        who = numbering[row["source_id"]], NO_SPEAKER if speaker is None else numbering[speaker], numbering[clip]
        self._facts.extend((*who, counts is None, is_cut_off(row), counts != {}))
        self._facts.extend((hash(row.get("reference")), hash(row.get("sha256"))))
        for metric, pair in (counts or {}).items():
            self._counts[metric].extend((self._size, *pair) if pair else ())
        for column, values in self._values.items():
            values.append((value := value_in(row, column)) and sys.intern(value))
        self._size += 1

    def finished(self) -> Counted:
        counts = {}
        for metric in list(self._counts):
            found = np.frombuffer(self._counts.pop(metric)).reshape(-1, 3)
            counts[metric] = np.full((self._size, 2), np.nan)
            counts[metric][found[:, 0].astype(np.intp)] = found[:, 1:]
        values = {column: np.array(own, object) for column, own in self._values.items()}
        return Counted(np.frombuffer(self._facts, _FACTS), counts, values)


def grouped(
    predictions: Iterable[Prediction], columns: Sequence[str] = (), numbering: Numbering | None = None
) -> Groups:
    """The predictions that have been scored, read once, with their values in some columns."""
    numbering = Numbering() if numbering is None else numbering
    found: dict[tuple[str, str], dict[str, _Gathering]] = collections.defaultdict(
        lambda: collections.defaultdict(lambda: _Gathering(columns, numbering))
    )
    for row in predictions:
        if "counts" in row:
            found[row["model"], row["task"]][row["condition"]].add(row)
    return {key: {name: own.finished() for name, own in by_condition.items()} for key, by_condition in found.items()}


def counted_of(predictions: Iterable[Prediction], numbering: Numbering | None = None) -> Counted:
    """Scored predictions that are all of one model, task and condition."""
    gathering = _Gathering((), Numbering() if numbering is None else numbering)
    for row in predictions:
        gathering.add(row)
    return gathering.finished()


def pooled(by_condition: Mapping[str, Counted], places: Sequence[str]) -> Counted:
    """Several conditions' predictions as one's. Each is then an item of its own, and remembers its clip.

    Args:
        places: The names of the conditions, in an order that is the same for all predictions that are to be paired.
    """
    whole = joined(list(by_condition.values()))
    whole.facts["clip"] = whole.facts["item"]
    offsets = np.array([places.index(name) << _ITEM_BITS if own else 0 for name, own in by_condition.items()], int)
    whole.facts["item"] += np.repeat(offsets, np.array(list(map(len, by_condition.values())), int))
    return whole


def joined(parts: Sequence[Counted]) -> Counted:
    """A copy of some predictions, one after the other."""
    parts = [own for own in parts if own] or [NOTHING]
    counts = {
        metric: np.concatenate([own.counts.get(metric, np.full((len(own), 2), np.nan)) for own in parts])
        for metric in dict.fromkeys(metric for own in parts for metric in own.counts)
    }
    values = {column: np.concatenate([own.values[column] for own in parts]) for column in parts[0].values}
    return Counted(np.concatenate([own.facts for own in parts]), counts, values)


def metrics_of(by_condition: Mapping[str, Counted]) -> list[str]:
    """The metrics that any of the predictions has, the main one first."""
    return list(dict.fromkeys(metric for own in by_condition.values() for metric in own.counts))


def values_of(parts: Iterable[Counted], column: str) -> collections.Counter[str | None]:
    """How many of the predictions have each value of a column."""
    return collections.Counter(value for own in parts if own for value in own.values[column].tolist())
