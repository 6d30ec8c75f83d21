"""What the report says of a voice agent's ears: its metrics side by side, their tails and causes, and a curve."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from rsasim.core.words import spaced
from rsasim.models.events import SPEECH_END
from rsasim.report.drawing import MARKERS, Plot, add_legend, add_title, colour_of, new_figure, saved, styled
from rsasim.report.formats import MISSING, heading, short, shown
from rsasim.report.results import read_predictions
from rsasim.report.study import TaskScores
from rsasim.report.tables import Table
from rsasim.report.timelines import timelines
from rsasim.tasks.metrics import INVENTED_WORDS
from rsasim.tasks.records import Prediction
from rsasim.tasks.stored import kind_of
from rsasim.tasks.timed.endpointing import Ending, endings_of
from rsasim.tasks.timed.streaming import final_latencies_s, word_latencies_s
from rsasim.tasks.timed.truth import TimedTask, events_of

TIMERS_S = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.25, 1.5)
_PERCENTILES = (50, 95, 99)
_MOST_CURVES, _MOST_CAUSES = 6, 4
_WAITS: Mapping[str, Callable[[Prediction], Sequence[float]]] = {
    "endpoint_delay_s": lambda row: [each.delay_s for each in endings_of(row) if each.delay_s is not None],
    "final_latency_s": final_latencies_s,
    "word_latency_s": word_latencies_s,
}


def is_timed(task: TaskScores) -> bool:
    """Whether a task scores timed events."""
    return issubclass(_kind(task), TimedTask)


def metrics_table(task: TaskScores) -> Table | None:
    """The few metrics that tell of a timed task together. For a recogniser, it is the words invented with no talker."""
    kind = _kind(task)
    names = kind.shown_metrics if issubclass(kind, TimedTask) else (INVENTED_WORDS.name,)
    metrics = {name: section.metrics[name] for name in names for section in task.sections if name in section.rows}
    rows = []
    for condition, section in ((name, each) for name in task.by_condition() for each in task.sections):
        found = (section.rows.get(name, {}).get(condition) for name in metrics)
        values = [row["value"] if row else None for row in found]
        if any(value is not None for value in values):
            rows.append([condition, str(section.model), *map(shown, values, metrics.values())])
    title = task.titled("Timing" if is_timed(task) else "Words invented with no talker")
    header = ["Condition", "Model", *map(heading, metrics.values())]
    return (
        Table(f"{task.name}-timing", title, header, rows, "scores.csv has the interval of each.", 2) if rows else None
    )


def timed_tables_and_plots(task: TaskScores) -> tuple[list[Table], list[Plot]]:
    """`metrics_table`, the delays' tails and the false triggers' causes; then the curves and the worst timelines."""
    groups, plots = _grouped(task) if is_timed(task) else {}, []
    tables = [metrics_table(task), *_tails(task, groups), _causes(task, groups), _curve_table(task, groups)]
    if groups:
        with styled():
            plots = [*_curves(task, groups), *timelines(task, [row for rows in groups.values() for row in rows])]
    return [table for table in tables if table and table.rows], plots


def _kind(task: TaskScores) -> type:
    return kind_of((task.study.record.get("tasks", {}) if task.study.record else {}).get(task.name, {}))


def _grouped(task: TaskScores) -> dict[tuple[str, str], list[Prediction]]:
    """The scored predictions of a task, by condition and model."""
    groups: dict[tuple[str, str], list[Prediction]] = {
        (condition, str(section.model)): [] for condition in task.by_condition() for section in task.sections
    }
    for row in read_predictions(task.study.folder):
        if row["task"] == task.name and row.get("counts"):
            groups.get((row["condition"], row["model"]), []).append(row)
    return {key: rows for key, rows in groups.items() if rows}


def _tails(task: TaskScores, groups: Mapping[tuple[str, str], Sequence[Prediction]]) -> Iterator[Table]:
    for name, waits_of in _WAITS.items():
        if metric := next((section.metrics[name] for section in task.sections if name in section.rows), None):
            waits_s = {key: [wait_s for row in own for wait_s in waits_of(row)] for key, own in groups.items()}
            rows = [
                [*key, f"{len(own):,}", *(shown(float(value), metric) for value in np.percentile(own, _PERCENTILES))]
                for key, own in waits_s.items()
                if own
            ]
            header = ["Condition", "Model", "Count", "Median (s)", "95th percentile (s)", "99th percentile (s)"]
            note = "The 95th percentile needs about 100 values to mean much, and the 99th about 500."
            yield Table(f"{task.name}-{name}-tail", f"The tail of the {metric.title}", header, rows, note, 2)


def _causes(task: TaskScores, groups: Mapping[tuple[str, str], Sequence[Prediction]]) -> Table:
    rows = []
    for key, own in groups.items():
        if causes := collections.Counter(each["cause"] for row in own for each in row.get("false_triggers", ())):
            rows.append(
                [*key, ", ".join(f"{spaced(name)} ({count:,})" for name, count in causes.most_common(_MOST_CAUSES))]
            )
    note = "Each is put down to the likeliest of the sounds at that moment. predictions.jsonl lists them all."
    return Table(
        f"{task.name}-causes", "What caused the false triggers", ["Condition", "Model", "Sounds"], rows, note, 3
    )


def _point(rows: Sequence[Prediction], silence_s: float | None) -> tuple[float | None, float, float]:
    """The mean delay, and the percentages of the turns that are cut off and that never end."""
    endings: list[Ending] = [ending for row in rows for ending in endings_of(row, silence_s)]
    delays_s = [each.delay_s for each in endings if each.delay_s is not None]
    shares = np.mean([(each.is_cut_off, each.delay_s is None) for each in endings], axis=0)
    return float(np.mean(delays_s)) if delays_s else None, 100 * shares[0], 100 * shares[1]


def _has_curve(rows: Sequence[Prediction]) -> bool:
    return "cutoffs" in (rows[0]["counts"] or {}) and any(e.kind == SPEECH_END for row in rows for e in events_of(row))


def _curve_table(task: TaskScores, groups: Mapping[tuple[str, str], Sequence[Prediction]]) -> Table:
    rows = [
        [*key, f"{timer_s:g}", MISSING if delay_s is None else f"{delay_s:.2f}", f"{cut:.1f}", f"{endless:.1f}"]
        for key, own in groups.items()
        for timer_s in (TIMERS_S if _has_curve(own) else ())
        for delay_s, cut, endless in [_point(own, timer_s)]
    ]
    header = ["Condition", "Model", "Timer (s)", "Endpoint delay (s)", "Cut-offs (%)", "Endless turns (%)"]
    note = "Each row replays the model's starts and ends of speech with another silence timer."
    return Table(f"{task.name}-curve", "Cut-offs against delay", header, rows, note, 3, is_detail=True)


def _curves(task: TaskScores, groups: Mapping[tuple[str, str], Sequence[Prediction]]) -> Iterator[Plot]:
    with_cutoffs = [name for (name, _), own in groups.items() if "cutoffs" in (own[0]["counts"] or {})]
    ordered = dict.fromkeys(name for name in (*task.references, *task.hardest_first()) if name in with_cutoffs)
    for number, condition in enumerate(list(ordered)[:_MOST_CURVES], 1):
        (figure, axis), handles = new_figure(height_in=2.6), {}
        for place, section in enumerate(task.sections):
            if own := groups.get((condition, str(section.model))):
                points = [_point(own, timer_s)[:2] for timer_s in (TIMERS_S if _has_curve(own) else ())]
                axis.plot(*np.array(points, float).reshape(-1, 2).T, ".-", color=colour_of(place), markersize=4)
                marker = MARKERS[place % len(MARKERS)]
                (handles[short(section.model)],) = axis.plot(
                    *np.array(_point(own, None)[:2], float), marker, color=colour_of(place), markersize=8
                )
        axis.set(xlabel="Endpoint delay (s)", ylabel="Cut-offs (%)", xlim=(0, None), ylim=(-3, 103))
        add_title(figure, task.study.wording(condition).title)
        add_legend(figure, list(handles.values()), list(handles))
        caption = "A line shows other lengths of the silence timer. The large mark is the model as it is set."
        yield saved(figure, f"{task.name}-curve-{number}", caption)
