"""What ``rsasim verify`` measures again for a scene and for its mix."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from rsasim.acoustics.space import SPACES, Space, hides_decay
from rsasim.core.records import Row
from rsasim.core.stage import StoredClip
from rsasim.dsp.audio import PCM_SCALE, Audio, peak
from rsasim.dsp.decay import measure_rt60_s
from rsasim.dsp.levels import measure_snr_db, speech_activity, speech_band_advantage_db, speech_reference
from rsasim.dsp.mixing import CEILING
from rsasim.notices import notice
from rsasim.stages.scene.plan import MixPlan

SNR_TOLERANCE_DB = 0.05
_SUM_TOLERANCE = 1e-6
_RT60_AGREEMENT_S = 0.001
# Rounding to 16 bits adds white noise, which can be a real share of what a rumble has in the speech band.
_BAND_TOLERANCE_DB = 0.5
_BAND_LIMIT_DB = 20.0


def verify_labels(row: Row, stems: Mapping[str, Audio]) -> Iterator[str]:
    """The SNR and the reverberation time that every row has, against its stems. It is the same whatever made them."""
    measured = row["measured"]
    listed_db, rt60_s, kind = measured["snr_db"], measured["rt60_s"], _place(row).get("kind")
    if stems:
        yield from _compare("snr_db", snr_db := _snr_db(row, stems), listed_db, SNR_TOLERANCE_DB)
        yield from () if snr_db is None else _verify_band(row, stems, snr_db)
    if stems and (rt60_s is not None or kind is None or kind in SPACES):
        yield from _compare("rt60_s", _rt60_s(row, stems), rt60_s, _RT60_AGREEMENT_S)


def verify_scene(clip: StoredClip) -> Iterator[str]:
    """The reverberation time, against the one that was asked for."""
    place = _place(clip.row)
    if (name := place.get("kind")) and name not in SPACES:
        notice(f"The space {name} is not loaded, so its own checks were not made. Add plugins=[package.module].")
    elif (asked_s := place.get("rt60_s")) and (tolerance := SPACES.get(name or "", Space).rt60_tolerance) is not None:
        error = abs((_rt60_s(clip.row, clip.stems) or 0) / asked_s - 1)
        if clip.stems:
            clip.errors["rt60"] = error
        if error > tolerance + 1e-3:
            yield f"the RT60 is {error:.1%} from the {asked_s:g} s asked for"


def verify_mix(clip: StoredClip, plan: MixPlan) -> Iterator[str]:
    """The peak, the sum of the stems, and the SNR against the one that was asked for."""
    stems, measured = clip.stems, clip.row["measured"]
    if clip.is_last and CEILING + 1 / PCM_SCALE < peak(clip.audio) <= 1:
        yield f"it clips, with a peak of {peak(clip.audio):.4f}"
    if clip.is_last and stems:
        clip.errors["stem_sum"] = peak(stems["speech"] + stems.get("noise", 0) - clip.audio)
        if clip.errors["stem_sum"] > _SUM_TOLERANCE:
            yield "the stems do not sum to the mixture"
    if not _plan_in(clip.row, "scene").get("sources") or (asked_db := plan.get("snr_db")) is None:
        return
    snr_db, listed_db = _snr_db(clip.row, stems), measured["snr_db"]
    if snr_db is None and listed_db is None and "intact_snr_db" in measured:
        # The talker is absent, or the noise starts after the speech.
        snr_db = measured["intact_snr_db"]
        if plan["mode"] == "total" and abs(snr_db - asked_db) > SNR_TOLERANCE_DB:
            yield f"its noise was set for an SNR of {snr_db:g} dB, and {asked_db:g} dB was asked for"
        return
    if snr_db is None or listed_db is None or not measured["source_snr_db"]:
        yield f"it has no SNR, and {asked_db:g} dB was asked for"
        return
    # The sources are stored as one stem, so each one's own level is the manifest's, moved with the total.
    each_db = [level + snr_db - listed_db for level in measured["source_snr_db"]]
    # The request holds for the speech before any word was silenced.
    asked_db -= measured.get("intact_snr_db", listed_db) - listed_db
    error_db = max(abs(level - asked_db) for level in ([snr_db] if plan["mode"] == "total" else each_db))
    if stems:
        clip.errors["snr_db"] = error_db
    if error_db > SNR_TOLERANCE_DB + 1e-3:
        yield f"the SNR is {error_db:.3f} dB from the {asked_db:g} dB asked for"


def _plan_in(row: Row, slot: str) -> Any:
    """A slot's plan, which may be that of a user's own stage and so lack any key."""
    return next((step["plan"] for step in row["steps"] if step["name"] == slot), {})


def _place(row: Row) -> Any:
    return _plan_in(row, "scene").get("space") or {}


def _snr_db(row: Row, stems: Mapping[str, Audio]) -> float | None:
    """The stems' SNR. Where there are no stems, the manifest's must serve."""
    if "noise" not in stems or not stems["speech"].any():
        return None if stems else row["measured"]["snr_db"]
    return measure_snr_db(stems["speech"], stems["noise"], row["sample_rate"], _plan_in(row, "mix").get("reference"))


def _rt60_s(row: Row, stems: Mapping[str, Audio]) -> float | None:
    if "rir" not in stems or not SPACES.get(_place(row).get("kind"), Space).has_decay:
        return None if stems else row["measured"]["rt60_s"]
    return measure_rt60_s(stems["rir"], row["sample_rate"], without_direct=hides_decay(_place(row)))


def _verify_band(row: Row, stems: Mapping[str, Audio], snr_db: float) -> Iterator[str]:
    speech, noise, rate = stems["speech"], stems["noise"], row["sample_rate"]
    _, interval = speech_reference(speech, speech_activity(speech, rate), _plan_in(row, "mix").get("reference"))
    advantage_db = speech_band_advantage_db(speech[interval], noise[interval], rate)
    if advantage_db is not None and abs(advantage_db) < _BAND_LIMIT_DB:
        listed = row["measured"]["speech_band_snr_db"]
        yield from _compare("speech_band_snr_db", snr_db + advantage_db, listed, _BAND_TOLERANCE_DB)


def _compare(name: str, measured: float | None, listed: float | None, tolerance: float) -> Iterator[str]:
    if measured is None or listed is None:
        if measured != listed:
            yield f"{name} measures {measured}, and the manifest says {listed}"
    elif abs(measured - listed) > tolerance:
        yield f"{name} measures {measured:.3f}, and the manifest says {listed:g}"
