"""Items: utterances that are listed but not yet decoded, and light enough to send to a worker."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from rsasim.audio import read_audio, resample
from rsasim.clip import Clip
from rsasim.datasets.words import Word, spans_for
from rsasim.errors import ItemError
from rsasim.files import file_digest, json_digest

_ROUNDING_S = 0.1


class Item(Protocol):
    """One utterance of a dataset."""

    @property
    def id(self) -> str: ...

    @property
    def text(self) -> str | None: ...

    def load(self, sample_rate: int) -> Clip:
        """Decode it, or raise `ItemError` with the reason."""

    def digest(self) -> str:
        """A digest of the audio and everything said about it, which changes if they do."""


@dataclasses.dataclass(slots=True)
class FileItem:
    """An audio file, or a part of one.

    Attributes:
        id: Empty until `name_items` gives it one, if the dataset has none of its own.
        problem: Why the item cannot be used, if that was plain from its listing. It is raised on loading, so that
            the item is skipped with its reason like any other.
    """

    id: str
    path: str
    text: str | None = None
    meta: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    words: tuple[Word, ...] = ()
    offset_s: float = 0.0
    duration_s: float | None = None
    problem: str | None = None

    def load(self, sample_rate: int) -> Clip:
        if self.problem:
            raise ItemError(self.problem)
        audio, _ = read_audio(Path(self.path), sample_rate, offset_s=self.offset_s, duration_s=self.duration_s)
        if (lacking_s := (self.duration_s or 0) - len(audio) / sample_rate) > _ROUNDING_S:
            raise ItemError(f"{self.path} ends {lacking_s:.3g} s early for the offset and duration given")
        spans = spans_for(self.text, self.words, len(audio), sample_rate)
        return Clip(self.id, audio, sample_rate, spans, meta=dict(self.meta))

    def digest(self) -> str:
        if self.problem:
            raise ItemError(self.problem)
        try:
            audio = file_digest(Path(self.path))
        except OSError as error:
            raise ItemError(f"cannot read {self.path}: {error.strerror}") from error
        return json_digest([audio, self.offset_s, self.duration_s, self.text, self.words, self.meta])


@dataclasses.dataclass(frozen=True)
class ClipItem:
    """A clip that is already in memory."""

    clip: Clip

    @property
    def id(self) -> str:
        return self.clip.id

    @property
    def text(self) -> str | None:
        return self.clip.text

    def load(self, sample_rate: int) -> Clip:
        clip = self.clip
        audio = resample(clip.audio, clip.sample_rate, sample_rate)

        def moved(sample: int) -> int:
            return min(round(sample * sample_rate / clip.sample_rate), len(audio))

        spans = tuple(dataclasses.replace(span, start=moved(span.start), end=moved(span.end)) for span in clip.spans)
        # Whatever made this clip is not part of the run that takes it as a source.
        return Clip(clip.id, audio, sample_rate, spans, meta=clip.meta)

    def digest(self) -> str:
        clip = self.clip
        spans = [dataclasses.astuple(span) for span in clip.spans]
        return json_digest([hashlib.sha256(clip.audio.data).hexdigest(), clip.sample_rate, spans, clip.meta])
