"""The user's noise recordings, sorted into classes by the folder's layout."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rsasim.errors import ConfigError
from rsasim.files import Json
from rsasim.library import Library
from rsasim.notices import counted, notice
from rsasim.tables import column_key, find_table, head

UNLABELLED = "unlabelled"
"""The class of a recording that has none."""

# The names that ESC-50, UrbanSound8K and FSD50K give to rsasim's classes.
_ALIASES = {
    "cow": ("cows", "cattle", "moo"),
    "dog": ("dogs", "dog_bark", "bark"),
    "chicken": ("chickens", "hen", "rooster", "chicken_and_rooster"),
    "thunder": ("thunderstorm",),
    "wind_chimes": ("wind_chime", "chimes"),
    "clock": ("clock_tick", "tick_tock"),
    "cough": ("coughing",),
    "keyboard": ("keyboard_typing", "computer_keyboard", "typing"),
    "drinking": ("drinking_sipping",),
    "children": ("children_playing",),
    "birds": ("bird", "chirping_birds", "birdsong"),
    "footsteps": ("walk_and_footsteps",),
}
_CLASS_OF_ALIAS = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
_MUSAN_PARTS = ("music", "noise", "speech")


def class_name(label: str) -> str:
    """rsasim's name for a label: ``Thunderstorm`` is ``thunder``, and ``Sea waves`` is ``sea_waves``."""
    key = column_key(label) or label
    return _CLASS_OF_ALIAS.get(key, key)


@dataclass(frozen=True)
class NoiseBank:
    """Recordings by class. Opening a bank reads no audio."""

    library: Library
    classes: Mapping[str, tuple[str, ...]] = field(repr=False, compare=False)

    @classmethod
    def open(cls, path: object) -> NoiseBank:
        """Read the ESC-50 layout, the MUSAN layout, one folder per class, a flat folder or a single file."""
        library = Library.open("noise", path)
        grouped: dict[str, list[str]] = {}
        for id, label in _labels(library):
            grouped.setdefault(class_name(label), []).append(id)
        return cls(library, {name: tuple(grouped[name]) for name in sorted(grouped)})

    @property
    def is_flat(self) -> bool:
        """Whether no recording has a class."""
        return list(self.classes) == [UNLABELLED]

    def describe(self, classes: Iterable[str]) -> Json:
        """Where the bank is, and a digest of its recordings of the classes."""
        ids = (id for name in sorted(set(classes)) for id in self.classes.get(name, ()))
        return {"path": str(self.library.path), "digest": self.library.set_digest(ids)}


def _labels(library: Library) -> Iterable[tuple[str, str]]:
    root = library.root
    homes = [root] if root.name != "audio" else [root, root.parent]
    for table in (home / "meta" / "esc50.csv" for home in homes):
        if table.is_file():
            return _esc50_labels(library, table)
    if root.name in _MUSAN_PARTS and any(root.glob("*/ANNOTATIONS")):
        # One part of MUSAN: its subfolders name the archives that the files came from, not classes.
        return ((id, UNLABELLED) for id in library.ids)
    return ((id, id.partition("/")[0] if "/" in id else UNLABELLED) for id in library.ids)


def _esc50_labels(library: Library, table: Path) -> list[tuple[str, str]]:
    found = find_table(table, head(table), lambda header: {"filename", "category"} <= set(header))
    if found is None:
        raise ConfigError(f"{table} has no header with the columns filename and category.")
    rows = ({column_key(name): cell for name, cell in row.cells.items()} for row in found)
    # By stem, so that a copy converted to another format keeps its labels.
    categories = {Path(row["filename"]).stem.casefold(): row.get("category") for row in rows if row.get("filename")}
    labels = [(id, categories.get(Path(id).stem.casefold()) or UNLABELLED) for id in library.ids]
    unlisted = sum(label == UNLABELLED for _, label in labels)
    if unlisted == len(labels):
        raise ConfigError(
            f"{table} gives a category to none of the audio in {library.root}. Check its filename column."
        )
    if unlisted:
        notice(f"{table} gives no category to {counted(unlisted, 'recording')}, now of the class {UNLABELLED}.")
    return labels
