"""The timed events of a model that streams, and the form in which they are stored."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rsasim.errors import suggest

SPEECH_START, SPEECH_END, TURN_END, PARTIAL, FINAL = KINDS = (
    "speech_start",
    "speech_end",
    "turn_end",
    "partial",
    "final",
)
EVENTS = "events"
"""The key of an output's data that lists them."""

_DECIMALS = 6


@dataclasses.dataclass(frozen=True)
class Event:
    """Something that a `StreamingModel` reports. Times are seconds from the start of the clip.

    Attributes:
        kind: ``speech_start`` and ``speech_end`` say when someone speaks. ``turn_end`` says that the talker has
            finished, so an agent may answer. ``partial`` is all the text since the last ``final`` so far, and ``final``
            is that text once it will not change.
        text: The text of a ``partial`` or a ``final``.
        time_s: When the model reported it. By default that is the end of the chunk. A model that works in smaller
            frames may give any time within the chunk, so that its scores do not depend on the size of the chunks.
        audio_s: For ``speech_start`` and ``speech_end``, the earlier moment at which the model places that edge. By
            default it is ``time_s``.
        is_forced: Whether it came only because the audio ended. rsasim sets this. Such an event ends no turn.

    Example:
        >>> import rsasim as rs
        >>> start = rs.Event("speech_start", time_s=1.2, audio_s=1.1)
        >>> start.kind, rs.Event("partial", "turn on the").text
        ('speech_start', 'turn on the')
    """

    kind: str
    text: str = ""
    _: dataclasses.KW_ONLY
    time_s: float | None = None
    audio_s: float | None = None
    is_forced: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"an event's kind cannot be {self.kind!r}. {suggest(self.kind, KINDS)}".rstrip("."))
        if not isinstance(self.text, str):
            raise ValueError(f"an event's text must be text, not {self.text!r}")
        for name in ("time_s", "audio_s"):
            if (value := getattr(self, name)) is not None:
                if isinstance(value, (bool, str)) or not 0 <= value < math.inf:
                    raise ValueError(f"an event's {name} must be a number of seconds from 0 up, not {value!r}")
                object.__setattr__(self, name, round(float(value), _DECIMALS))

    @property
    def reported_s(self) -> float:
        """``time_s``, of an event that has been given one."""
        return self.time_s or 0.0

    @property
    def edge_s(self) -> float:
        """``audio_s``, or else ``time_s``."""
        return self.reported_s if self.audio_s is None else self.audio_s


def as_records(events: Iterable[Event]) -> list[dict[str, object]]:
    """Events as JSON, without the keys that have their defaults."""
    fields = (dataclasses.asdict(event).items() for event in events)
    return [{key: value for key, value in own if value not in ("", None) and value is not False} for own in fields]


def from_records(records: Any) -> list[Event]:
    """Stored events in the order of their times. It raises `ValueError` with the reason if they are not events."""
    if not isinstance(records, Sequence) or not all(isinstance(record, Mapping) for record in records):
        raise ValueError('the events must be a list, such as [{"kind": "turn_end", "time_s": 3.2}]')
    known = [field.name for field in dataclasses.fields(Event)]
    if any(record.get("kind") is None or record.get("time_s") is None for record in records):
        raise ValueError("each event needs a kind and a time_s")
    try:
        events = [Event(**{key: record[key] for key in known if record.get(key) is not None}) for record in records]
    except TypeError as error:
        raise ValueError("an event's times must be numbers") from error
    return sorted(events, key=lambda event: event.reported_s)


def transcript_of(events: Iterable[Event]) -> str:
    """All the final text."""
    return " ".join(text for event in events if event.kind == FINAL and (text := event.text.strip()))
