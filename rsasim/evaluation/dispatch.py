"""Model calls carried out: here, in threads for a served model, or on a cluster."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from rsasim.corpus.execute.cluster import Cluster
from rsasim.corpus.store.record import differences
from rsasim.dsp.audio import resample
from rsasim.errors import ConfigError, RsasimError
from rsasim.models.model import Model, Output, Request, Vector, as_output, too_long
from rsasim.models.queries import Query
from rsasim.models.refusals import AccountError
from rsasim.notices import pluralize

_LONGEST_REASON = 1000
_LIKELIHOOD_DECIMALS = 4


class Failure(NamedTuple):
    """Why a call has no output. The error itself stays in its process, as not every one can be pickled."""

    reason: str
    is_unreachable: bool
    error: BaseException | None


_Batch: TypeAlias = Sequence[tuple[str, Query]]
_Results: TypeAlias = list[tuple[str, str | Failure]]


class Dispatcher:
    """Gives models their batches, which are the same wherever they are answered."""

    def __init__(self, device: str, cluster: Cluster | None) -> None:
        self._device, self._cluster = device, cluster
        self._shared: dict[int, tuple[Model, Callable[[Iterable[_Batch]], Generator[_Results, None, None]]]] = {}

    def results(self, model: Model, needed: Mapping[str, Query]) -> Generator[tuple[str, str | Failure], None, None]:
        """Each call's result as it comes. No more are under way than the model allows, and closing starts none.

        The queries are of one kind: all ask for answers, or all for likelihoods.
        """
        pairs = list(needed.items())
        batches = (pairs[start : start + model.batch_size] for start in range(0, len(pairs), model.batch_size))
        if model.concurrency > 1:
            results = _in_threads(model, batches, self._device)
        # A served model's limit on calls holds only if one process makes them, and its key stays on this machine.
        elif self._cluster is None or model.calls_a_server:
            results = (_answered(model, batch, self._device) for batch in batches)
        else:
            if id(model) not in self._shared:
                model.release()
                expected = model.describe() if model.can_be_checked_on_a_worker() else None
                remote = _Remote(_WorkingFolder(), model, self._device, expected)
                self._shared[id(model)] = model, self._cluster.share(remote, "model")
            results = self._shared[id(model)][1](batches)
        with contextlib.closing(results):
            yield from itertools.chain.from_iterable(results)


class _WorkingFolder:
    """When it is unpickled, a worker begins to look for modules in the folder in which the run was started."""

    def __reduce__(self) -> tuple[Callable[[str], None], tuple[str]]:
        return _look_in, (str(Path.cwd()),)


def _look_in(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)


@dataclasses.dataclass
class _Remote:
    """A model on a worker, which first checks that its own copy of the weights is the one in the record."""

    # It comes first, since the model's class may be in a module there.
    home: _WorkingFolder
    model: Model
    device: str
    expected: Mapping[str, object] | None

    def __call__(self, batch: _Batch) -> _Results:
        if self.expected is not None and (found := differences(self.expected, self.model.describe())):
            raise ConfigError(
                f"A Dask worker has another model than this machine: {found[0]}. Give both the same copy of it."
            )
        self.expected = None
        results = _answered(self.model, batch, self.device)
        return [(call, result if isinstance(result, str) else result._replace(error=None)) for call, result in results]


def _in_threads(model: Model, batches: Iterator[_Batch], device: str) -> Generator[_Results, None, None]:
    pool = ThreadPoolExecutor(model.concurrency)
    try:
        running = {pool.submit(_answered, model, b, device) for b in itertools.islice(batches, model.concurrency)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            if any(isinstance(future.exception(), RsasimError) for future in done):
                # The calls under way are paid for, so their outputs come before the error that ends the run.
                done |= wait(running).done
            yield from (future.result() for future in sorted(done, key=lambda future: future.exception() is not None))
            running |= {pool.submit(_answered, model, b, device) for b in itertools.islice(batches, len(done))}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _answered(model: Model, batch: _Batch, device: str) -> _Results:
    try:
        requests = [_request(query, model) for _, query in batch]
        if texts := [query.text for _, query in batch if query.text is not None]:
            values = _one_for_each(model, "log_likelihoods", model.log_likelihoods(requests, texts, device), len(batch))
            return [(call, _likelihood(value)) for (call, _), value in zip(batch, values, strict=True)]
        outputs = _one_for_each(model, "answer", model.answer(requests, device), len(batch))
        return [(call, _checked(output, query)) for (call, query), output in zip(batch, outputs, strict=True)]
    except (ConfigError, AccountError, KeyboardInterrupt):
        raise
    # Not only Exception: a model may call sys.exit, or let asyncio's CancelledError out.
    except BaseException as error:
        if len(batch) == 1:
            reason = f"{type(error).__name__}: {error}".removesuffix(": ")[:_LONGEST_REASON]
            return [(batch[0][0], Failure(reason, isinstance(error, ConnectionError), error))]
    # One at a time, so that one bad clip or too large a batch does not take the others with it.
    return [result for pair in batch for result in _answered(model, [pair], device)]


def _one_for_each(model: Model, method: str, outputs: object, count: int) -> list[object]:
    listed = list(outputs) if isinstance(outputs, Iterable) and not isinstance(outputs, (str, Mapping)) else None
    if listed is None or len(listed) != count:
        returned = type(outputs).__name__ if listed is None else pluralize(len(listed), "output")
        raise ConfigError(
            f"{type(model).__name__}.{method} returned {returned} for {pluralize(count, 'request')}. "
            "It must return a list with one output for each request, in their order."
        )
    return listed


def _checked(returned: object, query: Query) -> str | Failure:
    output = as_output(returned, "model")
    reason = too_long(output)
    if isinstance(output, Vector) and not query.allows_vector:
        reason = "the model returned an array of numbers, not text; if they are token ids, decode them"
    return output if reason is None else Failure(reason, False, None)


def _likelihood(returned: Any) -> Output:
    """A text that is impossible has no likelihood, like one that cannot be scored."""
    value = None if returned is None else round(float(returned), _LIKELIHOOD_DECIMALS)
    if value is not None and not value <= 0:
        raise ValueError(f"a log-likelihood is at most 0, and the model gave {value:g}; if it is a loss, negate it")
    return Output("", log_likelihood=None if value == -math.inf else value)


def _request(query: Query, model: Model) -> Request:
    if not query.sounds:
        return Request.of_text(query.prompt, query.seed)
    (audio, rate), *more = (sound.read() for sound in query.sounds)
    others = tuple(resample(*other, rate) for other in more)
    playback = query.playback.read()[0] if query.playback and model.takes_playback else None
    return Request(audio, rate, query.prompt, others, query.seed, query.language, playback)
