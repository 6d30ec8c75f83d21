"""Dynamic-SUPERB's own layout: a folder for each instance."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from rsasim.corpus.store.staging import Target
from rsasim.errors import ConfigError
from rsasim.evaluation.predict import item_of
from rsasim.exports.base import Export
from rsasim.exports.entries import Entries, Entry
from rsasim.io.files import write_lines
from rsasim.io.paths import safe_name, short_digest
from rsasim.protocols.dynamic_superb.tasks import SECOND_COLUMNS, Degradation, DynamicSuperb, degradations
from rsasim.tasks.records import TaskItem


class _InstanceFolder(NamedTuple):
    path: str
    description: str
    task: DynamicSuperb
    items: Sequence[TaskItem]


class DynamicSuperbExport(Export):
    """Dynamic-SUPERB instances, for a corpus from ``recipe=dynamic_superb`` or from a perturbed instance."""

    name = "dynamic_superb"
    usage = "Each Dynamic-SUPERB instance is a folder with an `instance.json`."
    shows_progress = False

    def write(self, entries: Entries, target: Target) -> None:
        """Each degradation task that the conditions make up; or each condition of an instance that was perturbed."""
        by_id = {entry.row["id"]: entry for entry in entries}
        source = safe_name(PurePath(entries.record["config"]["data"] or "Clips").name.partition(".")[0])
        folders = list(_folders([item_of(entry.row) for entry in by_id.values()], source))
        if not folders:
            raise ConfigError(
                "to=dynamic_superb needs a corpus from recipe=dynamic_superb, or items with an instruction and a label."
            )
        for folder in folders:
            _write_data(folder, by_id, target)
            _write_description(folder, target)


def _folders(items: Sequence[TaskItem], source: str) -> Iterator[_InstanceFolder]:
    if any(name in item["meta"] for item in items[:1] for name in SECOND_COLUMNS):
        raise ConfigError("The corpus holds only the first clip of each pair, so its instance cannot be exported.")
    given = DynamicSuperb()
    labelled = [item for item in items if given.reference(item) and given.question(item)]
    if not any(item["params"].get("series") for item in items):
        for condition in dict.fromkeys(item["condition"] for item in labelled):
            own = [item for item in labelled if item["condition"] == condition]
            task = source.partition("_")[0]
            name = safe_name(f"{source}-{condition}" if "_" in source else f"{task}_rsasim-{condition}")
            yield _InstanceFolder(f"{task}/{name}", f"{source} under the condition {condition}.", given, own)
    for built in map(Degradation, degradations()):
        if chosen := built.items_to_ask(items):
            name = safe_name(f"{built.about.task}_{source}-{built.about.variant}")
            yield _InstanceFolder(f"{built.about.task}/{name}", built.about.description, built, chosen)


def _write_data(folder: _InstanceFolder, entries: Mapping[str, Entry], target: Target) -> None:
    table, task = target.path(f"{folder.path}/data/test/metadata.csv"), folder.task
    with table.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["file_name", "file", "instruction", "label", "source_id", "speaker"])
        # A file's name and place would otherwise give its label away.
        for item in sorted(folder.items, key=lambda item: short_digest(item["id"])):
            entry = entries[item["id"]]
            file = short_digest(item["id"]) + entry.file.suffix
            table.with_name(file).write_bytes(entry.audio())
            writer.writerow([file, file, task.question(item), task.reference(item), item["source_id"], entry.speaker])


def _write_description(folder: _InstanceFolder, target: Target) -> None:
    name = folder.path.rpartition("/")[2]
    about = {"name": name, "description": folder.description, "keywords": "degradation", "metrics": ["accuracy"]}
    about |= {"path": "data", "version": "1"}
    write_lines(target.path(f"{folder.path}/instance.json"), [json.dumps(about, indent=4)])
    conditions = ", ".join(dict.fromkeys(item["condition"] for item in folder.items))
    paragraphs = [
        f"# {name}",
        folder.description,
        f"{len(folder.items):,} clips, from rsasim's conditions {conditions}.",
        "The dataset card, two folders up, gives their sources.",
    ]
    write_lines(target.path(f"{folder.path}/README.md"), ["\n\n".join(paragraphs)])
