"""Finding the clean copy of a field recording, as when a test set was played through a loudspeaker and recorded."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import scipy.fft

from rsasim.core.clip import Clip
from rsasim.datasets.dataset import Dataset, item_at, items_of
from rsasim.dsp.audio import Audio
from rsasim.errors import ItemError
from rsasim.matching.excerpts import Excerpt, excerpt_of
from rsasim.speech.silero import RATE

_MOST_CANDIDATES = 4
_LONGEST_S = 600
# Unrelated speech gives a highest peak of about 6 standard deviations.
_PEAK_DEVIATIONS = 12.0


class Copy(NamedTuple):
    """A clean excerpt, and the same samples of the field recording."""

    clean: Excerpt
    recorded: Audio


class Copies:
    """The clean items that have a recording's name or its transcript. Their audio must then prove to be the same."""

    def __init__(self, clean: Dataset, field: Sequence[Excerpt]) -> None:
        self._clean = clean
        self._candidates: dict[str, list[int]] = {name: [] for each in field for name in _names(each.clip)}
        has_text = any(each.clip.text for each in field)
        for index, item in enumerate(items_of(clean)):
            for name in _names_of(item.id, item.text if has_text else None):
                self._candidates.get(name, []).append(index)

    def of(self, field: Sequence[Excerpt]) -> list[Copy]:
        """The copies of those excerpts that have one."""
        return [copy for each in field if (copy := next(self._copies(each), None))]

    def _copies(self, excerpt: Excerpt) -> Iterator[Copy]:
        indices = dict.fromkeys(index for name in _names(excerpt.clip) for index in self._candidates[name])
        for index in list(indices)[:_MOST_CANDIDATES]:
            with contextlib.suppress(ItemError):
                clean, recorded = item_at(self._clean, index).load(RATE), excerpt.clip.audio
                if clean.duration_s <= _LONGEST_S and (lag := _lag(clean.audio, recorded)) is not None:
                    start, end = max(lag, 0), min(lag + len(recorded), len(clean.audio))
                    shared = Clip(clean.id, clean.audio[start:end].copy(), RATE)
                    yield Copy(excerpt_of(shared), recorded[start - lag : end - lag])


def _names(clip: Clip) -> list[str]:
    return _names_of(clip.id, clip.text)


def _names_of(id: str, text: str | None) -> list[str]:
    letters = "".join(filter(str.isalnum, (text or "").casefold()))
    return [f"id {id}", f"file {PurePosixPath(id).name}", *([f"text {letters}"] if letters else [])]


def _lag(clean: Audio, recorded: Audio) -> int | None:
    """The sample of the clean audio at which the recording starts, by GCC-PHAT. None if they are not the same."""
    size = scipy.fft.next_fast_len(len(clean) + len(recorded), real=True)
    cross = scipy.fft.rfft(clean, size) * np.conj(scipy.fft.rfft(recorded, size))
    hertz = scipy.fft.rfftfreq(size, 1 / RATE)
    correlation = np.abs(scipy.fft.irfft(cross / (np.abs(cross) + 1e-20) * ((hertz > 200) & (hertz < 3400)), size))
    peak = int(np.argmax(correlation))
    around = correlation.take(np.arange(peak - RATE // 2, peak + RATE // 2), mode="wrap")
    if correlation[peak] < _PEAK_DEVIATIONS * np.sqrt(np.square(around).mean()):
        return None
    return peak if peak < len(clean) else peak - size
