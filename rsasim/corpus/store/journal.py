"""The rows of a run in progress, on disk, so that a killed run resumes and a large one needs little memory."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import time
import zlib
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias, TypedDict

from rsasim.core.records import (
    Row,
    Skip,
)
from rsasim.corpus.store.folder import WORK
from rsasim.corpus.store.lines import readable_rows
from rsasim.corpus.store.listings import MANIFEST
from rsasim.io.files import PARTIAL_SUFFIX
from rsasim.io.json import json_line, parse_record
from rsasim.notices import notice

_COMMIT_INTERVAL_S = 1.0

Entry: TypeAlias = tuple[bytes, str, bool, str]
"""A row or a skip as the journal keeps it: its source id, its condition, whether it is a skip, and its JSON."""


class _Listed(TypedDict):
    source_id: str
    condition: str


def entry_of(row: Row | Skip) -> Entry:
    """A manifest row or a skip, ready to be entered."""
    return _blob(row["source_id"]), row["condition"], "reason" in row, json_line(row)


def order_of(row: _Listed) -> tuple[bytes, bytes]:
    """The key by which the journal sorts the listings."""
    return row["condition"].encode(), _blob(row["source_id"])


class Journal:
    """One entry for each item and condition: a manifest row, or the reason for a skip.

    Each run writes a new one, from whatever can be read of the manifest and of an earlier run's journal. So damage to
    those costs only the rows that it touched. It exists until the manifest is written again.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / WORK / "journal.sqlite"
        partial = self._path.with_name(f".journal{PARTIAL_SUFFIX}")
        partial.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(partial)) as self._db:
            self._db.execute("PRAGMA journal_mode = OFF")
            self._db.execute(
                "CREATE TABLE entries (source, condition, skipped, line, checksum, PRIMARY KEY (source, condition))"
            )
            self._db.execute("CREATE INDEX in_order ON entries (skipped, condition, source)")
            for rows in (readable_rows(folder / MANIFEST), _salvaged(self._path)):
                self._insert(entry_of(row) for row in rows if _is_named(row))
            self._db.commit()
        # SQLite would roll the old journal's last transaction back into the new one.
        self._path.with_name(f"{self._path.name}-journal").unlink(missing_ok=True)
        partial.replace(self._path)
        self._db = sqlite3.connect(self._path)
        self._committed = time.monotonic()

    def add(self, entries: Iterable[Entry]) -> None:
        """Enter rows and skips in place of any earlier ones."""
        self._insert(entries)
        if time.monotonic() - self._committed > _COMMIT_INTERVAL_S:
            self._db.commit()
            self._committed = time.monotonic()

    def rows_of(self, source_id: str, conditions: Container[str] | None = None) -> dict[str, Row]:
        """An item's rows by condition: all of them, or those of some conditions."""
        found = self._db.execute(
            "SELECT condition, line FROM entries WHERE source = ? AND NOT skipped", (_blob(source_id),)
        )
        return {name: json.loads(line) for name, line in found if conditions is None or name in conditions}

    def row_keys(self) -> Iterator[tuple[str, str]]:
        """The source id and condition of each row."""
        found = self._db.execute("SELECT source, condition FROM entries WHERE skipped = 0")
        return ((source.decode(errors="surrogatepass"), condition) for source, condition in found)

    def drop(self, dropped: Iterable[tuple[str, str]]) -> None:
        """Remove some rows, and every skip, so that skipped items are tried again."""
        keys = ((_blob(source_id), condition) for source_id, condition in dropped)
        self._db.executemany("DELETE FROM entries WHERE source = ? AND condition = ?", keys)
        self._db.execute("DELETE FROM entries WHERE skipped")
        self._db.commit()

    def lines(self, *, skipped: bool) -> Iterator[str]:
        """The rows or the skips as JSON, ordered by condition and source id."""
        found = self._db.execute("SELECT line FROM entries WHERE skipped = ? ORDER BY condition, source", (skipped,))
        return (line for (line,) in found)

    def counts(self, *, skipped: bool) -> dict[str, int]:
        """How many rows or skips each condition has."""
        query = "SELECT condition, count(*) FROM entries WHERE skipped = ? GROUP BY condition"
        return dict(self._db.execute(query, (skipped,)))

    def close(self) -> None:
        """Keep what has been entered for the next run."""
        try:
            self._db.commit()
        finally:
            self._db.close()

    def discard(self) -> None:
        """Remove the journal, once the manifest holds all that it does."""
        self._db.close()
        self._path.unlink()

    def _insert(self, entries: Iterable[Entry]) -> None:
        checked = ((*entry, zlib.crc32(entry[3].encode())) for entry in entries)
        self._db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", checked)


def _salvaged(path: Path) -> Iterator[Row | Skip]:
    """The entries of an earlier journal that are as they were written."""
    if not path.is_file():
        return
    is_damaged = False
    try:
        with contextlib.closing(sqlite3.connect(path)) as earlier:
            earlier.text_factory = bytes
            # Without this, SQLite reads nothing from a file that is shorter than its header says.
            earlier.execute("PRAGMA writable_schema = ON")
            # A journal of rsasim 0.1.0 has no checksums.
            for _, _, _, line, *checksums in earlier.execute("SELECT * FROM entries"):
                is_sound = isinstance(line, bytes) and checksums in ([], [zlib.crc32(line)])
                if is_sound and (row := parse_record(line, Row)):
                    yield row
                else:
                    is_damaged = True
    except (sqlite3.DatabaseError, ValueError):
        is_damaged = True
    if is_damaged:
        notice(f"{path} is damaged. The clips that it no longer lists are rendered again.")


def _is_named(row: Row | Skip) -> bool:
    return isinstance(row.get("source_id"), str) and isinstance(row.get("condition"), str)


def _blob(source_id: str) -> bytes:
    # As bytes, because an id that comes from a file name need not be valid Unicode.
    return source_id.encode(errors="surrogatepass")
