"""The trials of a search that had no score. A model that fails in some condition has a weakness there too."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rsasim.evaluation.statistics import LEAST_CLIPS
from rsasim.searching.ranges import Choices, Point, Ranges

_TIMES_AS_OFTEN = 3


class Attempt(NamedTuple):
    """One clip at a point."""

    point: Point
    is_lost: bool


def where_lost(attempts: Sequence[Attempt], ranges: Ranges) -> dict[str, object]:
    """The one choice, or half of a range, with which trials were lost most often. It is empty if none stands out."""
    best, found = 0.0, dict[str, object]()
    for key, value, chosen in _groups(attempts, ranges):
        inside, outside = (
            [attempt.is_lost for attempt, own in zip(attempts, chosen, strict=True) if own == side]
            for side in (True, False)
        )
        if sum(inside) >= LEAST_CLIPS and outside:
            share, usual = statistics.fmean(inside), statistics.fmean(outside)
            if share >= _TIMES_AS_OFTEN * usual and share - usual > best:
                best, found = share - usual, {key: value}
    return found


def _groups(attempts: Sequence[Attempt], ranges: Ranges) -> Iterator[tuple[str, object, list[bool]]]:
    for key, own in ranges.items():
        values = [attempt.point[key] for attempt in attempts]
        if isinstance(own, Choices):
            yield from ((key, choice, [value == choice for value in values]) for choice in own.values)
        else:
            for low, high in ((own.low, own.at(0.5)), (own.at(0.5), own.high)):
                yield key, [low, high], [low <= value <= high for value in values]
