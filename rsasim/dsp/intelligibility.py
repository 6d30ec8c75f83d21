"""How well a person would understand noisy speech."""

from __future__ import annotations

import itertools
import warnings

import numpy as np

from rsasim.dsp.audio import Audio

# pystoi holds thirty copies of each frame, so long clips go through in parts.
_PART_S = 60
_SHORTEST_STOI_S = 0.4
_STOI_OF_TOO_LITTLE = 1e-5


def stoi(heard: Audio, speech: Audio, sample_rate: int) -> float | None:
    """Short-time objective intelligibility (Taal et al., 2011). None with under about 0.4 s of speech."""
    import pystoi

    if len(speech) < _SHORTEST_STOI_S * sample_rate:
        return None
    if heard is speech:
        return 1.0
    edges = np.linspace(0, len(speech), -(-len(speech) // (_PART_S * sample_rate)) + 1).astype(int)
    parts = [slice(*pair) for pair in itertools.pairwise(edges)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Not enough STFT frames")
        values = [pystoi.stoi(speech[part], heard[part], sample_rate) for part in parts if speech[part].any()]
    values = [value for value in values if value != _STOI_OF_TOO_LITTLE]
    return float(np.mean(values)) if values else None
