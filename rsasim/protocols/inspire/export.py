"""INSPIRE's own layout: ``documents.jsonl`` and ``queries.jsonl``."""

from __future__ import annotations

from collections.abc import Mapping

from rsasim.corpus.store.staging import Target
from rsasim.errors import ConfigError
from rsasim.evaluation.predict import item_of
from rsasim.exports.base import Export
from rsasim.exports.entries import Entries
from rsasim.io.files import write_lines
from rsasim.io.json import json_line
from rsasim.io.paths import short_digest
from rsasim.protocols.inspire.relevance import DOCUMENT, Pool, RetrievalItem, attributes_of, retrieval_set


class InspireExport(Export):
    """INSPIRE's documents and queries, for a corpus from ``recipe=inspire``."""

    name = "inspire"
    usage = "`queries.jsonl` says which of `documents.jsonl` are relevant."
    shows_progress = False

    def write(self, entries: Entries, target: Target) -> None:
        by_id = {entry.row["id"]: entry for entry in entries}
        items = [item_of(entry.row) for entry in by_id.values()]
        if not any(item["params"].get("series") == DOCUMENT for item in items):
            raise ConfigError("to=inspire needs a corpus from recipe=inspire.")
        files = {id: f"audio/{short_digest(id)}{entry.file.suffix}" for id, entry in by_id.items()}
        for id, entry in by_id.items():
            target.path(files[id]).write_bytes(entry.audio())
        content = entries.record.get("tasks", {}).get("retrieval", {}).get("content")
        built = retrieval_set(items, str(content) if content else None)
        documents = [item for item in built if "id" in item["retrieval"]]
        pool = Pool(item["retrieval"] for item in documents)
        queries = (_query_row(item, files[item["id"]], pool) for item in built if "id" not in item["retrieval"])
        write_lines(target.path("documents.jsonl"), (json_line(_clip_row(d, files[d["id"]])) for d in documents))
        write_lines(target.path("queries.jsonl"), map(json_line, queries))


def _clip_row(item: RetrievalItem, file: str) -> Mapping[str, object]:
    attributes = attributes_of(item)
    return {
        "audio_id": short_digest(item["id"]),
        "audio": file,
        "text": item["text"],
        "speaker": attributes.speaker,
        "speaking_style": attributes.style,
        "environmental_sound": attributes.sound,
    }


def _query_row(item: RetrievalItem, file: str, pool: Pool) -> Mapping[str, object]:
    query = item["retrieval"]
    positives, excluded = (sorted(map(short_digest, ids)) for ids in pool.judged(query))
    return {
        "id": f"q{short_digest(item['id'] + query['relevance'])}",
        **_clip_row(item, file),
        "query_condition": item["condition"],
        "instruction": query["instruction"],
        "relevance": query["relevance"],
        "positive_documents": positives,
        "excluded_ids": excluded,
    }
