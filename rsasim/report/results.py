"""A run's scores, sorted into a section for each model and task."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, cast

from rsasim.conditions.condition import CLEAN
from rsasim.core.metric import Metric
from rsasim.corpus.store.listings import OVERALL_SCORES, PREDICTIONS, SCORES, THRESHOLDS
from rsasim.corpus.store.record import read_record
from rsasim.errors import ConfigError
from rsasim.evaluation.counted import grouped
from rsasim.evaluation.metrics import metric_in
from rsasim.evaluation.overall import overall_rows
from rsasim.evaluation.scores import POOLED
from rsasim.evaluation.statistics import LEAST_CLIPS
from rsasim.io.json import read_records
from rsasim.io.paths import safe_name
from rsasim.report.records import Threshold
from rsasim.tasks.records import OverallScore, Prediction, Score

_Record = TypeVar("_Record", bound=Mapping[str, object])

_SCORE_KEYS = frozenset({"model", "task", "condition", "params", "slice", "metric", "baseline", "n"})
_SCORE_KEYS |= {"value", "low", "high", "delta", "delta_low", "delta_high"}
_OVERALL_KEYS = _SCORE_KEYS | {"weights", "enhancer", "versus"}
# The fields that a score row may lack.
_DEFAULTS: dict[str, object] = {"better": "lower", "failed": 0, "cut_off": 0}
_DEFAULTS |= dict.fromkeys(("verdict", "enhancer", "versus", "interval_over", "capped_value", "more_clips"))
QUALITY_GAINS = {"si_sdr_db": 0.5, "stoi": 0.005, "dnsmos_ovrl": 0.05}
"""The signal metrics that enhancers are judged by, each with the least gain that is worth a mention."""


@dataclasses.dataclass
class Section:
    """One model on one task, or the signal metrics.

    Attributes:
        metrics: How each metric is shown, by its name.
        rows: The rows for all items, by metric and then by condition. The main metric is the first.
        overall: The main metric over the perturbed conditions, by enhancer. The raw audio's is under None.
    """

    model: str | None
    task: str
    title: str
    metrics: dict[str, Metric] = dataclasses.field(default_factory=dict)
    rows: dict[str, dict[str, Score]] = dataclasses.field(default_factory=dict)
    slices: list[Score] = dataclasses.field(default_factory=list)
    thresholds: list[Threshold] = dataclasses.field(default_factory=list)
    overall: dict[str | None, OverallScore] = dataclasses.field(default_factory=dict)

    @property
    def metric(self) -> str:
        """The main metric's name."""
        return next(iter(self.rows))

    @property
    def main_metric(self) -> Metric:
        return self.metrics[self.metric]

    @property
    def main(self) -> list[Score]:
        """The main metric's row for each condition."""
        return list(self.rows[self.metric].values())

    @property
    def stem(self) -> str:
        """What the names of its files begin with."""
        return safe_name(self.task if self.model is None else f"{self.model}-{self.task}", max_bytes=60)

    @property
    def is_search(self) -> bool:
        """Whether it has no conditions but those that its searches tried."""
        tried = {point["condition"] for row in self.thresholds for point in row["points"]}
        return bool(tried) and self.rows[self.metric].keys() <= {CLEAN, *tried}

    def slices_by_column(self) -> dict[str, list[tuple[str, Score]]]:
        """For each column that it is sliced by, the rows, each with its value in that column."""
        columns: dict[str, list[tuple[str, Score]]] = {}
        for row in self.slices:
            for column, group in (row["slice"] or {}).items():
                columns.setdefault(column, []).append((group, row))
        return columns

    def pooled(self, metric: str) -> tuple[float, float]:
        """A metric's count and total over all conditions."""
        rows = [row for name, row in self.rows.get(metric, {}).items() if row["value"] is not None and name != POOLED]
        return sum((row["value"] or 0) * row["n"] for row in rows), sum(row["n"] for row in rows)


