"""Voices in the background. A detector takes them for the talker, so the pauses hold too little of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import oaconvolve

from rsasim.acoustics.statistical import C50_LIMITS_DB, StatisticalRoom, clarity_db
from rsasim.core.keys import Key
from rsasim.dsp.audio import Audio
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.spectra import (
    HOP,
    Floats,
    Mask,
    decibels,
    filtered,
    in_octaves,
    spectrogram,
)
from rsasim.speech.silero import RATE

_QUIET_PERCENT = 30
_FINE_WINDOW, _HARMONICS = 768, slice(14, 96)


def ripple_in_gaps_db(audio: Audio, is_spoken: Mask) -> float:
    """How far the fine structure of the spectrum varies in the quiet moments.

    Any steady noise gives about 5.4 dB. Voices give more, because their harmonics come and go.
    """
    levels_db = decibels(spectrogram(audio, _FINE_WINDOW, 2 * HOP)[:, _HARMONICS][is_spoken[::2]])
    loudness_db = levels_db.mean(axis=1)
    quiet_db = levels_db[loudness_db <= np.percentile(loudness_db, _QUIET_PERCENT)]
    quiet_db -= quiet_db.mean(axis=0)
    return float((quiet_db - uniform_filter1d(quiet_db, 15, axis=1)).std())


def babble_like(tracks: Sequence[Audio], clean: Sequence[Excerpt], voices: int, rt60_s: float, key: Key) -> list[Audio]:
    """For each track, a babble of the clean set's voices that has its length, its level and its spectrum."""
    spoken = (each.audio[np.repeat(each.probability > 0.5, HOP)[: len(each.audio)]] for each in clean)
    speech = np.concatenate([audio / audio.std() for audio in spoken])
    room, babbles = StatisticalRoom(rt60_s=rt60_s, c50_db=min(clarity_db(rt60_s, 0), C50_LIMITS_DB[1])), []
    for index, track in enumerate(tracks):
        place = room.plan(key / index, RATE)
        (response,) = room.responses(place, [place["talker"]], RATE)
        starts = (key / index / "voices").rng().integers(len(speech), size=voices)
        talking = speech.take(starts[:, None] + np.arange(len(track) + len(response) - 1), mode="wrap")
        babble = oaconvolve(talking.sum(axis=0), response, "valid")
        # The gains are joined smoothly between the octaves, so one pass leaves a part of the difference.
        for _ in range(3):
            babble = filtered(babble, _octaves_db(track) - _octaves_db(babble))
        babbles.append(babble)
    return babbles


def _octaves_db(audio: Audio) -> Floats:
    return decibels(in_octaves(spectrogram(audio)).mean(axis=0))
