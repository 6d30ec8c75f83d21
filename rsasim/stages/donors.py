"""A pool of other people's speech, from which a cue is taken."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from rsasim.clip import Clip
from rsasim.datasets.columns import speaker_of
from rsasim.datasets.dataset import Dataset, item_at, items_of
from rsasim.datasets.items import Utterance
from rsasim.datasets.load import load
from rsasim.errors import ConfigError, ItemError
from rsasim.files import Json, json_digest
from rsasim.keys import Key
from rsasim.notices import notice
from rsasim.settings import existing_path

_Value = TypeVar("_Value")
_DIGEST_CHARS = 16


@dataclasses.dataclass(frozen=True)
class Donors:
    """A whole dataset, whatever the run's ``limit``. With no path it is the bundled speech."""

    path: Path | None
    dataset: Dataset = dataclasses.field(repr=False, compare=False)

    @classmethod
    def open(cls, setting: str, value: object) -> Donors:
        """List a dataset in any layout."""
        path = None if value is None else existing_path(setting, value)
        try:
            return cls(path, load(path))
        except ConfigError as error:
            raise ConfigError(f"{setting}={value} cannot be read: {error}") from error

    def describe(self) -> Json:
        """Where the pool is, and a digest of all that it holds."""
        return {"digest": self._digest, **({"path": str(self.path)} if self.path else {})}

    def candidates(self, clip: Clip, key: Key) -> Iterator[str]:
        """The ids of other speakers' utterances, speaker by speaker, from a random one on."""
        speaker = speaker_of(clip.meta)
        own = {
            speaker,
            speaker_of({name.removeprefix("original_"): v for name, v in clip.meta.items() if name != "speaker"}),
        }
        if self.path is None:
            # The bundled sentences are Piper's, under the middle part of each voice's name.
            own.update(str(speaker).split("-")[1:2])
        if speaker is None or None in self._speakers:
            notice("Some clips or donors have no speaker column, so a cue may be in the talker's own voice.")
        others = [name for name in self._speakers if name is None or name not in own]
        for name in _rotated(others, key / "speaker"):
            yield from (id for id in _rotated(self._speakers[name], key / "utterance") if id != clip.id)

    def clip(self, id: str, sample_rate: int) -> tuple[Clip, str]:
        """A donor, and its digest."""
        if id not in self._places:
            raise ItemError(f"the donor {id} is not in {self.path}")
        item = item_at(self.dataset, self._places[id])
        return item.load(sample_rate), item.digest()[:_DIGEST_CHARS]

    @functools.cached_property
    def _places(self) -> dict[str, int]:
        return {id: index for index, id in enumerate(self.dataset.ids)}

    @functools.cached_property
    def _speakers(self) -> dict[str | None, list[str]]:
        """Sorted, so that the order of the pool's listing does not matter."""
        pairs = [(speaker_of(item.meta), item.id) for item in items_of(self.dataset) if isinstance(item, Utterance)]
        speakers: dict[str | None, list[str]] = {}
        for speaker, id in sorted(pairs, key=lambda pair: (pair[0] or "", pair[1])):
            speakers.setdefault(speaker, []).append(id)
        return speakers

    @functools.cached_property
    def _digest(self) -> str:
        digests = {}
        for item in items_of(self.dataset):
            try:
                digests[item.id] = item.digest()
            except ItemError:
                digests[item.id] = "unreadable"
        return json_digest(digests)[:_DIGEST_CHARS]


def _rotated(values: list[_Value], key: Key) -> list[_Value]:
    start = int(key.fraction() * len(values))
    return values[start:] + values[:start]
