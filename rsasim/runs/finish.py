"""The last steps of making a run: each item's counts, the scores and the report."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from pathlib import Path

from rsasim.core.records import ModelStopping, RunRecord
from rsasim.corpus.store.folder import withdraw_results
from rsasim.corpus.store.listings import OVERALL_SCORES, THRESHOLDS, count_results
from rsasim.corpus.store.record import write_record
from rsasim.errors import RsasimError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.item_scores import with_counts
from rsasim.evaluation.overall import overall_rows
from rsasim.evaluation.scores import counted_for_scores, score_rows
from rsasim.evaluation.setup import Evaluation
from rsasim.evaluation.trial import try_judges
from rsasim.io.files import write_lines
from rsasim.io.json import json_digest, json_line
from rsasim.io.spool import Spool
from rsasim.notices import notice, pluralize
from rsasim.report.page import write_report
from rsasim.report.records import Threshold
from rsasim.report.results import rows_in
from rsasim.runs.run import Run
from rsasim.tasks.records import Prediction, TaskItem


def withdraw_if_changed(folder: Path, record: RunRecord | None, evaluation: Evaluation) -> None:
    """Remove the scores of other models or tasks than are now asked for, so that a run which stops leaves none."""
    if record is None or evaluation.differs_from(record):
        withdraw_results(folder)


def finish_run(
    folder: Path,
    record: RunRecord,
    evaluation: Evaluation,
    caller: Caller,
    predictions: Sequence[Prediction],
    items: Sequence[TaskItem],
    thresholds: Sequence[Threshold] = (),
    stopping: Mapping[str, ModelStopping] | None = None,
) -> Run:
    """Score the predictions, and write them into a claimed folder, with the scores and the report of a whole run."""
    if not evaluation.models:
        try_judges(predictions, evaluation.tasks, caller)
    predictions = Spool(with_counts(predictions, evaluation.tasks, caller))
    caller.tidy()
    if evaluation.models and not caller.is_for_shard:
        check_not_empty(folder, predictions)
    if predictions and not caller.is_for_shard and all(row["error"] for row in predictions):
        raise RsasimError(f"No output could be scored: {predictions[0]['error']}")
    write_lines(folder / "predictions.jsonl", map(json_line, predictions))
    record = record | {
        "models": record.get("models", {}) | evaluation.description["models"],
        "tasks": record.get("tasks", {}) | evaluation.description["tasks"],
        "slices": list(evaluation.slices),
    }
    record.pop("weights", None)
    if evaluation.weights:
        record["weights"] = dict(evaluation.weights)
    earlier = {name: own for name, own in record.pop("stopping", {}).items() if name not in evaluation.models}
    if earlier or stopping:
        record["stopping"] = {**earlier, **(stopping or {})}
    if caller.is_for_shard:
        record["shard"] = record["shard"] | {"predicted": True}
    write_record(folder, record)
    count_results(folder)
    if caller.is_for_shard:
        _report_failures(predictions)
        return Run(folder, [])
    return write_results(folder, record, predictions, items, thresholds)


def check_not_empty(folder: Path, predictions: Sequence[Prediction]) -> None:
    """Raise if a run's models were left with nothing to answer."""
    if not predictions:
        raise RsasimError(f"Every item that could be scored was skipped. See {folder / 'skipped.jsonl'}")


def write_results(
    folder: Path,
    record: RunRecord,
    predictions: Sequence[Prediction],
    items: Sequence[TaskItem],
    thresholds: Sequence[Threshold] = (),
) -> Run:
    """Write the scores and the report of scored predictions into a claimed folder."""
    groups = counted_for_scores(predictions, items, record)
    write_lines(folder / "scores.jsonl", map(json_line, score_rows(groups, record)))
    _write_if_any(folder / OVERALL_SCORES, overall_rows(groups, record))
    has_failures = any(counted.how_many("failed") for found in groups.values() for counted in found.values())
    del groups
    _write_if_any(folder / THRESHOLDS, _standing_thresholds(folder / THRESHOLDS, thresholds, predictions))
    count_results(folder)
    _report_failures(predictions if has_failures else ())
    results = write_report(folder)
    return Run(folder, results.scores, results.thresholds, results.overall)


def _write_if_any(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        write_lines(path, map(json_line, rows))
    else:
        path.unlink(missing_ok=True)


def _standing_thresholds(path: Path, found: Sequence[Threshold], predictions: Sequence[Prediction]) -> list[Threshold]:
    """The searches just made, and the earlier ones whose counts are still the same."""

    def digest(search: Threshold) -> str:
        tried = {(search["model"], search["task"], point["condition"]) for point in search["points"]}
        own = (row for row in predictions if (row["model"], row["task"], row["condition"]) in tried)
        return json_digest({row["id"]: (row["counts"] or {}).get(search["metric"]) for row in own})[:16]

    earlier = [row for row in rows_in(path, Threshold) if row["digest"] == digest(row)]
    rows = [*earlier, *(row | {"digest": digest(row)} for row in found)]
    return list({(row["model"], row["task"], row["condition"]): row for row in rows}.values())


def _report_failures(predictions: Sequence[Prediction]) -> None:
    errors: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for row in predictions:
        if row["error"]:
            errors[row["model"]][row["error"]] += 1
    for model, found in errors.items():
        notice(f"{model} has no score on {pluralize(found.total(), 'clip')}: {found.most_common(1)[0][0]}")
