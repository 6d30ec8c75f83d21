"""The commands that take a config: preview, generate, sweep, threshold and demo."""

from __future__ import annotations

import argparse
import dataclasses
import sys

import yaml
from omegaconf import OmegaConf

from rsasim.cli.jobs import prepare, run_job
from rsasim.cli.multirun import launch, split_into_jobs
from rsasim.conditions.for_data import with_voices
from rsasim.config.blocks import read_blocks
from rsasim.config.composer import Composer, composing
from rsasim.config.experiment import Experiment, build_experiment
from rsasim.config.keys import SHARD_KEYS, STOPPING_KEYS, is_condition_key
from rsasim.datasets.load import read_dataset
from rsasim.errors import ConfigError

# These change how a run goes and not what it makes, so they stay out of its record.
_SPREADING = ("executor", "scheduler", "shard", *SHARD_KEYS)
_UNRECORDED = ("out", "workers", "overwrite", "on_error", "dry_run", *_SPREADING)
# These need no extra, so the demo runs wherever its model does.
_DEMO_SITUATIONS = "car_hands_free,kitchen_smart_speaker,tv_smart_speaker"


def run_preview(arguments: argparse.Namespace) -> int:
    """``rsasim preview``."""
    from rsasim.runs.preview import DEFAULT_OUT, show

    # An id is taken as it is typed: Hydra would make a number of 007.
    ids = [word.removeprefix("id=") for word in arguments.overrides if word.startswith("id=")]
    words = [f"out={DEFAULT_OUT}", *(word for word in arguments.overrides if not word.startswith("id="))]
    _refuse_models("preview", words)
    if spreading := [key for key in map(_key_of, words) if key in _SPREADING]:
        raise ConfigError(f"{spreading[0]} would have no effect, because a preview is one clip. Leave it out.")
    with composing(arguments.config_dir) as composer:
        job = build_experiment(read_blocks(words, composer), composer, "generate")
        if arguments.cfg:
            _show(job, composer, [], arguments)
            return 0
    if job.dry_run:
        raise ConfigError("A preview has no dry run. To see its settings, add --cfg job.")
    clips = read_dataset(job.data, job.reading)
    conditions = with_voices(job.conditions, clips) if job.speak_text else job.conditions
    for shown in show(clips, conditions, job.out, job.options, ids[-1] if ids else None):
        print(shown.summary)
    return 0


def run_generate(arguments: argparse.Namespace) -> int:
    """``rsasim generate``."""
    return _run("generate", arguments.overrides, arguments)


def run_sweep(arguments: argparse.Namespace) -> int:
    """``rsasim sweep``."""
    return _run("sweep", arguments.overrides, arguments)


def run_threshold(arguments: argparse.Namespace) -> int:
    """``rsasim threshold``."""
    if arguments.multirun:
        raise ConfigError("A search chooses each level from the last, so it cannot be split. Leave out --multirun.")
    return _run("threshold", arguments.overrides, arguments)


def run_demo(arguments: argparse.Namespace) -> int:
    """``rsasim demo``: a sweep with defaults that need no data."""
    # A user's own choice of conditions changes the grid of scenes, and would not suit the situations.
    has_own = any(key == "recipe" or is_condition_key(key) for key in map(_key_of, arguments.overrides))
    recipes = ["recipe=demo"] if has_own else ["recipe=demo,everyday", f"series={_DEMO_SITUATIONS}"]
    return _run("sweep", [*recipes, "out=runs/demo", *arguments.overrides], arguments)


def _run(command: str, words: list[str], arguments: argparse.Namespace) -> int:
    for_hydra = [word for word in words if word.lstrip("+~").startswith(("hydra.", "hydra/"))]
    ours = [word for word in words if word not in for_hydra]
    if for_hydra and not (arguments.multirun or arguments.cfg):
        raise ConfigError(f"{for_hydra[0]} has an effect only with --multirun. To choose the folder, set out=.")
    if command == "generate":
        _refuse_models(command, ours)
    recorded = recorded_command(command, ours, arguments)

    with composing(arguments.config_dir) as composer:
        blocks = read_blocks(ours, composer)
        if arguments.multirun:
            jobs = split_into_jobs(blocks, composer, command)
        else:
            jobs = [build_experiment(blocks, composer, command)]
        if arguments.cfg:
            _show(jobs[0], composer, for_hydra, arguments)
            return 0
        jobs = [_recording(job, recorded) for job in jobs]
        if jobs[0].goal and jobs[0].stopping:
            raise ConfigError("precision and budget would have no effect here. For fewer calls, set limit=.")
        if jobs[1:] and jobs[0].stopping.budget:
            raise ConfigError("The jobs of a --multirun cannot share a budget. Leave out one of the two.")
        if arguments.multirun and not jobs[0].dry_run:
            return launch(jobs, composer, for_hydra)
    for job in jobs:
        if job.goal and job.dry_run:
            raise ConfigError("A search has no dry run. It takes about ten conditions for each breaking point.")
        run_job(prepare(job), dry_run=job.dry_run)
    return 0


def recorded_command(command: str, words: list[str], arguments: argparse.Namespace) -> tuple[str, ...]:
    """A command line as ``run.json`` has it."""
    kept = (word for word in words if _key_of(word) not in _UNRECORDED)
    folder = ["--config-dir", arguments.config_dir] if arguments.config_dir else []
    return "rsasim", command, *arguments.plugins, *kept, *folder


def _key_of(word: str) -> str:
    return word.partition("=")[0].lstrip("+")


def _refuse_models(command: str, words: list[str]) -> None:
    for key in map(_key_of, words):
        if key.partition(".")[0] in ("model", "task", "slices", "weights", *STOPPING_KEYS):
            raise ConfigError(f"{key} would have no effect, because {command} runs no model. Use rsasim sweep.")


def _recording(experiment: Experiment, command: tuple[str, ...]) -> Experiment:
    return dataclasses.replace(experiment, options=dataclasses.replace(experiment.options, command=command))


def _show(experiment: Experiment, composer: Composer, for_hydra: list[str], arguments: argparse.Namespace) -> None:
    shown = {}
    if arguments.cfg != "job":
        hydra = OmegaConf.masked_copy(composer.hydra_config(for_hydra), "hydra")
        shown["hydra"] = OmegaConf.to_container(hydra.hydra, resolve=arguments.resolve)
    if arguments.cfg != "hydra":
        shown |= experiment.config
        if experiment.axes:
            print("# The first condition's settings, then the axes.")
            shown |= {"axes": experiment.axes, "conditions": [condition.name for condition in experiment.conditions]}
    yaml.safe_dump(shown, sys.stdout, sort_keys=False, allow_unicode=True)
