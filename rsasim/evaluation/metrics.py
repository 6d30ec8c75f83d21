"""The declaration of each metric of a stored run."""

from __future__ import annotations

import dataclasses
import functools

from rsasim.core.metric import Metric
from rsasim.core.records import RunRecord
from rsasim.core.registry import is_plugin
from rsasim.corpus.signal_metrics import SIGNAL_METRICS
from rsasim.tasks.records import Score
from rsasim.tasks.stored import metrics_in
from rsasim.tasks.task import SIGNAL, TASKS, Task

SAME_AS_SILENCE = Metric(
    "same_as_silence",
    better="lower",
    meaning="Same as silence is the share of the answers that equal the model's answer to a silent clip.",
)


def metric_of(record: RunRecord, task: str, name: str) -> Metric:
    """A metric of a task, as a run recorded it."""
    if task == SIGNAL or name == SAME_AS_SILENCE.name:
        return usual_metric(name)
    about = record["tasks"][task]
    is_lower = name in about["lower_is_better"]
    declared = metrics_in(about).get(name)
    return declared or dataclasses.replace(usual_metric(name), better="lower" if is_lower else "higher")


def declared_by(task: Task, name: str) -> Metric:
    """A metric of a task that is at hand."""
    usual = dataclasses.replace(usual_metric(name), better="lower" if name in task.lower_is_better else "higher")
    return next((metric for metric in task.declared_metrics if metric.name == name), usual)


def metric_in(score: Score) -> Metric:
    """How the metric of a score row is shown."""
    usual = usual_metric(score["metric"])
    return Metric(
        usual.name,
        title=score.get("title", usual.title),
        unit=score.get("unit", usual.unit),
        better=score.get("better", usual.better),
        decimals=score.get("decimals", usual.decimals),
        interval=score.get("interval", usual.interval if "unit" not in score else "auto"),
        meaning=score.get("meaning", usual.meaning if "unit" not in score else ""),
        reading=score.get("reading", usual.reading if "unit" not in score else ""),
    )


def declare_in(score: Score, metric: Metric) -> None:
    """Enter a metric's declaration in its score row, unless it is the usual one of that name."""
    if dataclasses.replace(metric, better=None) != dataclasses.replace(usual_metric(metric.name), better=None):
        score.update({"title": metric.title, "unit": metric.unit, "decimals": metric.decimals})
        score.update({"interval": metric.interval, "meaning": metric.meaning, "reading": metric.reading})


@functools.cache
def usual_metric(name: str) -> Metric:
    """What a name means where nothing declares it: the same as in a built-in task, or else a share."""
    of_tasks = (metric for kind in TASKS.values() if not is_plugin(kind) for metric in kind.declared_metrics)
    known = (SAME_AS_SILENCE, *SIGNAL_METRICS.values(), *of_tasks)
    return next((metric for metric in known if metric.name == name), Metric(name))
