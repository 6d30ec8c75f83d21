"""An output folder: claiming it, and reading a corpus back from it."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import operator
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import overload

import filelock

from rsasim.core.clip import Clip
from rsasim.core.records import (
    Row,
    RunRecord,
    Skip,
)
from rsasim.corpus.store.clips import clip_of
from rsasim.corpus.store.index import ManifestIndex
from rsasim.corpus.store.listings import MANIFEST, PREDICTIONS, SCORES, SKIPPED, check_listings
from rsasim.corpus.store.record import SCORES_ONLY, counts_of, read_record
from rsasim.errors import ConfigError, ItemError, RsasimError, import_extra
from rsasim.io.decoding import read_audio
from rsasim.io.files import PARTIAL_SUFFIX, atomic_write, write_lines
from rsasim.io.json import read_records
from rsasim.io.paths import PathLike, absolute_path, existing_path
from rsasim.io.text_files import read_own_text
from rsasim.notices import pluralize
from rsasim.text.languages import Languages

WORK = ".rsasim"
"""The subfolder that holds the lock, and the journals of an unfinished run."""

_REPORTED = (SCORES, "scores.csv", "report.html")
_EXTRAS = "report-files.txt"
_CLUTTER = frozenset({WORK, ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"})


def _is_corpus(folder: Path) -> bool:
    record = read_record(folder)
    return record is not None and record.get("kind") != SCORES_ONLY


def output_path(out: object, is_own: Callable[[Path], object] = _is_corpus) -> Path:
    """``out`` as an absolute path, provided that it is new, empty or one that ``is_own`` recognises."""
    if out is None:
        raise ConfigError("No output folder was given. Add out=FOLDER.")
    folder = absolute_path("out", out)
    try:
        names = sorted(path.name for path in folder.iterdir())
    except FileNotFoundError:
        return folder
    except OSError as error:
        raise ConfigError(f"out={out} cannot be a folder here: {error.strerror}. Choose another path.") from error
    others = [name for name in names if name not in _CLUTTER and not name.endswith(PARTIAL_SUFFIX)]
    if others and not is_own(folder):
        raise ConfigError(f"out={out} holds other files, such as {others[0]}. Choose a new or empty folder.")
    return folder


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold a folder against other runs, and explain a write that fails. The lock dies with this process."""
    lock = filelock.FileLock(folder / WORK / "lock")
    try:
        (folder / WORK).mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ConfigError(f"Another run is writing to {folder}. Wait for it, or choose another out.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write to out={folder}: {error.strerror}. Choose another folder.") from error
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise RsasimError(
            f"Cannot write to {folder}: {getattr(error, 'strerror', None) or error}. "
            "What was finished is kept: put that right and run the same command again."
        ) from error
    finally:
        lock.release()


def remove_partial_files(folder: Path) -> None:
    """Remove what killed processes were writing."""
    for partial in folder.rglob(f".*{PARTIAL_SUFFIX}"):
        partial.unlink(missing_ok=True)


def withdraw_results(folder: Path) -> None:
    """Remove a sweep's results, which no longer describe the audio. Its outputs stay, to be reused."""
    if (folder / PREDICTIONS).is_file():
        for name in _REPORTED:
            (folder / name).unlink(missing_ok=True)
        replace_extras(folder, {})


def replace_extras(folder: Path, files: Mapping[str, bytes | Iterator[bytes]]) -> None:
    """Write a report's figures and tables, and remove those of the one before. They are listed, so no others go."""
    listing = folder / WORK / _EXTRAS
    for name in set(read_own_text(listing).splitlines() if listing.is_file() else ()) - files.keys():
        if name.startswith(("figures/", "tables/", "explorer/")):
            inside(folder, name).unlink(missing_ok=True)
    listing.parent.mkdir(exist_ok=True)
    write_lines(listing, sorted(files))
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        with atomic_write(folder / name) as stream:
            stream.writelines([content] if isinstance(content, bytes) else content)


def inside(folder: Path, relative: object) -> Path:
    """The file that a manifest names, which may not lie outside its folder."""
    if not isinstance(relative, str) or Path(relative).anchor or ".." in Path(relative).parts:
        raise ItemError(f"the path {relative!r} is not inside the corpus")
    return folder / relative


def files_of(row: Row) -> dict[str, str]:
    """Each file of a manifest row with its SHA-256."""
    digests = row["stems_sha256"] or {}
    stems = {path: str(digests[name]) for name, path in (row["stems"] or {}).items() if path}
    return {row["audio_filepath"]: row["sha256"], **stems}


def read_stored(folder: Path, row: Row, relative: str) -> bytes:
    """One of a row's files, provided that it is still the one that the labels were measured on."""
    path = inside(folder, relative)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ItemError(f"Cannot read {path}: {error.strerror}. Run the command that made it again.") from error
    if hashlib.sha256(content).hexdigest() != files_of(row)[relative]:
        raise ItemError(f"{path} has changed since it was made. Run the command that made it again.")
    return content


def finished_record(folder: Path) -> RunRecord:
    """The ``run.json`` of a folder that holds a finished corpus."""
    record = read_record(folder)
    if record is None:
        raise ConfigError(
            f"{folder} has no run.json. Give the folder that an earlier run had as out=. "
            "After --multirun, give one of its subfolders."
        )
    if record.get("kind") == SCORES_ONLY:
        raise ConfigError(f"{folder} holds scores of outputs that were made elsewhere, and no audio.")
    if not record["complete"] or not (folder / MANIFEST).is_file():
        raise ConfigError(f"The corpus in {folder} is unfinished. Run the command that made it again.")
    return record


