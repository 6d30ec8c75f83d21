"""Model calls, each made once: their outputs are kept by model, settings, prompt and audio."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from rsasim.audio import Audio, resample
from rsasim.corpus.options import Options
from rsasim.errors import ConfigError, RsasimError
from rsasim.files import Json, json_digest, json_line, write_lines
from rsasim.models.cascade import TRANSCRIBE, Cascade
from rsasim.models.function import Function
from rsasim.models.model import Model, Request
from rsasim.notices import counted, notice, progress_bar

_FAILURES_BEFORE_STOPPING = 25
_UNREACHABLE_BEFORE_STOPPING = 8


class Sound(NamedTuple):
    """Audio that is read only if a call needs it."""

    name: str
    sha256: str
    duration_s: float
    read: Callable[[], tuple[Audio, int]]


class Query(NamedTuple):
    """What one call is given."""

    prompt: str
    sounds: tuple[Sound, ...] = ()
    seed: int = 0


class Answer(NamedTuple):
    """An output or the reason that there is none, with the key that it is kept under and a cascade's transcript."""

    call: str | None
    output: str | None
    error: str | None = None
    transcript: str | None = None


class Caller:
    """Calls models for one folder, whose ``outputs.jsonl`` takes each output as it comes. Failures are not kept.

    Args:
        also: Another run, whose outputs serve too.
    """

    def __init__(self, folder: Path, options: Options, also: Path | None = None) -> None:
        self._path, self._options = folder / "outputs.jsonl", options
        self._described: dict[int, tuple[Model, Json]] = {}
        files = [(also or folder) / self._path.name, folder / "predictions.jsonl", self._path]
        self._outputs: dict[str, str] = {}
        self._failed_before: set[str] = set()
        for call, output in itertools.chain.from_iterable(map(_entries, dict.fromkeys(files))):
            if output is None:
                self._failed_before.add(call)
            else:
                self._outputs[call] = output

    def ask(self, name: str, model: Model, queries: Sequence[Query], *, is_probe: bool = False) -> list[Answer]:
        """An answer to each query. A probe is made in silence, and its failure stops nothing."""
        if isinstance(model, Cascade):
            return self._ask_cascade(name, model, queries, is_probe)
        calls = self._keys(name, model, queries)
        # By length, so that a batch's transcripts end at about the same time.
        pairs = sorted(zip(calls, queries, strict=True), key=lambda pair: sum(s.duration_s for s in pair[1].sounds))
        pairs = [pair for pair in pairs if pair[0] not in self._outputs]
        # A few of middling length go first, or a model that fails on the shortest clips would seem to fail on all.
        needed = dict([*(pairs[len(pairs) * quarter // 4] for quarter in (1, 2, 3) if pairs), *pairs])
        if (reused := len(set(calls)) - len(needed)) and not is_probe:
            advice = " If it has changed in a way that its code does not show, set model.version or rename it."
            notice(f"Reused {counted(reused, 'output')} of {name}.{advice if isinstance(model, Function) else ''}")
        errors = self._call(name, model, needed, is_known=reused > 0, is_probe=is_probe) if needed else {}
        return [Answer(call, self._outputs.get(call), errors.get(call)) for call in calls]

    def missing(self, name: str, model: Model, queries: Sequence[Query]) -> int:
        """How many calls `ask` would make. A cascade's whose transcript is not yet known are taken to be new."""
        if not isinstance(model, Cascade):
            return len(set(self._keys(name, model, queries)) - self._outputs.keys())
        heard = [self._keys(f"{name}/recognizer", model.recognizer, _transcribing([query])) for query in queries]
        known = [
            Query(model.prompt_for(query.prompt, [self._outputs[call] for call in calls]), seed=query.seed)
            for query, calls in zip(queries, heard, strict=True)
            if all(call in self._outputs for call in calls)
        ]
        first = self.missing(f"{name}/recognizer", model.recognizer, _transcribing(queries))
        return first + len(queries) - len(known) + self.missing(f"{name}/llm", model.llm, known)

    def tidy(self) -> None:
        """Put ``outputs.jsonl`` in order, so that a resumed run's equals an unbroken one's."""
        write_lines(self._path, (json_line({"call": c, "output": o}) for c, o in sorted(self._outputs.items())))

    def _keys(self, name: str, model: Model, queries: Sequence[Query]) -> list[str]:
        if id(model) not in self._described:
            self._described[id(model)] = model, model.describe()
        # What a function reaches cannot be seen, so its name is all that tells two such models apart.
        who = [name if isinstance(model, Function) else None, self._described[id(model)][1]]
        prompts = [query.prompt if model.takes_prompt else TRANSCRIBE for query in queries]
        identities = {prompt: json_digest([*who, prompt]) for prompt in set(prompts)}
        return [
            json_digest([identities[prompt], *(s.sha256 for s in query.sounds), *filter(None, [query.seed])])[:32]
            for prompt, query in zip(prompts, queries, strict=True)
        ]

    def _ask_cascade(self, name: str, model: Cascade, queries: Sequence[Query], is_probe: bool) -> list[Answer]:
        answers = iter(self.ask(f"{name}/recognizer", model.recognizer, _transcribing(queries), is_probe=is_probe))
        model.recognizer.release()
        heard = [[next(answers) for _ in query.sounds] for query in queries]
        errors = [next((answer.error for answer in own if answer.output is None), None) for own in heard]
        texts = [[answer.output or "" for answer in own] for own in heard]
        read = [
            Query(model.prompt_for(query.prompt, own), seed=query.seed)
            for query, own, error in zip(queries, texts, errors, strict=True)
            if error is None
        ]
        replies = iter(self.ask(f"{name}/llm", model.llm, read, is_probe=is_probe))
        return [
            Answer(None, None, error) if error else next(replies)._replace(transcript="\n".join(own))
            for own, error in zip(texts, errors, strict=True)
        ]

    def _call(
        self, name: str, model: Model, needed: Mapping[str, Query], *, is_known: bool, is_probe: bool
    ) -> dict[str, str]:
        errors: dict[str, str] = {}
        has_worked, unreachable = False, 0
        with (
            self._path.open("a", encoding="utf-8") as log,
            progress_bar(name, len(needed), show=self._options.progress and not is_probe, unit="call") as bar,
            contextlib.closing(_results(model, needed, self._options.device)) as results,
        ):
            for call, result in results:
                bar.update()
                unreachable = unreachable + 1 if isinstance(result, ConnectionError) else 0
                if isinstance(result, str):
                    self._outputs[call], has_worked = result, True
                    # The newline comes first, to end a line that a killed run left unfinished.
                    print("\n" + json_line({"call": call, "output": result}), end="", file=log, flush=True)
                    continue
                errors[call] = f"{type(result).__name__}: {result}"
                if self._options.on_error == "fail":
                    where = next((sound.name for sound in needed[call].sounds), "a text")
                elif not has_worked and (
                    len(errors.keys() - self._failed_before) == _FAILURES_BEFORE_STOPPING
                    or (len(errors) == len(needed) and not is_known)
                ):
                    where = "every clip tried"
                elif unreachable == _UNREACHABLE_BEFORE_STOPPING:
                    where = f"{unreachable} calls in a row"
                else:
                    continue
                if not is_probe:
                    raise RsasimError(
                        f"{name} failed on {where} ({errors[call]}). "
                        "What was finished is kept: put the model right and run the same command again."
                    ) from result
        return errors


def _transcribing(queries: Sequence[Query]) -> list[Query]:
    return [Query(TRANSCRIBE, (sound,)) for query in queries for sound in query.sounds]


def _entries(path: Path) -> Iterator[tuple[str, str | None]]:
    """The calls and outputs in the whole lines of a file that a killed run may have left."""
    with path.open("rb") if path.is_file() else contextlib.nullcontext(()) as lines:
        for line in lines:
            with contextlib.suppress(ValueError, LookupError, TypeError):
                if isinstance((entry := json.loads(line))["output"], str | None) and isinstance(entry["call"], str):
                    yield entry["call"], entry["output"]


def _results(
    model: Model, needed: Mapping[str, Query], device: str
) -> Generator[tuple[str, str | BaseException], None, None]:
    """Each call's result as it comes. No more calls are under way than the model allows, and closing starts none."""
    calls = list(needed)
    batches = (calls[start : start + model.batch_size] for start in range(0, len(calls), model.batch_size))

    def answered(batch: list[str]) -> list[tuple[str, str | BaseException]]:
        return list(zip(batch, _answers(model, [needed[call] for call in batch], device), strict=True))

    if model.concurrency == 1:
        yield from itertools.chain.from_iterable(map(answered, batches))
        return
    pool = ThreadPoolExecutor(model.concurrency)
    try:
        running = {pool.submit(answered, batch) for batch in itertools.islice(batches, model.concurrency)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from itertools.chain.from_iterable(future.result() for future in done)
            running |= {pool.submit(answered, batch) for batch in itertools.islice(batches, len(done))}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _answers(model: Model, queries: Sequence[Query], device: str) -> list[str | BaseException]:
    try:
        return list(model.answer([_request(query) for query in queries], device))
    except ConfigError:
        raise
    except (Exception, SystemExit) as error:
        if len(queries) == 1:
            return [error]
    # One at a time, so that one bad clip or too large a batch does not take the others with it.
    return [answer for query in queries for answer in _answers(model, [query], device)]


def _request(query: Query) -> Request:
    if not query.sounds:
        return Request.of_text(query.prompt, query.seed)
    (audio, rate), *more = (sound.read() for sound in query.sounds)
    return Request(audio, rate, query.prompt, tuple(resample(*other, rate) for other in more), query.seed)
