"""Scores for each model and condition, from raw outputs alone."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rsasim.corpus.conditions import CLEAN
from rsasim.datasets.columns import speaker_of
from rsasim.evaluation.statistics import LEAST_SPEAKERS, pooled_rate
from rsasim.evaluation.transcription import Transcription
from rsasim.files import Json, json_line, replacing, write_lines


class _Item(NamedTuple):
    errors: int
    total: int
    speaker: str | None


def score(predictions: Iterable[Json], task: Transcription, conditions: Sequence[Json]) -> list[Json]:
    """One row for each model and each of the conditions, which are given with their name, params and baseline.

    A rate is pooled over a condition's items. Its change from the baseline is taken on the items that both have.
    """
    answered: dict[str, dict[str, dict[str, _Item | None]]] = {}
    for p in predictions:
        item = (
            None
            if p["output"] is None
            else _Item(*task.count(p["text"], p["output"], p.get("cue")), speaker_of(p["meta"]))
        )
        answered.setdefault(p["model"], {}).setdefault(p["condition"], {})[p["source_id"]] = item
    rows = []
    for model, by_condition in answered.items():
        for condition in conditions:
            tried = by_condition.get(condition["name"], {})
            row = {"model": model, "task": task.name, "condition": condition["name"], "params": condition["params"]}
            row |= {"slice": None, "metric": task.metric}
            items = {id: item for id, item in tried.items() if item}
            against = condition.get("baseline", None if condition["name"] == CLEAN else CLEAN)
            baseline = {id: item for id, item in by_condition.get(against or "", {}).items() if item}
            row |= _estimates(items, against, baseline)
            rows.append({**row, "failed": len(tried) - len(items)})
    return rows


def _estimates(items: Mapping[str, _Item], name: str | None, baseline: Mapping[str, _Item]) -> Json:
    paired = {id: item for id, item in items.items() if id in baseline}
    by_speaker = len({item.speaker for item in (paired or items).values()} - {None}) >= LEAST_SPEAKERS

    def rate(chosen: Mapping[str, _Item], minus: Mapping[str, _Item] | None) -> Any:
        counts = [item.errors - (minus[id].errors if minus else 0) for id, item in chosen.items()]
        clusters = [f"speaker {i.speaker}" if by_speaker and i.speaker else f"item {id}" for id, i in chosen.items()]
        return pooled_rate(counts, [item.total for item in chosen.values()], clusters)

    value, delta = rate(items, None), rate(paired, baseline)
    return {
        "value": value.value,
        "low": None if value.low is None else max(value.low, 0.0),
        "high": value.high,
        "n": sum(item.total for item in items.values()),
        "baseline": name,
        "delta": delta.value,
        "delta_low": delta.low,
        "delta_high": delta.high,
        "items": len(items),
        "interval_over": "speakers" if by_speaker else "items",
    }


def write_scores(folder: Path, scores: Sequence[Json]) -> None:
    """Write ``scores.jsonl``, and ``scores.csv`` with a column for each axis."""
    write_lines(folder / "scores.jsonl", map(json_line, scores))
    flat = [{**{key: value for key, value in row.items() if key != "params"}, **row["params"]} for row in scores]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in flat for key in row)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in flat)
    with replacing(folder / "scores.csv") as stream:
        stream.write(text.getvalue().encode(errors="backslashreplace"))


def _cell(value: Any) -> Any:
    if isinstance(value, (list, dict)):
        return json_line(value)
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
