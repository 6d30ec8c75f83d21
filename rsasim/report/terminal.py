"""Results as plain text."""

from __future__ import annotations

from rsasim.report.benchmarks import benchmark_tables, is_summarised
from rsasim.report.findings import summaries
from rsasim.report.results import Results
from rsasim.report.tables import Table, overall_tables, section_tables


def format_results(results: Results) -> str:
    """The main tables, and then each model's findings."""
    blocks = []
    for section in (section for section in results.sections if not is_summarised(section)):
        tables = [_aligned(table) for table in section_tables(section, results) if not table.is_detail]
        blocks.append(f"{section.title}\n" + "\n\n".join(tables))
    overall = (*benchmark_tables(results), *overall_tables(results))
    blocks += [f"{table.title}\n{_aligned(table)}" for table in overall if not table.is_detail]
    for model, (warnings, findings) in summaries(results).items():
        sentences = [*(f"Warning: {warning}" for warning in warnings), *findings]
        blocks.append("\n".join([f"{model}:", *(f"- {sentence}" for sentence in sentences)]) if sentences else "")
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
