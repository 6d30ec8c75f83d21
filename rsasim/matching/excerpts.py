"""Excerpts of recordings, each with its speech found and measured."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rsasim.channels.packets import bursts_in
from rsasim.core.clip import Clip
from rsasim.core.keys import Key
from rsasim.datasets.dataset import Dataset, items_of
from rsasim.dsp.audio import Audio
from rsasim.errors import ItemError
from rsasim.matching import faults
from rsasim.matching.measures import Measures, measure
from rsasim.matching.spectra import FRAMES_PER_S, HOP, Floats, Mask
from rsasim.speech.silero import FRAME, RATE, Silero

LONGEST_S = 16.0
LEAST_SPEECH_S = 0.5
_SHORTEST_S = 0.8
_LONGEST_PAUSE_S = 0.5
_VAD_RMS, _WARM_UP = 0.05, RATE // 2


@dataclasses.dataclass(frozen=True, eq=False)
class Excerpt:
    """Up to `LONGEST_S` of a recording.

    Attributes:
        clip: The audio as it was recorded, under the recording's id. It has a transcript only if it is the whole.
        audio: The same without its dropouts.
        probability: The probability of speech in each frame of ``audio``.
    """

    clip: Clip
    start_s: float
    audio: Audio
    probability: Floats
    dropouts: faults.Dropouts
    lowest_hz: float
    bandwidth_hz: float
    clipped_share: float
    measures: Measures

    @functools.cached_property
    def is_spoken(self) -> Mask:
        """The frames in which it is measured."""
        return spoken_frames(self.probability)

    @property
    def utterance(self) -> Audio:
        """The audio as it was recorded, from about the first word to the last."""
        first, last = np.flatnonzero(self.is_spoken)[[0, -1]] * len(self.clip.audio) // len(self.is_spoken)
        return self.clip.audio[first:last]

    @property
    def speech_s(self) -> float:
        """How long someone speaks."""
        return float((self.probability > 0.5).sum() / FRAMES_PER_S)

    @property
    def level_dbfs(self) -> float:
        """The level of speech and noise together, without the long pauses."""
        return 10 * math.log10(self.measures.power.sum())


class Excerpts(NamedTuple):
    """The excerpts of a dataset, and the reason for each recording that gave none, by its id."""

    found: list[Excerpt]
    skipped: dict[str, str]


def excerpts_of(dataset: Dataset, most: int) -> Excerpts:
    """About ``most`` excerpts that hold speech, and at least one from each recording that has any."""
    found: list[Excerpt] = []
    skipped = {}
    for item in items_of(dataset):
        try:
            if item.is_text_only:
                raise ItemError("it has no audio")
            found += _spoken_parts(item.load(RATE), math.ceil(most / len(dataset)))
        except ItemError as error:
            skipped[item.id] = str(error)
    return Excerpts(found, skipped)


def excerpt_of(clip: Clip, start_s: float = 0.0) -> Excerpt:
    """Find and measure the speech in a short clip, or raise `ItemError` with the reason."""
    if not np.ptp(clip.audio):
        raise ItemError("it is digital silence")
    audio, dropouts = faults.without_silence(clip.audio)
    if len(audio) < _SHORTEST_S * RATE:
        raise ItemError(f"it has under {_SHORTEST_S:g} s of sound")
    probability = speech_probability(audio)
    if (probability > 0.5).sum() < LEAST_SPEECH_S * FRAMES_PER_S:
        raise ItemError(f"under {LEAST_SPEECH_S:g} s of speech was found in it")
    line = *faults.band_hz(audio), faults.clipped_share(audio)
    return Excerpt(clip, start_s, audio, probability, dropouts, *line, measure(audio, spoken_frames(probability)))


def speech_probability(audio: Audio) -> Floats:
    """Silero's probability for each frame of the spectrogram. Two runs, half a frame apart, are steadier than one."""
    scaled = (audio - audio.mean()) * np.float32(_VAD_RMS / audio.std())
    # The detector is slow to believe speech at the start of a stream, so it first hears that start backwards.
    scaled = np.pad(scaled, (_WARM_UP, FRAME), "reflect")
    at = _WARM_UP + np.arange(len(audio) // HOP + 1) * HOP
    runs = {shift: Silero().probabilities(scaled[shift:]) for shift in (0, FRAME // 2)}
    spread = [np.interp(at, shift + FRAME * (np.arange(len(run)) + 0.5), run) for shift, run in runs.items()]
    return np.asarray(np.mean(spread, axis=0))


def spoken_frames(probability: Floats) -> Mask:
    """The frames from the first word to the last, without the middle and the end of any long pause.

    Recordings differ in how tightly they are trimmed, and in how long their pauses are. Neither must change a measure.
    """
    is_spoken = probability > 0.5
    for start, end in bursts_in(~is_spoken):
        if start > 0 and end < len(is_spoken):
            is_spoken[start : min(end, start + round(_LONGEST_PAUSE_S * FRAMES_PER_S))] = True
    return is_spoken


def _spoken_parts(clip: Clip, most: int) -> list[Excerpt]:
    """A short clip whole, or some equal parts of a long one, from all over it."""
    if clip.duration_s <= LONGEST_S:
        return [excerpt_of(clip)]
    found: list[Excerpt] = []
    for start, part in _parts(clip):
        try:
            found.append(excerpt_of(part, start / RATE))
        except ItemError:
            continue
        if len(found) == most:
            break
    if not found:
        raise ItemError("no speech was found in it")
    return sorted(found, key=lambda each: each.start_s)


def _parts(clip: Clip) -> Iterator[tuple[int, Clip]]:
    edges = np.linspace(0, len(clip.audio), math.ceil(clip.duration_s / LONGEST_S) + 1).astype(int).tolist()
    for index in Key("excerpts", clip.id).rng().permutation(len(edges) - 1):
        # A copy, so that the whole recording need not be kept.
        yield edges[index], Clip(clip.id, clip.audio[edges[index] : edges[index + 1]].copy(), RATE, meta=clip.meta)
