"""List a dataset on disk."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from rsasim.datasets.alignments import with_alignments
from rsasim.datasets.dataset import Dataset, Origin, sample
from rsasim.datasets.items import Utterance
from rsasim.datasets.layouts.detect import read_layout
from rsasim.datasets.listing import Listing
from rsasim.datasets.reading import Reading
from rsasim.errors import ConfigError
from rsasim.resources import ASSETS
from rsasim.settings import PathLike, choice, existing_path

BUNDLED = "bundled"


def load(
    path: PathLike | None = None,
    *,
    sample_rate: int = 16000,
    limit: int | None = None,
    split: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    audio_root: PathLike | None = None,
    alignments: PathLike | None = None,
    downmix: str | int = "mean",
    allow_pipes: bool = False,
) -> Dataset:
    """List a dataset without decoding it. Its layout is detected.

    Args:
        path: A dataset's folder, its listing or one audio file. None gives the bundled sentences.
        sample_rate: The rate at which clips are returned.
        limit: Keep the first so many items in the order of their ids' hashes, which samples across speakers.
        split: Read only the listings or folders with this name, such as ``test``.
        columns: The column for a role, where its name is not a common one: ``{"audio": "wav", "text": "said"}``.
            The roles are ``audio``, ``id``, ``text``, ``offset``, ``end``, ``duration``, ``words``, ``channel`` and
            ``sample_rate``. None says that no column has the role.
        audio_root: The folder from which a listing's paths start.
        alignments: Word times: a TextGrid or CTM file, or a folder of them.
        downmix: ``mean`` averages the channels, and a number takes that one, counted from 0.
        allow_pipes: Run the shell commands in a Kaldi or Lhotse listing that do more than convert a file.
    """
    reading = Reading.checked(
        split=split,
        columns=columns,
        audio_root=audio_root,
        alignments=alignments,
        downmix=downmix,
        allow_pipes=allow_pipes,
    )
    return sample(read_dataset(path, reading, sample_rate), limit)


def read_dataset(path: PathLike | None, reading: Reading, sample_rate: int = 16000) -> Dataset:
    """`load`, for settings that have been checked."""
    source = ASSETS / "speech" if path is None else data_path(path)
    layout, items = read_layout(source, reading)
    if reading.alignments:
        items = with_alignments(items, reading.alignments)
    listing = Listing(_finished(items, reading, f"data={source}"), str(source))
    inputs = frozenset(map(str, filter(None, [source, reading.alignments, *listing.folders])))
    return Dataset(listing, sample_rate, Origin(source, BUNDLED if path is None else layout, reading, inputs))


def data_path(path: object) -> Path:
    """Where ``data`` is. ``bundled:prompts_en`` and ``bundled:prompts_zh`` are rsasim's own sets of prompts."""
    if isinstance(path, str) and path.startswith("bundled:"):
        known = {f"bundled:{file.stem}": file for file in sorted((ASSETS / "prompts").glob("*.jsonl"))}
        return known[choice("data", path, list(known))]
    return existing_path("data", path)


def _finished(items: Iterator[Utterance], reading: Reading, source: str) -> Iterator[Utterance]:
    problem, usable = None, False
    for item in items:
        problem, usable = problem or item.problem, usable or not item.problem
        if isinstance(reading.downmix, int) and item.part.channels is None:
            item.part = item.part._replace(channels=(reading.downmix,))
        yield item
    if not usable:
        raise ConfigError(f"{source} has no usable item: {problem}." if problem else f"{source} lists no items.")
