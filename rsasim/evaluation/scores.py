"""Score rows for each model, task, metric and condition, from the predictions' counts alone."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, cast

from rsasim.conditions.baselines import stored_baselines
from rsasim.core.metric import Metric
from rsasim.core.records import ConditionRecord, Params, RunRecord
from rsasim.corpus.signal_metrics import SIGNAL_METRICS
from rsasim.evaluation.counted import NOTHING, Counted, Groups, grouped, metrics_of, pooled, values_of
from rsasim.evaluation.metrics import declare_in, metric_of
from rsasim.evaluation.predict import prediction_of
from rsasim.evaluation.rounds import confidence_of
from rsasim.evaluation.slices import slicer
from rsasim.evaluation.tally import Comparison, Tally, is_capped
from rsasim.models.queries import Answer
from rsasim.tasks.records import Difference, Prediction, Score, TaskItem
from rsasim.tasks.task import SIGNAL

POOLED = "all labels"
"""The condition of the rows that pool a task whose labels are conditions."""


class Place(NamedTuple):
    """The condition of a score row."""

    name: str
    params: Params
    baseline: str | None
    enhancer: str | None


class _Series(NamedTuple):
    """One metric of a model and a task, with their predictions by condition."""

    model: str
    task: str
    metric: Metric
    by_condition: Mapping[str, Counted]
    confidence: float

    def tally(self, condition: str | None) -> Tally:
        return Tally.of(self.by_condition.get(condition or "", NOTHING), self.metric)


def places_in(conditions: Sequence[ConditionRecord]) -> list[Place]:
    """A stored run's conditions, in order."""
    baselines = stored_baselines(conditions)
    return [Place(each["name"], each["params"], *baselines[each["name"]]) for each in conditions]


def counted_for_scores(predictions: Iterable[Prediction], items: Iterable[TaskItem], record: RunRecord) -> Groups:
    """The predictions, and each item's signal metrics as a prediction whose model has no name."""

    def of_signals(item: TaskItem) -> Prediction:
        measured = cast(Mapping[str, float | None], item["measured"])
        values = {name: measured[name] for name in SIGNAL_METRICS if name in measured}
        counts = {name: None if value is None else [value, 1] for name, value in values.items()}
        return {**prediction_of("", SIGNAL, item, None, Answer(None, None)), "counts": counts}

    of_tasks = filter(None, (about.get("sliced_by") for about in record.get("tasks", {}).values()))
    columns = list(dict.fromkeys([*record.get("slices", ()), *of_tasks]))
    return grouped(itertools.chain(predictions, map(of_signals, items)), columns)


