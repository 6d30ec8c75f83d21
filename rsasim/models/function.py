"""A user's own function as a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rsasim.files import Json
from rsasim.functions import UserFunction
from rsasim.models.model import Model, Request


class Function(Model):
    """Calls ``function(request) -> str``. The function is a callable, or its name as ``package.module:name``.

    What a function reaches cannot be seen, so ``version`` is there to say that its weights or its service changed.
    """

    def __init__(self, function: Callable[[Request], str] | str | None, *, version: str | None = None) -> None:
        self._version = {} if version is None else {"version": str(version)}
        self._function = UserFunction(function, "model", ("request",))

    def describe(self) -> Json:
        return {"kind": "python", **self._function.describe(), **self._version}

    def answer(self, requests: Sequence[Request], device: str) -> list[str]:
        outputs = [self._function.resolve()(request) for request in requests]
        for output in outputs:
            if not isinstance(output, str):
                raise TypeError(f"the function returned {type(output).__name__}, not text")
        return outputs
