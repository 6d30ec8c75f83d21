"""``split``: choosing among a dataset's folders, listings or rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rsasim.datasets.items import Utterance
from rsasim.errors import ConfigError
from rsasim.notices import notice
from rsasim.tables import column_key

_COMMON = re.compile(r"(?:^|[/_.-])((?:train|dev|test|valid|validation|eval)(?:[_-](?:clean|other))?)(?=$|[/_.-])")
_SHARDS = (".parquet", ".tar", ".tar.gz", ".tgz")


def names_in(split: str | None, names: Sequence[str], root: Path) -> list[str]:
    """The relative paths that have a split as a folder's or a file's name, or else as a part of one."""
    if split is None:
        return list(names)
    # A folder's name counts for more than a file's, which may well be train/test_01.wav.
    for edges, folders_only in (("/", True), ("/.", False), ("/_.-", True), ("/_.-", False)):
        if chosen := [n for n in names if _has(n.rpartition("/")[0] if folders_only else n, split, edges)]:
            return chosen
    if split == root.name:
        return list(names)
    known = sorted({found for name in names for found in _COMMON.findall(name)})
    hint = f"Choose from: {', '.join(known)}." if known else f"Name a folder or a file, as in {names[0]}."
    raise ConfigError(f"data={root} has no split={split}. {hint}")


def listings_in(split: str | None, listings: Sequence[str], names: Sequence[str], root: Path) -> list[str]:
    """The listings to read: those of the split, or else all that do not repeat each other."""
    if split is not None:
        others = [name for name in names if name.endswith(".tsv") and name not in listings]
        is_only = len(listings) == 1 and "/" not in listings[0] and not listings[0].endswith(".tsv")
        return list(listings) if is_only else names_in(split, [*listings, *others], root)
    # Common Voice's train, dev and test are all drawn from validated.
    whole = [name for name in listings if name.rpartition("/")[2].lower() == "validated.tsv"]
    if whole and len(whole) < len(listings):
        notice(f"Of the lists in {root}, validated.tsv is read. For another, set split=, such as split=test.")
    elif len(listings) > 1 and "/" not in listings[0] and not listings[0].endswith(_SHARDS):
        notice(f"All of {shortened(listings)} are read. For one, set split=.")
    return whole or list(listings)


def rows_in(split: str | None, items: Iterator[Utterance], root: Path, name: str) -> Iterator[Utterance]:
    """A listing's items of a split. Unless it is that split's own, a column or the audio's folders tell them apart."""
    if split is None or split == root.name or _has(name, split, "/_.-"):
        yield from items
        return
    found = False
    for item in items:
        listed = [str(value) for column, value in item.meta.items() if column_key(column) == "split"]
        if split in (listed or item.name.removeprefix(str(root)).split("/")):
            found = True
            yield item
    if not found:
        raise ConfigError(
            f"No row of {root / name} has split={split}, in a column called split or as its audio's folder."
        )


def shortened(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:5]) + ", ..." * (len(names) > 5)


def _has(name: str, split: str, edges: str) -> bool:
    return re.search(f"(^|[{edges}]){re.escape(split)}($|[{edges}])", name, re.IGNORECASE) is not None
