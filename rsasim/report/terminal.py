"""Results as plain text."""

from __future__ import annotations

from rsasim.report.findings import findings_of, warnings_of
from rsasim.report.results import Results
from rsasim.report.tables import Table, overall_tables, section_tables


def format_results(results: Results) -> str:
    """Each model's main tables and its findings."""
    blocks = []
    for section in results.sections:
        tables = [_aligned(table) for table in section_tables(section, results) if not table.is_detail]
        sentences = [*(f"Warning: {warning}" for warning in warnings_of(section)), *findings_of(section, results)]
        blocks += [f"{section.title}\n" + "\n\n".join(tables), "\n".join(sentences)]
    blocks += [f"{table.title}\n{_aligned(table)}" for table in overall_tables(results) if not table.is_detail]
    return "\n\n".join(filter(None, [*blocks, "\n".join(results.method)]))


def _aligned(table: Table) -> str:
    lines = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [
        str.ljust if index < table.labels or name == "Verdict" else str.rjust for index, name in enumerate(table.header)
    ]
    rows = (
        "  ".join(side(cell, width) for side, cell, width in zip(sides, line, widths, strict=True)) for line in lines
    )
    return "\n".join(row.rstrip() for row in rows)
