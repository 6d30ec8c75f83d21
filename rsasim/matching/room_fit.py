"""The reverberation time and the clarity that best explain the cues of some recordings.

This is Wood's synthetic likelihood (Nature 466, 2010). The cues of clips in many simulated rooms are fitted as a smooth
function of the room. What is left over shows how the cues vary with the talker and the words, so each cue counts only
as far as it can be trusted.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg

from rsasim.acoustics.statistical import C50_LIMITS_DB, clarity_db
from rsasim.matching.cues import Cues
from rsasim.matching.settings import Spread
from rsasim.matching.spectra import Floats

_USUAL_RT60_S, _USUAL_LOG_DEVIATION = 0.5, 0.55
_GRID = 32
_SHRINKAGE = 0.3
# Talkers and places share errors that no number of recordings averages out.
_MOST_WEIGHT = 6.0
# The clean clips were seen in the fit, so new talkers scatter more than they do.
_UNSEEN_VARIANCE = 1.6


class Box(NamedTuple):
    """A range of rooms: the logarithm of RT60, and the direct sound in dB above the reverberation."""

    log_rt60: tuple[float, float] = (math.log(0.12), math.log(3.0))
    direct_db: tuple[float, float] = (-12.0, 24.0)

    def at(self, fractions: Floats) -> Floats:
        """The rooms at some places from 0 to 1 in the box."""
        lows, highs = np.array(self).T
        return np.asarray(lows + fractions * (highs - lows))

    def around(self, room: Floats, deviation: Floats) -> Box:
        """A smaller box that surely holds a room."""
        lows, highs = np.array(self).T
        half = np.maximum(3 * deviation, (0.55, 7.0))
        ends = np.stack([np.maximum(room - half, lows), np.minimum(room + half, highs)], axis=1)
        return Box(*map(tuple, ends.tolist()))


def acoustics_of(room: Floats) -> tuple[float, float]:
    """A room's RT60 in seconds and its C50 in dB."""
    rt60_s = math.exp(room[0])
    return rt60_s, min(clarity_db(rt60_s, float(room[1])), C50_LIMITS_DB[1])


@dataclasses.dataclass(frozen=True, eq=False)
class RoomFit:
    """The room of some recordings.

    Attributes:
        room: Its place in a `Box`.
        uncertainty: The standard error of that place.
        own: RT60 and C50 for each recording. They are drawn towards the common ones, as one recording shows little.
        misfit: How far the mean cues are from those of the best room, in units of their scatter from clip to clip.
    """

    room: Floats
    uncertainty: Floats
    rt60_s: Spread
    c50_db: Spread
    own: list[tuple[float, float]]
    misfit: float


class _Emulator:
    """Predicts a clip's cues from its room and from how far its speech stands above its noise."""

    def __init__(self, box: Box, rooms: Floats, simulated: Sequence[Cues]) -> None:
        self._centre, self._width = np.mean(box, axis=1), np.ptp(np.array(box), axis=1)
        ranges_db, values = _stacked(simulated)
        self._usual_db = ranges_db.mean(axis=0)
        design = self._design(rooms, ranges_db)
        self._weights = np.linalg.solve(
            design.T @ design + 0.3 * np.eye(design.shape[1]), design.T @ (values - values.mean(0))
        )
        self._weights[0] += values.mean(axis=0)
        residuals = values - design @ self._weights
        covariance = np.cov(residuals.T)
        self.scatter = np.sqrt(np.diag(covariance))
        self._root = np.linalg.cholesky(covariance + _SHRINKAGE * np.diag(np.diag(covariance)))
        self.residuals = self.whitened(residuals)

    def predicted(self, rooms: Floats, ranges_db: Floats) -> Floats:
        """The cues that are expected in each room, of a clip with these ranges."""
        return np.asarray(self._design(rooms, np.broadcast_to(ranges_db, (len(rooms), len(ranges_db)))) @ self._weights)

    def whitened(self, errors: Floats) -> Floats:
        """Errors in the cues as independent errors of unit variance."""
        return np.asarray(scipy.linalg.solve_triangular(self._root, errors.T, lower=True).T)

    def _design(self, rooms: Floats, ranges_db: Floats) -> Floats:
        room, noise = 3 * (rooms - self._centre) / self._width, (ranges_db - self._usual_db) / 5
        terms = (part for degree in range(4) for part in itertools.combinations_with_replacement((0, 1), degree))
        powers = np.stack([room[:, list(part)].prod(axis=1) for part in terms], axis=1)
        return np.hstack([powers, (powers[:, :3, None] * noise[:, None]).reshape(len(rooms), -1), noise**2])


def fit_room(field: Sequence[Cues], box: Box, rooms: Floats, simulated: Sequence[Cues]) -> RoomFit:
    """The room of some recordings, given the cues of clips that were simulated in rooms all over a box."""
    emulator = _Emulator(box, rooms, simulated)
    grid = box.at(np.array(list(itertools.product(np.linspace(0, 1, _GRID), repeat=2))))
    errors = np.mean([cues.values - emulator.predicted(grid, cues.ranges_db) for cues in field], axis=0)
    surprise = min(len(field), _MOST_WEIGHT) * np.square(emulator.whitened(errors)).sum(axis=1)
    surprise += np.square((grid[:, 0] - math.log(_USUAL_RT60_S)) / _USUAL_LOG_DEVIATION)
    weights = np.exp((surprise.min() - surprise) / 2)
    room = np.average(grid, axis=0, weights=weights)
    uncertainty = np.sqrt(np.average(np.square(grid - room), axis=0, weights=weights))
    misfit = float(np.sqrt(np.mean(np.square(errors[np.argmax(weights)] / emulator.scatter))))

    deviation, own = _spread(emulator, field, room)
    rt60_s, c50_db = acoustics_of(room)
    c50_deviation = (clarity_db(rt60_s, room[1] + deviation[1]) - clarity_db(rt60_s, room[1] - deviation[1])) / 2
    spreads = Spread(rt60_s, rt60_s * float(deviation[0])), Spread(c50_db, c50_deviation)
    return RoomFit(room, uncertainty, *spreads, [acoustics_of(each) for each in own], misfit)


def _spread(emulator: _Emulator, field: Sequence[Cues], room: Floats) -> tuple[Floats, Floats]:
    """How much the rooms truly differ between the recordings, and each recording's room.

    One recording's estimate scatters even if all share a room. Only the variance beyond that scatter is real.
    """
    steps = np.array([0.1, 1.0])
    nearby = room + np.vstack([np.zeros(2), np.diag(steps)])
    predicted = np.array([emulator.predicted(nearby, cues.ranges_db) for cues in field])
    slopes = emulator.whitened((predicted[:, 1:] - predicted[:, :1]).mean(axis=0)) / steps[:, None]
    # Each of the two is estimated with the other held, since one recording cannot tell them apart.
    reading = slopes / np.maximum(np.square(slopes).sum(axis=1, keepdims=True), 1e-9)
    offsets = emulator.whitened(_stacked(field)[1] - predicted[:, 0]) @ reading.T
    offsets -= offsets.mean(axis=0)
    scatter = _UNSEEN_VARIANCE * (emulator.residuals @ reading.T).var(axis=0)
    # Both readings answer to the same differences, so each gets half of its excess.
    real = np.minimum(np.maximum(offsets.var(axis=0) - scatter, 0) / 2, (0.3**2, 4.0**2))
    return np.sqrt(real), room + offsets * real / (2 * real + scatter)


def _stacked(cues: Sequence[Cues]) -> tuple[Floats, Floats]:
    return np.array([each.ranges_db for each in cues], float), np.array([each.values for each in cues], float)
