"""Text, JSON and digests on disk, and writes that leave a whole file or none."""

from __future__ import annotations

import codecs
import functools
import gzip
import hashlib
import io
import json
import math
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from rsasim.errors import ConfigError
from rsasim.notices import notice

Json: TypeAlias = dict[str, Any]

MAX_LINE_CHARS = 16_000_000
MAX_NESTING = 100
PARTIAL_SUFFIX = ".rsasim-part"
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ALREADY_PLAIN = frozenset({str, int, bool, type(None)})
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a text file, gzipped or not, in UTF-8, UTF-16 or Windows-1252, each ending in at most a newline."""
    try:
        encoding = _encoding(path)
        with io.TextIOWrapper(_open_binary(path), encoding=encoding) as text:
            while line := text.readline(MAX_LINE_CHARS + 1):
                if len(line) > MAX_LINE_CHARS:
                    raise ConfigError(f"{path} has a line of over {MAX_LINE_CHARS:,} characters, which is the limit.")
                # Files joined with cat keep a byte-order mark at each seam.
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise ConfigError(f"{path} is not text in a known encoding. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_text(path: Path) -> str:
    """A whole text file, decoded as by `read_lines`."""
    return "".join(read_lines(path))


def _open_binary(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _encoding(path: Path) -> str:
    with _open_binary(path) as stream:
        block = stream.read(1 << 20)
        for bom, name in _BOMS:
            if block.startswith(bom):
                return name
        if block.count(0) > len(block) // 8:
            return "utf-16-le" if block[1::2].count(0) > block[::2].count(0) else "utf-16-be"
        decoder = codecs.getincrementaldecoder("utf-8")()
        seen_utf8 = False
        try:
            while block:
                seen_utf8 |= not decoder.decode(block).isascii()
                block = stream.read(1 << 20)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            # Western text has its accented letters among ASCII ones. Long runs of high bytes are another script's
            # code page, and valid UTF-8 before the fault is a damaged file: a guess would garble the transcripts.
            if seen_utf8 or not error.object[: error.start].isascii() or re.search(rb"[\x80-\xff]{4}", block):
                raise
            notice(f"{path} is not UTF-8, so it was read as Windows-1252.")
            return "cp1252"
    return "utf-8"


def plain(value: Any) -> Any:
    """A value as JSON's own types, with null in place of NaN and infinity."""
    if type(value) in _ALREADY_PLAIN:
        return value
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {str(key): plain(item) for key, item in value.items()}
    return str(value)


def is_too_deep(value: Any) -> bool:
    """Whether lists and mappings are nested more than `MAX_NESTING` deep, or hold themselves."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = {id(item): item for item in level if isinstance(item, (dict, list, tuple))}
        if not nested:
            return False
        level = [part for item in nested.values() for part in (item.values() if isinstance(item, dict) else item)]
    return True


def json_line(value: Any) -> str:
    """One line of JSON that keeps other scripts readable and that no reader splits in two."""
    text = json.dumps(plain(value), ensure_ascii=False)
    return text if text.isascii() else re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda m: f"\\u{ord(m[0]):04x}", text)


def read_own_jsonl(path: Path) -> Iterator[Json]:
    """The rows of a JSON Lines file that rsasim wrote, in which any bad line is damage."""
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise ConfigError(f"{path} is damaged: line {number} is not a JSON object. Restore it, or remove it.")
            yield row


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write under a temporary name, and move the file into place only once it is whole."""
    # Threads share a process id, and so may the hosts of a cluster.
    partial = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Replace a UTF-8 text file, and see it onto the disk before it takes the old one's place."""
    with replacing(path) as stream:
        stream.writelines(f"{line}\n".encode(errors="backslashreplace") for line in lines)
        stream.flush()
        os.fsync(stream.fileno())


def file_digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def version_of(path: str) -> tuple[int, ...]:
    """What changes when a file or a folder does, for the keys of caches."""
    status = os.stat(path)  # noqa: PTH116 - for every source of every clip
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def remembered_digest(path: str) -> str:
    """The SHA-256 of a file that many clips use, which is read again only if it has changed."""
    return _digest(path, version_of(path))


@functools.lru_cache(maxsize=1 << 18)
def _digest(path: str, _version: tuple[int, ...]) -> str:
    return file_digest(Path(path))


def json_digest(value: Any) -> str:
    """The SHA-256 of a value's JSON, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()


def short_digest(text: str) -> str:
    """Ten hex digits that tell similar names apart."""
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=5).hexdigest()


def safe_name(text: str, *, max_bytes: int = 120) -> str:
    """A file name for any text: the text itself where every file system takes it, else a part of it and a digest."""
    kept = "".join(c if c in "-_.+" or unicodedata.category(c)[0] in "LMN" else "_" for c in text).strip(".")
    if kept == text and 0 < len(kept.encode()) <= max_bytes and not _WINDOWS_DEVICE.fullmatch(kept):
        return text
    start = kept.replace(".", "_").encode()[: max_bytes - 11].decode(errors="ignore")
    return f"{start}-{short_digest(text)}"


def folded(name: str) -> str:
    """What a file system that ignores case and Unicode normal form makes of a name."""
    return unicodedata.normalize("NFC", name.casefold())
