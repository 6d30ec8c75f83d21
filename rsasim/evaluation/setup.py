"""The models, tasks and slices of a run, checked against its data before any work starts."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, TypedDict

from rsasim.conditions.condition import Condition
from rsasim.core.records import RunRecord, TaskRecord
from rsasim.core.settings import bounds, store
from rsasim.core.words import listed
from rsasim.datasets.dataset import Dataset, item_at
from rsasim.errors import ConfigError
from rsasim.evaluation.follow_ups import check_follow_ups
from rsasim.evaluation.overall import checked_weights
from rsasim.evaluation.predict import source_item
from rsasim.evaluation.slices import check_slices, checked_slices
from rsasim.io.json import to_jsonable
from rsasim.models.model import Model
from rsasim.notices import notice
from rsasim.stages.timeline.timing import Timing
from rsasim.tasks.records import TaskItem
from rsasim.tasks.stored import record_of_task, settings_in
from rsasim.tasks.task import Task
from rsasim.text.languages import Languages, code_of, name_of

_ITEMS_LOOKED_AT = 200


class Description(TypedDict):
    """What ``run.json`` says of a run's models and tasks, by name."""

    models: dict[str, Mapping[str, object]]
    tasks: dict[str, TaskRecord]


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """What is asked of a corpus.

    Attributes:
        slices: The columns by whose values the main metric is also given.
        optional_tasks: Leave out a task that the data, the models or the conditions do not suit, with a notice.
        weights: The weights of conditions in the overall score, by name or pattern.
    """

    models: Mapping[str, Model]
    tasks: Mapping[str, Task]
    slices: Sequence[str] = ()
    optional_tasks: bool = False
    weights: Mapping[str, float] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        store(self, slices=checked_slices(self.slices), weights=checked_weights(self.weights))

    def tasks_for(self, model: Model) -> dict[str, Task]:
        """The tasks that a model can be given."""
        return {name: task for name, task in self.tasks.items() if _suits(task, model)}

    def with_timing(self, conditions: Sequence[Condition]) -> list[Condition]:
        """The conditions, with the timing that the tasks need. What a condition sets itself is kept."""
        asked = [
            task.timing
            for task in self.tasks.values()
            if task.timing and any(_suits(task, m) for m in self.models.values())
        ]
        if not asked:
            return list(conditions)
        usual = max(asked, key=lambda timing: (timing.align, bounds(timing.tail_s)))

        def timed(condition: Condition) -> Condition:
            timing = condition.pipeline.get(Timing.slot) or Timing()
            if isinstance(timing, Timing):
                if usual.tail_s and not timing.tail_s:
                    notice(f"Each clip gets {usual.tail_s:g} s after it, to end the turn in. timing.tail_s sets that.")
                timing = dataclasses.replace(
                    timing, align=timing.align or usual.align, tail_s=timing.tail_s or usual.tail_s
                )
            return dataclasses.replace(condition, pipeline=condition.pipeline.replace(timing=timing))

        return list(map(timed, conditions))

    def checked(
        self, dataset: Dataset, conditions: Sequence[Condition], earlier: Collection[str], languages: Languages | None
    ) -> Evaluation:
        """The same with its tasks prepared for a whole dataset, so that no prompt depends on the ``limit``.

        Args:
            earlier: The names of the models whose outputs the folder already holds.
        """
        source, languages = str(dataset.path or "The dataset"), languages or Languages()

        def items(step: int) -> list[TaskItem]:
            return [languages.with_language(source_item(item_at(dataset, at))) for at in range(0, len(dataset), step)]

        def on_sample(check: Callable[[list[TaskItem]], Task | None], step: int) -> Task | None:
            """A check on a sample of the items, and on all of them before it refuses."""
            try:
                return check(items(step))
            except ConfigError:
                return check(items(1))

        step = max(len(dataset) // _ITEMS_LOOKED_AT, 1)
        if self.slices:
            on_sample(lambda found: check_slices(self.slices, found, conditions, source), step)
        tasks: dict[str, Task] = {}
        refusals: dict[str, ConfigError] = {}
        for name, task in self.tasks.items() if self.models else ():
            prepare = functools.partial(task.prepared_for_items, source=source)
            try:
                prepared = on_sample(prepare, 1 if task.needs_every_item else step) or task
                prepared.check_conditions(conditions)
                prepared.check_models({*self.models, *earlier})
                check_follow_ups(name, prepared, self.models)
                tasks[name] = prepared.prepared_for_dataset(dataset)
            except ConfigError as error:
                refusals[name] = error
        leave_out_tasks(refusals, is_allowed=self.optional_tasks and bool(tasks))
        checked = dataclasses.replace(self, tasks=tasks)
        for name in checked.description["models"]:
            checked._check_model(name, self.models[name])
            checked._check_languages(name, languages)
        return checked

    @functools.cached_property
    def description(self) -> Description:
        """Its part of ``run.json``, which may take a visit to the hub. It raises `ConfigError` for a missing model."""
        return {
            "models": {name: model.describe() for name, model in self.models.items()},
            "tasks": {name: record_of_task(task) for name, task in self.tasks.items()},
        }

    def is_recorded(self, record: RunRecord | None, group: Literal["models", "tasks"], name: str) -> bool:
        """Whether a stored run had one of the models or tasks with the same settings."""
        stored = record.get(group, {}).get(name) if record else None
        return stored is not None and settings_in(stored) == settings_in(to_jsonable(self.description[group][name]))

    def differs_from(self, record: RunRecord) -> bool:
        """Whether any of the models or tasks is new to a stored run, or had other settings there."""
        models = (self.is_recorded(record, "models", name) for name in self.models)
        return not all(models) or not all(self.is_recorded(record, "tasks", name) for name in self.tasks)

    def _check_languages(self, name: str, languages: Languages) -> None:
        own = code_of(str(self.description["models"][name].get("language") or ""))
        for code in languages.codes:
            self.models[name].check_language(code)
            if own is not None and own != code:
                notice(
                    f"{name} is told that the speech is in {name_of(own)}, as model.language says, and its "
                    f"transcripts are scored as {name_of(code)}. To use one language for both, set language=CODE alone."
                )

    def _check_model(self, name: str, model: Model) -> None:
        if not model.hears():
            raise ConfigError(
                f"{name} takes only text. To give it transcripts, make it the model.llm of model=cascade."
            )
        own, can = self.tasks_for(model), "retrieve" if model.only_retrieves else "transcribe"
        can = can if model.transcribes else "tell when someone speaks"
        if left_out := ", ".join(task for task in self.tasks if task not in own):
            if not own and (timed := next((task for task in self.tasks.values() if task.needs_events), None)):
                raise ConfigError(
                    f"{name} does not report the event {listed(timed.needs_events)}, so it cannot do task={left_out}. "
                    "Choose a model that streams, such as silero_vad or pocketsphinx. To put a recogniser behind a "
                    "detector, use model=behind_vad model.recognizer=NAME."
                )
            if not own and not model.transcribes:
                raise ConfigError(f"{name} writes no text, so it cannot do task={left_out}. Add task=vad,endpointing.")
            if not own:
                raise ConfigError(
                    f"{name} can only {can}, so it cannot do task={left_out}. "
                    "Choose an audio LLM (model=openai_chat or local_chat), model=cascade or model=python."
                )
            can = (
                "cannot do every task"
                if any(self.tasks[task].needs_events for task in self.tasks if task not in own)
                else f"can only {can}"
            )
            notice(f"{name} {can}, so it is not given: {left_out}.")


def _suits(task: Task, model: Model) -> bool:
    if task.needs_events:
        return set(task.needs_events) <= set(model.emits)
    can_answer = model.transcribes and (task.suits_recognizers or model.takes_prompt)
    return can_answer and (task.accepts_vectors or not model.only_retrieves)


def leave_out_tasks(refusals: Mapping[str, ConfigError], *, is_allowed: bool) -> None:
    """Say why each of some tasks is left out, or if that is not allowed, raise the first one's error."""
    if refusals and not is_allowed:
        raise next(iter(refusals.values()))
    for name, error in refusals.items():
        notice(f"The task {name} is left out. {error}")
