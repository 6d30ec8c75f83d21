"""Scores as text."""

from __future__ import annotations

from collections.abc import Sequence

from rsasim.corpus.conditions import CLEAN
from rsasim.evaluation.statistics import LEAST_SPEAKERS
from rsasim.files import Json

_HEADER = ("Condition", "Clips", "WER %", "95% interval", "Change", "95% interval", "Against")


def percent(rate: float | None, *, signed: bool = False) -> str:
    """A fraction in percent, to one decimal."""
    return "-" if rate is None else f"{round(100 * rate, 1) + 0.0:{'+' if signed else ''}.1f}"


def interval(low: float | None, high: float | None, *, signed: bool = False) -> str:
    """Two fractions as a span of percentages."""
    return "-" if low is None else f"{percent(low, signed=signed)} to {percent(high, signed=signed)}"


def header(rows: Sequence[Json]) -> tuple[str, ...]:
    """The titles of the columns. The baseline has one only if it is not always the clean audio."""
    return _HEADER if has_controls(rows) else _HEADER[:-1]


def has_controls(rows: Sequence[Json]) -> bool:
    """Whether any condition is compared with another than the clean one."""
    return any(row["baseline"] not in (None, CLEAN) for row in rows)


def body(rows: Sequence[Json]) -> list[tuple[str, ...]]:
    """The scores under `header`."""
    width = len(header(rows))
    return [_cells(row)[:width] for row in rows]


def _cells(row: Json) -> tuple[str, ...]:
    clips = f"{row['items']:,}" + (f" ({row['failed']:,} failed)" if row["failed"] else "")
    change = percent(row["delta"], signed=True), interval(row["delta_low"], row["delta_high"], signed=True)
    return (
        row["condition"],
        clips,
        percent(row["value"]),
        interval(row["low"], row["high"]),
        *change,
        row["baseline"] or "-",
    )


def by_model(scores: Sequence[Json]) -> dict[str, list[Json]]:
    """Each model's scores, in their order."""
    groups: dict[str, list[Json]] = {}
    for row in scores:
        groups.setdefault(row["model"], []).append(row)
    return groups


def method(scores: Sequence[Json]) -> list[str]:
    """What the numbers mean, a sentence each."""
    over = {row["interval_over"] for row in scores if row["items"]}
    against = "in the condition under Against" if has_controls(scores) else "when clean"
    notes = [f"Change is in points of WER, against the same clips {against}."]
    if "speakers" in over:
        notes.append("Intervals allow for clips that share a speaker.")
    if "items" in over:
        notes.append(
            f"With fewer than {LEAST_SPEAKERS} known speakers, intervals treat clips as independent: "
            "they hold for these voices only."
        )
    return notes


def format_table(scores: Sequence[Json]) -> str:
    """A table for each model, in aligned columns."""
    blocks = []
    for model, rows in by_model(scores).items():
        lines = [header(rows), *body(rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines)
        blocks.append("\n".join([model, *aligned]))
    return "\n\n".join([*blocks, "\n".join(method(scores))])
