"""The search from end to end: the trials, their confirmation, the recipe and the report."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rsasim.conditions.axes import Expander, Values
from rsasim.conditions.baselines import with_baselines
from rsasim.conditions.condition import Condition
from rsasim.core.config_groups import config_groups
from rsasim.core.keys import Key
from rsasim.core.presets import ConfigSource
from rsasim.core.records import SearchRecord
from rsasim.core.settings import integer
from rsasim.core.stage import SourceData
from rsasim.corpus.generate import Generation
from rsasim.corpus.options import Options
from rsasim.corpus.store.folder import WORK, withdraw_results
from rsasim.corpus.store.listings import PREDICTIONS
from rsasim.corpus.store.record import read_record, write_record
from rsasim.datasets.memory import as_dataset
from rsasim.errors import ConfigError, RsasimError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.costs import calls_for_each_query, calls_with_silence
from rsasim.evaluation.rounds import order_in
from rsasim.evaluation.setup import Evaluation
from rsasim.evaluation.statistics import LEAST_CLIPS
from rsasim.io.files import write_lines
from rsasim.io.json import json_digest
from rsasim.io.paths import PathLike
from rsasim.models.build import Models, as_models
from rsasim.notices import collected_notices, notice, progress_bar
from rsasim.runs.run import Run
from rsasim.runs.sweep import Sweep
from rsasim.searching.aim import USUAL_BUDGET, Aim
from rsasim.searching.confirmation import confirm, find_name
from rsasim.searching.files import RECIPE, write_recipe, write_tried
from rsasim.searching.losses import Attempt, where_lost
from rsasim.searching.optimiser import Optimiser
from rsasim.searching.plausible import Plausible, as_block
from rsasim.searching.ranges import Point
from rsasim.searching.trials import Trial, Trials
from rsasim.tasks.build import Tasks, as_tasks

MOST_FINDS = 3
_LEAST_SEARCH_CLIPS, _CALLS_FOR_EACH_SEARCH_CLIP = 32, 20
# With few choices, or few that go together, new conditions run out before the calls do.
_MOST_IDLE_ROUNDS = 5


def search(
    clips: Any,
    ranges: Mapping[str, Any],
    *,
    models: Models,
    out: PathLike,
    rival: str | None = None,
    budget: int = USUAL_BUDGET,
    metric: str | None = None,
    task: Tasks = None,
    language: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    backend: str = "auto",
    device: str = "cpu",
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """Find the plausible conditions in which a model does worst, or in which it trails another model most.

    The noise is held at one level, so the answer is not just louder noise. Each find is then tested on clips that the
    search never saw. The folder ``out`` gets the confirmed finds as ``recipe.yaml``, and a report. It needs the
    ``search`` extra.

    Args:
        clips: The speech: a dataset from `load`, or anything else that `wrap` takes. It needs at least ten clips.
        ranges: What is plausible, by the keys of the command line. A list gives choices, such as ``["cafe", "car"]``.
            A pair in parentheses is a range of numbers, such as ``(0.3, 2)``. Any other value stays as it is. The noise
            is held at ``mix.snr_db``, which is 5 by default, or at the intelligibility ``mix.stoi``.
        models: The model to test, as for `sweep`. With a ``rival``, give two.
        out: The folder to write to. It must be new, empty, or one that the same search wrote.
        rival: The name of one of the two models. The search then looks for where the other one trails it most.
        budget: The most model calls to make. About half of them go to the search, and half to testing its finds.
        metric: The metric to follow. The default is the task's main one. Errors are capped at each clip's length.
        task: What the model is asked and how it is scored. The default is `Transcription`.
        language: The code of the spoken language, such as ``"de"``. By default it comes from the data.
        seed: A whole number from 0. Another seed gives other noises and rooms, and another course to the search.
        limit: How many of the clips it may use. By default it may use all.
        backend: The library that computes the convolutions: ``"numpy"``, ``"torch"`` or ``"auto"``.
        device: The device for torch and for local models, such as ``"cpu"`` or ``"cuda"``.
        overwrite: Whether another run in ``out`` may be replaced. Its model outputs are kept and reused.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The finished `Run`, whose conditions are the finds. Its ``finds`` are those that were confirmed.

    Example:
        >>> import rsasim as rs
        >>> ranges = {"channel": ["none", "lowpass"], "channel.lowpass_hz": (1000, 4000)}
        >>> models = {"mute": lambda request: ""}  # or ["whisper-tiny"]
        >>> run = rs.search(rs.load(), ranges, models=models, out="worst", budget=80, progress=False)
        >>> run.finds
        []
    """
    options = Options(
        language=language,
        seed=seed,
        limit=limit,
        backend=backend,
        device=device,
        overwrite=overwrite,
        progress=progress,
    )
    plausible = Plausible(as_block(ranges), Expander(config_groups(), ConfigSource()))
    evaluation = Evaluation(as_models(models), as_tasks(task))
    return WorstCase(clips, plausible, out, options, evaluation, Aim(rival=rival, metric=metric), budget).run()


class WorstCase:
    """A search that has been checked and can be run. Nothing is written before `run`."""

    def __init__(
        self,
        clips: Any,
        plausible: Plausible,
        out: object,
        options: Options,
        evaluation: Evaluation,
        aim: Aim,
        budget: int,
    ) -> None:
        if options.shard is not None or options.executor != "local":
            raise ConfigError("A search chooses each round from the last, so it runs on one machine and has no shards.")
        self._model, self._budget = aim.model_in(evaluation), integer("budget", budget, 1)
        self._whole, self._plausible, self._options, self._aim = (
            as_dataset(clips, options.sample_rate),
            plausible,
            options,
            aim,
        )
        examples = [Condition(f"example_{at}", setup.pipeline) for at, setup in enumerate(plausible.examples)]
        self._generation = generation = Generation(self._whole, examples, out, options, has_models=True)
        self._evaluation = evaluation.checked(self._whole, evaluation.with_timing(examples), (), generation.languages)
        order = order_in(generation.dataset)
        if len(order) < 2 * LEAST_CLIPS:
            raise ConfigError(f"A search needs {2 * LEAST_CLIPS} clips, to test its finds on some that it never saw.")
        count = min(len(order) // 2, max(_LEAST_SEARCH_CLIPS, budget // _CALLS_FOR_EACH_SEARCH_CLIP))
        self._seen, self._unseen = order[:count], order[count:]
        self._optimiser = Optimiser(plausible.ranges, count, options.seed)
        self._attempts: list[Attempt] = []

        models, tasks = self._evaluation.models.values(), self._evaluation.tasks.values()
        self._spare = sum(calls_with_silence(model, tasks) for model in models)
        # A clip is heard in the finds, their baselines and a typical condition, and again for each setting.
        most = max(len(with_baselines([example], has_audio=True)) - 1 for example in examples)
        each = sum(map(calls_for_each_query, models)) * (MOST_FINDS * most + 2 + len(plausible.ranges))
        if budget < (least := self._spare + 2 * LEAST_CLIPS * each):
            raise ConfigError(
                f"budget={budget} is too small to search these settings and test the finds. Give {least:,}."
            )
        self._for_trials = budget - self._spare - min((budget - self._spare) // 2, each * len(self._unseen))

        stored = generation.record()
        asked = [
            stored["config"],
            stored["conditions"],
            plausible.ranges,
            self._evaluation.description,
            vars(aim),
            budget,
        ]
        self._digest, self._marker = json_digest(asked), generation.folder / WORK / "search"
        held = read_record(generation.folder)
        self._earlier = held.get("search") if held else None
        is_same = self._marker.is_file() and self._marker.read_text().strip() == self._digest
        self._replaces = held and held["conditions"] and not (is_same and (self._earlier or "results" not in held))
        if self._replaces and not options.overwrite:
            raise ConfigError(
                f"{generation.folder} holds another run, or a search with other settings. Choose another out, or add "
                "overwrite=true, which keeps the models' outputs."
            )

    def run(self) -> Run:
        """Search, test the finds, and write them. A search that was stopped takes the same course again."""
        generation, folder = self._generation, self._generation.folder
        with (
            generation.started(),
            progress_bar("Searching", self._budget, show=self._options.progress, unit="call") as bar,
        ):
            if read_record(folder) is None:
                write_record(folder, generation.record() | {"conditions": []})
            write_lines(self._marker, [self._digest])
            caller = Caller(folder, dataclasses.replace(self._options, progress=False))
            trials = Trials(generation, SourceData(self._whole), self._evaluation, self._aim, caller, bar.update)
            try:
                with caller.in_parts():
                    record, sweep = self._confirmed(self._explore(trials), trials)
            finally:
                for model in self._evaluation.models.values():
                    model.release()
            assert trials.metric is not None
            # The same search again keeps what the user has edited in its recipe.
            if record != self._earlier or not (folder / RECIPE).is_file():
                write_recipe(folder, record)
            write_tried(folder, self._optimiser.candidates, self._plausible, trials.metric)
            if self._replaces:
                _forget_scores(folder)
        # The finds' outputs are all reused here, which is no news.
        with collected_notices() as said:
            run = sweep.run(search=record)
        for message in (message for message in said if not message.startswith("Reused ")):
            notice(message)
        return run

    def _explore(self, trials: Trials) -> list[Point]:
        optimiser, idle = self._optimiser, 0
        while idle < _MOST_IDLE_ROUNDS and (room := (self._for_trials - trials.calls) // trials.calls_for_each):
            asked, pipelines = [], {}
            for candidate, clips in optimiser.ask():
                try:
                    pipelines[candidate] = self._plausible.at(candidate.point).pipeline
                    asked += [(candidate, clip) for clip in clips]
                except ConfigError as error:
                    trials.pass_over(len(clips), str(error))
                    self._attempts += [Attempt(candidate.point, is_lost=True)] * len(clips)
            rows = trials.scored([Trial(pipelines[candidate], self._seen[clip]) for candidate, clip in asked[:room]])
            made = list(zip(asked, rows, strict=False))
            optimiser.tell([(*pair, *trials.harm_in(row)) for pair, row in made if row])
            self._attempts += [Attempt(candidate.point, is_lost=row is None) for (candidate, _), row in made]
            idle = 0 if any(rows) else idle + 1
        if not (worst := optimiser.worst(MOST_FINDS)):
            failures = +trials.failures
            reason = f"The commonest reason: {failures.most_common(1)[0][0]}." if failures else "None has the metric."
            raise RsasimError(f"No condition could be scored. {reason}")
        # Two points may differ only in settings that do not apply to them.
        return list({repr(self._plausible.at(each.point).settings): each.point for each in worst}.values())

    def _confirmed(self, points: Sequence[Point], trials: Trials) -> tuple[SearchRecord, Sweep]:
        """The finds as the record has them, and the sweep that puts them into the report."""
        plausible = self._plausible
        conditions = len(self._sweep([plausible.at(point).settings for point in points]).generation.conditions)
        each = trials.calls_for_each * (conditions + 1 + len(plausible.ranges))
        places = self._unseen[: (self._budget - self._spare - trials.calls) // each]
        finds = confirm(points, plausible, trials, places, Key(self._options.seed, "search"))
        sweep = self._sweep([find["settings"] for find in finds])
        sweep.generation = sweep.generation.of_items(places)
        assert trials.metric is not None
        record: SearchRecord = {
            "model": self._model,
            "rival": self._aim.rival,
            "task": next(iter(self._evaluation.tasks)),
            "metric": trials.metric.name,
            "varied": list(plausible.ranges),
            "held": plausible.held,
            "calls": trials.calls + trials.calls_for_each * len(places) * (conditions - len(finds)),
            "tried": sum(bool(each.scored) for each in self._optimiser.candidates),
            "search_clips": len(self._seen),
            "confirmation_clips": len(places),
            "finds": finds,
        }
        if failures := +trials.failures:
            record["lost"] = {
                "count": failures.total(),
                "of_clips": trials.count,
                "reason": failures.most_common(1)[0][0],
                "setting": where_lost(self._attempts, plausible.ranges),
            }
        return record, sweep

    def _sweep(self, settings: Sequence[Mapping[str, object]]) -> Sweep:
        named = ({"series": find_name(number), **own} for number, own in enumerate(settings, 1))
        conditions = self._plausible.expander.conditions([{k: Values((v,)) for k, v in own.items()} for own in named])
        options = dataclasses.replace(self._options, overwrite=True)
        # Its checks would repeat what the search's own have said.
        with collected_notices():
            return Sweep(self._whole, conditions, self._generation.folder, options, self._evaluation)


def _forget_scores(folder: Path) -> None:
    """Take the models of the run that is replaced out of the scores. Their outputs stay."""
    withdraw_results(folder)
    (folder / PREDICTIONS).unlink(missing_ok=True)
    record = read_record(folder)
    assert record is not None
    write_record(folder, record | {"models": {}, "tasks": {}, "stopping": {}, "results": {}})
