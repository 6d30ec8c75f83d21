"""The one reader of YAML files. It refuses a file that would take unbounded time or memory, before that is spent."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rsasim.errors import ConfigError
from rsasim.io.json import Json
from rsasim.io.text_files import read_lines

RECIPE_FOLDER = "${recipe_folder}"
"""At the start of a path in a recipe, this stands for the folder that the recipe is in."""
MAX_DEPTH = 20
MAX_CHARS = 1_000_000
"""For the file, and for its text with every alias written out."""
MAX_ALIASED_VALUES = 10_000

# Text that is pasted from a page has no-break spaces. One between two words may be part of a name.
_STRAY_SPACE = re.compile(r"(?<!\w)\xa0|\xa0(?!\w)")


class Document(NamedTuple):
    """A file that is within the limits.

    Attributes:
        root: None if the file holds nothing but comments.
    """

    text: str
    root: yaml.Node | None


def read_document(path: Path) -> Document:
    """A file's text and its nodes, which still have their line numbers and no types."""
    lines, length = [], 0
    for line in read_lines(path):
        lines.append(line)
        if (length := length + len(line)) > MAX_CHARS:
            raise ConfigError(f"{path} has over {MAX_CHARS:,} characters, which is the limit for a YAML file.")
    text = _STRAY_SPACE.sub(" ", "".join(lines))
    with explained(path):
        return Document(text, _GuardedLoader(text, path).get_single_node())


def read_settings(path: Path, *, as_text: bool = False) -> Json:
    """A file's keys and values. With ``as_text`` no value becomes a number or a flag."""
    root = read_document(path).root
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f"{path} must hold settings, as key: value.")
    with explained(path):
        settings = (yaml.BaseLoader if as_text else yaml.SafeLoader)("").construct_document(root)
        return {str(key): value for key, value in settings.items()}


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what PyYAML raises for a file into a refusal that names it."""
    try:
        yield
    except ConfigError:
        raise
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(f"{path} is not valid YAML{line}: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # The last three come from a value that does not fit its type, such as the date 2024-13-01.
        raise ConfigError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.") from error


class _Size(NamedTuple):
    """A node with its aliases written out."""

    depth: int
    values: int
    chars: int


class _GuardedLoader(yaml.SafeLoader):
    """Measures each node as it is read. An alias is one shared node here, and a copy wherever it is used later."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path = path
        self._sizes: dict[yaml.Node, _Size] = {}
        self._depth = self._aliased_values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        where = f"Line {event.start_mark.line + 1} of {self._path}"
        too_deep = f"{where} is nested over {MAX_DEPTH} deep, which is the limit."
        if self._depth > MAX_DEPTH:
            raise ConfigError(too_deep)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        assert node is not None

        if not isinstance(event, yaml.AliasEvent):
            _check_distinct_keys(node)
            self._sizes[node] = self._measure(node)
        elif node not in self._sizes:
            raise ConfigError(f"{where} has an alias inside the value that it stands for.")
        else:
            self._aliased_values += self._sizes[node].values
        if self._depth + self._sizes[node].depth > MAX_DEPTH:
            raise ConfigError(too_deep)
        if self._aliased_values > MAX_ALIASED_VALUES or self._sizes[node].chars > MAX_CHARS:
            raise ConfigError(
                f"The aliases in {self._path} expand to over {MAX_ALIASED_VALUES:,} values or {MAX_CHARS:,} "
                "characters, which are the limits."
            )
        return node

    def _measure(self, node: yaml.Node) -> _Size:
        if isinstance(node, yaml.ScalarNode):
            return _Size(depth=0, values=1, chars=len(node.value))
        children = node.value if isinstance(node, yaml.SequenceNode) else [part for pair in node.value for part in pair]
        sizes = [self._sizes[child] for child in children]
        return _Size(
            depth=1 + max((size.depth for size in sizes), default=0),
            values=1 + sum(size.values for size in sizes),
            chars=sum(size.chars for size in sizes),
        )


def _check_distinct_keys(node: yaml.Node) -> None:
    """PyYAML keeps the last of two equal keys, and says nothing."""
    seen = set()
    for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given again", problem_mark=key.start_mark)
            seen.add(key.value)
