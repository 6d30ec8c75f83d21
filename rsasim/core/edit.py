"""Every change to a clip's timeline. Each moves the samples, the stems and the spans in one call."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rsasim.core.clip import INTACT, INTENDED, PLAIN, UNALIGNED, Clip, Span
from rsasim.core.records import Meta
from rsasim.dsp.audio import Audio

JOIN_S = 0.012
_SILENCE_FADE_S = 0.004


def ramp(length: int) -> Audio:
    """Half a cosine that rises from 0 to 1, leaving out both ends."""
    return (0.5 - 0.5 * np.cos(np.pi * np.arange(1, length + 1) / (length + 1))).astype(np.float32)


def faded(audio: Audio, rise: int, fall: int) -> Audio:
    """A copy that starts from silence and ends in it."""
    result = np.array(audio, np.float32)
    rise, fall = min(rise, len(audio) // 2), min(fall, len(audio) // 2)
    result[:rise] *= ramp(rise)
    result[len(result) - fall :] *= ramp(fall)[::-1]
    return result


def splice(clip: Clip, at: int, audio: Audio, spans: Sequence[Span] = (), *, index: int) -> Clip:
    """Insert audio at a sample, and its spans, which count from its own start, before the clip's span ``index``.

    No sample of the clip changes. The insert begins by fading out what came next and ends by fading in what came
    before, so neither join clicks.
    """

    def inserted(signal: Audio) -> Audio:
        join = min(round(JOIN_S * clip.sample_rate), len(audio) // 2)
        before, after = signal[max(at - join, 0) : at], signal[at : at + join]
        # At either end of the clip there is nothing to go on with, so its mirror image stands in.
        middle = _joined(audio, after if len(after) else before[::-1], before if len(before) else after[::-1])
        return np.concatenate([signal[:at], middle, signal[at:]])

    earlier = [_moved(span, lambda sample: min(sample, at)) for span in clip.spans[:index]]
    added = [_moved(span, lambda sample: at + sample) for span in spans]
    later = [_moved(span, lambda sample: max(sample, at) + len(audio)) for span in clip.spans[index:]]
    return _edited(clip, inserted, [*earlier, *added, *later])


def retime(clip: Clip, start: int, end: int, audio: Audio) -> Clip:
    """Put a longer or shorter version of a stretch in its place. The times within it scale."""

    def replaced(signal: Audio) -> Audio:
        join = min(round(JOIN_S * clip.sample_rate), len(audio) // 2, end - start)
        first = signal[start : start + join * (start > 0)]
        last = signal[end - join * (end < len(signal)) : end]
        return np.concatenate([signal[:start], _joined(audio, first, last), signal[end:]])

    def moved(sample: int) -> int:
        inside = min(max(sample, start), end) - start
        return sample - inside + round(inside * len(audio) / (end - start))

    return _edited(clip, replaced, [_moved(span, moved) for span in clip.spans])


def warp(clip: Clip, audio: Audio, old_samples: ArrayLike, new_samples: ArrayLike) -> Clip:
    """Put an unevenly stretched version in a clip's place, given where some samples went. Times between them scale."""
    old, new = np.asarray(old_samples, float), np.asarray(new_samples, float)
    spans = [_moved(span, lambda sample: round(np.interp(sample, old, new))) for span in clip.spans]
    return _edited(clip, lambda _: audio, spans)


def overwrite(clip: Clip, start: int, audio: Audio, silenced: Sequence[int]) -> Clip:
    """Replace samples without moving any, and mark the spans at some indices as silenced.

    One that was no part of the message, such as a repetition, is dropped.
    The audio as it was stays in the stem `INTACT`, against which noise is set.
    """
    samples = np.array(clip.audio)
    samples[start : start + len(audio)] = audio
    spans = [dataclasses.replace(s, kind="silenced") if i in silenced else s for i, s in enumerate(clip.spans)]
    spans = [new for new, old in zip(spans, clip.spans, strict=True) if new is old or old.kind in INTENDED]
    stems = {INTACT: clip.audio} | {name: clip.stems[name] for name in (INTACT, PLAIN) if name in clip.stems}
    return dataclasses.replace(clip, audio=samples, spans=tuple(spans), stems=stems)


def crop(clip: Clip, start: int, end: int) -> Clip:
    """Keep a stretch, and the spans that lie in it."""
    kept = [
        _moved(span, lambda sample: sample - start) for span in clip.spans if start <= span.start <= span.end <= end
    ]
    return _edited(clip, lambda signal: signal[start:end].copy(), kept)


