"""Voice activity detectors, each with a silence timer that ends the turn."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from rsasim.core.settings import integer, number
from rsasim.dsp.audio import FULL_SCALE, Audio, quantise
from rsasim.errors import import_extra
from rsasim.io.files import remembered_digest
from rsasim.models.events import SPEECH_END, SPEECH_START, TURN_END, Event
from rsasim.models.streaming.base import CHUNK_LIMITS_S, StreamingModel
from rsasim.speech import silero

_HANGOVER_S = 0.1


class _Detector(StreamingModel):
    """Turns a verdict on each frame into events."""

    emits = (SPEECH_START, SPEECH_END, TURN_END)
    takes_language = False
    _frame: int

    def __init__(self, silence_s: float, min_speech_s: float, chunk_s: float) -> None:
        self._silence_s = number("model.silence_s", silence_s, _HANGOVER_S, 30)
        self._min_speech_s = number("model.min_speech_s", min_speech_s, 0, 5)
        self.chunk_s = number("model.chunk_s", chunk_s, *CHUNK_LIMITS_S)

    def describe(self) -> Mapping[str, object]:
        # The size of the chunks changes no event.
        return {"kind": self.kind, "silence_s": self._silence_s, "min_speech_s": self._min_speech_s}

    def start(self, language: str | None) -> None:
        self._heard = self._run_start = 0
        self._is_loud = self._is_speech = self._is_in_turn = False
        self._speech_end = 0

    def feed(self, audio: Audio) -> Iterator[Event]:
        for is_loud in self._verdicts(audio):
            if is_loud != self._is_loud:
                self._is_loud, self._run_start = is_loud, self._heard
            self._heard += self._frame
            yield from self._events()

    @abstractmethod
    def _verdicts(self, audio: Audio) -> Iterable[bool]:
        """Whether each frame that this chunk completes holds speech."""

    def _events(self) -> Iterator[Event]:
        rate = self.sample_rate
        now_s, since_s, run_s = self._heard / rate, self._run_start / rate, (self._heard - self._run_start) / rate
        if self._is_loud and not self._is_speech and run_s >= self._min_speech_s:
            self._is_speech = self._is_in_turn = True
            yield Event(SPEECH_START, time_s=now_s, audio_s=since_s)
        if not self._is_loud and self._is_speech and run_s >= _HANGOVER_S:
            self._is_speech, self._speech_end = False, self._run_start
            yield Event(SPEECH_END, time_s=now_s, audio_s=since_s)
        # A sound that is too short to count as speech does not start the timer again.
        if self._is_in_turn and not self._is_speech and (self._heard - self._speech_end) / rate >= self._silence_s:
            self._is_in_turn = False
            yield Event(TURN_END, time_s=now_s)


class SileroVad(_Detector):
    """Silero's neural voice activity detector, with a silence timer that ends the turn. It needs the ``vad`` extra.

    Args:
        threshold: The probability above which a frame of 32 ms is speech. It then stays speech until the probability
            is 0.15 lower, as in Silero's own code. A higher value gives fewer false triggers, and misses more speech.
        silence_s: How many seconds of silence end a turn. A longer time cuts fewer people off, and makes all wait.
        min_speech_s: How many seconds a sound must last to count as speech.
        chunk_s: The length of the chunks that it is fed, in seconds. This changes its speed, and none of its events.

    Example:
        >>> import rsasim as rs
        >>> clip = rs.Pipeline(timing=rs.Timing(tail_s=1))(rs.load()[0])
        >>> (output,) = rs.SileroVad(silence_s=0.6).answer([rs.Request(clip.audio, clip.sample_rate, "")], "cpu")
        >>> output.data["events"][-1]["kind"]
        'turn_end'
    """

    kind = "silero_vad"
    _frame = silero.FRAME

    def __init__(
        self, *, threshold: float = 0.5, silence_s: float = 0.5, min_speech_s: float = 0.09, chunk_s: float = 1.0
    ) -> None:
        super().__init__(silence_s, min_speech_s, chunk_s)
        self._threshold = number("model.threshold", threshold, 0.01, 0.99)

    def describe(self) -> Mapping[str, object]:
        silero.Silero()
        weights = remembered_digest(str(silero.weights_path()))[:16]
        return {**super().describe(), "threshold": self._threshold, "weights": weights}

    def start(self, language: str | None) -> None:
        super().start(language)
        self._network = silero.Silero()

    def _verdicts(self, audio: Audio) -> Iterator[bool]:
        for probability in self._network.probabilities(audio).tolist():
            yield probability >= (max(self._threshold - 0.15, 0.01) if self._is_loud else self._threshold)


class WebRtcVad(_Detector):
    """WebRTC's classical voice activity detector, with a silence timer that ends the turn. It needs the ``vad`` extra.

    Args:
        aggressiveness: How readily it calls a frame of 30 ms noise, from 0 to 3.
        silence_s: How many seconds of silence end a turn. A longer time cuts fewer people off, and makes all wait.
        min_speech_s: How many seconds a sound must last to count as speech.
        chunk_s: The length of the chunks that it is fed, in seconds. This changes its speed, and none of its events.

    Example:
        >>> import rsasim as rs
        >>> clip = rs.Pipeline(timing=rs.Timing(tail_s=1))(rs.load()[0])
        >>> (output,) = rs.WebRtcVad().answer([rs.Request(clip.audio, clip.sample_rate, "")], "cpu")
        >>> output.data["events"][0]["kind"]
        'speech_start'
    """

    kind = "webrtc_vad"
    _frame = 480

    def __init__(
        self, *, aggressiveness: int = 3, silence_s: float = 0.5, min_speech_s: float = 0.09, chunk_s: float = 1.0
    ) -> None:
        super().__init__(silence_s, min_speech_s, chunk_s)
        self._aggressiveness = integer("model.aggressiveness", aggressiveness, 0, 3)

    def describe(self) -> Mapping[str, object]:
        version = import_extra("webrtcvad", extra="vad", purpose="model=webrtc_vad").__version__
        return {**super().describe(), "aggressiveness": self._aggressiveness, "webrtcvad": version}

    def start(self, language: str | None) -> None:
        super().start(language)
        self._vad = import_extra("webrtcvad", extra="vad", purpose="model=webrtc_vad").Vad(self._aggressiveness)
        self._pending = np.zeros(0, np.int16)

    def release(self) -> None:
        vars(self).pop("_vad", None)

    def _verdicts(self, audio: Audio) -> list[bool]:
        samples = np.concatenate([self._pending, quantise(np.clip(audio, -1, FULL_SCALE))])
        whole = len(samples) // self._frame * self._frame
        self._pending = samples[whole:]
        return [
            self._vad.is_speech(frame.tobytes(), self.sample_rate) for frame in samples[:whole].reshape(-1, self._frame)
        ]
