"""The measures that are taken alike of field recordings and of simulated clips, so that their biases cancel."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsasim.dsp.audio import Audio
from rsasim.matching.cues import Cues, cues_of
from rsasim.matching.spectra import SPEECH_BANDS, Floats, Mask, in_octaves, smoothed_db, spectrogram

_SMOOTHING = 6
_QUIET, _LOUD = (0.05, 0.3), (0.7, 0.95)


@dataclasses.dataclass(frozen=True, eq=False)
class Measures:
    """The levels in each octave while the talker speaks, and the cues to the room.

    Attributes:
        floor_db: The level of the quiet moments, which are mostly noise.
        top_db: The level of the loud moments, which are mostly speech. The very loudest are left out.
        power: The mean square of speech and noise together.
    """

    floor_db: Floats
    top_db: Floats
    power: Floats
    cues: Cues

    @property
    def speech_db(self) -> float:
        """The level that the others are compared with, so that the recording's gain does not matter."""
        return float(self.top_db[SPEECH_BANDS].mean())

    @property
    def contrast_db(self) -> float:
        """How far the loud moments stand above the quiet ones, from 250 to 2000 Hz."""
        return self.speech_db - float(self.floor_db[SPEECH_BANDS].mean())


def measure(audio: Audio, is_spoken: Mask) -> Measures:
    """Measure some audio in the frames that lie within its utterances."""
    powers = spectrogram(audio - audio.mean())
    bands = in_octaves(powers)
    ranked_db = np.sort(smoothed_db(bands, _SMOOTHING)[is_spoken], axis=0)
    floor_db, top_db = (
        ranked_db[round(low * len(ranked_db)) : round(high * len(ranked_db))].mean(axis=0)
        for low, high in (_QUIET, _LOUD)
    )
    return Measures(floor_db, top_db, bands[is_spoken].mean(axis=0), cues_of(powers, is_spoken))


class Levels(NamedTuple):
    """The mean floor and top of some excerpts, against each one's own speech, and the variance of their contrast."""

    floor_db: Floats
    top_db: Floats
    contrast_variance: float

    @classmethod
    def of(cls, measured: Sequence[Measures]) -> Levels:
        """The levels of some excerpts."""
        floor_db, top_db = np.mean([np.array([each.floor_db, each.top_db]) - each.speech_db for each in measured], 0)
        return cls(floor_db, top_db, float(np.var([each.contrast_db for each in measured])))

    def undoing(self, before: Levels, after: Levels) -> Levels:
        """These levels as they were before a change, given what it did to other clips."""
        floor_db, top_db = (own + old - new for own, old, new in zip(self[:2], before[:2], after[:2], strict=True))
        return Levels(floor_db, top_db, self.contrast_variance)
