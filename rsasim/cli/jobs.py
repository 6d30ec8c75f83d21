"""One experiment: checked against its data and models, then run and announced."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from rsasim.conditions.baselines import with_corpus_baselines
from rsasim.conditions.for_data import with_voices
from rsasim.config.experiment import Experiment
from rsasim.corpus.generate import Generation
from rsasim.corpus.store.folder import Corpus
from rsasim.datasets.dataset import Dataset
from rsasim.datasets.load import read_dataset
from rsasim.notices import pluralize

if TYPE_CHECKING:
    from rsasim.runs.run import Run
    from rsasim.runs.sweep import Sweep
    from rsasim.runs.threshold import Search

Job: TypeAlias = "Generation | Sweep | Search"


def prepare(experiment: Experiment, dataset: Dataset | None = None) -> Job:
    """Make every check that needs the data, the output folder or the models."""
    clips = read_dataset(experiment.data, experiment.reading) if dataset is None else dataset
    conditions, out, options = experiment.conditions, experiment.out, experiment.options
    if experiment.speak_text:
        conditions = with_voices(conditions, clips)
    if experiment.evaluation is None:
        return Generation(clips, with_corpus_baselines(conditions), out, options)
    from rsasim.runs.sweep import Sweep
    from rsasim.runs.threshold import Search

    if experiment.goal is None:
        return Sweep(clips, conditions, out, options, experiment.evaluation, experiment.stopping)
    return Search(clips, conditions, out, options, experiment.evaluation, experiment.goal)


def try_job(job: Job, early: Mapping[str, str]) -> dict[str, str]:
    """Try a job's models and judges ahead of it. Returns their outputs by call, with those of earlier trials."""
    from rsasim.evaluation.calls import Caller
    from rsasim.evaluation.trial import try_models
    from rsasim.runs.sweep import Sweep

    if not isinstance(job, Sweep):
        return dict(early)
    with job.generation.started() as cluster:
        caller = Caller(job.generation.folder, job.generation.options, cluster=cluster)
        caller.early.update(early)
        try_models(job.to_try, job.evaluation, caller)
    return caller.early_outputs


def run_job(job: Job, *, dry_run: bool = False, early: Mapping[str, str] | None = None) -> None:
    """Run a job and print what it made, or only print what it would take. ``early`` comes from `try_job`."""
    if dry_run:
        from rsasim.runs.dry_run import describe_dry_run

        print(
            describe_dry_run(job, None)
            if isinstance(job, Generation)
            else describe_dry_run(job.generation, job.evaluation)
        )
        if stopping := getattr(job, "stopping", None):
            end = "once it is precise enough" if stopping.budget is None else f"after at most {stopping.budget:,} calls"
            print(f"Those are the figures for all clips. This run stops {end}.")
    else:
        announce(job.run() if isinstance(job, Generation) else job.run(early))


def announce(result: Corpus | Run) -> None:
    """Print what a command made."""
    if isinstance(result, Corpus):
        print(summary(result))
    else:
        print(f"{result}\n\nReport: {result.report}" if result.report.is_file() else result)


def summary(corpus: Corpus) -> str:
    """A corpus in one line."""
    size = f"{pluralize(len(corpus), 'clip')} in {pluralize(len(corpus.conditions), 'condition')}"
    return f"{size}, {len(corpus.skipped):,} skipped: {corpus.path / 'manifest.jsonl'}"
