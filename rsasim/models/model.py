"""What a sweep asks of a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from rsasim.audio import Audio
from rsasim.files import Json


@dataclass(frozen=True, eq=False)
class Request:
    """What a model is given. It never holds the answer.

    Attributes:
        audio: Mono float32 within ±1, decoded from the stored file.
        prompt: The task's instruction, for models that take one.
    """

    audio: Audio = field(repr=False)
    sample_rate: int
    prompt: str


class Model(ABC):
    """Turns requests into raw text."""

    batch_size: int = 1

    @abstractmethod
    def describe(self) -> Json:
        """Everything that decides the outputs. They are reused only while this stays put.

        It is called before any work starts, and raises `ConfigError` if the model cannot be had.
        """

    @abstractmethod
    def answer(self, requests: Sequence[Request], device: str) -> list[str]:
        """One output for each request, the same as it would be alone."""

    def release(self) -> None:  # noqa: B027 - most models hold nothing
        """Free the weights, so that the next model has room."""
