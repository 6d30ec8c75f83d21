"""OpenAI's realtime transcription protocol, through the official client, with the audio paced in real time."""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rsasim.core.settings import choice, number, title
from rsasim.dsp.audio import FULL_SCALE, quantise, resample
from rsasim.errors import ConfigError, import_extra
from rsasim.models.events import FINAL, KINDS, PARTIAL, SPEECH_END, SPEECH_START, TURN_END, Event
from rsasim.models.model import Request
from rsasim.models.refusals import AccountError
from rsasim.models.server import KEY_VARIABLE, Served
from rsasim.models.streaming.base import CHUNK_LIMITS_S, output_of

_RATE = 24000
_TRANSCRIPTION = "conversation.item.input_audio_transcription"
_SERVER_VAD, _NONE = "server_vad", "none"
# What the server reports of the last audio may still be on its way.
_SETTLING_S = 0.3


class OpenAIRealtime(Served):
    """A streaming recogniser behind OpenAI's realtime transcription protocol. It needs the ``openai`` extra.

    Each clip is a session of its own, and is sent in real time. Events are timed by the clock on the wall as they
    arrive, so they include the network's delay, and differ a little from run to run.

    Args:
        name: The model's name on the server, such as ``gpt-4o-transcribe``.
        base_url: The server's address, such as ``http://127.0.0.1:8000/v1``. By default it is the environment variable
            ``OPENAI_BASE_URL``, or OpenAI's own address if that is not set.
        api_key_env: The name of the environment variable that holds the API key. Your own server may need no key.
        turn_detection: How the server ends a turn: ``server_vad`` or ``semantic_vad``. Some models take only ``none``.
            The whole clip is then one turn, and only its text can be scored.
        silence_s: For ``server_vad``, how many seconds of silence end a turn.
        language: The language to send with every clip, as a code such as ``de``. By default each clip's own language
            is sent. With ``auto`` no language is sent, and the server detects it.
        chunk_s: How many seconds of audio each message holds.
        extra_body: Further fields for the session's ``audio.input``, such as ``{noise_reduction: {type: far_field}}``.
        concurrency: How many clips may be streamed at once, from 1 to 256.
        timeout_s: How long to wait for the session to begin, and for the last text, in seconds.

    Example:
        >>> import rsasim as rs
        >>> model = rs.OpenAIRealtime("gpt-4o-transcribe", base_url="http://127.0.0.1:8000/v1", silence_s=0.8)
        >>> model.describe()["turn_detection"]
        {'type': 'server_vad', 'silence_duration_ms': 800}

        To test it, pass ``models={"realtime": model}`` to `sweep`.
    """

    kind = "openai_realtime"
    takes_prompt = False

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key_env: str = KEY_VARIABLE,
        turn_detection: str | None = _SERVER_VAD,
        silence_s: float = 0.5,
        language: str | None = None,
        chunk_s: float = 0.04,
        extra_body: Mapping[str, object] | None = None,
        concurrency: int = 4,
        timeout_s: float = 30.0,
    ) -> None:
        super().__init__(name, base_url, api_key_env, extra_body, concurrency, timeout_s, retries=0)
        kind = choice("model.turn_detection", turn_detection or _NONE, (_SERVER_VAD, "semantic_vad", _NONE))
        self._silence_s = number("model.silence_s", silence_s, 0.05, 30) * (kind == _SERVER_VAD)
        timer = {"silence_duration_ms": round(1000 * self._silence_s)} if self._silence_s else {}
        self._detection = None if kind == _NONE else {"type": kind, **timer}
        self._language = None if language is None else title("model.language", language)
        self._chunk_s = number("model.chunk_s", chunk_s, *CHUNK_LIMITS_S)
        self.takes_language = language is None
        self.emits = KINDS if self._detection else (PARTIAL, FINAL)

    def describe(self) -> Mapping[str, object]:
        import_extra("websockets", extra="openai", purpose="model=openai_realtime")
        own = {"turn_detection": self._detection, "language": self._language, "chunk_s": self._chunk_s}
        return {"kind": self.kind, **super().describe(), **own, "extra_body": self._extra_body}

    def _fields(self, request: Request) -> dict[str, object]:
        return {}

    def _remedy(self, field: str, value: Any, complaint: str) -> str | None:
        return None

    def _explained(self, error: Exception) -> Exception:
        status = getattr(getattr(error, "response", None), "status_code", None)
        code = error.code if isinstance(error, _ServerError) else None
        if code == "insufficient_quota":
            return AccountError(f"{self._refused(error)} The account's credit or quota is used up.")
        if status in (401, 403) or code == "invalid_api_key":
            return ConfigError(f"{self._refused(error)} Check the key in {self._variable}.")
        if status == 404 or (isinstance(error, _ServerError) and error.is_about_settings):
            return ConfigError(f"{self._refused(error)} Check the settings of {self.prefix}.")
        if isinstance(error, TimeoutError):
            return TimeoutError(f"no answer within {self.prefix}.timeout_s={self._timeout_s:g}")
        return RuntimeError(self._said(error)) if code else ConnectionError(f"{self._url} failed ({self._said(error)})")

    def _send(self, client: Any, request: Request, fields: dict[str, object]) -> str:
        samples = quantise(np.clip(resample(request.audio, request.sample_rate, _RATE), -1, FULL_SCALE)).astype("<i2")
        size = round(self._chunk_s * _RATE)
        with client.realtime.connect(extra_query={"intent": "transcription"}) as connection:
            session = _Session(connection, self._silence_s)
            connection.session.update(session={"type": "transcription", "audio": {"input": self._input(request)}})
            session.begin(self._timeout_s)
            for start in range(0, len(samples), size):
                chunk = samples[start : start + size]
                # A microphone has a chunk only once its last sample has been spoken.
                session.listen_until((start + len(chunk)) / _RATE)
                connection.input_audio_buffer.append(audio=base64.b64encode(chunk.tobytes()).decode())
            session.listen_until(len(samples) / _RATE + _SETTLING_S)
            session.end(self._timeout_s, has_open_turn=self._detection is None)
        return output_of([dataclasses.replace(each, text=self._without_key(each.text)) for each in session.events])

    def _input(self, request: Request) -> dict[str, object]:
        transcription: dict[str, object] = {"model": self._name}
        if (language := self._language or request.language) not in (None, "auto"):
            takes_a_list = self._name.startswith(("gpt-transcribe", "gpt-live-transcribe"))
            transcription |= {"languages": [language]} if takes_a_list else {"language": language}
        own = {"transcription": transcription, "turn_detection": self._detection}
        return {"format": {"type": "audio/pcm", "rate": _RATE}, **own, **(self._extra_body or {})}


