"""The timing stage: time around the speech and inside it, and the label that says when the talker speaks."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypedDict

import numpy as np

from rsasim.core import edit
from rsasim.core.clip import Clip
from rsasim.core.keys import Key
from rsasim.core.pipeline import Pipeline
from rsasim.core.settings import Drawn, Settings, bounds, draw, flag, setting, store
from rsasim.core.stage import Stage, StoredClip
from rsasim.core.words import Words, listed, value_words
from rsasim.errors import ConfigError, ItemError
from rsasim.io.paths import existing_path
from rsasim.notices import notice
from rsasim.speech.text.targets import number_words
from rsasim.stages.speech.word_times import WordTime, plan_times, spoken_language, with_times
from rsasim.stages.timeline.speech_times import (
    FRAME_S,
    Stretches,
    annotated,
    in_seconds,
    levels_db,
    merged,
    read_rttm,
    speech_in,
)

ABSENT = "absent"
_LONGEST_S = 3600
_LEAST_APART_S = 0.25
_CHANGES = {"pause_s": 0.0, "pause_at": "gap", "gaps": 0, "gap_s": 0.3, "cut_share": 0.0, "talker": "present"}


class TimingPlan(TypedDict):
    """Every place and length is in samples of the clip as it comes to the stage.

    Attributes:
        silences: Where each silence is inserted, and its length. They are in order.
        end: Where the speech is cut off, or None.
    """

    times: list[WordTime] | None
    speech: Stretches
    silences: list[list[int]]
    end: int | None
    lead: int
    tail: int
    is_absent: bool


@dataclasses.dataclass(frozen=True, kw_only=True)
class Timing(Stage[TimingPlan]):
    """Add time before, after and inside the speech, or leave the talker out. A scene's noise runs through all of it.

    It also gives each clip the label ``speech_s``, which lists the start and the end of each stretch of speech. That is
    taken from the dry speech, so no noise and no room can move it. In a sweep, the baseline gets the same timing.

    Attributes:
        lead_s: How many seconds of silence are added before the clip.
        tail_s: How many seconds are added after it. An endpointer needs about two to end the turn.
        pause_s: How many seconds longer one pause inside the utterance is made. At 0 none is.
        pause_at: Which pause that is. ``gap`` is the longest one, or else the quietest moment. ``number`` is between
            two digits or number words, and needs word times. A clip that has no such pair is skipped.
        gaps: How many short gaps are inserted at quiet moments inside the utterance.
        gap_s: The length of each of those gaps, in seconds.
        cut_share: The share of the utterance that is cut off at its end. The reference keeps only the words that are
            heard whole, so a transcript needs word times. At 0 nothing is cut.
        talker: ``absent`` gives the same scene at the same noise level, with nobody speaking. Its reference is empty.
        align: Whether to find word times even if nothing else needs them. ``task=streaming`` turns it on.
        rttm: An RTTM file, or a folder of them, that says when people speak in your recordings. By default word times
            are used if there are any, and otherwise the level of the dry speech.

    Example:
        >>> import rsasim as rs
        >>> timed = rs.Pipeline(timing=rs.Timing(lead_s=1, pause_s=1.5))(rs.load()[0])
        >>> (start, pause), (resumed, end) = timed.measured["speech_s"]
        >>> round(start), resumed - pause >= 1.5
        (1, True)
    """

    renderer = "timing/1"
    slot = "timing"
    run_order = 650
    hides_words = True
    renders_quickly = True

    lead_s: Drawn = setting(0.0, limits=(0, _LONGEST_S), ranged=True, title="Time before the speech (s)")
    tail_s: Drawn = setting(0.0, limits=(0, _LONGEST_S), ranged=True, title="Time after the speech (s)")
    pause_s: Drawn = setting(0.0, limits=(0, 60), ranged=True, title="Added pause (s)", search=(0, 2), in_label=True)
    pause_at: str = setting("gap", choices=("gap", "number"), in_label=True)
    gaps: int = setting(0, limits=(0, 20), whole=True, title="Number of gaps", in_label=True)
    gap_s: Drawn = setting(0.3, limits=(0.02, 10), ranged=True, title="Length of a gap (s)", in_label=True)
    cut_share: Drawn = setting(0.0, limits=(0, 0.9), ranged=True, title="Share that is cut off", in_label=True)
    talker: str = setting("present", choices=("present", ABSENT), in_label=True)
    align: bool = setting(False, check=flag)
    rttm: Any = setting(None, asset="speech times")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rttm is not None:
            store(self, rttm=existing_path("timing.rttm", self.rttm))
            read_rttm(self.rttm)

    @property
    def label(self) -> str | None:
        def number(value: Drawn) -> str:
            return "to".join(f"{end:g}" for end in dict.fromkeys(bounds(value)))

        parts = {
            f"{'number_' * (self.pause_at == 'number')}pause{number(self.pause_s)}": self.pause_s,
            f"gaps{self.gaps}x{number(self.gap_s)}": self.gaps,
            f"cut{number(self.cut_share)}": self.cut_share,
            "no_talker": self.talker == ABSENT,
        }
        return "+".join(part for part, is_set in parts.items() if is_set) or None

    @classmethod
    def unused_settings(cls, settings: Settings) -> dict[str, str]:
        needs = {"pause_at": ("pause_s", "timing.pause_s=1"), "gap_s": ("gaps", "timing.gaps=3")}
        return {name: example for name, (needed, example) in needs.items() if not settings.get(needed)}

    @classmethod
    def wording(cls, settings: Settings) -> Words:
        def told(name: str) -> str:
            return value_words(settings.get(name))

        pause = f"a pause of {told('pause_s')} s{' in a number' * (settings.get('pause_at') == 'number')}"
        parts = {
            pause: settings.get("pause_s"),
            f"{told('gaps')} gaps of {told('gap_s')} s": settings.get("gaps"),
            f"a share of {told('cut_share')} cut off": settings.get("cut_share"),
            "no talker": settings.get("talker") == ABSENT,
        }
        name = listed(part for part, is_set in parts.items() if is_set)
        return Words(name.removeprefix("a "), f"with {name}", dict.fromkeys([*_CHANGES, "label", "align"]))

    @classmethod
    def from_description(cls, described: Settings, in_memory: Settings) -> Self:
        return super().from_description({name: described[name] for name in described if name != "label"}, in_memory)

    @classmethod
    def verify_clip(cls, clip: StoredClip) -> Iterable[str]:
        edges = list(itertools.chain(*clip.row["measured"]["speech_s"]))
        if edges != sorted(edges) or not all(0 <= edge <= clip.row["duration"] + 1e-4 for edge in edges):
            yield "speech_s is out of order, or lies outside the audio"
        if clip.plan["is_absent"] and "speech" in clip.stems and clip.stems["speech"].any():
            yield "its talker is absent, and yet its speech stem is not silent"

    def describe(self) -> dict[str, object]:
        return super().describe() | {"label": self.label}

    def for_clean_audio(self) -> Stage:
        return dataclasses.replace(self, **_CHANGES)  # type: ignore[arg-type]

    def bind(self, pipeline: Pipeline) -> Stage:
        if self.rttm and (earlier := next(iter(pipeline))) != self.slot:
            raise ConfigError(f"timing.rttm gives the times of the recordings, and {earlier} would move them.")
        if "session" in pipeline and (self.pause_s or self.gaps or self.cut_share):
            raise ConfigError(
                "timing can pause or cut one utterance, and not a session. Generate a corpus with that timing first, "
                "and give it as data= to the session."
            )
        return self

    def plan(self, clip: Clip, key: Key) -> TimingPlan:
        def samples(name: str, *parts: int) -> int:
            return round(draw(getattr(self, name), Key(*key.path, name, *parts)) * clip.sample_rate)

        times = self._word_times(clip)
        clip = with_times(clip, times)
        speech = self._speech(clip)
        if not speech:
            raise ItemError("no speech was found in it")
        first, last, end = speech[0][0], speech[-1][1], None
        if share := draw(self.cut_share, key / "cut"):
            end = last = last - round(share * (last - first))
        places = _quiet_places(clip, speech, last) if self.pause_s or self.gaps else iter(())
        silences = []
        if self.pause_s:
            at = _in_a_number(clip, key) if self.pause_at == "number" else _next(places)
            silences.append([at, samples("pause_s")])
        silences += [[_next(places), samples("gap_s", index)] for index in range(self.gaps)]
        if any(at >= last for at, _ in silences):
            raise ItemError("its number lies in the part that is cut off")
        return {
            "times": times,
            "speech": speech,
            "silences": sorted(silences),
            "end": end,
            "lead": samples("lead_s"),
            "tail": samples("tail_s"),
            "is_absent": self.talker == ABSENT,
        }

    def render(self, clip: Clip, plan: TimingPlan) -> tuple[Clip, Mapping[str, object]]:
        before, rate, end = clip, clip.sample_rate, plan["end"] or len(clip.audio)
        clip = with_times(clip, plan["times"])
        clip = clip if plan["end"] is None else edit.cut_off(clip, end)
        silences = [[0, plan["lead"]], *plan["silences"], [end, plan["tail"]]]
        clip = edit.with_silences(clip, silences)

        def moved(time_s: float, *, is_end: bool = False) -> float:
            return round(edit.after_silences(min(round(time_s * rate), end), silences, is_end=is_end) / rate, 4)

        edges = sorted({0, end, *(at for at, _ in plan["silences"])})
        pieces = ((max(a, low), min(b, high)) for a, b in plan["speech"] for low, high in itertools.pairwise(edges))
        shifted = ((at := edit.after_silences(a, silences), at + b - a) for a, b in pieces if a < b)
        measured: dict[str, object] = {"speech_s": [] if plan["is_absent"] else in_seconds(merged(shifted, 0), rate)}
        if plan["silences"]:
            ends = ((edit.after_silences(at, silences), length) for at, length in plan["silences"])
            measured["inserted_s"] = in_seconds([[at - length, at] for at, length in ends], rate)
        measured |= _moved_labels(before, moved) | ({"turns": []} if plan["is_absent"] else {})
        return edit.without_talker(clip) if plan["is_absent"] else clip, measured

    def _word_times(self, clip: Clip) -> list[WordTime] | None:
        if (self.pause_s and self.pause_at == "number") or (self.cut_share and clip.text):
            return plan_times(clip)
        if self.align and self.talker != ABSENT and not (clip.words and len(clip.words) == len(clip.spans)):
            try:
                if "turns" in clip.measured:
                    raise ItemError("a session has only the word times that alignments=PATH gives")
                return plan_times(clip)
            except ItemError as error:
                notice(f"Some clips have no word times, and so no word latency: {error}.")
        return None

    def _speech(self, clip: Clip) -> Stretches:
        if self.rttm:
            return annotated(clip, self.rttm)
        if "speech_s" in clip.measured:
            return [[round(edge_s * clip.sample_rate) for edge_s in each] for each in clip.measured["speech_s"]]
        return speech_in(clip)


def _moved_labels(clip: Clip, moved: Callable[..., float]) -> dict[str, object]:
    """The labels of earlier stages that hold times, as they are after this one."""
    measured: Mapping[str, Any] = clip.measured
    labels: dict[str, object] = {}
    for name in sorted(measured.keys() & {"silenced", "turns"}):
        labels[name] = [
            {**each, "start": moved(each["start"]), "end": moved(each["end"], is_end=True)} for each in measured[name]
        ]
    if cue_s := measured.get("cue_s"):
        labels["cue_s"] = [moved(cue_s[0]), moved(cue_s[1], is_end=True)]
    return labels


def _quiet_places(clip: Clip, speech: Stretches, last: int) -> Iterator[int]:
    """Places inside the speech and well apart: in its longest pauses, and then at its quietest moments."""
    rate, hop = clip.sample_rate, round(FRAME_S * clip.sample_rate)
    pauses = sorted(((b[0] - a[1], (a[1] + b[0]) // 2) for a, b in itertools.pairwise(speech)), reverse=True)
    level_db = np.convolve(levels_db(clip.audio, rate), np.ones(5), "same")
    between_words = [(a.end + b.start) // 2 for a, b in itertools.pairwise(clip.words)]
    moments = between_words or range(hop // 2, len(clip.audio), hop)
    apart, taken = _LEAST_APART_S * rate, [speech[0][0], last]
    for at in itertools.chain((at for _, at in pauses), sorted(moments, key=lambda at: level_db[at // hop])):
        if speech[0][0] < at < last and all(abs(at - other) >= apart for other in taken):
            taken.append(at)
            yield at


def _next(places: Iterator[int]) -> int:
    if (at := next(places, None)) is None:
        raise ItemError("it is too short to hold so many pauses and gaps")
    return at


def _in_a_number(clip: Clip, key: Key) -> int:
    words = [word for word in clip.words if word.kind == "word"]
    numbers = set(number_words([word.text for word in words], spoken_language(clip), bare_one=True))
    firsts = sorted(index for index in numbers if index + 1 in numbers)
    if not firsts:
        raise ItemError("it has no two digits or number words in a row")
    index = firsts[int((key / "number").fraction() * len(firsts))]
    return (words[index].end + words[index + 1].start) // 2
