"""One experiment: checked against its data and models, then run and announced."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rsasim.config.experiment import Experiment
from rsasim.corpus.controls import with_cue_controls
from rsasim.corpus.folder import Corpus
from rsasim.corpus.generate import Generation
from rsasim.datasets.dataset import Dataset
from rsasim.datasets.load import read_dataset
from rsasim.notices import counted

if TYPE_CHECKING:
    from rsasim.runs import Sweep


def prepare(experiment: Experiment, dataset: Dataset | None = None) -> Generation | Sweep:
    """Make every check that needs the data, the output folder or the models."""
    clips = read_dataset(experiment.data, experiment.reading) if dataset is None else dataset
    if not experiment.models:
        return Generation(clips, with_cue_controls(experiment.conditions), experiment.out, experiment.options)
    from rsasim.runs import Sweep

    return Sweep(clips, experiment.conditions, experiment.out, experiment.options, experiment.models, experiment.task)


def run_job(job: Generation | Sweep) -> None:
    """Run a job, and print what it made."""
    result = job.run()
    if isinstance(result, Corpus):
        print(summary(result))
    else:
        print(f"{result}\n\nReport: {result.report}")


def summary(corpus: Corpus) -> str:
    """A corpus in one line."""
    size = f"{counted(len(corpus), 'clip')} in {counted(len(corpus.conditions), 'condition')}"
    return f"{size}, {len(corpus.skipped):,} skipped: {corpus.path / 'manifest.jsonl'}"
