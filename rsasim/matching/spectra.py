"""The spectrogram that the measures are taken from, and its octaves."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from rsasim.acoustics.statistical import OCTAVES_HZ
from rsasim.dsp.audio import Audio
from rsasim.speech.silero import RATE

Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]

HOP = 128
FRAMES_PER_S = RATE / HOP
WINDOW = 384
BANDS_HZ = (63, *OCTAVES_HZ)
"""The octaves that are measured. The lowest holds noise and no speech."""
SPEECH_BANDS = slice(2, 6)
"""The octaves from 250 to 2000 Hz, which every line passes."""

_FIRST_BINS = np.array([0, *(np.ceil(np.array(OCTAVES_HZ) / 2**0.5 * WINDOW / RATE))], int)
# The empty bands of a file hold rounding noise, and those of a simulation hold nothing. Both get this much.
_FAINTEST = 1e-7


def spectrogram(audio: Audio, window: int = WINDOW, hop: int = HOP) -> Floats:
    """The power as ``(frame, bin)``. A frame is centred on a multiple of ``hop``, and sums to its mean square."""
    taper = np.hanning(window + 1)[:-1].astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, window // 2, "reflect"), window)[::hop]
    powers = np.square(np.abs(scipy.fft.rfft(frames * taper))) * np.float32(2 / window / np.square(taper).sum())
    return np.asarray(powers + _FAINTEST * powers.mean())


def in_octaves(powers: Floats) -> Floats:
    """A spectrogram summed in `BANDS_HZ`."""
    return np.add.reduceat(powers, _FIRST_BINS, axis=-1)


def smoothed_db(powers: Floats, frames: int) -> Floats:
    """The level of a running mean over time."""
    return decibels(np.maximum(uniform_filter1d(powers, frames, axis=0), powers.min()))


def decibels(power: Any) -> Floats:
    """A power as a level."""
    return np.asarray(10 * np.log10(power))


def filtered(audio: Audio, gains_db: Floats) -> Audio:
    """Audio with a gain at each of `BANDS_HZ`. The filter is circular, so a loop stays seamless."""
    hertz = np.maximum(scipy.fft.rfftfreq(len(audio), 1 / RATE), 1)
    gains = 10 ** (np.interp(np.log(hertz), np.log(BANDS_HZ), gains_db) / 20)
    return np.asarray(scipy.fft.irfft(scipy.fft.rfft(audio) * gains, len(audio)), np.float32)
