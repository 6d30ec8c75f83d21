"""Intervals for pooled rates, allowing for items that share a speaker."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95
LEAST_SPEAKERS = 5


class Estimate(NamedTuple):
    """A value and its interval. Each is None where there is too little to go on."""

    value: float | None
    low: float | None
    high: float | None


def pooled_rate(counts: Sequence[float], totals: Sequence[float], clusters: Sequence[str]) -> Estimate:
    """``sum(counts) / sum(totals)``, with a t interval from leaving out one cluster at a time.

    For a paired change, pass each item's difference in counts. A percentile bootstrap is too narrow over the 5 to 20
    speakers of a usual test set; the jackknife with Student's t is not.
    """
    from scipy.special import stdtrit

    count, total = float(np.sum(counts)), float(np.sum(totals))
    if total == 0:
        return Estimate(None, None, None)
    _, members = np.unique(np.asarray(clusters), return_inverse=True)
    counts_left, totals_left = count - np.bincount(members, counts), total - np.bincount(members, totals)
    if not totals_left.all():
        return Estimate(count / total, None, None)
    size = len(totals_left)
    error = math.sqrt((size - 1) * float(np.var(counts_left / totals_left)))
    half_width = float(stdtrit(size - 1, (1 + CONFIDENCE) / 2)) * error
    return Estimate(count / total, count / total - half_width, count / total + half_width)
