"""``report.html``, one file that works offline, and the same figures and tables as files beside it."""

from __future__ import annotations

import base64
import collections
import hashlib
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rsasim.core.records import RunRecord, Skip
from rsasim.corpus.store.folder import replace_extras
from rsasim.corpus.store.listings import MANIFEST, SKIPPED, check_listings
from rsasim.errors import ConfigError
from rsasim.io.files import atomic_write, write_lines
from rsasim.io.html import render_html
from rsasim.io.paths import normalize_filename, safe_name, short_digest
from rsasim.io.resources import ASSETS
from rsasim.report.benchmarks import benchmark_tables
from rsasim.report.drawing import Plot
from rsasim.report.explorer import explorer_of
from rsasim.report.figures import figure_files, figures_of
from rsasim.report.formats import listed
from rsasim.report.glossary import Glossary
from rsasim.report.measured import measured_table
from rsasim.report.page_parts import details_of, overviews_of, parts_of, timed_parts
from rsasim.report.results import Results, read_predictions, rows_in
from rsasim.report.spreadsheets import predictions_csv, scores_csv, table_csv, table_markdown
from rsasim.report.stopping import stopping_table
from rsasim.report.study import Study
from rsasim.report.summary import method_of, warnings_of, what_was_tested
from rsasim.report.tables import Table, overall_tables, section_tables
from rsasim.report.timed import timed_tables_and_plots
from rsasim.text.languages import Languages, name_of

_MOST_REASONS = 10
_LANGUAGE_SOURCES = {
    "setting": "as it was set",
    "column": "from the column {column}",
    "transcripts": "judging by the transcripts",
    "assumed": "assumed, because the transcripts are too short to show it",
}


class _Reasons(NamedTuple):
    total: int
    places: list[tuple[str, int]]
    reasons: list[tuple[str, int]]


def write_report(folder: Path) -> Results:
    """Write a run's page, ``scores.csv``, ``figures/`` and ``tables/``.

    Only ``scores.jsonl`` is needed; the other listings and the audio add to it.
    """
    if not (folder / "scores.jsonl").is_file():
        raise ConfigError(f"{folder} has no scores.jsonl. Name a sweep's out, or after --multirun a subfolder of it.")
    check_listings(folder)
    results = Results.read(folder)
    study = Study(results, folder)
    record, corpus = study.record, study.corpus
    if corpus != folder:
        check_listings(corpus, [MANIFEST, SKIPPED])
    plots = [figures_of(task) for task in study.tasks]
    timed = [timed_tables_and_plots(task) for task in study.tasks]
    measured, benchmarks, stopping = measured_table(corpus, record), benchmark_tables(results), stopping_table(study)
    explorer = explorer_of(study)
    scripts = [(ASSETS / "report" / name).read_text("utf-8") for name in ("page.js", "explorer.js")]
    page = render_html(
        "page.html.j2",
        models=list(dict.fromkeys(section.model for section in results.sections)),
        tested=what_was_tested(study),
        warnings=warnings_of(study),
        overviews=overviews_of(study, plots, benchmarks),
        parts=[*parts_of(study, plots), *timed_parts(study, timed)],
        details=details_of(study, [stopping, measured, *benchmarks]),
        link_to=study.link_to,
        glossary=Glossary(results),
        method=method_of(study),
        skips=_reasons((skip["condition"], skip["reason"]) for skip in rows_in(corpus / SKIPPED, Skip)),
        failures=_reasons((row["model"], why) for row in read_predictions(folder) if (why := row.get("error"))),
        record=record,
        language=record and _language(record),
        command=shlex.join(record["command"]) if record and record["command"] else None,
        explorer=explorer,
        scripts={base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(): script for script in scripts},
    )
    of_models = [table for section in results.sections for table in section_tables(section, results)]
    of_models += [table for tables, _ in timed for table in tables]
    drawn = [plot for task, shared in zip(study.tasks, plots, strict=True) for plot in figure_files(task, shared)]
    files = _files(
        [*drawn, *(plot for _, own in timed for plot in own)],
        [table for table in (*benchmarks, *of_models, *overall_tables(results), stopping, measured) if table.rows],
    )
    outputs = (
        {"tables/predictions.csv": predictions_csv(read_predictions(folder))} if any(read_predictions(folder)) else {}
    )
    replace_extras(folder, {**files, **outputs, **(explorer.files if explorer else {})})
    with atomic_write(folder / "scores.csv") as stream:
        stream.write(scores_csv(results.scores))
    write_lines(folder / "report.html", [page])
    return results


def _language(record: RunRecord) -> str | None:
    """The languages that a run was scored in, and how they were found."""
    languages = Languages.recorded(record)
    if languages is None:
        return None
    if languages.source not in _LANGUAGE_SOURCES:
        return "Not known"
    names = listed([f"{name_of(code)} ({code})" for code in languages.codes])
    return f"{names}, {_LANGUAGE_SOURCES[languages.source].format(column=languages.column)}"


def _files(plots: Sequence[Plot], tables: Sequence[Table]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    taken = set()
    made = [("figures", plot.name, {"svg": plot.svg, "png": plot.png}) for plot in plots]
    made += [("tables", table.name, {"csv": table_csv(table), "md": table_markdown(table)}) for table in tables]
    for place, name, contents in made:
        stem = f"{place}/{safe_name(name)}"
        stem += f"-{short_digest(name)}" if normalize_filename(stem) in taken else ""
        taken.add(normalize_filename(stem))
        files |= {f"{stem}.{suffix}": content for suffix, content in contents.items()}
    return files


def _reasons(pairs: Iterator[tuple[str, str]]) -> _Reasons:
    """How many there are, where, and the commonest reasons."""
    places: collections.Counter[str] = collections.Counter()
    reasons: collections.Counter[str] = collections.Counter()
    for place, reason in pairs:
        places[place] += 1
        reasons[reason] += 1
    return _Reasons(places.total(), places.most_common(), reasons.most_common(_MOST_REASONS))
