"""Overrides in Hydra's grammar, except that paths are taken as they are typed."""

from __future__ import annotations

import dataclasses
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from hydra._internal.grammar import grammar_functions
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString, RangeSweep
from hydra.errors import HydraException

from rsasim.conditions.axes import Block, Values
from rsasim.conditions.condition import MAX_CONDITIONS, check_count
from rsasim.core.config_groups import setting_for
from rsasim.core.settings import Setting, settings_of
from rsasim.errors import ConfigError
from rsasim.models.model import MODELS
from rsasim.tasks.task import TASKS

_PATH_KEYS = frozenset({"data", "audio_root", "alignments", "out", "model", "predictions", "baseline", "recipe"})
_PATH_KEYS |= {"field", "field.audio_root"}
# Hydra would turn a folder called 19_198 into a number, and refuses spaces, "=" and most scripts.
_TEXT_KEYS = frozenset(
    {"split", "language", "encoding", "scheduler", "task", "metric", "threshold.key", "threshold.metric"}
    | {"series", "situation", "search.rival", "search.metric", "field.split", "field.encoding"}
)
# The last parts of the keys of a model or a task, however deep it is nested.
_PATH_PARTS = ("path", "judge", "recognizer", "llm")
_TEXT_PARTS = ("function", "language", "name", "base_url", "api_key_env", "version", "class", "column", "content")
_PROSE_PARTS = ("prompt", "system", "rubric")
_QUOTED = r"""'[^']*'|"[^"]*\""""
_LIST_KEYS = frozenset({"plugins", "signal_metrics", "slices", "weights", "conditions", "models"})


def is_path(key: str) -> bool:
    """Whether a key's value may be a path, which is then taken as it is typed."""
    is_known = key in _PATH_KEYS or key.startswith("recipe.") or _ends_in(key, _PATH_PARTS)
    return is_known or declared_for(key).syntax == "path"


def is_text(key: str) -> bool:
    """Whether a key's value is text, however much it looks like a number."""
    is_known = (
        key in _TEXT_KEYS or key.startswith(("columns.", "field.columns.")) or _ends_in(key, _TEXT_PARTS + _PROSE_PARTS)
    )
    return is_known or is_path(key) or declared_for(key).syntax == "text"


def is_word_list(key: str) -> bool:
    """Whether a key takes a list of words."""
    return key in _LIST_KEYS or declared_for(key).syntax == "words"


def declared_for(key: str) -> Setting:
    """What a stage, or any task or model that is a dataclass, declares of a key."""
    group, _, name = key.partition(".")
    if group not in ("model", "task"):
        return Setting() if key in _LIST_KEYS | _PATH_KEYS | _TEXT_KEYS else setting_for(key)
    kinds = [*TASKS.values()] if group == "task" else [*MODELS.values()]
    found = (settings_of(kind).get(name) for kind in kinds if dataclasses.is_dataclass(kind))
    return next(filter(None, found), Setting())


def _ends_in(key: str, parts: tuple[str, ...]) -> bool:
    return key.startswith(("model.", "task.")) and key.rpartition(".")[2] in parts


def parse_overrides(arguments: Iterable[str]) -> Block:
    """The settings of ``key=value`` arguments. As in Hydra, the last one for a key counts."""
    block: Block = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not equals or not re.fullmatch(r"\+{0,2}[\w.]+", key):
            hint = f"data={argument}" if os.path.lexists(argument) else "scene=classroom"
            raise ConfigError(f"{argument} is not a setting. Write key=value with no spaces, such as {hint}")
        block.update(parse_setting(key.lstrip("+"), text))
    return block


def parse_setting(key: str, text: str) -> Iterator[tuple[str, Values]]:
    """One key's text as settings. A dictionary gives one for each of its entries."""
    if not text.strip():
        raise ConfigError(f"{key}= has no value. Give one, or leave it out.")
    values: tuple[Any, ...]
    if is_text(key):
        values = _texts(key, text)
        yield key, Values(values, len(values) > 1)
        return
    if is_word_list(key):
        # Hydra would make a number of 007 and refuse $13.60. Without brackets, commas still separate words.
        lists = re.findall(r"\[([^\]]*)\]", text) or [text]
        values = tuple(
            [word.strip().strip("'\"") for word in re.findall(r"""\s*'[^']*'|\s*"[^"]*"|[^,]+""", words)]
            for words in lists
        )
        yield key, Values(values, len(values) > 1)
        return
    try:
        override = _parser().parse_override(f"key={_quote_other_scripts(text)}")
        values = tuple(override.sweep_iterator(_unquoted)) if override.is_sweep_override() else (override.value(),)
    except (HydraException, ArithmeticError, RecursionError, ValueError) as error:
        if isinstance(error.__cause__, ConfigError):
            raise error.__cause__ from None
        raise ConfigError(
            f"{key}={text} cannot be read. Write one value, an axis such as 1,2,4 or range(1,5), "
            "or a range such as [0,20]."
        ) from error
    if not values:
        raise ConfigError(f"{key}={text} has no values. Note that range() leaves out its end.")
    if isinstance(values[0], dict) and len(values) == 1:
        yield from ((f"{key}.{name}", Values((value,))) for name, value in values[0].items())
    else:
        yield key, Values(values, override.is_sweep_override())


def literal(key: str, text: str) -> str | None:
    """One value of a text key. ``${...}`` is left for OmegaConf to fill in, unless there is such a file."""
    if is_path(key) and os.path.lexists(text):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return literal(key, text[1:-1])
    return None if text == "null" else text


def _texts(key: str, text: str) -> tuple[str | None, ...]:
    if _ends_in(key, _PROSE_PARTS):
        # A sentence has commas of its own, so several are an axis only if each is in quotes.
        is_axis = re.fullmatch(rf"({_QUOTED})(,\s*({_QUOTED}))+", text)
        return tuple(literal(key, part) for part in (re.findall(_QUOTED, text) if is_axis else [text]))
    whole = key == "out" or (is_path(key) and os.path.lexists(os.path.expanduser(text)))  # noqa: PTH111
    if not whole and (listed := re.fullmatch(r"choice\((.+)\)", text)):
        text = listed[1]
    if (key in ("model", "scene") or not is_path(key)) and not whole and text.startswith("["):
        raise ConfigError(f"{key}={text} is a list. For an axis, leave out the brackets: {key}={text.strip('[]')}")
    parts = [text] if whole else re.findall(r"""(?:'[^']*'|"[^"]*"|\$\{[^}]*\}|[^,])+""", text)
    if not parts:
        raise ConfigError(f"{key}={text} has no value. Give one, or leave it out.")
    return tuple(literal(key, part if len(parts) == 1 else part.strip()) for part in parts)


def _parser() -> OverridesParser:
    parser = OverridesParser.create()
    parser.functions.functions["range"] = _bounded_range
    return parser


def _bounded_range(*ends: Any, **named: Any) -> RangeSweep:
    """Hydra's ``range``, refused at once if it is too long: ``shuffle`` would list all of it."""
    sweep = grammar_functions.range(*ends, **named)
    check_count([sum(1 for _ in itertools.islice(sweep.range(), MAX_CONDITIONS + 1))])
    return sweep


def _quote_other_scripts(text: str) -> str:
    """Hydra takes letters beyond ASCII only within quotes."""
    if text.isascii() or "'" in text or '"' in text:
        return text
    return re.sub(r"[^\[\],]+", lambda word: word[0] if word[0].isascii() else f"'{word[0].strip()}'", text)


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(part) for part in value]
    return value.text if isinstance(value, QuotedString) else value
