"""What a sweep asks of a model."""

from __future__ import annotations

import dataclasses
import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from rsasim.core.registry import Registry
from rsasim.dsp.audio import DEFAULT_RATE, Audio
from rsasim.errors import ConfigError
from rsasim.io.json import to_jsonable
from rsasim.models.description import code_digest, described_argument, home_of
from rsasim.models.events import FINAL
from rsasim.models.queries import Answer, AskPart, Query

TRANSCRIBE = "Transcribe this audio."
"""The prompt for a transcript."""

MOST_CHARACTERS = 1_000_000
"""The longest output that is kept and scored. An hour of speech has about 55,000."""


@dataclasses.dataclass(frozen=True, eq=False)
class Request:
    """What a model is given for one call. It never holds the right answer.

    Attributes:
        audio: The samples, as mono float32 within ±1. It is empty for a judge and for a cascade's LLM.
        sample_rate: The audio's rate in Hz. Resample the audio if your model needs another rate.
        prompt: The task's instruction. A recogniser can ignore it.
        more_audio: Any further clips that the task is about, at the same rate. Most tasks have none.
        seed: The random seed for a model that samples. It is 0 unless a task wants several answers to one request.
        language: The language that is spoken, as an ISO 639 code such as ``de`` or ``yue``. None if it is not known.
        playback: What a `Playback` sent to the loudspeaker during the clip, at the same rate. It is None if the clip
            has no playback, or the model does not set ``takes_playback``.

    Example:
        >>> import rsasim as rs
        >>> clip = rs.load()[0]
        >>> request = rs.Request(clip.audio[:8000], clip.sample_rate, "Transcribe this audio.", language="en")
        >>> len(request.audio) / request.sample_rate
        0.5
    """

    audio: Audio = dataclasses.field(repr=False)
    sample_rate: int
    prompt: str
    more_audio: tuple[Audio, ...] = dataclasses.field(default=(), repr=False)
    seed: int = 0
    language: str | None = None
    playback: Audio | None = dataclasses.field(default=None, repr=False)

    @classmethod
    def of_text(cls, prompt: str, seed: int = 0) -> Request:
        """Make a request that has no audio.

        Args:
            prompt: The text that the model reads.
            seed: The random seed for a model that samples.

        Returns:
            A request whose ``audio`` is empty.
        """
        return cls(np.zeros(0, np.float32), DEFAULT_RATE, prompt, seed=seed)

    @property
    def clips(self) -> list[Audio]:
        """All of its audio, in order."""
        return [audio for audio in (self.audio, *self.more_audio) if len(audio)]


class Output(str):
    """A model's text, with structured data beside it. It is a ``str``, so it can stand wherever text does.

    The data is stored with the text and reused with it. A task reads it from ``item["output_data"]``.

    Args:
        text: The text. It may be empty.
        data: Anything that JSON can hold, such as word times or scores. An array becomes a list, and a
            dataclass becomes a dict.

    Example:
        >>> import rsasim as rs
        >>> output = rs.Output("yes", confidence=0.9)
        >>> output.upper(), output.data
        ('YES', {'confidence': 0.9})
    """

    data: Mapping[str, object]

    def __new__(cls, text: str, /, **data: object) -> Self:
        if not isinstance(text, str):
            raise TypeError(f"an Output begins with its text, not with {type(text).__name__}")
        output = super().__new__(cls, text)
        output.data = to_jsonable(json.loads(json.dumps(data, default=_as_json))) if data else {}
        return output


class CutOff(Output):
    """An output that ended because the model reached its limit of tokens, and not because it had finished.

    Return one from your own model in place of plain text, and the report counts it as cut off. A transcript is still
    scored as far as it goes. Any other reply counts as no answer.

    Args:
        text: What the model had written when it was stopped.
        data: Anything that JSON can hold, as for `Output`.

    Example:
        >>> import rsasim as rs
        >>> words, limit = ["the"] * 10, 3
        >>> output = rs.CutOff(" ".join(words[:limit])) if len(words) > limit else " ".join(words)
        >>> print(output, isinstance(output, rs.CutOff))
        the the the True
    """


class Vector(Output):
    """An embedding as an output. Only a task that accepts vectors can use it."""


