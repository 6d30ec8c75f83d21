"""Tables as people save them: delimited text, and spreadsheets."""

from __future__ import annotations

import csv
import dataclasses
import datetime
import functools
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rsasim.errors import ConfigError
from rsasim.io.files import version_of
from rsasim.io.paths import normalize_filename
from rsasim.io.text_files import MAX_LINE_CHARS, read_lines
from rsasim.notices import notice

if TYPE_CHECKING:
    from _csv import Reader

    from python_calamine import CalamineSheet

DELIMITERS = "\t,;|"
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_HEAD_LINES = 100
_AROUND = '" \n'
_FILE_NAME = re.compile(r".*\w\.[A-Za-z]\w{2,3}")


@functools.lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A column's name without regard to case, spacing or punctuation."""
    return "_".join(
        "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in normalize_filename(name)).split()
    )


class Row(NamedTuple):
    """A row's cells by column name, all as text. ``excess`` counts its cells beyond the last column."""

    line: int
    cells: dict[str, str]
    excess: int


@dataclasses.dataclass(frozen=True)
class Table:
    """A table in a file. Iterating reads its rows, passing over empty ones, comments and repeats of the header.

    Attributes:
        header: The columns' names as they were written.
        start: How many lines come before the first row.
    """

    path: Path
    delimiter: str
    header: tuple[str, ...]
    start: int

    @functools.cached_property
    def names(self) -> list[str]:
        """The header, with a number for each column whose name is empty or taken."""
        return [
            name if name and name not in self.header[:index] else f"{name} {index + 1}".strip()
            for index, name in enumerate(self.header)
        ]

    def __iter__(self) -> Iterator[Row]:
        width = len(self.header)
        for line, written in self._quoted_rows() if self._is_quoted else self._literal_rows():
            cells = _trimmed(written)
            is_comment = len(cells) == 1 and cells[0].startswith("#") and not _FILE_NAME.fullmatch(cells[0])
            if cells and not is_comment and tuple(cells) != self.header:
                padded = itertools.chain(cells, itertools.repeat(""))
                yield Row(line, dict(zip(self.names, padded, strict=False)), max(len(cells) - width, 0))

    def _lines(self) -> Iterator[str]:
        return itertools.islice(table_lines(self.path), self.start, None)

    def _quoted_rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = _reader(self._lines(), self.delimiter)
        return ((self.start + reader.line_num, cells) for cells in reader)

    def _literal_rows(self) -> Iterator[tuple[int, list[str]]]:
        for number, line in enumerate(self._lines(), self.start + 1):
            cells = line.split(self.delimiter)
            if self.delimiter in ",;" or len(_trimmed(cells)) > len(self.header):
                yield number, split_line(line, self.delimiter)
            else:
                # Common Voice has rows that a CSV writer quoted among rows that none did.
                yield number, [split_line(cell, self.delimiter)[0] if '""' in cell else cell for cell in cells]

    @functools.cached_property
    def _is_quoted(self) -> bool:
        """Whether quotes enclose cells, or are part of the text, as they are in most tab-separated files."""
        above = list(itertools.islice(table_lines(self.path), self.start))
        shown = self.delimiter in ",;" or (bool(above) and above[-1].startswith('"'))
        quoted_commas = bare_commas = False
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in self._lines():
                taken.append(line)
                yield line

        try:
            for cells in _reader(lines(), self.delimiter):
                written = "".join(taken)
                if any(self._is_own_row(line, taken[0]) for line in taken[1:]):
                    return False
                for index, cell in enumerate(cells if self.delimiter not in ",;" else ()):
                    if '"' + cell.replace('"', '""') + '"' not in written:
                        if '"' in cell:
                            return False
                        bare_commas |= "," in cell
                    elif index == 0 or any(mark in cell for mark in ('"', "\n", self.delimiter)):
                        shown = True
                    else:
                        quoted_commas |= "," in cell
                        bare_commas |= "," not in cell
                taken.clear()
        except csv.Error:
            return False
        # Excel quotes each cell that has a comma, whatever the delimiter.
        return shown or (quoted_commas and not bare_commas)

    def _is_own_row(self, line: str, opening: str) -> bool:
        """Whether a line within quotes is a row that a stray quote would swallow, being so like the one before."""
        widths = [text.count(self.delimiter) + 1 for text in (line, opening)]
        if min(widths) < len(self.header):
            return False
        names = [
            any(_FILE_NAME.fullmatch(cell.strip(_AROUND)) for cell in text.split(self.delimiter))
            for text in (line, opening)
        ]
        return names[0] if names[1] else self.delimiter not in ",;"


