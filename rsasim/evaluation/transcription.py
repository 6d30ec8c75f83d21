"""The transcription task: word errors against the intended text."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import jiwer

from rsasim.evaluation.cues import without_cue
from rsasim.files import Json
from rsasim.settings import choice

# whisper-normalizer has these rules and Whisper does not, so they would move counts away from published ones.
_NOT_IN_WHISPER = (r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b")
_APOSTROPHES = re.compile("[\u2018\u2019\u02bc]")


@dataclass(frozen=True, kw_only=True)
class Transcription:
    """Speech recognition, scored by word error rate.

    Attributes:
        normalizer: ``english`` is Whisper's English normaliser, which unifies numbers, contractions and spellings.
            ``basic`` only drops case and punctuation, and suits other languages.
    """

    name: ClassVar[str] = "asr"
    metric: ClassVar[str] = "wer"
    prompt: ClassVar[str] = "Transcribe this audio."

    normalizer: str = "english"

    def __post_init__(self) -> None:
        choice("task.normalizer", self.normalizer, ("english", "basic"))

    def tokens(self, text: str) -> list[str]:
        """The words that are compared."""
        text = " ".join(_APOSTROPHES.sub("'", text).split())
        if self.normalizer == "english":
            return _english()(text).split()
        text = unicodedata.normalize("NFKC", text).casefold().replace("'", "")
        return "".join(" " if unicodedata.category(c)[0] in "PS" else c for c in text).split()

    def count(self, reference: str, output: str, cue: Json | None = None) -> tuple[int, int]:
        """One item's word errors, and the words in its reference. What the output has of a cue is left out."""
        wanted, heard = self.tokens(reference), self.tokens(without_cue(output, reference, cue) if cue else output)
        if not wanted or not heard:
            return len(wanted) + len(heard), len(wanted)
        edits = jiwer.process_words(" ".join(wanted), " ".join(heard))
        return edits.substitutions + edits.deletions + edits.insertions, len(wanted)


@functools.cache
def _english() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer = EnglishTextNormalizer()
    for pattern in _NOT_IN_WHISPER:
        normalizer.replacers.pop(pattern, None)
    return functools.lru_cache(maxsize=1 << 14)(normalizer)
