"""Recognisers that hear only what a voice activity detector lets through, one turn at a time."""

from __future__ import annotations

import importlib.metadata
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from rsasim.core.settings import number
from rsasim.dsp.audio import DEFAULT_RATE, FULL_SCALE, Audio, quantise
from rsasim.errors import ConfigError, import_extra
from rsasim.models.build import ModelLike, as_model
from rsasim.models.events import FINAL, PARTIAL, SPEECH_END, SPEECH_START, TURN_END, Event
from rsasim.models.model import TRANSCRIBE, Request
from rsasim.models.streaming.base import StreamingModel, timed

_BLOCK_S = 0.1
_LONGEST_REACH_S = 10.0
_LEVELLING_S = 0.6
# With its default search, pocketsphinx is slower than real time in noise.
_ONE_NARROW_PASS = {"fwdflat": False, "bestpath": False, "maxhmmpf": 2000}


class _Gated(StreamingModel):
    """Passes a detector's events on, and gives a subclass the audio of each turn."""

    settings_holding_models: ClassVar[Collection[str]] = ("vad",)

    def __init__(self, vad: ModelLike, before_s: float) -> None:
        detector = as_model(vad)
        if not isinstance(detector, StreamingModel) or not {SPEECH_START, TURN_END} <= set(detector.emits):
            raise ConfigError("model.vad must stream, and report speech_start and turn_end. Choose silero_vad.")
        if detector.sample_rate != DEFAULT_RATE or detector.takes_playback:
            raise ConfigError("model.vad must take audio at 16000 Hz, and no playback.")
        self.vad, self.chunk_s = detector, detector.chunk_s
        self._before_s = number("model.before_s", before_s, 0, 5)

    def describe(self) -> Mapping[str, object]:
        return {"kind": self.kind, "vad": self.vad.describe(), "before_s": self._before_s}

    def start(self, language: str | None) -> None:
        self.vad.start(language)
        self._language, self._recent, self._heard = language, np.zeros(0, np.float32), 0
        self._passed: int | None = None
        self._turn_end = 0

    def feed(self, audio: Audio) -> Iterator[Event]:
        rate, start = self.sample_rate, self._heard
        self._recent = np.concatenate([self._recent[-round(_LONGEST_REACH_S * rate) :], audio])
        self._heard += len(audio)
        for event in timed(self.vad.feed(audio.copy()), start / rate, self._heard / rate):
            now = round(event.reported_s * rate)
            yield from self._pass_until(now)
            yield event
            if event.kind == SPEECH_START and self._passed is None:
                oldest = max(self._heard - len(self._recent), self._turn_end)
                self._passed = max(round((event.edge_s - self._before_s) * rate), oldest)
                self._began = now
                self._begin_turn()
                yield from self._pass_until(now)
            elif event.kind == TURN_END and self._passed is not None:
                yield self._final(now)
        yield from self._pass_until(self._heard)

    def finish(self) -> Iterator[Event]:
        yield from self.vad.finish() or ()
        if self._passed is not None:
            yield self._final(self._heard)

    def release(self) -> None:
        self.vad.release()

    @abstractmethod
    def _begin_turn(self) -> None:
        """Forget the last turn."""

    @abstractmethod
    def _hear(self, audio: Audio) -> str | None:
        """Take the next block of a turn. Return the text so far, if that has changed."""

    @abstractmethod
    def _end_turn(self) -> str:
        """The turn's text."""

    def _pass_until(self, end: int) -> Iterable[Event]:
        """Pass on whole blocks, whose size is fixed so that no result depends on that of the chunks."""
        size = round(_BLOCK_S * self.sample_rate)
        while self._passed is not None and self._passed + size <= end:
            text = self._hear(self._samples(self._passed, self._passed + size))
            self._passed += size
            if text is not None:
                yield Event(PARTIAL, text, time_s=max(self._passed, self._began) / self.sample_rate)

    def _final(self, end: int) -> Event:
        if self._passed is not None and self._passed < end:
            self._hear(self._samples(self._passed, end))
        self._passed, self._turn_end = None, end
        return Event(FINAL, self._end_turn(), time_s=end / self.sample_rate)

    def _samples(self, start: int, end: int) -> Audio:
        first = self._heard - len(self._recent)
        return self._recent[start - first : end - first].copy()


