"""Datasets that are a tree of audio files: LibriSpeech, and plain folders."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from rsasim.datasets.items import FileItem
from rsasim.errors import ConfigError
from rsasim.files import read_lines, read_text
from rsasim.library import is_audio


def read_librispeech(root: Path, names: Sequence[str]) -> list[FileItem]:
    """Audio with a ``*.trans.txt`` in each chapter's folder. Speaker, chapter and gender go to ``meta``."""
    texts = {}
    for name in names:
        if name.endswith(".trans.txt"):
            for line in filter(str.strip, read_lines(root / name)):
                id, *rest = line.split(maxsplit=1)
                texts[PurePosixPath(name).with_name(id).as_posix()] = "".join(rest).strip()
    genders = _librispeech_genders(root)
    items = []
    for name in filter(is_audio, names):
        stem = name.rpartition(".")[0]
        id = stem.rpartition("/")[2]
        meta = dict(zip(("speaker", "chapter"), id.split("-")[:-1], strict=False))
        if meta.get("speaker") in genders:
            meta["gender"] = genders[meta["speaker"]]
        items.append(FileItem("", str(root / name), texts.pop(stem, None), meta))
    for stem, text in texts.items():
        path = root / f"{stem}.flac"
        items.append(FileItem("", str(path), text, problem=f"the transcript lists {path}, which does not exist"))
    return items


def _librispeech_genders(root: Path) -> dict[str, str]:
    for folder in (root, *root.parents[:3]):
        if (folder / "SPEAKERS.TXT").is_file():
            rows = (line.split("|") for line in read_lines(folder / "SPEAKERS.TXT") if not line.startswith(";"))
            return {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}
    return {}


def read_audio_folder(root: Path, names: Sequence[str]) -> list[FileItem]:
    """Every audio file, with the transcript in the ``.txt`` or ``.lab`` file beside it if there is one."""
    items = []
    for name in filter(is_audio, names):
        path = root / name
        item = FileItem("", str(path))
        beside = (path.with_suffix(suffix) for suffix in (".txt", ".lab", ".TXT", ".LAB"))
        if transcript := next(filter(Path.is_file, beside), None):
            try:
                item.text = " ".join(read_text(transcript).split())
            except ConfigError as error:
                item.problem = str(error)
        items.append(item)
    return items
