"""Batched linear convolution by overlap-save."""

from __future__ import annotations

from typing import Any

import scipy.fft
from array_api_compat import array_namespace, device, is_numpy_array, is_torch_array

from rsasim.dsp.backend import Array

_MIN_BLOCK = 4096
_SAMPLES_PER_PASS = 1 << 20


def convolve_valid(signals: Array, responses: Array) -> Array:
    """Convolve each signal with its response, keeping the part in which the response lies wholly over the signal.

    The first ``taps - 1`` samples of a signal are its past: zeros for a source that starts from rest, or earlier
    sound for one that is already reverberant. Nothing wraps around. On a CPU, a row's result is the same to the bit
    whatever else is in the batch.

    Args:
        signals: Shape ``(..., taps - 1 + time)``.
        responses: Shape ``(..., taps)``, with the same leading axes.

    Returns:
        Shape ``(..., time)``.
    """
    xp = array_namespace(signals, responses)
    if signals.ndim > 1 and is_torch_array(signals) and signals.device.type == "cpu":
        # torch's CPU FFT picks its algorithm, and so its rounding, by the size of the batch. A row's blocks
        # still go through together, which is where the speed comes from.
        return xp.stack([convolve_valid(*row) for row in zip(signals, responses, strict=True)])

    # numpy's own FFT works in double precision, at a third of scipy's speed.
    fft: Any = scipy.fft if is_numpy_array(signals) else xp.fft
    past = responses.shape[-1] - 1
    length = signals.shape[-1] - past
    size = _block_size(past, length)
    hop = size - past
    batch = tuple(signals.shape[:-1])
    spectra = fft.rfft(responses, n=size)[..., None, :]
    result = xp.empty((*batch, length), dtype=signals.dtype, device=device(signals))
    stride = hop * max(1, _SAMPLES_PER_PASS // size)
    for first in range(0, length, stride):
        starts = range(first, min(first + stride, length), hop)
        blocks = xp.zeros((*batch, len(starts), size), dtype=signals.dtype, device=device(signals))
        for index, start in enumerate(starts):
            part = signals[..., start : start + size]
            blocks[..., index, : part.shape[-1]] = part
        product = fft.rfft(blocks)
        product *= spectra
        blocks = fft.irfft(product, n=size)
        for index, start in enumerate(starts):
            kept = min(hop, length - start)
            result[..., start : start + kept] = blocks[..., index, past : past + kept]
    return result


def _block_size(past: int, length: int) -> int:
    """The power of two that transforms the fewest samples, counting the response's own transform."""
    least = max(_MIN_BLOCK, 1 << past.bit_length())
    return min(
        (least << doubling for doubling in range(4)),
        key=lambda size: (2 * -(-length // (size - past)) + 1) * size * size.bit_length(),
    )
