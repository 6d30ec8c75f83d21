"""The transcription task: word and character errors, repetition loops and invented text."""

from __future__ import annotations

import collections
import dataclasses
import re
from collections.abc import Collection, Sequence
from typing import ClassVar, NamedTuple

import jiwer
from rapidfuzz.distance import Levenshtein

from rsasim.files import Json
from rsasim.models.cascade import TRANSCRIBE
from rsasim.settings import choice, title
from rsasim.tasks.cues import audible_text, without_cue
from rsasim.tasks.normalizers import NORMALIZERS, suited_to, tokens_of
from rsasim.tasks.task import Counts, Task, need_transcripts
from rsasim.text import language_of, letters

_REPEATED = re.compile(r"(.{1,200}?)\1{3,}", re.DOTALL)
_SHORTEST_LOOP_BYTES = 30
_SHORTEST_INVENTION = 4


class _Edits(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int
    longest_insertion: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Transcription(Task):
    """Speech recognition.

    Attributes:
        against: ``intended`` is the message, without fillers and with silenced words; ``verbatim`` is what is heard.
        normalizer: ``english`` is Whisper's, which unifies numbers, contractions and spellings. ``verbatim`` is that
            with fillers and repeats kept. ``chinese`` simplifies characters and spells out numbers. ``basic`` drops
            only case and punctuation. ``auto`` chooses by each reference's script, and by ``against``.
        metric: The main one, ``wer`` or ``cer``. ``auto`` takes ``cer`` for Chinese data.
    """

    name: ClassVar[str] = "asr"
    lower_is_better: ClassVar[Collection[str]] = (
        *("wer", "cer", "substitutions", "deletions", "insertions"),
        *("capped_wer", "wer_without_loops", "repetition_loops", "invented_text"),
    )

    against: str = "intended"
    normalizer: str = "auto"
    metric: str = "auto"
    prompt: str = TRANSCRIBE

    def __post_init__(self) -> None:
        choice("task.against", self.against, ("intended", "verbatim"))
        choice("task.normalizer", self.normalizer, ("auto", *NORMALIZERS))
        choice("task.metric", self.metric, ("auto", "wer", "cer"))
        title("task.prompt", self.prompt)

    def reference(self, item: Json) -> str | None:
        return item["text"] if self.against == "intended" else audible_text(item)

    def score(self, item: Json, output: str) -> Counts:
        reference, audible = self.reference(item) or "", audible_text(item) or ""
        output = without_cue(output, reference, item["cue"]) if item.get("cue") else output
        normalizer = self._normalizer_for(reference)
        wanted, heard = tokens_of(reference, normalizer), tokens_of(output, normalizer)
        edits = _edits(wanted, heard)
        errors, words = sum(edits[:3]), len(wanted)
        space = "" if language_of(reference) == "zh" else " "
        characters = space.join(wanted)
        rates = {"wer": (errors, words), "cer": (Levenshtein.distance(characters, space.join(heard)), len(characters))}
        is_loop = _has_loop(output, audible)
        # A repetition that was spoken is an error against the intended text, and is not invented.
        said = wanted if audible == reference else tokens_of(audible, normalizer)
        invented = (edits if said is wanted else _edits(said, heard)).longest_insertion
        return {
            **({"cer": rates["cer"]} if self.metric == "cer" else {}),
            **rates,
            "substitutions": (edits.substitutions, words),
            "deletions": (edits.deletions, words),
            "insertions": (edits.insertions, words),
            "capped_wer": (min(errors, words), words),
            "wer_without_loops": None if is_loop else (errors, words),
            "repetition_loops": is_loop,
            "invented_text": not is_loop and invented >= (_SHORTEST_INVENTION if said else 1),
        }

    def tokens(self, text: str, *, like: str | None = None) -> list[str]:
        """The words that are compared, a Chinese character being one. An output is read ``like`` its reference."""
        return tokens_of(text, self._normalizer_for(text if like is None else like))

    def count(self, reference: str, output: str) -> tuple[int, int]:
        """An output's word errors, and the words in its reference."""
        wanted = self.tokens(reference)
        return sum(_edits(wanted, self.tokens(output, like=reference))[:3]), len(wanted)

    def _normalizer_for(self, reference: str) -> str:
        if self.normalizer != "auto":
            return self.normalizer
        suited = suited_to(reference)
        return "verbatim" if (suited, self.against) == ("english", "verbatim") else suited

    def _prepared(self, items: Sequence[Json], source: str) -> Task:
        Task._prepared(self, items, source)
        need_transcripts(items, source)
        texts = [item["text"] for item in items if item["text"] is not None]
        for normalizer in set(map(self._normalizer_for, texts)):
            tokens_of("", normalizer)  # A missing extra is found before any model is called.
        language = collections.Counter(map(language_of, texts)).most_common(1)[0][0]
        return dataclasses.replace(self, metric="cer" if language == "zh" else "wer") if self.metric == "auto" else self


def _edits(wanted: Sequence[str], heard: Sequence[str]) -> _Edits:
    if not wanted or not heard:
        return _Edits(0, len(wanted), len(heard), len(heard))
    found = jiwer.process_words(" ".join(wanted), " ".join(heard))
    runs = (chunk.hyp_end_idx - chunk.hyp_start_idx for chunk in found.alignments[0] if chunk.type == "insert")
    return _Edits(found.substitutions, found.deletions, found.insertions, max(runs, default=0))


def _has_loop(output: str, audible: str) -> bool:
    """Whether anything is written four times running and at length, and was not said so.

    It is looked for in the letters, since a normaliser drops "um um um" and a loop may have no spaces.
    """
    said = letters(audible)
    runs = (match[0] for match in _REPEATED.finditer(letters(output)))
    return any(len(run.encode()) >= _SHORTEST_LOOP_BYTES and run not in said for run in runs)
