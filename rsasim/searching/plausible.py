"""The conditions that the user calls plausible, from the same keys and values that a sweep takes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rsasim.conditions.axes import Block, Expander, Values
from rsasim.core.config_groups import setting_for
from rsasim.core.keys import Key
from rsasim.core.pipeline import Pipeline
from rsasim.errors import ConfigError
from rsasim.io.json import to_jsonable
from rsasim.searching.ranges import Choices, Interval, Point, is_pair_of_numbers, random_point
from rsasim.stages.scene.mix import Mix

_LEVEL_KEYS = ("mix.snr_db", "mix.stoi")
# A value may suit only some of the other settings, as a distance suits only a room that is large enough.
_TRIES_FOR_A_VALUE = 30
_EXAMPLE = "scene=cafe,street,kitchen 'space.distance_m=[0.3,2]' channel=none,telephone"


class Setup(NamedTuple):
    """A point's pipeline, with the settings that apply to it."""

    pipeline: Pipeline
    settings: dict[str, object]


def as_block(ranges: object) -> Block:
    """The ranges of `search` as keys and values. A list is an axis, as in `grid`."""
    if not isinstance(ranges, Mapping) or not all(isinstance(key, str) for key in ranges):
        raise ConfigError(f'ranges must be a dict, such as {{"scene": ["cafe", "street"]}}, not {ranges!r}.')

    def plain(key: str, value: Any) -> Any:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(value, (list, tuple)) and to_jsonable(value) != value:
            raise ConfigError(
                f"{key} must be given by names and numbers, which a recipe can hold, and not as {value!r}."
            )
        return [plain(key, part) for part in value] if isinstance(value, (list, tuple)) else to_jsonable(value)

    block = {}
    for key, own in ranges.items():
        given = np.asarray(own).tolist() if isinstance(own, (np.ndarray, range)) else own
        if not (values := tuple(plain(key, value) for value in (given if isinstance(given, list) else [given]))):
            raise ConfigError(f"{key} has no values.")
        block[key] = Values(values, len(values) > 1)
    return block


class Plausible:
    """Settings of which some are varied: each axis, and each range of numbers. Every value has been tried out."""

    def __init__(self, block: Block, expander: Expander) -> None:
        self.expander, self._given = expander, {key: values.values[0] for key, values in block.items()}
        self.ranges = {key: own for key, values in block.items() if (own := _range_of(key, values))}
        if varied := [key for key in _LEVEL_KEYS if key in self.ranges]:
            raise ConfigError(
                f"A search holds {varied[0]} at one value, or its answer would just be the loudest noise. "
                "Give one value, or use rsasim threshold to search along it."
            )
        if "mix.mode" in self.ranges or self._given.get("mix.mode", Mix.mode) != Mix.mode:
            raise ConfigError("A search holds the level of all the noise together. Leave out mix.mode.")
        if not self.ranges:
            raise ConfigError(
                f"There is nothing to search. Give some plausible choices and ranges, such as: {_EXAMPLE}. "
                "In Python, put choices in a list."
            )
        self.examples = [self._example(key, value) for key, value in self._values()]
        has_noise = any("mix" in example.pipeline for example in self.examples)
        held = {key: self._given[key] for key in _LEVEL_KEYS if key in self._given}
        self.held: dict[str, object] = held or ({"mix.snr_db": Mix.snr_db} if has_noise else {})

    def at(self, point: Point) -> Setup:
        """What a point stands for. It raises `ConfigError` if the point's values do not go together."""
        return Setup(*self.expander.pipeline_of({**self._given, **point}))

    def possible(self, points: Iterator[Point]) -> Setup | None:
        """The first of some points whose values go together."""
        for _, point in zip(range(_TRIES_FOR_A_VALUE), points, strict=False):
            with contextlib.suppress(ConfigError):
                return self.at(point)
        return None

    def _values(self) -> Iterator[tuple[str, object]]:
        for key, given in self._given.items():
            own = self.ranges.get(key, Choices([given]))
            yield from ((key, value) for value in (own.values if isinstance(own, Choices) else (own.low, own.high)))

    def _example(self, key: str, value: object) -> Setup:
        """A condition in which a value applies. If there seems to be none, the first reason against it is raised."""
        refusals = []
        for attempt in range(_TRIES_FOR_A_VALUE):
            point = {**random_point(self.ranges, Key("example", attempt)), key: value}
            try:
                if key in (setup := self.at(point)).settings:
                    return setup
                refusals.append(self.expander.refusal_of(key, {**self._given, **point}))
            except ConfigError as error:
                refusals.insert(0, error)
        raise refusals[0]


def _range_of(key: str, given: Values) -> Interval | Choices | None:
    value, *others = (value for at, value in enumerate(given.values) if value not in given.values[:at])
    if others:
        return Choices([value, *others])
    if not is_pair_of_numbers(value) or key.endswith(".weights") or value[0] == value[1]:
        return None
    return Interval(min(value), max(value), setting_for(key).whole)
