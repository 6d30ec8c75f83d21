"""A finished run, as Python and a notebook see it."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rsasim.core.records import Find
from rsasim.core.settings import choice
from rsasim.corpus.store.folder import Corpus
from rsasim.corpus.store.listings import PREDICTIONS, RESULTS, SCORES, check_listings
from rsasim.corpus.store.record import read_record
from rsasim.errors import ConfigError
from rsasim.evaluation.metrics import metric_in
from rsasim.io.paths import PathLike, existing_path
from rsasim.report.dataframes import data_frame
from rsasim.report.notebook import results_html
from rsasim.report.records import Threshold
from rsasim.report.results import Results, read_predictions
from rsasim.report.terminal import format_results
from rsasim.tasks.records import OverallScore, Prediction, Score

if TYPE_CHECKING:
    import pandas


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished sweep, search or scoring. Printing it gives its findings, and a notebook shows them.

    `sweep`, `threshold`, `search` and `score` return one, and `Run.open` reads one from its folder.

    Attributes:
        path: The run's folder.
        scores: The rows of ``scores.jsonl``, as dicts. There is one for each model, task, metric, condition and
            slice. A shard has no scores and no report, since `merge` makes those.
        thresholds: The rows of ``thresholds.jsonl``. Only a run that `threshold` made has any.
        overall: The rows of ``overall.jsonl``. Each gives a model's main metric, averaged over the perturbed
            conditions. Its ``versus`` compares the model with each of the others.

    Example:
        >>> import rsasim as rs
        >>> noise = rs.Pipeline(scene=rs.Scene.preset("weather", k=1), mix=rs.Mix(snr_db=10))
        >>> _ = rs.sweep(rs.load(), noise, models={"mute": lambda request: ""}, out="run", limit=2, progress=False)
        >>> run = rs.Run.open("run")
        >>> [(row["model"], row["metric"], row["value"]) for row in run.overall]
        [('mute', 'wer', 1.0)]
    """

    path: Path
    scores: list[Score] = dataclasses.field(repr=False)
    thresholds: list[Threshold] = dataclasses.field(default_factory=list, repr=False)
    overall: list[OverallScore] = dataclasses.field(default_factory=list, repr=False)

    @classmethod
    def open(cls, path: PathLike) -> Run:
        """Read a finished sweep, search or scoring from its folder. No model is loaded, and no file changes.

        Args:
            path: The folder that was the run's ``out``.

        Returns:
            The run.

        Raises:
            ConfigError: If the folder holds no run, only a corpus or a shard, or a run that is unfinished or damaged.
        """
        folder = existing_path("run", path)
        _check_finished(folder)
        check_listings(folder)
        results = Results.read(folder)
        return cls(folder, results.scores, results.thresholds, results.overall)

    @property
    def corpus(self) -> Corpus:
        """The audio that the models heard."""
        return Corpus(self.path)

    @property
    def report(self) -> Path:
        """The path of ``report.html``."""
        return self.path / "report.html"

    @property
    def finds(self) -> list[Find]:
        """The conditions that `search` found and confirmed, the worst first. Any other run has none."""
        record = read_record(self.path)
        finds = record["search"]["finds"] if record and "search" in record else []
        return [find for find in finds if find["change"]["is_clear"]]

    @property
    def predictions(self) -> list[Prediction]:
        """The rows of ``predictions.jsonl``: each model's output for each clip. They are read each time."""
        check_listings(self.path, [PREDICTIONS])
        return list(read_predictions(self.path))

    def to_pandas(
        self, table: Literal["scores", "overall", "predictions", "thresholds"] = "scores"
    ) -> pandas.DataFrame:
        """One of the run's tables as a DataFrame, in which each axis has its own column. It needs the ``pandas`` extra.

        Args:
            table: ``scores`` has a row for each model, task, metric, condition and slice. ``overall`` has one for
                each model and task, ``predictions`` one for each output, and ``thresholds`` one for each search.

        Returns:
            The table. A share, such as WER, is a fraction in it.
        """
        if choice("table", table, ("scores", "overall", "predictions", "thresholds")) in ("predictions", "thresholds"):
            return data_frame(self.predictions if table == "predictions" else self.thresholds)
        if note := self._shard_note():
            raise ConfigError(note)
        rows: Sequence[Score] = self.scores if table == "scores" else self.overall
        return data_frame([row | {"unit": metric_in(row).unit} for row in rows])

    def __str__(self) -> str:
        return self._shard_note() or format_results(self._results(), self.path)

    def _repr_html_(self) -> str | None:
        return results_html(self._results(), self.path) if self.scores else None

    def _results(self) -> Results:
        return Results(self.scores, self.thresholds, self.overall)

    def _shard_note(self) -> str | None:
        record = None if self.scores else read_record(self.path)
        if record is None or not (shard := record.get("shard")):
            return None
        return f"Shard {shard['index']} of {shard['count']} is in {self.path}. For the scores, run rsasim merge."


def _check_finished(folder: Path) -> None:
    """Refuse a folder that has no scores to read, and say what it holds."""
    if not folder.is_dir():
        raise ConfigError(f"{folder} is a file. Name the run's folder, which was its out.")
    record = read_record(folder)
    if record is None:
        inner = sorted(path.parent.name for path in folder.glob("*/run.json"))
        hint = f"Did you mean its subfolder {inner[0]}?" if inner else "Name the out of a sweep, a search or a scoring."
        raise ConfigError(f"{folder} is not a run: it has no run.json of rsasim's. {hint}")
    if record["complete"] and (shard := record.get("shard")):
        raise ConfigError(f"{folder} is only shard {shard['index']} of {shard['count']}. Join them with rsasim merge.")
    has_begun = any((folder / name).is_file() for name in (*RESULTS, "outputs.jsonl"))
    if record["complete"] and not has_begun and record.get("kind") is None:
        raise ConfigError(
            f"{folder} holds a corpus and no scores. Open it with rsasim.Corpus, or run a sweep into it to score it."
        )
    if not record["complete"] or not (folder / SCORES).is_file():
        raise ConfigError(f"The run in {folder} is unfinished. Run the command that made it again.")
    # The first release did not count its results, and always wrote predictions.
    if missing := [name for name in record.get("results", [PREDICTIONS]) if not (folder / name).is_file()]:
        raise ConfigError(
            f"{folder} is damaged: {missing[0]} is missing. Restore it, or run the command that made it again."
        )
