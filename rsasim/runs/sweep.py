"""A sweep from end to end: the corpus, the models' outputs, the scores and the report."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rsasim.conditions.baselines import with_baselines
from rsasim.conditions.condition import Condition, Conditions, as_conditions
from rsasim.core.records import SearchRecord
from rsasim.corpus.generate import Generation
from rsasim.corpus.options import Options
from rsasim.corpus.signal_metrics import FOR_SWEEPS
from rsasim.corpus.store.folder import record_of
from rsasim.corpus.store.record import read_record
from rsasim.datasets.dataset import has_audio
from rsasim.datasets.memory import as_dataset
from rsasim.errors import ConfigError, RsasimError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.follow_ups import followed_up
from rsasim.evaluation.overall import check_weights
from rsasim.evaluation.predict import items_in, predict, with_earlier
from rsasim.evaluation.rounds import Stopping
from rsasim.evaluation.setup import Evaluation
from rsasim.evaluation.trial import try_models
from rsasim.io.paths import PathLike
from rsasim.io.spool import Spool
from rsasim.models.build import Models, as_models
from rsasim.runs.finish import finish_run, withdraw_if_changed
from rsasim.runs.in_rounds import Rounds
from rsasim.runs.run import Run
from rsasim.tasks.build import Tasks, as_tasks
from rsasim.tasks.records import Prediction, TaskItem


def sweep(
    clips: Any,
    conditions: Conditions,
    *,
    models: Models,
    out: PathLike,
    task: Tasks = None,
    slices: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    language: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    precision: float | None = None,
    budget: int | None = None,
    workers: int | None = None,
    executor: str = "local",
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
    sample_rate: int | None = None,
    format: str = "flac",
    stems: bool = False,
    signal_metrics: Sequence[str] | None = None,
    backend: str = "auto",
    device: str = "cpu",
    on_error: str = "skip",
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """Perturb a dataset, run models on every version of it, and score what they say.

    The clean audio is always included, and each condition is compared with it or with its own baseline. The folder
    ``out`` gets the audio, the outputs, the scores and ``report.html``. The same call again repeats no model call.

    Args:
        clips: The speech: a dataset from `load`, or anything else that `wrap` takes.
        conditions: What to do to the speech. Give one `Pipeline`, a dict of pipelines by name, or the result of `grid`.
        models: The models to test. Give names such as ``"whisper-tiny"``, or a dict from your own names to such a
            name, a `Model`, or a function that takes a `Request` and returns text. None gives only the signal metrics.
        out: The folder to write to. It must be new, empty, or one that rsasim wrote.
        task: What the models are asked and how they are scored. Give a `Task`, or several in a list or a dict. The
            default is `Transcription`.
        slices: Columns of the data, such as ``"gender"``. The main metric is also given for each of their values.
        weights: How much each condition counts in the overall score, as in ``{"classroom*": 2}``. A ``*`` stands for
            any text. A condition that is not named has the weight 1, and the weight 0 leaves one out.
        language: The code of the spoken language, such as ``"de"``. By default it comes from the data.
        seed: A whole number from 0. Another seed gives other noises and rooms.
        limit: How many of the clips to use. The sample is the same every time. By default all are used.
        precision: Take the clips in rounds, and stop each model in each condition once the interval of its main
            metric reaches this far either way. It is a fraction for a metric in percent, so 0.02 is 2 points of WER.
        budget: The most model calls that the run may take, reused ones included. They go in rounds to the conditions
            whose intervals are widest. A judge's calls are not counted.
        workers: How many processes render the audio. The default is one for each core.
        executor: Where the work runs. ``"local"`` is this machine, and ``"dask"`` is a Dask cluster.
        scheduler: The address of the Dask scheduler, such as ``"tcp://HOST:8786"``.
        shard: ``(index, count)`` makes only one of ``count`` parts of the run, counted from 0. A shard has the
            models' outputs, and leaves the scores and the report to `merge`.
        sample_rate: The sample rate of the written audio in Hz. By default it is the clips' rate.
        format: The audio format: ``"flac"``, ``"wav"``, or ``"float"`` for 32-bit WAV.
        stems: Whether to also write the speech, the noise and the impulse response of each mixture.
        signal_metrics: The measures of audio quality. The default is ``si_sdr``, ``stoi`` and ``level_change``.
        backend: The library that computes the convolutions: ``"numpy"``, ``"torch"`` or ``"auto"``.
        device: The device for torch and for local models, such as ``"cpu"`` or ``"cuda"``.
        on_error: What to do with a clip that fails. ``"skip"`` records it and goes on, and ``"fail"`` stops.
        overwrite: Whether clips in ``out`` may be replaced or removed when the settings have changed.
        progress: Whether to show progress bars on stderr.

    Returns:
        The finished `Run`. Printing it gives the findings.

    Example:
        >>> import rsasim as rs
        >>> weather = rs.Pipeline(scene=rs.Scene.preset("weather", k=1), mix=rs.Mix(snr_db=5))
        >>> models = {"mute": lambda request: ""}  # or ["whisper-tiny"]
        >>> run = rs.sweep(rs.load(), {"storm": weather}, models=models, out="run", limit=2, progress=False)
        >>> [(row["condition"], row["value"]) for row in run.scores if row["metric"] == "wer"]
        [('clean', 1.0), ('storm', 1.0)]
    """
    options = Options(
        language=language,
        seed=seed,
        limit=limit,
        workers=workers,
        executor=executor,
        scheduler=scheduler,
        shard=shard,
        sample_rate=sample_rate,
        format=format,
        stems=stems,
        signal_metrics=signal_metrics,
        backend=backend,
        device=device,
        on_error=on_error,
        overwrite=overwrite,
        progress=progress,
    )
    evaluation = Evaluation(as_models(models), as_tasks(task), slices, weights=weights or {})
    stopping = Stopping(precision=precision, budget=budget)
    return Sweep(clips, as_conditions(conditions), out, options, evaluation, stopping).run()


class Sweep:
    """A sweep that has been checked and can be run. Nothing is written before `run`."""

    def __init__(
        self,
        clips: Any,
        conditions: Sequence[Condition],
        out: object,
        options: Options,
        evaluation: Evaluation,
        stopping: Stopping | None = None,
    ) -> None:
        if options.signal_metrics is None:
            options = dataclasses.replace(options, signal_metrics=FOR_SWEEPS)
        if not evaluation.models and not options.signal_metrics:
            raise ConfigError("With no model and no signal metric there is nothing to score. Use rsasim generate.")
        whole = as_dataset(clips, options.sample_rate)
        is_heard = has_audio(whole) or not any(condition.pipeline.speaks for condition in conditions)
        # Twice, since conditions whose timings differ leave the clean audio with none.
        conditions = evaluation.with_timing(with_baselines(evaluation.with_timing(conditions), has_audio=is_heard))
        self.generation = Generation(whole, conditions, out, options, is_sweep=True, has_models=bool(evaluation.models))
        check_weights(evaluation.weights, self.generation.described)
        record = read_record(self.generation.folder)
        if record and "search" in record and not options.overwrite:
            raise ConfigError(
                f"{self.generation.folder} holds a search, whose findings a sweep would remove. "
                "Choose another out, or add overwrite=true."
            )
        earlier = record.get("models", {}) if record else {}
        self.evaluation = evaluation.checked(whole, self.generation.conditions, earlier, self.generation.languages)
        unshardable = [name for name, task in self.evaluation.tasks.items() if task.needs_whole_run]
        if options.shard and unshardable:
            raise ConfigError(
                f"task={unshardable[0]} sets items against each other, so a shard cannot score it. "
                "Leave out the task or the shard; executor=dask spreads such a sweep too."
            )
        self.stopping = stopping
        self._rounds = Rounds(self.generation, self.evaluation, stopping) if stopping else None

    def run(self, early: Mapping[str, str] | None = None, search: SearchRecord | None = None) -> Run:
        """Claim the folder, and do whatever it does not already hold.

        Args:
            early: The outputs of a trial that has already been made.
            search: The search whose finds these conditions are, for the record.
        """
        folder, evaluation, rounds = self.generation.folder, self.evaluation, self._rounds
        with self.generation.started() as cluster:
            caller = Caller(folder, self.generation.options, cluster=cluster)
            caller.early.update(early or {})
            try_models(self.to_try, evaluation, caller)
            try:
                corpus, asked = rounds.run(cluster, caller) if rounds else (self.generation.fill(cluster), None)
            except (RsasimError, KeyboardInterrupt):
                caller.keep_early()
                raise
            withdraw_if_changed(folder, record_of(corpus), evaluation)
            items = items_in(corpus)
            asked = asked or (row for name in evaluation.models for row in self._predict(name, items, caller))
            predictions: Sequence[Prediction] = Spool(with_earlier(folder, asked, items, evaluation.tasks))
            predictions = followed_up(corpus, predictions, evaluation.models, evaluation.tasks, caller)
            stopping = rounds.describe() if rounds else {}
            record = record_of(corpus).copy()
            if search:
                record["search"] = search
            return finish_run(folder, record, evaluation, caller, predictions, items, stopping=stopping)

    @property
    def to_try(self) -> Generation:
        """The clips on which the models are tried before the run begins."""
        return self._rounds.first_clips if self._rounds else self.generation

    def _predict(self, name: str, items: Sequence[TaskItem], caller: Caller) -> Iterator[Prediction]:
        model = self.evaluation.models[name]
        try:
            yield from predict(self.generation.folder, items, name, model, self.evaluation.tasks_for(model), caller)
        finally:
            model.release()
