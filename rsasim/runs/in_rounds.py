"""A sweep that takes its clips in rounds, until each interval is narrow enough or the calls are spent."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator, Mapping

from rsasim.conditions.baselines import stored_baselines
from rsasim.core.metric import PERCENT, Metric
from rsasim.core.records import ConditionStop, ModelStopping
from rsasim.corpus.execute.cluster import Cluster
from rsasim.corpus.generate import Generation
from rsasim.corpus.store.folder import Corpus, record_of
from rsasim.errors import ConfigError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.costs import calls_for_each_clip, calls_with_silence, check_scored_by_clip
from rsasim.evaluation.counted import Counted, Numbering, grouped, joined
from rsasim.evaluation.item_scores import add_counts
from rsasim.evaluation.metrics import declared_by
from rsasim.evaluation.predict import ask_model, item_of, mention_unasked, queries_for
from rsasim.evaluation.rounds import Cell, Schedule, Stopping, margin_of, order_in
from rsasim.evaluation.setup import Evaluation
from rsasim.evaluation.silence_probes import with_silence_tried
from rsasim.evaluation.statistics import LEAST_CLIPS
from rsasim.evaluation.tally import Tally
from rsasim.io.spool import Spool, batched
from rsasim.notices import collected_notices, notice, pluralize
from rsasim.runs.finish import withdraw_if_changed
from rsasim.tasks.records import Prediction
from rsasim.text.languages import Languages

# A precision of 2 is far more likely a percentage than 200 points.
_WIDEST_FRACTION = 0.5


class Rounds:
    """The rounds of a sweep. They depend on nothing but the outputs, so a run that is resumed takes the same ones."""

    def __init__(self, generation: Generation, evaluation: Evaluation, stopping: Stopping) -> None:
        _check(generation, evaluation, stopping)
        self._generation, self._evaluation, self._stopping = generation, evaluation, stopping
        self._ids = generation.dataset.ids
        self._order = order_in(generation.dataset)
        tasks = {name: evaluation.tasks_for(model) for name, model in evaluation.models.items()}
        costs = {name: calls_for_each_clip(model, tasks[name].values()) for name, model in evaluation.models.items()}
        baselines = {name: own.baseline for name, own in stored_baselines(generation.described).items()}
        self._schedule = Schedule(stopping, baselines, costs, len(self._order))
        self._calls = sum(calls_with_silence(model, tasks[name].values()) for name, model in evaluation.models.items())
        least = self._calls + min(LEAST_CLIPS, len(self._order)) * len(baselines) * sum(costs.values())
        if stopping.budget is not None and stopping.budget < least:
            raise ConfigError(
                f"budget={stopping.budget} is too small. {LEAST_CLIPS} clips in each of "
                f"{pluralize(len(baselines), 'condition')} take {least:,} calls. Raise it, or test fewer conditions."
            )
        self._numbering = Numbering()
        self._counted: dict[tuple[str, str, str], Counted] = collections.defaultdict(Counted)
        self._chosen: collections.Counter[tuple[str, str]] = collections.Counter()

    @property
    def first_clips(self) -> Generation:
        """The clips on which the models are tried. The first round has them, so the trial costs no extra call."""
        return self._generation.of_items(self._order[:LEAST_CLIPS])

    def run(self, cluster: Cluster | None, caller: Caller) -> tuple[Corpus, Iterator[Prediction]]:
        """Render and ask round by round. Returns the corpus, and the predictions in the order of any other sweep."""
        with caller.in_parts():
            made = Spool(self._predictions(cluster, caller))
        for message in self._said_last:
            notice(message)
        places = {name: place for place, name in enumerate(self._corpus.conditions)}
        return self._corpus, self._by_task(
            made.sorted_by(lambda row: (places[row["condition"]], row["source_id"])), caller
        )

    def describe(self) -> dict[str, ModelStopping]:
        """Where each model stopped, for ``run.json``."""
        schedule, stopping = self._schedule, self._stopping

        def stop(cell: Cell) -> ConditionStop:
            margin = schedule.margins[cell] if schedule.margins[cell] < math.inf else None
            return {"clips": schedule.taken[cell], "margin": margin, "reason": schedule.outcome(cell)}

        return {
            model: {
                "precision": stopping.precision,
                "budget": stopping.budget,
                "of_clips": schedule.clips,
                "conditions": {name: stop(Cell(model, name)) for name in schedule.baselines},
            }
            for model in schedule.costs
        }

    def _predictions(self, cluster: Cluster | None, caller: Caller) -> Iterator[Prediction]:
        budget = math.inf if self._stopping.budget is None else self._stopping.budget
        for number, added in enumerate(self._schedule.rounds(lambda: budget - self._calls)):
            self._render(added, cluster, is_first=number == 0)
            if number == 0:
                withdraw_if_changed(self._corpus.path, record_of(self._corpus), self._evaluation)
            for name, model in self._evaluation.models.items():
                own = {cell.condition: places for cell, places in added.items() if cell.model == name}
                try:
                    yield from self._ask(name, own, caller) if own else ()
                finally:
                    # Several models may not fit into memory together.
                    if len(self._evaluation.models) > 1:
                        model.release()
            self._schedule.margins |= {cell: self._margin(cell) for cell in added}
        for model in self._evaluation.models.values():
            model.release()

    def _render(self, added: Mapping[Cell, range], cluster: Cluster | None, *, is_first: bool) -> None:
        wanted: dict[int, dict[str, None]] = collections.defaultdict(dict)
        for cell, places in added.items():
            for place in places:
                wanted[self._order[place]][cell.condition] = None
        jobs = self._generation.jobs_for({place: list(names) for place, names in wanted.items()})
        with collected_notices() as said:
            self._corpus: Corpus = self._generation.fill(cluster, jobs, () if is_first else self._corpus.skipped)
        # These count the clips so far, so only the last round's are true.
        self._said_last = [message for message in said if message.startswith(("Skipped ", "No item is left"))]
        for message in (each for each in said if each not in self._said_last and not each.startswith("Reused ")):
            notice(message)

    def _ask(self, name: str, added: Mapping[str, range], caller: Caller) -> Iterator[Prediction]:
        model, corpus = self._evaluation.models[name], self._corpus
        ids = {condition: {self._ids[self._order[place]] for place in places} for condition, places in added.items()}
        languages = Languages.recorded(record_of(corpus))
        for rows in batched(row for row in corpus if row["source_id"] in ids.get(row["condition"], ())):
            items, asked_about = [item_of(row, languages) for row in rows], set[str]()
            for task_name, task in self._evaluation.tasks_for(model).items():
                chosen = task.items_to_ask(items)
                self._chosen[name, task_name] += len(chosen)
                made = ask_model(name, model, task_name, list(queries_for(corpus.path, chosen, task)), caller)
                asked_about.update(row["id"] for row in made)
                scored = [row.copy() for row in made]
                add_counts(scored, {task_name: task}, caller)
                for condition, counted in grouped(scored, (), self._numbering).get((name, task_name), {}).items():
                    self._counted[name, task_name, condition] = joined(
                        [self._counted[name, task_name, condition], counted]
                    )
                yield from made
            self._calls += len(asked_about) * self._schedule.costs[name]

    def _margin(self, cell: Cell) -> float:
        """The widest margin of the model's tasks. One whose main metric has another unit than the first has no say."""
        tallies = []
        for name, task in self._evaluation.tasks_for(self._evaluation.models[cell.model]).items():
            counted = self._counted[cell.model, name, cell.condition]
            tallies += [Tally.of(counted, declared_by(task, metric)) for metric in list(counted.counts)[:1]]
        alike = (margin_of(tally) for tally in tallies if tally.metric.unit == tallies[0].metric.unit)
        return max(alike, default=math.inf)

    def _by_task(self, made: Spool[Prediction], caller: Caller) -> Iterator[Prediction]:
        for name, model in self._evaluation.models.items():
            for task in self._evaluation.tasks_for(model):
                rows = made.where(lambda row, own=(name, task): (row["model"], row["task"]) == own)  # type: ignore[misc]
                mention_unasked(task, self._chosen[name, task], len(rows))
                yield from with_silence_tried(name, model, rows, caller)
            model.release()


def _check(generation: Generation, evaluation: Evaluation, stopping: Stopping) -> None:
    key = "budget" if stopping.precision is None else "precision"
    if not evaluation.models:
        raise ConfigError(f"{key} needs a model, since it limits a model's calls. To use fewer clips, set limit=.")
    if generation.options.shard:
        raise ConfigError(f"{key} chooses each round from all items, so the run has no shards. Use executor=dask.")
    check_scored_by_clip(evaluation.tasks, f"Leave out {key}=, and use limit= for a smaller run.")
    first = next(iter(evaluation.tasks.values()))
    is_fraction = next(iter(first.declared_metrics), Metric("score")).unit == PERCENT
    if is_fraction and stopping.precision and stopping.precision > _WIDEST_FRACTION:
        raise ConfigError(
            f"precision is a fraction, so {stopping.precision:g} is too large. "
            f"For {stopping.precision:g} points either way, write precision={stopping.precision / 100:g}."
        )
