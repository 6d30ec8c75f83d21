"""What a recorder or a line has done to a recording: its bandwidth, its clipping and its dropouts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from rsasim.channels.packets import bursts_in
from rsasim.dsp.audio import Audio
from rsasim.dsp.levels import frame_sums, power_spectrum
from rsasim.matching.spectra import Floats
from rsasim.speech.silero import RATE

_CLIFF_DB, _CLIFF_HZ, _EDGE_DB = 20.0, 400.0, 10.0
_BASS_HZ = 130
_HOP = 32
_SILENT = 1e-4
_SHORTEST_DROPOUT_S, _LONGEST_DROPOUT_S = 0.008, 0.25
_EDGE_S, _EDGE_RATIO = 0.006, 0.02


class Dropouts(NamedTuple):
    """The share of the time that is lost, and the number of gaps in a second."""

    share: float
    per_s: float


def band_hz(audio: Audio) -> tuple[float, float]:
    """The lowest and the highest frequency that a line has passed. If it cut none, they are 0 and 8000 Hz."""
    hertz, energy = power_spectrum(audio - audio.mean(), RATE)
    level_db = 10 * np.log10(uniform_filter1d(energy, 9) + 1e-12 * energy.max())
    return _lower_edge_hz(hertz, level_db), _upper_edge_hz(hertz, level_db)


def _lower_edge_hz(hertz: Floats, level_db: Floats) -> float:
    """A telephone leaves nothing of the lowest voices, nor of the rumble that every place has."""
    passed_db = level_db[(hertz > 300) & (hertz < 1000)].mean()
    if level_db[hertz < _BASS_HZ].max() > passed_db - _CLIFF_DB:
        return 0.0
    return float(hertz[np.argmax(level_db >= passed_db - _EDGE_DB / 2)])


def _upper_edge_hz(hertz: Floats, level_db: Floats) -> float:
    """The frequency above which the spectrum falls off a cliff, and never recovers."""
    above_db = np.maximum.accumulate(level_db[::-1])[::-1]
    width = round(_CLIFF_HZ / hertz[1])
    edges = np.arange(round(1000 / hertz[1]), len(hertz) - width - 4, 4)
    below_db = np.array([np.median(level_db[edge - 2 * width : edge]) for edge in edges])
    steepest = int(np.argmax(below_db - above_db[edges + width]))
    if below_db[steepest] - above_db[edges[steepest] + width] < _CLIFF_DB:
        return RATE / 2
    passed_db = np.median(level_db[round(0.7 * edges[steepest]) : round(0.95 * edges[steepest])])
    return float(hertz[np.flatnonzero(above_db >= passed_db - _EDGE_DB)[-1]])


def clipped_share(audio: Audio) -> float:
    """The share of the samples that are clipped.

    Unclipped sound has ever fewer samples towards its peak. Clipping piles them up there, and a codec only blurs the
    pile. So the pile is what a histogram of the magnitudes has above its last trough.
    """
    magnitudes = np.abs(audio)
    counts, _ = np.histogram(magnitudes, 24, (0, float(np.quantile(magnitudes, 0.9998))))
    upper = counts[8:]
    excess = upper - np.minimum.accumulate(upper)
    # The counts of nearby samples are far from independent, so a pile must be several times the usual scatter.
    is_pile = (excess > 6 * np.sqrt(upper)) & (excess > 0.3 * upper)
    if not is_pile.any():
        return 0.0
    trough = int(np.argmin(upper[: np.flatnonzero(is_pile)[0]]))
    return float(np.maximum(upper[trough:] - upper[trough] / 2, 0).sum() / len(audio))


def without_silence(audio: Audio) -> tuple[Audio, Dropouts]:
    """The audio with its dropouts cut out, and with the digital silence of padding or of a noise gate cut short.

    A dropout is a short silence that interrupts the sound abruptly. Left in, it would pass for a very quiet place and
    for a room that has no reverberation.
    """
    audio = np.trim_zeros(audio)
    energy = frame_sums(np.square(np.diff(audio, prepend=audio[:1])), _HOP)
    # Against the quieter sound and not the speech, since a clean recording's pauses are no dropouts.
    usual = float(np.percentile(energy[energy > 0], 40))
    per_s, is_kept, lost = RATE / _HOP, np.ones(len(energy), bool), []
    edge = round(_EDGE_S * per_s)
    for start, end in bursts_in(energy <= _SILENT * usual):
        sides = energy[max(start - edge, 0) : start], energy[end : end + edge]
        is_abrupt = all(len(side) and side.max() > _EDGE_RATIO * usual for side in sides)
        if is_abrupt and _SHORTEST_DROPOUT_S <= (end - start) / per_s <= _LONGEST_DROPOUT_S:
            lost.append(end - start + 1)
            is_kept[start - 1 : end + 1] = False
        elif not energy[start:end].any():
            is_kept[start + round(_LONGEST_DROPOUT_S * per_s) : end] = False
    dropouts = Dropouts(float(sum(lost) / len(energy)), len(lost) / len(energy) * per_s)
    return audio[np.repeat(is_kept, _HOP)[: len(audio)]], dropouts
