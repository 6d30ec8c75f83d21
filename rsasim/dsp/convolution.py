"""Batched linear convolution by overlap-save."""

from __future__ import annotations

from typing import Any

import scipy.fft
from array_api_compat import array_namespace, device, is_numpy_array

from rsasim.dsp.backend import Array

_MIN_BLOCK_BITS = 12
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
    fft = transforms_of(signals)
    past = responses.shape[-1] - 1
    if not past:
        return signals * responses
    length = signals.shape[-1] - past
    size = block_size(past, length)
    hop = size - past
    batch = tuple(signals.shape[:-1])
    result = xp.empty((*batch, length), dtype=signals.dtype, device=device(signals))
    stride = hop * max(2, _SAMPLES_PER_PASS // size)
    for first in range(0, length, stride):
        starts = range(first, min(first + stride, length), hop)
        parts = [signals[..., start : start + size] for start in starts]
        # torch has another algorithm for a lone transform, which is slow to plan and rounds differently from the
        # batched one. So there are always two blocks or more, and the response goes through with them.
        # Scaling it here spares the inverse transform a pass over every block.
        parts = [*(parts if len(parts) > 1 else 2 * parts), responses / size]
        blocks = xp.empty((*batch, len(parts), size), dtype=signals.dtype, device=device(signals))
        for index, part in enumerate(parts):
            blocks[..., index, : part.shape[-1]] = part
            if part.shape[-1] < size:
                blocks[..., index, part.shape[-1] :] = 0
        spectra = fft.rfft(blocks)
        del blocks
        blocks = fft.irfft(spectra[..., :-1, :] * spectra[..., -1:, :], n=size, norm="forward")
        for index, start in enumerate(starts):
            kept = min(hop, length - start)
            result[..., start : start + kept] = blocks[..., index, past : past + kept]
    return result


def transforms_of(signals: Array) -> Any:
    """The module with the Fourier transforms for an array. numpy's own take twice as long as scipy's."""
    if is_numpy_array(signals):
        return scipy.fft
    import torch

    return torch.fft


def block_size(past: int, length: int) -> int:
    """The power of two that needs the least work, the response's transform included. Larger ones leave the cache."""
    least = max(past.bit_length(), _MIN_BLOCK_BITS)
    bits = min(
        range(least, max(least, past.bit_length() + 2) + 1),
        key=lambda bits: (2 * max(-(-length // ((1 << bits) - past)), 2) + 1) * bits << bits,
    )
    return 1 << bits
