"""What an export format is, and the registry of them."""

from __future__ import annotations

import abc
from collections.abc import Mapping
from typing import ClassVar

from rsasim.core.registry import Registry
from rsasim.corpus.store.staging import Target
from rsasim.exports.entries import Entries
from rsasim.notices import notice

ABSOLUTE_PATHS = "Its paths are absolute, so export it again after moving it."


class Export(abc.ABC):
    """The base class for an export format. Write a subclass to add a format to `export`.

    A subclass only writes its files. rsasim chooses the clips, adds the dataset card, and moves the files into place
    when all are complete. ``rsasim list export`` shows the first sentence of a subclass's docstring.

    Attributes:
        name: The format's name, as in ``to=NAME``. A subclass must set it.
        usage: A sentence for the dataset card that says how to read the export.
        shows_progress: Whether to show a progress bar. It moves as `write` goes through ``entries.with_audio()``, so
            set it to False for a format that copies no audio.

    Example:
        >>> import rsasim as rs
        >>> class Listed(rs.Export):
        ...     name = "listed"
        ...     usage = "clips.txt has the path of each clip."
        ...
        ...     def write(self, entries, target):
        ...         with target.path("clips.txt").open("w", encoding="utf-8") as listing:
        ...             for entry, audio in entries.with_audio():
        ...                 target.path(entry.relative).write_bytes(audio)
        ...                 print(entry.relative, file=listing)
        >>> rs.register(Listed)
        >>> corpus = rs.generate(rs.load()[:1], rs.Pipeline(), out="corpus", progress=False)
        >>> folder = rs.export(corpus, to="listed", out="listed", progress=False)
        >>> (folder / "clips.txt").read_text().split()
        ['audio/clean/sentence-01.flac']
    """

    name: ClassVar[str]
    usage: ClassVar[str] = ""
    shows_progress: ClassVar[bool] = True

    def check(self, entries: Entries) -> None:
        """Raise `ConfigError` if the clips do not suit the format. It is called before anything is written.

        By default it refuses nothing, and gives a notice if the corpus has stems, which are not exported.

        Args:
            entries: The clips that are about to be exported, as for `write`.
        """
        if entries.has_stems:
            notice("Stems are not exported. They stay in the corpus.")

    @abc.abstractmethod
    def write(self, entries: Entries, target: Target) -> None:
        """Write the format's files.

        Args:
            entries: The clips to export. Loop over it to get each entry, or over ``entries.with_audio()`` to get each
                entry with the bytes of its audio file. ``entry.row`` is the manifest's row, and ``entry.columns`` has
                the same labels as flat columns. ``entry.key`` is an id with no spaces, dots or slashes.
                ``entry.speaker`` names the speaker, and ``entry.relative`` is the usual path for a copy of the audio.
            target: Where to write. ``target.path(NAME)`` gives the path for a file, and makes its folder.
                ``target.final`` is the folder in which the files will end up, for formats that list absolute paths.
        """

    def card_header(self, entries: Entries) -> Mapping[str, object]:
        """Add keys to the YAML header of the dataset card.

        Args:
            entries: The clips that are exported, as for `write`.

        Returns:
            The keys and their values. By default there are none.
        """
        return {}


EXPORTS: Registry[type[Export]] = Registry("export", Export, "name", ["rsasim.exports", "rsasim.protocols"])
