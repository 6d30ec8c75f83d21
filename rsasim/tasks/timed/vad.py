"""Voice activity detection: missed speech, false triggers with their causes, and barge-ins."""

from __future__ import annotations

import bisect
import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import ClassVar

from rsasim.core.records import Measurements
from rsasim.core.settings import setting
from rsasim.models.events import SPEECH_START, Event
from rsasim.sounds.voices import SPEECH_CLASSES, Television
from rsasim.tasks.records import FalseTrigger, Prediction
from rsasim.tasks.task import Ask, Counts
from rsasim.tasks.timed.metrics import VAD_METRICS
from rsasim.tasks.timed.truth import (
    HOUR_S,
    Intervals,
    TimedTask,
    detections_of,
    events_of,
    mean_of,
    seconds_in,
    speech_of,
    turns_of,
    union,
    without,
)

PLAYBACK, SILENCE = "playback", "silence"
_RINGING_S = 0.25


@dataclasses.dataclass(frozen=True, kw_only=True)
class VoiceActivity(TimedTask):
    """Voice activity detection, scored by missed speech and by false triggers an hour.

    In a clip with a `Playback`, it also gives how often the device's own voice triggers the model, and how soon the
    model notices the user.

    Attributes:
        collar_s: How many seconds around each true edge of the speech are not scored, half on either side, as in
            pyannote.metrics. By default all the time is scored.

    Example:
        >>> import rsasim as rs
        >>> events = [{"kind": "speech_start", "time_s": 1.5}, {"kind": "speech_end", "time_s": 3.0}]
        >>> item = {"duration": 4.0, "measured": {"speech_s": [[1.0, 3.0]]}, "output_data": {"events": events}}
        >>> rs.VoiceActivity().score(item, "")["missed_speech"]
        (0.5, 2.0)
    """

    name = "vad"
    needs_events = (SPEECH_START,)
    declared_metrics = VAD_METRICS
    lower_is_better: ClassVar[Collection[str]] = tuple(metric.name for metric in VAD_METRICS)
    shown_metrics = tuple(metric.name for metric in VAD_METRICS if metric.name != "detection_error")

    collar_s: float = setting(0.0, limits=(0, 5))

    def annotate_predictions(self, predictions: Sequence[Prediction], ask: Ask) -> None:
        super().annotate_predictions(predictions, ask)
        for row in (row for row in predictions if row["error"] is None):
            row["false_triggers"] = false_triggers(row)

    def score(self, item: Prediction, output: str) -> Counts:
        duration_s, speech = item["duration"], union(speech_of(item) or ())
        detections = list(detections_of(events_of(item), duration_s))
        detected = union((start.edge_s, end_s) for start, end_s in detections)
        half_s = self.collar_s / 2
        collars = union((edge - half_s, edge + half_s) for stretch in speech for edge in stretch)
        silence = without([(0, duration_s)], speech)
        spoken_s, silent_s = (seconds_in(without(each, collars)) for each in (speech, silence))
        missed_s, false_s = (
            seconds_in(without(without(*pair), collars)) for pair in ((speech, detected), (detected, speech))
        )
        triggers = false_triggers(item)
        return {
            "misjudged_time": (missed_s + false_s, spoken_s + silent_s),
            "false_triggers_per_hour": (len(triggers), seconds_in(silence) / HOUR_S),
            "missed_speech": (missed_s, spoken_s) if spoken_s else None,
            "false_alarm": (false_s, silent_s) if silent_s else None,
            "detection_error": (missed_s + false_s, spoken_s),
            **_of_playback(item, [start for start, _ in detections], triggers, speech),
        }


def false_triggers(item: Prediction) -> list[FalseTrigger]:
    """The reported starts of speech that no speech of the talker's, nor its reverberation, can explain."""
    near = union((start, end + _RINGING_S) for start, end in speech_of(item) or ())
    starts = (start for start, _ in detections_of(events_of(item), item["duration"]))
    return [
        {"time_s": start.reported_s, "cause": _cause(item["measured"], start)}
        for start in starts
        if not _overlaps(near, start.edge_s, start.reported_s)
    ]


def echo_times(measured: Measurements) -> Intervals:
    """When the device's own voice is at the microphone."""
    delay_s = measured.get("echo_delay_ms", 0) / 1000
    return union((start + delay_s, end + delay_s + _RINGING_S) for start, end in measured.get("playback_s", ()))


def _cause(measured: Measurements, start: Event) -> str:
    """The likeliest sound: the device's own voice, a burst, another voice, or else the loudest source just then."""
    during = start.edge_s - _RINGING_S, start.reported_s
    if _overlaps(echo_times(measured), start.edge_s, start.reported_s):
        return PLAYBACK
    for burst in measured.get("bursts", ()):
        if _overlaps([(burst["start_s"], burst["end_s"])], *during):
            return burst["class"]
    sources = measured.get("sources", [])
    sounding = []
    for source, snr_db in zip(sources, measured.get("source_snr_db") or [0.0] * len(sources), strict=True):
        active: Sequence[Sequence[float]] = source["active_s"] or ()
        if _overlaps(active, *during):
            # A source that seldom sounds has all of its power in those moments.
            level_db = -snr_db - 10 * math.log10(sum(end - begin for begin, end in active))
            sounding.append((source["class"] in (*SPEECH_CLASSES, Television.name), level_db, source["class"]))
    return max(sounding)[2] if sounding else SILENCE


def _of_playback(
    item: Prediction, starts: Sequence[Event], triggers: Sequence[FalseTrigger], speech: Intervals
) -> Counts:
    if not (echo := echo_times(item["measured"])):
        return {}
    alone_s = seconds_in(without(without(echo, [(item["duration"], math.inf)]), speech))
    delays_s = [
        next((each.reported_s - turn.start_s for each in starts if turn.start_s <= each.reported_s <= turn.end_s), None)
        for turn in turns_of(item)
        if echo[0][0] <= turn.start_s <= echo[-1][1]
    ]
    return {
        "self_triggers_per_hour": (sum(each["cause"] == PLAYBACK for each in triggers), alone_s / HOUR_S),
        "barge_in_delay_s": mean_of([delay_s for delay_s in delays_s if delay_s is not None]),
        "missed_barge_ins": (delays_s.count(None), len(delays_s)) if delays_s else None,
    }


def _overlaps(intervals: Sequence[Sequence[float]], start_s: float, end_s: float) -> bool:
    """Whether any of some intervals, which are in order, touches a stretch of time."""
    index = bisect.bisect_left(intervals, start_s, key=lambda interval: interval[1])
    return index < len(intervals) and intervals[index][0] <= end_s
