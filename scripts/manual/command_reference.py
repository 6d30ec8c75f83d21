"""docs/reference/commands.md and settings.md: what ``--help`` and ``rsasim list`` know, on one page each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import docstring_parser
import yaml
from mkdocs.plugins import get_plugin_logger

import rsasim as rs
from rsasim.cli.listing import allowed_values, with_default
from rsasim.cli.main import COMMANDS, parser_of
from rsasim.config.composer import composing
from rsasim.config.evaluation import choices, keys_of
from rsasim.config.keys import AIM_KEYS, GOAL_KEYS, RUN_KEYS
from rsasim.config.overrides import declared_for
from rsasim.core.config_groups import POLICY_SETTINGS, config_groups
from rsasim.core.presets import ConfigSource
from rsasim.core.settings import Setting, settings_of
from rsasim.corpus.options import Options
from rsasim.evaluation.goal import Goal
from rsasim.io.resources import CONF
from scripts.manual.markup import definition, fenced, prose

# The keys of a run are explained by the docstrings of `load`, `generate` and `sweep`, except where Python differs.
_ONLY_TYPED = {
    "sample_rate": "The sample rate of the written audio in Hz, from 8000 to 192000.",
    "signal_metrics": "Measures of audio quality to add to each clip's labels. List any of ``si_sdr``, ``stoi``, "
    "``level_change`` and ``dnsmos``. By default a sweep computes the first three, and other commands none.",
    "weights": "How much each condition counts in the overall score, as in ``weights=classroom*:2``. A ``*`` stands "
    "for any text. A condition that is not named has the weight 1, and the weight 0 leaves one out.",
    "data": "The dataset: a folder, a manifest, or ``hf://datasets/OWNER/NAME``. By default it is the bundled speech.",
    "shard.index": "Which part of the clips this job makes, counted from 0.",
    "shard.count": "Into how many parts the clips are split. By default the run is not split.",
    "optional_tasks": "Whether a task that cannot run, for example for lack of a judge, is left out and not refused.",
    "speak_text": "Whether data that has only text is spoken by a voice of its language.",
    "dry_run": "Whether to only print the conditions and what the run would take. Nothing is written.",
    "recipe": "A YAML file of settings, or the name of a built-in one. ``rsasim list recipe`` shows those.",
    "series": "The parts of a recipe to run, by name. By default all of them run.",
    "plugins": "Modules or classes of your own to load, such as ``[my_stages,my_tasks:Duration]``.",
}
_POLICIES = {
    "p": "The chance that a clip gets the stage, as in ``channel=opus channel.p=0.3``.",
    "one_of": "Choices of which one is drawn for each clip, as in ``channel.one_of=[opus,mp3]``.",
    "weights": "How likely each of those choices is, as in ``channel.weights=[2,1]``. By default all are as likely.",
}


def commands_page() -> str:
    """The Markdown of each command's help."""
    parts = []
    for command in COMMANDS:
        parser = parser_of(command)
        parts.append(f"## {command}")
        if command in rs.__all__:
            parts.append(prose(f"In Python, this command is `{command}`. Its reference explains each setting in full."))
        parts.append(fenced("text", parser.format_help()))
    return "\n\n".join(parts)


def settings_page() -> str:
    """The Markdown of every key of a run, a stage, a model and a task."""
    with composing() as source:
        sections = [*_of_runs(), *_of_stages(source), *_of_evaluation("model", source), *_of_evaluation("task", source)]
    return "\n\n".join(sections)


def _of_runs() -> Iterator[str]:
    explained = _arguments(rs.sweep) | _arguments(rs.load) | _arguments(rs.generate) | _ONLY_TYPED
    defaults, declared = yaml.safe_load((CONF / "config.yaml").read_text("utf-8")), settings_of(Options)
    yield "## The whole run"
    for key in (*RUN_KEYS, "recipe", "series", "plugins"):
        group, _, role = key.partition(".")
        of_column = f"The name of the dataset's [column](../datasets.md#columns) that has the role `{role}`."
        text = of_column if group == "columns" else explained.get(key, "")
        yield _key(key, defaults.get(key), declared.get(key, Setting()), text)
    yield "## The threshold search"
    explained = _arguments(rs.threshold)
    for key, (name, rule) in zip(GOAL_KEYS, settings_of(Goal).items(), strict=True):
        yield _key(key, rule.default, rule, explained.get(name, ""))
    yield "## The search for the worst case"
    explained = _arguments(rs.search)
    yield from (_key(key, None, Setting(), explained[key.partition(".")[2]]) for key in AIM_KEYS)


def _of_stages(source: ConfigSource) -> Iterator[str]:
    yield "## Every stage"
    yield "These keys draw a stage at random for each clip. Write the stage's name in place of `STAGE`."
    yield from (_key(f"STAGE.{name}", rule.default, rule, _POLICIES[name]) for name, rule in POLICY_SETTINGS.items())
    for name, group in config_groups().items():
        yield from (f"## {name}", prose(group.summary()))
        if group.chooser():
            yield _choices(name, group.choices(source))
        explained = group.help()
        yield from (_key(key, rule.default, rule, explained.get(key, "")) for key, rule in group.settings().items())


def _of_evaluation(group: str, source: ConfigSource) -> Iterator[str]:
    yield f"## {group}"
    for name, summary in choices(group, source).items():
        yield from (f"### {group}={name} {{#{group}-{name}}}", prose(summary))
        for key, (default, text) in keys_of(group, name, source).items():
            yield _key(key, default, declared_for(key), text)


def _arguments(function: object) -> dict[str, str]:
    doc = docstring_parser.parse(function.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE)
    return {entry.arg_name: entry.description or "" for entry in doc.params}


def _choices(group: str, summaries: Mapping[str, str]) -> str:
    rows = (f"| `{name}` | {prose(summary)} |" for name, summary in summaries.items())
    return "\n".join([f"| `{group}=` | Meaning |", "|---|---|", *rows])


def _key(key: str, default: object, declared: Setting, explanation: str) -> str:
    if not explanation:
        # The build is strict, so it fails once all such settings have been named.
        get_plugin_logger(__name__).warning("No docstring explains the setting %s.", key)
    typed = with_default(key, Setting(None if default == [] else default)).partition("=")[2]
    return definition(
        f"`{key}`", prose(explanation), allowed_values(declared), f"The default is `{typed}`." if typed else ""
    )