def with_silences(clip: Clip, silences: Sequence[Sequence[int]]) -> Clip:
    """Insert silences, each given as its place and its length, in order. The sound fades into and out of each."""
    silences = [(at, length) for at, length in silences if length]
    if not silences:
        return clip
    fade = ramp(round(_SILENCE_FADE_S * clip.sample_rate))

    def spread(signal: Audio) -> Audio:
        result = np.zeros(len(signal) + sum(length for _, length in silences), np.float32)
        places = {at for at, _ in silences}
        for start, end in itertools.pairwise(sorted({0, len(signal), *places})):
            piece = result[after_silences(start, silences) :][: end - start]
            piece[:] = signal[start:end]
            size = min(len(fade), len(piece) // 2)
            piece[:size] *= fade[:size] if start in places else 1
            piece[len(piece) - size :] *= fade[:size][::-1] if end in places else 1
        return result

    def moved(span: Span) -> Span:
        start = after_silences(span.start, silences)
        return dataclasses.replace(span, start=start, end=max(after_silences(span.end, silences, is_end=True), start))

    return _edited(clip, spread, list(map(moved, clip.spans)), keeps_plain=True)


def after_silences(sample: int, silences: Sequence[Sequence[int]], *, is_end: bool = False) -> int:
    """Where a sample is after `with_silences`. What ends at the place of a silence ends before that silence."""
    return sample + sum(length for at, length in silences if at < sample or (at == sample and not is_end))


def cut_off(clip: Clip, end: int) -> Clip:
    """Stop the speech at a sample, even within a word. That word becomes a fragment, and is no part of the message."""
    fall = round(_SILENCE_FADE_S * clip.sample_rate)
    whole = [span for span in clip.spans if span.end <= end]
    broken = [dataclasses.replace(s, end=end, kind="fragment") for s in clip.spans if s.start < end < s.end and s.text]
    spans = [*whole, *broken] or [Span("", 0, end, UNALIGNED)] * bool(clip.spans)
    return _edited(clip, lambda signal: faded(signal[:end], 0, fall), spans, keeps_plain=True)


def without_talker(clip: Clip) -> Clip:
    """Silence of the same length, with an empty transcript. The speech stays in `INTACT`, for noise to be set by."""
    stems = {INTACT: clip.audio} | {name: clip.stems[name] for name in (INTACT, PLAIN) if name in clip.stems}
    silence = np.zeros(len(clip.audio), np.float32)
    return dataclasses.replace(clip, audio=silence, spans=(Span("", 0, len(silence), UNALIGNED),), stems=stems)


def trimmed(clip: Clip, start: int, end: int) -> Clip:
    """Keep a stretch, with faded ends and with every span. A span that reaches beyond the stretch is shortened."""
    spans = [_moved(span, lambda sample: min(max(sample, start), end) - start) for span in clip.spans]
    return _edited(clip, lambda signal: faded(signal[start:end], *[round(JOIN_S * clip.sample_rate)] * 2), spans)


def join(clip: Clip, placed: Iterable[tuple[int, Clip]], length: int) -> Clip:
    """One long clip of others, each from its own sample on. It has a transcript, or word times, only if all do."""
    audio, wholes, words = np.zeros(length, np.float32), [], []
    for at, part in placed:
        audio[at : at + len(part.audio)] += part.audio
        wholes.append(None if part.text is None else Span(part.text, at, at + len(part.audio), UNALIGNED))
        own = [_moved(span, functools.partial(operator.add, at)) for span in part.spans]
        words += [*own[:-1], *(dataclasses.replace(span, separator=" ") for span in own[-1:])]
    spans = list(filter(None, wholes)) if any(span.kind == UNALIGNED for span in words) else words
    return revoice(clip, audio, () if None in wholes else spans, {})


def revoice(clip: Clip, audio: Audio, spans: Sequence[Span], meta: Meta) -> Clip:
    """The same item, spoken anew."""
    return Clip(clip.id, audio, clip.sample_rate, tuple(spans), meta=meta, history=clip.history, language=clip.language)


def _joined(audio: Audio, first: Audio, last: Audio) -> Audio:
    """Audio that starts as ``first`` does and ends as ``last`` does."""
    result = np.array(audio, np.float32)
    result[: len(first)] += (first - result[: len(first)]) * ramp(len(first))[::-1]
    tail = slice(len(result) - len(last), None)
    result[tail] += (last - result[tail]) * ramp(len(last))
    return result


def _moved(span: Span, move: Callable[[int], int]) -> Span:
    return dataclasses.replace(span, start=move(span.start), end=move(span.end))


def _edited(clip: Clip, change: Callable[[Audio], Audio], spans: Sequence[Span], *, keeps_plain: bool = False) -> Clip:
    # Stems from an earlier scene would no longer add up to the audio.
    stems = {INTACT: change(clip.stems[INTACT])} if INTACT in clip.stems else {}
    audio = change(clip.audio)
    if keeps_plain and PLAIN in clip.stems:
        # The plain voice is a little shorter than the raised one, and the noise needs only its level and its extent.
        stems[PLAIN] = change(np.pad(clip.stems[PLAIN], (0, max(len(clip.audio) - len(clip.stems[PLAIN]), 0))))
    return dataclasses.replace(clip, audio=audio, spans=tuple(spans), stems=stems)