class _ServerError(Exception):
    """An error that the server sent within a session."""

    def __init__(self, error: Mapping[str, Any], *, is_about_settings: bool) -> None:
        super().__init__(error.get("message"))
        self.code, self.is_about_settings = error.get("code") or "error", is_about_settings


class _Session:
    """The server's messages as events. A thread receives them, so that each is timed when it arrives."""

    def __init__(self, connection: Any, silence_s: float) -> None:
        self.events: list[Event] = []
        self._connection, self._silence_s = connection, silence_s
        self._messages: queue.SimpleQueue[tuple[float, Any]] = queue.SimpleQueue()
        self._start_s: float | None = None
        self._pending: dict[str, str] = {}
        self._is_speech = self._is_committing = self._has_committed = False
        self._forced: set[str] = set()
        threading.Thread(target=self._receive, daemon=True).start()

    def begin(self, timeout_s: float) -> None:
        """Wait until the server has taken the settings. The clip's clock starts then."""
        self._wait(lambda: self._start_s is None, timeout_s)

    def listen_until(self, time_s: float) -> None:
        """Take messages until a time of the clip."""
        with contextlib.suppress(queue.Empty):
            while True:
                self._take(max((self._start_s or 0) + time_s - time.monotonic(), 0))

    def end(self, timeout_s: float, *, has_open_turn: bool) -> None:
        """End a turn that is still open, and wait for the text of all."""
        if has_open_turn or self._is_speech:
            self._is_committing = self._has_committed = True
            self._connection.input_audio_buffer.commit()
        self._wait(lambda: self._is_committing or self._pending, timeout_s)

    def _wait(self, is_waiting: Any, timeout_s: float) -> None:
        deadline_s = time.monotonic() + timeout_s
        try:
            while is_waiting():
                self._take(max(deadline_s - time.monotonic(), 0))
        except queue.Empty:
            raise TimeoutError from None

    def _receive(self) -> None:
        try:
            while True:
                message = self._connection.recv().to_dict()
                self._messages.put((time.monotonic(), message))
        except Exception as error:
            self._messages.put((time.monotonic(), error))

    def _take(self, timeout_s: float) -> None:
        arrived_s, message = self._messages.get(timeout=timeout_s)
        if isinstance(message, Exception):
            raise message
        if message["type"] in ("error", f"{_TRANSCRIPTION}.failed"):
            if message["error"].get("code") != "input_audio_buffer_commit_empty":
                raise _ServerError(message["error"], is_about_settings=self._start_s is None)
            self._is_committing = False
        elif self._start_s is not None:
            self.events += self._events(message, max(arrived_s - self._start_s, 0))
        elif message["type"] in ("session.updated", "transcription_session.updated"):
            self._start_s = time.monotonic()

    def _events(self, message: Mapping[str, Any], time_s: float) -> Iterator[Event]:
        kind, item = message["type"], message.get("item_id", "")
        if kind == "input_audio_buffer.speech_started":
            self._is_speech = True
            yield Event(SPEECH_START, time_s=time_s, audio_s=min(message["audio_start_ms"] / 1000, time_s))
        elif kind == "input_audio_buffer.speech_stopped":
            self._is_speech = False
            self._pending.setdefault(item, "")
            # The server's end of the speech includes the silence that it waited for.
            end_s = min(max(message["audio_end_ms"] / 1000 - self._silence_s, 0), time_s)
            yield Event(SPEECH_END, time_s=time_s, audio_s=end_s, is_forced=self._has_committed)
            yield Event(TURN_END, time_s=time_s, is_forced=self._has_committed)
        elif kind == "input_audio_buffer.committed":
            self._pending.setdefault(item, "")
            self._forced |= {item} if self._is_committing else set()
            self._is_committing = False
        elif kind == f"{_TRANSCRIPTION}.delta":
            self._pending[item] = self._pending.get(item, "") + (message.get("delta") or "")
            yield Event(PARTIAL, self._pending[item], time_s=time_s, is_forced=item in self._forced)
        elif kind == f"{_TRANSCRIPTION}.completed":
            self._pending.pop(item, None)
            yield Event(FINAL, message["transcript"], time_s=time_s, is_forced=item in self._forced)
