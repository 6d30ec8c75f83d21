"""A model call as the cache of outputs sees it: what is asked before any audio is read, and what comes back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from rsasim.dsp.audio import Audio


class Sound(NamedTuple):
    """Audio that is read only if a call needs it, and where the call is made."""

    name: str
    sha256: str
    duration_s: float
    read: Callable[[], tuple[Audio, int]]


class Query(NamedTuple):
    """What one call is given, and whether its output may be a vector.

    A query with a ``text`` asks how likely that transcript is, and never for an answer.
    """

    prompt: str
    sounds: tuple[Sound, ...] = ()
    seed: int = 0
    language: str | None = None
    allows_vector: bool = False
    text: str | None = None
    playback: Sound | None = None


class Answer(NamedTuple):
    """An output or the reason that there is none, with the key that it is kept under and a cascade's transcript."""

    call: str | None
    output: str | None
    error: str | None = None
    transcript: str | None = None


AskPart: TypeAlias = Callable[[str, Sequence[Query]], list[Answer]]
"""Has one of a model's parts, by name, answer some queries. Its outputs are kept and reused."""
