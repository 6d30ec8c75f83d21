"""The language of each item: from a setting, from a column, or identified in the transcripts."""

from __future__ import annotations

import collections
import contextlib
import copy
import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict, TypeVar, cast

from rsasim.errors import ConfigError
from rsasim.notices import notice
from rsasim.text.words import TAG

COLUMNS = ("language", "locale", "lang")
MOST_SAMPLES = 200
"""How many of a dataset's items are enough to tell its languages."""

# ISO 15924 codes of the scripts that put no spaces between words.
_UNSPACED_SCRIPTS = ("Hans", "Hant", "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt", "Yiii")
# The identifier often takes a large language for one of these close relatives, which few recognisers know.
_NEVER_IDENTIFIED = "an ary arz crh ext gcf gcr grc hbo lij ltg pcm sdh uzs vec vo wa wuu zxx"
# Two of these happen to be codes as well, of Min Nan and of Enawené-Nawé.
_EMPTY_CELLS = ("", "nan", "unk")
_MOST_CHARACTERS = 300
# Under the first length nothing is identified. Over the second, English would have been.
_SHORTEST_TEXT, _LONG_TEXT = 10, 200
# In bytes. A shorter line always has one of its dataset's languages.
_SHORTEST_STRAY = 25
_SURE, _LIKELY, _POSSIBLE, _RULED_OUT = 0.9, 0.5, 1e-2, 1e-3
_LEAST_SHARE = 0.1


class Sample(NamedTuple):
    """What an item shows of its language."""

    text: str | None
    meta: Mapping[str, object]


class LanguageRecord(TypedDict):
    """`Languages` as it is in ``run.json``."""

    source: str
    codes: list[str]
    column: str | None


class _Spoken(TypedDict):
    text: str | None
    meta: Mapping[str, object]
    language: NotRequired[str | None]


_Item = TypeVar("_Item", bound=_Spoken)


