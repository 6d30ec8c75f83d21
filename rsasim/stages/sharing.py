"""Sources that an item's conditions have in common are heard once, and kept in its workspace."""

from __future__ import annotations

import json
from collections.abc import Hashable, Sequence

from rsasim.errors import ItemError
from rsasim.files import Json
from rsasim.stages.hearing import Heard, Hearing, carry
from rsasim.workspace import Workspace, current_workspace


def heard_once(hearing: Hearing, sources: Sequence[Json | None]) -> list[Heard]:
    """`Hearing.hear`, for those sources that no earlier condition has rendered."""
    workspace, keys = current_workspace(), _keys(hearing, sources)
    found = {key: kept[0] for key in keys if (kept := workspace.recall(key))}
    if missing := {key: source for key, source in zip(keys, sources, strict=True) if key not in found}:
        for key, heard in zip(missing, hearing.hear(list(missing.values())), strict=True):
            found[key] = heard
            _keep(workspace, key, heard, hearing)
    return [found[key] for key in keys]


def hear_together(batch: Sequence[tuple[Hearing, Sequence[Json | None], Workspace]]) -> None:
    """Render the sources of several items in one go, for `heard_once` to find."""
    sounds, homes = [], []
    for hearing, sources, workspace in batch:
        keys = _keys(hearing, sources)
        missing = {key: source for key, source in zip(keys, sources, strict=True) if not workspace.recall(key)}
        try:
            with workspace.entered():
                sounds += hearing.send(list(missing.values()))
        except ItemError:
            continue  # The item fails with this reason when it is rendered.
        homes += [(workspace, key, hearing) for key in missing]
    if homes:
        with homes[0][0].entered():
            for (workspace, key, hearing), heard in zip(homes, carry(sounds), strict=True):
                _keep(workspace, key, heard, hearing)


def _keys(hearing: Hearing, sources: Sequence[Json | None]) -> list[Hashable]:
    where = (id(hearing.clip), json.dumps(hearing.place), hearing.length)
    # A level in dB SPL is applied in the mix.
    return [(*where, json.dumps(source and {**source, "db_spl": None})) for source in sources]


def _keep(workspace: Workspace, key: Hashable, heard: Heard, hearing: Hearing) -> None:
    # The dry clip is kept with each result, so that its id cannot be reused.
    workspace.keep(key, (heard, hearing.clip), heard.audio.nbytes)
