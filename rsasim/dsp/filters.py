"""Filters: a high-pass, octave bands and the minimum phase."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray


def high_pass(signals: NDArray[Any], cutoff_hz: float, sample_rate: int, *, order: int) -> NDArray[np.float64]:
    """A causal Butterworth high-pass along the last axis."""
    from scipy.signal import sosfilt

    return np.asarray(sosfilt(_sections(cutoff_hz, sample_rate, order), signals))


@functools.lru_cache(maxsize=16)
def _sections(cutoff_hz: float, sample_rate: int, order: int) -> Any:
    from scipy.signal import butter

    return butter(order, cutoff_hz, "highpass", fs=sample_rate, output="sos")


def octave_weights(centres_hz: NDArray[np.float64], size: int, sample_rate: int) -> NDArray[np.float64]:
    """Overlapping octaves that sum to one, as ``(octave, bin)`` of a real transform of this size."""
    frequencies_hz = np.clip(scipy.fft.rfftfreq(size, 1 / sample_rate), centres_hz[0], centres_hz[-1])
    apart = np.abs(np.log2(frequencies_hz) - np.log2(centres_hz)[:, None])
    return np.asarray(np.cos(np.pi / 2 * np.minimum(apart, 1)) ** 2)


def minimum_phase_log(log_magnitude: NDArray[Any]) -> NDArray[Any]:
    """The complex logarithm of the spectrum that has this magnitude and comes earliest, by folding the cepstrum."""
    half = log_magnitude.shape[-1] - 1
    cepstrum = scipy.fft.irfft(log_magnitude)
    cepstrum[..., 1:half] *= 2
    cepstrum[..., half + 1 :] = 0
    return np.asarray(scipy.fft.rfft(cepstrum))
