"""The breaking point: the level of one setting at which a metric crosses a target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, cast

from rsasim.conditions.baselines import clean_pipeline
from rsasim.conditions.condition import CLEAN, Condition
from rsasim.conditions.grid import grid
from rsasim.conditions.names import condition_name
from rsasim.core.metric import Metric
from rsasim.core.pipeline import Pipeline
from rsasim.corpus.generate import Generation
from rsasim.corpus.options import Options
from rsasim.corpus.store.folder import Corpus, record_of
from rsasim.corpus.store.record import read_record
from rsasim.datasets.dataset import has_audio
from rsasim.datasets.memory import as_dataset
from rsasim.errors import ConfigError, RsasimError, suggest
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.counted import Counted, counted_of
from rsasim.evaluation.crossing import search
from rsasim.evaluation.goal import Goal
from rsasim.evaluation.item_scores import add_counts
from rsasim.evaluation.metrics import declared_by
from rsasim.evaluation.predict import items_in, predict, with_earlier
from rsasim.evaluation.setup import Evaluation
from rsasim.evaluation.statistics import Estimate
from rsasim.evaluation.tally import Tally
from rsasim.evaluation.trial import try_models
from rsasim.io.json import json_line
from rsasim.io.paths import PathLike
from rsasim.io.spool import Spool
from rsasim.models.build import Models, as_models
from rsasim.notices import collected_notices, notice
from rsasim.report.records import SearchPoint, Threshold
from rsasim.runs.finish import finish_run, withdraw_if_changed
from rsasim.runs.run import Run
from rsasim.tasks.build import Tasks, as_tasks
from rsasim.tasks.records import Prediction


def threshold(
    clips: Any,
    pipeline: Pipeline,
    *,
    models: Models,
    out: PathLike,
    key: str = "mix.snr_db",
    range: tuple[float, float] | None = None,
    step: float | None = None,
    target: float = 0.5,
    metric: str | None = None,
    task: Tasks = None,
    language: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    workers: int | None = None,
    executor: str = "local",
    scheduler: str | None = None,
    backend: str = "auto",
    device: str = "cpu",
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """Find each model's breaking point: the level of one setting at which its metric crosses a target.

    By default this is the SNR at which half of the words are lost. The search tries both ends of the range and then
    bisects, so it needs about nine levels and not all of them.

    Args:
        clips: The speech: a dataset from `load`, or anything else that `wrap` takes.
        pipeline: What to do to the speech, apart from the setting that is searched.
        models: The models to test, as for `sweep`.
        out: The folder to write to. It must be new, empty, or one that rsasim wrote.
        key: The numeric setting to search, such as ``"mix.snr_db"`` or ``"space.rt60_s"``.
        range: The lowest and the highest level to try, in the setting's unit. The default is -15 to 25 for
            ``mix.snr_db`` and 0 to 16 for ``scene.k``. Any other setting needs one.
        step: The spacing of the levels. It is 1 for those two settings, and otherwise a fortieth of the range.
        target: The metric's value to look for. It is a fraction for a metric that is shown in percent.
        metric: The metric to follow. The default is the task's main one, except that ``capped_wer`` stands in for
            ``wer``, so that one repetition loop cannot move the answer.
        task: What the models are asked and how they are scored. The default is `Transcription`.
        language: The code of the spoken language, such as ``"de"``. By default it comes from the data.
        seed: A whole number from 0. Another seed gives other noises and rooms.
        limit: How many of the clips to use. The sample is the same every time. By default all are used.
        workers: How many processes render the audio. The default is one for each core.
        executor: Where the work runs. ``"local"`` is this machine, and ``"dask"`` is a Dask cluster.
        scheduler: The address of the Dask scheduler, such as ``"tcp://HOST:8786"``.
        backend: The library that computes the convolutions: ``"numpy"``, ``"torch"`` or ``"auto"``.
        device: The device for torch and for local models, such as ``"cpu"`` or ``"cuda"``.
        overwrite: Whether clips in ``out`` may be replaced or removed when the settings have changed.
        progress: Whether to show progress bars on stderr.

    Returns:
        The finished `Run`. Its ``thresholds`` have a row for each model. The row's ``outcome`` is ``crosses``, and
        its ``value`` the level, unless the metric stays ``above`` or ``below`` the target or crosses it ``twice``.

    Example:
        >>> import rsasim as rs
        >>> weather = rs.Pipeline(scene=rs.Scene.preset("weather", k=1), mix=rs.Mix())
        >>> models = {"mute": lambda request: ""}  # or ["whisper-tiny"]
        >>> run = rs.threshold(rs.load(), weather, models=models, out="search", limit=1, progress=False)
        >>> run.thresholds[0]["outcome"]
        'above'
    """
    goal = Goal(key=key, range=range, step=step, target=target, metric=metric)
    evaluation = Evaluation(as_models(models), as_tasks(task))
    options = Options(
        language=language,
        seed=seed,
        limit=limit,
        workers=workers,
        executor=executor,
        scheduler=scheduler,
        backend=backend,
        device=device,
        overwrite=overwrite,
        progress=progress,
    )
    return Search(clips, grid(pipeline, {key: goal.levels()}), out, options, evaluation, goal).run()


class Search:
    """Searches that have been checked and can be run: one for each model, task and value of the other axes."""

    def __init__(
        self,
        clips: Any,
        candidates: Sequence[Condition],
        out: object,
        options: Options,
        evaluation: Evaluation,
        goal: Goal,
    ) -> None:
        if not evaluation.models:
            raise ConfigError("A threshold needs a model. Add one, such as model=whisper-tiny.")
        if options.shard is not None:
            raise ConfigError("A search chooses each level from all items, so it has no shards. Use executor=dask.")
        goal.check_target(evaluation.tasks.values())
        self._whole, self._goal, self._options = as_dataset(clips, options.sample_rate), goal, options
        candidates = evaluation.with_timing(candidates)
        self._ladders: dict[str, list[Condition]] = {}
        for condition in (c for c in candidates if c.params.get(goal.key) is not None):
            self._ladders.setdefault(json_line({**condition.params, goal.key: None}), []).append(condition)
        clean = Condition(CLEAN, clean_pipeline(candidates), dict.fromkeys(candidates[0].params))
        self._clean = evaluation.with_timing([clean]) * has_audio(self._whole)
        self._candidates = [*self._clean, *(condition for ladder in self._ladders.values() for condition in ladder)]
        self.generation = Generation(self._whole, self._candidates, out, options, has_models=True)
        self.evaluation = evaluation.checked(self._whole, candidates, (), self.generation.languages)
        self._folder = self.generation.folder
        self._predictions: dict[tuple[str, str, str], list[Prediction]] = {}

    def run(self, early: Mapping[str, str] | None = None) -> Run:
        """Claim the folder, and render and score only the levels that the searches ask for. See `Sweep.run`."""
        folder, evaluation = self._folder, self.evaluation
        with self.generation.started() as self._cluster:
            record = read_record(folder)
            withdraw_if_changed(folder, record, evaluation)
            self._caller = Caller(folder, self._options, cluster=self._cluster)
            self._caller.early.update(early or {})
            try_models(self.generation, evaluation, self._caller)
            self._rendered = {CLEAN, *(c["name"] for c in (record["conditions"] if record else ()))}
            self._corpus: Corpus | None = None
            with collected_notices() as said:
                found = [row for name in evaluation.models for row in self._for_model(name)]
            # Each round reuses the clips of the one before, which is no news.
            for message in (message for message in said if not message.startswith("Reused ")):
                notice(message)
            assert self._corpus is not None
            items = items_in(self._corpus)
            predictions = [row for rows in self._predictions.values() for row in rows]
            every = Spool(with_earlier(folder, predictions, items, evaluation.tasks))
            return finish_run(folder, record_of(self._corpus), evaluation, self._caller, every, items, found)

    def _for_model(self, name: str) -> list[Threshold]:
        model = self.evaluation.models[name]
        try:
            tasks = self.evaluation.tasks_for(model)
            return [self._search(name, task, ladder) for task in tasks for ladder in self._ladders.values()]
        finally:
            model.release()

    def _search(self, model: str, task: str, ladder: Sequence[Condition]) -> Threshold:
        goal = self._goal
        by_level = {cast(float, condition.params[goal.key]): condition for condition in ladder}
        points: dict[float, Tally] = {}

        def measure(level: float) -> Estimate:
            counted = self._counted(model, task, by_level[level])
            if known := list(counted.counts):
                points[level] = Tally.of(counted, self._metric(task, known))
            if not known or (estimate := points[level].estimate()).value is None:
                raise RsasimError(
                    f"No clip could be scored at {goal.key}={level:g}. See {self._folder / 'skipped.jsonl'}, "
                    "and narrow threshold.range."
                )
            return estimate

        crossing = search(sorted(by_level), measure, goal.target)
        for clean in self._clean:
            self._counted(model, task, clean)
        params, last = dict(ladder[-1].params) | {goal.key: None}, points[max(points)]
        return {
            "model": model,
            "task": task,
            "condition": condition_name(params, ladder[-1].pipeline),
            "params": params,
            "key": goal.key,
            "metric": last.metric.name,
            "target": goal.target,
            "outcome": crossing.outcome,
            "value": crossing.value,
            "low": crossing.low,
            "high": crossing.high,
            "interval_over": "speakers" if last.has_speakers() else "items",
            "points": [_point(level, by_level[level].name, points[level]) for level in sorted(points)],
        }

    def _metric(self, name: str, known: Sequence[str]) -> Metric:
        """The metric to search on, of those that a task gave."""
        task = self.evaluation.tasks[name]
        steadier = task.threshold_metrics.get(known[0])
        chosen = self._goal.metric or (steadier if steadier in known else known[0])
        if chosen not in known:
            raise ConfigError(f"threshold.metric={chosen} is not one of {name}'s. {suggest(chosen, known)}")
        return declared_by(task, str(chosen))

    def _counted(self, model: str, task: str, condition: Condition) -> Counted:
        if (model, task, condition.name) not in self._predictions:
            if self._corpus is None or condition.name not in self._rendered:
                self._rendered.add(condition.name)
                wanted = [candidate for candidate in self._candidates if candidate.name in self._rendered]
                generation = Generation(self._whole, wanted, self._folder, self._options, has_models=True)
                self._corpus = generation.fill(self._cluster)
            items = [item for item in items_in(self._corpus) if item["condition"] == condition.name]
            tasks = {task: self.evaluation.tasks[task]}
            rows = list(predict(self._folder, items, model, self.evaluation.models[model], tasks, self._caller))
            add_counts(rows, tasks, self._caller)
            self._predictions[model, task, condition.name] = rows
        return counted_of(self._predictions[model, task, condition.name])


def _point(level: float, condition: str, tally: Tally) -> SearchPoint:
    value, low, high = tally.estimate()
    return {"level": level, "condition": condition, "value": value, "low": low, "high": high, "items": len(tally)}
