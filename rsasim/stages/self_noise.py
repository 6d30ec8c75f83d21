"""A microphone's own noise joins the noise of a mix, and every label that depends on the noise is measured again."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from rsasim.core.clip import INTACT, Clip
from rsasim.dsp.audio import Audio
from rsasim.dsp.levels import speech_activity, speech_band_advantage_db, speech_reference
from rsasim.dsp.mixing import power
from rsasim.errors import ItemError
from rsasim.stages.scene.plan import MixPlan


def with_self_noise(
    clip: Clip, stems: Mapping[str, Audio], hiss: Audio, mix: MixPlan | None
) -> tuple[Audio, dict[str, object]]:
    """All the noise, and its labels. Where the mix set the SNR of all noise, the scene's gives way so that it holds.

    Args:
        clip: The clip that has the mix's labels.
        stems: The ``speech``, and the scene's ``noise`` if it has any.
        mix: The plan of the mix, if there was one.
    """
    is_absent = not stems["speech"].any()
    speech, rate, reference = (
        stems[INTACT if is_absent else "speech"],
        clip.sample_rate,
        mix["reference"] if mix else "active",
    )
    speech_power, interval = speech_reference(speech, speech_activity(speech, rate), reference)
    hiss_snr_db, before = _db(speech_power / float(power(hiss[interval]))), clip.measured
    noise, labels = hiss, {"self_noise_snr_db": hiss_snr_db}
    # The mix set its level while the speech lasted with no word silenced.
    start_s, end_s = before["active_s"] if mix and reference == "active" else (0, clip.duration_s)
    intact = slice(round(start_s * rate), round(end_s * rate))
    gain, rise_db = 1.0, 0.0
    if mix and "noise" in stems:
        scene = stems["noise"]
        starts_late = any(
            "start_s" in source for step in clip.history if step.name == "scene" for source in step.plan["sources"]
        )
        if mix["mode"] == "total" and not starts_late:
            gain = _giving_way(scene[intact], hiss[intact], mix)
        noise = scene * np.float32(gain) + hiss
        rise_db = 0 if starts_late else _db(float(power(noise[intact]) / power(scene[intact])))
    labels["snr_db"] = snr_db = _db(speech_power / float(power(noise[interval])))
    if "intact_snr_db" in before:
        labels["intact_snr_db"] = before["intact_snr_db"] - rise_db
    if "noise_db_spl" in before:
        speech_db_spl, scene_db_spl = before["speech_db_spl"] or 0, before["noise_db_spl"]
        labels["noise_db_spl"] = speech_db_spl - snr_db if scene_db_spl is None else scene_db_spl + rise_db
    measured: dict[str, object] = {name: _rounded(level_db) for name, level_db in labels.items()}
    if each_db := before.get("source_snr_db"):
        change_db = snr_db - (before["snr_db"] or 0) + rise_db - _db(gain**2)
        measured["source_snr_db"] = [_rounded(level_db + change_db) for level_db in each_db]
    if is_absent:
        return noise, measured | {"snr_db": None, "self_noise_snr_db": None}
    advantage_db = speech_band_advantage_db(speech[interval], noise[interval], rate)
    return noise, {**measured, "speech_band_snr_db": None if advantage_db is None else _rounded(snr_db + advantage_db)}


def _giving_way(scene: Audio, hiss: Audio, mix: MixPlan) -> float:
    """The gain on the scene's noise with which it has, together with the hiss, the power that it had alone."""
    alone, own = float(power(scene)), float(power(hiss))
    if own >= alone:
        asked_db = mix["snr_db"] or 0
        raise ItemError(
            f"the self-noise alone gives an SNR of {asked_db + _db(alone / own):.1f} dB, which is below the "
            f"{asked_db:g} dB asked for; lower mix.snr_db, or set microphone.self_noise_db_spl=none"
        )
    shared = (float(power(scene + hiss)) - alone - own) / (2 * alone)
    return math.sqrt(shared**2 + 1 - own / alone) - shared


def _db(ratio: float) -> float:
    return 10 * math.log10(ratio)


def _rounded(level_db: float) -> float:
    return round(level_db, 3) + 0.0
