"""``--multirun``: one job for each condition, handed to a Hydra launcher."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext
from omegaconf import DictConfig

from rsasim.cli.jobs import prepare, run_job
from rsasim.config.composer import Composer, quoted
from rsasim.config.experiment import Experiment, build_experiment
from rsasim.config.keys import RUN_KEYS
from rsasim.config.overrides import Block, Setting, literal
from rsasim.corpus.conditions import check_count, name_part
from rsasim.corpus.folder import WORK
from rsasim.datasets.load import data_path, read_dataset
from rsasim.errors import RsasimError
from rsasim.files import folded, json_digest, safe_name
from rsasim.notices import counted
from rsasim.settings import absolute_path


def split_into_jobs(blocks: Sequence[Block], composer: Composer, command: str) -> list[Experiment]:
    """An experiment for each condition, model and value of a run's own keys, each with a subfolder of ``out``.

    Paths are made absolute here, once, because a launcher may start its jobs anywhere.
    """
    axes = {key: setting.values for key, setting in blocks[0].items() if key in RUN_KEYS and setting.is_axis}
    check_count(map(len, axes.values()))
    jobs: dict[str, Experiment] = {}
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        fixed = {key: Setting((value,)) for key, value in chosen.items()}
        whole = build_experiment([block | fixed for block in blocks], composer, command)
        data = None if whole.data is None else str(data_path(whole.data))
        every = whole.evaluation.models if whole.evaluation else {}
        choices = [{name: model} for name, model in every.items()] or [{}]
        for condition, models in itertools.product(whole.conditions, choices):
            parts = [condition.name, *(name_part(key, value) for key, value in chosen.items())]
            name = safe_name("-".join([*parts, *(models if len(choices) > 1 else ())]))
            name += f"-{json_digest(chosen)[:8]}" if folded(name) in jobs else ""
            out = whole.out and str(absolute_path("out", whole.out) / name)
            own = whole.evaluation and dataclasses.replace(whole.evaluation, models=models)
            jobs[folded(name)] = dataclasses.replace(whole, data=data, out=out, conditions=[condition], evaluation=own)
    return list(jobs.values())


def launch(jobs: Sequence[Experiment], composer: Composer, for_hydra: Sequence[str]) -> int:
    """Check every job, run them all, and return the exit status."""
    for (data, reading), alike in itertools.groupby(jobs, lambda job: (job.data, job.reading)):
        dataset = read_dataset(data, reading)
        for job in alike:
            prepare(job, dataset)
    logs = Path(str(jobs[0].out)).parent / WORK / "launcher"
    defaults = ["hydra.mode=MULTIRUN", "hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
    logs.mkdir(parents=True, exist_ok=True)
    config = composer.hydra_config(
        [*defaults, f"hydra.sweep.dir={quoted(str(literal('out', os.fspath(logs))))}", *for_hydra]
    )
    context = HydraContext(config_loader=GlobalHydra.instance().config_loader(), callbacks=Callbacks(config))
    try:
        launcher = Plugins.instance().instantiate_launcher(context, functools.partial(_run_one, jobs), config)
        results = launcher.launch([[f"+job={index}"] for index in range(len(jobs))], initial_job_idx=0)
    except (HydraException, ValueError, RuntimeError) as error:
        raise RsasimError(f"The launcher failed: {error}. Check the hydra.launcher settings.") from error
    failures = [(job, result.return_value) for job, result in zip(jobs, results, strict=True) if result.return_value]
    for job, message in failures:
        print(f"rsasim: {job.out}: {message}", file=sys.stderr)
    if failures:
        raise RsasimError(f"{len(failures)} of {counted(len(jobs), 'job')} failed.")
    return 0


def _run_one(jobs: Sequence[Experiment], config: DictConfig) -> str | None:
    """Run a job, and return the reason if it fails, so that the other jobs go on."""
    try:
        run_job(prepare(jobs[config.job]))
    except RsasimError as error:
        return str(error)
    return None
