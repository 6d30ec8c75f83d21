"""Single clips in single conditions: rendered, asked about and scored. Only the models' outputs are kept."""

from __future__ import annotations

import collections
import dataclasses
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rsasim.conditions.condition import Condition
from rsasim.core.metric import Metric
from rsasim.core.pipeline import Pipeline
from rsasim.core.stage import SourceData
from rsasim.corpus.execute.worker import Renderer
from rsasim.corpus.generate import Generation
from rsasim.corpus.store.folder import WORK
from rsasim.errors import ItemError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.costs import calls_for_each_query
from rsasim.evaluation.counted import Numbering, counted_of
from rsasim.evaluation.item_scores import add_counts
from rsasim.evaluation.predict import ask_model, item_of, queries_for
from rsasim.evaluation.setup import Evaluation
from rsasim.evaluation.tally import Tally, is_capped
from rsasim.io.spool import batched
from rsasim.notices import notice
from rsasim.searching.aim import Aim
from rsasim.tasks.records import Prediction, TaskItem

_CLIPS_AT_ONCE = 32
_NAME = "trial_{}"


class Trial(NamedTuple):
    """A pipeline, and the place in the dataset of the clip that goes through it."""

    pipeline: Pipeline
    place: int


class Trials:
    """Makes trials in a folder that has been claimed.

    Args:
        advance: Is told of the calls as they are made, for a progress bar.

    Attributes:
        calls: How many calls they have taken, reused ones included.
        count: How many trials there have been.
        failures: Why trials have had no score.
    """

    def __init__(
        self,
        generation: Generation,
        data: SourceData,
        evaluation: Evaluation,
        aim: Aim,
        caller: Caller,
        advance: Callable[[int], object],
    ) -> None:
        self._advance = advance
        self._generation, self._data, self._evaluation, self._aim, self._caller = (
            generation,
            data,
            evaluation,
            aim,
            caller,
        )
        self._model, self._numbering = aim.model_in(evaluation), Numbering()
        self.calls_for_each = sum(map(calls_for_each_query, evaluation.models.values()))
        self.calls, self.count, self.failures = 0, 0, collections.Counter[str]()
        self.metric: Metric | None = None

    def scored(self, trials: Sequence[Trial]) -> list[Prediction | None]:
        """The model's prediction for each trial. Its one count is capped, and a rival's has been taken from it."""
        return [row for batch in batched(trials, _CLIPS_AT_ONCE) for row in self._scored(batch)]

    def tally(self, trials: Sequence[Trial]) -> Tally:
        """The scores of some trials, which have a clip each."""
        counted = counted_of(filter(None, self.scored(trials)), self._numbering)
        assert self.metric is not None
        return Tally.of(counted, dataclasses.replace(self.metric, interval="mean") if self._aim.rival else self.metric)

    def pass_over(self, count: int, reason: str) -> None:
        """Count trials that could not even be set up."""
        self.count += count
        self.failures[reason.removesuffix(".")] += count

    def harm_in(self, row: Prediction) -> tuple[float, float]:
        """The count and the total of a scored trial, with the sign that makes a higher count worse."""
        assert self.metric is not None
        count, total = (row["counts"] or {})[self.metric.name] or (0, 0)
        return count if self.metric.better == "lower" else -count, total

    def _scored(self, trials: Sequence[Trial]) -> list[Prediction | None]:
        ((name, task),) = self._evaluation.tasks.items()
        with tempfile.TemporaryDirectory(prefix="trials-", dir=self._generation.folder / WORK) as folder:
            items = [item for index, trial in enumerate(trials) for item in self._rendered(trial, index, Path(folder))]
            asked = list(queries_for(Path(folder), task.items_to_ask(items), task))
            models = self._evaluation.models.items()
            rows = [row for model in models for row in ask_model(*model, name, asked, self._caller)]
        self.calls += len(asked) * self.calls_for_each
        self.count += len(trials)
        self._advance(len(asked) * self.calls_for_each)
        self.failures["the task has nothing to score in it"] += len(items) - len(asked)
        add_counts(rows, self._evaluation.tasks, self._caller)
        self.failures.update({row["condition"]: row["error"] for row in rows if row["error"]}.values())
        by_trial = {(row["model"], row["condition"]): row for row in rows if row["counts"]}
        if self.metric is None and by_trial:
            self.metric = self._aim.metric_among(self._evaluation, list(next(iter(by_trial.values()))["counts"] or ()))
        pairs = (
            [by_trial.get((model or "", _NAME.format(at))) for model in (self._model, self._aim.rival)]
            for at in range(len(trials))
        )
        return [self._reduced(*pair) for pair in pairs]

    def _rendered(self, trial: Trial, index: int, folder: Path) -> list[TaskItem]:
        generation, options, name = self._generation, self._generation.options, _NAME.format(index)
        (condition,) = self._evaluation.with_timing([Condition(name, trial.pipeline.with_data(self._data))])
        rate = generation.dataset.sample_rate
        renderer = Renderer(folder, {name: condition}, options.seed, rate, options.format, False, generation.backend)
        (outcome,) = renderer.many(generation.jobs_for({trial.place: [name]}))
        # The user never sees a trial's clip, so a notice about that one alone is of no use.
        for message in (message for message in outcome.notices if name not in message):
            notice(message)
        if outcome.skips and options.on_error == "fail":
            raise ItemError(
                f"{outcome.job.item.id}: {outcome.skips[0]['reason']}. With on_error=skip the search goes on."
            )
        self.failures.update(skip["reason"] for skip in outcome.skips)
        return [item_of(row, generation.languages) for row in outcome.rows]

    def _reduced(self, row: Prediction | None, of_rival: Prediction | None) -> Prediction | None:
        own, other = self._capped(row), self._capped(of_rival) if self._aim.rival else (0.0, 1.0)
        if row is None or own is None or other is None or self.metric is None:
            return None
        return {**row, "counts": {self.metric.name: [own[0] - other[0] * own[1] / other[1], own[1]]}}

    def _capped(self, row: Prediction | None) -> tuple[float, float] | None:
        if (
            row is None
            or self.metric is None
            or not (pair := (row["counts"] or {}).get(self.metric.name))
            or not pair[1]
        ):
            return None
        return min(pair) if is_capped(self.metric) else pair[0], pair[1]
