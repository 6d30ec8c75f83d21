"""Write a corpus in another tool's layout, with a dataset card."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from rsasim.core.descriptions import assets_of
from rsasim.core.settings import flag
from rsasim.corpus.store.folder import Corpus, record_of
from rsasim.corpus.store.staging import staging, staging_path
from rsasim.errors import ConfigError, suggest
from rsasim.exports.base import EXPORTS
from rsasim.exports.card import write_card
from rsasim.exports.entries import Entries
from rsasim.io.paths import PathLike, safe_name
from rsasim.notices import forget_notices, notice, progress_bar


def export(
    corpus: Corpus | PathLike,
    *,
    to: str,
    out: PathLike,
    conditions: Iterable[str] | None = None,
    credit: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Copy a corpus into the layout that another tool reads, and add a dataset card that describes it.

    Args:
        corpus: A `Corpus`, or the path of its folder.
        to: The format: ``"parquet"``, ``"audiofolder"``, ``"webdataset"``, ``"lhotse"``, ``"kaldi"``, ``"nemo"``,
            ``"textgrid"`` or ``"ctm"``. ``"dynamic_superb"`` and ``"inspire"`` are for corpora from those recipes.
            A subclass of `Export` adds a format.
        out: The folder to write to. It must be new, empty, or an earlier export.
        conditions: The names of the conditions to export. By default all are exported.
        credit: A sentence for the dataset card that says who made the source recordings.
        overwrite: Whether the files of an earlier export in ``out`` may be replaced or removed.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The absolute path of ``out``. The dataset card is the ``README.md`` in it.

    Raises:
        ConfigError: If the format or a condition is not known, or the corpus does not suit the format.

    Example:
        >>> import rsasim as rs
        >>> weather = rs.Pipeline(scene=rs.Scene.preset("weather"), mix=rs.Mix(snr_db=5))
        >>> corpus = rs.generate(rs.load(limit=2), {"storm": weather}, out="corpus", progress=False)
        >>> folder = rs.export(corpus, to="nemo", out="for_nemo", progress=False)
        >>> [path.name for path in folder.glob("*.jsonl")]
        ['storm.manifest.jsonl']
    """
    forget_notices()
    if to is None:
        raise ConfigError(f"No format was given. Add to=FORMAT. Choose from: {', '.join(EXPORTS)}.")
    format = EXPORTS.choose("to", to)()
    flag("overwrite", overwrite)
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    folder = staging_path(out, "export")
    if any(folder.resolve().is_relative_to(corpus.path.resolve() / name) for name in ("audio", "stems")):
        raise ConfigError(f"out={out} lies among the corpus's audio. Choose another out.")
    record = record_of(corpus)
    if shard := record.get("shard"):
        notice(f"{corpus.path} is only shard {shard['index']} of {shard['count']}. For all items, run rsasim merge.")
    assets = (asset["path"] for asset in assets_of(record["conditions"]))
    for source in filter(None, [record["config"]["data"], *assets]):
        if Path(source).resolve().is_relative_to(folder.resolve()):
            raise ConfigError(f"The corpus was made from {source}, which lies inside out={out}. Choose another out.")
    names = corpus.conditions if conditions is None else [conditions] if isinstance(conditions, str) else conditions
    try:
        entries = Entries(corpus, [_known(str(name), corpus) for name in names])
        if not len(entries):
            raise ConfigError(f"The conditions to export have no clips. See {corpus.path / 'skipped.jsonl'}")
        format.check(entries)
        with staging(folder, "export", overwrite=overwrite) as target:
            with progress_bar("Exporting", len(entries), show=progress and format.shows_progress) as bar:
                entries.on_audio = bar.update
                format.write(entries, target)
            write_card(corpus, entries, target, format, credit and str(credit))
    except (KeyError, AttributeError, TypeError) as error:
        raise ConfigError(f"The manifest of {corpus.path} is damaged ({error!r}). See rsasim verify.") from error
    return folder


def _known(name: str, corpus: Corpus) -> str:
    if name not in corpus.conditions or safe_name(name) != name:
        raise ConfigError(f"The corpus has no condition {name}. {suggest(name, corpus.conditions)}")
    return name
