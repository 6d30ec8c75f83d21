"""What every task is."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

from rsasim.conditions.condition import Condition
from rsasim.core.metric import Metric
from rsasim.core.registry import Registry
from rsasim.core.settings import Settings, check_settings
from rsasim.datasets.dataset import Dataset
from rsasim.datasets.items import Item
from rsasim.errors import ConfigError, suggest
from rsasim.io.json import json_line, to_jsonable
from rsasim.io.tables import column_key
from rsasim.models.model import Model
from rsasim.stages.timeline.timing import Timing
from rsasim.tasks.records import Prediction, TaskItem
from rsasim.text.languages import language_of_text

Counts: TypeAlias = Mapping[str, float | tuple[float, float] | None]
"""For each metric, an item's share from 0 to 1, or its count and total, or None where it does not apply."""

Ask: TypeAlias = Callable[[Model, Sequence[tuple[str, int]]], list[str | Exception]]
"""Gives a model prompts, each with a seed, and returns its replies. They are kept like any other output."""

SIGNAL = "signal"
"""The task in the score rows of the signal metrics, which have no model."""

_PLACEHOLDER = re.compile(r"\{([^\W\d][\w -]*)\}")


class Task(ABC):
    """A prompt, and a way to score an answer. A subclass needs a ``name`` and `score`, and the rest is optional.

    An ``item`` is a dict with a clip's ``text``, ``meta``, ``condition`` and more. A run first calls the methods that
    begin with ``prepared_for`` and ``check``. It then asks each model the `question` of each item that `items_to_ask`
    gives. Last it calls `annotate_predictions`, and `score` for each output.

    Attributes:
        name: The task's label in the scores. A plug-in's task is chosen with ``task=NAME``.
        prompt: What the model is told. ``{column}`` stands for the item's value in that column.
        declared_metrics: A `Metric` for each metric that needs a unit, a direction or a title.
        lower_is_better: The names of other metrics that count faults. The remaining ones count successes.
        suits_recognizers: Whether a model that only transcribes can do the task. By default it can.
        scores_cut_off_outputs: Whether an output that reached the model's limit of tokens is scored as it stands.
            By default an unfinished reply is scored as an empty one.
        needs_events: The kinds of `Event` that a model must report for it. By default a model needs to write text.
        timing: The `Timing` that a sweep gives to each condition which has none, so that every clip says when its
            talker speaks. By default the task needs none.
        accepts_vectors: Whether an output may be an embedding. `score` gets it as a JSON list.
        needs_every_item: Whether `prepared_for_items` must see the whole dataset. By default it sees a sample.
        needs_whole_run: Whether an item's score depends on other items, so that a shard cannot score it.
        annotates_each_alone: Whether `annotate_predictions` treats each prediction by itself. It is then given them
            in batches, so that a large run needs little memory. By default it is given all at once.
        own_items_per_clip: The most new items, such as queries, that `items_to_ask` makes of one clip. The default of
            0 means that it makes none. The outputs for such items serve no other task.
        is_pooled: Whether the conditions are the task's labels. There is then also one score over all of them.
        sliced_by: A column of the dataset. Every metric is also given for each of its values.
        threshold_metrics: Maps a main metric to a steadier one, which ``threshold`` then searches on by default.
        can_be_rebuilt: Whether a stored run can be scored again with its recorded settings and its predictions alone.
        named_after: A setting whose value names the task on the command line, as the column names a classification.
        settings_holding_models: The settings that hold a model. Each has keys of its own, such as ``task.judge.name``,
            and its model is tried before the run begins.

    Example:
        >>> import rsasim as rs
        >>> class Brevity(rs.Task):
        ...     name = "brevity"
        ...     declared_metrics = (rs.Metric("length", unit="words", better="lower"),)
        ...
        ...     def score(self, item, output):
        ...         return {"length": len(output.split())}
        >>> Brevity().score({}, "Three short words.")
        {'length': 3}
    """

    name: ClassVar[str] = "task"
    prompt: str = "Respond to this audio."
    declared_metrics: ClassVar[Sequence[Metric]] = ()
    lower_is_better: ClassVar[Collection[str]] = ()
    suits_recognizers: ClassVar[bool] = True
    scores_cut_off_outputs: ClassVar[bool] = False
    needs_events: ClassVar[Collection[str]] = ()
    timing: ClassVar[Timing | None] = None
    accepts_vectors: ClassVar[bool] = False
    needs_every_item: ClassVar[bool] = False
    needs_whole_run: ClassVar[bool] = False
    annotates_each_alone: ClassVar[bool] = False
    own_items_per_clip: ClassVar[int] = 0
    is_pooled: ClassVar[bool] = False
    sliced_by: ClassVar[str | None] = None
    threshold_metrics: ClassVar[Mapping[str, str]] = {}
    can_be_rebuilt: ClassVar[bool] = True
    named_after: ClassVar[str | None] = None
    settings_holding_models: ClassVar[Collection[str]] = ("judge",)

    def __post_init__(self, *init_vars: object) -> None:
        check_settings(self, "task")
        if mixed_in := getattr(super(), "__post_init__", None):
            mixed_in(*init_vars)

    @abstractmethod
    def score(self, item: Prediction, output: str) -> Counts:
        """Count what one output adds to each metric.

        Args:
            item: The clip, with the model's whole reply in ``raw_output``. Any data that the model gave beside its text
                is in ``output_data``.
            output: The model's text, without its reasoning.

        Returns:
            A number, a pair ``(count, total)`` or None for each metric, by name. The first metric is the main one.
        """

    def reference(self, item: TaskItem) -> str | None:
        """Give the right answer, which the report shows.

        Args:
            item: One clip in one condition.

        Returns:
            The transcript, by default. None means that no model is asked about the item.
        """
        return item["text"] or ""

    def question(self, item: TaskItem) -> str | None:
        """Make the prompt for one item.

        Args:
            item: One clip in one condition.

        Returns:
            The prompt with its placeholders filled in, or None if the item lacks a column that the prompt needs.
        """
        values = {name: self.placeholder_value(item, name) for name in _PLACEHOLDER.findall(self.prompt)}
        return None if None in values.values() else _PLACEHOLDER.sub(lambda match: str(values[match[1]]), self.prompt)

    def placeholder_value(self, item: TaskItem, name: str) -> str | None:
        """Say what ``{name}`` in the prompt stands for.

        Args:
            item: One clip in one condition.
            name: The text between the braces.

        Returns:
            The item's value in that column, by default. It is None if the item has no such value.
        """
        return column_of(item, name)

    def describe(self) -> dict[str, object]:
        """Give the settings that ``run.json`` records.

        Returns:
            The settings by name. By default they are the task's fields.
        """
        settings = {"prompt": self.prompt, **vars(self)}
        if dataclasses.is_dataclass(self):
            settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: _described(value) for name, value in settings.items() if not name.startswith("_")}

    def prepared_for_items(self, items: Sequence[TaskItem], source: str) -> Task:
        """Learn from a dataset's items, such as which labels occur.

        Args:
            items: A sample of the items. No audio has been rendered yet, so an item may have only its ``text``,
                ``meta`` and ``language``.
            source: What to call the dataset in a message.

        Returns:
            The task to run.

        Raises:
            ConfigError: If no item could be asked.
        """
        for name in _PLACEHOLDER.findall(self.prompt):
            if all(self.placeholder_value(item, name) is None for item in items):
                raise no_column(items, name, source, f"{{{name}}} in task.prompt")
        return self

    def prepared_for_dataset(self, dataset: Dataset) -> Task:
        """Read more from the dataset's own files, such as a second clip for each item.

        Args:
            dataset: The whole dataset, whatever the run's ``limit``.

        Returns:
            The task to run.
        """
        return self

    def check_models(self, names: Collection[str]) -> None:  # noqa: B027 - most tasks take any
        """Refuse a run whose models do not suit the task, by raising `ConfigError`.

        Args:
            names: The names of the run's models.
        """

    def check_conditions(self, conditions: Sequence[Condition]) -> None:  # noqa: B027 - most tasks take any
        """Refuse a run whose conditions do not suit the task, by raising `ConfigError`.

        Args:
            conditions: The run's conditions.
        """

    def items_to_ask(self, items: Sequence[TaskItem]) -> Sequence[TaskItem]:
        """Choose the items that the models are asked about.

        Args:
            items: The items of every condition.

        Returns:
            All of them, by default. An item that is left out gets no notice.
        """
        return items

    def items_for_trial(self, item: TaskItem) -> Sequence[TaskItem]:
        """Say what a model is asked when it is tried on one clip, before the run begins.

        Override this if `items_to_ask` compares items, and would therefore choose none from a single one.

        Args:
            item: The clip that is tried.

        Returns:
            The items to ask about.
        """
        return self.items_to_ask([item])

    def further_clips(self, item: TaskItem) -> Sequence[Item]:
        """Give the model more clips after an item's own. It gets them in `Request.more_audio`.

        Args:
            item: One clip in one condition.

        Returns:
            Items of the dataset. By default there are none.
        """
        return ()

    def annotate_predictions(self, predictions: Sequence[Prediction], ask: Ask) -> None:  # noqa: B027
        """Add keys to the predictions, with what `score` needs from a judge or from the other predictions.

        Args:
            predictions: Those of every model and condition. One whose ``error`` you set is left unscored.
            ask: Calls a judge. ``ask(judge, [(prompt, seed), ...])`` returns the judge's replies.
        """

    # A stored run has no task object, so these are class methods. They are used wherever the class is loaded.

    @classmethod
    def shown_prompt(cls, prediction: Prediction) -> str:
        """Say what the report shows as the question.

        Args:
            prediction: A line of ``predictions.jsonl``.

        Returns:
            The prompt, by default.
        """
        return prediction.get("prompt") or ""

    @classmethod
    def shown_output(cls, prediction: Prediction) -> str:
        """Say what the report shows as the answer.

        Args:
            prediction: A line of ``predictions.jsonl``.

        Returns:
            The text that was scored, by default. It has none of the model's reasoning.
        """
        return prediction.get("scored_output") or prediction["output"] or ""

    @classmethod
    def compared_words(cls, prediction: Prediction, settings: Settings) -> tuple[list[str], list[str]] | None:
        """Give the words that the report shows as a diff.

        Args:
            prediction: A line of ``predictions.jsonl``.
            settings: The task's settings, as ``run.json`` has them.

        Returns:
            The words of the reference and the words of the output. None, the default, means that there is no diff.
        """
        return None

    @classmethod
    def settings_to_score_again(cls, stored: Settings, *, has_new_language: bool) -> Settings:
        """Change stored settings when a run is scored again, such as one that followed from its language.

        Args:
            stored: The task's settings, as ``run.json`` has them.
            has_new_language: Whether the run is now scored in another language.

        Returns:
            The settings that change, with their new values.
        """
        return {}


