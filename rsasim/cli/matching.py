"""``rsasim match``."""

from __future__ import annotations

import argparse
import contextlib
import re
from collections.abc import Iterator

from rsasim.cli.folders import single_settings
from rsasim.datasets.dataset import Dataset
from rsasim.datasets.load import read_dataset
from rsasim.datasets.reading import ROLES, Reading
from rsasim.errors import ConfigError
from rsasim.io.json import Json
from rsasim.matching.match import match
from rsasim.notices import collected_notices, notice

_OWN_KEYS = ("out", "places", "model", "examples", "language", "seed", "overwrite")
_READING_KEYS = ("split", "audio_root", "downmix", "encoding", "allow_pipes")
_DATASET_KEYS = (*_READING_KEYS, *(f"columns.{role}" for role in ROLES))


def run_match(arguments: argparse.Namespace) -> int:
    """``rsasim match``."""
    known = ("field", "data", *_OWN_KEYS, *_DATASET_KEYS, *(f"field.{key}" for key in _DATASET_KEYS))
    settings = single_settings(arguments.overrides, known)
    if settings.get("field") is None:
        raise ConfigError("No recordings were given. Add field=PATH, with the recordings from the real place.")
    with _about_the_field():
        field = _dataset(settings, "field", "field_")
    data = _dataset(settings, "data", "")
    options: Json = {"out": None, **{key: settings[key] for key in _OWN_KEYS if key in settings}}
    print(match(field, data, **options))
    return 0


def _dataset(settings: Json, key: str, prefix: str) -> Dataset:
    columns = {role: settings[f"{prefix}columns_{role}"] for role in ROLES if f"{prefix}columns_{role}" in settings}
    reading = Reading.checked(columns=columns, **{name: settings.get(f"{prefix}{name}") for name in _READING_KEYS})
    return read_dataset(settings.get(key), reading)


@contextlib.contextmanager
def _about_the_field() -> Iterator[None]:
    """The readers' messages name the keys of ``data``. Here they must name those of ``field``."""

    def reworded(message: str) -> str:
        message = re.sub(r"(?<!\S)data=", "field=", message)
        return re.sub(rf"(?<!\S)({'|'.join(_DATASET_KEYS)})=", r"field.\1=", message)

    try:
        with collected_notices() as notices:
            yield
    except ConfigError as error:
        raise ConfigError(reworded(str(error))) from error
    for message in notices:
        notice(reworded(message))