def table_lines(path: Path) -> Iterator[str]:
    """The lines of a text file, or the rows of a spreadsheet as lines of CSV."""
    if path.suffix.lower() not in SPREADSHEETS:
        return read_lines(path)
    from python_calamine import CalamineError

    try:
        sheets = _sheets(path, version_of(str(path)))
    except (CalamineError, OSError) as error:
        raise ConfigError(f"{path} cannot be read as a spreadsheet ({error}). Save it again, or as CSV.") from error
    name = next(iter(sheets), "")
    if len(sheets) > 1:
        notice(f"Of the sheets in {path}, {name} is read. For another, save that as CSV.")
    return iter(sheets.get(name, ()))


def head(path: Path) -> list[str]:
    """The lines among which a header is looked for."""
    return list(itertools.islice(table_lines(path), _HEAD_LINES))


def split_line(line: str, delimiter: str) -> list[str]:
    """One line's cells. Quotes that do not enclose cells properly are text."""
    try:
        return next(_reader(iter([line]), delimiter)) or [""]
    except csv.Error:
        return line.split(delimiter)


def cells_of(line: str, delimiter: str) -> list[str]:
    """One line's cells, without spaces around them or empty ones at the end."""
    return _trimmed(split_line(line, delimiter))


def find_table(path: Path, lines: Sequence[str], score: Callable[[Sequence[str]], int]) -> Table | None:
    """The table under the one of a file's first lines that is most like a header, so that titles do no harm.

    ``score`` is given the `column_key` of each cell, and returns 0 for what cannot be the header.
    """
    best, found = (0, 0), None
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = cells_of(line, delimiter)
            rank = (score([column_key(cell) for cell in cells]), len(cells))
            if rank[0] and rank > best:
                best, found = rank, Table(path, delimiter, tuple(cells), index + 1)
    return found


@functools.lru_cache(maxsize=1)
def _sheets(path: Path, _version: tuple[int, ...]) -> dict[str, list[str]]:
    """The lines of each sheet that is neither hidden nor empty. The one that is most like a listing comes first."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_path(path)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = {name: lines for name in names if (lines := _sheet_lines(book.get_sheet_by_name(name)))}
    return dict(sorted(sheets.items(), key=lambda sheet: _likeness(sheet[1]), reverse=True))


def _likeness(lines: Sequence[str]) -> tuple[bool, bool, int]:
    """Whether half of a sheet's first rows name files, whether it has several columns, and its size."""
    rows = [cells for line in lines[:_HEAD_LINES] if (cells := cells_of(line, ","))]
    naming = sum(any(map(_FILE_NAME.fullmatch, cells)) for cells in rows)
    return 2 * naming >= max(len(rows), 1), any(len(cells) > 1 for cells in rows), sum(map(len, lines))


def _sheet_lines(sheet: CalamineSheet) -> list[str]:
    rows = [[_cell_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged downwards, such as a speaker's, holds for each of its rows.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return list(io.StringIO(text.getvalue()))


def _cell_text(value: object) -> str:
    """A cell on one line, so that a line's number is its row's. A spreadsheet stores the number 7 as 7.0."""
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return f"{value:.15g}"
    return " ".join(str(value).splitlines())


def _reader(lines: Iterator[str], delimiter: str) -> Reader:
    csv.field_size_limit(MAX_LINE_CHARS)
    # A space that is typed after a closing quote is no fault.
    tidy = (re.sub(r'(?<=[^"]") +$', "", line) if '" ' in line else line for line in lines)
    return csv.reader(tidy, delimiter=delimiter, strict=True, skipinitialspace=True)


def _trimmed(cells: Sequence[str]) -> list[str]:
    kept = [cell.strip() for cell in cells]
    while kept and not kept[-1]:
        kept.pop()
    return kept
