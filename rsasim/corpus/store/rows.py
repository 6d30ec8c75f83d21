"""A rendered clip as files and a manifest row."""

from __future__ import annotations

import dataclasses
import hashlib
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsasim.conditions.condition import Condition
from rsasim.core.clip import ECHO, PLAYBACK, Clip
from rsasim.core.records import (
    Measurements,
    Row,
    Word,
)
from rsasim.dsp.audio import FORMATS, PCM_SCALE, Audio, encode, peak, quantise
from rsasim.dsp.levels import measure_snr_db, speech_activity, speech_band_advantage_db, speech_reference
from rsasim.dsp.mixing import power
from rsasim.errors import ItemError
from rsasim.io.files import atomic_write
from rsasim.io.save_audio import headroom_gain
from rsasim.stages.scene.mix import Mix
from rsasim.stages.scene.verification import SNR_TOLERANCE_DB

_BLOCK = 1 << 18
_STEMS = ("speech", "noise", "rir")
_ALWAYS_MEASURED: Measurements = {"snr_db": None, "speech_band_snr_db": None, "rt60_s": None, "gain_db": 0.0}
# Rounding adds a twelfth of a step squared to each of the two signals that the noise stem is the difference of.
# Above this power, that moves the SNR by under 0.005 dB.
_SAFE_POWER = 1000 * 2 / 12 / PCM_SCALE**2


def write_clip(
    folder: Path, clip: Clip, condition: Condition, name: str, source_digest: str, *, format: str, stems: bool
) -> Row:
    """Write a clip's files under a file name without a suffix, and return its row."""
    clip, measured = within_full_scale(clip)
    rate = clip.sample_rate
    parts = {"speech": clip.audio, **{key: clip.stems[key] for key in (*_STEMS, ECHO, PLAYBACK) if key in clip.stems}}
    if format != "float":
        if 0 < peak(clip.audio) * PCM_SCALE <= 0.5:
            raise ItemError("the audio is too quiet for 16 bits; set format=float")
        if (
            measured["snr_db"] is not None
            and "noise" in parts
            and min(map(power, (parts["noise"], parts["speech"]))) < _SAFE_POWER
        ):
            measured |= _stored_snr(clip, *(_quantised(parts, stem).astype(np.float32) for stem in ("speech", "noise")))

    def write(relative: str, values: Any, kind: str) -> tuple[str, str]:
        content = encode(values, rate, kind)
        path = folder / f"{relative}{FORMATS[kind]}"
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as stream:
            stream.write(content)
        return f"{relative}{FORMATS[kind]}", hashlib.sha256(content).hexdigest()

    audio_path, digest = write(
        f"audio/{condition.name}/{name}", clip.audio if format == "float" else quantise(clip.audio), format
    )
    written: dict[str, tuple[str | None, str | None]] = dict.fromkeys(_STEMS if stems else (), (None, None))
    # A model may need the playback's reference, so that is written even without the other stems.
    for stem in parts if stems else parts.keys() & {PLAYBACK}:
        kind = "float" if stem == "rir" else format
        relative = f"stems/{condition.name}/{name}.{stem}"
        written[stem] = write(relative, parts[stem] if kind == "float" else _quantised(parts, stem), kind)
    words = [Word(text=w.text, start=w.start / rate, end=w.end / rate, kind=w.kind) for w in clip.words]
    return {
        "id": f"{condition.name}/{clip.id}",
        "source_id": clip.id,
        "condition": condition.name,
        "params": condition.params,
        "audio_filepath": audio_path,
        "sha256": digest,
        "duration": clip.duration_s,
        "sample_rate": rate,
        "text": clip.text,
        "verbatim_text": clip.verbatim_text,
        "words": words or None,
        "stems": {stem: path for stem, (path, _) in written.items()} or None,
        "stems_sha256": {stem: sha256 for stem, (_, sha256) in written.items()} or None,
        "measured": measured,
        "steps": [{"name": step.name, "renderer": step.renderer, "plan": step.plan} for step in clip.history],
        "source_digest": source_digest,
        "meta": clip.meta,
    }


def within_full_scale(clip: Clip) -> tuple[Clip, Measurements]:
    """Scale down audio that no `Mix` has had the last word on: resampling alone can overshoot."""
    measured = _ALWAYS_MEASURED | clip.measured
    gain = headroom_gain(clip.audio)
    if gain == 1:
        return clip, measured
    stems = {name: stem if name in ("rir", PLAYBACK) else stem * gain for name, stem in clip.stems.items()}
    measured["gain_db"] = round(measured["gain_db"] + 20 * math.log10(gain), 3)
    return dataclasses.replace(clip, audio=clip.audio * gain, stems=stems), measured


def _quantised(parts: dict[str, Audio], stem: str) -> NDArray[np.int16]:
    """A stem in 16 bits. Speech and noise add up to exactly the 16-bit mixture."""
    if stem != "noise":
        return quantise(parts[stem])
    noise = np.empty(len(parts["noise"]), np.int16)
    for start in range(0, len(noise), _BLOCK):
        speech, other = (parts[name][start : start + _BLOCK] for name in ("speech", "noise"))
        noise[start : start + _BLOCK] = quantise(speech + other) - quantise(speech)
    return noise


def _stored_snr(clip: Clip, speech: Audio, noise: Audio) -> Measurements:
    """The SNR that is left after rounding to 16 bits, provided that it is still the one that was asked for.

    Where none was asked for, as in a physical mix or with only a microphone's self-noise, the rounding counts as noise.
    """
    mix = next((step for step in clip.history if step.name == Mix.slot), None)
    reference, label, rate = str(mix.plan["reference"]) if mix else "active", clip.measured["snr_db"], clip.sample_rate
    assert label is not None
    stored = measure_snr_db(speech, noise, rate, reference) if speech.any() else None
    if stored is not None and (mix is None or None in (mix.plan.get("snr_db"), mix.measured.get("snr_db"))):
        _, interval = speech_reference(speech, speech_activity(speech, rate), reference)
        advantage_db = speech_band_advantage_db(speech[interval], noise[interval], rate)
        return {"snr_db": round(stored, 3), "speech_band_snr_db": advantage_db and round(stored + advantage_db, 3)}
    if stored is None or abs(stored - label) > SNR_TOLERANCE_DB:
        raise ItemError(
            f"at {label:g} dB SNR a stem is too faint for 16 bits, whose rounding would change the "
            f"SNR by more than {SNR_TOLERANCE_DB} dB; set format=float"
        )
    return {"snr_db": round(stored, 3)}
