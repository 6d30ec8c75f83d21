"""Where a curve crosses a target, from few of its points."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from rsasim.evaluation.statistics import Estimate

_Level = TypeVar("_Level", int, float)


class Crossing(NamedTuple):
    """Where the target is crossed.

    Attributes:
        outcome: ``crosses``; ``above`` or ``below`` if the curve stays there; or ``twice``.
        low: With ``high``, the levels between which the metric's own interval holds the target. Each is None where
            that reaches beyond the levels tried.
    """

    outcome: str
    value: float | None = None
    low: float | None = None
    high: float | None = None


def search(levels: Sequence[float], measure: Callable[[float], Estimate], target: float) -> Crossing:
    """Measure both ends, bisect, and spend the last few measurements on the ends of the interval."""
    last = len(levels) - 1
    seen = {index: measure(levels[index]) for index in dict.fromkeys((0, last, last // 2))}
    while len(seen) < math.ceil(math.log2(last)) + 3 and _is_above(seen[0], target) != _is_above(seen[last], target):
        own, *ends = (_bracket(*_curve(seen, part), target) for part in range(3))
        assert own is not None
        widest = own if own[1] - own[0] > 2 else max(filter(None, (own, *ends)), key=lambda pair: pair[1] - pair[0])
        if widest[1] - widest[0] < 2:
            break
        middle = (widest[0] + widest[1]) // 2
        seen[middle] = measure(levels[middle])
    return crossing_of({levels[index]: estimate for index, estimate in seen.items()}, target)


def crossing_of(points: Mapping[float, Estimate], target: float) -> Crossing:
    """Interpolate along the best monotonic curve through the points, and likewise through their intervals."""
    sides = [_is_above(points[level], target) for level in sorted(points)]
    if sides[0] == sides[-1]:
        return Crossing("twice" if len(set(sides)) > 1 else "above" if sides[0] else "below")
    found: list[float | None] = []
    for part in range(3):
        levels, values = _curve(points, part)
        pair = _bracket(levels, values, target)
        ends = sorted((values[levels.index(level)], level) for level in pair or ())
        found.append(float(np.interp(target, [end[0] for end in ends], [end[1] for end in ends])) if ends else None)
    value, of_lows, of_highs = found
    return Crossing("crosses", value, *((of_lows, of_highs) if sides[0] else (of_highs, of_lows)))


def _is_above(estimate: Estimate, target: float) -> bool:
    return estimate.value is not None and estimate.value > target


def _curve(points: Mapping[_Level, Estimate], part: int) -> tuple[list[_Level], list[float]]:
    """The levels in order, and the monotonic fit to their values (0), lower ends (1) or upper ends (2)."""
    from scipy.optimize import isotonic_regression

    order = sorted(points)
    is_rising = (points[order[0]].value or 0) < (points[order[-1]].value or 0)
    known = {level: value for level in order if (value := points[level][part]) is not None}
    fitted: list[float] = isotonic_regression(list(known.values()), increasing=is_rising).x.tolist() if known else []
    # The fit may pull an end across the target, and then the measured ends are what is known.
    return list(known), [known[order[0]], *fitted[1:-1], known[order[-1]]] if part == 0 else fitted


def _bracket(levels: Sequence[_Level], values: Sequence[float], target: float) -> tuple[_Level, _Level] | None:
    changes = (index for index in range(len(levels) - 1) if (values[index] > target) != (values[index + 1] > target))
    return next(((levels[index], levels[index + 1]) for index in changes), None)
