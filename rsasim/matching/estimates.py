"""What is estimated of each recording, and of many together. docs/match.md says what each key means."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from rsasim.io.json import to_jsonable
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.fit import Fit
from rsasim.matching.measures import Levels, Measures
from rsasim.matching.spectra import Floats, Mask, decibels, in_octaves, spectrogram

_MOST_NOISE_SHARE = 0.95
DECIMALS = {
    "snr_db": 1,
    "band_snr_db": 1,
    "rt60_s": 2,
    "c50_db": 1,
    "bandwidth_hz": 0,
    "colour_db": 1,
    "level_dbfs": 1,
    "clipped_share": 4,
    "dropout_share": 4,
}
"""The estimates, and how finely each is given."""


class Estimates(TypedDict):
    """A list has a value for each octave from 125 to 8000 Hz, or None for one that the line does not pass."""

    snr_db: float
    band_snr_db: list[float | None]
    rt60_s: float
    c50_db: float
    bandwidth_hz: float
    colour_db: list[float | None]
    level_dbfs: float
    clipped_share: float
    dropout_share: float


class Recording(Estimates):
    """The estimates of one recording. ``speech_s`` is how much of its speech they rest on."""

    id: str
    place: str
    speech_s: float


class Summary(Estimates):
    """The medians of some recordings. ``spread`` has the 10th and the 90th percentile of each."""

    spread: dict[str, Any]


@dataclasses.dataclass(frozen=True, eq=False)
class SnrMeter:
    """Reads the SNR of any recording from its floor. It is calibrated on simulated clips, whose true SNR is known.

    Attributes:
        above_floor_db: How far the mean power of this place's noise lies above the floor, in each octave.
    """

    is_passed: Mask
    above_floor_db: Floats
    bias_db: float = 0.0

    @classmethod
    def calibrated(cls, fit: Fit) -> SnrMeter:
        """The meter for a place. Its SNR is that of the octaves which the line passes."""
        noises = np.array([each.noise_power for each in fit.simulated])
        meter = cls(fit.is_passed, np.median(decibels(noises) - [each.measures.floor_db for each in fit.simulated], 0))
        errors_db = []
        for each, noise in zip(fit.simulated, noises, strict=True):
            speech = in_octaves(spectrogram(each.clip.stems["speech"])).mean(axis=0)
            passed_db = decibels(speech @ fit.is_passed / speech.sum() * noise.sum() / (noise @ fit.is_passed))
            errors_db.append((each.clip.measured["snr_db"] or 0.0) + passed_db - meter.snr_db(each.measures))
        return dataclasses.replace(meter, bias_db=float(np.median(errors_db)))

    def snr_db(self, measures: Measures) -> float:
        """The active speech level against the noise."""
        speech, noise = self._parts(measures)
        return float(decibels(speech[1:] @ self.is_passed[1:] / (noise @ self.is_passed))) + self.bias_db

    def band_snr_db(self, measures: Measures) -> Floats:
        """The same in each octave from 125 Hz. It is NaN in one that the line does not pass."""
        return np.where(self.is_passed, decibels(np.divide(*self._parts(measures))) + self.bias_db, np.nan)[1:]

    def _parts(self, measures: Measures) -> tuple[Floats, Floats]:
        noise = np.minimum(10 ** ((measures.floor_db + self.above_floor_db) / 10), _MOST_NOISE_SHARE * measures.power)
        return measures.power - noise, noise


def estimates_of(field: Sequence[Excerpt], fit: Fit, meter: SnrMeter) -> list[Estimates]:
    """The estimates of each excerpt of a place."""
    usual_db, found = Levels.of([each.measures for each in field]).top_db, []
    for each, (rt60_s, c50_db) in zip(field, fit.room.own, strict=True):
        own_db = (each.measures.top_db - each.measures.speech_db - usual_db)[1:]
        estimates: Estimates = {
            "snr_db": meter.snr_db(each.measures),
            "band_snr_db": to_jsonable(meter.band_snr_db(each.measures)),
            "rt60_s": rt60_s,
            "c50_db": c50_db,
            "bandwidth_hz": each.bandwidth_hz,
            "colour_db": to_jsonable(np.where(fit.is_passed[1:], own_db + fit.settings.colour_db, np.nan)),
            "level_dbfs": each.level_dbfs,
            "clipped_share": each.clipped_share,
            "dropout_share": each.dropouts.share,
        }
        found.append(estimates)
    return found


def recordings_of(field: Sequence[Excerpt], estimates: Sequence[Estimates], place: str) -> list[Recording]:
    """A row for each recording. That of a long recording has the medians of its excerpts."""
    indices: dict[str, list[int]] = {}
    for index, each in enumerate(field):
        indices.setdefault(each.clip.id, []).append(index)
    return [
        {
            "id": id,
            "place": place,
            "speech_s": round(sum(field[index].speech_s for index in own), 1),
            **_percentile([estimates[index] for index in own], 50),
        }
        for id, own in indices.items()
    ]


def summary_of(estimates: Sequence[Estimates]) -> Summary:
    """The medians of some excerpts, and their spread."""
    ends: list[Any] = [_percentile(estimates, percent) for percent in (10, 90)]
    return {**_percentile(estimates, 50), "spread": {name: [end[name] for end in ends] for name in DECIMALS}}


def _percentile(rows: Sequence[Any], percent: int) -> Estimates:
    def of(values: Sequence[float | None], decimals: int) -> float | None:
        known = [value for value in values if value is not None]
        return round(float(np.percentile(known, percent)), decimals) + 0.0 if known else None

    found: Any = {}
    for name, decimals in DECIMALS.items():
        values = [row[name] for row in rows]
        is_list = isinstance(values[0], list)
        found[name] = [of(own, decimals) for own in zip(*values, strict=True)] if is_list else of(values, decimals)
    estimates: Estimates = found
    return estimates