class Model(ABC):
    """The base class for your own model, which turns requests into outputs. A subclass needs only `answer`.

    A plain function of a `Request` also works as a model. Write a subclass when you want batches, likelihoods, or
    control over when the weights are loaded. The attributes below declare what the model can do.

    Attributes:
        kind: The name by which ``model=NAME`` chooses a plug-in's model. Its arguments are the ``model.`` keys.
        batch_size: How many requests `answer` is given at once. The default is 1.
        concurrency: How many threads may call `answer` at once. The default is 1.
        takes_prompt: False for a recogniser, which can only transcribe.
        takes_language: False for a model that ignores `Request.language`. Its outputs then serve every language.
        takes_playback: True for a model that wants `Request.playback`, to cancel or ignore its own echo.
        emits: The kinds of `Event` that its outputs hold. `StreamingModel` is the easy way to have some.
        gives_likelihoods: True for a model that has `log_likelihoods`. Tasks that need it leave out other models.
        needs_audio: True for a model that takes a prompt but cannot answer text alone, as a judge must.
        only_retrieves: True for a baseline of retrieval, which can do no other task.
        reads_items: True for a baseline that is told each item through `output_for`, and hears nothing.
        calls_a_server: True for a model that is always called from the main process, and never from a cluster.
        named_after: An argument whose value names it on the command line, such as ``path``.
        settings_holding_models: The arguments that hold other models. Each has keys of its own, such as
            ``model.llm.name``.
        version: Any text. Change it when something that `describe` cannot see has changed, such as the weights.
        prefix: What the keys of its settings begin with, for messages. It is ``task.judge`` for a judge.

    Example:
        >>> import rsasim as rs
        >>> class Duration(rs.Model):
        ...     def answer(self, requests, device):
        ...         return [f"{len(request.audio) / request.sample_rate:.1f} seconds" for request in requests]
        >>> Duration().answer([rs.Request(rs.load()[0].audio[:8000], 16000, "How long is it?")], "cpu")
        ['0.5 seconds']
    """

    kind: ClassVar[str]
    batch_size: int = 1
    concurrency: int = 1
    takes_prompt: bool = True
    takes_language: bool = True
    takes_playback: bool = False
    emits: Collection[str] = ()
    gives_likelihoods: bool = False
    needs_audio: bool = False
    only_retrieves: bool = False
    reads_items: bool = False
    calls_a_server: bool = False
    named_after: ClassVar[str | None] = None
    settings_holding_models: ClassVar[Collection[str]] = ()
    version: str | None = None
    prefix: str = "model"

    def __new__(cls, *arguments: object, **named: object) -> Self:
        if cls.__init__ is object.__init__ and (arguments or named):
            raise TypeError(f"{cls.__name__}() takes no arguments")
        model = super().__new__(cls)
        # Not by assignment, which a frozen dataclass refuses.
        vars(model)["_constructed_with"] = arguments, named
        return model

    @abstractmethod
    def answer(self, requests: Sequence[Request], device: str) -> Sequence[str]:
        """Answer a batch of requests. An output must not depend on the other requests in its batch.

        Load the weights on the first call. A run that reuses every stored output then loads nothing.

        Args:
            requests: At most ``batch_size`` requests.
            device: Where to compute, such as ``cpu`` or ``cuda``.

        Returns:
            One output for each request, in the same order. Each is text, an `Output` or a vector.
        """

    def log_likelihoods(self, requests: Sequence[Request], texts: Sequence[str], device: str) -> Sequence[float | None]:
        """Say how likely each text is as the transcript of its audio. Set ``gives_likelihoods`` if you override it.

        This is a separate kind of call, with its own stored results. `answer` never sees these texts.

        Args:
            requests: At most ``batch_size`` requests.
            texts: One whole transcript for each request.
            device: Where to compute, such as ``cpu`` or ``cuda``.

        Returns:
            The natural logarithm of each text's probability, summed over all its tokens. It is at most 0, and higher
            means more likely. Give None for a text that the model cannot score, such as one that it cannot spell.
        """
        raise ConfigError(f"{type(self).__name__} gives no likelihoods. It needs a method log_likelihoods.")

    def describe(self) -> Mapping[str, object]:
        """Describe everything that decides the outputs. Stored outputs are reused only while this stays the same.

        It is called before any work starts, so raise `ConfigError` here if the model cannot be loaded.

        Returns:
            A dict that JSON can hold. By default it has the class, its arguments and its ``version``, and under
            ``code`` a digest of its source files. Code may use files or services that the digest does not cover, so a
            description with ``code`` shares no outputs with a model of another name.
        """
        kind, (arguments, named) = type(self), vars(self)["_constructed_with"]
        given = inspect.signature(self.__init__).bind(*arguments, **named).arguments  # type: ignore[misc]
        return {
            "kind": vars(kind).get("kind", "python"),
            "class": f"{kind.__module__}:{kind.__qualname__}",
            "code": code_digest(self, kind.answer),
            "arguments": {name: described_argument(name, value) for name, value in given.items()},
            **({} if self.version is None else {"version": str(self.version)}),
        }

    def can_be_checked_on_a_worker(self) -> bool:
        """Say whether a cluster's worker can repeat `describe`, to check that it has the same model.

        Returns:
            False if the model's code is sent to the worker without its files, as a notebook's is.
        """
        return type(self).describe is not Model.describe or home_of(type(self)) is not None

    def check_language(self, language: str) -> None:  # noqa: B027 - most models cannot tell
        """Raise `ConfigError` if the model is known not to understand a language. By default it accepts any.

        Args:
            language: One of the run's languages, as an ISO 639 code such as ``de``.
        """

    @property
    def transcribes(self) -> bool:
        """Whether it writes text. A model that only reports when someone speaks does not."""
        return not self.emits or FINAL in self.emits

    def hears(self) -> bool:
        """Say whether the model takes audio.

        Returns:
            False for a model that is known to take only text. A sweep then refuses it.
        """
        return True

    def release(self) -> None:  # noqa: B027 - most models hold nothing
        """Free the weights, so that the next model has room."""

    def output_for(self, item: Mapping[str, object]) -> str:
        """Answer without any audio, for a model that ``reads_items``. This costs nothing, so it is not stored.

        Args:
            item: The clip's row, with its ``text``, ``meta`` and ``condition``.

        Returns:
            The output for that item.
        """
        raise NotImplementedError

    def part_models(self) -> Mapping[str, Model]:
        """List the models that this one is made of. If there are any, a run calls `answer_with_parts`.

        Returns:
            The parts by name. By default there are none.
        """
        return {}

    def answer_with_parts(self, queries: Sequence[Query], ask: AskPart) -> list[Answer]:
        """Answer by asking the `part_models`. Each part's outputs are stored and reused separately.

        Args:
            queries: The prompts, each with audio that is read only if a part needs it.
            ask: A function that takes a part's name and some queries, and returns that part's answers.

        Returns:
            One answer for each query, in the same order.
        """
        raise NotImplementedError


