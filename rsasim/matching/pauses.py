"""The stretches of a recording in which its talker is surely silent."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from rsasim.channels.packets import bursts_in
from rsasim.dsp.audio import Audio
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.spectra import FRAMES_PER_S, HOP, Floats, Mask, smoothed_db, spectrogram

# Eleven bands from 190 to 3400 Hz, as bins of the spectrogram.
_EDGES = np.array([4, 7, 10, 14, 18, 23, 29, 37, 46, 56, 68, 82])
_LOUD = 0.55
_SURELY_SPEECH, _PERHAPS_SPEECH, _SURELY_NOT = 0.9, 0.45, 0.2
_GUARD_S, _GUARD_WHEN_LOUD_S = 0.056, 0.3
_SHORTEST_S, _LONGEST_TAIL_S = 0.12, 0.8
_TAIL_DB = 2.0


def pauses_in(excerpt: Excerpt) -> list[Audio]:
    """The audio of each pause, from when the last word has died away."""
    excess_db = _above_floor_db(excerpt.audio)
    is_pause = minimum_filter1d(_is_free_of_speech(excerpt.probability, excess_db), _around(_GUARD_S))
    found = []
    for start, end in bursts_in(is_pause):
        if start:
            tail_db = excess_db[
                start : min(end + round(_GUARD_S * FRAMES_PER_S), start + round(_LONGEST_TAIL_S * FRAMES_PER_S))
            ]
            start += np.argmax(tail_db <= tail_db.min() + _TAIL_DB)
        pause = excerpt.audio[start * HOP : end * HOP]
        if end - start >= _SHORTEST_S * FRAMES_PER_S and np.ptp(pause):
            found.append(pause)
    return found


def _is_free_of_speech(probability: Floats, excess_db: Floats) -> Mask:
    """The detector misses whole words in some noises, so the level has a say too.

    A sound that is nearly as loud as the talker counts as noise only if it is well away from any speech, and if the
    detector is sure of the speech in this recording.
    """
    is_speech = probability > 0.5
    loudness = excess_db / max(float(np.percentile(excess_db[is_speech], 85)), 1.0)
    is_free: Mask = (probability < _PERHAPS_SPEECH) & (loudness < _LOUD)
    if np.median(probability[is_speech]) > _SURELY_SPEECH:
        is_free |= maximum_filter1d(probability, _around(_GUARD_WHEN_LOUD_S)) < _SURELY_NOT
    return is_free


def _above_floor_db(audio: Audio) -> Floats:
    """How far each frame stands above the quiet frames, in the half of the bands where it does so most."""
    levels_db = smoothed_db(np.add.reduceat(spectrogram(audio)[:, : _EDGES[-1]], _EDGES[:-1], axis=1), 10)
    excess_db = np.sort(levels_db - np.percentile(levels_db, 15, axis=0), axis=1)
    return np.asarray(excess_db[:, len(_EDGES) // 2 - 1 :].mean(axis=1))


def _around(reach_s: float) -> int:
    return 2 * round(reach_s * FRAMES_PER_S) + 1
