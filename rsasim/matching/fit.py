"""The fit for one place. Each thing that is fitted disturbs the measures of the others, so they take turns."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import qmc

from rsasim.acoustics.statistical import RT60_LIMITS_S
from rsasim.core.keys import Key
from rsasim.core.settings import bounds
from rsasim.dsp.mixing import power
from rsasim.matching.coding import codec_for, has_frames, rhythm_of
from rsasim.matching.crowd import babble_like, ripple_in_gaps_db
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.levels_fit import first_snr_db, fit_levels
from rsasim.matching.measures import Levels, measure
from rsasim.matching.noise import Noise, noise_of
from rsasim.matching.room_fit import Box, RoomFit, acoustics_of, fit_room
from rsasim.matching.settings import Fitted, Line, Spread, line_of
from rsasim.matching.simulation import Simulated, Simulator
from rsasim.matching.spectra import BANDS_HZ, Mask, decibels

ROUNDS = ("levels", "levels", "room", "levels", "crowd", "codec", "levels", "room", "levels", "levels")
_CLIPS_FOR_LEVELS, _CLIPS_FOR_ROOM, _CLIPS_FOR_CROWD, _CLIPS_FOR_CODEC = 72, 330, 36, 16
# The share of the noise that is babble, and its number of voices. Each has more ripple than the one before.
_BABBLES = ((0.7, 6), (1.0, 6), (1.0, 3))
_LEAST_RIPPLE_DB = 0.15


@dataclasses.dataclass(frozen=True, eq=False)
class Fit:
    """A fitted place.

    Attributes:
        is_passed: Whether the line passes each octave.
        simulated: Clean clips that were rendered with the settings, but with no codec and no dropouts.
        unexplained_ripple_db: How much more ripple the field's gaps have than even a babble gives the simulation's.
        codec: The effect that stands in for the field's speech codec, if it has one.
    """

    settings: Fitted
    noise: Noise
    room: RoomFit
    is_passed: Mask
    simulated: list[Simulated]
    unexplained_ripple_db: float
    codec: str | None


class Fitter:
    """Adjusts a pipeline until the clean speech, rendered, measures as some field recordings do."""

    def __init__(self, field: Sequence[Excerpt], clean: Sequence[Excerpt], scratch: Path, key: Key) -> None:
        self._field, self._clean, self._key = field, clean, key
        self._measured = [each.measures for each in field]
        self._simulator = Simulator(clean, scratch, key / "simulation")
        self._noise = noise_of(field, key / "noise")
        self._settings = Fitted(first_snr_db(self._measured, self._noise), line=line_of(field))
        lowest_hz, self._bandwidth_hz = np.median([(each.lowest_hz, each.bandwidth_hz) for each in field], axis=0)
        bands_hz = np.array(BANDS_HZ)
        self._is_passed = (bands_hz * 2**0.25 > lowest_hz) & (bands_hz / 2**0.25 < self._bandwidth_hz)
        self._wanted = Levels.of(self._measured)
        self._found_codec: Line = {}
        self._rooms: list[RoomFit] = []
        self._unexplained_ripple_db = 0.0

    def fit(self, advance: Callable[[], object]) -> Fit:
        """Run the `ROUNDS`, and call ``advance`` after each."""
        for name in ROUNDS:
            getattr(self, f"_{name}")()
            advance()
        simulated = self._rendered(self._noise, _CLIPS_FOR_LEVELS)
        # The channel sets the level of a whole clip, and the field's was measured without its long pauses.
        pauses_db = np.mean([decibels(power(each.clip.audio) / each.measures.power.sum()) for each in simulated])
        line = line_of(self._field, self._found_codec, float(pauses_db))
        settings = dataclasses.replace(self._settings, line=line)
        return Fit(
            settings,
            self._noise,
            self._rooms[-1],
            self._is_passed,
            simulated,
            self._unexplained_ripple_db,
            next(iter(self._found_codec), None),
        )

    def _levels(self) -> None:
        simulated = self._rendered(self._noise, _CLIPS_FOR_LEVELS)
        self._settings, self._noise = fit_levels(self._wanted, simulated, self._settings, self._noise, self._is_passed)

    def _room(self) -> None:
        box = Box().around(self._rooms[-1].room, self._rooms[-1].uncertainty) if self._rooms else Box()
        rooms = box.at(qmc.Halton(2, seed=(self._key / "rooms" / len(self._rooms)).seed()).random(_CLIPS_FOR_ROOM))
        # The SNR varies more than the field's, so that its effect on the cues is learnt too.
        wider = Spread(self._settings.snr_db.mean, self._settings.snr_db.deviation + 2)
        trials = [
            dataclasses.replace(self._settings, snr_db=wider, rt60_s=Spread(rt60_s), c50_db=Spread(c50_db))
            for rt60_s, c50_db in map(acoustics_of, rooms)
        ]
        found = self._simulator.run(trials, self._noise, "room")
        cues = [each.measures.cues for each in found.values()]
        self._rooms.append(room := fit_room([each.cues for each in self._measured], box, rooms[list(found)], cues))
        self._settings = dataclasses.replace(self._settings, rt60_s=room.rt60_s, c50_db=room.c50_db)

    def _crowd(self) -> None:
        """Replace a share of the noise by babble, if the field's gaps have more ripple than the simulation's."""
        ripples_db = [ripple_in_gaps_db(each.audio, each.is_spoken) for each in self._field]
        chance_db = _LEAST_RIPPLE_DB + 2 * np.std(ripples_db) / len(ripples_db) ** 0.5
        wanted_db, own_db = float(np.mean(ripples_db)), self._ripple_db(self._noise)
        tried = [(own_db, self._noise)]
        rt60_s = self._settings.rt60_s.setting(RT60_LIMITS_S, 2)
        for share, voices in _BABBLES if wanted_db > own_db + chance_db else ():
            babbles = babble_like(self._noise.tracks, self._clean, voices, bounds(rt60_s)[0], self._key / "babble")
            noise = self._noise.with_babble(babbles, share, voices)
            tried.append((self._ripple_db(noise), noise))
            if tried[-1][0] > wanted_db:
                break
        # In a quiet room the gaps hold only reverberation, and babble would explain nothing.
        telling = [each for each in tried if each is tried[0] or each[0] > own_db + 2 * _LEAST_RIPPLE_DB]
        found_db, self._noise = min(telling, key=lambda each: abs(each[0] - wanted_db))
        self._unexplained_ripple_db = wanted_db - found_db

    def _codec(self) -> None:
        """Find the codec. It is too slow to render in every round, so its effect is taken out of the field's levels."""
        rhythms = [rhythm_of(each.utterance) for each in self._field]
        if has_frames(rhythms):
            plain = self._rendered(self._noise, _CLIPS_FOR_CODEC)
            self._found_codec, coded = codec_for(rhythms, self._bandwidth_hz, [each.clip for each in plain])
            after = [measure(audio, each.is_spoken) for audio, each in zip(coded, plain, strict=True)]
            self._wanted = self._wanted.undoing(Levels.of([each.measures for each in plain]), Levels.of(after))

    def _ripple_db(self, noise: Noise) -> float:
        simulated = self._rendered(noise, _CLIPS_FOR_CROWD)
        return float(np.mean([ripple_in_gaps_db(each.clip.audio, each.is_spoken) for each in simulated]))

    def _rendered(self, noise: Noise, count: int) -> list[Simulated]:
        return list(self._simulator.run([self._settings] * count, noise, "levels").values())