TASKS: Registry[type[Task]] = Registry("task", Task, "name", ["rsasim.tasks", "rsasim.protocols"])


def calls_a_judge(task: Task) -> bool:
    """Whether a task has a model of its own. That model is tried before the run begins."""
    return any(isinstance(getattr(task, name, None), Model) for name in task.settings_holding_models)


def column_of(item: TaskItem, name: str) -> str | None:
    """An item's value in a column as text, whatever the case and spacing of the column's name. None if it is empty."""
    meta = item["meta"]
    value = meta[name] if name in meta else next((meta[k] for k in meta if column_key(k) == column_key(name)), None)
    if value is None and name == "text":
        value = item["text"]
    if value is None and isinstance(inner := meta.get("meta"), dict):
        return column_of({**item, "meta": inner}, name)
    return None if value is None else (value if isinstance(value, str) else json_line(value)).strip() or None


def language_of_item(item: TaskItem) -> str | None:
    """The language that an item's run gave it, or for an item of no run the language of its transcript."""
    return item["language"] if "language" in item else language_of_text(item["text"] or "")


def list_in(item: TaskItem, name: str) -> list[Any]:
    """The list in a column. A table holds one as JSON or as Python would print it; other text has an entry a line."""
    text = column_of(item, name) or ""
    for parse in (json.loads, ast.literal_eval) if text.startswith("[") else ():
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return list(parse(text))
    return [line.strip() for line in text.splitlines() if line.strip()]


def need_transcripts(items: Sequence[TaskItem], source: str) -> None:
    """Refuse items of which none has a transcript."""
    if all(item["text"] is None for item in items):
        raise ConfigError(
            f"{source} has no transcripts to score against. "
            "Put a .txt file beside each recording, or name their column with columns.text=NAME."
        )


def no_column(items: Iterable[TaskItem], name: str, source: str, setting: str) -> ConfigError:
    """The error for a column that no item has."""
    known = list(dict.fromkeys(key for item in items for key in item["meta"] if key != name))
    hint = suggest(name, known) if known else "It has no other columns."
    return ConfigError(f"{source} has no values in a column {name}, which {setting} needs. {hint}")


def is_plain(value: object) -> bool:
    """Whether a setting is recorded by its value. Any other is recorded by the name of its type."""
    return value is None or isinstance(value, (str, int, float, list, tuple, dict))


def _described(value: object) -> object:
    if isinstance(value, Model):
        return value.describe()
    return to_jsonable(value) if is_plain(value) else type(value).__name__
