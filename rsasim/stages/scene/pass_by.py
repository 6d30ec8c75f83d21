"""A vehicle that drives past on a straight road: its distance, its Doppler shift and the colour of its path."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import soxr
from numpy.typing import NDArray

from rsasim.acoustics.space import MICROPHONE_HEIGHT_M, SPEED_OF_SOUND_M_S, Place, Space, Spot, position
from rsasim.core.keys import Key
from rsasim.core.settings import draw
from rsasim.core.workspace import current_workspace
from rsasim.dsp.audio import Audio
from rsasim.dsp.batching import convolve_all
from rsasim.stages.scene.plan import PassBy

PASSING = "passing"
USUAL_SPEED_KMH = (30.0, 50.0)
SLOWEST_KMH = 5.0

_USUAL_DISTANCE_M = (4.0, 12.0)
_USUAL_HEIGHT_M = 0.5
_LEAST_REACH_M, _REACH_IN_DISTANCES = 80.0, 8.0
_FADED_SHARE = 0.2
_SHOWN_M = 8.0
_POINTS = 21
# Straight lines between the samples of a signal that has four times too many are true to about -45 dB at 4 kHz.
_OVERSAMPLING = 4
_MARGIN = 512


def is_outdoors(space: Space | None, place: Place | None) -> bool:
    """Whether a road can run through a place. Elsewhere a vehicle passes outside, and is heard from all around."""
    return bool(space and place and space.has_distances and "microphone_m" in place and "size_m" not in place)


def plan_pass(
    spot: Spot | None, microphone_m: Sequence[float] | None, speed_kmh: float, during_s: tuple[float, float], key: Key
) -> tuple[PassBy, Spot | None]:
    """A pass that is nearest at some time ``during_s``, and the spot that shows the nearest stretch of its lane.

    Args:
        spot: Outdoors, the lane is as far away and as high as this spot. All lanes run along the x axis, on one side.
        microphone_m: None unless the place is outdoors.
    """
    velocity_m_s = round(math.copysign(speed_kmh / 3.6, (key / "heading").fraction() - 0.5), 3)
    nearest_s = draw(during_s, key / "time")
    if microphone_m is None or spot is None or not (at_m := spot.get("position_m")):
        nearest_m = position(0, draw(_USUAL_DISTANCE_M, key / "distance"), _USUAL_HEIGHT_M)
    else:
        x, y, z = nearest_m = position(
            microphone_m[0], microphone_m[1] + math.dist(at_m[:2], microphone_m[:2]), at_m[2]
        )
        half_m = math.copysign(_SHOWN_M, velocity_m_s)
        spot = {**spot, "position_m": position(x - half_m, y, z), "end_m": position(x + half_m, y, z)}
    return {"nearest_m": nearest_m, "nearest_s": nearest_s, "velocity_m_s": velocity_m_s}, spot


class Lane:
    """A planned pass as one listener hears it. When the vehicle has faded into the distance, the next one comes.

    Attributes:
        points_m: Places along the lane, closest together where its sound changes fastest.
        margin: How many samples of the source are needed before and after those that are heard.
    """

    def __init__(self, plan: PassBy, listener_m: Sequence[float] | None, sample_rate: int) -> None:
        x, y, z = listener_m or (0, 0, MICROPHONE_HEIGHT_M)
        nearest_m, velocity_m_s = plan["nearest_m"], plan["velocity_m_s"]
        self._rate, self._speed_m_s = sample_rate, abs(velocity_m_s)
        self._distance_m = math.hypot(nearest_m[1] - y, nearest_m[2] - z)
        self._nearest_s = plan["nearest_s"] + (x - nearest_m[0]) / velocity_m_s
        self._reach_m = max(_LEAST_REACH_M, _REACH_IN_DISTANCES * self._distance_m)
        spread = math.asinh(self._reach_m / self._distance_m)
        self._along_m = self._distance_m * np.sinh(np.linspace(-spread, spread, _POINTS))
        self.points_m = [position(x + along, *nearest_m[1:]) for along in self._along_m * np.sign(velocity_m_s)]
        self.margin = math.ceil(self._reach_m / SPEED_OF_SOUND_M_S * sample_rate) + 4 * _MARGIN

    def without_spreading(self, responses: Sequence[Audio]) -> list[Audio]:
        """The responses from `points_m` without their loss with distance, which `received` follows exactly."""
        ranges_m = np.hypot(self._along_m, self._distance_m).astype(np.float32)
        return [response * range_m for response, range_m in zip(responses, ranges_m, strict=True)]

    def received(self, emitted: Audio, past: int, length: int, responses: Sequence[Audio]) -> Audio:
        """``length`` samples at the listener, of a sound that begins ``past`` samples before the clip.

        Args:
            responses: One for each of `points_m`. The sound is cross-faded from each to the next.
        """
        taps = max(map(len, responses))
        wet = np.zeros(length + 2 * taps, np.float32)
        for start, stop, nearest_s in self._passes(-taps, length):
            direct, along_m = self._direct(emitted, past, start, stop, nearest_s)
            places = np.interp(along_m, self._along_m, np.arange(_POINTS)).astype(np.float32)
            edges = np.searchsorted(places, np.arange(-1, _POINTS + 1, dtype=np.float32)).tolist()
            heard = [index for index in range(_POINTS) if edges[index] < edges[index + 2]]
            parts = []
            for index in heard:
                near = slice(edges[index], edges[index + 2])
                parts.append(np.pad(direct[near] * (1 - np.abs(places[near] - index)), len(responses[index]) - 1))
            parts = convolve_all(parts, [responses[index] for index in heard], current_workspace().backend)
            for index, part in zip(heard, parts, strict=True):
                wet[taps + start + edges[index] :][: len(part)] += part
        return wet[taps : taps + length]

    def _passes(self, start: int, stop: int) -> Iterator[tuple[int, int, float]]:
        """The samples in which each pass is heard, and the time at which it is nearest."""
        period_s = 2 * self._reach_m / self._speed_m_s
        first_s = self._nearest_s - period_s / 2 + float(self._delay_s(np.array(self._reach_m)))
        for number in itertools.count(math.floor((start / self._rate - first_s) / period_s)):
            begins, ends = (round((first_s + turn * period_s) * self._rate) for turn in (number, number + 1))
            if begins >= stop:
                return
            if ends > start:
                yield max(begins, start), min(ends, stop), self._nearest_s + number * period_s

    def _delay_s(self, along_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """How much longer sound takes from a place than from the nearest one, which has no delay."""
        return np.asarray((np.hypot(along_m, self._distance_m) - self._distance_m) / SPEED_OF_SOUND_M_S)

    def _direct(
        self, emitted: Audio, past: int, start: int, stop: int, nearest_s: float
    ) -> tuple[Audio, NDArray[np.float64]]:
        """The direct sound in some samples of one pass, and how far along the lane each was emitted.

        What arrives at t left at the time u for which t = u + r(u) / c. This delay gives the Doppler shift.
        """
        c, v, d = SPEED_OF_SOUND_M_S, self._speed_m_s, self._distance_m
        # At twice the rate, a tone that rises past half the sample rate can be filtered out before it aliases.
        heard_s = np.arange(2 * (start - _MARGIN), 2 * (stop + _MARGIN)) / (2 * self._rate) - nearest_s + d / c
        left_s = (c**2 * heard_s - np.sqrt((c * v * heard_s) ** 2 + (c**2 - v**2) * d**2)) / (c**2 - v**2)
        samples = (left_s + nearest_s) * self._rate + past
        first = int(samples[0]) - _MARGIN
        fine = soxr.resample(emitted[first : int(samples[-1]) + _MARGIN], 1, _OVERSAMPLING)
        between = (samples - first) * _OVERSAMPLING
        before = between.astype(np.intp)
        shifted = fine.take(before)
        shifted += (fine.take(before + 1) - shifted) * (between - before).astype(np.float32)
        along_m = v * left_s[2 * _MARGIN : -2 * _MARGIN : 2]
        fade = np.clip((1 - np.abs(along_m) / self._reach_m) / _FADED_SHARE, 0, 1)
        gain = (np.sin(np.pi / 2 * fade) / np.hypot(along_m, d)).astype(np.float32)
        return soxr.resample(shifted, 2, 1)[_MARGIN:-_MARGIN] * gain, along_m
