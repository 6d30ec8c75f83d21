"""``rsasim search``."""

from __future__ import annotations

import argparse
import dataclasses

from rsasim.cli.experiments import recorded_command
from rsasim.cli.help import NOT_IN_A_SEARCH
from rsasim.cli.jobs import announce
from rsasim.conditions.axes import Expander
from rsasim.config.blocks import read_blocks
from rsasim.config.composer import composing
from rsasim.config.experiment import build_experiment
from rsasim.config.keys import AIM_KEYS, RUN_KEYS, is_condition_key
from rsasim.core.config_groups import config_groups
from rsasim.datasets.load import read_dataset
from rsasim.errors import ConfigError
from rsasim.searching.aim import USUAL_BUDGET, Aim
from rsasim.searching.files import RECIPE
from rsasim.searching.plausible import Plausible
from rsasim.searching.search import WorstCase


def run_search(arguments: argparse.Namespace) -> int:
    """``rsasim search``."""
    with composing(arguments.config_dir) as composer:
        block, *others = read_blocks(arguments.overrides, composer)
        if others:
            raise ConfigError("A search takes one set of ranges, and this recipe lists several conditions.")
        if idle := [key for key in NOT_IN_A_SEARCH if key in block]:
            raise ConfigError(f"{idle[0]} would have no effect in a search. Leave it out. budget= limits the calls.")
        if several := [key for key in AIM_KEYS if key in block and block[key].values[1:]]:
            raise ConfigError(f"{several[0]} takes one value.")
        aim = Aim(**{key.partition(".")[2]: block.pop(key).values[0] for key in AIM_KEYS if key in block})
        of_conditions = {key: block.pop(key) for key in list(block) if is_condition_key(key)}
        job = build_experiment([block], composer, "search")
        run_keys = {key: block[key].values[0] for key in RUN_KEYS if key in block}
        plausible = Plausible(of_conditions, Expander(config_groups(), composer, run=run_keys))
        options = dataclasses.replace(job.options, command=recorded_command("search", arguments.overrides, arguments))
        assert job.evaluation is not None
        clips, budget = read_dataset(job.data, job.reading), job.stopping.budget or USUAL_BUDGET
        run = WorstCase(clips, plausible, job.out, options, job.evaluation, aim, budget).run()
    announce(run)
    if run.finds:
        print(f"Recipe: {run.path / RECIPE}")
    return 0
