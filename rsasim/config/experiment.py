"""Expand settings and axes into conditions and models."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from rsasim.config.composer import GROUPS, Composer, resolved
from rsasim.config.evaluation import build_models, build_tasks, choices_of, is_evaluation_key
from rsasim.config.overrides import Block, Setting
from rsasim.config.recipes import read_recipe
from rsasim.config.series import check_inputs, chosen_series, in_severities, with_inputs
from rsasim.corpus.conditions import SERIES_KEYS, Condition, check_count, name_conditions
from rsasim.corpus.options import Options
from rsasim.datasets.reading import ROLES, Reading
from rsasim.errors import ConfigError, suggest
from rsasim.evaluation.goal import Goal
from rsasim.evaluation.setup import Evaluation
from rsasim.files import Json, json_line
from rsasim.notices import notice
from rsasim.pipeline import Pipeline, Stage
from rsasim.settings import flag
from rsasim.sounds.bank import NoiseBank
from rsasim.stages.build import GROUP_STAGES, build_space, keys_of, quiet_scene, unused_settings
from rsasim.stages.mix import Mix
from rsasim.stages.presets import construct, setting_names
from rsasim.stages.scene import SPACES, Scene

OPTION_KEYS = tuple(name for name in setting_names(Options) if name not in ("progress", "command"))
_READING_KEYS = tuple(name for name in setting_names(Reading) if name != "columns")
_DATA_KEYS = ("data", *_READING_KEYS, *(f"columns.{role}" for role in ROLES))
RUN_KEYS = (*_DATA_KEYS, "out", *OPTION_KEYS, "slices", "optional_tasks", "speak_text", "dry_run")
_NOISE_KEYS = ("noise", "scene.classes", "scene.k", *(f"mix.{name}" for name in setting_names(Mix)))
_SPACE_KEYS = {kind: [f"space.{name}" for name in setting_names(space)] for kind, space in SPACES.items()}
_GROUP_KEYS = {group: keys_of(group) for group in GROUP_STAGES}
# What a key of such a stage asks for, where its group is not chosen.
_IMPLIED = {"voice": "piper", "prosody": "custom", "disfluency": "custom", "cue": "after"}
_EXAMPLES = {**_IMPLIED, "accent": "german", "silence": "number", "channel": "telephone", "enhance": "rnnoise"}
_CONDITION_KEYS = (
    *_GROUP_KEYS,
    *itertools.chain(*_GROUP_KEYS.values()),
    "scene",
    "space",
    "scene.tail_s",
    *SERIES_KEYS,
    *_NOISE_KEYS,
    *itertools.chain(*_SPACE_KEYS.values()),
)
_GOAL_KEYS = tuple(f"threshold.{name}" for name in setting_names(Goal))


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
    speak_text: bool
    dry_run: bool
    config: Json
    axes: Json


def with_recipe(overrides: Block, composer: Composer) -> list[Block]:
    """The blocks of the recipe that the overrides name, if any, each with the overrides on top."""
    overrides = dict(overrides)
    recipes = [name for name in overrides.pop("recipe", Setting(())).values if name not in (None, "none")]
    blocks = [block for name in recipes for block in read_recipe(name, composer.folders)] or [{}]
    for key in overrides.keys() & SERIES_KEYS[1:]:
        raise ConfigError(f"{key} is not a setting. To run a part of a recipe, name it with series=NAME.")
    inputs = {key: overrides.pop(key) for key in list(overrides) if key.startswith("recipe.")}
    check_inputs(blocks, inputs)
    blocks = with_inputs(chosen_series(blocks, overrides.pop("series", None)), inputs)
    return [_overridden(block, overrides) for block in in_severities(blocks)]


def _overridden(block: Block, overrides: Block) -> Block:
    block = {
        key: setting._replace(is_default=is_evaluation_key(key) and key.partition(".")[0] in overrides)
        for key, setting in block.items()
        if (key, "task" in overrides) != ("optional_tasks", True)
    }
    if block.pop("closed", Setting((False,))).values[0]:
        overrides = {key: setting for key, setting in overrides.items() if key not in _CONDITION_KEYS or key == "noise"}
    if "series" in block:
        # Such a series would no longer be what its name says, and one that gains a stage says so in its names.
        own = [key for key in overrides if key in block and key in _CONDITION_KEYS]
        for key in own:
            notice(f"{key} does not reach the series {block['series'].values[0]}, which sets it itself.")
        stages = (*GROUP_STAGES, "scene", "space")
        overrides = {k: Setting(s.values, s.is_axis or k in stages) for k, s in overrides.items() if k not in own}
    # An axis that the command line narrows to one value stays an axis, so that its conditions keep their names.
    return block | {k: Setting(s.values, s.is_axis or (k in block and block[k].is_axis)) for k, s in overrides.items()}


def build_experiment(blocks: Sequence[Block], composer: Composer, command: str) -> Experiment:
    """Check every key and value, and build what ``generate``, ``sweep`` or ``threshold`` needs."""
    goal, blocks = _with_levels(blocks) if command == "threshold" else (None, blocks)
    known = (*RUN_KEYS, *_CONDITION_KEYS, "model", "task")
    for key in (key for block in blocks for key in block if key not in known and not is_evaluation_key(key)):
        if key in _GOAL_KEYS:
            raise ConfigError(f"{key} would have no effect here. Use rsasim threshold.")
        ending = [name for name in known if name.endswith((f".{key}", f".{key}_db"))]
        hint = f"Did you mean {ending[0]}?" if ending else suggest(key, dict.fromkeys([*known, *_GOAL_KEYS, "recipe"]))
        raise ConfigError(f"{key} is not a setting. {hint}")
    run: Json = {}
    for key in RUN_KEYS:
        values = _distinct(blocks, key)
        if len(values) > 1:
            raise ConfigError(f"{key} takes one value in a run. Add --multirun to make a run for each.")
        run |= {key: values[0]} if values else {}

    builder = _PipelineBuilder()
    first = {key: setting.values[0] for key, setting in blocks[0].items() if key in _CONDITION_KEYS}
    config = _configure(composer, first | run)[0]
    points = list(_expand(blocks, _CONDITION_KEYS, composer, run))
    conditions = name_conditions((params, builder.build(chosen, found)) for params, chosen, found in points)
    evaluation = None
    shown = {key: value for key, value in config.items() if key not in ("model", "task")}
    if command != "generate":
        models, tasks = (choices_of(group, blocks, composer, shown) for group in ("model", "task"))
        optional = flag("optional_tasks", config["optional_tasks"])
        evaluation = Evaluation(build_models(models), build_tasks(tasks, optional=optional), config["slices"], optional)
        shown |= {"model": models[0].settings, "task": tasks[0].settings}
    every_key = [key for block in blocks for key in block]
    return Experiment(
        config["data"],
        Reading.checked(**{key: config[key] for key in (*_READING_KEYS, "columns")}),
        config["out"],
        Options(**{key: config[key] for key in OPTION_KEYS}),
        conditions,
        evaluation,
        goal,
        flag("speak_text", config["speak_text"]),
        flag("dry_run", config["dry_run"]),
        shown,
        {key: _distinct(blocks, key) for key in _axes(blocks, every_key)},
    )


def _with_levels(blocks: Sequence[Block]) -> tuple[Goal, list[Block]]:
    """A search's goal, and the blocks with every level that it may try as their last axis."""
    given = {key: values for key in _GOAL_KEYS if (values := _distinct(blocks, key))}
    for key in (key for key, values in given.items() if values[1:]):
        raise ConfigError(f"{key} takes one value. A range is written as threshold.range=[LOW,HIGH].")
    goal = Goal(**{key.partition(".")[2]: values[0] for key, values in given.items()})
    if goal.key not in _CONDITION_KEYS or "." not in goal.key:
        raise ConfigError(f"threshold.key={goal.key} is not a stage's setting. {suggest(goal.key, _CONDITION_KEYS)}")
    if _distinct(blocks, goal.key):
        raise ConfigError(f"{goal.key} is what the search varies. Give its ends as threshold.range=[LOW,HIGH].")
    levels = {goal.key: Setting(tuple(goal.levels()), True)}
    return goal, [{key: setting for key, setting in block.items() if key not in given} | levels for block in blocks]