class Corpus:
    """A finished corpus on disk: audio files, and a manifest with one row of labels for each.

    Loop over a corpus to get the manifest's rows as dicts, without reading any audio. Index it to get a `Clip` with
    its audio. An index is a position, or an id of the form ``CONDITION/SOURCE_ID``. A slice gives a sequence of clips
    that are read on demand.

    Args:
        path: The folder that `generate` or `sweep` wrote. The paths in the manifest are relative to it.

    Raises:
        ConfigError: If the corpus is unfinished, or one of its listings is damaged.

    Example:
        >>> import rsasim as rs
        >>> weather = rs.Pipeline(scene=rs.Scene.preset("weather"), mix=rs.Mix(snr_db=5))
        >>> _ = rs.generate(rs.load()[:2], {"storm": weather}, out="corpus", progress=False)
        >>> corpus = rs.Corpus("corpus")
        >>> [row["audio_filepath"] for row in corpus]
        ['audio/storm/sentence-01.flac', 'audio/storm/sentence-02.flac']
        >>> round(corpus["storm/sentence-02"].measured["snr_db"])
        5
    """

    def __init__(self, path: PathLike) -> None:
        self.path = existing_path("corpus", path)
        self._record = finished_record(self.path)
        check_listings(self.path)
        self._index: ManifestIndex | None = None

    def __len__(self) -> int:
        return counts_of(self._record)["rows"]

    def __iter__(self) -> Iterator[Row]:
        check_listings(self.path, [MANIFEST])
        return read_records(self.path / MANIFEST, Row)

    def __reversed__(self) -> Iterator[Row]:
        index = self._current_index()
        return index.rows(reversed(range(len(index))))

    @overload
    def __getitem__(self, key: int | str) -> Clip: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[Clip]: ...
    def __getitem__(self, key: int | str | slice) -> Clip | Sequence[Clip]:
        """Read a clip with its audio, words, stems and labels.

        Args:
            key: The position of a row in the manifest, the id of a row, or a slice of positions.

        Returns:
            The clip. A slice gives a sequence of clips that are read on demand.

        Raises:
            ItemError: If a file of the clip is missing or has changed.
        """
        index = self._current_index()
        if isinstance(key, slice):
            return _Clips(self, range(len(index))[key])
        if isinstance(key, str) and key not in index.places:
            raise KeyError(f"The corpus has no clip {key}. An id is CONDITION/SOURCE_ID.")
        place = index.places[key] if isinstance(key, str) else operator.index(key)
        if not -len(index) <= place < len(index):
            raise IndexError(f"The corpus has {pluralize(len(index), 'clip')}, so there is none at {place}.")
        (row,) = index.rows([place])
        try:
            languages = Languages.recorded(self._record)
            language = languages.of(row["text"], row["meta"]) if languages else None
            return clip_of(row, lambda path: read_audio(read_stored(self.path, row, path), name=path)[0], language)
        except ItemError as error:
            raise ItemError(f"{row['id']}: {error}") from error
        except (LookupError, TypeError, AttributeError) as error:
            raise ConfigError(f"The manifest of {self.path} is damaged ({error!r}). See rsasim verify.") from error

    def __arrow_array__(self, type: object = None) -> object:
        # pyarrow would index the corpus, and so get clips in place of its rows.
        return import_extra("pyarrow", extra="parquet", purpose="An Arrow array").array(list(self), type)

    def _current_index(self) -> ManifestIndex:
        if self._index is None or not self._index.is_current():
            self._record = finished_record(self.path)
            check_listings(self.path, [MANIFEST])
            self._index = ManifestIndex(self.path / MANIFEST)
        return self._index

    @property
    def conditions(self) -> list[str]:
        """The conditions' names, in the order in which they were asked for."""
        return [condition["name"] for condition in self._record["conditions"]]

    @property
    def skipped(self) -> list[Skip]:
        """The clips that could not be made. Each is a dict with its ``source_id``, ``condition`` and ``reason``."""
        check_listings(self.path, [SKIPPED])
        path = self.path / SKIPPED
        return list(read_records(path, Skip)) if path.is_file() else []

    def __repr__(self) -> str:
        size = f"{pluralize(len(self), 'clip')} in {pluralize(len(self.conditions), 'condition')}"
        return f"<Corpus of {size} at {self.path}>"


@dataclasses.dataclass(frozen=True)
class _Clips(Sequence[Clip]):
    """A slice of a corpus."""

    corpus: Corpus
    places: range

    def __len__(self) -> int:
        return len(self.places)

    @overload
    def __getitem__(self, index: int) -> Clip: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Clip]: ...
    def __getitem__(self, index: int | slice) -> Clip | Sequence[Clip]:
        return _Clips(self.corpus, self.places[index]) if isinstance(index, slice) else self.corpus[self.places[index]]

    def __repr__(self) -> str:
        return f"<{pluralize(len(self), 'clip')} of the corpus at {self.corpus.path}>"


def record_of(corpus: Corpus) -> RunRecord:
    """A corpus's ``run.json``."""
    return corpus._record


class RowsBySource:
    """A manifest's rows by source id. ``offsets`` holds only the numbers of each item's rows."""

    def __init__(self, corpus: Corpus) -> None:
        self._index = corpus._current_index()
        self.offsets: dict[str, list[int]] = {}
        for place, row in enumerate(self._index.rows(range(len(self._index)))):
            self.offsets.setdefault(row["source_id"], []).append(place)

    def __getitem__(self, source_id: str) -> dict[str, Row]:
        """An item's rows by condition."""
        return {row["condition"]: row for row in self._index.rows(self.offsets[source_id])}
