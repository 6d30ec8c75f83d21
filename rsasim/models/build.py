"""Models from a config's settings, and from whatever a Python caller passes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from rsasim.errors import ConfigError
from rsasim.models.cascade import Cascade
from rsasim.models.model import Model
from rsasim.models.naming import KINDS, ModelLike, as_model

MODEL_KINDS: dict[str, Callable[..., Model | None]] = {**KINDS, "cascade": Cascade, "none": lambda: None}
"""What each ``kind`` of a config calls. Its parameters are that kind's settings."""

Models: TypeAlias = str | Iterable[str] | Mapping[str, ModelLike] | None


def as_models(models: Models) -> dict[str, Model]:
    """Models by name, from built-in names or a dict of names, models and functions."""
    if models is None or models == "none":
        return {}
    names = [models] if isinstance(models, str) else list(models) if isinstance(models, Iterable) else []
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ConfigError('models must be a name such as "whisper-tiny", or a dict such as {"mine": transcribe}.')
    return {name: as_model(models[name] if isinstance(models, Mapping) else name) for name in names}
