"""One job, from its blocks of settings."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from rsasim.conditions.axes import Block, Expander, Values, axes_of
from rsasim.conditions.condition import Condition
from rsasim.conditions.names import SERIES_KEYS
from rsasim.config.composer import Composer
from rsasim.config.evaluation import build_models, build_tasks, choices_of, is_evaluation_key
from rsasim.config.keys import (
    AIM_KEYS,
    GOAL_KEYS,
    OPTION_KEYS,
    READING_KEYS,
    RUN_KEYS,
    STOPPING_KEYS,
    condition_keys,
    is_condition_key,
)
from rsasim.core.config_groups import config_groups
from rsasim.core.settings import Settings, flag
from rsasim.corpus.options import Options
from rsasim.corpus.store.record import pinned_in
from rsasim.datasets.reading import Reading
from rsasim.errors import ConfigError, suggest
from rsasim.evaluation.goal import Goal
from rsasim.evaluation.rounds import Stopping
from rsasim.evaluation.setup import Evaluation

_OTHER_KEYS = ("model", "task", "recipe", "plugins", "threshold", *SERIES_KEYS)


@dataclasses.dataclass(frozen=True)
class Experiment:
    """What one job does.

    Attributes:
        evaluation: None if the job only generates.
        goal: What to search for, among conditions that are then only candidates.
        speak_text: Give the conditions a voice for the data's language, where they need one.
        config: The composed config of the first condition and model.
        axes: The values of each axis, for showing.
    """

    data: str | None
    reading: Reading
    out: str | None
    options: Options
    conditions: list[Condition]
    evaluation: Evaluation | None
    goal: Goal | None
    stopping: Stopping
    speak_text: bool
    dry_run: bool
    config: Settings
    axes: Settings


def build_experiment(blocks: Sequence[Block], composer: Composer, command: str) -> Experiment:
    """Check every key and value, and build what ``generate``, ``sweep`` or ``threshold`` needs."""
    goal, blocks = _with_levels(blocks) if command == "threshold" else (None, blocks)
    for key in (key for block in blocks for key in block):
        check_known(key, command)
    run: dict[str, object] = {}
    for key in RUN_KEYS:
        values = _distinct(blocks, key)
        if len(values) > 1:
            raise ConfigError(f"{key} takes one value in a run. Add --multirun to make a run for each.")
        run |= {key: values[0]} if values else {}

    if taken := config_groups().keys() & {key.partition(".")[0] for key in (*RUN_KEYS, *_OTHER_KEYS)}:
        raise ConfigError(f"A plug-in has the slot {taken.pop()}, which is already a setting. Give it another slot.")
    expander = Expander(config_groups(), composer, run=run)
    of_conditions = [{key: block[key] for key in block if is_condition_key(key)} for block in blocks]
    config = expander.config_of({key: given.values[0] for key, given in of_conditions[0].items()})
    conditions = expander.conditions(of_conditions)
    evaluation = None
    shown = {key: value for key, value in config.items() if key not in ("model", "task")}
    if command != "generate":
        models, tasks = (choices_of(group, blocks, composer, shown) for group in ("model", "task"))
        optional = flag("optional_tasks", config["optional_tasks"])
        built = build_models(models), build_tasks(tasks, optional=optional)
        evaluation = Evaluation(*built, config["slices"], optional, config["weights"])
        shown |= {"model": models[0].settings, "task": tasks[0].settings}
    return Experiment(
        pinned_in(config["out"], "data", config["data"]),
        Reading.checked(**{key: config[key] for key in (*READING_KEYS, "columns")}),
        config["out"],
        Options(**{key: config[key] for key in OPTION_KEYS}, shard=_shard(config["shard"])),
        conditions,
        evaluation,
        goal,
        Stopping(**{key: config[key] for key in STOPPING_KEYS}),
        flag("speak_text", config["speak_text"]),
        flag("dry_run", config["dry_run"]),
        shown,
        {key: _distinct(blocks, key) for key in axes_of(blocks)},
    )


def check_known(key: str, command: str) -> None:
    """Refuse a key that a command does not have, and suggest the closest."""
    known = [*RUN_KEYS, *condition_keys(), "model", "task"]
    if key in known or is_condition_key(key) or is_evaluation_key(key):
        return
    if key in GOAL_KEYS:
        raise ConfigError(f"{key} would have no effect here. Use rsasim threshold.")
    if key in AIM_KEYS:
        raise ConfigError(f"{key} would have no effect here. Use rsasim search.")
    if ending := [name for name in known if name.endswith((f".{key}", f".{key}_db"))]:
        raise ConfigError(f"{key} is not a setting. Did you mean {ending[0]}?")

    known = list(dict.fromkeys([*known, *GOAL_KEYS, *AIM_KEYS, "recipe"]))
    group = key.partition(".")[0]
    if own := [name.partition(".")[2] for name in known if name.startswith(f"{group}.")]:
        overview = f"The keys of {group} are: {', '.join(own)}."
    else:
        groups = sorted({"model", "task", *(name.partition(".")[0] for name in known if "." in name)})
        overview = f"The groups of settings are: {', '.join(groups)}. For their keys, run: rsasim {command} --help"
    raise ConfigError(f"{key} is not a setting. {suggest(key, known, overview)}")


def _shard(given: Any) -> Any:
    if not isinstance(given, dict) or given.keys() != {"index", "count"}:
        raise ConfigError("A config file sets shard, which takes only index and count.")
    return None if given["index"] is None and given["count"] is None else (given["index"], given["count"])


def _with_levels(blocks: Sequence[Block]) -> tuple[Goal, list[Block]]:
    """A search's goal, and the blocks with every level that it may try as their last axis."""
    given = {key: values for key in GOAL_KEYS if (values := _distinct(blocks, key))}
    for key in (key for key, values in given.items() if values[1:]):
        raise ConfigError(f"{key} takes one value. A range is written as threshold.range=[LOW,HIGH].")
    goal = Goal(**{key.partition(".")[2]: values[0] for key, values in given.items()})
    if not is_condition_key(goal.key) or "." not in goal.key:
        raise ConfigError(f"threshold.key={goal.key} is not a stage's setting. {suggest(goal.key, condition_keys())}")
    if _distinct(blocks, goal.key):
        raise ConfigError(f"{goal.key} is what the search varies. Give its ends as threshold.range=[LOW,HIGH].")
    levels = {goal.key: Values(tuple(goal.levels()), True)}
    return goal, [{key: setting for key, setting in block.items() if key not in given} | levels for block in blocks]


def _distinct(blocks: Sequence[Block], key: str) -> list[Any]:
    return list({repr(value): value for block in blocks if key in block for value in block[key].values}.values())
