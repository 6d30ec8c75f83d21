"""JSONL manifests: one JSON object for each utterance, as NeMo writes them."""

from __future__ import annotations

import json
import math
from pathlib import Path

from rsasim.datasets.items import FileItem
from rsasim.datasets.words import Word, spells
from rsasim.errors import ConfigError, ItemError
from rsasim.files import Json, read_lines
from rsasim.notices import notice


def read_jsonl(path: Path) -> list[FileItem]:
    """A manifest's items. A line that cannot be used becomes an item that says why."""
    items = []
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            try:
                items.append(_item(_parse(line), path))
            except ItemError as error:
                items.append(FileItem(f"line-{number}", "", problem=f"line {number} of {path.name}: {error}"))
    if all(item.problem for item in items):
        cause = items[0].problem if items else "it is empty"
        raise ConfigError(f"data={path} is not a usable manifest: {cause}. Each line needs an audio_filepath.")
    return items


def _parse(line: str) -> Json:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise ItemError("it is not a JSON object")
    return row


def _item(row: Json, manifest: Path) -> FileItem:
    audio, id, text = row.pop("audio_filepath", None), row.pop("id", None), row.pop("text", None)
    if not isinstance(audio, str) or not audio:
        raise ItemError("it has no audio_filepath")
    item = FileItem(
        "" if id is None else str(id), str(manifest.parent / audio), None if text is None else str(text), row
    )
    duration = row.pop("duration", None)
    if (offset := row.pop("offset", None)) is not None:
        item.offset_s = _seconds("offset", offset)
        item.duration_s = None if duration is None else _seconds("duration", duration)
        item.id = item.id or f"{Path(audio).stem}-{round(1000 * item.offset_s):08}"
    if row.get("words"):
        try:
            words = tuple(
                Word(w["text"], _seconds("start", w["start"]), _seconds("end", w["end"])) for w in row["words"]
            )
        except (TypeError, KeyError):
            words = ()
        if words and (item.text is None or spells(words, item.text)):
            item.words = words
            del row["words"]
        else:
            notice(f"Some words in {manifest} lack times or do not spell their transcript; they are kept in meta.")
    return item


def _seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 <= value < math.inf:
        raise ItemError(f"{name} must be a number of seconds, not {value!r}")
    return float(value)
