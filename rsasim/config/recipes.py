"""Recipes: YAML files of settings and axes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from rsasim.conditions.axes import Block, Values
from rsasim.config.overrides import declared_for, is_text, is_word_list, literal, parse_setting
from rsasim.config.plugins import load_plugins
from rsasim.errors import ConfigError, suggest
from rsasim.io.yaml_files import RECIPE_FOLDER, read_document

_FLAGS = ("stems", "overwrite", "allow_pipes", "dry_run", "optional_tasks", "speak_text", "closed")


def read_recipe(name: object, known: Mapping[str, Path]) -> list[Block]:
    """The blocks of a recipe, given as a file or as the name of a known one."""
    path = known.get(str(name), Path(str(name)).expanduser())
    if not path.is_file():
        raise ConfigError(f"recipe={name} is neither a file nor a known recipe. {suggest(name, sorted(known))}")
    # Nodes, because YAML's own typing would make a number of a folder called 19_198 and false of the language no.
    root = read_document(path).root
    if root is None:
        raise ConfigError(f"The recipe {path} is empty.")
    try:
        return [block for node in _listed(root) for block in _blocks(node, path.absolute().parent)]
    except ConfigError as error:
        raise ConfigError(f"In the recipe {path}: {error}") from error


def _listed(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.SequenceNode) and not node.value:
        raise ConfigError(f"the list on line {node.start_mark.line + 1} is empty.")
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _blocks(node: yaml.Node, folder: Path) -> Iterator[Block]:
    entries = _located(_entries(node, ""), folder)
    if "plugins" in entries:
        # Before any other key, since a plug-in says how its own keys are read.
        listed = _listed(entries.pop("plugins"))
        load_plugins(f"plugins={_value('plugins', each)}" for each in listed)
    grids = _listed(entries.pop("axes")) if "axes" in entries else []
    settings: Block = {}
    for key, value in entries.items():
        if isinstance(value, yaml.ScalarNode) and not is_text(key) and not _is_flag(key) and value.value:
            settings.update(parse_setting(key, value.value))
        else:
            settings[key] = Values((_value(key, value),))
    if not grids:
        yield settings
    for axes in grids:
        yield settings | {key: _axis(key, values) for key, values in _located(_entries(axes, ""), folder).items()}


def _entries(node: yaml.Node, prefix: str) -> dict[str, yaml.Node]:
    """A mapping's values by dotted key."""
    if not isinstance(node, yaml.MappingNode):
        raise ConfigError(f"line {node.start_mark.line + 1} should hold settings, as key: value.")
    entries: dict[str, yaml.Node] = {}
    for name, value in node.value:
        key = prefix + str(name.value).strip()
        nested = isinstance(value, yaml.MappingNode) and key != "axes"
        for dotted, leaf in (_entries(value, f"{key}.") if nested else {key: value}).items():
            if dotted in entries:
                raise ConfigError(f"{dotted} is given again on line {name.start_mark.line + 1}. Keep one of them.")
            entries[dotted] = leaf
    return entries


def _located(entries: dict[str, yaml.Node], folder: Path) -> dict[str, yaml.Node]:
    """The entries, with the recipe's own folder filled in. A recipe can then be moved together with its files."""
    for node in entries.values():
        for each in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if isinstance(each, yaml.ScalarNode) and each.value.startswith(RECIPE_FOLDER):
                each.value = f"{folder}{each.value.removeprefix(RECIPE_FOLDER)}"
    return entries


def _is_flag(key: str) -> bool:
    return key in _FLAGS or isinstance(declared_for(key).default, bool)


def _axis(key: str, node: yaml.Node) -> Values:
    if isinstance(node, yaml.ScalarNode):
        return Values(next(parse_setting(key, node.value))[1].values, True)
    return Values(tuple(_value(key, value) for value in _listed(node)), True)


def _value(key: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.SequenceNode):
        if is_text(key):
            raise ConfigError(f"{key} on line {node.start_mark.line + 1} is a list. Put it under axes: to sweep it.")
        return [_value(key, part) for part in node.value]
    if not isinstance(node, yaml.ScalarNode):
        raise ConfigError(f"{key} on line {node.start_mark.line + 1} should be a value or a list.")
    if not node.value:
        raise ConfigError(f"{key} on line {node.start_mark.line + 1} has no value. Give one, or leave it out.")
    if node.tag.endswith(":null"):
        return None
    if is_word_list(key):
        return node.value
    if is_text(key):
        return literal(key, node.value)
    if _is_flag(key) and node.tag.endswith(":bool"):
        return node.value.lower() in ("true", "yes", "on")
    values = next(parse_setting(key, node.value))[1].values
    return values[0] if len(values) == 1 else node.value
