"""One metric's counts over some items, and what can be said from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rsasim.core.metric import PERCENT, Metric
from rsasim.datasets.columns import speaker_of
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
from rsasim.tasks.records import Prediction

_Columns = tuple[list[float], list[float]]


class Counted(NamedTuple):
    """A prediction, with its speaker looked up once."""

    row: Prediction
    speaker: str | None

    @classmethod
    def of(cls, row: Prediction) -> Counted:
        return cls(row, speaker_of(row["meta"]))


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


class _Cell(NamedTuple):
    raw: float
    capped: float
    total: float
    speaker: str | None
    clip: str


def is_capped(metric: Metric) -> bool:
    """Whether a metric is an error rate that can pass 100%, as a repetition loop makes WER do."""
    return metric.interval == "rate" and metric.unit == PERCENT


def robust_title(metric: Metric) -> str:
    """What the statistic behind a metric's verdicts is called."""
    return f"capped {metric.title}" if is_capped(metric) else metric.title


class Tally:
    """The predictions of one model, task and condition that have a metric, by source id."""

    def __init__(self, counted: Iterable[Counted], metric: Metric) -> None:
        self.metric = metric
        self._cells: dict[str, _Cell] = {}
        for row, speaker in counted:
            if counts := (row.get("counts") or {}).get(metric.name):
                count, total = counts
                # Words that were invented for a clip with none still count once.
                capped = min(count, max(total, 1)) if is_capped(metric) else count
                # A task may make several predictions of one clip, and they all have its id.
                self._cells[row["source_id"]] = _Cell(count, capped, total, speaker, row.get("clip", row["id"]))

    @classmethod
    def mean_of(cls, parts: Sequence[tuple[Tally, float]], metric: Metric) -> Tally:
        """A tally whose rate is the weighted mean of some conditions' rates.

        Each clip is still one item, since its copies in several conditions are no independent evidence.
        """
        mean, parts = cls((), metric), [(tally, weight) for tally, weight in parts if weight and tally.total]
        weights = sum(weight for _, weight in parts)
        usual_total = sum(weight * tally.total for tally, weight in parts) / (weights or 1)
        for tally, weight in parts:
            factor = weight / weights * usual_total / tally.total
            for id, cell in tally._cells.items():
                raw, capped, total, *_ = mean._cells.get(id) or (0, 0, 0)
                mean._cells[id] = cell._replace(
                    raw=raw + factor * cell.raw, capped=capped + factor * cell.capped, total=total + factor * cell.total
                )
        return mean

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def total(self) -> float:
        """The rate's denominator."""
        return sum(cell.total for cell in self._cells.values())

    @property
    def is_independent(self) -> bool:
        """Whether its interval is Wilson's."""
        return self.metric.interval == "trials"

    def shared_with(self, other: Tally) -> Tally:
        """Its items that the other has too."""
        shared = Tally((), self.metric)
        shared._cells = {id: cell for id, cell in self._cells.items() if id in other._cells}
        return shared

    def has_speakers(self) -> bool:
        """Whether there are enough speakers for them to be the clusters."""
        return len({cell.speaker for cell in self._cells.values()} - {None}) >= LEAST_SPEAKERS

    def estimate(self, confidence: float = CONFIDENCE) -> Estimate:
        """The pooled rate. It has no interval if that would rest on too few clips."""
        if self.is_independent and confidence == CONFIDENCE:
            return wilson(*map(sum, self._columns()))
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
        before = Tally((), other.metric)
        before._cells = {
            id: other._cells[id]._replace(speaker=cell.speaker, clip=cell.clip) for id, cell in after._cells.items()
        }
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
        return clips_to_settle(abs(found.value - edge), half_width, len(self), len(set(self._clusters())), confidence)

    def _verdict(self, robust: Estimate) -> str | None:
        if robust.value is None or self.metric.better is None:
            return None
        if robust.low is None or robust.high is None or robust.low <= 0 <= robust.high:
            return "unclear"
        return "helps" if (robust.value < 0) == (self.metric.better == "lower") else "hurts"

    def _rate(self, columns: _Columns, confidence: float) -> Estimate:
        found = pooled_rate(*columns, self._clusters(), scale=self._scale, confidence=confidence)
        return found if len(self) >= LEAST_CLIPS else Estimate(found.value, None, None)

    def _change(self, own: _Columns, theirs: _Columns, before: Tally, confidence: float) -> Estimate:
        scales = {self._scale, before._scale}
        scale = next(scale for scale in ("linear", "events", "rate", "share") if scale in scales)
        value, low, high = paired_change(own, theirs, self._clusters(), scale=scale, confidence=confidence)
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
        (counts, totals), (old, old_totals) = (map(np.array, each._columns(capped=True)) for each in (self, before))
        # What each count would be if its clip had kept its rate. The totals differ only where the references do.
        kept = old * np.divide(totals, old_totals, out=np.ones(len(totals)), where=old_totals > 0)
        return list(kept + winsorized(np.round(counts - kept, 12))), list(totals)

    def _has_excess(self) -> bool:
        return any(cell.raw > cell.capped for cell in self._cells.values())

    def _rests_on_a_few_loops(self) -> bool:
        """Whether most of the errors are those that a few clips have beyond their cap."""
        excess = [cell.raw - cell.capped for cell in self._cells.values() if cell.raw > cell.capped]
        return 0 < len(excess) < LEAST_CLIPS and sum(excess) > sum(cell.capped for cell in self._cells.values())

    @property
    def _scale(self) -> str:
        cells = self._cells.values()
        if self.metric.interval == "mean" or any(cell.raw < 0 for cell in cells):
            return "linear"
        if self.metric.interval == "events":
            return "events"
        return "rate" if self.metric.interval == "rate" or any(cell.raw > cell.total for cell in cells) else "share"

    def _columns(self, *, capped: bool = False) -> _Columns:
        cells = self._cells.values()
        return [cell.capped if capped else cell.raw for cell in cells], [cell.total for cell in cells]

    def _clusters(self) -> list[str]:
        by_speaker, cells = self.has_speakers(), self._cells.values()
        return [f"speaker {cell.speaker}" if by_speaker and cell.speaker else f"item {cell.clip}" for cell in cells]


def grouped(predictions: Iterable[Prediction]) -> dict[tuple[str, str], dict[str, list[Counted]]]:
    """Predictions by model and task, and then by condition."""
    groups: dict[tuple[str, str], dict[str, list[Counted]]] = {}
    for row in predictions:
        if "counts" in row:
            groups.setdefault((row["model"], row["task"]), {}).setdefault(row["condition"], []).append(Counted.of(row))
    return groups


def pooled(by_condition: dict[str, list[Counted]]) -> list[Counted]:
    """Several conditions' predictions as one's. Each is then an item of its own, and remembers its ``clip``."""
    every = (counted for found in by_condition.values() for counted in found)
    return [Counted({**row, "source_id": row["id"], "clip": row["source_id"]}, speaker) for row, speaker in every]


def metrics_of(by_condition: dict[str, list[Counted]]) -> list[str]:
    """The metrics that any of the predictions has, the main one first."""
    return list(
        {metric: None for counted in by_condition.values() for row, _ in counted for metric in row["counts"] or ()}
    )