class Results:
    """The rows of ``scores.jsonl``, ``thresholds.jsonl`` and ``overall.jsonl``."""

    def __init__(
        self, scores: Sequence[Score], thresholds: Sequence[Threshold] = (), overall: Sequence[OverallScore] = ()
    ) -> None:
        self.scores, self.thresholds, self.overall = list(scores), list(thresholds), list(overall)
        has_tasks = len({row["task"] for row in scores if row["model"] is not None}) > 1
        sections: dict[tuple[str | None, str], Section] = {}
        for row in map(_completed, scores):
            model, task = row["model"], row["task"]
            title = "Signal metrics" if model is None else f"{model} on {task}" if has_tasks else model
            section = sections.setdefault((model, task), Section(model, task, title))
            if row["metric"] not in section.metrics:
                section.metrics[row["metric"]] = metric_in(row)
            if row["slice"]:
                section.slices.append(row)
            else:
                section.rows.setdefault(row["metric"], {})[row["condition"]] = row
        for search in thresholds:
            sections[search["model"], search["task"]].thresholds.append(search)
        for mean in overall:
            if (key := (mean["model"], mean["task"])) in sections:
                sections[key].overall[mean["enhancer"]] = mean
        self.sections = [section for section in sections.values() if section.model is not None]
        self.signal = next((section for section in sections.values() if section.model is None), None)

    @classmethod
    def read(cls, folder: Path) -> Results:
        """A run's results. A row that lacks a key is refused."""
        scores = _checked(folder / SCORES, Score, _SCORE_KEYS)
        overall, record = _checked(folder / OVERALL_SCORES, OverallScore, _OVERALL_KEYS), read_record(folder)
        if not overall and record and record.get("tasks"):
            # The first release stored no overall scores.
            overall = overall_rows(grouped(read_predictions(folder)), record)
        return cls(scores, _checked(folder / THRESHOLDS, Threshold, Threshold.__required_keys__), overall)

    @property
    def has_robust_verdicts(self) -> bool:
        """False for the first release's scores, whose verdicts rest on the plain change."""
        return all("robust_delta" in row for row in self.scores)

    def signal_row(self, metric: str, condition: str) -> Score | None:
        """A signal metric's row, if it was measured."""
        return self.signal.rows.get(metric, {}).get(condition) if self.signal else None

    def improved(self, condition: str) -> list[Metric]:
        """The signal metrics that are surely and noticeably better in a condition than in its baseline."""
        rows = filter(None, (self.signal_row(metric, condition) for metric in QUALITY_GAINS))
        helped = (row for row in rows if row["verdict"] == "helps")
        return [metric_in(row) for row in helped if (row["delta"] or 0) >= QUALITY_GAINS[row["metric"]]]


def _completed(row: Score) -> Score:
    """A row with the keys that the first release lacked, and without the intervals that it gave for too few clips."""
    whole = cast(Score, {**_DEFAULTS, "items": row["n"], **row})
    if "robust_delta" in row:
        return whole
    if whole["items"] < LEAST_CLIPS and whole["interval_over"] != "trials":
        whole.update({"low": None, "high": None, "delta_low": None, "delta_high": None})
    return whole | {"robust_delta": row["delta"], "robust_low": whole["delta_low"], "robust_high": whole["delta_high"]}


def read_predictions(folder: Path) -> Iterator[Prediction]:
    """A run's predictions, if it has any. They are read as they are wanted."""
    return rows_in(folder / PREDICTIONS, Prediction)


def rows_in(path: Path, kind: type[_Record]) -> Iterator[_Record]:
    """The rows of a listing that may be absent."""
    return read_records(path, kind) if path.is_file() else iter(())


def _checked(path: Path, kind: type[_Record], keys: frozenset[str]) -> list[_Record]:
    rows = list(rows_in(path, kind))
    if missing := sorted({key for row in rows for key in keys - row.keys()}):
        raise ConfigError(
            f"{path} is damaged: a row has no {missing[0]!r}. Restore it, or run the command that made it again."
        )
    return rows
