"""``rsasim list``: what there is to choose from."""

from __future__ import annotations

import argparse
import textwrap
from pathlib import Path

from rsasim.config.composer import Composer, composing
from rsasim.files import read_lines
from rsasim.settings import choice
from rsasim.sounds.synth import SYNTHESIZERS
from rsasim.stages.build import GROUP_STAGES

_SECTIONS = ("scene", "space", "classes", *GROUP_STAGES, "model", "task", "recipe")


def run_list(arguments: argparse.Namespace) -> int:
    """``rsasim list``."""
    plural = {f"{name}s": name for name in _SECTIONS}
    wanted = (
        [choice("group", plural.get(arguments.group, arguments.group), _SECTIONS)] if arguments.group else _SECTIONS
    )
    with composing(arguments.config_dir) as composer:
        print("\n\n".join(_section(name, composer) for name in wanted))
    return 0


def _section(group: str, composer: Composer) -> str:
    if group == "classes":
        return "scene.classes=\n" + textwrap.fill(
            ", ".join(SYNTHESIZERS), 100, initial_indent="  ", subsequent_indent="  "
        )
    lines = [f"{group}="]
    for name, path in composer.options(group).items():
        about = _first_comment(path)
        classes = composer.compose({group: name})[group].get("classes") if group == "scene" else None
        about += f" ({', '.join(map(str, classes))})" if isinstance(classes, list) else ""
        lines.append(f"  {name:18} {about}".rstrip())
    return "\n".join(lines)


def _first_comment(path: Path) -> str:
    line = next((line for line in read_lines(path) if "@package" not in line), "")
    return line.lstrip("# ").strip() if line.startswith("#") else ""
