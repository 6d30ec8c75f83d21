"""A run and its baseline as the gate reads them: whole, and scored by the same rules."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from rsasim.conditions.condition import CLEAN
from rsasim.core.records import RunRecord
from rsasim.corpus.options import Options
from rsasim.corpus.store.listings import check_listings
from rsasim.corpus.store.record import SCORES_ONLY, read_record
from rsasim.errors import ConfigError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.item_scores import with_counts
from rsasim.io.paths import PathLike, existing_path
from rsasim.io.spool import Spool
from rsasim.report.results import Results, read_predictions
from rsasim.runs.run import Run
from rsasim.tasks.records import Prediction, Score
from rsasim.tasks.stored import settings_in, stored_task
from rsasim.tasks.task import Task

_Row = TypeVar("_Row", Prediction, Score)

# A new prompt is a change to be tested like any other, and every metric is counted whichever is the main one.
_MAY_DIFFER = ("prompt", "metric", "rules")


@dataclasses.dataclass
class ScoredRun:
    """A finished run's ``run.json``, predictions and scores."""

    folder: Path
    record: RunRecord
    predictions: Spool[Prediction]
    scores: list[Score]

    def languages(self) -> dict[str, dict[str, str | None]]:
        """For each task that has predictions, each item's language if the run recorded it."""
        found: dict[str, dict[str, str | None]] = {}
        for row in self.predictions:
            own = found.setdefault(row["task"], {})
            if "language" in row:
                own[row["source_id"]] = row["language"] and sys.intern(row["language"])
        return found


def read_scored(name: str, run: Run | PathLike) -> ScoredRun:
    """The run that a setting names."""
    folder: Path = run.path if isinstance(run, Run) else existing_path(name, run)
    record = read_record(folder)
    if record is None or not all((folder / file).is_file() for file in ("predictions.jsonl", "scores.jsonl")):
        raise ConfigError(f"{folder} is not a finished run: it needs run.json, predictions.jsonl and scores.jsonl.")
    check_listings(folder)
    has_only_scores = record.get("kind") == SCORES_ONLY

    def named(row: _Row) -> _Row:
        # rsasim 0.1.0 kept the baseline's name as a table had written it.
        if has_only_scores and row["condition"].strip().casefold() == CLEAN:
            row["condition"] = CLEAN
        return row

    predictions = Spool(named(row) for row in read_predictions(folder) if "counts" in row)
    if not predictions:
        raise ConfigError(f"{folder} has no scored predictions. Run a sweep with a model, or: rsasim score {folder}")
    return ScoredRun(folder, record, predictions, list(map(named, Results.read(folder).scores)))


def make_comparable(run: ScoredRun, baseline: ScoredRun) -> list[str]:
    """Score both runs' outputs again where they were counted differently, and say so. No file is changed.

    Raises:
        ConfigError: If a task has other settings in each.
    """
    notes, of_run, of_baseline = [], run.languages(), baseline.languages()
    for name in sorted(of_run.keys() & of_baseline.keys()):
        ours, theirs = run.record["tasks"][name], baseline.record["tasks"][name]
        _check_settings(name, settings_in(ours), settings_in(theirs))
        before, now = of_baseline[name], of_run[name]
        if ours.get("rules") != theirs.get("rules"):
            difference = f"The two runs' {name} was scored by different versions of rsasim"
        elif any(now.get(id, language) != language for id, language in before.items()):
            difference = f"The two runs' {name} was scored in different languages"
        else:
            continue
        if (task := stored_task(ours)) is None:
            notes.append(
                f"{difference}, and is compared as it was stored, since it cannot be scored from its outputs alone. "
                f"To score the baseline again: rsasim score {baseline.folder} task={name}"
            )
            continue
        for side in (run, baseline):
            _score_again(side, name, task, before | now)
        _forget_unscorable(baseline, run, name)
        notes.append(f"{difference}. Both were scored again from their outputs, by the same rules: today's.")
    return notes


def _check_settings(task: str, ours: Mapping[str, object], theirs: Mapping[str, object]) -> None:
    differing = [key for key in sorted({*ours, *theirs}) if key not in _MAY_DIFFER and ours.get(key) != theirs.get(key)]
    if differing:
        raise ConfigError(
            f"The two runs score {task} with a different task.{differing[0]}, so they cannot be compared. "
            f"Score one again: rsasim score RUN task.{differing[0]}=..."
        )


def _score_again(run: ScoredRun, name: str, task: Task, languages: dict[str, str | None]) -> None:
    def in_language(row: Prediction) -> Prediction:
        if row["task"] == name and row["source_id"] in languages:
            row["language"] = languages[row["source_id"]]
        return row

    kept = (in_language(row) for row in run.predictions if row["task"] != name or task.reference(row) is not None)
    run.predictions = Spool(with_counts(kept, {name: task}, Caller(run.folder, Options(progress=False))))


def _forget_unscorable(baseline: ScoredRun, run: ScoredRun, name: str) -> None:
    """Leave out what rsasim 0.1.0 scored as silence for an empty cell, and the run has therefore not scored."""
    scored = {row["source_id"] for row in run.predictions if row["task"] == name}
    baseline.predictions = baseline.predictions.where(
        lambda row: row["task"] != name or row["reference"] or row["source_id"] in scored
    )
