"""What each part of the page holds. A part answers one question, with findings, charts and tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rsasim.report.bars import BarChart, enhancer_chart, group_chart, overview_chart
from rsasim.report.drawing import Plot
from rsasim.report.enhancer_findings import enhancer_side_effects, enhancer_verdicts
from rsasim.report.figures import Figures
from rsasim.report.group_findings import group_gaps
from rsasim.report.page_tables import (
    PageTable,
    comparison_tables,
    enhancer_grid,
    group_grid,
    model_grid,
    on_page,
    score_tables,
    shared,
    threshold_table,
)
from rsasim.report.sentences import Answer, Finding
from rsasim.report.study import Study, TaskScores
from rsasim.report.summary import benchmark_answers, condition_findings, main_answers, sliced_by
from rsasim.report.tables import Table, other_metrics_table, severity_table, signal_tables

_EVERY_NUMBER = "Scores with their intervals"


class Overview(NamedTuple):
    """What the page opens with: answers beside one picture, or above a published benchmark's tables."""

    answers: Sequence[Answer]
    charts: Sequence[BarChart] = ()
    plots: Sequence[Plot] = ()
    tables: Sequence[PageTable] = ()


class Part(NamedTuple):
    """A section of the page. ``label`` is its name in the menu."""

    label: str
    title: str
    findings: Sequence[Finding]
    charts: Sequence[BarChart]
    plots: Sequence[Plot]
    tables: Sequence[PageTable]


def overviews_of(study: Study, figures: Sequence[Figures], benchmarks: Sequence[Table]) -> list[Overview]:
    """The benchmarks' findings and main tables, and an overview for each task that no benchmark summarises."""
    found = []
    for task, own in zip(study.tasks, figures, strict=True):
        if not task.is_summarised:
            charts = [] if own.searches else list(overview_chart(task))
            found.append(Overview(main_answers(task), charts, own.searches[:1]))
    tables = _on_page((table for table in benchmarks if not table.is_detail), study)
    benchmark = Overview(benchmark_answers(study), tables=tables)
    # Tables without findings say less than an overview does, so they follow it.
    return list(filter(any, [benchmark, *found] if benchmark.answers else [*found, benchmark]))


def parts_of(study: Study, figures: Sequence[Figures]) -> list[Part]:
    """The sections below the overview."""
    parts = [part for task, own in zip(study.tasks, figures, strict=True) for part in _parts(task, own)]
    return [part._replace(tables=[table for table in part.tables if table.rows]) for part in parts]


def timed_parts(study: Study, timed: Sequence[tuple[Sequence[Table], Sequence[Plot]]]) -> list[Part]:
    """A section for each task that has timed events, or clips with no talker."""
    return [
        Part(
            task.titled("Timing"), task.titled("Timing"), [], [], plots, [on_page(each, study, task) for each in tables]
        )
        for task, (tables, plots) in zip(study.tasks, timed, strict=True)
        if tables
    ]


def details_of(study: Study, others: Sequence[Table]) -> list[PageTable]:
    """The tables that few readers need."""
    tables = [table for task in study.tasks if task.sections[0].model for table in shared(task, other_metrics_table)]
    of_signals = signal_tables(study.results.signal) if study.results.signal else ()
    tables += _on_page((table for table in (*of_signals, *others) if table.is_detail), study)
    return [table for table in tables if table.rows]


def _on_page(tables: Iterable[Table], study: Study) -> list[PageTable]:
    return [on_page(table, study) for table in tables]


def _parts(task: TaskScores, figures: Figures) -> Iterator[Part]:
    # Most signal metrics have no value for clean speech. A model's empty row is kept, since it shows a fault.
    rows = [row for section in task.sections for row in section.main if row["model"] or row["items"]]
    is_detail = task.is_search or task.is_summarised
    has_grid = task.has_rivals and not is_detail and len(task.by_condition()) > 1
    tables = [threshold_table(task), *shared(task, severity_table), *([model_grid(task)] if has_grid else [])]
    raw = (row for row in rows if not row["enhancer"])
    tables += [*score_tables(task, raw, _EVERY_NUMBER, is_folded=has_grid or is_detail), *comparison_tables(task)]
    plots = [*figures.searches[1:], *figures.curves]
    label, title = ("Conditions", "Each condition") if len(task.by_condition()) > 1 else ("Scores", "The scores")
    yield Part(task.titled(label), task.titled(title), condition_findings(task), [], plots, tables)
    if task.enhancers():
        tables = [] if is_detail else [enhancer_grid(task)]
        enhanced = (row for row in rows if row["enhancer"])
        tables += score_tables(task, enhanced, "Denoised scores with their intervals", is_folded=True)
        findings, charts = [*enhancer_verdicts(task), *enhancer_side_effects(task)], list(enhancer_chart(task))
        yield Part(task.titled("Denoisers"), task.titled("Denoisers"), findings, charts, figures.enhancers, tables)
    for column in sliced_by(task):
        sliced = (row for section in task.sections for _, row in section.slices_by_column().get(column, ()))
        own = [row for row in sliced if row["metric"] == task.metric.name]
        tables = [group_grid(task, column)._replace(is_folded=is_detail)]
        tables += score_tables(task, own, "Each group's changes", is_folded=True)
        findings, charts = ([], []) if is_detail else (list(group_gaps(task, column)), list(group_chart(task, column)))
        yield Part(task.titled(f"By {column}"), task.titled(f"Groups by {column}"), findings, charts, [], tables)
