"""Hydra's part: finding config groups and composing their files."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rsasim.config.interpolation import resolved
from rsasim.config.keys import RUN_KEYS
from rsasim.config.source import search_first
from rsasim.core.config_groups import config_groups
from rsasim.core.presets import ConfigSource
from rsasim.core.reserved_names import is_reserved
from rsasim.core.settings import choice
from rsasim.corpus.store.record import pinned_in
from rsasim.errors import ConfigError, suggest
from rsasim.io.paths import existing_path
from rsasim.io.resources import CONF
from rsasim.notices import notice

_SECTIONS = ("model", "task", "columns", "shard")


class Composer(ConfigSource):
    """Composes the built-in config folder and a user's. Make one with `composing`."""

    def __init__(self, config_dir: str | None) -> None:
        super().__init__()
        if config_dir is not None:
            folder = existing_path("--config-dir", config_dir)
            self.folders.append(folder)
            search_first(folder)
            for path in sorted([*folder.glob("*.yaml"), *folder.glob("*/*.yaml")]):
                if is_reserved(name := path.relative_to(folder)):
                    notice(f"{path} is ignored, because a built-in file has its name. Rename it to use it.")
                elif (CONF / name).is_file():
                    notice(f"{path} takes the place of the built-in file of that name.")

    def compose(self, choices: Mapping[str, object]) -> dict[str, Any]:
        names = {group: str(choices[group]) for group in sorted(choices)}
        return copy.deepcopy(self.once([Composer, names], lambda: self._composed(names)))

    def preset(self, group: str, name: str) -> dict[str, object]:
        # Hydra takes a tenth of a second to compose a config. A built-in file includes no other, so it is just read.
        if name in self.options(group) and self.options(group)[name].is_relative_to(CONF):
            return copy.deepcopy(self._read(group, name))
        return super().preset(group, name)

    def resolved(self, config: dict[str, Any]) -> dict[str, Any]:
        return resolved(config)

    def located(self, key: str, asset: object, config: Mapping[str, object]) -> object:
        return self.once([key, asset, config["out"]], lambda: pinned_in(config["out"], key, asset))

    def _composed(self, names: Mapping[str, str]) -> dict[str, Any]:
        for group, name in names.items():
            choice(group, name, self.options(group))
        # A group that has no built-in files is not in the defaults list, and must be added to it.
        overrides = [f"{'+' * (not (CONF / group).is_dir())}{group}={quoted(name)}" for group, name in names.items()]
        config = cast(dict[str, Any], OmegaConf.to_container(self.hydra_config(overrides, False)))
        for group, name in names.items():
            if not isinstance(config.setdefault(group, {}), dict):
                raise ConfigError(f"{self.options(group)[name]} must hold settings, as key: value.")
        if unknown := sorted(config.keys() - {*RUN_KEYS, *config_groups().declared, *config_groups(), *_SECTIONS}):
            raise ConfigError(
                f"A config file sets {unknown[0]}, which is not a setting. {suggest(unknown[0], RUN_KEYS)}"
            )
        return config

    def hydra_config(self, overrides: Sequence[str], with_hydra: bool = True) -> DictConfig:
        """What Hydra itself makes of overrides."""
        try:
            return compose("config", list(overrides), return_hydra_config=with_hydra)
        except ConfigError:
            raise
        except RecursionError:
            raise ConfigError(
                f"The config for {' '.join(overrides)} has a defaults list that includes itself."
            ) from None
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
            cause = " ".join(str(error).split("\n\n")[0].split()) or repr(error.__cause__)
            raise ConfigError(f"The config for {' '.join(overrides)} cannot be composed: {cause}") from error


@contextlib.contextmanager
def composing(config_dir: str | None = None) -> Iterator[Composer]:
    """A composer, for as long as Hydra is set up. ``@hydra.main`` is avoided: it takes over the process."""
    with initialize_config_dir(str(CONF), job_name="rsasim", version_base="1.3"):
        yield Composer(config_dir)


def quoted(text: str) -> str:
    """Any text as one value in Hydra's grammar."""
    return QuotedString(text, Quote.single).with_quotes()
