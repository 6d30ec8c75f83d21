"""Calling an OpenAI-compatible server through the official client: its address, its key and its errors."""

from __future__ import annotations

import os
import re
import threading
import urllib.parse
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from rsasim.core.settings import integer, number
from rsasim.errors import ConfigError, import_extra
from rsasim.io.json import to_jsonable
from rsasim.models.model import Model, Request
from rsasim.models.refusals import AccountError, Refusal

OPENAI = "https://api.openai.com/v1"
KEY_VARIABLE = "OPENAI_API_KEY"
_LONGEST_ERROR = 300
# Placeholders such as EMPTY are no secret, and are words that an answer may hold.
_SHORTEST_KEY = 12


class Served(Model):
    """What the two routes share. No message repeats an address or a variable's name before it has been checked."""

    calls_a_server = True
    named_after = "name"

    def __init__(
        self,
        name: str,
        base_url: str | None,
        api_key_env: str,
        extra_body: Mapping[str, object] | None,
        concurrency: int,
        timeout_s: float,
        retries: int,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise ConfigError("A served model needs model.name: what its server calls it.")
        if not isinstance(api_key_env, str) or not re.fullmatch(r"[A-Z_][A-Z0-9_]*", api_key_env):
            raise ConfigError("model.api_key_env takes the name of an environment variable, in capitals, not the key.")
        if not isinstance(extra_body, Mapping | None):
            raise ConfigError("model.extra_body must be a dictionary, such as {top_p:0.9}.")
        self._name, self._variable = name, api_key_env
        self._extra_body: dict[str, object] | None = to_jsonable(extra_body)
        self._url = _checked_url(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI)
        self.concurrency = integer("model.concurrency", concurrency, 1, 256)
        self._timeout_s = number("model.timeout_s", timeout_s, 0.01, 86_400)
        self._retries = integer("model.retries", retries, 0, 100)
        self._clients: dict[int, Any] = {}

    def describe(self) -> Mapping[str, object]:
        _openai()
        if not self._key() and (self._url == OPENAI or self._variable != KEY_VARIABLE):
            named = f"The variable that {self.prefix}.api_key_env names"
            variable = KEY_VARIABLE if self._variable == KEY_VARIABLE else named
            raise ConfigError(
                f"{variable} is not set. Put the key there, or name your own server with {self.prefix}.base_url."
            )
        return {"name": self._name, "base_url": self._url}

    def answer(self, requests: Sequence[Request], device: str) -> list[str]:
        return [self._answer(request) for request in requests]

    def release(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    @abstractmethod
    def _fields(self, request: Request) -> dict[str, object]:
        """The fields of a call that a server may not take."""

    @abstractmethod
    def _send(self, client: Any, request: Request, fields: dict[str, object]) -> str:
        """One call."""

    @abstractmethod
    def _remedy(self, field: str, value: Any, complaint: str) -> str | None:
        """What to set, now that the server has rejected a field; or None, once `_fields` no longer has it."""

    def _answer(self, request: Request) -> str:
        client, fields = self._client(), self._fields(request)
        try:
            output = self._send(client, request, fields)
            return output if self._without_key(output) == output else type(output)(self._without_key(output))
        except Exception as error:
            failure = self._rejection(error, fields)
        if failure is None:
            return self._answer(request)
        # Raised anew and unchained, because servers repeat the key in their complaints.
        raise failure

    def _rejection(self, error: Exception, fields: dict[str, object]) -> Exception | None:
        """The error to raise; None if the call can be made again without a field that the server rejected."""
        refusal = Refusal.of(error)
        rejected = [field for field in fields if refusal.rejects(field)]
        if not rejected:
            return self._explained(error)
        remedies = [remedy for field in rejected if (remedy := self._remedy(field, fields[field], refusal.text))]
        return ConfigError(f"{self._refused(error)} {' '.join(remedies)}") if remedies else None

    def _explained(self, error: Exception) -> Exception:
        openai, refusal = _openai(), Refusal.of(error)
        if refusal.is_out_of_credit:
            return AccountError(f"{self._refused(error)} The account's credit or quota is used up.")
        if refusal.is_bad_key:
            return ConfigError(f"{self._refused(error)} Check the key in {self._variable}.")
        if refusal.status == 404:
            return ConfigError(f"{self._refused(error)} Check {self.prefix}.name and {self.prefix}.base_url.")
        if refusal.status == 413:
            return ValueError(f"the request is too large; most servers take 25 MB of audio ({self._said(error)})")
        if refusal.is_unavailable:
            return ConnectionError(self._said(error))
        if isinstance(error, openai.APITimeoutError):
            return TimeoutError(f"no answer within {self.prefix}.timeout_s={self._timeout_s:g}")
        if isinstance(error, openai.APIConnectionError):
            return ConnectionError(f"{self._url} cannot be reached ({self._said(error.__cause__ or error)})")
        return RuntimeError(self._said(error))

    def _refused(self, error: Exception) -> str:
        return f"{self._url} refused {self._name} ({self._said(error)})."

    def _client(self) -> Any:
        thread = threading.get_ident()
        if thread not in self._clients:
            # The client retries time-outs, 429 and 5xx by itself, and waits as long as Retry-After says.
            self._clients[thread] = _openai().OpenAI(
                api_key=self._key() or "none",
                base_url=self._url,
                timeout=self._timeout_s,
                max_retries=self._retries,
                http_client=_openai().DefaultHttpxClient(event_hooks={"response": [_forbid_useless_retry]}),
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
        # The client's own message leaves out a body that is not in OpenAI's form, such as Gemini's.
        status, text = Refusal.of(error)
        said = f"Error code: {status} - {text}" if status else text
        return " ".join(self._without_key(said, 4).split())[:_LONGEST_ERROR]


def _forbid_useless_retry(response: Any) -> None:
    """A used-up quota is a 429 too. The client obeys this header."""
    if response.status_code == 429 and Refusal(429, response.read().decode(errors="replace")).is_out_of_credit:
        response.headers["x-should-retry"] = "false"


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
