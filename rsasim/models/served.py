"""Models behind the OpenAI-compatible chat and transcription routes, through the official client."""

from __future__ import annotations

import base64
import os
import re
import threading
import urllib.parse
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from rsasim.audio import encode_clipped
from rsasim.errors import ConfigError, import_extra
from rsasim.files import Json, plain
from rsasim.models.model import Model, Request
from rsasim.settings import integer, number, title

_OPENAI = "https://api.openai.com/v1"
_KEY_VARIABLE = "OPENAI_API_KEY"
_LONGEST_ERROR = 300
# Placeholders such as EMPTY are no secret, and are words that an answer may hold.
_SHORTEST_KEY = 12


class _Served(Model):
    """What the two routes share. No message repeats an address or a variable's name before it has been checked."""

    def __init__(
        self, name: str, base_url: str | None, api_key_env: str, concurrency: int, timeout_s: float, retries: int
    ) -> None:
        if not isinstance(name, str) or not name:
            raise ConfigError("A served model needs model.name: what its server calls it.")
        if not isinstance(api_key_env, str) or not re.fullmatch(r"[A-Z_][A-Z0-9_]*", api_key_env):
            raise ConfigError("model.api_key_env takes the name of an environment variable, in capitals, not the key.")
        self._name, self._variable = name, api_key_env
        self._url = _checked_url(base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI)
        self.concurrency = integer("model.concurrency", concurrency, 1, 256)
        self._timeout_s = number("model.timeout_s", timeout_s, 0.01, 86_400)
        self._retries = integer("model.retries", retries, 0, 100)
        self._clients: dict[int, Any] = {}

    def describe(self) -> Json:
        _openai()
        if not self._key() and (self._url == _OPENAI or self._variable != _KEY_VARIABLE):
            variable = _KEY_VARIABLE if self._variable == _KEY_VARIABLE else "The variable that model.api_key_env names"
            raise ConfigError(f"{variable} is not set. Put the key there, or name your own server with model.base_url.")
        return {"name": self._name, "base_url": self._url}

    def answer(self, requests: Sequence[Request], device: str) -> list[str]:
        openai = _openai()
        # Raised anew and unchained, because servers repeat the key in their complaints.
        try:
            return [self._without_key(self._send(self._client(), request)) for request in requests]
        except (openai.AuthenticationError, openai.NotFoundError) as error:
            remedy = f"the key in {self._variable}" if error.status_code == 401 else "model.name and model.base_url"
            failure: Exception = ConfigError(f"{self._url} refused {self._name} ({self._said(error)}). Check {remedy}.")
        except openai.APITimeoutError:
            failure = TimeoutError(f"no answer within model.timeout_s={self._timeout_s:g}")
        except openai.APIConnectionError as error:
            failure = ConnectionError(f"{self._url} cannot be reached ({self._said(error.__cause__ or error)})")
        except ConfigError:
            raise
        except Exception as error:
            failure = RuntimeError(self._said(error))
        raise failure

    def release(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    @abstractmethod
    def _send(self, client: Any, request: Request) -> str:
        """One call."""

    def _client(self) -> Any:
        thread = threading.get_ident()
        if thread not in self._clients:
            # The client retries time-outs, 429 and 5xx by itself, and waits as long as Retry-After says.
            self._clients[thread] = _openai().OpenAI(
                api_key=self._key() or "none", base_url=self._url, timeout=self._timeout_s, max_retries=self._retries
            )
        return self._clients[thread]

    def _key(self) -> str:
        key = os.environ.get(self._variable, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise ConfigError(f"The key in {self._variable} holds a space or a character that no key has.")
        return key

    def _without_key(self, text: str, shortest: int = _SHORTEST_KEY) -> str:
        return text.replace(self._key(), "[key]") if len(self._key()) >= shortest else text

    def _said(self, error: BaseException) -> str:
        return " ".join(self._without_key(str(error), 4).split())[:_LONGEST_ERROR]


class OpenAIChat(_Served):
    """An audio LLM or a text LLM behind ``/chat/completions``, as OpenAI, vLLM and others serve it.

    Args:
        name: What the server calls the model.
        base_url: Such as ``http://127.0.0.1:8000/v1``; by default ``OPENAI_BASE_URL``, or else OpenAI's own.
        api_key_env: The environment variable that holds the key. Your own server may need none.
        system: A system prompt.
        temperature: None leaves it to the server.
        extra_body: Further fields for each request.
        concurrency: How many calls are under way at once.
        retries: How often a call is repeated after a time-out, a rate limit or a server's error.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key_env: str = _KEY_VARIABLE,
        system: str | None = None,
        max_tokens: int = 1024,
        temperature: float | None = 0.0,
        extra_body: Mapping[str, Any] | None = None,
        concurrency: int = 4,
        timeout_s: float = 120.0,
        retries: int = 5,
    ) -> None:
        super().__init__(name, base_url, api_key_env, concurrency, timeout_s, retries)
        if not isinstance(extra_body, Mapping | None):
            raise ConfigError("model.extra_body must be a dictionary, such as {top_p:0.9}.")
        self._settings: Json = {
            "system": None if system is None else title("model.system", system),
            "max_tokens": integer("model.max_tokens", max_tokens, 1),
            "temperature": None if temperature is None else number("model.temperature", temperature, 0, 2),
            "extra_body": plain(extra_body),
        }

    def describe(self) -> Json:
        return {"kind": "openai_chat", **super().describe(), **self._settings}

    def _send(self, client: Any, request: Request) -> str:
        settings = self._settings
        encoded = [
            base64.b64encode(encode_clipped(clip, request.sample_rate, "wav")).decode() for clip in request.clips
        ]
        parts: list[Json] = [{"type": "input_audio", "input_audio": {"data": e, "format": "wav"}} for e in encoded]
        content = [*parts, {"type": "text", "text": request.prompt}] if parts else request.prompt
        messages = [{"role": "system", "content": settings["system"]}] if settings["system"] else []
        # OpenAI's newer models refuse the older name, and some other servers know only that one.
        options = {"max_completion_tokens" if self._url == _OPENAI else "max_tokens": settings["max_tokens"]}
        options |= {} if settings["temperature"] is None else {"temperature": settings["temperature"]}
        options |= {"seed": request.seed} if request.seed else {}
        reply = client.chat.completions.create(
            model=self._name,
            messages=[*messages, {"role": "user", "content": content}],
            extra_body=settings["extra_body"],
            **options,
        )
        choices = getattr(reply, "choices", None)
        message = choices[0].message if choices else None
        text = message and (message.refusal if message.content is None else message.content)
        reason = choices[0].finish_reason if choices else None
        if reason == "content_filter":
            raise ValueError("the server's content filter stopped the reply")
        if reason == "length" and not (text or "").strip():
            raise ValueError("the reply used up model.max_tokens before any text; raise it")
        if not isinstance(text, str):
            raise ValueError(f"the reply holds no text: {reply}")
        return text


class OpenAITranscription(_Served):
    """A recogniser behind ``/audio/transcriptions``. The other arguments are those of `OpenAIChat`.

    Args:
        language: The language spoken, as a code; None leaves it to the server.
    """

    takes_prompt = False

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key_env: str = _KEY_VARIABLE,
        language: str | None = None,
        concurrency: int = 4,
        timeout_s: float = 120.0,
        retries: int = 5,
    ) -> None:
        super().__init__(name, base_url, api_key_env, concurrency, timeout_s, retries)
        self._language = None if language is None else title("model.language", language)

    def describe(self) -> Json:
        return {"kind": "openai_transcription", **super().describe(), "language": self._language}

    def _send(self, client: Any, request: Request) -> str:
        file = ("audio.wav", encode_clipped(request.audio, request.sample_rate, "wav"), "audio/wav")
        language = {"language": self._language} if self._language else {}
        reply = client.audio.transcriptions.create(model=self._name, file=file, **language)
        if not isinstance(text := getattr(reply, "text", None), str):
            raise ValueError(f"the reply holds no text: {reply}")
        return text


def _openai() -> Any:
    return import_extra("openai", extra="openai", purpose="A served model")


def _checked_url(url: object) -> str:
    try:
        parts = urllib.parse.urlsplit(str(url))
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise ConfigError("model.base_url must be an address such as http://127.0.0.1:8000/v1.")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ConfigError(
            "model.base_url is recorded with the run, so it may not hold a password or a query. "
            "Put the key in the environment."
        )
    return str(url).rstrip("/")
