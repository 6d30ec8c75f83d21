"""The ways in which written English is said aloud: numbers, money, years, signs and abbreviations."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Sequence

from rsasim.speech.tools import library
from rsasim.text import bare

Reading = tuple[str, ...]

_MOST = 12
_MONEY = {"$": ("dollar", "cent", "cents"), "£": ("pound", "penny", "pence"), "€": ("euro", "cent", "cents")}
_SCALES = ("thousand", "million", "billion", "trillion")
_SIGNS = {"&": "and", "%": "percent", "+": "plus", "=": "equals", "@": "at", "°": "degrees", "¥": "yen"}
_SHORT = {
    "mr": ["mister"],
    "mrs": ["missus"],
    "ms": ["miz"],
    "dr": ["doctor", "drive"],
    "st": ["saint", "street"],
    "prof": ["professor"],
    "capt": ["captain"],
    "jr": ["junior"],
    "vs": ["versus"],
    "etc": ["et cetera"],
    "ok": ["okay"],
    "km": ["kilometres"],
    "kg": ["kilograms"],
}
_NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?"
_PIECE = re.compile(
    rf"(?P<sign>[$£€])(?P<amount>{_NUMBER})|(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?!\d)"
    rf"|(?P<number>{_NUMBER})(?P<ending>(?:st|nd|rd|th|'?s)(?![a-z]))?|(?P<word>[a-z]+(?:'[a-z]+)*)|(?P<other>[{''.join(_SIGNS)}])"
)


def readings_of(tokens: Sequence[str]) -> list[list[Reading]]:
    """For each written word, the words that may be said for it, likeliest first. There are none for another script."""
    plain = [_ascii(bare(token)) for token in tokens]
    found = [_readings(token) for token in plain]
    for index, (token, following) in enumerate(itertools.pairwise(plain)):
        # "$5 million" is "five million dollars".
        if following in _SCALES and (money := re.fullmatch(f"([$£€])({_NUMBER})", token)):
            found[index] = _readings(money[2])
            found[index + 1] = [(following, f"{_MONEY[money[1]][0]}s"), (following,)]
    return found


def is_abbreviation(word: str) -> bool:
    """Whether a full stop after a word would be part of it."""
    plain = _ascii(bare(word))
    return (plain in _SHORT and plain not in ("ok", "etc")) or re.fullmatch(r"([a-z]\.)*[b-hj-z]", plain) is not None


def _ascii(token: str) -> str:
    text = unicodedata.normalize("NFKD", token.casefold().replace("\u2019", "'"))
    text = text.translate(str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th"}))
    return "".join(c for c in text if not unicodedata.combining(c))


def _readings(token: str) -> list[Reading]:
    choices = [_of_piece(piece) for piece in _PIECE.finditer(token)]
    joined = (" ".join(parts) for parts in itertools.islice(itertools.product(*choices), _MOST))
    return [words for words in dict.fromkeys(tuple(re.findall("[a-z']+", text)) for text in joined) if words]


def _of_piece(piece: re.Match[str]) -> list[str]:
    if piece["word"]:
        return _SHORT.get(piece["word"], [piece["word"]])
    if piece["other"]:
        return [_SIGNS[piece["other"]]]
    if piece["sign"]:
        return _money(piece["sign"], piece["amount"])
    if piece["hour"]:
        hour, minute = _spelt(int(piece["hour"])), int(piece["minute"])
        return [f"{hour} o'clock", hour] if not minute else [f"{hour} {'oh ' * (minute < 10)}{_spelt(minute)}"]
    said = _number(piece["number"])
    if piece["ending"] in ("s", "'s"):
        return [re.sub("y$", "ie", text) + "s" for text in said]
    if piece["ending"] and "." not in piece["number"] and len(piece["number"]) < 16:
        return [_spelt(int(piece["number"].replace(",", "")), "ordinal")]
    return said


def _money(sign: str, amount: str) -> list[str]:
    unit, one, many = _MONEY[sign]
    whole, _, fraction = amount.partition(".")
    if len(fraction) not in (0, 2):
        return [f"{text} {unit}s" for text in _number(amount)]
    units, cents = f"{unit}{'s' * (whole != '1')}", int(fraction or 0)
    said = _number(whole, is_amount=True)
    if not cents:
        return [*(f"{text} {units}" for text in said), said[0]]
    small, coin = _spelt(cents), one if cents == 1 else many
    forms = [f"{units} and {small} {coin}", f"{units} {small}", f"{units} {small} {coin}", small]
    return [f"{small} {coin}"] * (whole == "0") + [f"{text} {form}" for text in said[:2] for form in forms]


def _number(written: str, *, is_amount: bool = False) -> list[str]:
    whole, _, fraction = written.replace(",", "").partition(".")
    by_digit = [" ".join(_spelt(int(digit)) for digit in whole)]
    by_digit.append(by_digit[0].replace("zero", "oh"))
    if len(whole) > 15 or (whole.startswith("0") and len(whole) > 1):
        said = by_digit[::-1]
    else:
        value = int(whole)
        cardinal = _spelt(value)
        said = [cardinal.replace(" and ", " "), cardinal, re.sub("^one (?=hundred|thousand|million)", "a ", cardinal)]
        if 100 < value < 10000 and not fraction:
            is_year = "," not in written and 1100 <= value < 2100 and not is_amount
            said.insert(0 if is_year else len(said), _spelt(value, "year"))
        said += by_digit if len(whole) > 1 or value == 0 else []
    after = " point " + " ".join(_spelt(int(digit)) for digit in fraction) if fraction else ""
    return list(dict.fromkeys(text + after for text in said))


def _spelt(value: int, kind: str = "cardinal") -> str:
    return str(library("num2words", "Reading numbers").num2words(value, to=kind))
