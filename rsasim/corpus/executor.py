"""Tasks done in this process or in a pool of them."""

from __future__ import annotations

import itertools
import os
import signal
import threading
import time
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait

import loky

from rsasim.corpus.worker import Outcome, Renderer, Task
from rsasim.errors import RsasimError
from rsasim.pipeline import Pipeline
from rsasim.stages.build import GROUP_STAGES

# A worker takes as long to start as this many clips take to render.
_CLIPS_WORTH_A_WORKER = 150
# A speech stage or a denoiser takes far longer than a scene, and so does loading its models.
_MODEL_EFFORT = 5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_renderer: Renderer


def worker_count(workers: int | None, items: int, pipelines: Iterable[Pipeline]) -> int:
    """How many processes to use: as asked, or else one for each available core that there is work for."""
    if workers is None:
        effort = sum(_MODEL_EFFORT if GROUP_STAGES.keys() & pipeline.keys() else 1 for pipeline in pipelines)
        workers = min(loky.cpu_count(), items * effort // _CLIPS_WORTH_A_WORKER)
    return max(1, min(workers, items))


def run_tasks(renderer: Renderer, tasks: Iterable[Task], workers: int) -> Generator[Outcome, None, None]:
    """Yield each task's outcome as it is ready. Only a few tasks are taken ahead, and closing stops the workers."""
    if workers == 1:
        yield from map(renderer, tasks)
        return
    # loky's workers neither fork a process that has threads nor import the user's script again.
    pool = loky.ProcessPoolExecutor(workers, initializer=_start, initargs=(renderer, os.getpid()), env=_ONE_THREAD)
    waiting = iter(tasks)
    finished = False
    try:
        running = {pool.submit(_do, task) for task in itertools.islice(waiting, 3 * workers)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
            running |= {pool.submit(_do, task) for task in itertools.islice(waiting, len(done))}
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
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def _do(task: Task) -> Outcome:
    return _renderer(task)
