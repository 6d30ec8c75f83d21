"""A run's shards as the one folder that it would have made unsharded."""

from __future__ import annotations

import collections
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rsasim.core.records import RunRecord
from rsasim.core.settings import flag
from rsasim.corpus.merge_shards import Shard, check_target, find_shards, join_corpora, joined_record
from rsasim.corpus.store.fill import report_skips
from rsasim.corpus.store.folder import Corpus, claimed, output_path
from rsasim.corpus.store.journal import order_of
from rsasim.corpus.store.record import counts_of, write_record
from rsasim.errors import ConfigError, RsasimError
from rsasim.evaluation.outputs import outputs_in, write_outputs
from rsasim.evaluation.predict import items_in
from rsasim.evaluation.silence_probes import merge_silence_probes
from rsasim.io.files import write_lines
from rsasim.io.json import json_line, read_records
from rsasim.io.paths import PathLike
from rsasim.io.spool import Spool
from rsasim.notices import forget_notices
from rsasim.runs.finish import check_not_empty, write_results
from rsasim.runs.run import Run
from rsasim.tasks.records import Prediction


def merge(
    shards: PathLike | Corpus | Run | Iterable[PathLike | Corpus | Run], *, out: PathLike, progress: bool = True
) -> Corpus | Run:
    """Join the shards of a `generate` or a `sweep` into the folder that one run would have written.

    No model is called, and the shards are not changed. If a merge is stopped, the same call finishes it.

    Args:
        shards: All the shards of the run. Give a list of their folders, the one folder that holds them, or a list of
            what each shard's call returned.
        out: A new or empty folder. If it is on the shards' file system, the audio is hard-linked and takes no more
            disk space. Otherwise the audio is copied.
        progress: Whether to show a progress bar on stderr.

    Returns:
        A `Corpus` for the shards of a `generate`. For the shards of a `sweep` it is a `Run`, with scores and a report.

    Raises:
        ConfigError: If a shard is missing, is given twice, is unfinished or belongs to another run.

    Example:
        >>> import rsasim as rs
        >>> weather = rs.Pipeline(scene=rs.Scene.preset("weather"), mix=rs.Mix(snr_db=5))
        >>> for index in range(2):
        ...     _ = rs.generate(rs.load(limit=3), weather, shard=(index, 2), out=f"shards/{index}", progress=False)
        >>> len(rs.merge("shards", out="corpus", progress=False))
        3
    """
    forget_notices()
    flag("progress", progress)
    is_one = isinstance(shards, (str, os.PathLike, Corpus, Run)) or not isinstance(shards, Iterable)
    given: list[object] = [shards] if is_one else list(shards)  # type: ignore[arg-type]
    found = find_shards([one.path if isinstance(one, (Corpus, Run)) else one for one in given])
    folder, record = output_path(out), joined_record(found)
    check_target(folder, found, record)
    with claimed(folder):
        join_corpora(folder, found, record, progress=progress)
        predictions = _join_predictions(folder, found, record) if found[0].is_sweep else None
        write_record(folder, record)
        corpus = Corpus(folder)
        if counts_of(record)["skipped"]:
            reasons = collections.Counter(skip["reason"] for skip in corpus.skipped)
            conditions = {condition["name"]: bool(condition["stages"]) for condition in record["conditions"]}
            report_skips(folder, conditions, collections.Counter(row["condition"] for row in corpus), reasons)
        if predictions is None:
            return corpus
        if record["models"]:
            check_not_empty(folder, predictions)
        _check_answered(predictions)
        return write_results(folder, record, predictions, items_in(corpus))


def _join_predictions(folder: Path, shards: Sequence[Shard], record: RunRecord) -> Spool[Prediction]:
    """Write the outputs and predictions in a single run's order. Each has its counts, so no task is needed."""
    models, tasks, conditions = (
        {name: place for place, name in enumerate(names)}
        for names in (record["models"], record["tasks"], [condition["name"] for condition in record["conditions"]])
    )

    def place_of(row: Prediction) -> tuple[int, int, int, bytes]:
        return models[row["model"]], tasks[row["task"]], conditions[row["condition"]], order_of(row)[1]

    def rows_in(path: Path) -> Iterator[Prediction]:
        try:
            for row in read_records(path, Prediction):
                # A row that has no place must fail here, where its file is known.
                place_of(row)
                yield row
        except KeyError as error:
            raise ConfigError(f"{path} is damaged at {error}. Remove it, and run that shard again.") from None

    ordered = Spool(row for shard in shards for row in rows_in(shard.path / "predictions.jsonl")).sorted_by(place_of)
    needless: set[str] = set()
    predictions = Spool(merge_silence_probes(ordered, needless))
    outputs = {call: output for shard in shards for call, output in outputs_in(shard.path).items()}
    for call in needless:
        outputs.pop(call, None)
    write_outputs(folder, outputs)
    write_lines(folder / "predictions.jsonl", map(json_line, predictions))
    return predictions


def _check_answered(predictions: Sequence[Prediction]) -> None:
    """A shard may be too small to tell a broken model from a few bad clips, so that is told here."""
    for model, own in itertools.groupby(predictions, lambda row: row["model"]):
        first = next(own)
        if all(row["output"] is None for row in itertools.chain([first], own)):
            raise RsasimError(
                f"{model} failed on every clip tried ({first['error']}). Put it right, and run the shards again."
            )
