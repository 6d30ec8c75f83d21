"""The keys of a whole run, and those that make conditions."""

from __future__ import annotations

from rsasim.conditions.names import SERIES_KEYS
from rsasim.core.config_groups import config_groups
from rsasim.core.settings import settings_of
from rsasim.corpus.options import Options
from rsasim.datasets.reading import ROLES, Reading
from rsasim.evaluation.goal import Goal

OPTION_KEYS = tuple(name for name in settings_of(Options) if name not in ("progress", "command", "shard"))
SHARD_KEYS = ("shard.index", "shard.count")
READING_KEYS = tuple(name for name in settings_of(Reading) if name != "columns")
STOPPING_KEYS = ("precision", "budget")
_DATA_KEYS = ("data", *READING_KEYS, *(f"columns.{role}" for role in ROLES))
RUN_KEYS = (
    *_DATA_KEYS,
    "out",
    *OPTION_KEYS,
    *SHARD_KEYS,
    *STOPPING_KEYS,
    "slices",
    "weights",
    "optional_tasks",
    "speak_text",
    "dry_run",
)
GOAL_KEYS = tuple(f"threshold.{name}" for name in settings_of(Goal))
AIM_KEYS = ("search.rival", "search.metric")


def condition_keys() -> list[str]:
    """The keys that make conditions, with those of the plug-ins that are loaded."""
    return [*config_groups().declared, *SERIES_KEYS]


def is_condition_key(key: str) -> bool:
    """Whether a key makes conditions, and is not one of the whole run."""
    return key in SERIES_KEYS or config_groups().setting_for(key) is not None
