"""Scores as text."""

from __future__ import annotations

from collections.abc import Sequence

from rsasim.evaluation.statistics import LEAST_SPEAKERS
from rsasim.files import Json

HEADER = ("Condition", "Clips", "WER %", "95% interval", "Change", "95% interval")


def percent(rate: float | None, *, signed: bool = False) -> str:
    """A fraction in percent, to one decimal."""
    return "-" if rate is None else f"{round(100 * rate, 1) + 0.0:{'+' if signed else ''}.1f}"


def interval(low: float | None, high: float | None, *, signed: bool = False) -> str:
    """Two fractions as a span of percentages."""
    return "-" if low is None else f"{percent(low, signed=signed)} to {percent(high, signed=signed)}"


def cells(row: Json) -> tuple[str, ...]:
    """A score under `HEADER`."""
    clips = f"{row['items']:,}" + (f" ({row['failed']:,} failed)" if row["failed"] else "")
    change = percent(row["delta"], signed=True), interval(row["delta_low"], row["delta_high"], signed=True)
    return row["condition"], clips, percent(row["value"]), interval(row["low"], row["high"]), *change


def by_model(scores: Sequence[Json]) -> dict[str, list[Json]]:
    """Each model's scores, in their order."""
    groups: dict[str, list[Json]] = {}
    for row in scores:
        groups.setdefault(row["model"], []).append(row)
    return groups


def method(scores: Sequence[Json]) -> list[str]:
    """What the numbers mean, a sentence each."""
    over = {row["interval_over"] for row in scores if row["items"]}
    notes = ["Change is in points of WER, against the same clips when clean."]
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
        lines = [HEADER, *map(cells, rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines)
        blocks.append("\n".join([model, *aligned]))
    return "\n\n".join([*blocks, "\n".join(method(scores))])
