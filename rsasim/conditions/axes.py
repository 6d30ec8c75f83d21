"""The one expander: from keys and their values to conditions, for the command line and for `grid` alike."""

from __future__ import annotations

import dataclasses
import itertools
import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from rsasim.conditions.condition import Condition, check_count, name_conditions
from rsasim.conditions.names import SERIES_KEYS
from rsasim.core.config_groups import NONE, POLICY_SETTINGS, ConfigGroup, ConfigGroups, Point
from rsasim.core.pipeline import MAX_OUTCOMES, Pipeline
from rsasim.core.policies import Policy, probabilities
from rsasim.core.presets import ConfigSource
from rsasim.core.records import Params
from rsasim.core.settings import Settings, number
from rsasim.core.stage import Stage
from rsasim.errors import ConfigError, suggest
from rsasim.io.json import json_digest


class Values(NamedTuple):
    """The values given for a key. With more than one it is an axis, but an axis may also have just one.

    Attributes:
        is_default: Whether a recipe set it for its own choice of model or task, which has been replaced.
    """

    values: tuple[Any, ...]
    is_axis: bool = False
    is_default: bool = False


Block: TypeAlias = dict[str, Values]
"""Values by dotted key. A block stands for every combination of them."""

_Alternative: TypeAlias = tuple[float, Settings]
"""A probability, and the choice that is made with it. No choice leaves the group as it is."""


@dataclasses.dataclass
class Expander:
    """Makes conditions. A key applies to the conditions that have it, and is refused if none does.

    Attributes:
        base: The stages to start from.
        run: The values of the run's own keys, which settings may refer to.
    """

    groups: ConfigGroups
    source: ConfigSource
    base: Mapping[str, Stage] = dataclasses.field(default_factory=dict)
    run: Settings = dataclasses.field(default_factory=dict)

    def conditions(self, blocks: Sequence[Block]) -> list[Condition]:
        """A named condition for each combination of each block's values. Repeats are dropped."""
        for block in blocks:
            check_count([len(blocks), *(len(given.values) for given in block.values())])
        return name_conditions(self._expand(blocks), self.groups)

    def pipeline_of(self, given: Settings) -> tuple[Pipeline, dict[str, object]]:
        """The pipeline for one value of each key, and those of the settings that apply to it."""
        point, outcomes, applying = self._drafted(given)
        return self._pipeline(point, outcomes), {key: value for key, value in given.items() if key in applying}

    def refusal_of(self, key: str, given: Settings) -> ConfigError:
        """The error for a key that applies neither to some settings nor to any others."""
        return self._without_effect(key, self._drafted(given)[2])

    def config_of(self, given: Settings) -> dict[str, Any]:
        """The whole config for one value of each key, with the run's own keys in it."""
        first = {key: value for options in self._alternatives(given).values() for key, value in options[0][1].items()}
        return self._configured({**given, **first})[0].config

    def _expand(self, blocks: Sequence[Block]) -> Iterator[tuple[Params, Pipeline]]:
        axes = axes_of(blocks)
        unused = dict.fromkeys(key for block in blocks for key in block)
        applicable: set[str] = set()
        drafted = []
        for block in blocks:
            # A series has its own name for the settings that make it.
            own = {*SERIES_KEYS, *(key for key in block if block[key].is_axis)}
            told = own if "series" in block else set(axes)
            for values in itertools.product(*(given.values for given in block.values())):
                given = dict(zip(block, values, strict=True))
                point, outcomes, applying = self._drafted(given)
                unused = {key: None for key in unused if key not in given or key not in applying}
                applicable |= applying
                params = {key: self._param(key, point, block) if key in applying & told else None for key in axes}
                drafted.append((params, point, outcomes))
        if unused:
            raise self._without_effect(next(iter(unused)), applicable)
        return ((params, self._pipeline(point, outcomes)) for params, point, outcomes in drafted)

    def _drafted(self, given: Settings) -> tuple[Point, dict[str, list[tuple[float, Point]]], set[str]]:
        """A combination's point, the points that each slot's policy may draw, and every key that applies."""
        alternatives = self._alternatives(given)
        usual = {**given, **{key: value for options in alternatives.values() for key, value in options[0][1].items()}}
        point, applying = self._configured(usual)
        outcomes: dict[str, list[tuple[float, Point]]] = {}
        for slot in dict.fromkeys(self.groups[name].slot for name in alternatives):
            names = [name for name in alternatives if self.groups[name].slot == slot]
            for combination in itertools.product(*(alternatives[name] for name in names)):
                chosen = {key: value for _, choice in combination for key, value in choice.items()}
                drawn, its_keys = self._configured(usual | chosen)
                outcomes.setdefault(slot, []).append((math.prod(p for p, _ in combination), drawn))
                on = [name for name in names if drawn.drafts[name].kind is not None]
                applying |= its_keys | {f"{name}.{key}" for name in on for key in POLICY_SETTINGS}
        # On an axis, the condition has the policy, and not the outcome that stood in for it here.
        point.given = given
        point.names = {name: chosen for name, chosen in point.names.items() if usual.get(name) is given.get(name)}
        return point, outcomes, applying

    def _alternatives(self, given: Settings) -> dict[str, list[_Alternative]]:
        found = {name: self._alternatives_in(group, given) for name, group in self.groups.items()}
        if math.prod(len(options) or 1 for options in found.values()) > MAX_OUTCOMES:
            raise ConfigError(f"The policies have more than {MAX_OUTCOMES:,} combinations, which is the limit.")
        return {name: options for name, options in found.items() if options}

    def _alternatives_in(self, group: ConfigGroup, given: Settings) -> list[_Alternative]:
        """What a group's policy chooses among. It is empty if the group has no policy."""
        name, keys = group.name, {key: f"{group.name}.{key}" for key in POLICY_SETTINGS}
        policy = given.get(name, self.base.get(name))
        if not isinstance(policy, Policy) and given.keys().isdisjoint(keys.values()):
            return []
        own = (_usual(policy) if isinstance(policy, Stage) else group.kind).declared_settings()
        asked = {key: given.get(keys[key]) for key in keys if key not in own and keys[key] in group.all_keys}
        p, one_of, weights = map(asked.get, keys)
        options: list[_Alternative] = []
        if one_of is not None:
            if name in given or not isinstance(one_of, (list, tuple)) or not one_of:
                raise ConfigError(f"{name}.one_of takes a list of names, such as [a,b], in place of {name}=.")
            shares = probabilities(keys["weights"], weights, len(one_of))
            options = [(share, {name: choice}) for share, choice in zip(shares, one_of, strict=True)]
        elif weights is not None:
            raise ConfigError(f"{name}.weights needs {name}.one_of, which lists what they are the weights of.")
        elif isinstance(policy, Policy):
            options = [(share, {name: stage}) for share, stage in policy.outcomes if p is None or stage is not None]
        if p is None:
            return options
        p, total = number(keys["p"], p, 0, 1), sum(share for share, _ in options)
        scaled = [(p * (share / total if total else 1 / len(options)), choice) for share, choice in options]
        return [*(scaled or [(p, {})]), (1 - p, {name: NONE})]

    def _configured(self, given: Settings) -> tuple[Point, set[str]]:
        """The point with every group's settings chosen, and every key that applies to it."""
        groups, base = self.groups, {slot: _usual(stage) for slot, stage in self.base.items()}
        names = {name: chosen for name, group in groups.items() if (chosen := _name_for(group, given, base))}
        config = self.source.compose(
            {key: name for key, name in names.items() if groups[key].is_file(name, self.source)}
        )
        for key, value in self.run.items():
            section, _, name = key.rpartition(".")
            (config.setdefault(section, {}) if section else config)[name] = value
        point = Point(given, base, self.source, names, config)
        for name, group in groups.items():
            point.drafts[name] = group.start(point)
        applying = {*SERIES_KEYS, *groups, *(key for group in groups.values() for key in group.apply(point))}
        point.config = self.source.resolved(config | {name: draft.settings for name, draft in point.drafts.items()})
        for name, draft in point.drafts.items():
            draft.settings = point.config[name]
        return point, applying

    def _built(self, point: Point) -> dict[str, Stage]:
        for group in self.groups.values():
            if (stage := group.build(point)) is not None:
                point.stages[group.slot] = stage
        return point.stages

    def _pipeline(self, point: Point, outcomes: Mapping[str, Sequence[tuple[float, Point]]]) -> Pipeline:
        stages = dict(self._built(point))
        for slot, drawn in outcomes.items():
            built = [(p, self._built(each)) for p, each in drawn]
            if any(slot in its_stages for _, its_stages in built):
                # Another outcome may bring a stage that the first lacks, as a scene brings its mix.
                stages = {key: stage for _, its_stages in built for key, stage in its_stages.items()} | stages
                stages[slot] = Policy((p, its_stages.get(slot)) for p, its_stages in built)
        return Pipeline(**stages)

    def _param(self, key: str, point: Point, block: Block) -> object:
        group = self.groups.owner(key)
        value = point.given.get(key) if group is None else group.param(key, point)
        is_object = key in self.groups and key in block and hasattr(value, "describe")
        return _labelled(value, block[key].values) if is_object else value

    def _without_effect(self, key: str, applicable: Collection[str]) -> ConfigError:
        group = self.groups.owner(key)
        if group is None or self.groups.setting_for(key) is None:
            return ConfigError(f"No condition has the setting {key}. {suggest(key, sorted(applicable))}")
        return ConfigError(f"{key} would have no effect, because {group.remedy(key, applicable, self.source)}")


