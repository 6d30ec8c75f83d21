"""The folder of an export or a match. Files are made aside, and take their places only when all of them are whole."""

from __future__ import annotations

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from rsasim.corpus.store.folder import WORK, claimed, inside, output_path
from rsasim.errors import ConfigError, ItemError
from rsasim.io.files import file_digest, write_lines
from rsasim.io.text_files import read_own_text
from rsasim.notices import pluralize


class Target:
    """Where a writer puts its files.

    Attributes:
        final: The folder in which they will end up, for formats that need full paths.
    """

    def __init__(self, final: Path) -> None:
        self.final = final
        self.staged = final / WORK / "staged"

    def path(self, relative: str) -> Path:
        """Where to write a file. Its folder exists."""
        path = self.staged / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def staging_path(out: object, kind: str) -> Path:
    """``out`` as an absolute path, provided that it is new, empty or an earlier ``export`` or ``match``."""
    return output_path(out, lambda folder: _record(folder, kind).is_file())


@contextlib.contextmanager
def staging(folder: Path, kind: str, *, overwrite: bool) -> Iterator[Target]:
    """Claim a folder, and afterwards move in what was written.

    Files of an earlier result are replaced or removed only with ``overwrite``, and any others never.
    """
    target = Target(folder)
    with claimed(folder):
        shutil.rmtree(target.staged, ignore_errors=True)
        try:
            yield target
            _move_in(target, kind, overwrite)
        finally:
            shutil.rmtree(target.staged, ignore_errors=True)


def _move_in(target: Target, kind: str, overwrite: bool) -> None:
    folder, record = target.final, _record(target.final, kind)
    new = {path.relative_to(target.staged).as_posix() for path in target.staged.rglob("*") if path.is_file()}
    old = {name for name in _listed(folder, record) if (folder / name).is_file()}
    changed = {name for name in new if (folder / name).exists() and not _is_same(folder / name, target.staged / name)}
    if changed - old:
        raise ConfigError(f"{folder / min(changed - old)} is in the way, and rsasim did not write it. Move it.")
    if (lost := changed | (old - new)) and not overwrite:
        raise ConfigError(
            f"{folder} holds an earlier {kind} with {pluralize(len(lost), 'file')} that this one would replace "
            f"or drop, such as {min(lost)}. Choose another out, or add overwrite=true."
        )
    write_lines(record, [json.dumps({"files": sorted(old | new)})])
    # Listings go first and come back last, so that none ever names audio which is missing or of another export.
    for name in sorted(lost, key=_is_audio_copy):
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            with contextlib.suppress(OSError):
                (folder / parent).rmdir()
    for name in sorted(new, key=lambda name: (not _is_audio_copy(name), name in ("wav.scp", "README.md"), name)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (target.staged / name).replace(folder / name)
    write_lines(record, [json.dumps({"files": sorted(new)})])


def _record(folder: Path, kind: str) -> Path:
    return folder / WORK / f"{kind}.json"


def _listed(folder: Path, record: Path) -> list[str]:
    if not record.is_file():
        return []
    try:
        return [name for name in json.loads(read_own_text(record))["files"] if inside(folder, name)]
    except (ValueError, LookupError, TypeError, ItemError) as error:
        raise ConfigError(f"{record} is damaged. Choose another out.") from error


def _is_same(one: Path, other: Path) -> bool:
    return one.is_file() and file_digest(one) == file_digest(other)


def _is_audio_copy(name: str) -> bool:
    return name.startswith("audio/")
