"""Silero VAD, run from the ONNX file in its makers' package."""

from __future__ import annotations

import functools
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from rsasim.dsp.audio import Audio
from rsasim.errors import ConfigError
from rsasim.io.downloads import optional_library

RATE = 16000
FRAME = 512
"""The number of samples that each probability is about."""

_CONTEXT = 64
_MOST_FRAMES = 512


class Silero:
    """The detector for one stream of audio at 16 kHz. Its results do not depend on how the stream is cut up."""

    def __init__(self) -> None:
        self._session = _session(weights_path())
        self._state = [np.zeros((1, 1, 128), np.float32)] * 2
        self._pending = np.zeros(_CONTEXT, np.float32)

    def probabilities(self, audio: Audio) -> Audio:
        """The probability of speech in each frame that these samples complete."""
        samples = np.concatenate([self._pending, audio])
        count = (len(samples) - _CONTEXT) // FRAME
        self._pending = samples[count * FRAME :].copy()
        found = [np.zeros(0, np.float32)]
        for first in range(0, count, _MOST_FRAMES):
            part = samples[first * FRAME : min(first + _MOST_FRAMES, count) * FRAME + _CONTEXT]
            frames = np.lib.stride_tricks.sliding_window_view(part, _CONTEXT + FRAME)[::FRAME].copy()
            block, *self._state = self._session.run(None, {"input": frames, "h": self._state[0], "c": self._state[1]})
            found.append(block.ravel())
        return np.concatenate(found)


def weights_path() -> Path:
    """Where the model is. The package is found and not imported, since importing it would load torch."""
    package = importlib.util.find_spec("silero_vad")
    path = Path(package.origin).parent / "data/silero_vad_16k_sequence.onnx" if package and package.origin else None
    if path is None or not path.is_file():
        raise ConfigError(
            'Finding speech needs silero-vad 6.3 or later. In a clone of rsasim, run: pip install ".[vad]"'
        )
    return path


@functools.cache
def _session(path: Path) -> Any:
    runtime = optional_library("onnxruntime", "vad", "Silero VAD")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
