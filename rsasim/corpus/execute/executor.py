"""Render jobs done in this process, in a pool of them, or on a cluster."""

from __future__ import annotations

import contextlib
import functools
import itertools
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from typing import NamedTuple

from rsasim.core.records import Row
from rsasim.corpus.execute.cluster import Cluster
from rsasim.corpus.execute.worker import Outcome, Renderer, RenderJob
from rsasim.corpus.store.folder import files_of
from rsasim.corpus.store.journal import Entry, entry_of
from rsasim.errors import RsasimError
from rsasim.io.spool import batched

# A worker takes as long to start as this many clips take to render.
_CLIPS_WORTH_A_WORKER = 150
# A speech stage or a denoiser takes far longer than a scene, and so does loading its models.
_MODEL_EFFORT = 5
# Handing over a chunk of jobs costs a fraction of one clip's rendering in a pool, and several times that on a cluster.
_CLIPS_IN_A_CHUNK, _CLIPS_IN_A_DASK_CHUNK = 16, 64
# With fewer, the workers would wait long for whichever has the last one.
_LEAST_CHUNKS_EACH = 16
# Each process takes its own share of the GPU's memory.
_WORKERS_ON_A_GPU = 4
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_renderer: Renderer


class PackedOutcome(NamedTuple):
    """A job's outcome with its rows as JSON, so that the one process which collects them has little to do.

    Attributes:
        reused: How many of the rows were already there.
        replaced: Stored rows that could not be used after all.
        files: The files of its rows, where it has replaced any.
    """

    entries: list[Entry]
    reused: int
    replaced: list[Row]
    files: list[str]
    notices: list[str]


def run_jobs(
    renderer: Renderer, jobs: Iterable[RenderJob], count: int, workers: int | None, cluster: Cluster | None
) -> Generator[PackedOutcome, None, None]:
    """Yield what became of each of ``count`` jobs as it is ready. Few are taken ahead, and closing stops the work.

    Args:
        workers: How many processes to use without a cluster; by default one for each core that there is work for.
    """
    pipelines = [condition.pipeline for condition in renderer.conditions.values()]
    effort = sum(1 if all(each.kind_of(slot).renders_quickly for slot in each) else _MODEL_EFFORT for each in pipelines)

    def chunks(clips: int, among: int) -> Iterator[list[RenderJob]]:
        size = min(clips // effort, count // (among * _LEAST_CHUNKS_EACH))
        return batched(jobs, max(size // renderer.batch_size, 1) * renderer.batch_size)

    if workers is None:
        most = count * effort // _CLIPS_WORTH_A_WORKER
        workers = _cores(most if renderer.backend.device == "cpu" else min(most, _WORKERS_ON_A_GPU))
    if cluster is not None:
        mapped = cluster.share(functools.partial(_rendered, renderer), "stage")
        results = mapped(chunks(_CLIPS_IN_A_DASK_CHUNK, max(cluster.workers(), 1)))
    elif (workers := min(workers, count)) > 1:
        results = _in_pool(renderer, chunks(_CLIPS_IN_A_CHUNK, workers), workers)
    else:
        results = (_rendered(renderer, chunk) for chunk in batched(jobs, renderer.batch_size))
    with contextlib.closing(results):
        yield from itertools.chain.from_iterable(results)


def _cores(most: int) -> int:
    if most <= 1:
        return 1
    import loky

    return int(min(loky.cpu_count(), most))


def _rendered(renderer: Renderer, chunk: Sequence[RenderJob]) -> list[PackedOutcome]:
    return [_packed(outcome) for batch in batched(chunk, renderer.batch_size) for outcome in renderer.many(batch)]


def _packed(outcome: Outcome) -> PackedOutcome:
    replaced = [row for name, row in outcome.job.stored.items() if name not in outcome.kept]
    files = [path for row in outcome.rows if replaced for path in files_of(row)]
    entries = [*map(entry_of, outcome.rows), *map(entry_of, outcome.skips)]
    return PackedOutcome(entries, len(outcome.kept), replaced, files, outcome.notices)


def _in_pool(
    renderer: Renderer, chunks: Iterator[list[RenderJob]], workers: int
) -> Generator[list[PackedOutcome], None, None]:
    import loky

    # loky's workers neither fork a process that has threads nor import the user's script again.
    pool = loky.ProcessPoolExecutor(workers, initializer=_start, initargs=(renderer, os.getpid()), env=_ONE_THREAD)
    finished = False
    try:
        running = {pool.submit(_render_in_worker, chunk) for chunk in itertools.islice(chunks, 3 * workers)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
            running |= {pool.submit(_render_in_worker, chunk) for chunk in itertools.islice(chunks, len(done))}
        finished = True
    except BrokenExecutor as error:
        raise RsasimError(
            "A worker process died, perhaps for lack of memory. What was finished is kept: "
            "run the same command again, with fewer workers if it recurs."
        ) from error
    finally:
        pool.shutdown(kill_workers=not finished)


def _start(renderer: Renderer, parent: int) -> None:
    global _renderer
    _renderer = renderer
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A killed parent cannot stop its workers, which would go on writing into a folder that nobody holds."""
    process = multiprocessing.parent_process()
    if process is not None and process.sentinel is not None:
        # On Windows an orphan keeps its parent's id. There, and only there, loky gives it a handle to wait on.
        process.join()
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
    os._exit(1)


def _render_in_worker(chunk: Sequence[RenderJob]) -> list[PackedOutcome]:
    return _rendered(_renderer, chunk)
