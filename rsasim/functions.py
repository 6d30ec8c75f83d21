"""A user's own function: finding it by name, and telling when it has changed."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import inspect
import os
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from rsasim.errors import ConfigError
from rsasim.files import Json, file_digest, json_digest
from rsasim.notices import counted

_MOST_DEPTH = 8


@dataclasses.dataclass(frozen=True)
class UserFunction:
    """A callable, or its name as ``package.module:name``.

    Attributes:
        group: The config group that it serves, for messages.
        arguments: What it is called with.
    """

    given: Any
    group: str
    arguments: tuple[str, ...]
    _home: str = dataclasses.field(default_factory=lambda: str(Path.cwd()), repr=False)

    def __post_init__(self) -> None:
        if not callable(self.given) and not (isinstance(self.given, str) and all(self.given.partition(":"))):
            raise ConfigError(
                f"{self.group}=python needs {self.group}.function=package.module:name, not {self.given!r}."
            )

    @property
    def short_name(self) -> str:
        """Its name without its module."""
        name = self.given if isinstance(self.given, str) else _name(self.given)
        return name.rpartition(":")[2].rpartition(".")[2].strip("<>")

    def describe(self) -> Json:
        """Its name, and a digest that changes with its code."""
        function = self.resolve()
        try:
            inspect.signature(function).bind(*self.arguments)
        except TypeError:
            takes = f"{counted(len(self.arguments), 'argument')}: {', '.join(self.arguments)}"
            raise ConfigError(f"The function {_name(function)} must take {takes}.") from None
        except ValueError:
            pass  # A built-in with no signature to check.
        return {"function": _name(function), "code": json_digest(_code(function))[:16]}

    def resolve(self) -> Callable[..., Any]:
        """The callable, imported if need be."""
        if callable(self.given):
            return self.given  # type: ignore[no-any-return]
        found = imported(self.given, f"{self.group}.function", self._home)
        if not callable(found):
            raise ConfigError(f"{self.group}.function={self.given} is not a function.")
        return found  # type: ignore[no-any-return]


def imported(name: str, key: str, home: str | None = None) -> Any:
    """What ``package.module:name`` stands for, as the value of a key."""
    module, _, attribute = name.partition(":")
    # A console script does not look in the working folder, which is where a user's module usually is.
    if (home := home or str(Path.cwd())) not in sys.path:
        sys.path.append(home)
    try:
        return functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Exception as error:
        raise ConfigError(
            f"{key}={name} cannot be loaded ({type(error).__name__}: {error}). "
            "Write package.module:name, for a module that is installed or in the working folder."
        ) from error


def _name(function: Any) -> str:
    function = getattr(function, "func", function)
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def _code(function: Any, depth: int = 0) -> Any:
    """What can be seen of a function's behaviour: the user's modules behind it, its code and the values bound to it.

    Weights or services that it reaches cannot be seen. Lists and dicts that it holds are taken for working state,
    such as a log or a cache, unless they are arguments.
    """
    if isinstance(function, functools.partial):
        return [_code(function.func, depth), _value([function.args, function.keywords], depth)]
    owner = getattr(function, "__self__", None if inspect.isroutine(function) else function)
    body = function if inspect.isroutine(function) else type(function).__call__
    held = [cell.cell_contents for cell in getattr(body, "__closure__", None) or ()]
    held += getattr(owner, "__dict__", {}).values()
    settings = [value for value in held if not isinstance(value, (list, dict))]
    settings += [getattr(body, name, None) for name in ("__code__", "__defaults__", "__kwdefaults__")]
    return [_user_sources(inspect.getmodule(body)) if depth == 0 else None, _value(settings, depth)]


def _value(value: Any, depth: int) -> Any:
    if isinstance(value, (str, int, float, Path)):
        return value
    if depth >= _MOST_DEPTH:
        return None
    if isinstance(value, (list, tuple, dict)):
        return [_value(part, depth + 1) for part in (value.items() if isinstance(value, dict) else value)]
    if inspect.iscode(value):
        return [value.co_code.hex(), value.co_names, _value(value.co_consts, depth + 1)]
    return _code(value, depth + 1) if inspect.isroutine(value) or isinstance(value, functools.partial) else None


def is_users_file(path: str) -> bool:
    """Whether a module's file is neither Python's, an installed package's nor rsasim's."""
    return not path.startswith(_installed())


@functools.cache
def _installed() -> tuple[str, ...]:
    folders = [*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), Path(__file__).parent]
    return tuple(f"{folder}{os.sep}" for folder in folders)


def _user_sources(start: ModuleType | None) -> dict[str, str]:
    """The digests of a module and of those that it imports from, leaving out installed ones."""
    digests: dict[str, str] = {}
    waiting = [start]
    while waiting:
        module = waiting.pop()
        path = Path(getattr(module, "__file__", None) or "")
        if module is None or module.__name__ in digests or not path.is_file():
            continue
        is_installed = not is_users_file(str(path))
        if module is start or not is_installed:
            digests[module.__name__] = file_digest(path)
        for value in () if is_installed else vars(module).values():
            if inspect.ismodule(value) or inspect.isfunction(value) or inspect.isclass(value):
                waiting.append(inspect.getmodule(value))
    return digests
