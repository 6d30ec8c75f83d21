"""A run in brief, as plain text: the findings, and then one short table."""

from __future__ import annotations

import textwrap
from pathlib import Path

from rsasim.notices import pluralize
from rsasim.report.benchmarks import benchmark_tables
from rsasim.report.glossary import Glossary
from rsasim.report.page_tables import model_grid
from rsasim.report.results import Results
from rsasim.report.study import Study
from rsasim.report.summary import all_answers, method_of, warnings_of, what_was_tested
from rsasim.report.tables import VERDICT, Table
from rsasim.report.timed import is_timed, metrics_table

_WIDTH, _MOST_ROWS, _MOST_WITH_VERDICTS = 100, 13, 3


def format_results(results: Results, folder: Path) -> str:
    """What a command prints about the run in a folder."""
    study = Study(results, folder)
    blocks = [_wrapped(what_was_tested(study)), *(_wrapped(f"Warning: {warning}") for warning in warnings_of(study))]
    for question, findings in all_answers(study):
        blocks.append("\n".join([question, *(_wrapped(str(finding), "- ") for finding in findings)]))
    timed = [table._replace(note="") for task in study.tasks if (table := metrics_table(task))]
    tables = timed if study.tasks and is_timed(study.tasks[0]) else [*brief_tables(study), *timed]
    blocks += ["\n".join(filter(None, [each.title, _aligned(each), _wrapped(each.note)])) for each in tables]
    method = " ".join(method_of(study))
    terms = Glossary(results, only_scores=True).new_in(" ".join(block.split()) for block in (*blocks, method))
    if notes := [_wrapped(note, "- ") for note in (*(term.meaning for term in terms), method) if note]:
        blocks.append("\n".join(["Notes", *notes]))
    return "\n\n".join(blocks)


def brief_tables(study: Study) -> list[Table]:
    """The tables of a published benchmark, or else the first task's hardest conditions."""
    if tables := [table for table in benchmark_tables(study.results) if not table.is_detail]:
        return tables
    task = next((task for task in study.tasks if not task.is_summarised and not task.is_search), None)
    if task is None or len(names := [*task.references, *task.hardest_first()]) < 2:
        return []
    grid = model_grid(task, names[:_MOST_ROWS])
    # The verdicts get columns of their own, so that the numbers line up. Many models leave no room for them.
    width = 2 if len(task.sections) <= _MOST_WITH_VERDICTS else 1
    header = ["Condition", "Name", *(name for model in grid.header[1:] for name in (model, "")[:width])]
    rows = [
        [first.text, first.code, *(text for cell in cells for text in (cell.text, cell.note)[:width])]
        for first, *cells in grid.rows
    ]
    notes = [grid.note] if width == 2 else []
    notes += [f"The report has {pluralize(len(names) - _MOST_ROWS, 'more condition')}."] if names[_MOST_ROWS:] else []
    return [Table("", grid.title, header, rows, " ".join(notes), 2)]


def _wrapped(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(
        bullet + text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )


def _aligned(table: Table) -> str:
    lines = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [
        str.ljust if index < table.labels or name in (VERDICT, "") else str.rjust
        for index, name in enumerate(table.header)
    ]
    rows = (
        "  ".join(side(cell, width) for side, cell, width in zip(sides, line, widths, strict=True)) for line in lines
    )
    return "\n".join(row.rstrip() for row in rows)
