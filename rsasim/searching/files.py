"""What a search writes beside its run: the finds as a recipe, and every condition that it tried."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from rsasim.core.config_groups import setting_for
from rsasim.core.metric import Metric
from rsasim.core.records import SearchRecord
from rsasim.io.files import atomic_write, write_lines
from rsasim.report.formats import shown
from rsasim.report.spreadsheets import rows_csv
from rsasim.searching.optimiser import Candidate
from rsasim.searching.plausible import Plausible
from rsasim.searching.ranges import Point
from rsasim.stages.scene.scene import is_scene_file

RECIPE, TRIED = "recipe.yaml", "tried.csv"


def write_recipe(folder: Path, record: SearchRecord) -> None:
    """Write the confirmed finds, as a series each. If there are none, there is no recipe."""
    if any(find["change"]["is_clear"] for find in record["finds"]):
        write_lines(folder / RECIPE, _recipe_lines(record))
    else:
        (folder / RECIPE).unlink(missing_ok=True)


def _recipe_lines(record: SearchRecord) -> Iterator[str]:
    yield "# These are the conditions that rsasim search found and confirmed, with the worst first."
    for find in (find for find in record["finds"] if find["change"]["is_clear"]):
        settings = {
            "series": find["condition"],
            **{key: _located(key, value) for key, value in find["settings"].items()},
        }
        for index, (key, value) in enumerate(settings.items()):
            text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=1 << 20).strip()[1:-1]
            matters = key in find["effects"] and find["effects"][key]["is_clear"]
            yield f"{'  ' if index else '- '}{key}: {text}{'  # This setting matters.' if matters else ''}"


def _located(key: str, value: object) -> object:
    """A path that starts from the working folder would not survive the recipe's use elsewhere."""
    is_path = isinstance(value, str) and (setting_for(key).asset or is_scene_file(value)) and Path(value).exists()
    return str(Path(str(value)).absolute()) if is_path else value


def write_tried(folder: Path, candidates: Sequence[Candidate], plausible: Plausible, metric: Metric) -> None:
    """Write the candidates, from the most harmful. Their estimates rest on the search's own few clips."""

    def applied(point: Point) -> list[object]:
        setup = plausible.possible(iter([point]))
        return list(map((setup.settings if setup else point).get, point))

    rows = [
        [*applied(each.point), each.scored, float(shown(each.harm, metric)) if each.scored else None]
        for each in sorted(candidates, key=lambda each: (not each.scored, -each.harm))
    ]
    with atomic_write(folder / TRIED) as stream:
        stream.write(rows_csv([[*candidates[0].point, "clips", "estimated_harm"], *rows]))
