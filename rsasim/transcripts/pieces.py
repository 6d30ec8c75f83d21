"""A transcript cut into pieces, each with the ways to read it aloud."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

import regex

from rsasim.transcripts import english
from rsasim.transcripts.digits import numeral, separator
from rsasim.transcripts.folding import TURKIC, fold, words_in
from rsasim.transcripts.lattice import Lattice, either, optional, said, sequence
from rsasim.transcripts.notation import Numeral, numerals_in
from rsasim.transcripts.numerals import readings
from rsasim.transcripts.vocabulary import CURRENCIES, Vocabulary, vocabulary_of

# Tags name sounds in every language, so no list of them is complete. What looks like one may be read or left out.
_TAG = regex.compile(
    r"""
    \[[^\[\]]{1,200}\] | <(?=\S)[^<>]{1,200}> | \{[^{}]{1,200}\} | 【[^【】]{1,200}】
    | <[ ]\w+[ ]> | \(\([^()]{0,200}\)\) | \+\+\w+\+\+ | %(?:hesitation|noise)\b | \(speaker[ ]\d+\)
    | (?P<aside> \([^()\d]{1,100}\) | \*[^*\d]{1,30}\* )
    """,
    regex.VERBOSE,
)
# Round brackets and asterisks hold speech too, so they make a tag only of a few words with no digit.
_LONGEST_ASIDE = 8
# Kaldi's recipes and Switchboard number a word's pronunciations, as in "the(2)" and "because_1".
_PRONUNCIATION = regex.compile(r"(?<=\p{L})(?:\(\d\)|_1\b)")
_SIGN = regex.compile(f"([%&+{''.join(sign for sign in CURRENCIES if len(sign) == 1)}])")
_NEXT_WORD = regex.compile(r" (\p{L}+)")
# How many characters on either side of a number are searched for a month's name.
_REACH = 30
_ROMAN = regex.compile(r"(?=[ivx])(x{0,3})(ix|iv|v?i{0,3})e?")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
# These are words or letters too, so they are numerals only in capitals among lower case. "I" is never taken for one.
_ROMAN_IN_CAPITALS = ("v", "ve", "vi", "vie", "x", "xe", "xi")


class Piece(NamedTuple):
    """A word, a number or a tag, as it is written.

    Attributes:
        is_word: Whether it is a word, and not digits, a sign or a tag.
    """

    written: str
    lattice: Lattice
    is_word: bool = False

    @classmethod
    @functools.lru_cache(maxsize=1 << 16)
    def of_word(cls, word: str) -> Piece:
        """A word that is read as it is written."""
        return cls(word, said([word]), is_word=True)


@functools.lru_cache(maxsize=256)
def pieces_of(text: str, language: str | None, *, keep_fillers: bool = False) -> tuple[Piece, ...]:
    """A transcript's pieces, by the rules that all languages share and those of its own."""
    reader = _Reader(text, vocabulary_of(language), keep_fillers)
    folded = _PRONUNCIATION.sub("", " ".join(fold(text, language).split()))
    pieces: list[Piece] = []
    start = 0
    for tag in _TAG.finditer(folded):
        if tag["aside"] and len(words_in(tag[0], language)) > _LONGEST_ASIDE:
            continue
        pieces += reader.speech(folded[start : tag.start()])
        inner = reader.speech(tag[0].lstrip("%+").rstrip("+"))
        pieces.append(Piece(tag[0], optional(sequence(*(piece.lattice for piece in inner)))))
        start = tag.end()
    return (*pieces, *reader.speech(folded[start:]))


class _Reader:
    """Cuts the parts of one transcript into pieces. It knows what the transcript's capitals showed before folding."""

    def __init__(self, text: str, vocabulary: Vocabulary, keep_fillers: bool) -> None:
        self._vocabulary, self._language, self._keep_fillers = vocabulary, vocabulary.language, keep_fillers
        capitals = [] if text.isupper() else regex.findall(r"\b[IVX]+e?\b", text)
        self._romans = {word.lower() for word in capitals}
        # In Turkish, I is the capital of ı. In a foreign word such as Instagram it is still that of i.
        with_capital = regex.findall(r"\b\w{0,50}I\w*", text) if self._language in TURKIC else []
        self._foreign = {fold(word, self._language): fold(word, None) for word in with_capital}

    def speech(self, folded: str) -> list[Piece]:
        """The pieces of a folded text that has no tags."""
        text = english.expanded(folded) if self._language == "en" else folded
        pieces: list[Piece] = []
        start = 0
        for written in numerals_in(text, self._vocabulary):
            between = text[start : written.start]
            if start and between.strip() in ("-", "/"):
                pieces.append(Piece(between, separator(between, self._vocabulary)))
            pieces += self._words(between)
            written = self._with_named_currency(written, text)
            pieces.append(self._number(written, text))
            start = written.end
        pieces += self._words(text[start:])
        if self._language != "en":
            return pieces
        around = ["", *(piece.written for piece in pieces), ""]
        others = (english.in_a_number(*around[index : index + 3]) for index in range(len(pieces)))
        return [piece._replace(lattice=other) if other else piece for piece, other in zip(pieces, others, strict=True)]

    def _words(self, text: str) -> Iterator[Piece]:
        for part in _SIGN.split(text):
            if _SIGN.fullmatch(part):
                yield Piece(part, optional(said(*self._vocabulary.names(part))))
                continue
            for written in words_in(part, self._language):
                word = english.spelt(written, keep_fillers=self._keep_fillers) if self._language == "en" else written
                if word:
                    yield self._word(word)

    def _word(self, word: str) -> Piece:
        if word in self._foreign:
            return Piece(word, said([word], [self._foreign[word]]), is_word=True)
        roman = _ROMAN.fullmatch(word)
        is_doubtful = word in ("i", "ie", "ive") or (word in _ROMAN_IN_CAPITALS and word not in self._romans)
        if not roman or is_doubtful or not self._vocabulary.has_numbers:
            return Piece.of_word(word)
        # As in "Henry VIII" and "XIXe siècle".
        value = 10 * len(roman[1]) + _ROMAN_UNITS.index(roman[2])
        ordinals = self._vocabulary.ordinals(value)
        titles = [("the", *ordinal) for ordinal in ordinals if self._language == "en"]
        numbers = numeral([*self._vocabulary.cardinals(value), *ordinals, *titles])
        return Piece(word, either(said([word]), numbers), is_word=True)

    def _with_named_currency(self, written: Numeral, text: str) -> Numeral:
        """12,50 Euro as 12,50 €, since its name is said before the cents."""
        following = _NEXT_WORD.match(text, written.end)
        is_amount = len(written.fraction or written.minute) == 2 and written.mark in ("", ".")
        if following and is_amount and not (written.prefix or written.scale or written.unit or written.ending):
            for sign in CURRENCIES:
                if (following[1],) in self._vocabulary.names(sign):
                    return written._replace(unit=sign, end=following.end())
        return written

    def _number(self, written: Numeral, text: str) -> Piece:
        before = words_in(text[max(written.start - _REACH, 0) : written.start], self._language)
        after = words_in(text[written.end : written.end + _REACH], self._language)
        is_date = not self._vocabulary.months.keys().isdisjoint([*before[-2:], *after[:2]])
        lattice = readings(written, self._vocabulary, is_date=is_date, has_stop=text.startswith(".", written.end))
        return Piece(text[written.start : written.end], lattice)