@dataclasses.dataclass(frozen=True)
class Languages:
    """How the items of one run get their languages.

    Attributes:
        source: ``setting``, ``column``, ``transcripts``, ``assumed`` (English, for lack of evidence) or ``unknown``.
        codes: The languages that were seen, the commonest first.
        column: The column that names them. An item whose cell is empty takes the likeliest of ``codes``.
    """

    source: str = "unknown"
    codes: tuple[str, ...] = ()
    column: str | None = None

    @classmethod
    def find(cls, setting: str | None, samples: Sequence[Sample]) -> Languages:
        """The setting if there is one, or else what a dataset's columns or transcripts show."""
        if setting is not None:
            return cls("setting", (setting,))
        for column in COLUMNS:
            named = [_named_in(sample.meta, column) for sample in samples]
            if any(named):
                unnamed = [sample for sample, code in zip(samples, named, strict=True) if code is None]
                identified = _identified(unnamed)
                counts = collections.Counter(filter(None, named))
                counts.update(dict.fromkeys(identified, len(unnamed) // max(len(identified), 1)))
                return cls("column", tuple(code for code, _ in counts.most_common()), column)
        if identified := _identified(samples):
            return cls("transcripts", identified)
        return cls("assumed", ("en",)) if _may_be_english(samples) else cls()

    @classmethod
    def recorded(cls, record: Mapping[str, object]) -> Languages | None:
        """What a ``run.json`` says; None if it says nothing of languages."""
        if not (stored := cast(LanguageRecord | None, record.get("language"))):
            return None
        return cls(stored["source"], tuple(stored["codes"]), stored["column"])

    def of(self, text: str | None, meta: Mapping[str, object]) -> str | None:
        """One item's language; None if it is not known."""
        if self.column and (named := _named_in(meta, self.column)):
            return named
        words = _words_of(text)
        is_long = len(words.encode()) >= _SHORTEST_STRAY
        if self.source == "setting" or not self.codes or not words or (len(self.codes) == 1 and not is_long):
            return next(iter(self.codes), None)
        chances = _chances(words)
        usual = max(self.codes, key=lambda code: chances.get(code, 0))
        # A language that the identifier lacks, and that a column has named, cannot be ruled out.
        if not is_long or chances.get(usual, 1) >= _RULED_OUT:
            return usual
        return _stray_language(words, usual)

    def with_language(self, item: _Item) -> _Item:
        """An item that has a ``text`` and a ``meta``, with its ``language``."""
        item = copy.copy(item)
        item["language"] = self.of(item["text"], item["meta"])
        return item

    def describe(self) -> LanguageRecord:
        """Its entry in ``run.json``."""
        return {"source": self.source, "codes": list(self.codes), "column": self.column}

    def announce(self) -> None:
        """Tell the user of a language that was not given."""
        names = [f"{name_of(code)} ({code})" for code in self.codes]
        found = f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else "".join(names)
        subject = "Each clip's language is" if len(names) > 1 else "The language is"
        remedy = "give them in a column called language" if len(names) > 1 else "set language=CODE"
        messages = {
            "column": f"{subject} {found}, as the column {self.column} says.",
            "transcripts": f"{subject} {found}, judging by the transcripts. If that is wrong, {remedy}.",
            "assumed": "The transcripts are too short to show their language, so it is taken to be English (en). "
            "If that is wrong, set language=CODE.",
            "unknown": "The language is not known, so models detect it and no language's own rules apply. "
            "To name it, set language=CODE.",
        }
        if self.source in messages:
            notice(messages[self.source])


def checked_language(name: str, value: object) -> str | None:
    """The code for a setting's value, where None asks for the language to be inferred."""
    if value is None:
        return None
    code = code_of(value) if isinstance(value, str) else None
    if code is None:
        raise ConfigError(
            f"{name}={value} is not a language. Give a code such as de or pt-BR, or a name such as German."
        )
    return code


@functools.lru_cache(maxsize=1024)
def code_of(written: str) -> str | None:
    """The ISO 639 code for ``de``, ``deu``, ``de_DE`` or ``German``; None for anything that is no language."""
    import langcodes

    language = None
    with contextlib.suppress(LookupError, ValueError):
        language = langcodes.Language.get(written.strip())
    if language is None or not langcodes.tag_is_valid(language.language or "und"):
        # A name is matched by its start, which would make something of a list such as "en, de".
        if not re.fullmatch(r"[^,;/+|]+", written):
            return None
        try:
            language = langcodes.Language.get(langcodes.find(written).to_tag())
        except LookupError:
            return None
    code = language.prefer_macrolanguage().language
    return None if code in ("mul", "mis", "zxx") else code


def name_of(code: str) -> str:
    """A language's English name."""
    import langcodes

    return langcodes.Language.get(code).language_name()


def is_unspaced(code: str | None) -> bool:
    """Whether a language is written without spaces between its words."""
    return code is not None and _script_of(code) in _UNSPACED_SCRIPTS


@functools.lru_cache(maxsize=256)
def language_of_text(text: str) -> str | None:
    """The language of one text that belongs to no run."""
    return next(iter(Languages.find(None, [Sample(text, {})]).codes), None)


@functools.cache
def _script_of(code: str) -> str | None:
    import langcodes

    return langcodes.Language.get(code).maximize().script


def _named_in(meta: Mapping[str, object], column: str) -> str | None:
    value = next((value for name, value in meta.items() if str(name).strip().casefold() == column), None)
    # A corpus that is itself the source of another carries its own meta as a column.
    if value is None and isinstance(inner := meta.get("meta"), dict):
        return _named_in(inner, column)
    return code_of(value) if isinstance(value, str) and value.strip().casefold() not in _EMPTY_CELLS else None


def _identified(samples: Sequence[Sample]) -> tuple[str, ...]:
    """The languages of some transcripts, the commonest first; none if they do not show.

    The lines are judged together, so that short ones cannot make the rules vary. A second language counts only if it
    has a fair share of the text, in lines that cannot be in the first.
    """
    lines = list(filter(None, (_words_of(sample.text) for sample in samples)))
    if not lines:
        return ()
    votes: dict[str, list[str]] = collections.defaultdict(list)
    for line in lines:
        code, chance = _likeliest(line)
        if chance >= _SURE:
            votes[code].append(line)
    if not votes:
        return _identified_together(" ".join(lines))
    first, *others = sorted(votes, key=lambda code: -_length(votes[code]))
    least = _LEAST_SHARE * _length(lines)
    if _length([line for code in others for line in votes[code] if _chances(line)[first] < _RULED_OUT]) >= least:
        return (first, *(code for code in others if _length(votes[code]) >= least))
    return _identified_together(" ".join(lines))


def _stray_language(words: str, usual: str) -> str | None:
    """The language of a line that cannot be in its dataset's own. If it is unclear, it is still not English."""
    code, chance = _likeliest(words)
    if chance < _SURE and (usual != "en" or _is_ascii(words)):
        return usual
    found = code if chance >= _SURE or (chance >= _LIKELY and _script_of(code) != "Latn") else None
    notice(
        f"Some clips are taken to be in {name_of(found) if found else 'an unknown language'}, judging by their "
        "transcripts. To give all clips one language, set language=CODE."
    )
    return found


def _identified_together(words: str) -> tuple[str, ...]:
    code, chance = _likeliest(words)
    if _script_of(code) != "Latn":
        # A few words of another script are enough, unless they are only quoted in a short text.
        is_quoted = len(words) < _LONG_TEXT and 2 * sum(map(_is_ascii, words.split())) >= len(words.split())
        return () if is_quoted else (code,)
    is_doubtful = code != "en" and _is_ascii(words) and _chances(words)["en"] >= _POSSIBLE
    return (code,) if chance >= _LIKELY and len(words) >= _SHORTEST_TEXT and not is_doubtful else ()


def _may_be_english(samples: Sequence[Sample]) -> bool:
    texts = [sample.text for sample in samples if sample.text and sample.text.strip()]
    words = " ".join(dict.fromkeys(map(_words_of, texts)))
    if not texts or not _is_ascii(words):
        return False
    return len(words) < _LONG_TEXT or _chances(words)["en"] >= _RULED_OUT


def _is_ascii(words: str) -> bool:
    return all(letter.isascii() for letter in words if letter.isalpha())


def _words_of(text: str | None) -> str:
    """The start of a transcript without its tags, its digits and any letters that are spelt out."""
    start = TAG.sub(" ", (text or "")[:_MOST_CHARACTERS]).lower()
    return " ".join(word for word in re.sub(r"[\d_]", " ", start).split() if len(word.strip(".,").encode()) > 1)


def _length(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) for line in lines)


def _likeliest(words: str) -> tuple[str, float]:
    return next(iter(_chances(words).items()))


@functools.lru_cache(maxsize=1024)
def _chances(words: str) -> dict[str, float]:
    """Each language's probability, the likeliest first."""
    chances = {str(code_of(label)): float(chance) for label, chance in _identifier().rank(words)}
    # Standard Chinese could be Cantonese too, so a line is Cantonese only if that is sure.
    if chances["yue"] < _SURE:
        chances["zh"] += chances["yue"]
    return dict(sorted(chances.items(), key=lambda pair: -pair[1]))


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([label for label in identifier.labels if label not in _NEVER_IDENTIFIED.split()])
    return identifier
