"""The settings that a search may vary, and the values that it may give them."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from rsasim.core.keys import Key

Point: TypeAlias = Mapping[str, Any]
"""One value for each setting that is varied."""

_STEPS = 100


class Interval(NamedTuple):
    """The numbers between two ends."""

    low: float
    high: float
    is_whole: bool = False

    def at(self, share: float) -> float:
        """The value at a share of the way from 0 to 1, rounded so that a recipe can show it."""
        if self.is_whole:
            return min(math.floor(self.low + share * (self.high - self.low + 1)), int(self.high))
        digits = -math.floor(math.log10((self.high - self.low) / _STEPS))
        return min(max(round(self.low + share * (self.high - self.low), digits), self.low), self.high)

    def distance(self, first: float, second: float) -> float:
        """How unlike two values are, from 0 to 1."""
        return abs(first - second) / (self.high - self.low)


class Choices(NamedTuple):
    """Some values that have no order, such as scenes."""

    values: Sequence[Any]

    def at(self, share: float) -> Any:
        return self.values[min(int(share * len(self.values)), len(self.values) - 1)]

    def distance(self, first: Any, second: Any) -> float:
        return float(first != second)


Ranges: TypeAlias = Mapping[str, Interval | Choices]


def random_point(ranges: Ranges, key: Key) -> Point:
    """A point that is drawn evenly from the ranges."""
    return {name: values.at((key / name).fraction()) for name, values in ranges.items()}


def is_pair_of_numbers(value: object) -> bool:
    """Whether a setting's value is a range."""
    ends = value if isinstance(value, (list, tuple)) else ()
    return len(ends) == 2 and all(isinstance(end, numbers.Real) and not isinstance(end, bool) for end in ends)
