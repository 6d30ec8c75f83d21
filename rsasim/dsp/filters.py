"""Filters: a high-pass, a decaying sum, octave bands and the minimum phase.

Every scene needs the first two. scipy.signal has them, but it takes longer to import than all of rsasim.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

_BLOCK = 32
# BLAS computes a product of this size in one thread, so its rounding does not depend on the number of cores.
_BLOCKS_AT_ONCE = 128
_NEGLIGIBLE = 1e-20


def decaying_sums(values: NDArray[Any], factor: Any) -> NDArray[Any]:
    """``y[n] = values[n] + factor * y[n - 1]`` along the first axis. The factor is under 1 in size.

    Each pass doubles the stretch of the past that a sum holds, so a few passes take the place of the loop.
    """
    sums, span, size = values.copy(), 1, float(np.abs(factor).max(initial=0))
    while span < len(sums) and size > _NEGLIGIBLE:
        sums[span:] += factor * sums[:-span]
        factor, size, span = factor * factor, size * size, 2 * span
    return sums


def high_pass(signal: NDArray[Any], cutoff_hz: float, sample_rate: int, *, order: int) -> NDArray[np.float64]:
    """A causal Butterworth high-pass of an even order.

    A block of output is one matrix product of the block's input and of what earlier input has left in each pole.
    """
    to_poles, decays, to_output = _block_filter(cutoff_hz, sample_rate, order)
    whole, rest = divmod(len(signal), _BLOCK)
    tiles = np.zeros((whole // _BLOCKS_AT_ONCE + 1, _BLOCKS_AT_ONCE, _BLOCK + order))
    blocks = tiles.reshape(-1, _BLOCK + order)
    blocks[:whole, :_BLOCK] = signal[: whole * _BLOCK].reshape(whole, _BLOCK)
    blocks[whole, :rest] = signal[whole * _BLOCK :]
    added = (tiles[..., :_BLOCK] @ to_poles).reshape(-1, order).view(complex)
    for pole, decay in enumerate(decays):
        blocks[1:, _BLOCK:].view(complex)[:, pole] = decaying_sums(added[:-1, pole], decay)
    return np.asarray(tiles @ to_output).reshape(-1)[: len(signal)]


@functools.lru_cache(maxsize=16)
def _block_filter(cutoff_hz: float, sample_rate: int, order: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """What a block adds to each upper pole, each one's decay over a block, and the matrix that gives the output."""
    analogue = -math.tan(math.pi * cutoff_hz / sample_rate) * np.exp(
        1j * np.pi * np.arange(1 - order, order, 2) / order / 2
    )
    # The bilinear transform puts the poles close to 1, so they are kept as their distances from it.
    offsets, gain = 2 * analogue / (1 - analogue), float(1 / np.prod(1 - analogue).real)
    residues = gain * offsets**order / np.prod(offsets[:, None] - offsets + np.eye(order), axis=1)
    powers = (1 + offsets[: order // 2]) ** np.arange(_BLOCK + 1)[:, None]
    ringing = 2 * residues[: order // 2] * powers[:-1]
    response = np.append(gain, ringing.real.sum(axis=1))
    within = np.triu(response[np.abs(np.arange(_BLOCK) - np.arange(_BLOCK)[:, None])])
    to_poles = np.ascontiguousarray(powers[-2::-1]).view(float)
    return to_poles, powers[-1], np.vstack([within, ringing.conj().view(float).T])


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
