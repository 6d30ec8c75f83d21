"""Transcripts as the tokens that are compared."""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata
import warnings
from collections.abc import Callable
from typing import Any

from rsasim.errors import import_extra
from rsasim.text import HAN, TAG, language_of

# whisper-normalizer has these rules and Whisper does not, so they would move counts away from published ones.
_NOT_IN_WHISPER = (r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b")
_APOSTROPHES = re.compile("[\u2018\u2019\u02bc]")
_DIGITS = frozenset(["zero", "oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
_FILLERS = {"uh": "u+h+|a+h+|e+r+|e+h+", "um": "u+h*m+|e+r+m+", "hmm": "h+m+|mm+"}


def tokens_of(text: str, normalizer: str) -> list[str]:
    """A text's tokens under one of `NORMALIZERS`."""
    return list(_tokens(" ".join(_APOSTROPHES.sub("'", text).split()), normalizer))


def suited_to(text: str) -> str:
    """The normaliser for a text's script. Whisper's English one would strip the vowel marks of most others."""
    if text.isascii():
        return "english"
    # Japanese has Han characters too, which are not to be simplified.
    if language_of(text) == "zh" and not re.search("[\u3040-\u30ff]", text):
        return "chinese"
    is_latin = [unicodedata.name(c, "").startswith("LATIN") for c in text if c.isalpha()]
    return "english" if 2 * sum(is_latin) >= len(is_latin) else "basic"


def with_digits(text: str) -> str:
    """Lower-case English with its numbers in digits."""
    return str(_whisper().standardize_numbers(text))


@functools.lru_cache(maxsize=1 << 14)
def _tokens(text: str, normalizer: str) -> tuple[str, ...]:
    return tuple(NORMALIZERS[normalizer](text))


def _english(text: str) -> list[str]:
    return str(_whisper()(text)).split()


def _basic(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold().replace("'", "")
    text = "".join(" " if unicodedata.category(c)[0] in "PS" else c for c in text)
    return re.sub(f"[{HAN}\u3040-\u30ff]", r" \g<0> ", text).split()


def _chinese(text: str) -> list[str]:
    simplify, numbers = _chinese_tools()
    text = simplify(unicodedata.normalize("NFKC", TAG.sub(" ", text)))
    with warnings.catch_warnings(action="ignore"):
        return _basic(numbers.transform(re.sub(r"(?<=\d),(?=\d{3})", "", text), "an2cn"))


def _verbatim(text: str) -> list[str]:
    """English in which fillers and repeats stay. Whisper's rules are applied between them."""
    words = [word for word in re.split(r"[\s\u2014()\[\]]+|(?<=[^\W\d])-|-(?=[^\W\d])", TAG.sub(" ", text)) if word]
    bare = ["".join(_basic(word)) for word in words]
    # Whisper's normaliser would make 22 of "two two", and 23 of "two three".
    joins = [a == b or {a, b} <= _DIGITS for a, b in itertools.pairwise(["", *bare])]
    tokens: list[str] = []
    run: list[str] = []
    for word, plain, is_break in zip(words, bare, joins, strict=True):
        filler = next((name for name, pattern in _FILLERS.items() if re.fullmatch(pattern, plain)), None)
        if filler or is_break:
            tokens += [*_english(" ".join(run)), *filter(None, [filler])]
            run = []
        run += [] if filler else [word]
    # Whisper's normaliser leaves a token of the dots in "36...".
    return [token for token in (*tokens, *_english(" ".join(run))) if token.strip(".")]


NORMALIZERS: dict[str, Callable[[str], list[str]]] = {
    "english": _english,
    "verbatim": _verbatim,
    "chinese": _chinese,
    "basic": _basic,
}


@functools.cache
def _whisper() -> Any:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer = EnglishTextNormalizer()
    for pattern in _NOT_IN_WHISPER:
        normalizer.replacers.pop(pattern, None)
    return normalizer


@functools.cache
def _chinese_tools() -> tuple[Callable[[str], str], Any]:
    opencc, numbers = (import_extra(name, extra="chinese", purpose="Scoring Chinese") for name in ("opencc", "cn2an"))
    return opencc.OpenCC("t2s").convert, numbers
