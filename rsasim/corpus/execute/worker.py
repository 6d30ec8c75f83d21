"""The work on one item, in whichever process does it: every condition rendered and written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rsasim.conditions.condition import Condition
from rsasim.core.clip import Clip
from rsasim.core.keys import Key
from rsasim.core.records import (
    Row,
    Skip,
)
from rsasim.core.walk import render_many, render_steps
from rsasim.core.workspace import Workspace
from rsasim.corpus.signal_metrics import lacks_metrics, with_metrics
from rsasim.corpus.store.folder import files_of, inside
from rsasim.corpus.store.rows import write_clip
from rsasim.datasets.items import Item
from rsasim.dsp.backend import Backend
from rsasim.errors import ItemError
from rsasim.io.decoding import accepting_cut_files
from rsasim.io.files import file_digest
from rsasim.notices import collected_notices, notice

_GPU_BATCH = 16
_BATCH_SAMPLES = 1 << 22


@dataclass(frozen=True)
class RenderJob:
    """One item to render.

    Attributes:
        name: The name of its files.
        stored: Its rows from an earlier run into this folder, by condition.
        recorded: For a replay, the rows whose plans are to be carried out again, by condition.
        conditions: The conditions to render, if not all.
    """

    item: Item
    name: str
    stored: Mapping[str, Row] = field(default_factory=dict)
    recorded: Mapping[str, Row] | None = None
    conditions: Sequence[str] | None = None


@dataclass
class Outcome:
    """What becomes of a job. It is filled in as the job is done.

    Attributes:
        kept: The stored rows that are sound.
        missing: The conditions to render.
        skips: One for each condition that has no row.
    """

    job: RenderJob
    digest: str
    kept: dict[str, Row]
    missing: list[str] = field(default_factory=list)
    made: dict[str, Row] = field(default_factory=dict)
    skips: list[Skip] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        """The rows that were kept or made."""
        return list((self.kept | self.made).values())

    def fail(self, names: Sequence[str], error: ItemError) -> None:
        """Skip those of some conditions whose rows are not kept."""
        lacking = (name for name in names if name not in self.kept)
        self.skips += [Skip(source_id=self.job.item.id, condition=name, reason=str(error)) for name in lacking]


@dataclass(frozen=True)
class Renderer:
    """What is the same for every item of a run."""

    folder: Path
    conditions: Mapping[str, Condition]
    seed: int
    sample_rate: int
    format: str
    stems: bool
    backend: Backend
    signal_metrics: Sequence[str] = ()

    @property
    def batch_size(self) -> int:
        """How many jobs `many` gains from having at once."""
        return 1 if self.backend.device == "cpu" else _GPU_BATCH

    def many(self, jobs: Sequence[RenderJob]) -> list[Outcome]:
        """Do some jobs. An item's files do not depend on the others."""
        is_replay = any(job.recorded is not None for job in jobs)
        with collected_notices() as notices, accepting_cut_files(is_replay):
            outcomes = [self._begin(job) for job in jobs]
            for batch in self._batches([outcome for outcome in outcomes if outcome.missing]):
                self._make(batch)
                del batch
        outcomes[0].notices = list(dict.fromkeys(notices))
        return outcomes

    def _begin(self, job: RenderJob) -> Outcome:
        wanted = list(job.conditions or (self.conditions if job.recorded is None else job.recorded))
        try:
            digest = job.item.digest()
        except ItemError as error:
            # A source that cannot be reached has not changed, and what was made of it may be the only copy.
            outcome = Outcome(job, "", self._reusable(job, None))
            if outcome.kept:
                notice(f"The stored clips of {job.item.id} are kept unchecked, as its source cannot be read: {error}.")
            outcome.fail(wanted, error)
            return outcome
        kept = self._reusable(job, digest)
        missing = [name for name in wanted if name not in kept or lacks_metrics(kept[name], self.signal_metrics)]
        return Outcome(job, digest, kept, missing)

    def _reusable(self, job: RenderJob, source_digest: str | None) -> dict[str, Row]:
        """The stored rows that were made from this source, and whose files are as they were written."""

        def is_intact(name: str, row: Row) -> bool:
            try:
                return (
                    source_digest in (None, row["source_digest"])
                    and (job.recorded is None or job.recorded[name]["steps"] == row["steps"])
                    and Path(row["audio_filepath"]).stem == job.name
                    and all(file_digest(inside(self.folder, path)) == sha for path, sha in files_of(row).items())
                )
            except (OSError, ItemError, LookupError, TypeError):
                return False

        intact = {name: row for name, row in job.stored.items() if is_intact(name, row)}
        return {name: {**row, "params": self.conditions[name].params} for name, row in intact.items()}

    def _batches(self, outcomes: Sequence[Outcome]) -> Iterator[list[tuple[Outcome, Clip]]]:
        """Runs of items that lack the same conditions, with their audio, as many as are worth holding."""
        batch: list[tuple[Outcome, Clip]] = []
        for outcome in outcomes:
            if batch and outcome.missing != batch[0][0].missing:
                yield batch
                batch = []
            try:
                batch.append((outcome, self._load(outcome)))
            except ItemError as error:
                outcome.fail(outcome.missing, error)
            if len(batch) == self.batch_size or sum(len(clip.audio) for _, clip in batch) > _BATCH_SAMPLES:
                yield batch
                batch = []
        if batch:
            yield batch

    def _load(self, outcome: Outcome) -> Clip:
        recorded = outcome.job.recorded
        if recorded is not None and any(recorded[name]["source_digest"] != outcome.digest for name in outcome.missing):
            raise ItemError("its audio, transcript or metadata has changed since the corpus was made")
        return outcome.job.item.load(self.sample_rate)

    def _make(self, batch: Sequence[tuple[Outcome, Clip]]) -> None:
        """New rows. A clip that is kept is rendered only for the stem that its file is measured against."""
        for place, name, result in self._render(batch):
            outcome = batch[place][0]
            try:
                if isinstance(result, ItemError):
                    outcome.fail([name], result)
                else:
                    row = outcome.kept.get(name) or self._write(outcome, self.conditions[name], result)
                    pipeline = self.conditions[name].pipeline
                    outcome.made[name] = with_metrics(self.folder, row, result, pipeline, self.signal_metrics)
            except ItemError as error:
                outcome.fail([name], error)
            del result

    def _render(self, batch: Sequence[tuple[Outcome, Clip]]) -> Iterator[tuple[int, str, Clip | ItemError]]:
        first = batch[0][0]
        pipelines = {name: self.conditions[name].pipeline for name in first.missing}
        if first.job.recorded is None:
            yield from render_many([(clip, Key(self.seed, clip.id)) for _, clip in batch], pipelines, self.backend)
            return
        for place, (outcome, clip) in enumerate(batch):
            workspace, recorded = Workspace(self.backend), outcome.job.recorded or {}
            for name, pipeline in pipelines.items():
                try:
                    yield place, name, render_steps(clip, pipeline, recorded[name]["steps"], workspace)
                except ItemError as error:
                    yield place, name, error

    def _write(self, outcome: Outcome, condition: Condition, clip: Clip) -> Row:
        # A replay gives every row of its corpus again, whatever would be skipped today.
        for stage in condition.pipeline.as_rendered(clip).values() if outcome.job.recorded is None else ():
            stage.check_result(clip, condition.name, condition.params)
        name = outcome.job.name
        return write_clip(self.folder, clip, condition, name, outcome.digest, format=self.format, stems=self.stems)
