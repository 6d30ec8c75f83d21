"""One metric's counts over some items, and what can be said from them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsasim.core.metric import PERCENT, Metric
from rsasim.evaluation.counted import NO_SPEAKER, Counted
from rsasim.evaluation.statistics import (
    CONFIDENCE,
    LEAST_CLIPS,
    LEAST_SPEAKERS,
    Estimate,
    clips_to_settle,
    paired_change,
    pooled_rate,
    wilson,
    winsorized,
)

_Columns = tuple[NDArray[np.float64], NDArray[np.float64]]
_SUMMED = ("raw", "capped", "total")
_CELL = np.dtype([*((name, float) for name in _SUMMED), *((name, np.int64) for name in ("item", "speaker", "clip"))])


class Comparison(NamedTuple):
    """One tally against another, on the items that both have.

    Attributes:
        change: The change in the metric itself.
        robust: The change with capped counts and winsorised differences. A few wild clips cannot decide it.
        verdict: ``helps`` or ``hurts`` if the whole interval of ``robust`` says so, and else ``unclear``. It is None
            if no item is shared, or if neither direction is better.
        more_clips: About how many more clips would settle an unclear verdict.
        bounds: The same as ``change``, but with an interval even where that rests on a few loops. It is not for show.
    """

    change: Estimate
    robust: Estimate
    verdict: str | None
    more_clips: int | None
    bounds: Estimate


def is_capped(metric: Metric) -> bool:
    """Whether a metric is an error rate that can pass 100%, as a repetition loop makes WER do."""
    return metric.interval == "rate" and metric.unit == PERCENT


def robust_title(metric: Metric) -> str:
    """What the statistic behind a metric's verdicts is called."""
    return f"capped {metric.title}" if is_capped(metric) else metric.title


