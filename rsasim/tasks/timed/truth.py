"""What the timed tasks share: a clip's true times, and a prediction's events."""

from __future__ import annotations

import math
from abc import ABC
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

from rsasim.errors import ConfigError
from rsasim.models.events import EVENTS, FINAL, SPEECH_END, SPEECH_START, TURN_END, Event, from_records
from rsasim.stages.timeline.timing import Timing
from rsasim.tasks.records import Prediction, TaskItem
from rsasim.tasks.task import Ask, Task

Intervals: TypeAlias = list[tuple[float, float]]
HOUR_S = 3600


class TrueTurn(NamedTuple):
    """When a turn's speech starts and ends, and when the next one starts. After the last, that is never."""

    start_s: float
    end_s: float
    next_s: float


class TimedTask(Task, ABC):
    """A task on the events of a model that streams."""

    prompt = ""
    timing = Timing()
    shown_metrics: ClassVar[Sequence[str]] = ()
    """The metrics that the report sets side by side."""
    annotates_each_alone = True

    def reference(self, item: TaskItem) -> str | None:
        speech = speech_of(item)
        return None if speech is None else _told([f"{a:.2f} to {b:.2f} s" for a, b in speech], "speech", "No speech.")

    def prepared_for_items(self, items: Sequence[TaskItem], source: str) -> Task:
        if items and "output" in items[0] and all(speech_of(item) is None for item in items):
            raise ConfigError(
                f"task={self.name} needs to know when the talker speaks, and {source} does not say. Give the corpus "
                "as data=, and generate it with timing=on. Or give each row a duration and its speech_s."
            )
        return self

    def annotate_predictions(self, predictions: Sequence[Prediction], ask: Ask) -> None:
        for row in predictions:
            try:
                events_of(row)
            except ValueError as error:
                row["error"] = f"Its events cannot be read: {error}."

    @classmethod
    def shown_output(cls, prediction: Prediction) -> str:
        words = {SPEECH_START: "speech starts", SPEECH_END: "speech ends", TURN_END: "turn ends"}
        events = (event for event in events_of(prediction) if event.kind in (*words, FINAL))
        told = [f"{words.get(event.kind, repr(event.text))} at {event.reported_s:.2f} s" for event in events]
        return _told(told, "", "No events.")


def events_of(row: Prediction) -> list[Event]:
    """A prediction's events in order."""
    return from_records(row.get("output_data", {}).get(EVENTS))


def speech_of(item: TaskItem) -> Intervals | None:
    """When the talker speaks, or None if that is not known."""
    speech: Any = item.get("measured", {}).get("speech_s")
    return None if speech is None or "duration" not in item else [(start, end) for start, end in speech]


def turns_of(item: TaskItem) -> list[TrueTurn]:
    """A session's turns. Any other clip with a talker is one turn."""
    speech, listed = speech_of(item) or [], item["measured"].get("turns")
    turns = (
        [(turn["start"], turn["end"]) for turn in listed]
        if listed
        else [(speech[0][0], speech[-1][1])]
        if speech
        else []
    )
    starts_s = [*(start for start, _ in turns[1:]), math.inf]
    return [TrueTurn(*turn, next_s) for turn, next_s in zip(turns, starts_s, strict=False)]


def detections_of(events: Iterable[Event], duration_s: float) -> Iterator[tuple[Event, float]]:
    """Each start of speech that a model reported, with where it put the end. The end of a turn ends the speech too."""
    start = None
    for event in events:
        if event.kind == SPEECH_START and start is None:
            start = event
        elif event.kind in (SPEECH_END, TURN_END) and start is not None:
            yield start, min(max(event.edge_s, start.edge_s), duration_s)
            start = None
    if start is not None:
        yield start, duration_s


def union(intervals: Iterable[Sequence[float]]) -> Intervals:
    """Intervals in order, joined where they overlap."""
    joined: Intervals = []
    for start, end in sorted(map(tuple, intervals)):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        elif end > start:
            joined.append((start, end))
    return joined


def without(intervals: Intervals, others: Intervals) -> Intervals:
    """The parts of some intervals that lie in none of the others. Both are in order, and overlap nowhere."""
    left, first = [], 0
    for start, end in intervals:
        while first < len(others) and others[first][1] <= start:
            first += 1
        index = first
        while index < len(others) and others[index][0] < end:
            left.append((start, others[index][0]))
            start, index = others[index][1], index + 1
        left.append((start, end))
    return [(start, end) for start, end in left if end > start]


def seconds_in(intervals: Intervals) -> float:
    """Their total length."""
    return round(math.fsum(end - start for start, end in intervals), 6)


def mean_of(values: Sequence[float]) -> tuple[float, int] | None:
    """The count and the total whose ratio is the mean. It is None if there are no values."""
    return (round(math.fsum(values), 6), len(values)) if values else None


def _told(parts: Sequence[str], prefix: str, otherwise: str, most: int = 24) -> str:
    more = [f"and {len(parts) - most:,} more"] if parts[most:] else []
    text = f"{prefix} {', '.join([*parts[:most], *more])}.".strip()
    return text[0].upper() + text[1:] if parts else otherwise
