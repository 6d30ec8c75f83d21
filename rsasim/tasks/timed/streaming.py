"""Streaming recognition: how long the words and the final text take, and how often words are taken back."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Collection, Sequence
from typing import ClassVar, NamedTuple

from rapidfuzz.distance import Levenshtein

from rsasim.core.settings import setting
from rsasim.models.events import FINAL, PARTIAL, Event
from rsasim.speech.text.tokens import tokenize
from rsasim.stages.timeline.timing import Timing
from rsasim.tasks.metrics import TRANSCRIPTION_METRICS
from rsasim.tasks.records import Prediction, TaskItem
from rsasim.tasks.task import Counts, language_of_item
from rsasim.tasks.timed.endpointing import USUAL_TAIL_S
from rsasim.tasks.timed.metrics import STREAMING_METRICS
from rsasim.tasks.timed.truth import TimedTask, events_of, mean_of, turns_of
from rsasim.tasks.transcription import Transcription
from rsasim.text.words import letters

_METRICS = (*STREAMING_METRICS, TRANSCRIPTION_METRICS[0])


class _Shown(NamedTuple):
    """The final words, each with the time from which it stayed, and how many words were taken back."""

    words: list[tuple[str, float]]
    revised: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Streaming(TimedTask):
    """Streaming recognition, scored by the latency of the words and of the final text, and by revised words.

    Word latency needs word times. They are found for English and Mandarin, and ``alignments=PATH`` gives any others.

    Attributes:
        late_s: The latency in seconds above which a word or a final text counts as late.

    Example:
        >>> import rsasim as rs
        >>> events = [{"kind": "final", "text": "Stop.", "time_s": 2.25}]
        >>> item = {"text": "stop", "duration": 4.0, "measured": {"speech_s": [[1.0, 1.5]]}}
        >>> rs.Streaming().score({**item, "output_data": {"events": events}}, "Stop.")["final_latency_s"]
        (0.75, 1)
    """

    name = "streaming"
    needs_events = (FINAL,)
    timing = Timing(tail_s=USUAL_TAIL_S, align=True)
    declared_metrics = _METRICS
    lower_is_better: ClassVar[Collection[str]] = tuple(metric.name for metric in _METRICS)
    shown_metrics = ("final_latency_s", "word_latency_s", "revised_words", "missing_finals", "wer")

    late_s: float = setting(1.0, limits=(0, 60))

    def items_to_ask(self, items: Sequence[TaskItem]) -> Sequence[TaskItem]:
        return [item for item in items if item.get("measured", {}).get("speech_s") != []]

    def score(self, item: Prediction, output: str) -> Counts:
        finals_s, words_s, shown = final_latencies_s(item), word_latencies_s(item), _shown(events_of(item))
        turns, text = len(turns_of(item)), item.get("text")
        return {
            "final_latency_s": mean_of(finals_s),
            "word_latency_s": mean_of(words_s),
            "revised_words": (shown.revised, len(shown.words)),
            "late_finals": (turns - sum(each <= self.late_s for each in finals_s), turns),
            "late_words": (sum(each > self.late_s for each in words_s), len(words_s)) if words_s else None,
            "missing_finals": (turns - len(finals_s), turns),
            "wer": None if text is None else Transcription().count(text, output, language_of_item(item)),
        }


def final_latencies_s(item: Prediction) -> list[float]:
    """For each turn that got one, the wait for the first final text after its end and before the next turn's end."""
    times_s = [event.reported_s for event in events_of(item) if event.kind == FINAL and not event.is_forced]
    waits = (
        next((time_s - end_s for time_s in times_s if end_s <= time_s < next_s), None)
        for end_s, next_s in itertools.pairwise([*(turn.end_s for turn in turns_of(item)), math.inf])
    )
    return [round(wait_s, 6) for wait_s in waits if wait_s is not None]


def word_latencies_s(item: Prediction) -> list[float]:
    """For each word that the model got right, the wait from its true end until it was shown for good."""
    said = [word for word in item.get("words") or () if word["kind"] == "word"]
    shown = _shown(events_of(item)).words
    alike = Levenshtein.opcodes([letters(word["text"]) for word in said], [word for word, _ in shown])
    pairs = ((said[a + step], shown[b + step][1]) for a, b, size in alike.as_matching_blocks() for step in range(size))
    # A word that was shown before the talker began it was someone else's, and is right only by chance.
    return [round(shown_s - word["end"], 6) for word, shown_s in pairs if shown_s > word["start"]]


def _shown(events: Sequence[Event]) -> _Shown:
    settled: list[tuple[str, float]] = []
    current: list[tuple[str, float]] = []
    revised = 0
    for event in (event for event in events if event.kind in (PARTIAL, FINAL)):
        words = [word for token in tokenize(event.text) if (word := letters(token.text))]
        before = [word for word, _ in current]
        # A word that only grows, as one does while its pieces arrive, has not been taken back.
        is_growing = 0 < len(before) <= len(words) and words[len(before) - 1].startswith(before[-1])
        since_s = dict.fromkeys(range(len(words)), event.reported_s)
        kept: set[int] = set()
        for a, b, size in Levenshtein.opcodes(before, words).as_matching_blocks():
            since_s |= {b + step: current[a + step][1] for step in range(size)}
            kept.update(range(a, a + size))
        revised += len(before) - len(kept | ({len(before) - 1} if is_growing else set()))
        current = [(word, since_s[index]) for index, word in enumerate(words)]
        if event.kind == FINAL:
            settled, current = settled + current, []
    return _Shown(settled, revised + len(current))
