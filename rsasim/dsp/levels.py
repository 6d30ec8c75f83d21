"""Level meters: ITU-T P.56 active speech, and the signal-to-noise ratios built on it."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rsasim.dsp.filters import decaying_sums
from rsasim.dsp.mixing import power
from rsasim.errors import ItemError

SPEECH_BAND_HZ = (300.0, 3400.0)
REFERENCES = ("active", "rms")

# ITU-T P.56, method B.
_TIME_CONSTANT_S = 0.03
_HANGOVER_S = 0.2
_MARGIN_DB = 15.9
_THRESHOLDS = 2.0 ** np.arange(-15, 1)

_FRAMES_PER_PASS = 1 << 16
_SPECTRUM_BLOCK = 1 << 13


@dataclass(frozen=True, eq=False)
class Activity:
    """When speech is active, and its power while it is.

    Attributes:
        power: The active level as a mean square.
        start, end: The first active sample, and the one after the last.
        frames: Whether each frame of ``hop`` samples holds speech itself, leaving out the hangover.
    """

    power: float
    start: int
    end: int
    frames: NDArray[np.bool_]
    hop: int

    @functools.cached_property
    def spoken(self) -> NDArray[np.intp]:
        """The first sample of each frame that holds speech."""
        return np.flatnonzero(self.frames) * self.hop


def speech_activity(audio: NDArray[np.float32], sample_rate: int) -> Activity:
    """Meter speech by ITU-T P.56 method B.

    The standard's thresholds are absolute, so they are set against the clip's peak, and a gain changes nothing but
    the level. The envelope is followed once a millisecond, which is ample for its 30 ms time constant.
    """
    top = float(max(audio.max(), -audio.min()))
    mean_square = float(power(audio))
    if mean_square == 0:
        raise ItemError("the speech is digital silence, so no level can be set against it")
    hop = sample_rate // 1000
    step = hop * _FRAMES_PER_PASS
    parts = (np.abs(audio[start : start + step]) for start in range(0, len(audio), step))
    rectified = np.concatenate([frame_sums(part, hop) for part in parts]) / (hop * top)
    decay = math.exp(-hop / (sample_rate * _TIME_CONSTANT_S))
    envelope = decaying_sums(decaying_sums(rectified.astype(np.float64), decay), decay) * (1 - decay) ** 2
    held = _held(envelope, round(_HANGOVER_S * sample_rate / hop) + 1)

    counts = len(held) - np.searchsorted(np.sort(held), _THRESHOLDS)
    reached = counts > 0
    thresholds_db = 20 * np.log10(_THRESHOLDS[reached])
    levels_db = 10 * np.log10(mean_square / top**2 * len(audio) / np.minimum(counts[reached] * hop, len(audio)))
    excess_db = levels_db - thresholds_db - _MARGIN_DB
    below = np.flatnonzero(excess_db <= 0)
    if not len(below) or below[0] == 0:
        # A lone click has no threshold 15.9 dB under its level; the highest one that it reaches is the nearest.
        level_db, threshold_db = levels_db[-1], thresholds_db[-1]
    else:
        upper = below[0]
        level_db = np.interp(0, excess_db[[upper, upper - 1]], levels_db[[upper, upper - 1]])
        threshold_db = level_db - _MARGIN_DB
    threshold = 10 ** (threshold_db / 20) * (1 - 1e-9)
    frames = envelope >= threshold
    first, last = np.flatnonzero(frames)[[0, -1]].tolist()
    # The edges are found to the sample, since a click in the noise may lie right on one. A frame's envelope is
    # that of the samples a frame and a half later: half for its middle, and half for each of the two filters.
    start = _crossing(envelope, first, first - 1, threshold) + 1.5
    end = _crossing(envelope, last, last + 1, threshold) + 1.5 + _HANGOVER_S * sample_rate / hop
    edges = min(max(round(start * hop) - 1, 0), max(len(audio) - hop, 0)), min(round(end * hop) - 1, len(audio))
    return Activity(float(10 ** (level_db / 10) * top**2), *edges, frames, hop)


def _held(envelope: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """The highest of the last ``count`` values, at each frame."""
    held, span = envelope.copy(), 1
    while step := min(span, count - span):
        held[step:] = np.maximum(held[step:], held[:-step])
        span += step
    return held


def _crossing(envelope: NDArray[np.float64], above: int, below: int, threshold: float) -> float:
    """Where the envelope meets the threshold between two neighbouring frames."""
    if not 0 <= below < len(envelope):
        return below
    return above + (below - above) * float((envelope[above] - threshold) / (envelope[above] - envelope[below]))


def frame_sums(values: NDArray[np.float32], hop: int) -> NDArray[np.float32]:
    """The sum of each run of ``hop`` values along the last axis. The last run may be shorter."""
    whole = values.shape[-1] // hop * hop
    sums: NDArray[np.float32] = np.einsum("...ij->...i", values[..., :whole].reshape(*values.shape[:-1], -1, hop))
    if whole == values.shape[-1]:
        return sums
    return np.concatenate([sums, values[..., whole:].sum(axis=-1, keepdims=True)], axis=-1)


def speech_reference(speech: NDArray[np.float32], activity: Activity, reference: str) -> tuple[float, slice]:
    """The speech power that an SNR refers to, and the samples over which the noise is measured against it."""
    if reference == "rms":
        return float(power(speech)), slice(0, len(speech))
    return activity.power, slice(activity.start, activity.end)


def ratio_db(numerator: float, denominator: float) -> float | None:
    """A ratio of powers in decibels; None where either is zero."""
    return 10 * math.log10(numerator / denominator) if numerator > 0 and denominator > 0 else None


def measure_snr_db(
    speech: NDArray[np.float32], noise: NDArray[np.float32], sample_rate: int, reference: str
) -> float | None:
    """The SNR of two stems; None if the noise is silent where it counts."""
    speech_power, interval = speech_reference(speech, speech_activity(speech, sample_rate), reference)
    return ratio_db(speech_power, float(power(noise[interval])))


def speech_band_advantage_db(speech: NDArray[np.float32], noise: NDArray[np.float32], sample_rate: int) -> float | None:
    """How much higher the SNR is within `SPEECH_BAND_HZ` than over all frequencies. Gains do not change it."""
    return ratio_db(speech_band_share(speech, sample_rate), speech_band_share(noise, sample_rate))


def power_spectrum(audio: NDArray[np.float32], sample_rate: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The frequencies of the long-term spectrum, and the energy at each, up to a constant factor."""
    size = 1 << (sample_rate // 8 - 1).bit_length()
    # The squares of these windows add up to one, so every sample counts alike.
    window = np.sin(np.pi * (np.arange(size) + 0.5) / size).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, size), size)[:: size // 2]
    parts = (scipy.fft.rfft(frames[start : start + 256] * window) for start in range(0, len(frames), 256))
    energy = sum((np.square(part.real) + np.square(part.imag)).sum(axis=0, dtype=np.float64) for part in parts)
    return scipy.fft.rfftfreq(size, 1 / sample_rate), np.asarray(energy)


def a_weighting_db(audio: NDArray[np.float32], sample_rate: int) -> float:
    """What the A-weighting of IEC 61672-1 adds to the level of a sound. It is far below 0 for a rumble."""
    frequencies_hz, energy = power_spectrum(audio, sample_rate)
    squares = np.append(frequencies_hz, 1000.0) ** 2
    weights = squares**4 / math.prod(squares + pole_hz**2 for pole_hz in (20.6, 20.6, 107.7, 737.9, 12194, 12194))
    return 10 * math.log10((energy * weights[:-1]).sum() / weights[-1] / energy.sum())


def speech_band_share(audio: NDArray[np.float32], sample_rate: int) -> float:
    """The share of the energy that lies within `SPEECH_BAND_HZ`; 0 for silence."""
    inside = 0.0
    size = min(_SPECTRUM_BLOCK, 1 << (len(audio) - 1).bit_length())
    low, high = (math.ceil(edge * size / sample_rate) for edge in SPEECH_BAND_HZ)
    for start in range(0, len(audio), 32 * size):
        part = audio[start : start + 32 * size]
        blocks = np.zeros(-(-len(part) // size) * size, np.float32)
        blocks[: len(part)] = part
        band = scipy.fft.rfft(blocks.reshape(-1, size))[:, low:high].view(np.float32)
        inside += float(np.vecdot(band, band).sum())
    whole = float(power(audio)) * len(audio)
    return 2 * inside / size / whole if whole else 0.0