class BehindVad(_Gated):
    """Any recogniser behind a voice activity detector. It transcribes each turn once the detector has ended it.

    The recogniser's own running time is not counted, so its final text comes at the end of the turn.

    Args:
        recognizer: The model that transcribes each turn. In Python, give a name such as ``whisper-tiny``, a `Model`,
            or a function of a `Request`.
        vad: The detector that finds the turns. In Python, give a name or a `StreamingModel`.
        before_s: How many seconds before the start of the speech are passed on with it.

    Example:
        >>> import rsasim as rs
        >>> model = rs.BehindVad(lambda request: f"{len(request.audio) / request.sample_rate:.0f} seconds")
        >>> clip = rs.Pipeline(timing=rs.Timing(lead_s=10, tail_s=10))(rs.load()[0])
        >>> model.answer([rs.Request(clip.audio, clip.sample_rate, "")], "cpu")
        ['4 seconds']
    """

    kind = "behind_vad"
    emits = (SPEECH_START, SPEECH_END, TURN_END, FINAL)
    settings_holding_models = ("recognizer", "vad")

    def __init__(
        self, recognizer: ModelLike = "whisper-tiny", vad: ModelLike = "silero_vad", *, before_s: float = 0.3
    ) -> None:
        super().__init__(vad, before_s)
        self.recognizer = as_model(recognizer)
        if not self.recognizer.transcribes:
            raise ConfigError("model.recognizer must write text. Choose one such as whisper-tiny.")
        self.calls_a_server = self.recognizer.calls_a_server

    def describe(self) -> Mapping[str, object]:
        own = self.recognizer.describe()
        # A recogniser that is known only by its code makes the whole model so.
        return {**super().describe(), "recognizer": own, **({"code": own["code"]} if "code" in own else {})}

    def check_language(self, language: str) -> None:
        self.recognizer.check_language(language)

    def release(self) -> None:
        super().release()
        self.recognizer.release()

    def _begin_turn(self) -> None:
        self._blocks: list[Audio] = []

    def _hear(self, audio: Audio) -> None:
        self._blocks.append(audio)

    def _end_turn(self) -> str:
        request = Request(np.concatenate(self._blocks), self.sample_rate, TRANSCRIBE, language=self._language)
        return str(self.recognizer.answer([request], self.device)[0])


class Pocketsphinx(_Gated):
    """CMU's small English recogniser, which gives partial text while the talker speaks. It needs the ``vad`` extra.

    It is far less accurate than a neural model, and serves as a real streaming recogniser that needs no download.

    Args:
        vad: The detector that finds the turns. In Python, give a name or a `StreamingModel`.
        before_s: How many seconds before the start of the speech are passed on with it.
    """

    kind = "pocketsphinx"
    # The other events are its detector's, whose scores a sweep would only repeat under this name.
    emits = (PARTIAL, FINAL)
    takes_language = False

    def __init__(self, vad: ModelLike = "silero_vad", *, before_s: float = 0.3) -> None:
        super().__init__(vad, before_s)
        self._decoder: Any = None

    def describe(self) -> Mapping[str, object]:
        _library()
        return {**super().describe(), "pocketsphinx": importlib.metadata.version("pocketsphinx")}

    def check_language(self, language: str) -> None:
        if language != "en":
            raise ConfigError(
                f"pocketsphinx knows only English, and the speech is in {language}. Use model=behind_vad."
            )

    def start(self, language: str | None) -> None:
        super().start(language)
        # A decoder adapts to what it has heard, so each clip gets a new one.
        self._decoder = None

    def release(self) -> None:
        super().release()
        self._decoder = None

    def _begin_turn(self) -> None:
        self._text, self._held = "", b""
        if self._decoder is not None:
            self._decoder.start_utt()

    def _hear(self, audio: Audio) -> str | None:
        self._held += quantise(np.clip(audio, -1, FULL_SCALE)).tobytes()
        if self._decoder is None and len(self._held) < 2 * _LEVELLING_S * self.sample_rate:
            return None
        self._decode()
        before, self._text = self._text, self._hypothesis()
        return None if self._text == before else self._text

    def _end_turn(self) -> str:
        if self._held:
            self._decode()
        self._decoder.end_utt()
        return self._hypothesis()

    def _decode(self) -> None:
        if self._decoder is None:
            self._decoder = _library().Decoder(samprate=self.sample_rate, loglevel="FATAL", **_ONE_NARROW_PASS)
            # Its stock level and colour would garble the first turn, so it takes them from that turn's start.
            self._decoder.start_utt()
            self._decoder.process_raw(self._held, no_search=True, full_utt=True)
            self._decoder.end_utt()
            self._decoder.start_utt()
        self._decoder.process_raw(self._held)
        self._decoder.get_cmn(update=True)
        self._held = b""

    def _hypothesis(self) -> str:
        hypothesis = self._decoder.hyp()
        return str(hypothesis.hypstr) if hypothesis else ""


def _library() -> Any:
    return import_extra("pocketsphinx", extra="vad", purpose="model=pocketsphinx")
