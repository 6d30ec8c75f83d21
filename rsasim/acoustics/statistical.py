"""A room that is known only by how it sounds: Polack's statistical model, with early reflections and a colour."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NotRequired

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from typing_extensions import ReadOnly

from rsasim.acoustics.space import Place, Space, Spot
from rsasim.core.keys import Key
from rsasim.core.settings import Drawn, draw, number, setting
from rsasim.core.words import Words
from rsasim.dsp.audio import Audio
from rsasim.dsp.decay import measure_rt60_s
from rsasim.dsp.filters import minimum_phase_log
from rsasim.errors import ConfigError

OCTAVES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)
RT60_LIMITS_S = (0.1, 5.0)
C50_LIMITS_DB = (-10.0, 60.0)
MOST_COLOUR_DB = 40.0

_EARLY_S = 0.05
_FIRST_REFLECTION_S = 0.0015
_DECAY_PER_RT60 = 6 * math.log(10)
_MID_HZ = (354, 1414)
# The next three are typical of the meeting rooms, lecture rooms, office and kitchen of the Aachen AIR database. The
# first reflections add 40% to the tail's energy, and a talker's treble excites the room less than the bass does.
_REFLECTED_SHARE, _REFLECTIONS_S = 0.4, 0.008
_TAIL_DB = {177: 1.0, 354: 0.0, 1200: 0.0, 2000: -2.5}
_LEAST_DIRECT_SHARE = 0.1
_PASSES, _CLOSE_ENOUGH = 6, 0.02


class StatisticalSpot(Spot):
    """The talker's spot has the ``seed`` of its response. A noise source has none."""

    seed: NotRequired[int]


class StatisticalPlace(Place):
    """The clarity and the colour of one clip's room."""

    talker: ReadOnly[StatisticalSpot]
    c50_db: float
    colour_db: list[float]


def _checked_colour(key: str, value: object) -> tuple[float, ...]:
    if not isinstance(value, (list, tuple)) or len(value) != len(OCTAVES_HZ):
        raise ConfigError(
            f"{key} takes a gain in dB for each of the seven octaves from 125 to 8000 Hz, "
            f"such as [-6,0,0,0,0,-3,-9], not {value!r}."
        )
    return tuple(number(key, gain_db, -MOST_COLOUR_DB, MOST_COLOUR_DB) for gain_db in value)


@dataclasses.dataclass(frozen=True, kw_only=True)
class StatisticalRoom(Space[StatisticalPlace, StatisticalSpot]):
    """A room that has a reverberation time, a clarity and a colour, but no walls and no positions.

    Only the speech passes through it. Noise sources are heard as they are, which suits noise that was recorded in the
    same place. `match` fits this space to field recordings.

    Attributes:
        rt60_s: The reverberation time in seconds, which is how long the reverberation takes to fall by 60 dB.
        c50_db: The clarity in dB. It compares the sound that arrives in the first 50 ms with all that comes later, from
            354 to 1414 Hz. A close microphone has 20 dB or more, and one across a lecture room has about 3 dB.
        colour_db: The gain of the speech in dB in each of the seven octaves from 125 to 8000 Hz. Only the differences
            between the octaves matter. By default the speech keeps its colour.

    Example:
        >>> import rsasim as rs
        >>> scene = rs.Scene(k=0, space=rs.StatisticalRoom(rt60_s=0.7, c50_db=5))
        >>> round(rs.Pipeline(scene=scene, mix=rs.Mix())(rs.load()[0]).measured["rt60_s"], 1)
        0.7
    """

    kind = "statistical"
    wording = Words("statistical room", "in a statistical room")
    has_distances = False
    rt60_tolerance = 0.1

    rt60_s: Drawn = setting(0.5, limits=RT60_LIMITS_S, ranged=True, title="Reverberation time (s)")
    c50_db: Drawn = setting(
        10.0, limits=C50_LIMITS_DB, ranged=True, title="Clarity, C50 (dB)", search=(-5, 25), abbreviation="c50_"
    )
    colour_db: Sequence[float] = setting((0.0,) * len(OCTAVES_HZ), check=_checked_colour, title="Colour (dB)")

    def plan(self, key: Key, sample_rate: int) -> StatisticalPlace:
        return {
            "kind": self.kind,
            "talker": {"seed": (key / "tail").seed()},
            "rt60_s": draw(self.rt60_s, key / "rt60"),
            "rt60_without_direct": True,
            "c50_db": draw(self.c50_db, key / "c50"),
            "colour_db": list(self.colour_db),
        }

    def place_sources(
        self, plan: StatisticalPlace, placements: Sequence[str], key: Key, sample_rate: int
    ) -> list[StatisticalSpot]:
        return [{} for _ in placements]

    def responses(self, plan: StatisticalPlace, spots: Sequence[StatisticalSpot], sample_rate: int) -> list[Audio]:
        return [_calibrated(plan, spot["seed"], sample_rate) if "seed" in spot else np.ones(1, "f") for spot in spots]


