"""How many calls a model needs, for runs that have a budget."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from rsasim.errors import ConfigError
from rsasim.evaluation.follow_ups import FollowUpTask
from rsasim.evaluation.item_scores import can_score_in_batches
from rsasim.evaluation.silence_probes import MOST_PROBES
from rsasim.models.model import Model
from rsasim.tasks.task import Task


def calls_for_each_query(model: Model) -> int:
    """One, or for a model such as a cascade, one for each of its parts."""
    return sum(map(calls_for_each_query, model.part_models().values())) or 1


def calls_for_each_clip(model: Model, tasks: Collection[Task]) -> int:
    """The most calls that a clip takes. A recogniser's one transcript serves every task."""
    return calls_for_each_query(model) * (len(tasks) if model.takes_prompt else 1)


def calls_with_silence(model: Model, tasks: Collection[Task]) -> int:
    """The most calls that it takes to find out whether a model receives the audio."""
    has_one_prompt = (type(task).question is Task.question and "{" not in task.prompt for task in tasks)
    return model.takes_prompt * calls_for_each_query(model) * sum(1 if one else MOST_PROBES for one in has_one_prompt)


def check_scored_by_clip(tasks: Mapping[str, Task], remedy: str) -> None:
    """Refuse a task that cannot score a few clips before the others have been asked about."""
    for name, task in tasks.items():
        compares = task.needs_whole_run or task.is_pooled or isinstance(task, FollowUpTask)
        if compares or task.own_items_per_clip or not can_score_in_batches(task):
            raise ConfigError(f"task={name} needs all its clips at once, to set them against each other. {remedy}")
