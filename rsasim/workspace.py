"""What stages use while one item renders: the backend, and results that its conditions share."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator
from contextvars import ContextVar
from typing import Any

from cachetools import LRUCache

from rsasim.dsp.backend import Backend

SHARED_BYTES = 128 << 20


class Workspace:
    """A backend, and a bounded store of intermediate results. A miss costs time and never changes the output.

    Attributes:
        source: The item's clip before any stage.
    """

    def __init__(self, backend: Backend, source: Any = None) -> None:
        self.source = source
        self.backend = backend
        self._results: LRUCache[Hashable, tuple[Any, int]] = LRUCache(SHARED_BYTES, getsizeof=lambda kept: kept[1])

    def recall(self, key: Hashable) -> Any:
        """What was kept under the key, or None."""
        return self._results.get(key, (None, 0))[0]

    def keep(self, key: Hashable, result: Any, nbytes: int) -> None:
        """Keep a result for other conditions, if there is room."""
        if nbytes <= SHARED_BYTES:
            self._results[key] = (result, max(nbytes, 1024))

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Make this the workspace that `current_workspace` returns."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Workspace | None] = ContextVar("workspace", default=None)


def current_workspace() -> Workspace:
    """The running pipeline's workspace. A stage that is called by hand gets a new one on numpy."""
    return _current.get() or Workspace(Backend())
