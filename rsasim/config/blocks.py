"""A recipe's blocks, with the command line on top."""

from __future__ import annotations

from collections.abc import Sequence

from rsasim.conditions.axes import Block, Values
from rsasim.conditions.names import SERIES_KEYS
from rsasim.config.evaluation import is_evaluation_key
from rsasim.config.interpolation import resolved
from rsasim.config.keys import is_condition_key
from rsasim.config.overrides import parse_overrides
from rsasim.config.recipes import read_recipe
from rsasim.config.series import check_inputs, chosen_series, in_severities, with_inputs
from rsasim.core.config_groups import config_groups
from rsasim.core.presets import ConfigSource
from rsasim.errors import ConfigError
from rsasim.notices import notice


def read_blocks(words: Sequence[str], source: ConfigSource) -> list[Block]:
    """The blocks of the recipe that the ``key=value`` words name, if any, each with the other words on top."""
    named = [word for word in words if word.lstrip("+").startswith("recipe=")]
    recipes = [name for name in parse_overrides(named).get("recipe", Values(())).values if name not in (None, "none")]
    recipes = resolved({"recipe": recipes})["recipe"]
    blocks = [block for name in recipes for block in read_recipe(name, source.options("recipe"))] or [{}]
    # Only now, since a recipe may have loaded the plug-in that a word is for.
    overrides = parse_overrides(word for word in words if word not in named)
    for key in overrides.keys() & SERIES_KEYS[1:]:
        raise ConfigError(f"{key} is not a setting. To run a part of a recipe, name it with series=NAME.")
    inputs = {key: overrides.pop(key) for key in list(overrides) if key.startswith("recipe.")}
    check_inputs(blocks, inputs)
    blocks = with_inputs(chosen_series(blocks, overrides.pop("series", None)), inputs)
    return [_overridden(block, overrides) for block in in_severities(blocks)]


def _overridden(block: Block, overrides: Block) -> Block:
    block = {
        key: setting._replace(is_default=is_evaluation_key(key) and key.partition(".")[0] in overrides)
        for key, setting in block.items()
        if (key, "task" in overrides) != ("optional_tasks", True)
    }
    if block.pop("closed", Values((False,))).values[0]:
        overrides = {key: setting for key, setting in overrides.items() if not is_condition_key(key) or key == "noise"}
    if "series" in block:
        # Such a series would no longer be what its name says, and one that gains a stage says so in its names.
        own = [key for key in overrides if key in block and is_condition_key(key)]
        for key in own:
            notice(f"The series {block['series'].values[0]} sets {key} itself, so it keeps its own value.")
        stages = config_groups()
        overrides = {k: Values(s.values, s.is_axis or k in stages) for k, s in overrides.items() if k not in own}
    # An axis that the command line narrows to one value stays an axis, so that its conditions keep their names.
    return block | {k: Values(s.values, s.is_axis or (k in block and block[k].is_axis)) for k, s in overrides.items()}
