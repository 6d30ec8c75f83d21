"""The base class of models that stream, which also feeds them."""

from __future__ import annotations

import dataclasses
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from rsasim.core.settings import number
from rsasim.dsp.audio import DEFAULT_RATE, Audio, resample
from rsasim.models.events import KINDS, Event, as_records, transcript_of
from rsasim.models.model import Model, Output, Request

CHUNK_LIMITS_S = (0.001, 60.0)
_ROUNDING_S = 1e-6


class StreamingModel(Model):
    """The base class for a model that hears a clip chunk by chunk, and reports timed events as it goes.

    A subclass needs `start` and `feed`. It is given one chunk at a time, so it can never see ahead. Its events are
    timed by the audio's own clock, so they are the same on a fast machine and a slow one. Its final texts together are
    its transcript, so it can also do ``task=asr``.

    Attributes:
        emits: The kinds of `Event` that it reports. A sweep gives it only the tasks that those allow. By default it is
            taken to report all five.
        sample_rate: The rate at which it gets the audio, in Hz. The default is 16000.
        chunk_s: The length of a chunk, in seconds. The default is 0.02. A clip's last chunk may be shorter.
        takes_playback: Whether `feed` has a second argument, with the same chunk of what a `Playback` sent to the
            loudspeaker. That is silence in a clip that has no playback.

    Example:
        >>> import rsasim as rs
        >>> class Loudness(rs.StreamingModel):
        ...     emits = ("speech_start", "speech_end")
        ...
        ...     def start(self, language):
        ...         self.was_loud = False
        ...
        ...     def feed(self, audio):
        ...         was_loud, self.was_loud = self.was_loud, audio.std() > 0.01
        ...         if self.was_loud != was_loud:
        ...             yield rs.Event("speech_end" if was_loud else "speech_start")
        >>> clip = rs.Pipeline(timing=rs.Timing(lead_s=1))(rs.load()[0])
        >>> (output,) = Loudness().answer([rs.Request(clip.audio, clip.sample_rate, "")], "cpu")
        >>> first = output.data["events"][0]
        >>> first["kind"], round(first["time_s"])
        ('speech_start', 1)
    """

    takes_prompt = False
    emits: Collection[str] = KINDS
    sample_rate: int = DEFAULT_RATE
    chunk_s: float = 0.02
    device: str = "cpu"

    @abstractmethod
    def start(self, language: str | None) -> None:
        """Forget the last clip, and get ready for a new one. ``self.device`` says where to compute.

        Args:
            language: The code of the spoken language, such as ``de``, or None if it is not known.
        """

    @abstractmethod
    def feed(self, audio: Audio) -> Iterable[Event] | None:
        """Hear the next chunk.

        Args:
            audio: Its samples, as mono float32 within ±1.

        Returns:
            The events that it leads to, if any. You can also yield them.
        """

    def finish(self) -> Iterable[Event] | None:
        """Learn that the clip has ended.

        Returns:
            Any events that are still due, such as the last final text. By default there are none.
        """
        return None

    def answer(self, requests: Sequence[Request], device: str) -> list[str]:
        self.device = device
        return [output_of(list(self._streamed(request))) for request in requests]

    def _streamed(self, request: Request) -> Iterator[Event]:
        rate = self.sample_rate
        size = max(round(number("model.chunk_s", self.chunk_s, *CHUNK_LIMITS_S) * rate), 1)
        signals = [request.audio]
        if self.takes_playback:
            signals.append(np.zeros_like(request.audio) if request.playback is None else request.playback)
        signals = [resample(signal, request.sample_rate, rate) for signal in signals]
        length = len(signals[0])
        self.start(request.language)
        for start in range(0, length, size):
            # Copies, since a view would lead back to the whole clip.
            events = self.feed(*(signal[start : start + size].copy() for signal in signals))
            yield from timed(events, start / rate, min(start + size, length) / rate)
        yield from (dataclasses.replace(e, is_forced=True) for e in timed(self.finish(), length / rate, length / rate))


def timed(events: Iterable[Event] | None, start_s: float, end_s: float) -> Iterator[Event]:
    """The events of a chunk, each with its time. One that claims a time outside the chunk is refused."""
    for event in events or ():
        if not isinstance(event, Event):
            raise TypeError(f"a streaming model must report rsasim.Event, not {type(event).__name__}")
        time_s = end_s if event.time_s is None else event.time_s
        if not start_s - _ROUNDING_S <= time_s <= end_s + _ROUNDING_S:
            raise ValueError(
                f"its {event.kind} has time_s={time_s:g} in the chunk from {start_s:g} to {end_s:g} s; "
                "to say when the speech began or ended, use audio_s"
            )
        if event.audio_s is not None and event.audio_s > time_s + _ROUNDING_S:
            raise ValueError(f"its {event.kind} at {time_s:g} s is about {event.audio_s:g} s, which it has not heard")
        yield dataclasses.replace(event, time_s=time_s)


def output_of(events: Sequence[Event]) -> Output:
    """Events as an output, whose text is the transcript."""
    ordered = sorted(events, key=lambda event: event.reported_s)
    return Output(transcript_of(ordered), events=as_records(ordered))
