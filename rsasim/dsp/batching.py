"""Convolutions of unlike lengths, run together on a backend."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsasim.dsp.backend import Backend
from rsasim.dsp.convolution import block_size, convolve_valid, transforms_of
from rsasim.errors import RsasimError

_CPU_SAMPLES = 1 << 21
_GPU_SAMPLES = 1 << 22
_MOST_ROWS = 32


def convolve_all(
    signals: Sequence[NDArray[np.float32]], responses: Sequence[NDArray[np.float32]], backend: Backend
) -> list[NDArray[np.float32]]:
    """`convolve_valid` of each signal with its response. A result does not depend on which others were asked for."""
    is_cpu = backend.device == "cpu"
    buckets: dict[tuple[int, ...], list[int]] = collections.defaultdict(list)
    for index, (signal, response) in enumerate(zip(signals, responses, strict=True)):
        taps, length = len(response), len(signal) - len(response) + 1
        # On a CPU, rows need only share the size of their transforms. A GPU is given a few padded shapes.
        buckets[(block_size(taps - 1, length),) if is_cpu else (_rounded_up(taps), _rounded_up(length))].append(index)
    results: dict[int, NDArray[np.float32]] = {}
    with backend.repeatable(), contextlib.nullcontext() if is_cpu else _memory_explained(backend):
        for shape, members in buckets.items():
            longest = max(len(signals[index]) for index in members) if is_cpu else sum(shape)
            rows = max(1, min((_CPU_SAMPLES if is_cpu else _GPU_SAMPLES) // longest, _MOST_ROWS))
            for batch in (members[first : first + rows] for first in range(0, len(members), rows)):
                dry, through = [signals[index] for index in batch], [responses[index] for index in batch]
                wet = (
                    _on_cpu(dry, through, shape[0], backend)
                    if is_cpu
                    else _padded(dry, through, (rows, *shape), backend)
                )
                results.update(zip(batch, wet, strict=True))
    return [results[index] for index in range(len(signals))]


@contextlib.contextmanager
def _memory_explained(backend: Backend) -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError as error:
        raise RsasimError(
            f"device={backend.device} is out of memory. What was finished is kept: run again with fewer workers."
        ) from error


def _on_cpu(signals: Sequence[Any], responses: Sequence[Any], size: int, backend: Backend) -> Any:
    """Every block of every row in one transform each way, since planning a transform takes as long as six of them."""
    pairs = list(zip(signals, responses, strict=True))
    if max(map(len, signals)) > _CPU_SAMPLES // 2 or min(map(len, responses)) == 1:
        return [backend.numpy(convolve_valid(*(backend.array(row[None]) for row in pair)))[0] for pair in pairs]
    spans = [range(0, len(signal) - len(response) + 1, size - len(response) + 1) for signal, response in pairs]
    parts = [signal[start : start + size] for signal, starts in zip(signals, spans, strict=True) for start in starts]
    # As in `convolve_valid`, no transform is a lone one, and the responses carry the inverse's scale.
    parts = [*(parts if parts[1:] else 2 * parts), *(response / size for response in responses)]
    blocks = np.empty((len(parts), size), np.float32)
    for block, part in zip(blocks, parts, strict=True):
        block[: len(part)], block[len(part) :] = part, 0
    blocks = backend.array(blocks)
    fft = transforms_of(blocks)
    spectra = fft.rfft(blocks)
    ends = list(itertools.accumulate(map(len, spans)))
    for row, (starts, end) in enumerate(zip(spans, ends, strict=True)):
        spectra[end - len(starts) : end] *= spectra[row - len(pairs)]
    blocks = backend.numpy(fft.irfft(spectra[: -len(pairs)], n=size, norm="forward"))
    return [
        blocks[end - len(starts) : end, size - starts.step :].flatten()[: starts.stop]
        for starts, end in zip(spans, ends, strict=True)
    ]


def _padded(signals: Sequence[Any], responses: Sequence[Any], shape: tuple[int, ...], backend: Backend) -> Any:
    """A batch that always has all its rows, since a GPU's transforms may round differently with each batch size.

    Only the samples themselves cross to the device and back, in one transfer each way.
    """
    import torch

    rows, taps, length = shape
    pieces = backend.array(np.concatenate([*signals, *responses])).split([*map(len, [*signals, *responses])])
    dry, through = (torch.zeros(rows, size, device=backend.device) for size in (taps - 1 + length, taps))
    for row, (signal, response) in enumerate(zip(pieces, pieces[len(signals) :], strict=False)):
        dry[row, taps - len(response) :][: len(signal)] = signal
        through[row, : len(response)] = response
    wet = convolve_valid(dry, through)
    lengths = [len(signal) - len(response) + 1 for signal, response in zip(signals, responses, strict=True)]
    joined = backend.numpy(torch.cat([wet[row, :own] for row, own in enumerate(lengths)]))
    return np.split(joined, np.cumsum(lengths)[:-1])


def _rounded_up(count: int) -> int:
    """The next power of two; and from 2 ** 20 on, where memory counts, the next multiple of that."""
    return min(1 << (count - 1).bit_length(), -(-count >> 20) << 20)