class Tally:
    """The predictions of one model, task and condition that have a metric. It has a cell for each item."""

    def __init__(self, cells: NDArray[Any], metric: Metric, scale: str | None = None) -> None:
        self._cells, self.metric, self._own_scale = cells, metric, scale

    @classmethod
    def of(cls, counted: Counted, metric: Metric) -> Tally:
        """Those of some predictions that have a metric."""
        pairs = counted.counts.get(metric.name, np.full((len(counted), 2), np.nan))
        chosen = ~np.isnan(pairs[:, 1])
        cells = np.empty(np.count_nonzero(chosen), _CELL)
        cells["raw"], cells["total"] = pairs[chosen].T
        # Words that were invented for a clip with none still count once.
        cells["capped"] = np.minimum(cells["raw"], np.maximum(cells["total"], 1) if is_capped(metric) else np.inf)
        for name in ("item", "speaker", "clip"):
            cells[name] = counted.facts[name][chosen]
        return cls(cells, metric)

    @classmethod
    def mean_of(cls, parts: Sequence[tuple[Tally, float]], metric: Metric) -> Tally:
        """A tally whose rate is the weighted mean of some conditions' rates.

        Each clip is still one item, since its copies in several conditions are no independent evidence.
        """
        parts = [(tally, weight) for tally, weight in parts if weight and tally.total]
        weights = sum(weight for _, weight in parts)
        usual_total = sum(weight * tally.total for tally, weight in parts) / (weights or 1)
        every = np.concatenate([np.empty(0, _CELL), *(tally._cells for tally, _ in parts)])
        factors = [weight / weights * usual_total / tally.total for tally, weight in parts]
        sizes = np.array([len(tally) for tally, _ in parts], int)
        scale = np.repeat(factors, sizes)
        _, firsts, members = np.unique(every["item"], return_index=True, return_inverse=True)
        cells = every[firsts]
        for name in _SUMMED:
            cells[name] = np.bincount(members, scale * every[name])
        mean = cls(cells, metric)
        # A clip that only the hard conditions have is not therefore a hard clip. So each count is moved from its
        # condition's rate to the mean rate, which changes neither the sum nor a clip that every condition has.
        rates = np.repeat([tally._cells["capped"].sum() / tally.total for tally, _ in parts], sizes)
        moves = np.bincount(members, scale * every["total"] * (cells["capped"].sum() / (mean.total or 1) - rates))
        mean._own_scale = mean._scale
        for name in ("raw", "capped"):
            cells[name] += np.where(np.abs(moves) > 1e-9, moves, 0)
        return mean

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def total(self) -> float:
        """The rate's denominator."""
        total = float(self._cells["total"].sum())
        return int(total) if total.is_integer() else total

    @property
    def is_independent(self) -> bool:
        """Whether its interval is Wilson's."""
        return self.metric.interval == "trials"

    def shared_with(self, other: Tally) -> Tally:
        """Its items that the other has too."""
        return Tally(self._cells[np.isin(self._cells["item"], other._cells["item"])], self.metric, self._own_scale)

    def has_speakers(self) -> bool:
        """Whether there are enough speakers for them to be the clusters."""
        return bool(np.count_nonzero(np.unique(self._cells["speaker"]) != NO_SPEAKER) >= LEAST_SPEAKERS)

    def estimate(self, confidence: float = CONFIDENCE) -> Estimate:
        """The pooled rate. It has no interval if that would rest on too few clips."""
        if self.is_independent and confidence == CONFIDENCE:
            return wilson(*(float(column.sum()) for column in self._columns()))
        found = self._rate(self._columns(), confidence)
        if found.low is None or self._rests_on_a_few_loops():
            return Estimate(found.value, None, None)
        # A rate is at least its capped rate, whose interval no loop has widened.
        least = self.capped_estimate(confidence).low if self._has_excess() else None
        return found._replace(low=max(found.low, least or found.low))

    def capped_estimate(self, confidence: float = CONFIDENCE) -> Estimate:
        """The pooled rate with each clip's errors capped at its total."""
        return self._rate(self._columns(capped=True), confidence)

    def compared_with(self, other: Tally, confidence: float = CONFIDENCE) -> Comparison:
        """This rate minus another."""
        after = self.shared_with(other)
        order = np.argsort(other._cells["item"])
        cells = other._cells[order[np.searchsorted(other._cells["item"][order], after._cells["item"])]]
        cells["speaker"], cells["clip"] = after._cells["speaker"], after._cells["clip"]
        before = Tally(cells, other.metric, other._own_scale)
        robust = after._change(after._winsorized_against(before), before._columns(capped=True), before, confidence)
        bounds = after._change(after._columns(), before._columns(), before, confidence)
        if bounds.low is not None and bounds.high is not None and (after._has_excess() or before._has_excess()):
            # A loop on one side can push the change only one way, so it must not widen the interval the other way.
            low = after._change(after._columns(capped=True), before._columns(), before, confidence).low
            high = after._change(after._columns(), before._columns(capped=True), before, confidence).high
            assert low is not None and high is not None  # noqa: PT018
            bounds = Estimate(bounds.value, max(bounds.low, low), min(bounds.high, high))
        is_withheld = after._rests_on_a_few_loops() or before._rests_on_a_few_loops()
        change, verdict = Estimate(bounds.value, None, None) if is_withheld else bounds, self._verdict(robust)
        more = after.clips_to_settle(robust, 0, confidence) if verdict == "unclear" else None
        return Comparison(change, robust, verdict, more, bounds)

    def clips_to_settle(self, found: Estimate, edge: float, confidence: float = CONFIDENCE) -> int | None:
        """About how many more clips would show on which side of an edge an estimate from these items lies."""
        if found.value is None or found.low is None or found.high is None:
            return None
        half_width = found.value - found.low if found.value > edge else found.high - found.value
        return clips_to_settle(
            abs(found.value - edge), half_width, len(self), len(np.unique(self._clusters)), confidence
        )

    def _verdict(self, robust: Estimate) -> str | None:
        if robust.value is None or self.metric.better is None:
            return None
        if robust.low is None or robust.high is None or robust.low <= 0 <= robust.high:
            return "unclear"
        return "helps" if (robust.value < 0) == (self.metric.better == "lower") else "hurts"

    def _rate(self, columns: _Columns, confidence: float) -> Estimate:
        found = pooled_rate(*columns, self._clusters, scale=self._scale, confidence=confidence)
        return found if len(self) >= LEAST_CLIPS else Estimate(found.value, None, None)

    def _change(self, own: _Columns, theirs: _Columns, before: Tally, confidence: float) -> Estimate:
        scales = {self._scale, before._scale}
        scale = next(scale for scale in ("linear", "events", "rate", "share") if scale in scales)
        value, low, high = paired_change(own, theirs, self._clusters, scale=scale, confidence=confidence)
        if value is None or low is None or high is None or len(self) < LEAST_CLIPS:
            return Estimate(value, None, None)
        if scale == "linear":
            return Estimate(value, low, high)
        # A rate cannot fall by more than it was, and a share cannot rise by more than it lacked.
        was = before._rate(theirs, confidence)
        assert was.low is not None and was.high is not None  # noqa: PT018
        highest = 1 - was.low if scale == "share" else high
        return Estimate(value, min(max(low, -was.high), value), max(min(high, highest), value))

    def _winsorized_against(self, before: Tally) -> _Columns:
        (counts, totals), (old, old_totals) = (each._columns(capped=True) for each in (self, before))
        # What each count would be if its clip had kept its rate. The totals differ only where the references do.
        kept = old * np.divide(totals, old_totals, out=np.ones(len(totals)), where=old_totals > 0)
        return kept + winsorized(np.round(counts - kept, 12)), totals

    def _has_excess(self) -> bool:
        return bool((self._cells["raw"] > self._cells["capped"]).any())

    def _rests_on_a_few_loops(self) -> bool:
        """Whether most of the errors are those that a few clips have beyond their cap."""
        excess = self._cells["raw"] - self._cells["capped"]
        return bool(0 < np.count_nonzero(excess) < LEAST_CLIPS and excess.sum() > self._cells["capped"].sum())

    @property
    def _scale(self) -> str:
        if self._own_scale:
            return self._own_scale
        counts, totals = self._columns()
        if self.metric.interval == "mean" or (counts < 0).any():
            return "linear"
        if self.metric.interval == "events":
            return "events"
        return "rate" if self.metric.interval == "rate" or (counts > totals).any() else "share"

    def _columns(self, *, capped: bool = False) -> _Columns:
        return self._cells["capped" if capped else "raw"], self._cells["total"]

    @functools.cached_property
    def _clusters(self) -> NDArray[np.int64]:
        """Each cell's speaker, or else its clip as a negative number."""
        speakers = self._cells["speaker"]
        return np.where(self.has_speakers() & (speakers != NO_SPEAKER), speakers, -1 - self._cells["clip"])