def clarity_db(rt60_s: float, direct_db: float) -> float:
    """The C50 of a room whose direct sound is ``direct_db`` above all of its reverberation."""
    late = math.exp(-_DECAY_PER_RT60 * _EARLY_S / rt60_s) / (1 + _REFLECTED_SHARE) / (1 + 10 ** (direct_db / 10))
    return 10 * math.log10(1 / late - 1)


def _calibrated(plan: StatisticalPlace, seed: int, sample_rate: int) -> Audio:
    """A random tail's decay scatters by several percent, so it is measured and corrected."""
    asked_s = plan["rt60_s"] or 0.0
    noise = Key("tail", seed).rng().standard_normal(round((asked_s + _EARLY_S) * sample_rate), np.float32)
    decay_s, tried = asked_s, []
    for _ in range(_PASSES):
        response = _response(noise, decay_s, plan["c50_db"], tuple(plan["colour_db"]), sample_rate)
        ratio = (measure_rt60_s(response, sample_rate, without_direct=True) or 2 * asked_s) / asked_s
        tried.append((abs(ratio - 1), response))
        if abs(ratio - 1) < _CLOSE_ENOUGH:
            break
        decay_s /= ratio
    return min(tried, key=lambda each: each[0])[1]


def _response(noise: Audio, rt60_s: float, c50_db: float, colour_db: tuple[float, ...], sample_rate: int) -> Audio:
    time_s, boundary = np.arange(len(noise), dtype=np.float32) / sample_rate, round(_EARLY_S * sample_rate)
    rate = _DECAY_PER_RT60 / rt60_s
    energy = rate * np.exp(-rate * time_s)
    energy[:boundary] += _REFLECTED_SHARE / _REFLECTIONS_S * np.exp(-time_s[:boundary] / _REFLECTIONS_S)
    energy[: round(_FIRST_REFLECTION_S * sample_rate)] = 0
    late_share = 1 / (1 + 10 ** (c50_db / 10))
    energy *= late_share / energy[boundary:].sum()
    # A clarity below that of the tail alone needs a tail that builds up slowly.
    energy[:boundary] *= min(1, (1 - _LEAST_DIRECT_SHARE) * (1 - late_share) / energy[:boundary].sum())
    tail = noise * np.sqrt(energy)

    size = 2 << (len(noise) // 2 + boundary).bit_length()
    colour, of_tail, mid = _filters(colour_db, size, sample_rate)
    early = (scipy.fft.rfft(tail[:boundary], size) * of_tail + math.sqrt(1 - energy.sum())) * colour
    tail[:boundary] = 0
    late = scipy.fft.rfft(tail, size) * of_tail * colour
    early_energy, late_energy = (float(np.square(np.abs(part[mid])).sum()) for part in (early, late))
    response = scipy.fft.irfft(early + late * math.sqrt(early_energy / late_energy * 10 ** (-c50_db / 10)))[
        : len(noise)
    ]
    return np.asarray(response / math.sqrt(np.square(response).sum()), np.float32)


@functools.lru_cache(maxsize=16)
def _filters(
    colour_db: tuple[float, ...], size: int, sample_rate: int
) -> tuple[NDArray[np.complex64], NDArray[np.complex64], slice]:
    """The spectra of the colour and of the tail's own filter, and the bins in which clarity is measured."""
    hertz = scipy.fft.rfftfreq(size, 1 / sample_rate)

    def spectrum(known_hz: Sequence[int], gains_db: Sequence[float]) -> NDArray[np.complex64]:
        levels_db = np.interp(np.log(np.maximum(hertz, 1)), np.log(known_hz), gains_db)
        return np.asarray(np.exp(minimum_phase_log(levels_db * math.log(10) / 20)), np.complex64)

    mid = slice(*np.searchsorted(hertz, _MID_HZ))
    return spectrum(OCTAVES_HZ, colour_db), spectrum(list(_TAIL_DB), list(_TAIL_DB.values())), mid
