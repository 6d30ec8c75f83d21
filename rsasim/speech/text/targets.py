"""Finding the words to silence in a transcript."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from rsasim.core.keys import Key
from rsasim.errors import ItemError
from rsasim.speech.dependencies import library
from rsasim.speech.text.readings import is_abbreviation
from rsasim.speech.text.tokens import tokenize
from rsasim.text.words import bare, english_or_chinese, letters
from rsasim.transcripts.folding import fold, words_in
from rsasim.transcripts.vocabulary import vocabulary_of

TARGETS = ("number", "proper", "first", "last", "random", "words")
_NUMBER_WORDS = """
zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen
nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion trillion
"""
_NUMBERS = frozenset(_NUMBER_WORDS.split())
_ORDINAL = re.compile(
    r"third|fifth|eighth|ninth|twelfth|\w+tieth|(four|six|seven|ten|eleven|\w+teen|hundred|thousand)th"
)
_NUMERAL = "[零〇一二两三四五六七八九十百千万亿]"
_MEASURES = (
    "年代|月份|美元|公里|平方米|分钟|小时|公斤|星期|"
    "[年月日号岁个元块毛角人次家名位天周米倍成秒套件条只张杯斤吨本辆台层楼间所座项种场份片瓶碗双届期批口头页首部篇点分度克升户笔]"
)
# One numeral needs a measure word or nothing after it. Two in a row are a number wherever they stand.
_CHINESE_NUMBER = re.compile(f"^(百分之|第)?{_NUMERAL}[多余]?({_MEASURES})?$|{_NUMERAL}[多余点]?{_NUMERAL}")
# These look like numbers and mean "very", "by all means", "in case", "a bit" and so on.
_CHINESE_IDIOMS = ("十分", "千万", "万一", "一点", "一一", "万万", "万分", "十万火急", "乱七八糟")
_NO_NAMES = ("ok", "tv", "谢谢", "谢谢你", "明白", "高兴")
_TITLES = "mr mrs ms miss mister missus dr doctor prof professor sir lady lord st saint capt captain president"
_PROPER_TAGS = ("nr", "nrfg", "nrt", "ns", "nt", "nz")


def find_targets(
    words: Sequence[str], target: str, listed: Sequence[str], bare_one: bool, key: Key, language: str = "en"
) -> list[int]:
    """The indices of the words to silence.

    Raises:
        ItemError: If there are none.
    """
    if target == "number":
        found, lacking = number_words(words, language, bare_one=bare_one), "number"
    elif target == "proper":
        if language in ("de", "lb"):
            raise ItemError("every noun has a capital in its language, so names cannot be told; use silence=words")
        found, lacking = _proper_nouns(words, language), "proper noun"
    elif target == "words":
        found, lacking = _listed(words, listed), "word of silence.words"
    else:
        place = {"first": 0, "last": len(words) - 1, "random": int(key.fraction() * len(words))}[target]
        found, lacking = [place] if words else [], "word"
    if not found:
        raise ItemError(f"the transcript has no {lacking} to silence")
    return found


def number_words(words: Sequence[str], language: str, *, bare_one: bool) -> list[int]:
    """The indices of the words that are numbers. Without ``bare_one``, "one" counts only beside another."""
    return _numbers(words, bare_one) if language in ("en", "zh") else _numbers_in(language, words, bare_one)


def _numbers(words: Sequence[str], bare_one: bool) -> list[int]:
    plain = [bare(word).casefold() for word in words]
    found = {index for index, word in enumerate(plain) if _is_number(word)}

    def joins(first: int) -> bool:
        return {first, first + 1} <= found and bare(words[first]) == words[first].lstrip("\"'“‘(")

    found |= {
        index + 1
        for index in found
        if plain[index].endswith("ty") and plain[index + 1 :][:1] in (["first"], ["second"])
    }
    for index in range(1, len(words) - 1):
        is_link = plain[index] == "point" or (plain[index] == "and" and plain[index - 1] in ("hundred", "thousand"))
        if is_link and {index - 1, index + 1} <= found:
            found.add(index)
    # Alone, "one" is mostly a pronoun, and 一 an article.
    ones = {
        index
        for index in found
        if re.fullmatch("one|一.?", plain[index]) and not re.search("[十百千万亿]", plain[index])
    }
    return sorted(found - {index for index in ones if not (bare_one or joins(index - 1) or joins(index))})


def _numbers_in(language: str, words: Sequence[str], bare_one: bool) -> list[int]:
    """The words that have a digit or consist of the language's words for numbers. Its "one" may be an article."""
    vocabulary = vocabulary_of(language)
    values = [*range(100), *range(100, 1001, 100)]
    known = {"".join(reading) for value in values for reading in vocabulary.cardinals(value)}
    number = re.compile(f"(?:{'|'.join(map(re.escape, known))})+")
    plain = ["".join(words_in(fold(word, language), language)) for word in words]
    found = {index for index, word in enumerate(plain) if any(map(str.isdigit, word)) or number.fullmatch(word)}
    ones = set() if bare_one else {"".join(reading) for reading in vocabulary.cardinals(1)}
    return sorted(index for index in found if plain[index] not in ones or found & {index - 1, index + 1})


def _is_number(word: str) -> bool:
    if english_or_chinese(word) == "zh":
        return any(map(str.isdigit, word)) or (bool(_CHINESE_NUMBER.search(word)) and word not in _CHINESE_IDIOMS)
    if _ORDINAL.fullmatch(word):
        return True
    first, *rest = word.split("-")
    return any(map(str.isdigit, word)) or (first in _NUMBERS and (first != "one" or set(rest) <= _NUMBERS))


def _proper_nouns(words: Sequence[str], language: str) -> list[int]:
    text = " ".join(words)
    if language == "zh":
        tags = ([tag for _, tag in library("rjieba", "Chinese").tag(bare(word))] for word in words)
        return [
            index
            for index, found in enumerate(tags)
            if len(found) == 1 and found[0] in _PROPER_TAGS and bare(words[index]) not in _NO_NAMES
        ]
    if text.isupper() or text.islower():
        raise ItemError("the transcript is all in one case, so its proper nouns cannot be told; use silence=words")
    found = []
    for index, word in enumerate(words[1:], 1):
        previous = words[index - 1]
        opens = (re.search(r"[.!?:]\W*$", previous) and not is_abbreviation(previous)) or word[0] in "\"“‘'"
        is_name = bare(word)[0].isupper() and not re.fullmatch(r"I(['’]\w+)?|O", bare(word))
        is_title = language == "en" and letters(word) in (*_TITLES.split(), *_NO_NAMES)
        if is_name and not opens and not is_title:
            found.append(index)
    return found


def _listed(words: Sequence[str], listed: Sequence[str]) -> list[int]:
    """Whole words, or runs of them, that spell an entry."""

    def key(word: str) -> str:
        plain = unicodedata.normalize("NFC", bare(word).casefold().replace("’", "'"))
        return plain if english_or_chinese(plain) == "zh" else f" {plain} "

    wanted, spelt = {"".join(key(token.text) for token in tokenize(entry)) for entry in listed}, list(map(key, words))
    found: set[int] = set()
    for first in range(len(words)):
        text = ""
        for last in range(first, len(words)):
            text += spelt[last]
            if text in wanted:
                found.update(range(first, last + 1))
            if not any(entry.startswith(text) for entry in wanted):
                break
    return sorted(found)
