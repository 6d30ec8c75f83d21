"""docs/reference/python.md: every public name, from its signature and its docstring."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Any

import docstring_parser

import rsasim as rs
from rsasim.cli.listing import allowed_values
from rsasim.core.settings import Setting, help_of, settings_of
from scripts.manual.markup import definition, fenced, prose

# A public name goes under the heading of the package that defines it.
_HEADINGS = {
    "Sweeps and their results": ("runs", "report", "evaluation", "matching", "searching"),
    "Datasets and corpora": ("datasets", "corpus", "exports"),
    "Clips, pipelines and plug-ins": ("core", "conditions", "config"),
    "Stages and their parts": ("stages", "acoustics", "sounds", "channels", "enhancers", "speech"),
    "Models": ("models",),
    "Tasks": ("tasks", "protocols", "transcripts"),
    "Errors": ("errors",),
}
_PUBLIC = {name: getattr(rs, name) for name in sorted(rs.__all__, key=str.lower)}
_PROPERTIES = (property, functools.cached_property)
_LONGEST_LINE = 70


def python_page() -> str:
    """The Markdown of the reference."""
    heading_of = {package: heading for heading, packages in _HEADINGS.items() for package in packages}
    sections: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
    for name, thing in _PUBLIC.items():
        sections[heading_of[thing.__module__.split(".")[1]]].append(name)
    parts = []
    for heading, names in sections.items():
        parts += [f"## {heading}", ", ".join(f"[`{name}`](#{name})" for name in names)]
        for name in names:
            parts += [f"### {name} {{#{name}}}", *_explained(f"rs.{name}", _PUBLIC[name]), *_members(name)]
    return "\n\n".join(parts)


def _members(name: str) -> Iterator[str]:
    """The methods and properties of a class, without those that a public base class explains."""
    kind = _PUBLIC[name]
    if not inspect.isclass(kind):
        return
    bases = [base for base in kind.__mro__[1:] if base in _PUBLIC.values()]
    if bases:
        yield prose(f"It is a subclass of `{bases[0].__name__}`.")
    owners = [owner for owner in kind.__mro__[::-1] if owner.__module__.startswith("rsasim.")]
    for member, found in {key: value for owner in owners for key, value in vars(owner).items()}.items():
        is_hidden = member.startswith("_") and member != "__call__"
        is_code = inspect.isfunction(found) or isinstance(found, (classmethod, staticmethod, *_PROPERTIES))
        if is_hidden or not is_code or not found.__doc__ or any(hasattr(base, member) for base in bases):
            continue
        yield f"#### `{name}.{member}` {{#{name}.{member}}}"
        yield from _explained(f"{name}.{member}", getattr(kind, member))


def _explained(called: str, thing: Any) -> Iterator[str]:
    doc = docstring_parser.parse(inspect.cleandoc(thing.__doc__), docstring_parser.DocstringStyle.GOOGLE)
    parameters = _parameters(thing)
    if parameters or inspect.isroutine(thing):
        yield fenced("python", re.sub(r"<.+? object at \w+>", "...", _signature(called, thing, parameters)))
    yield prose(doc.description)

    explained = {entry.arg_name.lstrip("*"): entry.description or "" for entry in doc.params}
    declared: Mapping[str, Setting] = {}
    if dataclasses.is_dataclass(thing):
        declared = settings_of(thing)
        explained = {name: text for name, text in help_of(thing).items() if name in parameters} | explained
    for heading, names in ("Parameters", parameters), ("Attributes", [n for n in explained if n not in parameters]):
        if listed := [name for name in names if name in explained]:
            yield f"**{heading}**"
        for name in listed:
            yield definition(f"`{name}`", prose(explained[name]), allowed_values(declared.get(name, Setting())))

    if doc.returns:
        # Text before a colon is taken for a type.
        yield "**Returns**"
        yield prose(": ".join(filter(None, [doc.returns.type_name, doc.returns.description])))
    if doc.raises:
        yield "**Raises**"
        yield from (definition(prose(f"`{each.type_name}`"), prose(each.description)) for each in doc.raises)
    for example in (each.description or "" for each in doc.examples):
        yield "**Example**"
        yield fenced("pycon", example) if ">>>" in example else prose(example)


def _parameters(thing: Any) -> dict[str, inspect.Parameter]:
    if isinstance(thing, _PROPERTIES) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return {}
    found = inspect.signature(thing).parameters
    return {name: each for name, each in found.items() if name != "self" and not name.startswith("_")}


def _signature(called: str, thing: Any, parameters: Mapping[str, inspect.Parameter]) -> str:
    """The call with its defaults. The annotations are left out, since many name types that are not public."""
    made = {field.name: field.default_factory for field in getattr(thing, "__dataclass_fields__", {}).values()}
    plain = [
        each.replace(annotation=each.empty, default=made[name]() if callable(made.get(name)) else each.default)
        for name, each in parameters.items()
    ]
    line = f"{called}{inspect.Signature(plain)}"
    if len(line) <= _LONGEST_LINE:
        return line
    listed = [str(each) for each in plain]
    kinds = [each.kind for each in plain]
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        listed.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    return "\n".join([f"{called}(", *(f"    {each}," for each in listed), ")"])
