"""JSONL manifests: one JSON object for each utterance, as NeMo writes them."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rsasim.datasets.items import FileItem
from rsasim.datasets.words import Word, spells
from rsasim.errors import ConfigError, ItemError
from rsasim.files import Json, read_lines, read_text
from rsasim.notices import notice
from rsasim.tables import column_key

_LONGEST_S = 1e7


def read_jsonl(path: Path) -> list[FileItem]:
    """A manifest's items. A line that cannot be used becomes an item that says why."""
    items = []
    for number, line in enumerate(_records(path), 1):
        if line.strip():
            try:
                items.append(_item(_parse(line), path))
            except ItemError as error:
                items.append(FileItem(f"line-{number}", "", problem=f"line {number} of {path.name}: {error}"))
    if all(item.problem for item in items):
        cause = items[0].problem if items else "it is empty"
        raise ConfigError(f"data={path} is not a usable manifest: {cause}. Each line needs an audio_filepath.")
    return items


def _records(path: Path) -> Iterator[str]:
    """The lines of a manifest, or its entries if it is one JSON array."""
    if next(filter(str.strip, read_lines(path)), "").lstrip().startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            return map(json.dumps, json.loads(read_text(path)))
    return read_lines(path)


def _parse(line: str) -> Json:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise ItemError("it is not a JSON object")
    return row


def _take(row: Json, name: str) -> Any:
    """Remove a field from a row, whatever the case of its key, and return its value."""
    return row.pop(name if name in row else next((key for key in row if column_key(key) == name), name), None)


def _item(row: Json, manifest: Path) -> FileItem:
    audio, id, text, offset, duration = (_take(row, n) for n in ("audio_filepath", "id", "text", "offset", "duration"))
    if not isinstance(audio, str) or not audio.strip() or "\0" in audio:
        raise ItemError("it has no audio_filepath")
    if isinstance(text, (list, dict)):
        raise ItemError("its text is not a string")
    path = manifest.parent / audio.strip().replace("\\", "/")
    item = FileItem("" if id is None else str(id), str(path), None if text is None else str(text), row)
    if offset is not None:
        item.offset_s = _seconds("offset", offset)
        item.duration_s = None if duration is None else _seconds("duration", duration)
        item.id = item.id or (f"{path.stem}-{round(1000 * item.offset_s):08}" if item.offset_s else "")
    if row.get("words"):
        try:
            words = tuple(
                Word(str(w["text"]), _seconds("start", w["start"]), _seconds("end", w["end"])) for w in row["words"]
            )
        except (TypeError, KeyError):
            words = ()
        if words and (item.text is None or spells(words, item.text)):
            item.words = words
            del row["words"]
        else:
            notice(f"Some words in {manifest} lack times or do not spell their transcript; they are kept in meta.")
    return item


def _seconds(name: str, value: Any) -> float:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if 0 <= float(value) < _LONGEST_S:
            return float(value)
    raise ItemError(f"{name} must be a number of seconds, not {value!r}")
