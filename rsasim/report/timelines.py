"""The worst cases of a timed task, each drawn with the truth, the sources and the model's events on one time axis."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.lines import Line2D

from rsasim.core.words import capitalised, spaced
from rsasim.models.events import FINAL, TURN_END
from rsasim.report.drawing import COLOURS, GREY, Plot, add_legend, add_title, new_figure, saved
from rsasim.report.formats import short
from rsasim.report.study import TaskScores
from rsasim.tasks.records import Prediction
from rsasim.tasks.timed.truth import (
    Intervals,
    detections_of,
    events_of,
    speech_of,
    turns_of,
    union,
    without,
)
from rsasim.tasks.timed.vad import echo_times

_MOST, _MOST_SOURCES = 6, 6
_WINDOW_S = 30.0
_TRUTH, _MODEL, _FAULT = COLOURS[2], COLOURS[0], COLOURS[1]


def timelines(task: TaskScores, predictions: Sequence[Prediction]) -> Iterator[Plot]:
    """The clips with the worst value of the main metric, spread over the models and the conditions."""

    def loss(row: Prediction) -> float:
        counts = row["counts"] or {}
        count, total = counts.get(task.metric.name) or (0, 0)
        # A turn that gets no final text has no latency, and is worse than any that has one.
        return (count / total if total else 0) + 1e3 * (counts.get("missing_finals") or (0, 0))[0]

    used: collections.Counter[object] = collections.Counter()
    ranked: list[tuple[int, float, int, Prediction]] = []
    for row in sorted((row for row in predictions if loss(row) > 0), key=loss, reverse=True):
        used.update([(row["model"], row["condition"])])
        if used[row["model"], row["condition"]] == 1:
            used.update([row["model"]])
            ranked.append((used[row["model"]], -loss(row), len(ranked), row))
    for number, (*_, row) in enumerate(sorted(ranked)[:_MOST], 1):
        yield _timeline(task, row, f"{task.name}-timeline-{number}")


def _timeline(task: TaskScores, row: Prediction, name: str) -> Plot:
    events, duration_s, speech = events_of(row), row["duration"], speech_of(row) or []
    detected = union((start.edge_s, end_s) for start, end_s in detections_of(events, duration_s))
    lanes = [
        ("Talker", speech, _TRUTH),
        *((title, times, GREY) for title, times in _sources(row)),
        ("Model", detected, _MODEL),
    ]
    figure, axis = new_figure(height_in=1.1 + 0.27 * len(lanes))
    for place, (_, times, colour) in enumerate(lanes):
        axis.broken_barh([(start, end - start) for start, end in times], (-place - 0.3, 0.6), color=colour, alpha=0.6)
    turns = turns_of(row)
    ends_s = [event.reported_s for event in events if event.kind == TURN_END and not event.is_forced]
    cutoffs_s = [time_s for time_s in ends_s if any(turn.start_s < time_s < turn.end_s for turn in turns)]
    marks: dict[str, tuple[list[float], str, str]] = {
        "Turn ended": ([time_s for time_s in ends_s if time_s not in cutoffs_s], "v", "black"),
        "Cut-off": (cutoffs_s, "v", _FAULT),
        "False trigger": ([each["time_s"] for each in row.get("false_triggers", ())], "X", _FAULT),
        "Final text": (
            [event.reported_s for event in events if event.kind == FINAL and not event.is_forced],
            "|",
            "black",
        ),
    }
    handles: dict[str, Any] = {}
    for title, (times_s, marker, colour) in marks.items():
        if times_s:
            style: dict[str, Any] = {
                "marker": marker,
                "color": colour,
                "linestyle": "",
                "markersize": 14 if marker == "|" else 7,
            }
            axis.plot(times_s, [1 - len(lanes)] * len(times_s), **style)
            handles[title] = Line2D([], [], **style)
    faults = [*without(speech, detected), *without(detected, speech)]
    first_s = [
        *cutoffs_s,
        *marks["False trigger"][0],
        max(faults, key=lambda each: each[1] - each[0], default=(0,))[0],
    ][0]
    start_s = max(min(first_s - _WINDOW_S / 3, duration_s - _WINDOW_S), 0)
    axis.set(
        xlim=(start_s, min(start_s + _WINDOW_S, duration_s) + 0.1), xlabel="Time (s)", ylim=(0.5 - len(lanes), 0.5)
    )
    axis.set_yticks([-place for place in range(len(lanes))], [title for title, _, _ in lanes])
    axis.grid(axis="y", visible=False)
    add_title(figure, f"{short(row['model'])} {task.study.wording(row['condition']).phrase}")
    if handles:
        add_legend(figure, list(handles.values()), list(handles))
    part = f" It shows {_WINDOW_S:.0f} of its {duration_s:.0f} s." if duration_s > _WINDOW_S else ""
    return saved(figure, name, f"Clip {short(row['source_id'])}. The model's bars are what it took for speech.{part}")


def _sources(row: Prediction) -> list[tuple[str, Intervals]]:
    """When each kind of sound is heard."""
    measured = row["measured"]
    times: dict[str, list[Sequence[float]]] = collections.defaultdict(list)
    times["own voice"] += echo_times(measured)
    for burst in measured.get("bursts", ()):
        times[burst["class"]].append((burst["start_s"], burst["end_s"]))
    for source in measured.get("sources", ()):
        times[source["class"]] += [(start, end) for start, end in source["active_s"] or ()]
    return [(capitalised(short(spaced(name), 18)), union(own)) for name, own in times.items() if own][:_MOST_SOURCES]
