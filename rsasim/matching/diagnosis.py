"""How far a match can be trusted, in plain words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rsasim.core.words import listed
from rsasim.matching.checks import CheckResult
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.levels_fit import UNSTEADY_DB
from rsasim.matching.measures import Levels
from rsasim.matching.place import MatchedPlace
from rsasim.matching.spectra import BANDS_HZ, SPEECH_BANDS
from rsasim.notices import pluralize

Verdict: TypeAlias = Literal["good", "doubtful", "poor"]
VERDICTS: dict[Verdict, str] = {
    "good": "The fit is good. The simulated clips measure as the recordings do.",
    "doubtful": "The fit is doubtful. Read the warnings before you rely on it.",
    "poor": "The fit is poor. Do not take a model's score on it for its score in the field.",
}

_LITTLE_SPEECH_S, _ENOUGH_SPEECH_S = 20.0, 45.0
_MOST_SKIPPED_SHARE = 0.2
_NOISIER_DB, _MORE_REVERBERANT_DB, _NARROWER = 4.0, 2.5, 0.8
_MOST_RIPPLE_DB = 0.5
_MOST_MISFIT = 0.8
_MOST_LEVEL_ERROR_DB = 4.0
_LEAST_GAP = {"stoi": 0.03, "wer": 0.05}


class Caution(NamedTuple):
    """A warning, and the best verdict that it allows."""

    verdict: Verdict
    text: str


def verdict_of(cautions: Iterable[Caution]) -> Verdict:
    """The worst verdict of some warnings."""
    return max((each.verdict for each in cautions), key=list(VERDICTS).index, default="good")


def of_skipped(skipped: int, used: int) -> Iterator[Caution]:
    """The warning for recordings that could not be used."""
    if skipped > _MOST_SKIPPED_SHARE * (skipped + used):
        yield Caution(
            "doubtful",
            f"{skipped} of the {skipped + used} recordings were left out. If their speech was too faint to find, the "
            "field is harder than the match.",
        )


def of_place(place: MatchedPlace) -> list[Caution]:
    """The warnings for a place, with the gravest first."""
    found = [*_amounts(place), *_clean_speech(place), *_noise(place), *_misfit(place), *_codec(place)]
    found += [caution for check in place.checks for caution in _of_check(check)]
    return sorted(found, key=lambda each: each.verdict != "poor")


def check_words(check: CheckResult) -> str:
    """What a check found."""

    def shown(value: float) -> str:
        return f"{value:.2f}" if check["kind"] == "stoi" else f"{100 * value:.1f}%"

    count, real, matched = pluralize(check["recordings"], "recording"), shown(check["real"]), shown(check["matched"])
    if check["kind"] == "stoi":
        found = f"Against their clean copies, {count} have an intelligibility (STOI) of {real}. The fit gave {matched}."
    else:
        found = (
            f"{check['model']} has a capped WER of {real} on {count} with transcripts, and the fit gave {matched} on "
            "the clean set's own sentences."
        )
    if check["corrected"] is None:
        is_chance = abs(check["real"] - check["matched"]) <= 2 * check["error"]
        return f"{found} The difference could be chance, so nothing was changed." if is_chance else found
    way = "harder" if check["harder_db"] > 0 else "easier"
    change = f"{abs(check['harder_db']):g} dB {way}"
    return f"{found} So the recipe was made {change}, and now gives {shown(check['corrected'])}."


def _amounts(place: MatchedPlace) -> Iterator[Caution]:
    for excerpts, whose in ((place.field, "The recordings have"), (place.clean, "The clean set has")):
        if (speech_s := sum(each.speech_s for each in excerpts)) < _ENOUGH_SPEECH_S:
            yield Caution(
                "poor" if speech_s < _LITTLE_SPEECH_S else "doubtful",
                f"{whose} too little speech, only {speech_s:.0f} s. A talker's voice can then pass for a room or a "
                "colour. Give at least a minute of speech, by several talkers.",
            )


def _clean_speech(place: MatchedPlace) -> Iterator[Caution]:
    def both(measure: Callable[[Excerpt], float]) -> list[float]:
        return [float(np.median([measure(each) for each in own])) for own in (place.field, place.clean)]

    contrast_db, fall_db = both(lambda each: each.measures.contrast_db), both(lambda each: each.measures.cues.fall_db)
    bandwidth_hz = both(lambda each: each.bandwidth_hz)
    faults = {
        "noisier": contrast_db[0] > contrast_db[1] + _NOISIER_DB,
        "more reverberant": fall_db[0] > fall_db[1] + _MORE_REVERBERANT_DB,
        f"narrower in bandwidth ({bandwidth_hz[1]:.0f} Hz)": bandwidth_hz[1] < _NARROWER * bandwidth_hz[0],
    }
    if found := [fault for fault, is_so in faults.items() if is_so]:
        yield Caution(
            "poor",
            f"The clean speech is worse than the recordings. It is {listed(found)}. A match can only add damage, "
            "so the matched set is harder than the field. Check that field= and data= are not swapped.",
        )


def _noise(place: MatchedPlace) -> Iterator[Caution]:
    noise = place.fit.noise
    if place.fit.unexplained_ripple_db > _MOST_RIPPLE_DB:
        yield Caution(
            "poor",
            "Another voice or a tune seems to go on between the talker's words, as with overlapping talkers or a TV. "
            "The match has no such talker. To add one, use the class competing_talker.",
        )
    elif noise.babble_share:
        yield Caution(
            "poor" if noise.babble_share == 1 else "doubtful",
            "Other people seem to talk in the background, and overlap with the talker. Their voices cannot be taken "
            "from the recordings, so a babble stands in for them. The real voices may confuse a model more.",
        )
    elif not noise.pause_s:
        yield Caution(
            "doubtful",
            "The recordings have too few pauses, so the noise was estimated from under the speech. Sounds that come "
            "and go are missing from it. Recordings with a second of noise before and after the speech fit better.",
        )
    if noise.unsteadiness_db[SPEECH_BANDS].mean() > UNSTEADY_DB:
        yield Caution("poor", "The noise comes and goes so much that its level under the speech cannot be measured.")


def _misfit(place: MatchedPlace) -> Iterator[Caution]:
    if place.fit.room.misfit > _MOST_MISFIT:
        yield Caution(
            "poor",
            "No simulated room makes speech rise and fall as it does in the recordings. Echoes, a denoiser or a gain "
            "control can cause that, and so can a very different way of speaking.",
        )
    if len(place.simulated) < len(place.field) / 2 and len(place.simulated) < 10:
        yield Caution("poor", "The simulation is so hard that the speech in most of its clips cannot be found.")
    elif not any(check["corrected"] for check in place.checks):
        field, simulated = (levels_of(own) for own in (place.field, place.simulated))
        errors_db = np.abs(np.subtract(field[:2], simulated[:2])).max(axis=0) * place.fit.is_passed
        if errors_db[SPEECH_BANDS].max() > _MOST_LEVEL_ERROR_DB:
            worst = SPEECH_BANDS.start + int(np.argmax(errors_db[SPEECH_BANDS]))
            yield Caution(
                "poor",
                f"The simulated levels are {errors_db[worst]:.0f} dB from the recordings' around {BANDS_HZ[worst]} Hz.",
            )


def _codec(place: MatchedPlace) -> Iterator[Caution]:
    if codec := place.fit.codec:
        yield Caution(
            "doubtful",
            f"The recordings have been through a speech codec, and {codec} stands in for it. The real one may do more "
            "harm. If you know it, put it in the recipe's channel.",
        )


def _of_check(check: CheckResult) -> Iterator[Caution]:
    final = check["matched"] if check["corrected"] is None else check["corrected"]
    if abs(check["real"] - final) > max(2.5 * check["error"], _LEAST_GAP[check["kind"]]):
        evidence = "clean copies" if check["kind"] == "stoi" else "transcripts"
        yield Caution("poor", f"The check with the {evidence} shows a gap that is too large to be chance.")


def levels_of(excerpts: Sequence[Excerpt]) -> Levels:
    """The mean levels of some excerpts."""
    return Levels.of([each.measures for each in excerpts])
