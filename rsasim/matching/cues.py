"""The cues to reverberation in noisy speech.

Speech can stop abruptly, and reverberation cannot. So the steepest falls that follow loud moments trace the room's
decay curve, until they reach the noise. The rises before those moments depend more on the talker than on the room,
which lets the fit tell the two apart. No cue is read as a time or a clarity here. Each is compared with its value in
simulated rooms.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.ndimage import maximum_filter1d

from rsasim.matching.spectra import Floats, Mask, decibels, smoothed_db

# Sixteen narrow bands from 190 to 3400 Hz, as bins of the spectrogram, in three groups.
_EDGES = np.array([5, 8, 11, 14, 17, 20, 24, 28, 32, 37, 42, 48, 54, 61, 68, 75, 82])
_GROUPS = (slice(0, 4), slice(4, 10), slice(10, 16))
_LAGS = (3, 6, 12, 20, 32)
_SHOWN_LAG = 12
_LOUD_DB = 10.0
_PITCH_BINS, _HIGHEST_PITCH = slice(4, 100), 20


class Cues(NamedTuple):
    """What one excerpt shows of its room.

    Attributes:
        ranges_db: How far the speech stands above the noise in each group of bands. It limits every fall.
        values: The falls, the rises, the flutter within the bands, and the strength of the harmonics.
        fall_db: The steepest falls in a tenth of a second, which stand for all the cues on the page.
        lingering_db: How much less steep the falls are than the rises.
    """

    ranges_db: Floats
    values: Floats
    fall_db: float
    lingering_db: float


def cues_of(powers: Floats, is_spoken: Mask) -> Cues:
    """The cues in the spoken frames of a spectrogram."""
    bands = np.add.reduceat(powers[:, : _EDGES[-1]], _EDGES[:-1], axis=1)
    levels_db = smoothed_db(bands, 3)
    floor_db, top_db = np.percentile(levels_db[is_spoken], [10, 96], axis=0)
    is_loud = is_spoken[:, None] & (levels_db >= top_db - np.minimum(_LOUD_DB, (top_db - floor_db) / 2))
    changes = np.array([list(_changes(levels_db[:, group], is_loud[:, group])) for group in _GROUPS])
    flutter = [_flutter(decibels(bands[:, group]), levels_db[:, group], is_spoken) for group in _GROUPS]
    return Cues(
        np.array([(top_db - floor_db)[group].mean() for group in _GROUPS]),
        np.concatenate([changes.ravel(), *flutter, _harmonics(powers, is_spoken)]),
        -float(changes[:, _LAGS.index(_SHOWN_LAG), :2].mean()),
        float((changes[:, :3, :2] - changes[:, len(_LAGS) : len(_LAGS) + 3, :2]).mean()),
    )


def _changes(levels_db: Floats, is_loud: Mask) -> Iterator[list[float]]:
    """How much lower the level is at each lag after a loud moment, and then before it. Three quantiles each."""
    frames, bands = np.nonzero(is_loud)
    # After a long lag the sound must have stayed away, and not merely be in a dip.
    held_db = maximum_filter1d(levels_db, 5, axis=0)
    for lag in (*_LAGS, *(-lag for lag in _LAGS)):
        later = (held_db if abs(lag) >= _SHOWN_LAG else levels_db).take(frames + lag, axis=0, mode="clip")
        changes = np.sort(later[np.arange(len(bands)), bands] - levels_db[frames, bands])
        count = len(changes)
        parts = ((0, count // 20), (count // 20, count // 5), (count // 5, count // 2))
        yield [changes[start : end + 1].mean() for start, end in parts]


def _flutter(raw_db: Floats, levels_db: Floats, is_spoken: Mask) -> Floats:
    """How fast loud speech changes, in all and in each band alone. Reflections make the bands vary independently."""
    level_db = levels_db.mean(axis=1)
    steps = (raw_db[2:] - raw_db[:-2])[(is_spoken & (level_db >= np.median(level_db[is_spoken])))[1:-1]]
    return np.array([np.abs(steps).mean(), np.abs(steps - steps.mean(axis=1, keepdims=True)).mean()])


def _harmonics(powers: Floats, is_spoken: Mask) -> Floats:
    """The cepstral peak of the loudest frames, and the rest of their cepstrum. Reflections fill in the harmonics."""
    energy = powers[:, _EDGES[0] : _EDGES[-1]].sum(axis=1)
    spectra = np.log(powers[is_spoken & (energy >= np.percentile(energy[is_spoken], 70)), _PITCH_BINS])
    width = spectra.shape[1]
    centred = (spectra - spectra.mean(axis=1, keepdims=True)) * np.hanning(width)
    cepstra = np.abs(scipy.fft.rfft(centred, 2 * width))[:, _HIGHEST_PITCH:]
    return np.array([cepstra.max(axis=1).mean(), np.median(cepstra, axis=1).mean()])
