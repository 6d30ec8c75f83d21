"""Fixed filters."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray


def high_pass(signals: NDArray[Any], cutoff_hz: float, sample_rate: int, *, order: int) -> NDArray[np.float64]:
    """A causal Butterworth high-pass along the last axis."""
    from scipy.signal import sosfilt

    return np.asarray(sosfilt(_sections(cutoff_hz, sample_rate, order), signals))


@functools.lru_cache(maxsize=16)
def _sections(cutoff_hz: float, sample_rate: int, order: int) -> Any:
    from scipy.signal import butter

    return butter(order, cutoff_hz, "highpass", fs=sample_rate, output="sos")