def score_rows(groups: Groups, record: RunRecord) -> list[Score]:
    """The rows of ``scores.jsonl``, for the result of `counted_for_scores`.

    A rate is pooled over a condition's items. Its change from the baseline, and its difference from another model's,
    are taken on the items that both have. A task's main metric comes first, and only it is sliced and compared.
    """
    made = list(dict.fromkeys(name for by_condition in groups.values() for name in by_condition))
    groups = {key: found for key, found in groups.items() if key[1] != SIGNAL or metrics_of(found)}
    every = [counted for by_condition in groups.values() for counted in by_condition.values()]
    slicers = {column: slicer(values_of(every, column), column) for column in record.get("slices", ())}
    conditions, confidence, rows = places_in(record["conditions"]), confidence_of(record), []
    for (model, task), by_condition in groups.items():
        about = record.get("tasks", {}).get(task, {})
        # A condition with no clips at all keeps its row, so that it is seen to be empty.
        own = [c for c in conditions if c.name not in made or by_condition.get(c.name, NOTHING).how_many("is_scored")]
        if about.get("is_pooled"):
            own = [
                Place(POOLED, {}, None, None),
                *(c._replace(baseline=None, enhancer=None) for c in own if c.name in made),
            ]
            by_condition = by_condition | {POOLED: pooled(by_condition, made)}
        rivals = {other: found for (other, its_task), found in groups.items() if its_task == task and other != model}
        series = [
            _Series(model, task, metric_of(record, task, name), by_condition, confidence)
            for name in metrics_of(by_condition)
        ]
        for each, condition in itertools.product(series, own):
            row = _row(each, condition, by_condition.get(condition.name, NOTHING))
            if rivals and each is series[0] and condition.name != POOLED:
                ours, theirs = each.tally(condition.name), (each._replace(by_condition=c) for c in rivals.values())
                compared = (ours.compared_with(rival.tally(condition.name), confidence) for rival in theirs)
                row["versus"] = differences(dict(zip(rivals, compared, strict=True)))
            rows.append(row)
        cuts = {column: (found, series[:1]) for column, found in slicers.items()}
        if column := about.get("sliced_by"):
            cuts[column] = slicer(values_of((by_condition.get(c.name, NOTHING) for c in own), column), column), series
        for (column, (cut, sliced)), condition in itertools.product(cuts.items(), own):
            if counted := by_condition.get(condition.name):
                counted = counted.where(counted.facts["is_scored"] > 0)
                parts = [(name, counted.where(mask)) for name, mask in cut.masks(counted.values[column]) if mask.any()]
                rows += [_row(each, condition, part, {column: name}) for each in sliced for name, part in parts]
    return rows


def _row(series: _Series, condition: Place, counted: Counted, part: dict[str, str] | None = None) -> Score:
    tally, baseline = Tally.of(counted, series.metric), series.tally(condition.baseline)
    change = tally.compared_with(baseline, series.confidence)
    row = score_row(series.model, series.task, condition, tally, change, [counted], series.confidence)
    return row | {"slice": part, "interval_over": _interval_over(tally.shared_with(baseline) or tally)}


def score_row(
    model: str,
    task: str,
    condition: Place,
    tally: Tally,
    comparison: Comparison,
    counted: Sequence[Counted],
    confidence: float,
) -> Score:
    """A tally as a row, with its comparison with the baseline. ``counted`` has its predictions and the failed ones."""
    value, (change, robust, verdict, more_clips, _) = tally.estimate(confidence), comparison
    row: Score = {
        "model": model or None,
        "task": task,
        "condition": condition.name,
        "params": condition.params,
        "slice": None,
        "metric": tally.metric.name,
        "value": value.value,
        "low": value.low,
        "high": value.high,
        "n": tally.total,
        "baseline": condition.baseline,
        "delta": change.value,
        "delta_low": change.low,
        "delta_high": change.high,
        "verdict": verdict,
        "better": tally.metric.better,
        "enhancer": condition.enhancer,
        "items": len(tally),
        "failed": sum(part.how_many("failed") for part in counted),
        "cut_off": sum(part.how_many("cut_off") for part in counted),
        "interval_over": _interval_over(tally),
        "versus": None,
        "capped_value": tally.capped_estimate().value if is_capped(tally.metric) else None,
        "robust_delta": robust.value,
        "robust_low": robust.low,
        "robust_high": robust.high,
        "more_clips": more_clips,
    }
    declare_in(row, tally.metric)
    return row


def differences(comparisons: Mapping[str, Comparison]) -> dict[str, Difference]:
    """A model's comparisons with others, by their names, as a row's ``versus``."""
    return {
        name: {
            "delta": change.value,
            "low": change.low,
            "high": change.high,
            "verdict": {"helps": "better", "hurts": "worse"}.get(str(verdict), "unclear"),
            "robust_delta": robust.value,
            "robust_low": robust.low,
            "robust_high": robust.high,
            "more_clips": more_clips,
        }
        for name, (change, robust, verdict, more_clips, _) in comparisons.items()
        if change.value is not None
    }


def _interval_over(tally: Tally) -> str:
    return "trials" if tally.is_independent else "speakers" if tally.has_speakers() else "items"
