"""The rules of English alone: contractions, titles, spellings, fillers, and its own ways to say a number."""

from __future__ import annotations

import functools
import re
from typing import Any

from rsasim.transcripts.lattice import Lattice, Words, optional, said
from rsasim.transcripts.vocabulary import Vocabulary

# whisper-normalizer has these rules and Whisper does not, so they would move counts away from published ones.
_NOT_IN_WHISPER = (r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b")
_DROPPED_FILLERS = re.compile("h+m+|m+h+m+|mm+|u+h+|u+h*m+")
_FILLERS = {"uh": "u+h+|a+h+|e+r+|e+h+", "um": "u+h*m+|e+r+m+", "hmm": "h+m+|mm+"}
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_ZEROS = ("oh", "o", "nought")
_NUMBER = re.compile(rf"\d.*|{'|'.join(_DIGITS)}|ten|eleven|twelve|\w+teen|(twen|thir|for|fif|six|seven|eigh|nine)ty")
_MULTIPLIERS = ("hundred", "thousand", "million", "billion", "trillion")
REPEATS = {"double": 2, "triple": 3, "treble": 3}


@functools.cache
def whisper_normalizer() -> Any:
    """Whisper's own normaliser of English."""
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer = EnglishTextNormalizer()
    for pattern in _NOT_IN_WHISPER:
        normalizer.replacers.pop(pattern, None)
    return normalizer


def expanded(folded: str) -> str:
    """A text with its contractions and titles written out, as Whisper's normaliser has them."""
    text = re.sub(r"(?<=\d)'(?=s\b)|\s+(?='(?:s|t|d|m|re|ve|ll)\b)", "", folded)
    text = re.sub(r"\bsept\b", "september", re.sub(r"\bo[' ]+clock\b", "oclock", text))
    for letters, pattern, replacement in _replacers():
        if letters in text:
            text = pattern.sub(replacement, text)
    return text


def filler_of(word: str) -> str | None:
    """The usual spelling of a filler; None for any other word."""
    return next((name for name, pattern in _FILLERS.items() if re.fullmatch(pattern, word)), None)


def spelt(word: str, *, keep_fillers: bool) -> str | None:
    """A word in American spelling. A filler is None unless it is kept."""
    if keep_fillers and (filler := filler_of(word)):
        return filler
    if not keep_fillers and _DROPPED_FILLERS.fullmatch(word):
        return None
    return _spellings().get(word, word)


def in_a_number(before: str, word: str, after: str) -> Lattice | None:
    """The other readings that a word has next to a number, as "oh" has in "one oh four"; None if it has none."""
    is_digit = after in (*_DIGITS, *_ZEROS)
    if word in _ZEROS and (is_digit or before in _ZEROS or _NUMBER.fullmatch(before) or _NUMBER.fullmatch(after)):
        return said([word], ["zero"])
    if word == "a" and after in (*_MULTIPLIERS, "dollar", "pound", "euro", "cent"):
        return said([word], ["one"])
    if (
        word == "and"
        and before in _MULTIPLIERS
        and (_NUMBER.fullmatch(after) or after.endswith(("st", "nd", "rd", "th")))
    ):
        return optional(said([word]))
    if word in REPEATS and is_digit:
        return said([word], ["zero" if after in _ZEROS else after] * (REPEATS[word] - 1))
    return None


def plural(word: str) -> str:
    """The plural of a number's word, as in "the nineties"."""
    return re.sub("y$", "ie", word) + ("es" if word.endswith("x") else "s")


def fractions(above: int, below: int, vocabulary: Vocabulary) -> list[Words]:
    """3/4 as "three quarters" and "three fourths". After a whole number it begins with "and"."""
    parts = ["half"] if below == 2 else [*["quarter"] * (below == 4), vocabulary.ordinals(below)[0][0]]
    if above == 1:
        alone = [(*count, part) for part in parts for count in (["one"], ["a"], [])]
    else:
        alone = [(*vocabulary.cardinals(above)[0], "halves" if below == 2 else plural(part)) for part in parts]
    return [*alone, *(("and", *reading) for reading in alone)]


def clock_times(hour: int, minute: int, vocabulary: Vocabulary) -> list[Words]:
    """The readings of a time other than its digits, such as "half past ten" and "three o'clock"."""

    def words(value: int) -> Words:
        return vocabulary.cardinals(value)[0]

    this, following = words((hour - 1) % 12 + 1), words(hour % 12 + 1)
    if minute == 0:
        return [(*words(hour), "oclock"), *[(*words(hour), "hundred")] * (hour > 12)]
    lapse, links, other = (minute, ("past", "after"), this) if minute <= 30 else (60 - minute, ("to",), following)
    named: dict[int, list[Words]] = {15: [("quarter",), ("a", "quarter")], 30: [("half",)]}
    lapses = [*named.get(lapse, []), words(lapse), (*words(lapse), "minutes")]
    return [(*start, link, *other) for start in lapses for link in links]


@functools.cache
def _replacers() -> list[tuple[str, re.Pattern[str], str]]:
    """Whisper's rules, each with its letters. A text that lacks those is spared the much slower search."""
    rules = whisper_normalizer().replacers.items()
    return [(rule.replace(r"\b", ""), re.compile(rule), text) for rule, text in rules]


@functools.cache
def _spellings() -> dict[str, str]:
    """Whisper's table of British and American spellings, less the scrap of HTML that is left in one entry."""
    table = whisper_normalizer().standardize_spellings.mapping
    return {british: american.partition("<")[0] for british, american in table.items()}
