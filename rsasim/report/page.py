"""``report.html``: one file that works offline."""

from __future__ import annotations

import base64
import collections
import shlex
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from rsasim.corpus.conditions import CLEAN
from rsasim.corpus.record import read_record
from rsasim.errors import ConfigError
from rsasim.files import Json, read_own_jsonl, write_lines
from rsasim.notices import counted
from rsasim.report.plots import plots
from rsasim.report.table import body, by_model, header, interval, method, percent
from rsasim.resources import ASSETS

_MEASURED = (("snr_db", 1), ("speech_band_snr_db", 1), ("rt60_s", 2))
_MOST_REASONS = 10


def write_report(folder: Path) -> list[Json]:
    """Write a run's page, and return its scores. Only ``scores.jsonl`` is needed; the other listings add to it."""
    if not (folder / "scores.jsonl").is_file():
        raise ConfigError(f"{folder} has no scores.jsonl. Name a sweep's out, or after --multirun a subfolder of it.")
    scores = list(read_own_jsonl(folder / "scores.jsonl"))
    record = read_record(folder)
    models = [
        {
            "name": name,
            "findings": _findings(rows),
            "plots": [(plot.caption, base64.b64encode(plot.svg).decode()) for plot in plots(rows)],
            "rows": body(rows),
        }
        for name, rows in by_model(scores).items()
    ]
    reasons = collections.Counter(skip["reason"] for skip in _rows(folder / "skipped.jsonl"))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string((ASSETS / "report.html.j2").read_text("utf-8")).render(
        models=models,
        header=header(scores),
        method=method(scores),
        measured=_measured(folder, list(dict.fromkeys(row["condition"] for row in scores))),
        skipped=reasons.total(),
        reasons=reasons.most_common(_MOST_REASONS),
        record=record,
        command=shlex.join(record["command"]) if record and record.get("command") else None,
    )
    write_lines(folder / "report.html", [page])
    return scores


def _rows(path: Path) -> Iterator[Json]:
    return read_own_jsonl(path) if path.is_file() else iter(())


def _findings(rows: Sequence[Json]) -> list[str]:
    findings = []
    for row in rows:
        if row["condition"] == CLEAN and row["value"] is not None:
            size = f"{counted(row['n'], 'word')} in {counted(row['items'], 'clip')}"
            findings.append(f"On clean speech the word error rate is {percent(row['value'])}% ({size}).")
    if compared := [row for row in rows if row["delta_low"] is not None]:
        worst = max(compared, key=lambda row: row["value"])
        span = interval(worst["delta_low"], worst["delta_high"], signed=True)
        findings.append(
            f"The hardest condition is {worst['condition']}, at {percent(worst['value'])}%: "
            f"a change of {percent(worst['delta'], signed=True)} points ({span}) from {worst['baseline']}."
        )
        worse = sum(row["delta_low"] > 0 for row in compared)
        findings.append(
            f"In {worse} of {counted(len(compared), 'condition')}, the whole interval is worse than its baseline."
        )
    if failed := sum(row["failed"] for row in rows):
        findings.append(f"The model failed on {counted(failed, 'clip')}, left out of the scores.")
    return findings


def _measured(folder: Path, conditions: Sequence[str]) -> list[list[str]]:
    """For each condition, the median and the extremes of what was measured on its clips."""
    values: dict[tuple[str, str], list[float]] = collections.defaultdict(list)
    for row in _rows(folder / "manifest.jsonl"):
        for name, _ in _MEASURED:
            if row["measured"].get(name) is not None:
                values[row["condition"], name].append(row["measured"][name])

    def summary(found: list[float], digits: int) -> str:
        if not found:
            return "-"
        levels = (min(found), statistics.median(found), max(found))
        least, middle, most = (f"{round(level, digits) + 0.0:.{digits}f}" for level in levels)
        return middle if least == most else f"{middle} ({least} to {most})"

    table = [[name, *(summary(values[name, key], digits) for key, digits in _MEASURED)] for name in conditions]
    return [row for row in table if set(row[1:]) != {"-"}]
