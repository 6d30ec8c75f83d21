"""Hugging Face's layouts: parquet with the audio in it, and an audiofolder."""

from __future__ import annotations

import glob
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rsasim.corpus.store.staging import Target
from rsasim.errors import import_extra
from rsasim.exports.base import Export
from rsasim.exports.entries import JSON, WORDS, Entries, Entry
from rsasim.io.files import write_lines
from rsasim.io.json import json_line

SHARD_BYTES = 500 << 20
# A reader holds a whole row group to get at one clip.
_GROUP_BYTES = 8 << 20
_WORD = {"text": "string", "start": "float64", "end": "float64", "kind": "string"}


class ParquetExport(Export):
    """Parquet files for Hugging Face, with the audio inside them. Each condition can be loaded on its own."""

    name = "parquet"
    usage = "`datasets.load_dataset(FOLDER)` reads all, and `(FOLDER, CONDITION)` one."

    def __init__(self) -> None:
        self._arrow = import_extra("pyarrow", extra="parquet", purpose="to=parquet")

    def write(self, entries: Entries, target: Target) -> None:
        parquet = import_extra("pyarrow.parquet", extra="parquet", purpose="to=parquet")
        schema = _schema(self._arrow, entries)
        for stem, shard in shards(entries):
            with parquet.ParquetWriter(target.path(f"{stem}.parquet"), schema) as writer:
                for group in _batched_by_size(shard, _GROUP_BYTES):
                    rows = [
                        {"audio": {"bytes": audio, "path": e.key + e.file.suffix}, **e.columns} for e, audio in group
                    ]
                    writer.write_table(self._arrow.Table.from_pylist(rows, schema))

    def card_header(self, entries: Entries) -> Mapping[str, object]:
        return {"configs": configurations(entries, "*.parquet")}


class AudioFolderExport(Export):
    """A Hugging Face audiofolder: audio files, with their labels in ``metadata.jsonl``.

    The labels are not CSV, because CSV would lose the difference between 007 and 7.
    """

    name = "audiofolder"
    usage = "`datasets.load_dataset(FOLDER)` reads it."

    def write(self, entries: Entries, target: Target) -> None:
        def lines() -> Iterator[str]:
            for entry, audio in entries.with_audio():
                target.path(entry.relative).write_bytes(audio)
                yield json_line({"file_name": entry.relative, **entry.columns})

        write_lines(target.path("metadata.jsonl"), lines())

    def card_header(self, entries: Entries) -> Mapping[str, object]:
        # Without this, a clip or a condition with "dev" in its name would be taken for a split.
        configuration = _configuration("default", ["metadata.jsonl", "audio/*/*"])
        features = [audio_feature(entries, "audio"), *column_features(entries)]
        # The loader takes the types from the configuration, and the hub's viewer from dataset_info.
        return {"configs": [{**configuration, "features": features}], "dataset_info": {"features": features}}


def audio_feature(entries: Entries, name: str) -> Mapping[str, object]:
    """The audio's type, as a card's header has it."""
    return {"name": name, "dtype": {"audio": {"sampling_rate": next(entries.rows())["sample_rate"]}}}


def column_features(entries: Entries) -> list[Mapping[str, object]]:
    """The columns' types, as a card's header has them. From the first rows, a clean clip's SNR would get none."""
    word = [{"name": name, "dtype": kind} for name, kind in _WORD.items()]
    return [
        {"name": name, **({"list": word} if kind == WORDS else {"dtype": "string" if kind == JSON else kind})}
        for name, kind in entries.kinds.items()
    ]


def configurations(entries: Entries, files: str) -> list[Mapping[str, object]]:
    """A card's configurations for shards under ``data/CONDITION``: all of them by default, and each by its name."""
    each = [_configuration(name, f"data/{glob.escape(name)}/{files}") for name in entries.counts if name != "default"]
    return [_configuration("default", f"data/*/{files}"), *each]


def shards(entries: Entries) -> Iterator[tuple[str, Iterator[tuple[Entry, bytes]]]]:
    """Each shard's path without a suffix, and its clips. Each must be used up before the next is asked for."""
    for condition, clips in itertools.groupby(entries.with_audio(), lambda pair: pair[0].row["condition"]):
        for index, shard in enumerate(_batched_by_size(clips, SHARD_BYTES)):
            yield f"data/{condition}/test-{index:05}", shard


def _batched_by_size(clips: Iterable[tuple[Entry, bytes]], most: int) -> Iterator[Iterator[tuple[Entry, bytes]]]:
    """Runs of clips that end once they reach a size. Each must be used up before the next is asked for."""
    remaining = iter(clips)

    def run(first: tuple[Entry, bytes]) -> Iterator[tuple[Entry, bytes]]:
        size = 0
        for clip in itertools.chain([first], remaining):
            yield clip
            size += len(clip[1])
            if size >= most:
                return

    return map(run, remaining)


def _configuration(name: str, path: str | list[str]) -> Mapping[str, object]:
    return {"config_name": name, "data_files": [{"split": "test", "path": path}]}


def _schema(arrow: Any, entries: Entries) -> Any:
    fields = [("audio", arrow.struct([("bytes", arrow.binary()), ("path", arrow.string())]))]
    features: dict[str, object] = {"audio": {"_type": "Audio", "sampling_rate": next(entries.rows())["sample_rate"]}}
    for name, kind in entries.kinds.items():
        if kind == WORDS:
            fields.append(
                (name, arrow.list_(arrow.struct([(key, arrow.type_for_alias(k)) for key, k in _WORD.items()])))
            )
            features[name] = [{key: {"_type": "Value", "dtype": part} for key, part in _WORD.items()}]
        else:
            dtype = "string" if kind == JSON else kind
            fields.append((name, arrow.type_for_alias(dtype)))
            features[name] = {"_type": "Value", "dtype": dtype}
    return arrow.schema(fields, {"huggingface": json.dumps({"info": {"features": features}})})
