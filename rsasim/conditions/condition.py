"""Conditions: pipelines with the names and axis values under which their output is stored."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, cast

from rsasim.conditions.names import CLEAN as CLEAN
from rsasim.conditions.names import condition_name
from rsasim.core.config_groups import ConfigGroups
from rsasim.core.pipeline import Pipeline
from rsasim.core.records import Params
from rsasim.errors import ConfigError
from rsasim.io.json import json_digest, to_jsonable
from rsasim.io.paths import normalize_filename, safe_name

MAX_CONDITIONS = 10_000


@dataclass(frozen=True)
class Condition:
    """A pipeline with a name. A run renders every clip once in each of its conditions.

    `grid` makes conditions for you. Make one yourself to choose its name or its baseline.

    Attributes:
        name: The name of its folder under ``audio/``, and of its rows in the scores. It may have letters, digits and
            the signs ``- _ . +``. The name ``clean`` is kept for the unchanged audio.
        pipeline: The stages that make its audio.
        params: Its value on each axis, by key, such as ``{"mix.snr_db": 5}``. None means that an axis does not apply to
            it. By default it has no axes.
        baseline: The name of the condition that a sweep compares it with. By default that is ``clean``, unless a stage
            has its own baseline. An enhancer, for example, is compared with the audio before it.

    Example:
        >>> import rsasim as rs
        >>> phone = rs.Condition("phone", rs.Pipeline(channel=rs.Channel("telephone")))
        >>> echo = rs.Condition("phone_echo", rs.Pipeline(channel=rs.Channel("echo+telephone")), baseline="phone")
        >>> echo.name, echo.baseline, list(echo.pipeline)
        ('phone_echo', 'phone', ['channel'])
    """

    name: str
    pipeline: Pipeline
    params: Params = field(default_factory=dict)
    baseline: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or safe_name(self.name) != self.name:
            raise ConfigError(f"{self.name!r} cannot name a condition's folder. Use letters, digits and - _ . +")
        if not isinstance(self.pipeline, Pipeline):
            raise ConfigError(f"The condition {self.name} needs a Pipeline, not {self.pipeline!r}.")
        if self.name == CLEAN and any(stage.for_clean_audio() != stage for stage in self.pipeline.values()):
            raise ConfigError(f"The name {CLEAN} is kept for the unchanged audio. Choose another for this pipeline.")


Conditions: TypeAlias = Pipeline | Mapping[str, Pipeline] | Iterable[Condition]


def as_conditions(conditions: Conditions) -> list[Condition]:
    """One pipeline, pipelines by name, or the result of `grid`, as a list of distinct conditions."""
    if isinstance(conditions, Pipeline):
        return [Condition(condition_name({}, conditions), conditions)]
    if isinstance(conditions, Mapping):
        listed = [Condition(name, cast(Pipeline, pipeline)) for name, pipeline in conditions.items()]
    else:
        listed = list(conditions) if isinstance(conditions, Iterable) else []
    if not listed or not all(isinstance(condition, Condition) for condition in listed):
        raise ConfigError("conditions must be a Pipeline, a dict of pipelines by name, or the result of grid().")
    check_count([len(listed)])
    for name, count in collections.Counter(normalize_filename(condition.name) for condition in listed).items():
        if count > 1:
            raise ConfigError(f"{count} conditions are called {name}. Give each its own name.")
    if absent := {condition.baseline for condition in listed} - {None, CLEAN, *(c.name for c in listed)}:
        raise ConfigError(f"There is no condition {absent.pop()} to serve as a baseline.")
    return listed


def name_conditions(points: Iterable[tuple[Params, Pipeline]], groups: ConfigGroups) -> list[Condition]:
    """Name each pipeline, dropping repeats. Different pipelines that would share a name get a digest after it."""
    alike: dict[str, list[Pipeline]] = collections.defaultdict(list)
    named = []
    for params, pipeline in points:
        name = condition_name(params, pipeline, groups)
        if pipeline not in alike[normalize_filename(name)]:
            alike[normalize_filename(name)].append(pipeline)
            named.append((name, pipeline, to_jsonable(params)))
    return [
        Condition(
            f"{name}-{json_digest(params)[:8]}" if alike[normalize_filename(name)][1:] else name, pipeline, params
        )
        for name, pipeline, params in named
    ]


def check_count(axis_lengths: Iterable[int]) -> None:
    """Refuse a grid that is too large, before any of it is built."""
    if math.prod(axis_lengths) > MAX_CONDITIONS:
        raise ConfigError(
            f"The axes make more than {MAX_CONDITIONS:,} conditions, which is the limit. "
            "Use fewer values, or draw per item from a range such as mix.snr_db=[0,20]."
        )
