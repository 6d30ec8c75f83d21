"""Models from a config's settings, and from whatever a Python caller passes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import yaml

from rsasim.errors import ConfigError, suggest
from rsasim.models.function import Function
from rsasim.models.model import Model, Request
from rsasim.models.whisper import Whisper
from rsasim.resources import CONF
from rsasim.settings import choice

_KINDS: dict[str, Callable[..., Model]] = {"whisper": Whisper, "python": Function}

ModelLike: TypeAlias = str | Model | Callable[[Request], str]
Models: TypeAlias = str | Iterable[str] | Mapping[str, ModelLike]


def model_settings(kind: object) -> list[str]:
    """The settings that a kind of model takes."""
    return list(inspect.signature(_KINDS[choice("model.kind", kind, list(_KINDS))]).parameters)


def build_model(settings: Mapping[str, Any]) -> Model:
    """A model from its ``kind`` and settings."""
    known = model_settings(settings.get("kind"))
    given = {name: value for name, value in settings.items() if name != "kind"}
    for name in given.keys() - known:
        raise ConfigError(f"model.{name} is not a setting. {suggest(name, known)}")
    return _KINDS[settings["kind"]](**{known[0]: None, **given})


def as_models(models: Models) -> dict[str, Model]:
    """Models by name, from built-in names or a dict of names, models and functions."""
    names = [models] if isinstance(models, str) else list(models) if isinstance(models, Iterable) else []
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ConfigError('models must be a name such as "whisper-tiny", or a dict such as {"mine": transcribe}.')
    return {name: _as_model(models[name] if isinstance(models, Mapping) else name) for name in names}


def _as_model(model: ModelLike) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str):
        return Function(model)
    name = choice("model", model, sorted(path.stem for path in (CONF / "model").glob("*.yaml")))
    return build_model(yaml.safe_load((CONF / "model" / f"{name}.yaml").read_text("utf-8")))
