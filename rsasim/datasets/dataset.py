"""The lazy sequence of clips that `load` returns, and the rules for its ids."""

from __future__ import annotations

import collections
import heapq
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import overload

from rsasim.audio import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from rsasim.clip import Clip
from rsasim.datasets.items import ClipItem, FileItem, Item
from rsasim.errors import ConfigError, ItemError
from rsasim.keys import Key
from rsasim.notices import counted
from rsasim.settings import integer


class Dataset(Sequence[Clip]):
    """Clips that are decoded when they are indexed.

    Attributes:
        path: Where they were read from; None for clips that were made in memory.
    """

    def __init__(self, items: Sequence[Item], sample_rate: int, path: Path | None = None) -> None:
        self._items = items
        self.sample_rate = integer("sample_rate", sample_rate, MIN_SAMPLE_RATE, MAX_SAMPLE_RATE)
        self.path = path

    @property
    def ids(self) -> list[str]:
        """Each clip's id, without decoding any."""
        return [item.id for item in self._items]

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Clip: ...
    @overload
    def __getitem__(self, index: slice) -> Dataset: ...
    def __getitem__(self, index: int | slice) -> Clip | Dataset:
        if isinstance(index, slice):
            return Dataset(self._items[index], self.sample_rate, self.path)
        item = self._items[index]
        try:
            return item.load(self.sample_rate)
        except ItemError as error:
            raise ItemError(f"{item.id}: {error}") from error

    def __repr__(self) -> str:
        return f"<Dataset of {counted(len(self), 'clip')} at {self.sample_rate} Hz from {self.path or 'memory'}>"


def items_of(dataset: Dataset) -> Sequence[Item]:
    """A dataset's items, for code that decodes them elsewhere."""
    return dataset._items


def as_dataset(clips: Iterable[Clip], sample_rate: int | None = None) -> Dataset:
    """Any clips as a dataset with distinct ids, at the given rate or else their own."""
    if isinstance(clips, Dataset):
        return clips if sample_rate is None else Dataset(items_of(clips), sample_rate, clips.path)
    if isinstance(clips, (str, PurePath)):
        raise ConfigError(f"Expected clips, not a path. Pass rsasim.load({str(clips)!r}).")
    held = [clips] if isinstance(clips, Clip) else list(clips)
    if not held or not all(isinstance(clip, Clip) for clip in held):
        raise ConfigError("Expected one or more clips, from rsasim.load(path) or Clip.from_array(audio, rate, id=...).")
    items = [ClipItem(clip) for clip in held]
    check_distinct(items, "The list of clips")
    return Dataset(items, held[0].sample_rate if sample_rate is None else sample_rate)


def sample(dataset: Dataset, limit: int | None) -> Dataset:
    """The first ``limit`` items in the order of their ids' hashes: a fixed sample, within every larger one."""
    if limit is None:
        return dataset
    items = items_of(dataset)
    chosen = heapq.nsmallest(integer("limit", limit, 1), range(len(items)), key=lambda i: Key(items[i].id).seed())
    return Dataset([items[index] for index in sorted(chosen)], dataset.sample_rate, dataset.path)


def name_items(items: Sequence[FileItem]) -> None:
    """Name each item that has no id after its file's stem. Only names that collide are made longer."""
    unnamed = [item for item in items if not item.id]
    for item in unnamed:
        item.id = PurePath(item.path).stem
    counts = collections.Counter(item.id for item in items)
    groups = collections.defaultdict(list)
    for item in unnamed:
        if counts[item.id] > 1:
            groups[item.id].append(item)
    for group in groups.values():
        for item, name in zip(group, _told_apart([PurePath(item.path) for item in group]), strict=True):
            item.id = name


def _told_apart(paths: Sequence[PurePath]) -> list[str]:
    """Files with one stem, named with as few folders as will do, and with their suffixes if no folder will."""
    siblings = collections.Counter(path.parent for path in paths)
    ends = [(*path.parts[1:-1], path.name if siblings[path.parent] > 1 else path.stem) for path in paths]
    for depth in range(1 if len(paths) > 1 and len(siblings) == 1 else 2, max(map(len, ends)) + 1):
        names = ["/".join(parts[-depth:]) for parts in ends]
        if len(set(names)) == len(set(ends)):
            return names
    return ["/".join(parts) for parts in ends]


def check_distinct(items: Iterable[Item], source: str) -> None:
    """Refuse ids that occur twice: an id keys an item's random draws and names its files."""
    repeated = [id for id, count in collections.Counter(item.id for item in items).items() if count > 1]
    if repeated:
        shown = ", ".join(repeated[:5]) + (", ..." if len(repeated) > 5 else "")
        raise ConfigError(f"{source} has {counted(len(repeated), 'duplicate id')}: {shown}. Give each item its own id.")