MODELS: Registry[type[Model]] = Registry("model", Model, "kind", ["rsasim.models", "rsasim.protocols"])


def too_long(output: str) -> str | None:
    """The reason that an output is refused for its length, if it is."""
    if len(output) <= MOST_CHARACTERS:
        return None
    return f"the output has {len(output):,} characters, and the limit is {MOST_CHARACTERS:,}"


def as_output(value: object, source: str) -> str:
    """What a model or a function returned, as text. It raises `TypeError` for anything but text or a vector."""
    if isinstance(value, str):
        return value
    if hasattr(value, "shape") or (isinstance(value, list) and all(isinstance(part, float) for part in value)):
        return vector_text(value)
    raise TypeError(f"the {source} returned {type(value).__name__}, not text")


def vector_text(values: Any) -> str:
    """An embedding as an output: a JSON list, to the precision of float32."""
    vector = np.asarray(values.detach().cpu().float() if hasattr(values, "detach") else values, np.float32).squeeze()
    if vector.ndim != 1 or not len(vector) or not np.isfinite(vector).all():
        raise ValueError(f"a vector has one axis of finite numbers, and this has the shape {vector.shape} or a NaN")
    return Vector(f"[{','.join(f'{value:.7g}' for value in vector)}]")


def _as_json(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"an Output holds numbers, text, arrays, lists and dicts, not {type(value).__name__}")
