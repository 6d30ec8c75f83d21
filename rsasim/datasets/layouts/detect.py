"""Recognising a dataset's layout."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from rsasim.datasets.alignments import is_ctm, with_ctm
from rsasim.datasets.items import Utterance
from rsasim.datasets.layouts import trees, webdataset
from rsasim.datasets.layouts.delimited import LJSPEECH_COLUMNS, open_table, read_table
from rsasim.datasets.layouts.kaldi import read_kaldi
from rsasim.datasets.layouts.lhotse import manifest_kind, read_lhotse
from rsasim.datasets.layouts.parquet import read_parquet
from rsasim.datasets.layouts.prompts import read_prompts
from rsasim.datasets.layouts.records import read_records
from rsasim.datasets.layouts.splits import listings_in, names_in, rows_in, shortened
from rsasim.datasets.locate import find_file
from rsasim.datasets.reading import Reading
from rsasim.datasets.sources import AudioFile
from rsasim.decoding import is_audio
from rsasim.errors import ConfigError
from rsasim.files import read_lines
from rsasim.library import walk_files
from rsasim.notices import collected_notices, notice
from rsasim.tables import column_key

_READERS: dict[str, Callable[[Path, Reading], Iterator[Utterance]]] = {
    "Kaldi": read_kaldi,
    "Lhotse": read_lhotse,
    "parquet": read_parquet,
    "WebDataset": webdataset.read_shard,
    "JSON": read_records,
    **dict.fromkeys(("table", "Common Voice", "LJSpeech"), read_table),
}
_WITH_COLUMNS = _READERS.keys() - {"Kaldi", "Lhotse"}
# File names that mark a layout, in the order in which they count.
_MARKS = (
    r"manifest\.jsonl",
    r"wav\.scp",
    r"metadata\.(csv|jsonl|parquet)",
    r"(validated|train|dev|test|other|invalidated)\.tsv",
    r"(.*[_.-])?cuts([_.-].*)?\.jsonl?(\.gz)?",
    r"(.*[_.-])?recordings([_.-].*)?\.jsonl?(\.gz)?",
)
_TABLES = re.compile(r"\.(csv|tsv|psv|jsonl?|ndjson|parquet)(\.gz)?$", re.IGNORECASE)
_TEXTS = re.compile(r"\.(txt|lab|textgrid|csv|tsv|jsonl?|parquet|tar)(\.gz)?$", re.IGNORECASE)
_ABOUT = re.compile(r"(readme|licen[cs]e)[^/]*$", re.IGNORECASE)
_MOST_TABLES = 30
_FOREIGN = {
    r"\.(xlsx?|xlsm|ods|numbers)$": "is a spreadsheet. Save it as CSV",
    r"\.(zip|7z|rar|tar\.(bz2|xz|zst))$": "is an archive. Unpack it",
    r"\.arrow$": "was saved by datasets. In Python, pass datasets.load_from_disk(path) to rsasim.generate",
    r"\.(textgrid|ctm)$": "holds word times. Name the audio with data=, and this with alignments=",
}


def read_layout(source: Path, reading: Reading) -> tuple[str, Iterator[Utterance]]:
    """The name of a file's or a folder's layout, and its items."""
    if source.is_file():
        if is_audio(source.name):
            if reading.split is not None:
                raise ConfigError(f"split={reading.split} would have no effect, because data={source} is one file.")
            return _tree("audio folder", source, trees.read_audio_folder(source.parent, [source.name]), reading)
        _refuse_foreign(source.parent, [source.name])
        if (prompts := read_prompts(source, reading)) is not None:
            return "text", rows_in(reading.split, prompts, source.parent, source.name)
        return _listed(source.parent, [source.name], reading)

    # A listing at the top describes the folder, which may hold millions of files.
    try:
        top = sorted(path.name for path in source.iterdir() if not path.name.startswith(".") and path.is_file())
    except OSError as error:
        raise ConfigError(f"Cannot list {source}: {error.strerror}.") from error
    if "run.json" in top and "manifest.jsonl" not in top and (source / ".rsasim").is_dir():
        raise ConfigError(f"data={source} is an unfinished corpus. Run the command that made it again.")
    ctms = [source / name for name in top if is_ctm(name) and "wav.scp" not in top]
    layout, items = _read_folder(source, top, reading)
    return layout, with_ctm(items, ctms) if ctms else items


def _read_folder(root: Path, top: Sequence[str], reading: Reading) -> tuple[str, Iterator[Utterance]]:
    if listings := _marked(root, top):
        return _listed(root, listings_in(reading.split, listings, top, root), reading)
    names = list(walk_files(root))
    has_audio = any(map(is_audio, names))
    if any(name.endswith(".trans.txt") for name in names) and has_audio:
        return _tree("LibriSpeech", root, trees.read_librispeech(root, names_in(reading.split, names, root)), reading)
    if transcripts := trees.aishell_transcripts(root, names):
        if not has_audio:
            raise ConfigError(f"data={root} holds AISHELL's transcripts and no audio. Unpack the archives under wav.")
        return _tree(
            "AISHELL", root, trees.read_aishell(root, names_in(reading.split, names, root), transcripts), reading
        )
    packed = [name for name in names if name.lower().endswith((".parquet", *webdataset.SUFFIXES))]
    if listings := _tables_of_audio(root, top, reading) or _marked(root, names) or ([] if has_audio else packed):
        chosen = listings_in(reading.split, listings, names, root)
        if chosen[0] not in packed or has_audio:
            notice(f"data={root} is read from {shortened(chosen)}.")
        return _listed(root, chosen, reading)
    if not has_audio:
        _refuse_foreign(root, names)
        tables = [name for name in top if _TABLES.search(name)]
        if len(tables) == 1:
            return read_layout(root / tables[0], reading)
        if tables:
            return _listed(root, names_in(reading.split, tables, root), reading)
        raise ConfigError(f"data={root} holds no audio, and no listing of any. The layouts are in docs/datasets.md.")
    _mention_unread(root, names)
    return _tree("audio folder", root, trees.read_audio_folder(root, names_in(reading.split, names, root)), reading)


def _mention_unread(root: Path, names: Sequence[str]) -> None:
    stems = {name.rpartition(".")[0] for name in names if is_audio(name)}
    texts = [name for name in names if _TEXTS.search(name) and not _ABOUT.search(name)]
    if texts and not any(name.rpartition(".")[0].removesuffix(".normalized") in stems for name in texts):
        notice(
            f"data={root} is read as audio with no transcripts. If {texts[0]} lists them, name that file with data=. "
            "A file for each recording must lie beside it."
        )


def _tree(layout: str, source: Path, items: Iterator[Utterance], reading: Reading) -> tuple[str, Iterator[Utterance]]:
    _refuse_unused(layout, source, reading)
    return layout, items


def _listed(root: Path, names: Sequence[str], reading: Reading) -> tuple[str, Iterator[Utterance]]:
    layouts = [_layout_of(root / name, reading) for name in names]
    _refuse_unused(layouts[0], root / names[0], reading)
    parts = (_READERS[layout](root / name, reading) for layout, name in zip(layouts, names, strict=True))
    return layouts[0], rows_in(reading.split, itertools.chain.from_iterable(parts), root, names[0])


def _layout_of(path: Path, reading: Reading) -> str:
    name = path.name.lower()
    if name.endswith(".scp"):
        return "Kaldi"
    if name.endswith(".parquet"):
        return "parquet"
    if name.endswith(webdataset.SUFFIXES):
        return "WebDataset"
    if re.search(r"\.(jsonl?|ndjson)(\.gz)?$", name) or next(read_lines(path), "").lstrip().startswith('{"'):
        return "Lhotse" if manifest_kind(path) else "JSON"
    table = open_table(path, reading)
    if {"client_id", "path", "sentence"} <= set(map(column_key, table.header)):
        return "Common Voice"
    return "LJSpeech" if table.header == LJSPEECH_COLUMNS and table.delimiter == "|" else "table"


def _marked(root: Path, names: Sequence[str]) -> list[str]:
    # Many datasets have a test.tsv. Common Voice's lies beside its clips.
    others = (name for name in names if not is_audio(name))
    listings = [name for name in others if not name.endswith(".tsv") or (root / name).with_name("clips").is_dir()]
    for mark in _MARKS:
        if found := [name for name in listings if re.fullmatch(mark, name.rpartition("/")[2], re.IGNORECASE)]:
            return found
    return []


def _tables_of_audio(root: Path, top: Sequence[str], reading: Reading) -> list[str]:
    """The tables at the top of a folder that name audio files which exist. Those with transcripts come first."""
    stems = {PurePosixPath(name).stem for name in top if is_audio(name)}
    tables = [name for name in top if _TABLES.search(name) and PurePosixPath(name).stem not in stems]
    tables += [name for name in top if re.fullmatch(r"(transcript\w*|metadata)\.txt", name, re.IGNORECASE)]
    found: dict[bool, list[str]] = {True: [], False: []}
    for name in tables if len(tables) <= _MOST_TABLES else ():
        with contextlib.suppress(ConfigError), collected_notices():
            layout = _layout_of(root / name, reading)
            if layout != "Lhotse" or manifest_kind(root / name) != "supervisions":
                items = list(itertools.islice(_READERS[layout](root / name, reading), 20))
                if any(isinstance(item.source, AudioFile) and find_file(item.source.path) for item in items):
                    found[any(item.transcript is not None for item in items)].append(name)
    has_transcripts_beside = any(f"{stem}{suffix}" in top for stem in list(stems)[:20] for suffix in (".txt", ".lab"))
    return found[True] or ([] if has_transcripts_beside else found[False])


def _refuse_unused(layout: str, source: Path, reading: Reading) -> None:
    if reading.columns and layout not in _WITH_COLUMNS:
        raise ConfigError(f"columns would have no effect, because {source} is read as {layout}, which has none.")
    if reading.audio_root and layout not in _READERS.keys() - {"WebDataset"}:
        raise ConfigError(
            f"audio_root would have no effect, because {source} is read as {layout}, which lists no paths."
        )


def _refuse_foreign(root: Path, names: Sequence[str]) -> None:
    for name, (pattern, explanation) in itertools.product(names, _FOREIGN.items()):
        if re.search(pattern, name, re.IGNORECASE):
            raise ConfigError(f"{root / name} {explanation}.")
