"""A user's own function as a model."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rsasim.errors import ConfigError
from rsasim.files import Json, json_digest
from rsasim.models.model import Model, Request


class Function(Model):
    """Calls ``function(request) -> str``. The function is a callable, or its name as ``package.module:name``."""

    def __init__(self, function: Callable[[Request], str] | str | None) -> None:
        if not callable(function) and not (isinstance(function, str) and all(function.partition(":"))):
            raise ConfigError(f"model=python needs model.function=package.module:name, not {function!r}.")
        self._function = function
        self._home = str(Path.cwd())

    def describe(self) -> Json:
        function = self._callable()
        try:
            inspect.signature(function).bind(None)
        except TypeError:
            raise ConfigError(f"The model {_name(function)} must take one argument, the request.") from None
        except ValueError:
            pass  # A built-in with no signature to check.
        return {"kind": "python", "function": _name(function), "code": json_digest(_code(function))[:16]}

    def answer(self, requests: Sequence[Request], device: str) -> list[str]:
        outputs = [self._callable()(request) for request in requests]
        for output in outputs:
            if not isinstance(output, str):
                raise TypeError(f"the function returned {type(output).__name__}, not text")
        return outputs

    def _callable(self) -> Callable[[Request], str]:
        if callable(self._function):
            return self._function
        module, _, name = str(self._function).partition(":")
        # A console script does not look in the working folder, which is where a user's module usually is.
        if self._home not in sys.path:
            sys.path.append(self._home)
        try:
            found: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
        except Exception as error:
            raise ConfigError(
                f"model.function={self._function} cannot be loaded ({type(error).__name__}: {error}). "
                "Write package.module:name, for a module that is installed or in the working folder."
            ) from error
        if not callable(found):
            raise ConfigError(f"model.function={self._function} is not a function.")
        return found  # type: ignore[no-any-return]


def _name(function: Any) -> str:
    function = getattr(function, "func", function)
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def _code(function: Any) -> Any:
    """What can be seen of a function's behaviour: its module's source, its own code and the plain values bound to it.

    Weights or services that it reaches cannot be seen.
    """
    if isinstance(function, functools.partial):
        return [_code(function.func), _plain_values([*function.args, *function.keywords.values()])]
    owner = getattr(function, "__self__", None if inspect.isroutine(function) else function)
    body = function if inspect.isroutine(function) else type(function).__call__
    try:
        source = inspect.getsource(inspect.getmodule(body) or body)
    except (OSError, TypeError):
        source = None
    code = getattr(body, "__code__", None)
    bound = [cell.cell_contents for cell in getattr(body, "__closure__", None) or ()]
    bound += [*(getattr(body, "__defaults__", None) or ()), *getattr(owner, "__dict__", {}).values()]
    return [source, code and [code.co_code.hex(), code.co_names, _plain_values(code.co_consts)], _plain_values(bound)]


def _plain_values(values: Sequence[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, (str, int, float, Path))]
