"""The libraries and the model files that the speech stages need."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

from rsasim.errors import ConfigError, import_extra


def library(name: str, purpose: str) -> ModuleType:
    """A library of the ``speech`` extra."""
    if name in sys.modules:
        return importlib.import_module(name)
    # piper imports onnxruntime, which would otherwise report to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return import_extra(name, extra="speech", purpose=purpose)


def own_copy(repository: str) -> Path | None:
    """Where the user's own copy of a hub repository would be, if ``RSASIM_MODELS`` is set."""
    folder = os.environ.get("RSASIM_MODELS")
    return Path(folder).expanduser() / repository.rpartition("/")[2] if folder else None


def model_file(repository: str, name: str) -> Path:
    """A model's file: the user's own copy if there is one, else from Hugging Face, where it is fetched once."""
    own = own_copy(repository)
    if own and (own / name).is_file():
        return own / name
    hub = library("huggingface_hub", "A voice")
    if isinstance(cached := hub.try_to_load_from_cache(repository, name), str):
        return Path(cached)
    try:
        return Path(hub.hf_hub_download(repository, name))
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"{name} of {repository} cannot be downloaded. Check the name and the connection, or put the file at "
            f"{own or '$RSASIM_MODELS/' + repository.rpartition('/')[2]}/{name}"
        ) from error


def cache_folder() -> Path:
    """Where results that are slow to compute are kept between runs."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("RSASIM_CACHE") or Path(home, "rsasim")).expanduser()
