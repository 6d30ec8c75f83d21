"""A sweep from end to end: the corpus, the models' outputs, the scores and the report."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rsasim.corpus.conditions import Condition, Conditions, as_conditions
from rsasim.corpus.controls import with_controls
from rsasim.corpus.folder import Corpus, claimed, record_of
from rsasim.corpus.generate import Generation
from rsasim.corpus.options import Options
from rsasim.corpus.record import write_record
from rsasim.datasets.dataset import has_audio, items_of
from rsasim.datasets.memory import as_dataset
from rsasim.errors import ConfigError, RsasimError
from rsasim.evaluation.predict import predict
from rsasim.evaluation.scores import score, write_scores
from rsasim.evaluation.transcription import Transcription
from rsasim.files import Json
from rsasim.models.build import Models, as_models
from rsasim.models.model import Model
from rsasim.report.page import write_report
from rsasim.report.table import format_table
from rsasim.settings import PathLike


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished sweep. Printing it gives the table of scores.

    Attributes:
        corpus: The audio that the models heard.
        scores: The rows of ``scores.jsonl``.
    """

    corpus: Corpus
    scores: list[Json] = dataclasses.field(repr=False)

    @property
    def report(self) -> Path:
        """The path of ``report.html``."""
        return self.corpus.path / "report.html"

    def __str__(self) -> str:
        return format_table(self.scores)


def sweep(
    clips: Any,
    conditions: Conditions,
    *,
    models: Models,
    out: PathLike,
    task: Transcription | None = None,
    seed: int = 0,
    limit: int | None = None,
    workers: int | None = None,
    sample_rate: int | None = None,
    format: str = "flac",
    stems: bool = False,
    backend: str = "auto",
    device: str = "cpu",
    on_error: str = "skip",
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """Make a corpus that includes the clean audio, run models on it, and score each condition against its baseline.

    The same call again repeats no model call. The arguments not listed here are those of `generate`.

    Args:
        models: Built-in names such as ``"whisper-tiny"``, or a dict from your own names to such a name, a `Whisper`,
            or a function that takes a `Request` and returns text.
        task: How outputs are scored; by default ``Transcription()``.
    """
    options = Options(
        seed=seed,
        limit=limit,
        workers=workers,
        sample_rate=sample_rate,
        format=format,
        stems=stems,
        backend=backend,
        device=device,
        on_error=on_error,
        overwrite=overwrite,
        progress=progress,
    )
    if task is not None and not isinstance(task, Transcription):
        raise ConfigError(f'task must be a Transcription, such as Transcription(normalizer="basic"), not {task!r}.')
    return Sweep(clips, as_conditions(conditions), out, options, as_models(models), task or Transcription()).run()


class Sweep:
    """A sweep that has been checked and can be run. Nothing is written before `run`."""

    def __init__(
        self,
        clips: Any,
        conditions: Sequence[Condition],
        out: object,
        options: Options,
        models: Mapping[str, Model],
        task: Transcription,
    ) -> None:
        whole = as_dataset(clips, options.sample_rate)
        is_heard = has_audio(whole) or not any(condition.pipeline.speaks for condition in conditions)
        self._generation = Generation(whole, with_controls(conditions, has_audio=is_heard), out, options)
        dataset = self._generation.dataset
        if all(item.text is None for item in items_of(dataset)):
            raise ConfigError(
                f"{dataset.path or 'The clips'} has no transcripts to score against. "
                "Put a .txt file beside each recording, or name their column with columns.text=NAME."
            )
        self._models = {name: (model, model.describe()) for name, model in models.items()}
        self._task = task

    def run(self) -> Run:
        """Claim the folder, and do whatever it does not already hold."""
        generation, task = self._generation, self._task
        folder, options = generation.folder, generation.options
        with claimed(folder):
            corpus = generation.fill()
            record = record_of(corpus)
            predictions = predict(
                corpus,
                self._models,
                task,
                device=options.device,
                stop_on_error=options.on_error == "fail",
                progress=options.progress,
            )
            if not predictions:
                raise RsasimError(f"Every item with a transcript was skipped. See {folder / 'skipped.jsonl'}")
            record["models"] = record.get("models", {}) | {name: about for name, (_, about) in self._models.items()}
            record["task"] = {"name": task.name, **dataclasses.asdict(task)}
            write_record(folder, record)
            write_scores(folder, score(predictions, task, record["conditions"]))
            return Run(corpus, write_report(folder))
