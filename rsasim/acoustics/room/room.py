"""Rooms: their settings, and the choice of an engine."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from rsasim.acoustics.directivity import Pickup, facing_of
from rsasim.acoustics.geometric import GeometricSpace
from rsasim.acoustics.room.materials import absorption_of, decay_rates, material_names, mid_rt60_s, shortest_rt60_s
from rsasim.acoustics.room.outline import Outline, checked_corners
from rsasim.acoustics.room.plan import RoomPlace, RoomSpot
from rsasim.acoustics.room.positions import LAYOUTS, WALL_GAP_M, source_spots, talker_and_microphone, walk_end
from rsasim.acoustics.room.raytrace import traced_responses
from rsasim.acoustics.room.reverb import is_cabin, room_responses
from rsasim.acoustics.space import (
    LEAST_DISTANCE_M,
    TALKER_HEIGHT_M,
    hides_decay,
    mouth_height_m,
    position,
    talker_rise_m,
)
from rsasim.core.keys import Key
from rsasim.core.settings import Drawn, bounds, choice, draw, drawn, setting, store
from rsasim.core.words import Words
from rsasim.dsp.audio import Audio
from rsasim.errors import ConfigError, ItemError

_RT60_TOLERANCE = 0.05
_RT60_LIMITS_S = (0.05, 8.0)
_SIDE_LIMITS_M = (1.0, 100.0)
_CLOSE_M = 0.1
_SURFACES = ("walls", "floor", "ceiling")


def _checked_size(key: str, value: object) -> tuple[Drawn, ...]:
    if not isinstance(value, (list, tuple)) or len(value) != 3:
        raise ConfigError(f"{key} must be [length,width,height], such as [9,7,3], not {value!r}.")
    return tuple(drawn(f"each side of {key}", side, *_SIDE_LIMITS_M) for side in value)


def _checked_rt60(key: str, value: object) -> Drawn | None:
    return None if value is None else drawn(key, value, 0, _RT60_LIMITS_S[1])


def _checked_material(key: str, value: object) -> object:
    return choice(key, value, material_names())


@dataclass(frozen=True, kw_only=True, repr=False)
class Room(GeometricSpace[RoomPlace, RoomSpot]):
    """A simulated room, with a talker and a microphone in it.

    The original recording is taken to be the direct sound 1 m in front of the talker. Any number may be a range, from
    which each clip draws its own value.

    Attributes:
        size_m: The length, width and height in metres, such as ``[9,7,3]``. Each is from 1 to 100, or a range. The
            default is a classroom, and ``[2.5,1.4,1.1]`` is a car's cabin. Under a ceiling below 1.8 m, people sit.
        rt60_s: The reverberation time, in seconds. It is the time in which a sound decays by 60 dB, so a longer time is
            more reverberant. It is from 0.05 to 8, or a range. With None, which is typed ``null``, the materials decide
            it.
        distance_m: The distance from the talker to the microphone, in metres. Further away, the speech is more
            reverberant. Both must fit into the room, 0.3 m from the walls.
        layout: Where everyone is. ``classroom`` has the talker at the front and the microphone among the seats. With
            ``free``, they may be anywhere.
        directivity: How the voice spreads. With ``speech`` the talker is loudest straight ahead, and with ``omni``
            equally loud all around.
        walls: What the walls are made of. The materials decide which octaves decay faster. To see their names, run
            ``rsasim list materials``.
        floor: What the floor is made of. It takes the same materials as the walls.
        ceiling: What the ceiling is made of. It takes the same materials as the walls.
        engine: How the room is simulated. ``fast`` adds a synthetic tail to the first reflections. ``raytrace`` is the
            full simulation of pyroomacoustics, which takes about a second for each room.
        corners_m: The corners of a floor of any shape, in metres and in order, such as ``[[0,0],[9,0],[9,4],[0,7]]``.
            There may be 3 to 32. They replace ``size_m``, and need the engine ``raytrace``. By default the room is a
            box.
        height_m: The height in metres of a room that is given by ``corners_m``.

    Example:
        >>> import rsasim as rs
        >>> scene = rs.Scene(k=0, space=rs.Room(size_m=(6, 5, 3), rt60_s=0.6, distance_m=2))
        >>> reverberant = rs.Pipeline(scene=scene, mix=rs.Mix())(rs.load()[0])
        >>> round(reverberant.measured["rt60_s"], 1)
        0.6
    """

    kind = "room"
    wording = Words("room", "in a room")
    rt60_tolerance = _RT60_TOLERANCE

    size_m: tuple[Drawn, Drawn, Drawn] = setting(
        ((7.0, 11.0), (6.0, 8.0), (2.8, 3.4)), check=_checked_size, abbreviation="size"
    )
    rt60_s: Drawn | None = setting((0.4, 0.8), check=_checked_rt60, title="Reverberation time (s)", abbreviation="rt")
    distance_m: Drawn = setting(
        (1.0, 3.0), limits=(LEAST_DISTANCE_M, 200), ranged=True, title="Distance to the talker (m)", abbreviation="d"
    )
    layout: str = setting("classroom", choices=LAYOUTS)
    directivity: str = setting("speech", choices=("speech", "omni"))
    walls: str = setting("plasterboard", check=_checked_material)
    floor: str = setting("linoleum_on_concrete", check=_checked_material)
    ceiling: str = setting("ceiling_perforated_gypsum_board", check=_checked_material)
    engine: str = setting("fast", choices=("fast", "raytrace"))
    corners_m: Sequence[Sequence[float]] | None = None
    height_m: Drawn = setting(3.0, limits=_SIDE_LIMITS_M, ranged=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        smallest, largest = self._checked_shape()
        self._check_decay(largest)
        self._check_movement(smallest)
        low, high = smallest.extent_m
        longest = math.floor(100 * math.hypot(*(high - low - 2 * WALL_GAP_M))) / 100
        if bounds(self.distance_m)[1] > longest:
            raise ConfigError(
                f"space.distance_m={bounds(self.distance_m)[1]:g} puts the talker outside a room of "
                f"{_sides(smallest)} m, where the limit is {longest:g} m. Lower it, or choose a larger room."
            )

    def plan(self, key: Key, sample_rate: int) -> RoomPlace:
        if self.corners_m is None:
            outline = Outline.box([draw(side, key / "size" / axis) for axis, side in enumerate(self.size_m)])
        else:
            outline = Outline(checked_corners(self.corners_m), draw(self.height_m, key / "size" / 2))
        distance = draw(self.distance_m, key / "distance")
        height, rise = mouth_height_m(outline.height_m), talker_rise_m(distance)
        reach = math.sqrt(distance**2 - rise**2)
        talker, microphone = talker_and_microphone(outline, reach, self.layout, key / "talker")
        spot: RoomSpot = {"position_m": position(*talker, height), "seed": (key / "tail").seed()}
        if self.directivity == "speech":
            spot["facing"] = position(*(microphone - talker) / distance, -rise / distance)
        spot.update(cast(RoomSpot, self._movement(key)))
        if "speed_m_s" in spot:
            spot["end_m"] = position(*walk_end(outline, talker, microphone, key / "walk"), height)
            if "facing" in spot:
                spot.setdefault("facing_deg", 0.0)
        microphone_m = position(*microphone, height - rise)
        plan: RoomPlace = {
            "kind": self.kind,
            "engine": self.engine,
            "layout": self.layout,
            "size_m": _size_m(outline),
            "corners_m": self.corners_m,
            "materials": self._materials,
            "rt60_s": None if self.rt60_s is None else draw(self.rt60_s, key / "rt60"),
            "distance_m": distance,
            "microphone_m": microphone_m,
            "talker": _turned(spot, microphone_m),
        }
        return {**plan, "rt60_without_direct": True} if self._hides_decay(outline) else plan

    def place_sources(self, plan: RoomPlace, placements: Sequence[str], key: Key, sample_rate: int) -> list[RoomSpot]:
        return source_spots(plan, placements, key)

    def responses(self, plan: RoomPlace, spots: Sequence[RoomSpot], sample_rate: int) -> list[Audio]:
        outline, absorption = Outline.of(plan), absorption_of([plan["materials"][name] for name in _SURFACES])
        room = (absorption, plan["rt60_s"], plan["microphone_m"])
        spots = [_turned(spot, plan["microphone_m"]) for spot in spots]
        without_direct, pickup = hides_decay(plan), Pickup.of(plan)
        fast = functools.partial(room_responses, outline, *room, without_direct=without_direct, pickup=pickup)
        if plan["engine"] == "fast":
            return fast(spots, sample_rate)
        # A diffuse source has no place to send rays from, and is all tail.
        beds = iter(fast([spot for spot in spots if not spot["position_m"]], sample_rate))
        points = [spot for spot in spots if spot["position_m"]]
        trace = functools.partial(traced_responses, outline.corners_m, outline.height_m, without_direct=without_direct)
        traced = iter(trace(*room, plan["talker"], points, sample_rate, pickup=pickup))
        return [next(traced if spot["position_m"] else beds) for spot in spots]

    def measure(self, plan: RoomPlace, response: Audio, sample_rate: int) -> float | None:
        measured, asked = super().measure(plan, response, sample_rate), plan["rt60_s"]
        if asked is not None and (measured is None or abs(measured / asked - 1) > _RT60_TOLERANCE):
            outcome = "no measurable decay" if measured is None else f"{measured:.2f} s"
            raise ItemError(
                f"an RT60 of {asked:g} s came out as {outcome} at {plan['distance_m']:g} m in a room of "
                f"{_sides(Outline.of(plan))} m; raise space.distance_m or space.rt60_s"
            )
        return measured

    @property
    def _materials(self) -> dict[str, str]:
        return {surface: getattr(self, surface) for surface in _SURFACES}

    def _hides_decay(self, outline: Outline) -> bool:
        """Whether the direct sound may drown the decay, as it does close to the talker and in a cabin."""
        rt60_s = self._own_rt60_s(self._checked_shape()[1]) if self.rt60_s is None else bounds(self.rt60_s)[0]
        return is_cabin(outline, rt60_s) or bounds(self.distance_m)[0] < _CLOSE_M

    def _own_rt60_s(self, outline: Outline) -> float:
        return mid_rt60_s(decay_rates(outline, absorption_of(list(self._materials.values())), None))

    def _checked_shape(self) -> tuple[Outline, Outline]:
        """The smallest and the largest room that can be drawn."""
        if self.corners_m is None:
            if self.height_m != Room.height_m:
                raise ConfigError("space.height_m goes with space.corners_m. A box has its height in space.size_m.")
            smallest, largest = zip(*map(bounds, self.size_m), strict=True)
            return Outline.box(smallest), Outline.box(largest)
        if self.engine != "raytrace":
            raise ConfigError("Only the ray tracer takes space.corners_m. Add space.engine=raytrace.")
        if self.size_m != Room.size_m:
            raise ConfigError("space.corners_m takes the place of space.size_m. Give the height as space.height_m.")
        corners = checked_corners(self.corners_m)
        store(self, corners_m=corners)
        return Outline(corners, bounds(self.height_m)[0]), Outline(corners, bounds(self.height_m)[1])

    def _check_movement(self, smallest: Outline) -> None:
        if self.facing_deg is not None and self.directivity == "omni":
            raise ConfigError("space.facing_deg has no effect with space.directivity=omni. Leave one of them out.")
        if self.walk_m_s is not None and mouth_height_m(smallest.height_m) < TALKER_HEIGHT_M:
            raise ConfigError(
                f"The talker cannot walk under a ceiling of {smallest.height_m:g} m. Leave out space.walk_m_s."
            )

    def _check_decay(self, largest: Outline) -> None:
        if self.rt60_s is None:
            own_s = self._own_rt60_s(largest)
            if not _RT60_LIMITS_S[0] <= own_s <= _RT60_LIMITS_S[1]:
                raise ConfigError(
                    f"These materials give a room of {_sides(largest)} m an RT60 of {own_s:.2f} s, and the limits are "
                    f"{_RT60_LIMITS_S[0]:g} and {_RT60_LIMITS_S[1]:g} s. Choose others, or set space.rt60_s."
                )
            return
        shortest = math.ceil(100 * max(shortest_rt60_s(largest), _RT60_LIMITS_S[0])) / 100
        if bounds(self.rt60_s)[0] < shortest:
            raise ConfigError(
                f"space.rt60_s={bounds(self.rt60_s)[0]:g} is too short for a room of {_sides(largest)} m, where the "
                f"limit is {shortest:g} s. Raise it, choose a smaller room, or set space=none."
            )


def _turned(spot: RoomSpot, microphone_m: Sequence[float]) -> RoomSpot:
    """A spot that faces as its angle says. A walker keeps that angle to the microphone."""
    if "facing_deg" not in spot or not spot["position_m"]:
        return spot
    return {**spot, "facing": position(*facing_of(spot["position_m"], microphone_m, spot["facing_deg"]))}


def _size_m(outline: Outline) -> list[float]:
    low, high = outline.extent_m
    return position(*(high - low), outline.height_m)


def _sides(outline: Outline) -> str:
    return " x ".join(f"{side:g}" for side in _size_m(outline))
