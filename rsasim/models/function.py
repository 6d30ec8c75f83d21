"""A user's own function as a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rsasim.files import Json
from rsasim.functions import UserFunction
from rsasim.models.model import Model, Request


class Function(Model):
    """Calls ``function(request) -> str``. The function is a callable, or its name as ``package.module:name``."""

    def __init__(self, function: Callable[[Request], str] | str | None) -> None:
        self._function = UserFunction(function, "model", ("request",))

    def describe(self) -> Json:
        return {"kind": "python", **self._function.describe()}

    def answer(self, requests: Sequence[Request], device: str) -> list[str]:
        outputs = [self._function.resolve()(request) for request in requests]
        for output in outputs:
            if not isinstance(output, str):
                raise TypeError(f"the function returned {type(output).__name__}, not text")
        return outputs
