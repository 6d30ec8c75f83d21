"""The noise of field recordings, without their talkers' words."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter

from rsasim.core.keys import Key
from rsasim.dsp.audio import Audio, peak
from rsasim.io.save_audio import save_audio
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.pauses import pauses_in
from rsasim.matching.spectra import BANDS_HZ, Floats, decibels, filtered, in_octaves, smoothed_db, spectrogram
from rsasim.speech.silero import RATE

LONGEST_PIECE_S = 0.5
LEAST_PAUSE_S = 5.0
"""Fewer seconds of pauses than this are mostly breaths and the ends of words, and say little of the noise."""

_TRACK = 10 * RATE
_PAUSE_FOR_A_TRACK_S = 3.0
_MOST_TRACKS = 24
_FADE = 256
_MOST_RECOLOURING_DB = 8.0
_FINE_WINDOW = 1024


@dataclasses.dataclass(frozen=True, eq=False)
class Noise:
    """Ten seconds of noise for each of some recordings.

    Attributes:
        tracks: Each is as loud as the noise in its recording, if that recording's speech is at 0 dB.
        pause_s: How many seconds of pauses the tracks are made of. At 0 they hold no recorded sample, and are steady
            noise with the spectrum that was found under the speech.
        gains_db: The correction in each octave that the fit has found for their spectrum.
        babble_share, babble_voices: The share of the tracks' power that is a babble, and how many of the clean set's
            voices talk in it.
    """

    tracks: list[Audio]
    pause_s: float
    gains_db: Floats = dataclasses.field(default_factory=lambda: np.zeros(len(BANDS_HZ)))
    babble_share: float = 0.0
    babble_voices: int = 0

    @functools.cached_property
    def level_db(self) -> Floats:
        """The tracks' mean level in each octave."""
        return np.asarray(np.mean([decibels(bands.mean(axis=0)) for bands in self._bands], axis=0))

    @functools.cached_property
    def unsteadiness_db(self) -> Floats:
        """How far the quiet moments lie below that level."""
        quiet_db: Floats = np.mean([np.percentile(smoothed_db(bands, 6), 15, axis=0) for bands in self._bands], 0)
        return self.level_db - quiet_db

    @property
    def contents(self) -> str:
        """What the tracks hold, for someone who may want to share them."""
        babble = f"a babble of {self.babble_voices} voices from the clean speech"
        if self.babble_share == 1:
            return f"The noise is {babble}, with the spectrum of the field's noise. It holds no sound from the field."
        added = f" It is mixed with {babble}." if self.babble_share else ""
        if not self.pause_s:
            return (
                "The recordings have too few pauses, so the noise is synthetic. It is steady, and has the spectrum "
                f"that was found under the speech. It holds no sound from the field.{added}"
            )
        return (
            f"The noise is made of {self.pause_s:.0f} s of the recordings' pauses, in shuffled pieces of at most "
            f"{LONGEST_PIECE_S:g} s. The talkers' words were left out. It can hold their breaths, the end of an echo, "
            f"and scraps of other people's speech or of music.{added}"
        )

    def with_babble(self, babbles: Sequence[Audio], share: float, voices: int) -> Noise:
        """The noise with a share of its power replaced."""
        gains = np.float32((1 - share) ** 0.5), np.float32(share**0.5)
        tracks = [gains[0] * track + gains[1] * babble for track, babble in zip(self.tracks, babbles, strict=True)]
        return dataclasses.replace(self, tracks=tracks, babble_share=share, babble_voices=voices)

    def write(self, folder: Path) -> list[Path]:
        """Write the tracks with their gains. The files' names say nothing of the recordings, as they may be shared."""
        tracks = (filtered(track, self.gains_db) for track in self.tracks)
        return [
            save_audio(folder / f"noise-{number:02}.flac", track * np.float32(0.5 / peak(track)), RATE, float32=False)
            for number, track in enumerate(tracks, 1)
        ]

    @functools.cached_property
    def _bands(self) -> list[Floats]:
        return [in_octaves(spectrogram(track)) for track in self.tracks]


def noise_of(excerpts: Sequence[Excerpt], key: Key) -> Noise:
    """Take the noise from the pauses, or from under the speech if the pauses are too few."""
    pauses = [[pause * _to_unit_speech(each) for pause in pauses_in(each)] for each in excerpts]
    pause_s = sum(len(pause) for own in pauses for pause in own) / RATE
    chosen = np.unique(np.linspace(0, len(excerpts) - 1, _MOST_TRACKS).round().astype(int)).tolist()
    if pause_s < LEAST_PAUSE_S:
        return Noise([_steady(excerpts[index], key / index) for index in chosen], 0.0)
    floors_db = np.array([each.measures.floor_db - each.measures.speech_db for each in excerpts])
    return Noise([_joined(list(_pieces(index, pauses, floors_db)), key / index) for index in chosen], pause_s)


def _to_unit_speech(excerpt: Excerpt) -> np.float32:
    return np.float32(10 ** (-excerpt.measures.speech_db / 20))


def _pieces(index: int, pauses: Sequence[Sequence[Audio]], floors_db: Floats) -> Iterator[Audio]:
    """A recording's own pauses, and as many as it needs from the recordings whose noise is most like its own.

    Borrowed pauses get its spectrum. Otherwise the noise would jump at each join, and be harsher than the real one.
    """
    differences_db, length = floors_db[index] - floors_db, 0
    for donor in np.argsort(np.square(differences_db).sum(axis=1), kind="stable"):
        gains_db = differences_db[donor].clip(-_MOST_RECOLOURING_DB, _MOST_RECOLOURING_DB)
        for pause in pauses[donor]:
            padded = np.pad(pause, _FADE, "reflect")
            recoloured = filtered(padded - padded.mean(), gains_db)[_FADE:-_FADE]
            yield from np.array_split(recoloured, -(-len(pause) // round(LONGEST_PIECE_S * RATE)))
            length += len(pause)
        if length >= _PAUSE_FOR_A_TRACK_S * RATE:
            return


def _joined(pieces: Sequence[Audio], key: Key) -> Audio:
    """The pieces in a random order, again and again, faded into one another."""
    rng, fade = key.rng(), np.sin(np.linspace(0, np.pi / 2, _FADE, dtype=np.float32))
    track, at = np.zeros(_TRACK + 2 * RATE, np.float32), 0
    while at < _TRACK + _FADE:
        for index in rng.permutation(len(pieces)):
            piece = pieces[index].copy()
            piece[:_FADE] *= fade
            piece[-_FADE:] *= fade[::-1]
            track[at : at + len(piece)] += piece
            if (at := at + len(piece) - _FADE) >= _TRACK + _FADE:
                break
    return track[_FADE : _FADE + _TRACK]


def _steady(excerpt: Excerpt, key: Key) -> Audio:
    """Random noise with the spectrum of the quiet parts of a spectrogram, between the harmonics and the syllables."""
    powers = spectrogram(excerpt.audio * _to_unit_speech(excerpt), _FINE_WINDOW, _FINE_WINDOW // 4)
    around = uniform_filter(powers.astype(np.float64), (5, 3))
    is_quiet = around <= 2 * np.abs(np.percentile(around, 15, axis=0))
    spectrum = (powers * is_quiet).sum(axis=0) / is_quiet.sum(axis=0)
    spectrum[0] = 0
    gains = np.interp(scipy.fft.rfftfreq(_TRACK), scipy.fft.rfftfreq(_FINE_WINDOW), spectrum * len(spectrum)) ** 0.5
    return np.asarray(scipy.fft.irfft(scipy.fft.rfft(key.rng().standard_normal(_TRACK)) * gains), np.float32)
