"""Reverberation time: T30 by Schroeder's backward integration (ISO 3382), in the 500 and 1000 Hz octaves."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsasim.dsp.levels import frame_sums

MID_OCTAVES_HZ = (500.0, 1000.0)
SHORTEST_RT60_S = 0.06
"""Below this, what decays is the octave filter and not the space."""

_FIT_RANGE = (10**-0.5, 10**-3.5)
_LEAST_DECAY_DB = 40.0


@functools.cache
def _octave_filter(centre_hz: float, sample_rate: int) -> Any:
    from scipy.signal import butter

    edges = [centre_hz / math.sqrt(2), centre_hz * math.sqrt(2)]
    return butter(3, edges, "bandpass", fs=sample_rate, output="sos")


def mid_band_energies(response: NDArray[np.float32], sample_rate: int) -> tuple[NDArray[np.float64], float]:
    """A response's energy in each millisecond, of shape ``(octave, frame)``, and the frames per second."""
    from scipy.signal import sosfilt

    hop = sample_rate // 1000
    bands = np.stack([sosfilt(_octave_filter(centre, sample_rate), response) for centre in MID_OCTAVES_HZ])
    return np.asarray(frame_sums(bands * bands, hop), dtype=np.float64), sample_rate / hop


def t30_s(energies: NDArray[np.float64], frame_rate: float) -> float | None:
    """The mean over bands of the time to fall 60 dB, from a line through the decay curve between -5 and -35 dB.

    None if a band has no such decay, or is cut off before it has fallen 40 dB, which would bend the curve.
    """
    times = []
    for remaining in np.cumsum(energies[:, ::-1], axis=1)[:, ::-1]:
        first, last = (int(np.count_nonzero(remaining > remaining[0] * limit)) for limit in _FIT_RANGE)
        count = last - first
        if count < 4:
            return None
        curve_db = 10 * np.log10(remaining[first:last] / remaining[0])
        centred = np.arange(count) - (count - 1) / 2
        slope = float((centred * curve_db).sum()) * 12 / (count**3 - count)
        at_end_db = float(curve_db.sum()) / count + slope * (len(remaining) - (first + last - 1) / 2)
        if slope >= 0 or at_end_db > -_LEAST_DECAY_DB:
            return None
        times.append(-60 / slope / frame_rate)
    return sum(times) / len(times)


def measure_rt60_s(response: NDArray[np.float32], sample_rate: int) -> float | None:
    """The reverberation time of an impulse response; None where it has no decay to measure."""
    time_s = t30_s(*mid_band_energies(response, sample_rate))
    return time_s if time_s is not None and time_s >= SHORTEST_RT60_S else None
