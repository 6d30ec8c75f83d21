"""Endpointing: whether a model ends each turn neither too soon nor too late."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Collection, Sequence
from typing import ClassVar, NamedTuple

from rsasim.core.settings import setting
from rsasim.models.events import SPEECH_END, SPEECH_START, TURN_END
from rsasim.stages.timeline.timing import Timing
from rsasim.tasks.records import Prediction, TaskItem
from rsasim.tasks.task import Counts
from rsasim.tasks.timed.metrics import ENDPOINTING_METRICS
from rsasim.tasks.timed.truth import TimedTask, events_of, mean_of, turns_of

USUAL_TAIL_S = 2.0


class Ending(NamedTuple):
    """What became of a turn. ``delay_s`` is None if it was not ended after its speech."""

    is_cut_off: bool
    delay_s: float | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Endpointing(TimedTask):
    """Endpointing, scored by false cut-offs, by the delay, and by turns that never end.

    Attributes:
        late_s: The delay in seconds above which an ending counts as late.

    Example:
        >>> import rsasim as rs
        >>> events = [{"kind": "turn_end", "time_s": 3.5}]
        >>> item = {"duration": 5.0, "measured": {"speech_s": [[1.0, 3.0]]}, "output_data": {"events": events}}
        >>> rs.Endpointing().score(item, "")["endpoint_delay_s"]
        (0.5, 1)
    """

    name = "endpointing"
    needs_events = (TURN_END,)
    timing = Timing(tail_s=USUAL_TAIL_S)
    declared_metrics = ENDPOINTING_METRICS
    lower_is_better: ClassVar[Collection[str]] = tuple(metric.name for metric in ENDPOINTING_METRICS)
    shown_metrics = tuple(metric.name for metric in ENDPOINTING_METRICS)

    late_s: float = setting(1.0, limits=(0, 60))

    def items_to_ask(self, items: Sequence[TaskItem]) -> Sequence[TaskItem]:
        return [item for item in items if item.get("measured", {}).get("speech_s") != []]

    def score(self, item: Prediction, output: str) -> Counts:
        endings = endings_of(item)
        delays_s, count = [each.delay_s for each in endings if each.delay_s is not None], len(endings)
        return {
            "turn_errors": (sum(each.is_cut_off or each.delay_s is None for each in endings), count),
            "cutoffs": (sum(each.is_cut_off for each in endings), count),
            "endpoint_delay_s": mean_of(delays_s),
            "late_endings": (count - sum(delay_s <= self.late_s for delay_s in delays_s), count),
            "endless_turns": (count - len(delays_s), count),
        }


def endings_of(item: Prediction, silence_s: float | None = None) -> list[Ending]:
    """What became of each turn: by the model's own ends, or by a timer of ``silence_s`` on its ends of speech."""
    events = [event for event in events_of(item) if not event.is_forced]
    times_s = [event.reported_s for event in events if event.kind == TURN_END]
    if silence_s is not None:
        edges = [event for event in events if event.kind in (SPEECH_START, SPEECH_END)]
        timers = (
            (max(event.edge_s + silence_s, event.reported_s), after.reported_s if after else item["duration"])
            for event, after in itertools.zip_longest(edges, edges[1:])
            if event.kind == SPEECH_END
        )
        times_s = [due_s for due_s, stopped_s in timers if due_s < stopped_s]
    return [
        Ending(
            any(turn.start_s < time_s < turn.end_s for time_s in times_s),
            next((round(time_s - turn.end_s, 6) for time_s in times_s if turn.end_s <= time_s <= turn.next_s), None),
        )
        for turn in turns_of(item)
    ]
