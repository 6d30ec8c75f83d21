"""Checks that stages and runs apply to their settings. Each returns the value in its one normal form."""

from __future__ import annotations

import numbers
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from rsasim.errors import ConfigError, suggest
from rsasim.keys import Key

Drawn: TypeAlias = float | tuple[float, float]
"""A fixed number, or a range that is drawn uniformly for each item."""

PathLike: TypeAlias = str | os.PathLike[str]


def number(name: str, value: object, low: float, high: float) -> float:
    """A number from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise ConfigError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """A whole number from ``low`` to ``high``."""
    if not isinstance(value, bool) and isinstance(value, numbers.Integral):
        whole = int(value)
        if whole >= low and (high is None or whole <= high):
            return whole
    limits = f"of {low} or more" if high is None else f"from {low} to {high}"
    raise ConfigError(f"{name} must be a whole number {limits}, not {value!r}.")


def drawn(name: str, value: object, low: float, high: float) -> Drawn:
    """A number or a range within the limits."""
    if not isinstance(value, (list, tuple)):
        return number(name, value, low, high)
    if len(value) != 2:
        raise ConfigError(
            f"{name}={list(value)} is not a range, which has two numbers. "
            f"For one condition per value, leave out the brackets: {name}={','.join(map(str, value))}"
        )
    first, last = (number(name, end, low, high) for end in value)
    if first > last:
        raise ConfigError(f"The range {name}={list(value)} runs backwards. Write [{last:g},{first:g}].")
    return first, last


def drawn_integer(name: str, value: object, low: int, high: int) -> int | tuple[int, int]:
    """A whole number, or a range of them that includes both ends."""
    if not isinstance(value, (list, tuple)):
        return integer(name, value, low, high)
    drawn(name, value, low, high)
    return integer(name, value[0], low, high), integer(name, value[1], low, high)


def choice(name: str, value: object, options: Sequence[str]) -> str:
    """One of the options."""
    if not isinstance(value, str) or value not in options:
        raise ConfigError(f"{name}={value} is not known. {suggest(value, options)}")
    return value


def title(name: str, value: object) -> str:
    """Text that something is named after."""
    if not isinstance(value, str) or not value:
        raise ConfigError(f"{name} must be text, not {value!r}.")
    return value


def flag(name: str, value: object) -> bool:
    """True or false, and nothing that merely looks like one."""
    if not isinstance(value, bool):
        raise ConfigError(f"{name} must be true or false, not {value!r}.")
    return value


def absolute_path(name: str, value: object) -> Path:
    """An absolute path, so that it means the same in every process."""
    if not isinstance(value, (str, os.PathLike)) or not os.fspath(value):
        raise ConfigError(f"{name} must be a path, not {value!r}.")
    return Path(os.path.abspath(Path(value).expanduser()))  # noqa: PTH100 - resolve() would follow links


def existing_path(name: str, value: object) -> Path:
    """An absolute path at which there is a file or a folder."""
    path = absolute_path(name, value)
    if not path.exists():
        raise ConfigError(f"{name}={value} does not exist. Check the path; it was read as {path}")
    return path


def bounds(value: Drawn) -> tuple[float, float]:
    """The least and the greatest value that can be drawn."""
    return value if isinstance(value, tuple) else (value, value)


def draw(value: Drawn, key: Key) -> float:
    """The value for one item. Draws are rounded to a thousandth, which keeps manifests readable."""
    if not isinstance(value, tuple):
        return value
    return min(max(round(value[0] + key.fraction() * (value[1] - value[0]), 3), value[0]), value[1])
