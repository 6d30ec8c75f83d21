"""Checks of a fit against evidence that it did not use, and the correction that they call for."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from rsasim.core.clip import Clip
from rsasim.core.pipeline import Pipeline
from rsasim.datasets.items import Item
from rsasim.dsp.intelligibility import stoi
from rsasim.errors import ItemError
from rsasim.matching.copies import Copy
from rsasim.matching.settings import Fitted
from rsasim.models.model import TRANSCRIBE, Model, Request
from rsasim.speech.silero import RATE
from rsasim.tasks.transcription import Transcription

FEWEST_CLIPS = 3
_MOST_COPIES, _MOST_TRANSCRIBED = 16, 24
_LONGEST_TRANSCRIBED_S = 60
_STEP_DB, _MOST_CORRECTION_DB = 3.0, 6.0


class CheckResult(TypedDict):
    """What a check found. ``error`` is the standard error of the gap between ``real`` and ``matched``.

    Attributes:
        kind: ``stoi`` for clean copies, or ``wer`` for transcripts, with the errors of each clip capped at its words.
        harder_db: How far the recipe was then made harder, or easier if it is negative.
        corrected: The matched score after that, or None if nothing was changed.
    """

    kind: Literal["stoi", "wer"]
    model: str | None
    recordings: int
    real: float
    matched: float
    error: float
    harder_db: float
    corrected: float | None


class _Gap(NamedTuple):
    real: float
    matched: float
    error: float


class Check(ABC):
    """A score that can be had both of some field recordings and of the clean speech in a matched pipeline."""

    kind: Literal["stoi", "wer"]
    model_name: str | None = None
    recordings: int
    rises_when_harder: bool

    @abstractmethod
    def gap(self, pipeline: Pipeline, seed: int) -> _Gap:
        """The two scores."""

    def run(self, settings: Fitted, noise: Path, seed: int, *, may_correct: bool) -> tuple[CheckResult, Fitted]:
        """Compare the scores. If they differ by more than chance, move the settings most of the way."""
        real, matched, error = self.gap(settings.pipeline(noise), seed)
        harder_db, corrected = 0.0, None
        if may_correct and abs(real - matched) > 2 * error:
            step_db = _STEP_DB if (real > matched) == self.rises_when_harder else -_STEP_DB
            moved = self.gap(settings.harder(step_db).pipeline(noise), seed).matched - matched
            # The last standard error of the gap may well be chance, so it stays.
            wanted = real - matched - math.copysign(error, real - matched)
            if moved * wanted > 0:
                harder_db = round(
                    float(np.clip(step_db * wanted / moved, -_MOST_CORRECTION_DB, _MOST_CORRECTION_DB)), 1
                )
                settings = settings.harder(harder_db)
                corrected = round(self.gap(settings.pipeline(noise), seed).matched, 4)
        result: CheckResult = {
            "kind": self.kind,
            "model": self.model_name,
            "recordings": self.recordings,
            "real": round(real, 4),
            "matched": round(matched, 4),
            "error": round(error, 4),
            "harder_db": harder_db,
            "corrected": corrected,
        }
        return result, settings


class CopyCheck(Check):
    """Intelligibility against the clean copies. Both sides have the same words, so small gaps can be seen."""

    kind, rises_when_harder = "stoi", False

    def __init__(self, copies: Sequence[Copy]) -> None:
        found = ((each.clean.clip, stoi(each.recorded, each.clean.clip.audio, RATE)) for each in copies[:_MOST_COPIES])
        self._real = [(clip, value) for clip, value in found if value is not None]
        self.recordings = len(self._real)

    def gap(self, pipeline: Pipeline, seed: int) -> _Gap:
        # Each clip is rendered twice, as it draws another noise each time.
        clips = [dataclasses.replace(clip, id=f"{clip.id}/{take}") for clip, _ in self._real for take in range(2)]
        pairs = [
            (self._real[index // 2][1], stoi(heard.audio, clips[index].audio, RATE) or 0.0)
            for index, heard in rendered(clips, pipeline, seed)
        ]
        real, matched = np.array(pairs).T
        return _Gap(real.mean(), matched.mean(), float(np.std(real - matched, ddof=1)) / self.recordings**0.5)


class TranscriptCheck(Check):
    """A recogniser's errors. The two sides have other sentences and talkers, so only a large gap can be seen."""

    kind, rises_when_harder = "wer", True

    def __init__(self, name: str, model: Model, field: Sequence[Clip], clean: Sequence[Clip]) -> None:
        self.model_name, self._model, self._clean, self.recordings = name, model, clean, len(field)
        self._real = self._rate(field)

    def gap(self, pipeline: Pipeline, seed: int) -> _Gap:
        matched = self._rate([clip for _, clip in rendered(self._clean, pipeline, seed)])
        return _Gap(self._real[0], matched[0], math.hypot(self._real[1], matched[1]))

    def _rate(self, clips: Sequence[Clip]) -> tuple[float, float]:
        """The capped error rate, and its standard error."""
        counts, size = [], self._model.batch_size
        for batch in (clips[start : start + size] for start in range(0, len(clips), size)):
            requests = [Request(clip.audio, RATE, TRANSCRIBE, language=clip.language) for clip in batch]
            for clip, output in zip(batch, self._model.answer(requests, "cpu"), strict=True):
                counts.append(Transcription().count(clip.text or "", output, clip.language))
        errors, words = np.array(counts, float).T
        errors, total = np.minimum(errors, words), max(words.sum(), 1)
        rate = errors.sum() / total
        return float(rate), float(np.sqrt(np.square(errors - rate * words).sum()) / total)


def transcribed(items: Iterable[Item]) -> list[Clip]:
    """The first of some items that have a transcript, and are short enough to check quickly."""

    def usable() -> Iterator[Clip]:
        for item in (item for item in items if item.text and not item.is_text_only):
            with contextlib.suppress(ItemError):
                if (clip := item.load(RATE)).duration_s <= _LONGEST_TRANSCRIBED_S:
                    yield clip

    return list(itertools.islice(usable(), _MOST_TRANSCRIBED))


def rendered(clips: Sequence[Clip], pipeline: Pipeline, seed: int) -> Iterator[tuple[int, Clip]]:
    """Each clip that a pipeline can render, with its index."""
    for index, clip in enumerate(clips):
        with contextlib.suppress(ItemError):
            yield index, pipeline(clip, seed=seed, backend="numpy")
