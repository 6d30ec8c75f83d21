"""WebDataset shards."""

from __future__ import annotations

import io
import tarfile
from collections.abc import Mapping

from rsasim.corpus.store.staging import Target
from rsasim.exports import huggingface
from rsasim.exports.base import Export
from rsasim.exports.entries import Entries
from rsasim.io.json import json_line


class WebDatasetExport(Export):
    """WebDataset tar files for each condition.

    A sample has its audio, its transcript as ``txt`` and its labels as ``json``.
    """

    name = "webdataset"
    usage = "Each condition's WebDataset shards are under `data/`."

    def write(self, entries: Entries, target: Target) -> None:
        for stem, shard in huggingface.shards(entries):
            with tarfile.open(target.path(f"{stem}.tar"), "w") as archive:
                for entry, audio in shard:
                    files = {entry.file.suffix: audio, ".json": json_line(entry.columns).encode()}
                    # Readers expect the same files in every sample.
                    files |= {".txt": str(entry.columns["text"] or "").encode()} if entries.has_text else {}
                    for suffix, content in files.items():
                        member = tarfile.TarInfo(entry.key + suffix)
                        member.size = len(content)
                        archive.addfile(member, io.BytesIO(content))

    def card_header(self, entries: Entries) -> Mapping[str, object]:
        features = [
            huggingface.audio_feature(entries, next(entries.rows())["audio_filepath"].rpartition(".")[2]),
            {"name": "json", "struct": huggingface.column_features(entries)},
            *({"name": name, "dtype": "string"} for name in (*["txt"] * entries.has_text, "__key__", "__url__")),
        ]
        configs = huggingface.configurations(entries, "*.tar")
        types = [{"config_name": config["config_name"], "features": features} for config in configs]
        return {"configs": configs, "dataset_info": types}
