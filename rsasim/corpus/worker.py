"""The work on one item, in whichever process does it: every condition rendered and written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rsasim.clip import Clip
from rsasim.corpus.conditions import Condition
from rsasim.corpus.folder import files_of, inside
from rsasim.corpus.rows import write_clip
from rsasim.corpus.signal import lacks_metrics, with_metrics
from rsasim.datasets.items import Item
from rsasim.dsp.backend import Backend
from rsasim.errors import ItemError
from rsasim.files import Json, file_digest
from rsasim.keys import Key
from rsasim.notices import collected_notices, notice
from rsasim.pipeline import render_all, render_steps
from rsasim.workspace import Workspace


@dataclass(frozen=True)
class Task:
    """One item to render.

    Attributes:
        name: The name of its files.
        stored: Its rows from an earlier run into this folder, by condition.
        recorded: For a replay, the rows whose plans are to be carried out again, by condition.
    """

    item: Item
    name: str
    stored: Mapping[str, Json] = field(default_factory=dict)
    recorded: Mapping[str, Json] | None = None


@dataclass(frozen=True)
class Outcome:
    """What became of a task.

    Attributes:
        entries: A manifest row or a skip for each condition.
        reused: How many of the rows were already there.
        replaced: Stored rows that could not be used after all.
    """

    entries: list[Json]
    reused: int
    replaced: list[Json]
    notices: list[str]


@dataclass(frozen=True)
class Renderer:
    """What is the same for every item of a run. Calling it does one task."""

    folder: Path
    conditions: Mapping[str, Condition]
    seed: int
    sample_rate: int
    format: str
    stems: bool
    backend: Backend
    signal_metrics: Sequence[str] = ()

    def __call__(self, task: Task) -> Outcome:
        wanted = list(self.conditions if task.recorded is None else task.recorded)
        with collected_notices() as notices:
            try:
                digest = task.item.digest()
            except ItemError as error:
                # A source that cannot be reached has not changed, and what was made of it may be the only copy.
                kept = self._reusable(task, None)
                if kept:
                    notice(f"The stored clips of {task.item.id} are kept unchecked: {error}.")
                done = kept | {name: _skip(task, name, error) for name in wanted if name not in kept}
            else:
                kept = self._reusable(task, digest)
                missing = [
                    name for name in wanted if name not in kept or lacks_metrics(kept[name], self.signal_metrics)
                ]
                done = kept | self._make(task, digest, missing, kept)
        replaced = [row for name, row in task.stored.items() if name not in kept]
        return Outcome(list(done.values()), len(kept), replaced, list(dict.fromkeys(notices)))

    def _reusable(self, task: Task, source_digest: str | None) -> dict[str, Json]:
        """The stored rows that were made from this source, and whose files are as they were written."""

        def is_intact(name: str, row: Json) -> bool:
            try:
                return (
                    source_digest in (None, row["source_digest"])
                    and (task.recorded is None or task.recorded[name]["steps"] == row["steps"])
                    and Path(row["audio_filepath"]).stem == task.name
                    and all(file_digest(inside(self.folder, path)) == sha for path, sha in files_of(row).items())
                )
            except (OSError, ItemError, LookupError, TypeError):
                return False

        intact = {name: row for name, row in task.stored.items() if is_intact(name, row)}
        return {name: {**row, "params": self.conditions[name].params} for name, row in intact.items()}

    def _make(self, task: Task, digest: str, names: list[str], kept: Mapping[str, Json]) -> dict[str, Json]:
        """New entries. A clip that is kept is rendered only for the stem that its file is measured against."""
        entries = {}
        try:
            for name, result in self._render(task, digest, names):
                entry = kept.get(name) or self._entry(task, name, result, digest)
                if isinstance(result, Clip) and "reason" not in entry:
                    entry = with_metrics(self.folder, entry, result, self.signal_metrics)
                entries[name] = entry
                del result
        except ItemError as error:
            entries |= {name: kept.get(name) or _skip(task, name, error) for name in names if name not in entries}
        return entries

    def _render(self, task: Task, digest: str, names: list[str]) -> Iterator[tuple[str, Clip | ItemError]]:
        if not names:
            return
        if task.recorded is not None and any(task.recorded[name]["source_digest"] != digest for name in names):
            raise ItemError("its audio, transcript or metadata has changed since the corpus was made")
        clip = task.item.load(self.sample_rate)
        pipelines = {name: self.conditions[name].pipeline for name in names}
        if task.recorded is None:
            yield from render_all(clip, pipelines, Key(self.seed, clip.id), self.backend)
            return
        workspace = Workspace(self.backend)
        for name, pipeline in pipelines.items():
            try:
                yield name, render_steps(clip, pipeline, task.recorded[name]["steps"], workspace)
            except ItemError as error:
                yield name, error

    def _entry(self, task: Task, name: str, result: Clip | ItemError, digest: str) -> Json:
        if isinstance(result, ItemError):
            return _skip(task, name, result)
        try:
            condition = self.conditions[name]
            return write_clip(self.folder, result, condition, task.name, digest, format=self.format, stems=self.stems)
        except ItemError as error:
            return _skip(task, name, error)


def _skip(task: Task, condition: str, error: ItemError) -> Json:
    return {"source_id": task.item.id, "condition": condition, "reason": str(error)}
