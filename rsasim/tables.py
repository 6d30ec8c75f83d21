"""Delimited tables as people and spreadsheets save them."""

from __future__ import annotations

import csv
import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rsasim.errors import ConfigError
from rsasim.files import MAX_LINE_CHARS, folded, read_lines

_DELIMITERS = "\t,;|"
_HEADER_SEARCH_LINES = 30


@functools.lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A column's name without regard to case, spacing or punctuation."""
    return "_".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded(name)).split())


def read_table(path: Path, is_header: Callable[[Sequence[str]], bool], wanted: str) -> Iterator[dict[str, str]]:
    """The rows under a table's header, as text, keyed by `column_key`.

    The header is the first line whose column keys satisfy ``is_header`` under some delimiter, so titles above it
    do no harm. ``wanted`` says in the error what such a header looks like.
    """
    lines = read_lines(path)
    for line in itertools.islice(lines, _HEADER_SEARCH_LINES):
        for delimiter in _DELIMITERS:
            header = [column_key(cell) for cell in line.split(delimiter)]
            if is_header(header):
                csv.field_size_limit(MAX_LINE_CHARS)
                rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter))
                return (dict(zip(header, row, strict=False)) for row in rows if any(row))
    raise ConfigError(f"{path} has no header with {wanted}.")
