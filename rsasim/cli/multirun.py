"""``--multirun``: one job for each condition or each shard, handed to a Hydra launcher."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext
from omegaconf import DictConfig

from rsasim.cli.jobs import Job, prepare, run_job, try_job
from rsasim.conditions.axes import Block, Values
from rsasim.conditions.condition import check_count
from rsasim.config.composer import Composer, quoted
from rsasim.config.experiment import Experiment, build_experiment
from rsasim.config.keys import RUN_KEYS
from rsasim.config.overrides import literal
from rsasim.core.config_groups import name_part
from rsasim.core.settings import Settings
from rsasim.corpus.store.folder import WORK, output_path
from rsasim.datasets.load import data_path, read_dataset
from rsasim.errors import RsasimError
from rsasim.io.hub.address import is_address
from rsasim.io.json import json_digest
from rsasim.io.paths import absolute_path, normalize_filename, safe_name
from rsasim.notices import pluralize

# Any other launcher's jobs run on machines that may have a model's memory or network where this one has not.
_LOCAL_LAUNCHERS = ("BasicLauncher", "JoblibLauncher", "LocalLauncher")


def split_into_jobs(blocks: Sequence[Block], composer: Composer, command: str) -> list[Experiment]:
    """An experiment for each condition, model and value of a run's own keys, each with a subfolder of ``out``.

    With shards, a job is one shard with all of its conditions and models, so that they still share their work.
    Paths are made absolute here, once, because a launcher may start its jobs anywhere.
    """
    axes = {key: setting.values for key, setting in blocks[0].items() if key in RUN_KEYS and setting.is_axis}
    check_count(map(len, axes.values()))
    # One experiment serves every shard, since building it lists the noise and the donors.
    indices = axes.pop("shard.index", ())
    jobs: dict[str, Experiment] = {}
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        fixed = {key: Values((value,)) for key, value in chosen.items()}
        fixed |= {"shard.index": Values(indices[:1])} if indices else {}
        whole = build_experiment([block | fixed for block in blocks], composer, command)
        check_count([*map(len, axes.values()), len(indices) or len(whole.conditions)])
        if whole.data is not None and not is_address(whole.data):
            whole = dataclasses.replace(whole, data=str(data_path(whole.data)))
        for name, job in _by_shard(whole, chosen, indices) if whole.options.shard else _by_condition(whole, chosen):
            if normalize_filename(name) in jobs:
                first, slash, rest = name.partition("/")
                name = f"{first}-{json_digest(chosen)[:8]}{slash}{rest}"
            out = whole.out and str(absolute_path("out", whole.out) / name)
            jobs[normalize_filename(name)] = dataclasses.replace(job, out=out)
    return list(jobs.values())


def _by_condition(whole: Experiment, chosen: Settings) -> Iterator[tuple[str, Experiment]]:
    every = whole.evaluation.models if whole.evaluation else {}
    choices = [{name: model} for name, model in every.items()] or [{}]
    for condition, models in itertools.product(whole.conditions, choices):
        parts = [condition.name, *(name_part(key, value) for key, value in chosen.items())]
        name = safe_name("-".join([*parts, *(models if len(choices) > 1 else ())]))
        own = whole.evaluation and dataclasses.replace(whole.evaluation, models=models)
        yield name, dataclasses.replace(whole, conditions=[condition], evaluation=own)


def _by_shard(whole: Experiment, chosen: Settings, indices: Sequence[Any]) -> Iterator[tuple[str, Experiment]]:
    """Each run's shards lie in a folder of their own, which is what a merge takes."""
    assert whole.options.shard is not None
    first, count = whole.options.shard
    run = safe_name("-".join(name_part(key, value) for key, value in chosen.items())) + "/" if chosen else ""
    every = [dataclasses.replace(whole.options, shard=(index, count)) for index in indices or [first]]
    for options in {options.shard: options for options in every}.values():
        assert options.shard is not None
        yield f"{run}shard-{options.shard[0]}", dataclasses.replace(whole, options=options)


def launch(jobs: Sequence[Experiment], composer: Composer, for_hydra: Sequence[str]) -> int:
    """Check every job, run them all, and return the exit status."""
    to_try: dict[tuple[str, ...], Job] = {}
    for (data, reading), alike in itertools.groupby(jobs, lambda job: (job.data, job.reading)):
        dataset = read_dataset(data, reading)
        checked = None
        for job in alike:
            # The shards of one run differ only in their folders.
            if job.conditions is checked:
                output_path(job.out)
            else:
                to_try.setdefault(tuple(job.evaluation.models if job.evaluation else ()), prepare(job, dataset))
            checked = job.conditions
    logs = Path(os.path.commonpath([Path(str(job.out)).parent for job in jobs])) / WORK / "launcher"
    defaults = ["hydra.mode=MULTIRUN", "hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null"]
    logs.mkdir(parents=True, exist_ok=True)
    config = composer.hydra_config(
        [*defaults, f"hydra.sweep.dir={quoted(str(literal('out', os.fspath(logs))))}", *for_hydra]
    )
    early: dict[str, str] = {}
    if config.hydra.launcher._target_.endswith(_LOCAL_LAUNCHERS):
        for prepared in to_try.values():
            early = try_job(prepared, early)
    run_one = functools.partial(_run_one, jobs, early)
    context = HydraContext(config_loader=GlobalHydra.instance().config_loader(), callbacks=Callbacks(config))
    try:
        launcher = Plugins.instance().instantiate_launcher(context, run_one, config)
        results = launcher.launch([[f"+job={index}"] for index in range(len(jobs))], initial_job_idx=0)
    except (HydraException, ValueError, RuntimeError) as error:
        raise RsasimError(f"The launcher failed: {error}. Check the hydra.launcher settings.") from error
    failures = [(job, result.return_value) for job, result in zip(jobs, results, strict=True) if result.return_value]
    for job, message in failures:
        print(f"rsasim: {job.out}: {message}", file=sys.stderr)
    if failures:
        raise RsasimError(f"{len(failures)} of {pluralize(len(jobs), 'job')} failed.")
    return 0


def _run_one(jobs: Sequence[Experiment], early: Mapping[str, str], config: DictConfig) -> str | None:
    """Run a job, and return the reason if it fails, so that the other jobs go on."""
    try:
        run_job(prepare(jobs[config.job]), early=early)
    except RsasimError as error:
        return str(error)
    return None
