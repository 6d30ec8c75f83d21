"""Word times from a dataset, joined to its transcript so that the transcript keeps its spelling and punctuation."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from rsasim.clip import Span, unaligned
from rsasim.errors import ItemError

_OVERHANG_S = 0.05


class Word(NamedTuple):
    """A word and its times in seconds."""

    text: str
    start_s: float
    end_s: float


def spans_for(text: str | None, words: Sequence[Word], length: int, sample_rate: int) -> tuple[Span, ...]:
    """A clip's spans. The words must spell the transcript, as `spells` checks."""
    if not words:
        return unaligned(text, length)
    pieces = [word.text + " " for word in words] if text is None else _cut(text, words)
    spans = []
    for word, piece in zip(words, pieces, strict=True):
        if not 0 <= word.start_s <= word.end_s <= length / sample_rate + _OVERHANG_S:
            raise ItemError(
                f"the word {word.text!r} at {word.start_s:g} to {word.end_s:g} s does not lie within the "
                f"{length / sample_rate:g} s of audio"
            )
        start, end = (min(round(time_s * sample_rate), length) for time_s in (word.start_s, word.end_s))
        written = piece.rstrip()
        spans.append(Span(written, start, end, separator=piece[len(written) :]))
    return tuple(spans)


def spells(words: Sequence[Word], text: str) -> bool:
    """Whether the words are the transcript's, apart from case, spacing and punctuation."""
    letters = [_letters(word.text) for word in words]
    return all(letters) and "".join(letters) == _letters(text)


def _letters(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text.casefold()) if unicodedata.category(c)[0] in "LMN")


def _cut(text: str, words: Sequence[Word]) -> list[str]:
    """The transcript in one piece for each word. Punctuation goes with the word before it, up to the last space."""
    pieces = []
    start = at = 0
    for word in words[:-1]:
        wanted = len(_letters(word.text))
        while wanted > 0 and at < len(text):
            wanted -= len(_letters(text[at]))
            at += 1
        after_space = None
        while at < len(text) and not _letters(text[at]):
            at += 1
            after_space = at if text[at - 1].isspace() else after_space
        pieces.append(text[start : after_space or at])
        start = after_space or at
    return [*pieces, text[start:]]
