"""Model calls, each made once: their outputs are kept by model, settings, prompt and audio."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rsasim.corpus.execute.cluster import Cluster
from rsasim.corpus.options import Options
from rsasim.errors import RsasimError
from rsasim.evaluation.dispatch import Dispatcher, Failure
from rsasim.evaluation.outputs import OUTPUTS, compact, entries_in, output_line, write_outputs
from rsasim.io.json import json_digest
from rsasim.models.description import code_digest
from rsasim.models.model import TRANSCRIBE, Model
from rsasim.models.queries import Answer, Query
from rsasim.models.refusals import AccountError
from rsasim.notices import notice, pluralize, progress_bar

_FAILURES_BEFORE_STOPPING = 25
_UNREACHABLE_BEFORE_STOPPING = 8


class Caller:
    """Calls models for one folder, whose ``outputs.jsonl`` takes each output as it comes. Failures are not kept.

    Args:
        also: Another run, whose outputs serve too.
        cluster: Where the models run, if not here.

    Attributes:
        early: The results of a trial by call. Each stands in for its call when the run comes to it.
        is_for_shard: Whether it sees only a part of the run's items.
        stops_at_a_failure: Whether one failed call ends the run.
    """

    def __init__(
        self, folder: Path, options: Options, also: Path | None = None, cluster: Cluster | None = None
    ) -> None:
        self.folder, self._path, self._options = folder, folder / OUTPUTS, options
        self.is_for_shard = options.shard is not None
        self.stops_at_a_failure = options.on_error == "fail"
        self._dispatcher = Dispatcher(options.device, cluster)
        self._probed: list[str] = []
        self._is_trial = False
        self.early: dict[str, str | Failure] = {}
        self._described: dict[int, tuple[Model, Mapping[str, object]]] = {}
        files = [(also or folder) / self._path.name, folder / "predictions.jsonl", self._path]
        self._outputs: dict[str, str] = {}
        self._failed_before: set[str] = set()
        self._working: set[str] = set()
        self._reused: collections.Counter[tuple[str, bool]] | None = None
        self._bar: tuple[str, tqdm[Any]] | None = None
        for call, output in itertools.chain.from_iterable(map(entries_in, dict.fromkeys(files))):
            if output is None:
                self._failed_before.add(call)
            else:
                self._outputs[call] = output
        self._had_outputs = bool(self._outputs)

    @property
    def last_error(self) -> BaseException | None:
        """What the trial's last failed call raised."""
        return next((result.error for result in reversed(self.early.values()) if isinstance(result, Failure)), None)

    @property
    def early_outputs(self) -> dict[str, str]:
        """The trial's results without its failures."""
        return {call: result for call, result in self.early.items() if isinstance(result, str)}

    @contextlib.contextmanager
    def trial(self) -> Iterator[None]:
        """While this lasts, results go to `early`. Nothing is written, and no failure stops anything."""
        self._is_trial = True
        try:
            yield
        finally:
            self._is_trial = False

    @contextlib.contextmanager
    def in_parts(self) -> Iterator[None]:
        """While this lasts, the asks count as one.

        The number of reused outputs is given once for each model. A model that has worked in one part is not given up
        on because a later part fails.
        """
        if self._reused is not None:
            yield
            return
        reused = self._reused = collections.Counter[tuple[str, bool]]()
        try:
            yield
        finally:
            self._reused = None
            self._working.clear()
        # In a new folder, an output is reused only because two clips of this run are alike.
        for (name, is_known_by_code), count in reused.items() if self._had_outputs else ():
            advice = " If it has changed in a way that its code does not show, set model.version or rename it."
            notice(f"Reused {pluralize(count, 'output')} of {name}.{advice if is_known_by_code else ''}")

    @contextlib.contextmanager
    def one_bar(self, name: str, clips: int) -> Iterator[None]:
        """While this lasts, one progress bar serves all that a model is asked."""
        with progress_bar(name, clips, show=self._options.progress) as bar:
            self._bar = name, bar
            try:
                yield
            finally:
                self._bar = None

    def forget_failures(self) -> None:
        """Have the trial's failed calls made again."""
        self.early = dict(self.early_outputs)

    def keep_early(self) -> None:
        """Write the trial's outputs, for a run that ends before it comes to them."""
        if self.early_outputs:
            self._outputs |= self.early_outputs
            self.tidy()

    def probe(self, name: str, model: Model, query: Query) -> tuple[str | None, list[str]]:
        """An output that is asked for quietly and whose failure stops nothing, and the calls that it takes."""
        self._probed = []
        return self.ask(name, model, [query], is_probe=True)[0].output, self._probed

    def ask(self, name: str, model: Model, queries: Sequence[Query], *, is_probe: bool = False) -> list[Answer]:
        """An answer to each query. A probe is made in silence, and its failure stops nothing."""
        if parts := model.part_models():
            return model.answer_with_parts(
                queries, lambda part, own: self.ask(f"{name}/{part}", parts[part], own, is_probe=is_probe)
            )
        calls = self._keys(name, model, queries)
        if self._is_trial:
            return self._ask_early(model, calls, queries)
        self._probed += calls if is_probe else ()
        # By length, so that a batch's transcripts end at about the same time.
        pairs = sorted(zip(calls, queries, strict=True), key=lambda pair: sum(s.duration_s for s in pair[1].sounds))
        pairs = [pair for pair in pairs if pair[0] not in self._outputs]
        # A few of middling length go first, or a model that fails on the shortest clips would seem to fail on all.
        needed = dict([*(pairs[len(pairs) * quarter // 4] for quarter in (1, 2, 3) if pairs), *pairs])
        with self.in_parts():
            assert self._reused is not None
            key = name, self.is_known_by_code(model)
            if (reused := len(set(calls)) - len(needed)) and not is_probe:
                self._reused[key] += reused
            errors = self._call(name, model, needed, is_known=key in self._reused, is_probe=is_probe) if needed else {}
        if self._bar and self._bar[0] == name:
            self._bar[1].update(len(calls) - len(needed))
        return [Answer(call, self._outputs.get(call), errors.get(call)) for call in calls]

    def missing(self, name: str, model: Model, queries: Sequence[Query]) -> int:
        """How many calls `ask` would make. A call whose input is an output that is not yet known is taken to be new."""
        needed: set[str] = set()

        def pretend(name: str, model: Model, queries: Sequence[Query]) -> list[Answer]:
            if parts := model.part_models():
                return model.answer_with_parts(queries, lambda part, own: pretend(f"{name}/{part}", parts[part], own))
            calls = self._keys(name, model, queries)
            needed.update(calls)
            return [Answer(call, self._outputs.get(call, call)) for call in calls]

        pretend(name, model, queries)
        return len(needed - self._outputs.keys())

    def tidy(self) -> None:
        """Put ``outputs.jsonl`` in order, so that a resumed run's equals an unbroken one's."""
        write_outputs(self.folder, self._outputs)

    def is_known_by_code(self, model: Model) -> bool:
        """Whether a model is described by a digest of its code, which may reach files and services unseen."""
        return "code" in self._description(model)

    def _description(self, model: Model) -> Mapping[str, object]:
        if id(model) not in self._described:
            self._described[id(model)] = model, model.describe()
        return self._described[id(model)][1]

    def _keys(self, name: str, model: Model, queries: Sequence[Query]) -> list[str]:
        # What a user's code reaches cannot be seen, so its name is all that tells two such models apart.
        who: list[object] = [name if self.is_known_by_code(model) else None, self._description(model)]
        # dtype=auto is another precision on a GPU than on a CPU.
        who += ["gpu"] if self._description(model).get("dtype") == "auto" and self._options.device != "cpu" else []
        prompts = [query.prompt if model.takes_prompt else TRANSCRIBE for query in queries]
        identities = {prompt: json_digest([*who, prompt]) for prompt in set(prompts)}
        # A description's digest covers only the code behind `answer`.
        has_own_scorer = self.is_known_by_code(model) and any(query.text is not None for query in queries)
        scorer = code_digest(model, type(model).log_likelihoods) if has_own_scorer else None
        keys = []
        for prompt, query in zip(prompts, queries, strict=True):
            likelihood = query.text is not None and {"likelihood": query.text, "code": scorer}
            playback = model.takes_playback and query.playback and {"playback": query.playback.sha256}
            optional = filter(
                None, [query.seed, query.language if model.takes_language else None, likelihood, playback]
            )
            keys.append(json_digest([identities[prompt], *(sound.sha256 for sound in query.sounds), *optional])[:32])
        return keys

    def _ask_early(self, model: Model, calls: Sequence[str], queries: Sequence[Query]) -> list[Answer]:
        needed = {call: query for call, query in zip(calls, queries, strict=True) if call not in self._outputs}
        self.early.update(self._results(model, {call: needed[call] for call in needed if call not in self.early}))
        results = [self.early[call] if call in self.early else self._outputs[call] for call in calls]
        return [
            Answer(call, None, result.reason) if isinstance(result, Failure) else Answer(call, result)
            for call, result in zip(calls, results, strict=True)
        ]

    def _results(self, model: Model, needed: Mapping[str, Query]) -> Generator[tuple[str, str | Failure], None, None]:
        rest = {call: query for call, query in needed.items() if call not in self.early}
        yield from ((call, self.early.pop(call)) for call in needed if call not in rest)
        try:
            yield from self._dispatcher.results(model, rest) if rest else ()
        except AccountError as error:
            raise AccountError(
                f"{error} What was finished is kept: put that right and run the same command again."
            ) from None

    def _call(
        self, name: str, model: Model, needed: Mapping[str, Query], *, is_known: bool, is_probe: bool
    ) -> dict[str, str]:
        errors: dict[str, str] = {}
        unreachable = 0
        show = self._options.progress and not is_probe
        shared = contextlib.nullcontext(self._bar[1]) if self._bar and self._bar[0] == name else None
        with (
            self._path.open("a", encoding="utf-8") as log,
            shared or progress_bar(name, len(needed), show=show, unit="call") as bar,
            contextlib.closing(self._results(model, needed)) as results,
        ):
            for call, result in results:
                bar.update()
                unreachable = unreachable + 1 if isinstance(result, Failure) and result.is_unreachable else 0
                if isinstance(result, str):
                    self._outputs[call] = compact(result)
                    self._working.add(name)
                    # The newline comes first, to end a line that a killed run left unfinished.
                    print("\n" + output_line(call, result), end="", file=log, flush=True)
                    continue
                errors[call] = result.reason
                if self.stops_at_a_failure:
                    where = next((sound.name for sound in needed[call].sounds), "a text")
                elif name not in self._working and (
                    len(errors.keys() - self._failed_before) == _FAILURES_BEFORE_STOPPING
                    or (len(errors) == len(needed) and not is_known and not self.is_for_shard)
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
                    ) from result.error
        return errors
