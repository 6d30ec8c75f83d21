"""Bring a claimed folder up to date with a run: reuse what is sound, render the rest, and list it all."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

from rsasim.core.records import (
    Row,
    RowCounts,
    RunRecord,
    Skip,
)
from rsasim.corpus.execute.cluster import Cluster
from rsasim.corpus.execute.executor import PackedOutcome, run_jobs
from rsasim.corpus.execute.worker import Renderer, RenderJob
from rsasim.corpus.options import Options
from rsasim.corpus.store.folder import Corpus, files_of, inside, remove_partial_files, withdraw_results
from rsasim.corpus.store.journal import Journal, entry_of
from rsasim.corpus.store.leftovers import has_other_readers, superseded_rows, unlisted_files
from rsasim.corpus.store.listings import MANIFEST, RESULTS, SKIPPED, check_listings, find_damage
from rsasim.corpus.store.record import outdated_conditions, read_record, write_record
from rsasim.errors import ConfigError, ItemError, RsasimError
from rsasim.io.files import write_lines
from rsasim.notices import notice, pluralize, progress_bar

_OF_EARLIER_SWEEPS: Final = ("models", "tasks", "results", "stopping")


def fill(
    renderer: Renderer,
    record: RunRecord,
    jobs: Callable[[], Iterable[RenderJob]],
    ids: Collection[str],
    options: Options,
    cluster: Cluster | None,
    known_skips: Sequence[Skip] = (),
    only: Sequence[RenderJob] | None = None,
) -> Corpus:
    """Do the jobs, and write the manifest and the record.

    A run may add items and conditions to a folder. It replaces or drops stored ones only with ``overwrite``.

    Args:
        jobs: Gives the jobs, each time it is called.
        ids: The source ids of the jobs.
        known_skips: Skips to list beside those that the jobs give.
        only: Jobs to do in place of them all, each for its own ``conditions``. The others keep their stored clips.
    """
    folder = renderer.folder
    has_lost_rows = MANIFEST in _clear_damage(folder, record, options.overwrite)
    journal = Journal(folder)
    try:
        _make_way(folder, journal, record, jobs(), ids, overwrite=options.overwrite, has_lost_rows=has_lost_rows)
        journal.add(map(entry_of, known_skips))
        todo, count = (jobs(), len(ids)) if only is None else (only, len(only))
        clips = count * len(renderer.conditions) - len(known_skips)
        clips = clips if only is None else sum(len(job.conditions or ()) for job in only)
        resumed = (dataclasses.replace(job, stored=journal.rows_of(job.item.id, job.conditions)) for job in todo)
        with contextlib.closing(run_jobs(renderer, resumed, count, options.workers, cluster)) as outcomes:
            _collect(folder, journal, outcomes, clips, options)
        if cluster is not None:
            # A cluster carries on when a worker dies, perhaps in the middle of a file.
            remove_partial_files(folder)
        rows, skips = journal.counts(skipped=False), journal.counts(skipped=True)
        reasons = collections.Counter(json.loads(line)["reason"] for line in journal.lines(skipped=True))
        write_lines(folder / MANIFEST, journal.lines(skipped=False))
        write_lines(folder / SKIPPED, journal.lines(skipped=True))
        counts = RowCounts(items=len(ids), rows=sum(rows.values()), skipped=sum(skips.values()))
        write_record(folder, {**record, "complete": True, "counts": counts})
    except BaseException:
        with contextlib.suppress(sqlite3.Error):
            journal.close()
        raise
    journal.discard()
    conditions = {name: bool(condition.pipeline) for name, condition in renderer.conditions.items()}
    report_skips(folder, conditions, rows, reasons, is_whole=options.shard is None)
    return Corpus(folder)


def _clear_damage(folder: Path, record: RunRecord, overwrite: bool) -> Collection[str]:
    """Remove damaged results, and name every damaged listing. Rows that a manifest has lost are not reused."""
    damage = find_damage(folder)
    stored = read_record(folder)
    if MANIFEST in damage and stored and outdated_conditions(stored, record) and not overwrite:
        # The manifest no longer tells which clips the new settings would replace.
        check_listings(folder, [MANIFEST])
    for name, cause in damage.items():
        notice(f"{folder / name} is damaged: {cause}. This run writes it again.")
    if results := damage.keys() & RESULTS:
        withdraw_results(folder)
        for name in results:
            (folder / name).unlink(missing_ok=True)
    return damage


def _make_way(
    folder: Path,
    journal: Journal,
    record: RunRecord,
    jobs: Iterable[RenderJob],
    ids: Collection[str],
    *,
    overwrite: bool,
    has_lost_rows: bool,
) -> None:
    stored = read_record(folder)
    outdated = outdated_conditions(stored, record) if stored else {}
    is_earlier = stored is not None and has_other_readers(stored, record)
    superseded = superseded_rows(journal, jobs, record, outdated) if is_earlier else {}
    dropped = [key for key in journal.row_keys() if key[1] in outdated or key[0] not in ids or key in superseded]
    unlisted = []
    if stored and (has_lost_rows or not stored["complete"]):
        unlisted = unlisted_files(folder, journal, stored, record, ids, outdated)
    unlisted_clips = [path for path in unlisted if path.parent.parent.name == "audio"]
    if (dropped or unlisted_clips) and not overwrite:
        conditions = [*(condition for _, condition in dropped), *(path.parent.name for path in unlisted_clips)]
        causes = [outdated[condition] for condition in conditions if condition in outdated]
        causes = list(dict.fromkeys([*causes, *superseded.values()]))
        if gone := {source_id for source_id, _ in dropped if source_id not in ids}:
            keys = "data, limit and shard" if "shard" in record else "data and limit"
            causes.append(f"{keys} leave out {pluralize(len(gone), 'stored item')}, such as {min(gone)}")
        if unlisted_clips:
            causes.append(f"the rows of some have been lost, such as that of {unlisted_clips[0].relative_to(folder)}")
        if stored and stored["complete"]:
            journal.discard()
        earlier_readers = "It was made by a version of rsasim that read some datasets and noise folders differently. "
        raise ConfigError(
            f"{folder} holds {pluralize(len(dropped) + len(unlisted_clips), 'clip')} that this run would replace or "
            f"drop: {'; '.join(causes[:3])}{'; and more' if len(causes) > 3 else ''}. "
            f"{earlier_readers if is_earlier else ''}Choose another out, or add overwrite=true."
        )
    if stored:
        changed = {name: old for name, old in stored["versions"].items() if record["versions"].get(name, old) != old}
        if changed:
            versions = ", ".join(f"{name} {old}" for name, old in changed.items())
            notice(f"Clips that {folder} already holds were made with {versions}.")
        if earlier := [*stored.get("earlier_versions", []), *([changed] if changed else [])]:
            record["earlier_versions"] = earlier
        for key in _OF_EARLIER_SWEEPS:
            if key in stored:
                record[key] = stored[key]
        if not stored["complete"]:
            remove_partial_files(folder)
    if dropped or unlisted_clips:
        (folder / MANIFEST).unlink(missing_ok=True)
        withdraw_results(folder)
        for path in unlisted:
            path.unlink(missing_ok=True)
        for source_id, condition in dropped:
            _remove_files(folder, journal.rows_of(source_id)[condition], keep=())
        for emptied in [*folder.glob("audio/*"), *folder.glob("stems/*"), folder / "stems"]:
            with contextlib.suppress(OSError):
                emptied.rmdir()
    journal.drop(dropped)
    write_record(folder, record)


def _collect(folder: Path, journal: Journal, outcomes: Iterator[PackedOutcome], total: int, options: Options) -> None:
    reused = replaced = 0
    changed = False
    with progress_bar("Rendering", total, show=options.progress) as bar:
        for outcome in outcomes:
            skips = [line for _, _, is_skip, line in outcome.entries if is_skip]
            if not changed and (outcome.replaced or len(outcome.entries) - len(skips) > outcome.reused):
                changed = True
                withdraw_results(folder)
            if outcome.replaced:
                (folder / MANIFEST).unlink(missing_ok=True)
                for row in outcome.replaced:
                    _remove_files(folder, row, keep=outcome.files)
            journal.add(outcome.entries)
            reused += outcome.reused
            replaced += len(outcome.replaced)
            for message in outcome.notices:
                notice(message)
            if skips and options.on_error == "fail":
                skip = json.loads(skips[0])
                raise ItemError(
                    f"{skip['source_id']} in {skip['condition']}: {skip['reason']}. "
                    "With on_error=skip the other items are kept."
                )
            bar.update(len(outcome.entries))
    if reused:
        notice(f"Reused {pluralize(reused, 'clip')} that {folder} already held.")
    if replaced:
        notice(f"Replaced {pluralize(replaced, 'stored clip')} whose source or files had changed.")


def _remove_files(folder: Path, row: Row, keep: Collection[str]) -> None:
    with contextlib.suppress(ItemError, LookupError, TypeError):
        for relative in files_of(row).keys() - keep:
            path = inside(folder, relative)
            if relative.startswith((f"audio/{row['condition']}/", f"stems/{row['condition']}/")):
                path.unlink(missing_ok=True)


def report_skips(
    folder: Path,
    conditions: Mapping[str, bool],
    rows: Mapping[str, int],
    reasons: collections.Counter[str],
    *,
    is_whole: bool = True,
) -> None:
    """Say what was skipped, and raise if that is all of a whole run. A shard may hold nothing but one bad item.

    Args:
        conditions: Whether each changes the audio.
        rows: How many rows each has, if any.
    """
    if not reasons:
        return
    summary = f"The commonest reason: {reasons.most_common(1)[0][0]}. See {folder / SKIPPED}"
    perturbed = [name for name, changes in conditions.items() if changes]
    if is_whole and not any(name in rows for name in perturbed or conditions):
        raise RsasimError(f"Every item was skipped. {summary}")
    notice(f"Skipped {reasons.total():,} of {pluralize(reasons.total() + sum(rows.values()), 'clip')}. {summary}")
    if empty := [name for name in conditions if name not in rows]:
        notice(f"No item is left in: {', '.join(empty)}.")
