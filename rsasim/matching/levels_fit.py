"""One step of the SNR, the speech's colour and the noise's spectrum towards the levels of the field recordings."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from rsasim.acoustics.statistical import MOST_COLOUR_DB
from rsasim.matching.measures import Levels, Measures
from rsasim.matching.noise import Noise
from rsasim.matching.settings import SNR_LIMITS_DB, Fitted, Spread
from rsasim.matching.simulation import Simulated
from rsasim.matching.spectra import SPEECH_BANDS, Floats, Mask, decibels, in_octaves, spectrogram

_SMOOTHNESS = 0.05
_MOST_NOISE_GAIN_DB = 10.0
_PULL, _MOST_PULL_DB = 0.2, 1.0
_MOST_SNR_STEP_DB, _MOST_SNR_DEVIATION_DB = 6.0, 10.0
# The floor of a noise that comes and goes says little of its power. These are dB from its mean down to its floor.
_STEADY_DB, UNSTEADY_DB = 7.0, 13.0


def first_snr_db(field: Sequence[Measures], noise: Noise) -> Spread:
    """Where the fit starts."""
    noise_db = np.mean([decibels(np.square(track).mean()) for track in noise.tracks])
    speech_db = np.mean([decibels((10 ** (each.top_db[1:] / 10)).sum()) - each.speech_db for each in field])
    return Spread(float(np.clip(speech_db - noise_db - 2, *SNR_LIMITS_DB)), 2.0)


def fit_levels(
    field: Levels, simulated: Sequence[Simulated], settings: Fitted, noise: Noise, is_passed: Mask
) -> tuple[Fitted, Noise]:
    """Settings and noise that bring the quiet and the loud levels nearer, in the octaves that the line passes."""
    own = Levels.of([each.measures for each in simulated])
    top_error, floor_error = field.top_db - own.top_db, field.floor_db - own.floor_db
    powers = np.array([each.noise_power / 10 ** (each.measures.speech_db / 10) for each in simulated])
    noise_db = decibels(powers).mean(axis=0)
    # The share of a level that is noise says how far that level follows the noise, and how far the speech.
    in_top = np.minimum(10 ** ((noise_db - own.top_db) / 10), 1)
    in_floor = np.clip(10 ** ((noise_db - own.floor_db) / 10), 0.4, 1)
    by_floor = (floor_error - (1 - in_floor) * top_error) / in_floor
    trust = np.interp(noise.unsteadiness_db, (_STEADY_DB, UNSTEADY_DB), (1, 0)) if noise.pause_s else 1.0
    noise_step = np.where(is_passed, trust * by_floor + (1 - trust) * (noise.level_db - noise_db), 0)

    old_db = np.array(settings.colour_db)
    # Where the noise comes and goes, its own loud moments may pass for speech.
    is_seen = is_passed / (1 + np.square(np.maximum(noise.unsteadiness_db / _STEADY_DB - 1, 0)))
    colour_db = _likeliest_colour(old_db, (top_error - in_top * noise_step)[1:], 1 - in_top[1:], is_seen[1:])
    common_db = float(noise_step[SPEECH_BANDS].mean())
    gains_db = (is_passed * (noise.gains_db + noise_step - common_db)).clip(-_MOST_NOISE_GAIN_DB, _MOST_NOISE_GAIN_DB)

    # The mix sets the ratio of the total powers, which a change in either spectrum moves.
    speech = np.mean([in_octaves(spectrogram(each.clip.stems["speech"])).mean(axis=0) for each in simulated[::4]], 0)
    step_db = decibels(np.average(10 ** ((colour_db - old_db) / 10), weights=speech[1:]))
    step_db -= decibels((powers * 10 ** ((gains_db - noise.gains_db) / 10)).sum(axis=1) / powers.sum(axis=1)).mean()
    step_db -= np.clip(common_db, -_MOST_SNR_STEP_DB, _MOST_SNR_STEP_DB)
    missing = field.contrast_variance - own.contrast_variance
    snr_db = Spread(
        float(np.clip(settings.snr_db.mean + step_db, *SNR_LIMITS_DB)),
        min(math.sqrt(max(settings.snr_db.deviation**2 + missing, 0)), _MOST_SNR_DEVIATION_DB),
    )
    colour_db = (colour_db - colour_db[1:5].mean()).clip(-MOST_COLOUR_DB, MOST_COLOUR_DB)
    settings = dataclasses.replace(settings, snr_db=snr_db, colour_db=tuple(colour_db.tolist()))
    return settings, dataclasses.replace(noise, gains_db=gains_db)


def _likeliest_colour(old_db: Floats, errors_db: Floats, speech_shares: Floats, weights: Floats) -> Floats:
    """The colour that removes the errors. An octave in which the speech cannot be seen follows its neighbours.

    A few dB of any difference belong to the field's voices and not to its place, so the colour is pulled towards flat.
    """
    steps = np.diff(np.eye(len(old_db)), axis=0)
    pull = np.minimum(_PULL, _MOST_PULL_DB / np.maximum(np.abs(old_db), 1)) * (weights > 0) + 1e-6
    curvature = weights * np.square(speech_shares)
    wanted = curvature * old_db + weights * speech_shares * errors_db
    return np.asarray(np.linalg.solve(np.diag(curvature + pull) + _SMOOTHNESS * steps.T @ steps, wanted))