def _distinct(blocks: Sequence[Block], key: str) -> list[Any]:
    return list({repr(value): value for block in blocks if key in block for value in block[key].values}.values())


def _axes(blocks: Sequence[Block], keys: Sequence[str]) -> list[str]:
    """The keys that tell conditions apart: the axes, and settings in which a recipe's blocks differ."""
    given = dict.fromkeys(key for block in blocks for key in block if key in keys)
    compared = [block for block in blocks if "series" not in block]
    return [
        key
        for key in given
        if key in SERIES_KEYS
        or any(key in block and block[key].is_axis for block in blocks)
        or any(block.get(key) != compared[0].get(key) for block in compared)
    ]


def _expand(
    blocks: Sequence[Block], keys: Sequence[str], composer: Composer, run: Json
) -> Iterator[tuple[Json, Json, Json]]:
    """For each combination of the keys' values: its axis values, all its values, and its config."""
    grids = [{key: setting.values for key, setting in block.items() if key in keys} for block in blocks]
    for grid in grids:
        check_count([len(grids), *map(len, grid.values())])
    axes = _axes(blocks, keys)
    unused = dict.fromkeys(key for grid in grids for key in grid)
    for block, grid in zip(blocks, grids, strict=True):
        # A series has its own name for the settings that make it.
        told = [
            key for key in axes if "series" not in block or key in SERIES_KEYS or (key in block and block[key].is_axis)
        ]
        for values in itertools.product(*grid.values()):
            chosen = dict(zip(grid, values, strict=True))
            config, applying = _configure(composer, run | chosen)
            unused = {key: None for key in unused if key not in chosen or key not in applying}
            yield (
                {key: _param(key, chosen, config) if key in applying and key in told else None for key in axes},
                chosen,
                config,
            )
    for key in unused:
        raise ConfigError(f"{key} would have no effect, because {_needs(key)}")


