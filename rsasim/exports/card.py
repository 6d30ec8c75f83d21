"""The dataset card: what an export holds, how it was made, and from whose work."""

from __future__ import annotations

import collections
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

import yaml

from rsasim.core.pipeline import place_of
from rsasim.core.records import RunRecord
from rsasim.core.stage import STAGES
from rsasim.corpus.store.folder import Corpus, record_of
from rsasim.corpus.store.staging import Target
from rsasim.exports.base import Export
from rsasim.exports.credits import credits_of
from rsasim.exports.entries import JSON, Entries
from rsasim.io.files import write_lines
from rsasim.io.json import to_jsonable
from rsasim.io.paths import safe_name
from rsasim.notices import notice, pluralize
from rsasim.text.languages import Languages

_MEASURES = {"snr_db": ("SNR, dB", ".1f"), "rt60_s": ("RT60, s", ".2f")}


def write_card(corpus: Corpus, entries: Entries, target: Target, format: Export, credit: str | None) -> None:
    """Write ``README.md`` with the user's own ``credit``, and copy the sources' licence files beside it."""
    record = record_of(corpus)
    header = {"pretty_name": corpus.path.name, "tags": ["audio", "robustness", "rsasim"], **format.card_header(entries)}
    if (languages := Languages.recorded(record)) and languages.codes and languages.source != "assumed":
        header["language"] = languages.codes
    size = f"{pluralize(len(entries), 'clip')} in {pluralize(len(entries.counts), 'condition')}"
    lines = ["---", yaml.safe_dump(to_jsonable(header), sort_keys=False, allow_unicode=True).rstrip(), "---", ""]
    lines += [f"# {_text(corpus.path.name)}", ""]
    lines += [f"{size}, mono at {record['config']['sample_rate']} Hz, simulated with rsasim. {format.usage}", ""]
    lines += ["## Conditions", "", *_conditions(corpus, entries), "", *_columns(entries)]
    lines += ["## How it was made", "", *_method(record, entries), ""]
    lines += ["## Sources", "", *_sources(record, entries, target, credit)]
    write_lines(target.path("README.md"), lines)


def _conditions(corpus: Corpus, entries: Entries) -> Iterator[str]:
    seconds: dict[str, float] = collections.defaultdict(float)
    extremes: dict[tuple[str, str], tuple[float, float]] = {}
    for row in entries.rows():
        seconds[row["condition"]] += row["duration"]
        for key in _MEASURES:
            if isinstance(value := row["measured"].get(key), (int, float)):
                low, high = extremes.get((row["condition"], key), (value, value))
                extremes[row["condition"], key] = min(low, value), max(high, value)
    skipped = collections.Counter(skip["condition"] for skip in corpus.skipped)
    yield _row(["Condition", "Clips", "Skipped", "Minutes", *(title for title, _ in _MEASURES.values())])
    yield "|---|---:|---:|---:|---:|---:|"
    for name, count in entries.counts.items():
        ranges = [
            " to ".join(dict.fromkeys(format(end, style) for end in extremes.get((name, key), ())))
            for key, (_, style) in _MEASURES.items()
        ]
        yield _row([_text(name), f"{count:,}", f"{skipped[name]:,}", f"{seconds[name] / 60:,.1f}", *ranges])
    yield "\nThe SNR and the RT60 were measured on each clip. Skipped clips could not be made as labelled."


def _columns(entries: Entries) -> Iterator[str]:
    as_json = ", ".join(_text(name) for name, kind in entries.kinds.items() if kind == JSON)
    yield "`text` is the intended message, and `verbatim_text` what can be heard. Word times are in seconds."
    yield f"In formats with typed columns, these hold JSON: {as_json}."
    for old, new in entries.renamed.items():
        yield f"The source's column {_text(old)} is called {_text(new)}."
    yield ""


def _method(record: RunRecord, entries: Entries) -> Iterator[str]:
    if command := record.get("command"):
        yield from _fenced("sh", shlex.join([*command, "out=corpus"]))
    else:
        yield "It was made from Python, with the settings below."
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    yield from ("", f"Versions: {_text(versions)}.", "", "<details><summary>Settings</summary>", "")
    stages = {entry["name"]: entry["stages"] for entry in record["conditions"] if entry["name"] in entries.counts}
    settings = _without_folders({**record["config"], "conditions": stages})
    yield from _fenced("yaml", yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None))
    yield from ("", "</details>")


def _sources(record: RunRecord, entries: Entries, target: Target, own: str | None) -> Iterator[str]:
    yield from ("The sources' terms apply to this audio too.", "", *([_text(own), ""] if own else []))
    for credit in credits_of(record):
        links = []
        for file in credit.files:
            relative = (
                f"credits/{safe_name(f'{credit.role}-{credit.name}')}/{safe_name(f'{file.parent.name}-{file.name}')}"
            )
            shutil.copyfile(file, target.path(relative))
            links.append(f"[{_text(file.name)}]({relative})")
        if not (links or own or credit.is_known):
            notice(f"The card cannot credit the {credit.role}. Say whose it is with credit=TEXT before you publish.")
        name = f" {_text(credit.name)}." if credit.name else ""
        terms = f" See {', '.join(links)}." if links else ""
        yield f"- **{credit.role.capitalize()}:**{name} {credit.about}{terms}"
    for kind in sorted(STAGES.values(), key=place_of):
        if (made := kind.credit_in(entries.rows())) and made.names:
            yield f"- **{made.heading}:** {_text(', '.join(sorted(made.names)))}{made.remark}"


def _without_folders(value: Any, key: str = "") -> Any:
    """Settings with each path cut to its last part, as the card is meant for publishing."""
    if isinstance(value, dict):
        return {name: _without_folders(part, name) for name, part in value.items()}
    if isinstance(value, list):
        return [_without_folders(part, key) for part in value]
    is_path = isinstance(value, str) and key in ("path", "data", "audio_root", "alignments")
    return PurePath(value).name if is_path else value


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    """A user's text, which Markdown then shows as it is."""
    escaped = re.sub(r"[\\`*\[\]<>|#&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^([-+=])", r"\\\1", escaped)


def _fenced(language: str, code: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return [fence + language, code.rstrip(), fence]
