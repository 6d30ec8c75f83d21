"""NeMo manifests, which NeMo scores one at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from rsasim.corpus.store.staging import Target
from rsasim.exports.base import ABSOLUTE_PATHS, Export
from rsasim.exports.entries import Entries, Entry, decoded
from rsasim.io.files import write_lines
from rsasim.io.json import json_line


class NemoExport(Export):
    """A NeMo manifest for each condition, with the audio files. The paths are absolute."""

    name = "nemo"
    usage = f"Each condition has a NeMo manifest. {ABSOLUTE_PATHS}"

    def write(self, entries: Entries, target: Target) -> None:
        def lines(clips: Iterable[tuple[Entry, bytes]]) -> Iterator[str]:
            for entry, audio in clips:
                target.path(entry.relative).write_bytes(audio)
                row = {"audio_filepath": str(target.final / entry.relative), **decoded(entry, entries.kinds)}
                yield json_line({name: value for name, value in row.items() if value is not None})

        for condition, clips in itertools.groupby(entries.with_audio(), lambda pair: pair[0].row["condition"]):
            write_lines(target.path(f"{condition}.manifest.jsonl"), lines(clips))
