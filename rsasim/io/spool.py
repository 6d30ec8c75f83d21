"""A sequence that keeps its values on disk, so that a million predictions need little memory."""

from __future__ import annotations

import array
import copy
import itertools
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, TypeVar, overload

from rsasim.errors import RsasimError

_Value = TypeVar("_Value")

BATCH = 10_000
"""How many rows are worked on at a time."""

_BYTES_IN_MEMORY = 32 << 20


class _File:
    """A temporary file that is removed with the last spool that reads it."""

    def __init__(self) -> None:
        self.stream = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self.stream.close)


class Spool(Sequence[_Value]):
    """Values in a temporary file. Each reading gives a new copy, so changing one does not change the spool."""

    def __init__(self, values: Iterable[_Value]) -> None:
        self._file, self._edges = _File(), array.array("q", [0])
        for value in values:
            try:
                self._edges.append(self._edges[-1] + self._file.stream.write(pickle.dumps(value)))
            except OSError as error:
                raise RsasimError(
                    f"Cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
                    "Make room there, or name another folder in the environment variable TMPDIR."
                ) from error
        self._places: Sequence[int] = range(len(self._edges) - 1)

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[_Value]:
        return map(self._read, self._places)

    @overload
    def __getitem__(self, index: int) -> _Value: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> _Value | Self:
        return self._at(self._places[index]) if isinstance(index, slice) else self._read(self._places[index])

    def where(self, test: Callable[[_Value], object]) -> Self:
        """The values that pass a test."""
        return self._at(array.array("q", itertools.compress(self._places, map(test, self))))

    def sorted_by(self, key: Callable[[_Value], Any]) -> Self:
        """The values in the order of a key. Only the keys are held in memory."""
        return self._at(array.array("q", sorted(self._places, key=lambda place: key(self._read(place)))))

    def _at(self, places: Sequence[int]) -> Self:
        view = copy.copy(self)
        view._places = places
        return view

    def _read(self, place: int) -> _Value:
        self._file.stream.seek(self._edges[place])
        value: _Value = pickle.loads(self._file.stream.read(self._edges[place + 1] - self._edges[place]))
        return value


def batched(values: Iterable[_Value], size: int = BATCH) -> Iterator[list[_Value]]:
    """Lists of ``size`` values. The last may be shorter."""
    waiting = iter(values)
    while batch := list(itertools.islice(waiting, size)):
        yield batch