def axes_of(blocks: Sequence[Block]) -> list[str]:
    """The keys that tell conditions apart: the axes, and settings in which a recipe's blocks differ."""
    compared = [block for block in blocks if "series" not in block]
    return [
        key
        for key in dict.fromkeys(key for block in blocks for key in block)
        if key in SERIES_KEYS
        or any(key in block and block[key].is_axis for block in blocks)
        or any(block.get(key) != compared[0].get(key) for block in compared)
    ]


def _name_for(group: ConfigGroup, given: Settings, base: Mapping[str, Stage]) -> str | None:
    """The name that was chosen for a group, or that its keys imply. An object on an axis has none."""
    if group.name not in given:
        return None if group.name in base else group.implied_name(given)
    chosen = given[group.name]
    if chosen is None or (chosen == "off" and group.kind.chosen_by is None):
        return NONE
    return os.fspath(chosen) if isinstance(chosen, (str, os.PathLike)) else None


def _usual(stage: Stage) -> Stage:
    return stage.stages[0] if isinstance(stage, Policy) else stage


def _labelled(value: Any, axis: Sequence[object]) -> str:
    """A stage or a space on an axis. It goes by its short name, unless another on the axis has that name too."""
    name = _short_name(value)
    if name and all(other == value or _short_name(other) != name for other in axis):
        return name
    # A stage's repr may hold a function's address, which differs from run to run.
    is_stage = isinstance(value, Stage)
    return f"{name or type(value).__name__}-{json_digest(value.describe())[:8]}" if is_stage else repr(value)


def _short_name(value: object) -> str | None:
    names = (getattr(value, name, None) for name in ("kind", "label", "name"))
    return value if isinstance(value, str) else next(filter(None, names), None)
