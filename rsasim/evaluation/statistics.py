"""Intervals for pooled rates, allowing for items that share a speaker."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

CONFIDENCE = 0.95
CONFIDENCE_IN_ROUNDS = 0.97
"""A run that stops at a narrow interval favours samples that look alike by chance. At this level, about 95% hold."""

LEAST_SPEAKERS = 5
LEAST_CLIPS = 5
MOST_CLIPS_TO_ADVISE = 100_000
# Four clips are never significant by themselves, so limiting that many hides no change that could have been shown.
_MOST_WINSORIZED = 4
_POWER = 0.8


class Estimate(NamedTuple):
    """A value and its interval. Each is None where there is too little to go on."""

    value: float | None
    low: float | None
    high: float | None


def pooled_rate(
    counts: ArrayLike,
    totals: ArrayLike,
    clusters: ArrayLike,
    *,
    scale: str = "linear",
    confidence: float = CONFIDENCE,
) -> Estimate:
    """``sum(counts) / sum(totals)``, with a t interval from leaving out one cluster at a time.

    A percentile bootstrap is too narrow over the 5 to 20 speakers of a usual test set; the jackknife with Student's t
    is not.

    Args:
        scale: ``linear`` is symmetric, for means. ``rate`` is for errors, which are skewed: the interval is symmetric
            in the square root. ``share`` is for rates from 0 to 1: Wilson's interval at the effective sample size,
            after Korn and Graubard (1998). ``events`` is like ``rate``, where the totals are times and not trials.
    """
    value, left_out = _jackknifed(counts, totals, clusters)
    if value is None or left_out is None:
        return Estimate(value, None, None)
    half_width = _half_width(left_out, confidence)
    if scale == "linear":
        return Estimate(value, value - half_width, value + half_width)
    # Clusters that happen to agree are no proof that a rate is known better than independent trials would tell it.
    independent = _z_squared(confidence) / _sum(totals)
    if scale == "events":
        # The same for a Poisson count. With no event at all, the upper limit is about 3.8 events in the total time.
        root, reach = math.sqrt(value), max(half_width / math.sqrt(value) if value else 0, math.sqrt(independent)) / 2
        return Estimate(value, max(root - reach, 0) ** 2, max((root + reach) ** 2, independent))
    if scale == "share" or value == 0 or (value, half_width) == (1, 0):
        spread = value * (1 - value)
        return _wilson(value, max(half_width**2 / spread if spread else 0, independent))
    root = math.sqrt(value)
    reach = max(half_width / root, math.sqrt(independent * max(1 - value, 0))) / 2
    return Estimate(value, max(root - reach, 0) ** 2, (root + reach) ** 2)


def paired_change(
    after: tuple[ArrayLike, ArrayLike],
    before: tuple[ArrayLike, ArrayLike],
    clusters: ArrayLike,
    *,
    scale: str = "linear",
    confidence: float = CONFIDENCE,
) -> Estimate:
    """The difference of two pooled rates on the same items, each given as its counts and its totals.

    Args:
        scale: As for `pooled_rate`. The interval is symmetric on every scale, and only its least width differs.
    """
    (new, new_left_out), (old, old_left_out) = _jackknifed(*after, clusters), _jackknifed(*before, clusters)
    if new is None or old is None:
        return Estimate(None, None, None)
    if new_left_out is None or old_left_out is None:
        return Estimate(new - old, None, None)
    half_width = _half_width(new_left_out - old_left_out, confidence)
    if scale == "events":
        half_width = max(half_width, _z_squared(confidence) / _sum(after[1]))
    elif scale != "linear":
        # That no count has changed in n trials does not show that none would. This is Wilson's bound for 0 of n.
        half_width = max(half_width, 1 / (1 + _sum(after[1]) / _z_squared(confidence)))
    return Estimate(new - old, new - old - half_width, new - old + half_width)


def winsorized(differences: ArrayLike) -> NDArray[np.float64]:
    """Paired differences, with the four largest in size cut down to the size of the fifth.

    At most a fifth of those that are not zero are cut. Both signs are treated alike, so differences that are symmetric
    about zero stay so.
    """
    found = np.asarray(differences, float)
    sizes = np.sort(np.abs(found[found != 0]))[::-1]
    limit = sizes[min(_MOST_WINSORIZED, len(sizes) // 5)] if len(sizes) else 0.0
    return found.clip(-float(limit), float(limit))


def clips_to_settle(margin: float, half_width: float, clips: int, clusters: int, confidence: float) -> int | None:
    """About how many more clips would show a margin four times in five, if it is as large as it was measured.

    The new clips are taken to come in clusters like the present ones. It is None if they would be over 100,000.
    """
    error = half_width / _student((1 + confidence) / 2, clusters)
    growth = 1.0
    while growth * clips <= MOST_CLIPS_TO_ADVISE:
        growth *= 1.1
        reach = _student((1 + confidence) / 2, growth * clusters) + _student(_POWER, growth * clusters)
        if reach * error / math.sqrt(growth) < margin:
            more = math.ceil((growth - 1) * clips)
            step = 10 ** (len(str(more)) - 1)
            return int(math.ceil(more / step) * step)
    return None


def wilson(count: float, total: float) -> Estimate:
    """Wilson's interval for independent trials."""
    return _wilson(count / total, _z_squared(CONFIDENCE) / total) if total else Estimate(None, None, None)


def _jackknifed(
    counts: ArrayLike, totals: ArrayLike, clusters: ArrayLike
) -> tuple[float | None, NDArray[np.float64] | None]:
    """A pooled rate, and the same without each cluster in turn."""
    count, total = _sum(counts), _sum(totals)
    if total == 0:
        return None, None
    _, members = np.unique(np.asarray(clusters), return_inverse=True)
    counts_left, totals_left = count - np.bincount(members, counts), total - np.bincount(members, totals)
    # Rounding may leave a trace of a total that one cluster holds alone.
    return count / total, counts_left / totals_left if totals_left.min() > 1e-12 * total else None


def _sum(values: ArrayLike) -> float:
    return float(np.sum(np.asarray(values, float)))


def _half_width(left_out: NDArray[np.float64], confidence: float) -> float:
    return _student((1 + confidence) / 2, len(left_out)) * math.sqrt((len(left_out) - 1) * float(np.var(left_out)))


def _student(quantile: float, clusters: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(clusters - 1, quantile))


def _z_squared(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2) ** 2


def _wilson(share: float, z_squared_over_n: float) -> Estimate:
    k = z_squared_over_n
    middle, reach = (share + k / 2) / (1 + k), math.sqrt(k * share * (1 - share) + k**2 / 4) / (1 + k)
    return Estimate(share, min(max(middle - reach, 0.0), share), max(min(middle + reach, 1.0), share))
