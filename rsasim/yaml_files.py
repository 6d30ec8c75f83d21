"""A user's YAML file of settings."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from rsasim.errors import ConfigError
from rsasim.files import Json, is_too_deep, read_text


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML's own reader keeps the last of two equal keys, and says nothing."""
        names = [name.value for name, _ in node.value]
        for index, (name, _) in enumerate(node.value):
            if name.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{name.value} is given again", problem_mark=name.start_mark)
        return super().construct_mapping(node, deep)


def read_settings(path: Path) -> Json:
    """The file's keys and values."""
    try:
        settings = yaml.load(read_text(path).replace("\xa0", " "), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(f"{path} is not valid YAML{line}: {error.problem}.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ConfigError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.") from error
    if not isinstance(settings, dict) or is_too_deep(settings):
        raise ConfigError(f"{path} must hold settings, as key: value.")
    return {str(key): value for key, value in settings.items()}
