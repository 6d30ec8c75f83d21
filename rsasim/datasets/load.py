"""Recognise a dataset's layout and list its items."""

from __future__ import annotations

from pathlib import Path

from rsasim.datasets.dataset import Dataset, check_distinct, name_items, sample
from rsasim.datasets.folders import read_audio_folder, read_librispeech
from rsasim.datasets.items import FileItem
from rsasim.datasets.manifest import read_jsonl
from rsasim.errors import ConfigError
from rsasim.library import is_audio, walk_files
from rsasim.resources import ASSETS
from rsasim.settings import PathLike, existing_path


def load(path: PathLike | None = None, *, sample_rate: int = 16000, limit: int | None = None) -> Dataset:
    """List a dataset without decoding it.

    Args:
        path: LibriSpeech, a JSONL manifest, a folder of audio or one audio file. None gives the bundled sentences.
        sample_rate: The rate at which clips are returned. Channels are averaged.
        limit: Keep the first so many items in the order of their ids' hashes, which samples across speakers.
    """
    source = ASSETS / "speech" if path is None else existing_path("data", path)
    items = _list_items(source)
    name_items(items)
    check_distinct(items, str(source))
    return sample(Dataset(items, sample_rate, source), limit)


def _list_items(source: Path) -> list[FileItem]:
    if source.is_file():
        return read_audio_folder(source.parent, [source.name]) if is_audio(source.name) else read_jsonl(source)
    if (source / "manifest.jsonl").is_file():
        return read_jsonl(source / "manifest.jsonl")
    names = list(walk_files(source))
    if any(name.endswith(".trans.txt") for name in names):
        return read_librispeech(source, names)
    if not any(map(is_audio, names)):
        raise ConfigError(f"data={source} holds no audio. Name LibriSpeech, a JSONL manifest or a folder of audio.")
    return read_audio_folder(source, names)
