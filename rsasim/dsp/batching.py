"""Convolutions of unlike lengths, run together on a backend."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsasim.dsp.backend import Backend
from rsasim.dsp.convolution import convolve_valid
from rsasim.errors import RsasimError

_CPU_SAMPLES = 1 << 21
_GPU_SAMPLES = 1 << 22
_MOST_GPU_ROWS = 32


def convolve_all(
    signals: Sequence[NDArray[np.float32]], responses: Sequence[NDArray[np.float32]], backend: Backend
) -> list[NDArray[np.float32]]:
    """`convolve_valid` of each signal with its response. A result does not depend on which others were asked for."""
    is_cpu = backend.device == "cpu"
    buckets: dict[tuple[int, int], list[int]] = collections.defaultdict(list)
    for index, (signal, response) in enumerate(zip(signals, responses, strict=True)):
        taps, length = len(response), len(signal) - len(response) + 1
        # Padding gains a CPU nothing. A GPU is given a few shapes, each decided by the row alone.
        buckets[(taps, length) if is_cpu else (_rounded_up(taps), _rounded_up(length))].append(index)
    results: dict[int, NDArray[np.float32]] = {}
    with backend.repeatable(), contextlib.nullcontext() if is_cpu else _memory_explained(backend):
        for (taps, length), members in buckets.items():
            rows = max(1, min((_CPU_SAMPLES if is_cpu else _GPU_SAMPLES) // (taps + length), _MOST_GPU_ROWS))
            for batch in (members[first : first + rows] for first in range(0, len(members), rows)):
                dry, through = [signals[index] for index in batch], [responses[index] for index in batch]
                wet = _exact(dry, through, backend) if is_cpu else _padded(dry, through, (rows, taps, length), backend)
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


def _exact(signals: Sequence[Any], responses: Sequence[Any], backend: Backend) -> Any:
    stacked = (backend.array(np.stack(rows) if rows[1:] else rows[0][None]) for rows in (signals, responses))
    return backend.numpy(convolve_valid(*stacked))


def _padded(signals: Sequence[Any], responses: Sequence[Any], shape: tuple[int, int, int], backend: Backend) -> Any:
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
