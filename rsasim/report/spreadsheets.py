"""Tables as CSV and Markdown, in which text stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from rsasim.io.json import json_line
from rsasim.io.spool import batched
from rsasim.report.formats import MISSING, TOO_FEW
from rsasim.report.tables import INTERVAL, Table
from rsasim.tasks.records import Prediction, Score

_NUMBER = re.compile(r"[+-]?\d[\d,]*(\.\d+)?")
_NO_COLUMNS = ("params", "title", "decimals", "meaning", "reading", "interval")
# These came after the first release, whose columns keep their places.
_LAST_COLUMNS = ("robust_delta", "robust_low", "robust_high", "more_clips", "capped_value")
_OF_PREDICTIONS = ("model", "task", "condition", "source_id", "reference", "output", "error", "cut_off")


def scores_csv(scores: Sequence[Score]) -> bytes:
    """Every score row, with a column for each axis."""
    flat = [{**{key: value for key, value in row.items() if key not in _NO_COLUMNS}, **row["params"]} for row in scores]
    header = sorted(dict.fromkeys(key for row in flat for key in row), key=_LAST_COLUMNS.__contains__)
    return rows_csv([header, *([row.get(key) for key in header] for row in flat)], "utf-8")


def predictions_csv(predictions: Iterable[Prediction]) -> Iterator[bytes]:
    """Each output beside its reference, a part of the file at a time."""
    yield rows_csv([_OF_PREDICTIONS])
    for rows in batched([row.get(key) for key in _OF_PREDICTIONS] for row in predictions):
        yield rows_csv(rows, "utf-8")


def table_csv(table: Table) -> bytes:
    """A table whose numbers are numbers, with two columns for each interval."""

    def cells(index: int, text: str) -> list[object]:
        if index < table.labels:
            return [text]
        parts = [*text.split(" to "), MISSING][:2] if table.header[index] == INTERVAL else [text]
        return [None if part in (MISSING, TOO_FEW) else _as_number(part) for part in parts]

    header = [
        column
        for index, name in enumerate(table.header)
        for column in ([f"{table.header[index - 1]} {end}" for end in ("low", "high")] if name == INTERVAL else [name])
    ]
    return rows_csv([header, *([cell for pair in enumerate(row) for cell in cells(*pair)] for row in table.rows)])


def table_markdown(table: Table) -> bytes:
    """A table as GitHub renders it."""
    rule = ["---" if index < table.labels else "---:" for index in range(len(table.header))]
    lines = [[*map(_escaped, table.header)], rule, *([*map(_escaped, row)] for row in table.rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines).encode(errors="backslashreplace")


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def _as_number(text: str) -> float | int | str:
    match = _NUMBER.fullmatch(text)
    return text if not match else (float if match[1] else int)(text.replace(",", ""))


def rows_csv(rows: Iterable[Sequence[object]], encoding: str = "utf-8-sig") -> bytes:
    """A table's bytes. Excel takes a file for UTF-8 only if it begins with a byte-order mark."""
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue().encode(encoding, errors="backslashreplace")


def _cell(value: object) -> object:
    if isinstance(value, (list, tuple, dict)):
        return json_line(value)
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value
