"""Built-in stages from plain settings, as a config or ``run.json`` gives them.

Only the classes named here can come of it: nothing in a stored file is ever imported.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

from rsasim.acoustics.space import Space
from rsasim.errors import ConfigError, suggest
from rsasim.pipeline import Pipeline, Stage
from rsasim.settings import choice
from rsasim.stages.mix import Mix
from rsasim.stages.scene import SPACES, Scene

_Built = TypeVar("_Built")
_STAGES: dict[str, type[Stage]] = {"scene": Scene, "mix": Mix}


def setting_names(kind: Any) -> list[str]:
    """The settings that a dataclass takes."""
    return [field.name for field in dataclasses.fields(kind) if field.init]


def construct(kind: type[_Built], group: str, settings: Mapping[str, Any]) -> _Built:
    """A dataclass from the settings of a config group, refusing those that it lacks."""
    known = setting_names(kind)
    for name in settings:
        if name not in known:
            raise ConfigError(f"{group}.{name} is not a setting. {suggest(name, known)}")
    return kind(**settings)


def build_space(settings: Mapping[str, Any] | None) -> Space | None:
    """A space from its ``kind`` and settings."""
    if settings is None or settings == {"kind": "none"}:
        return None
    if settings.get("kind") in (None, "none"):
        raise ConfigError(f"A space with the settings {dict(settings)} needs a kind. Add a line such as kind: room")
    kind = choice("space.kind", settings["kind"], list(SPACES))
    if kind == "measured" and not settings.get("path"):
        raise ConfigError("space=measured needs a folder of impulse responses. Add space.path=FOLDER.")
    return construct(SPACES[kind], "space", {k: v for k, v in settings.items() if k not in ("kind", "digest")})


def quiet_scene(space: Space, tail_s: float = 0.0) -> Pipeline:
    """A space with no noise in it."""
    return Pipeline(scene=Scene(name=space.kind, classes=(), k=0, space=space, tail_s=tail_s), mix=Mix())


def rebuild_stage(name: str, renderer: str, settings: Mapping[str, Any]) -> Stage:
    """The stage that `Stage.describe` described."""
    kind = _STAGES.get(renderer.partition("/")[0])
    if kind is None:
        raise ConfigError(
            f"The {name} stage was rendered by {renderer}, which is not built in, and a replay runs no code that a "
            "corpus names. Run the program that made the corpus instead."
        )
    if kind.renderer != renderer:
        raise ConfigError(
            f"The {name} stage was rendered by {renderer}, and this rsasim has {kind.renderer}, which sounds "
            "different. Replay it with the version of rsasim that run.json names."
        )
    if kind is Scene:
        noise = settings["noise"] and settings["noise"]["path"]
        settings = {**settings, "space": build_space(settings["space"]), "noise": noise}
    return construct(kind, name, settings)