def _param(key: str, chosen: Json, config: Json) -> Any:
    if key in SERIES_KEYS:
        return chosen.get(key)
    if key in GROUPS:
        return chosen.get(key) or _implied(chosen).get(key) or config[key].get("kind", "none")
    group, _, name = key.rpartition(".")
    return (config[group] if group else config).get(name)


def _configure(composer: Composer, chosen: Json) -> tuple[Json, set[str]]:
    """The config with the chosen values that apply to it, and every key that does."""
    config = composer.compose(
        _implied(chosen) | {group: chosen[group] or "none" for group in GROUPS if group in chosen}
    )
    for key in config.keys() - {*RUN_KEYS, *GROUPS, "noise", "mix", "columns"}:
        raise ConfigError(f"A config file sets {key}, which is not a setting. {suggest(key, RUN_KEYS)}")
    applying = {*RUN_KEYS, *GROUPS, *SERIES_KEYS, *_SPACE_KEYS.get(config["space"].get("kind"), ())}
    for group in (group for group in _GROUP_KEYS if config[group]):
        own = {key.partition(".")[2]: chosen[key] for key in _GROUP_KEYS[group] if key in chosen}
        unused = unused_settings(group, config[group] | own)
        applying.update(key for key in _GROUP_KEYS[group] if key.partition(".")[2] not in unused)
    if (chosen.get("scene") or "none") != "none":
        applying.update(_NOISE_KEYS, ["scene.tail_s"])
    elif config["space"].get("kind") != "none":
        applying.add("scene.tail_s")
    for key in (chosen.keys() & applying).difference(GROUPS, SERIES_KEYS):
        group, _, name = key.rpartition(".")
        (config[group] if group else config)[name] = chosen[key]
    return resolved(config), applying


def _implied(chosen: Json) -> dict[str, str]:
    implied = {group: name for group, name in _IMPLIED.items() if any(key in chosen for key in _GROUP_KEYS[group])}
    if implied.get("voice") and "-" not in str(chosen["voice.name"]):
        implied["voice"] = "kokoro"
    implied |= {"enhance": "python"} if "enhance.function" in chosen else {}
    return implied | ({"silence": "words"} if "silence.words" in chosen else {})


def _needs(key: str) -> str:
    group, _, name = key.partition(".")
    if group in GROUP_STAGES:
        if group == "channel" and name in unused_settings(group, {}):
            owner = unused_settings(group, {})[name]
            return f"no link of a channel takes it. Add one, such as {owner}; a link such as opus:12 has its own value."
        example = unused_settings(group, {}).get(name, f"{group}={_EXAMPLES[group]}")
        return f"no condition has a stage that uses it. Add one, such as {example}."
    if kinds := [f"space={kind}" for kind, keys in _SPACE_KEYS.items() if key in keys]:
        return f"no condition is in such a space. Add {' or '.join(kinds)}."
    return "no condition has a scene. Add one, such as scene=classroom or scene=custom."


class _PipelineBuilder:
    """Builds each distinct bank, space and stage once, since opening a folder and hashing it take time."""

    def __init__(self) -> None:
        self._built: dict[str, Any] = {}

    def build(self, chosen: Json, config: Json) -> Pipeline:
        stages = {
            group: self._once(group, config[group], functools.partial(construct, kind, group, config[group]))
            for group, kind in GROUP_STAGES.items()
            if config[group]
        }
        return Pipeline(**stages, **self._scene(chosen, config))

    def _scene(self, chosen: Json, config: Json) -> Pipeline:
        space = self._once("space", config["space"], lambda: build_space(config["space"]))
        name = chosen.get("scene") or "none"
        if name == "none":
            return Pipeline() if space is None else quiet_scene(space, **config["scene"])
        noise = config["noise"] or config["scene"].get("noise")
        bank = None if noise is None else self._once("noise", noise, lambda: NoiseBank.open(noise))
        settings = {"name": name, **config["scene"], "space": space, "noise": bank}
        identity = [name, config["scene"], config["space"], noise]
        scene: Stage = self._once("scene", identity, lambda: construct(Scene, "scene", settings))
        return Pipeline(scene=scene, mix=construct(Mix, "mix", config["mix"]))

    def _once(self, what: str, settings: Any, build: Any) -> Any:
        key = what + json_line(settings)
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]
