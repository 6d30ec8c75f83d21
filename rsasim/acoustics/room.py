"""Shoebox rooms: their settings, and where the microphone, the talker and the noise sources stand."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rsasim.acoustics.reverb import room_responses, shortest_rt60_s
from rsasim.acoustics.space import LEAST_DISTANCE_M, TALKER_HEIGHT_M, Space, position, talker_rise_m
from rsasim.audio import Audio
from rsasim.errors import ConfigError, ItemError
from rsasim.files import Json
from rsasim.keys import Key
from rsasim.settings import Drawn, bounds, draw, drawn

RT60_TOLERANCE = 0.05
_RT60_LIMITS_S = (0.1, 8.0)
_SIDE_LIMITS_M = (1.8, 100.0)
_WALL_GAP_M = 0.3
_SOURCE_GAP_M = 1.0
_SOURCE_HEIGHT_M = (0.5, 2.0)


@dataclass(frozen=True, kw_only=True)
class Room(Space):
    """A rectangular room. Dry speech is taken as the direct sound at 1 m.

    Attributes:
        size_m: Length, width and height, each a number or a range.
        rt60_s: The reverberation time. Each response is measured and corrected to it.
        distance_m: From the talker to the microphone. Noise sources stand anywhere at least 1 m from it.
    """

    kind: ClassVar[str] = "room"
    size_m: tuple[Drawn, Drawn, Drawn] = ((7.0, 11.0), (6.0, 8.0), (2.8, 3.4))
    rt60_s: Drawn = (0.4, 0.8)
    distance_m: Drawn = (1.0, 3.0)

    def __post_init__(self) -> None:
        if not isinstance(self.size_m, (list, tuple)) or len(self.size_m) != 3:
            raise ConfigError(f"space.size_m must be [length,width,height], such as [9,7,3], not {self.size_m!r}.")
        size = tuple(drawn("each side of space.size_m", side, *_SIDE_LIMITS_M) for side in self.size_m)
        smallest, largest = zip(*map(bounds, size), strict=True)
        object.__setattr__(self, "size_m", size)

        object.__setattr__(self, "rt60_s", drawn("space.rt60_s", self.rt60_s, 0, _RT60_LIMITS_S[1]))
        shortest = math.ceil(100 * max(shortest_rt60_s(largest), _RT60_LIMITS_S[0])) / 100
        if bounds(self.rt60_s)[0] < shortest:
            raise ConfigError(
                f"space.rt60_s={bounds(self.rt60_s)[0]:g} is too short for a room of {_sides(largest)} m, where the "
                f"limit is {shortest:g} s. Raise it, choose a smaller space.size_m, or set space=none."
            )

        object.__setattr__(self, "distance_m", drawn("space.distance_m", self.distance_m, LEAST_DISTANCE_M, 200))
        longest = math.floor(100 * math.hypot(*(side - 2 * _WALL_GAP_M for side in smallest[:2]))) / 100
        if bounds(self.distance_m)[1] > longest:
            raise ConfigError(
                f"space.distance_m={bounds(self.distance_m)[1]:g} puts the talker outside a room of "
                f"{_sides(smallest)} m, where the limit is {longest:g} m. Lower it, or choose a larger space.size_m."
            )

    def plan(self, key: Key, sample_rate: int) -> Json:
        size = [draw(side, key / "size" / axis) for axis, side in enumerate(self.size_m)]
        distance = draw(self.distance_m, key / "distance")
        rise = talker_rise_m(distance)
        reach = math.sqrt(distance**2 - rise**2)
        floor = np.array(size[:2]) - 2 * _WALL_GAP_M
        # Draw among the directions in which the talker fits, then among the microphone positions that leave room.
        rng = (key / "talker").rng()
        angle = rng.uniform(math.acos(min(1, floor[0] / reach)), math.asin(min(1, floor[1] / reach)))
        step = reach * np.array([math.cos(angle), math.sin(angle)]) * np.where(rng.random(2) < 0.5, -1, 1)
        microphone = _WALL_GAP_M + np.maximum(-step, 0) + rng.random(2) * (floor - np.abs(step))
        return {
            "kind": self.kind,
            "size_m": size,
            "rt60_s": draw(self.rt60_s, key / "rt60"),
            "distance_m": distance,
            "microphone_m": position(*microphone, TALKER_HEIGHT_M - rise),
            "talker": {"position_m": position(*(microphone + step), TALKER_HEIGHT_M), "seed": (key / "tail").seed()},
        }

    def place_sources(self, plan: Json, count: int, key: Key, sample_rate: int) -> list[Json]:
        low = np.array([_WALL_GAP_M, _WALL_GAP_M, _SOURCE_HEIGHT_M[0]])
        high = np.minimum(np.array(plan["size_m"]) - _WALL_GAP_M, [np.inf, np.inf, _SOURCE_HEIGHT_M[1]])
        # Drawn in one go, source by source, so the first ones are the same whatever the count.
        candidates = low + (high - low) * key.rng().random((count, 32, 3))
        gaps = np.linalg.norm(candidates - plan["microphone_m"], axis=-1)
        # The first that keeps its distance; in a booth, the farthest.
        chosen = candidates[np.arange(count), np.argmax(np.minimum(gaps, _SOURCE_GAP_M), axis=-1)]
        return [{"position_m": position(*at), "seed": (key / index).seed()} for index, at in enumerate(chosen)]

    def responses(self, plan: Json, spots: Sequence[Json], sample_rate: int) -> list[Audio]:
        sources = [(spot["position_m"], spot["seed"]) for spot in spots]
        return room_responses(plan["size_m"], plan["rt60_s"], plan["microphone_m"], sources, sample_rate)

    def measure(self, plan: Json, response: Audio, sample_rate: int) -> float | None:
        measured = super().measure(plan, response, sample_rate)
        if measured is None or abs(measured / plan["rt60_s"] - 1) > RT60_TOLERANCE:
            outcome = "no measurable decay" if measured is None else f"{measured:.2f} s"
            raise ItemError(
                f"an RT60 of {plan['rt60_s']:g} s came out as {outcome} at {plan['distance_m']:g} m in a room of "
                f"{_sides(plan['size_m'])} m; raise space.distance_m or space.rt60_s"
            )
        return measured


def _sides(size_m: Sequence[float]) -> str:
    return " x ".join(f"{side:g}" for side in size_m)
