"""Lhotse manifests."""

from __future__ import annotations

import contextlib
import gzip

from rsasim.corpus.store.staging import Target
from rsasim.exports.base import ABSOLUTE_PATHS, Export
from rsasim.exports.entries import Entries, Entry
from rsasim.io.json import json_line

_FIELDS = ("speaker", "gender", "language")


class LhotseExport(Export):
    """Lhotse manifests of recordings, supervisions and cuts, with the audio files.

    The paths are absolute, because Lhotse would take relative ones from the working folder.
    """

    name = "lhotse"
    usage = f'`lhotse.load_manifest("cuts.jsonl.gz")` reads it. {ABSOLUTE_PATHS}'

    def write(self, entries: Entries, target: Target) -> None:
        with contextlib.ExitStack() as stack:
            files = [
                stack.enter_context(gzip.GzipFile(target.path(f"{kind}.jsonl.gz"), "wb", mtime=0))
                for kind in ("recordings", "supervisions", "cuts")
            ]
            for entry, audio in entries.with_audio():
                target.path(entry.relative).write_bytes(audio)
                row, id = entry.row, entry.columns["id"]
                recording = {
                    "id": id,
                    "sources": [{"type": "file", "channels": [0], "source": str(target.final / entry.relative)}],
                    "sampling_rate": row["sample_rate"],
                    "num_samples": round(row["duration"] * row["sample_rate"]),
                    "duration": row["duration"],
                    "channel_ids": [0],
                }
                whole = {"id": id, "start": 0.0, "duration": row["duration"], "channel": 0}
                supervision = whole | _supervision(entry)
                cut = whole | {"supervisions": [supervision], "recording": recording, "type": "MonoCut"}
                for file, record in zip(files, (recording, supervision, cut), strict=True):
                    file.write(f"{json_line(record)}\n".encode())


def _supervision(entry: Entry) -> dict[str, object]:
    custom = {name: value for name, value in entry.columns.items() if name not in ("id", "text", "duration", "words")}
    fields: dict[str, object] = {"speaker": entry.speaker} | {
        name: custom.pop(name) for name in _FIELDS if isinstance(custom.get(name), str)
    }
    supervision = {"recording_id": entry.columns["id"], "text": entry.columns["text"], **fields, "custom": custom}
    if words := entry.row["words"]:
        supervision["alignment"] = {
            tier: [[word.get(field), word["start"], round(word["end"] - word["start"], 9), None] for word in words]
            for tier, field in (("word", "text"), ("word_kind", "kind"))
        }
    return {name: value for name, value in supervision.items() if value is not None}
