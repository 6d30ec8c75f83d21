"""The part of the page in which any clip is heard, beside every model's words.

A page that is opened as a local file may play other files and run them as scripts, and may not read them. So audio is
played from the run's folder, and a large run's takes are kept in a script for each task and condition.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from rsasim.conditions.baselines import StoredBaseline, stored_baselines
from rsasim.core.records import ConditionRecord, Row, RunRecord, StageRecord
from rsasim.corpus.store.listings import MANIFEST
from rsasim.report.clip_examples import Recording, floor_plan, recording_of
from rsasim.report.explorer_takes import Take, TaskTakes, takes_of
from rsasim.report.floor_plan import Floor
from rsasim.report.results import Results, read_predictions, rows_in
from rsasim.report.study import Study
from rsasim.report.worst_items import Case, listed_clips, worst_cases

# What the page itself may hold.
_AUDIO_BYTES, _TEXT_BYTES = 12_000_000, 2_000_000


class Example(NamedTuple):
    """A worst case, as it is shown without JavaScript. Its takes are by condition, and its recordings by file."""

    case: Case
    models: list[str]
    takes: dict[str, Take]
    recordings: dict[str | None, Recording]
    plan: Floor | None

    @property
    def measured(self) -> str:
        return self.takes[self.case.condition]["measured"]


class Explorer(NamedTuple):
    """What ``explorer.html.j2`` shows, what ``explorer.js`` reads, and the files that it loads from beside the page.

    Attributes:
        unlisted: How many of the run's clips it has no room for.
    """

    examples: list[Example]
    titles: dict[str, str]
    data: dict[str, object]
    files: dict[str, bytes]
    unlisted: int


def explorer_of(study: Study) -> Explorer | None:
    """The explorer of a run's page. It is None if the run has no clips."""
    results, folder, corpus, record = study.results, study.folder, study.corpus, study.record
    clips = listed_clips(study)
    predictions = (row for row in read_predictions(folder) if row["source_id"] in clips)
    heard: dict[str | None, str | None] = {}
    tasks = takes_of(results, predictions, record.get("tasks", {}) if record else {}, heard)
    cases = worst_cases(study, tasks)
    tasks = tasks or {"": TaskTakes()}
    rows = _join_manifest(tasks, heard, corpus, cases, clips)
    tasks = {name: task for name, task in tasks.items() if task.takes}
    if not tasks:
        return None
    conditions = _conditions(results, tasks, record)
    baselines = stored_baselines(conditions)
    titles = {name: study.wording(name).title for name in baselines}
    stages = {condition["name"]: condition.get("stages") or {} for condition in conditions}
    chains = {name: _chain(name, baselines, stages) for name in baselines}
    examples = _examples(cases, tasks, chains, rows, corpus)
    files: dict[str, bytes] = {}
    data: dict[str, object] = {
        "conditions": [
            {"name": name, "title": titles[name], "chain": chain, **baselines[name]._asdict()}
            for name, chain in chains.items()
        ],
        "tasks": list(_packed(tasks, examples, files)),
        "cases": [case._asdict() for case in cases],
        "folders": _folders(folder, corpus),
    }
    return Explorer(examples, titles, data, files, len(study.speakers_by_clip) - len(clips))


def _conditions(results: Results, tasks: Mapping[str, TaskTakes], record: RunRecord | None) -> list[ConditionRecord]:
    """The run's conditions. Those that ``run.json`` lacks are taken from the scores, or else known only by name."""
    found = {condition["name"]: condition for condition in record["conditions"]} if record else {}
    scored = {row["condition"]: row for row in results.scores}
    for name in (name for task in tasks.values() for name in task.takes if name not in found):
        row = scored.get(name)
        found[name] = {"name": name, "params": row["params"] if row else {}, "baseline": row and row["baseline"]}
    return list(found.values())


def _chain(
    name: str, baselines: Mapping[str, StoredBaseline], stages: Mapping[str, Mapping[str, StageRecord]]
) -> list[str]:
    """What is heard with a condition: its baselines, those with only some of its stages, itself, and it enhanced."""
    raw = (baselines[name].enhancer and baselines[name].baseline) or name
    chain = [raw]
    while (earlier := baselines[chain[0]].baseline or "") in baselines and earlier not in chain:
        chain.insert(0, earlier)
    parts = [other for other, own in stages.items() if own and own.items() < stages[raw].items() and other not in chain]
    before = sorted([*chain[:-1], *parts], key=lambda other: len(stages[other]))
    return [*before, raw, *(other for other, (baseline, enhancer) in baselines.items() if enhancer and baseline == raw)]


def _join_manifest(
    tasks: Mapping[str, TaskTakes],
    heard: Mapping[str | None, str | None],
    corpus: Path,
    cases: Sequence[Case],
    listed: Container[str],
) -> dict[str | None, Row]:
    """Add the takes that no model was asked about, and mark those whose audio is no longer what the models heard.

    Args:
        heard: The digest of each file that a model heard.
        listed: The clips that the page has room for.

    Returns:
        The manifest's rows for the worst cases' clips, by file.
    """
    clips = {name: {clip for own in task.takes.values() for clip in own} for name, task in tasks.items()}
    worst = {case.clip for case in cases}
    # A task may ask several questions of one clip, each under an id of its own.
    files = {own[c.clip]["file"] for c in cases for own in tasks[c.task].takes.values() if c.clip in own}
    rows: dict[str | None, Row] = {}
    changed = set()
    for row in rows_in(corpus / MANIFEST, Row):
        file = row["audio_filepath"]
        if (heard.get(file) or row["sha256"]) != row["sha256"]:
            changed.add(file)
        elif file in files or row["source_id"] in worst:
            rows[file] = row
        for name, task in tasks.items():
            if row["source_id"] in (clips[name] if task.models else listed):
                task.take(row)
    for take in (take for task in tasks.values() for own in task.takes.values() for take in own.values()):
        if take["file"] in changed:
            take["has_changed"] = True
    return rows


def _examples(
    cases: Sequence[Case],
    tasks: Mapping[str, TaskTakes],
    chains: Mapping[str, Sequence[str]],
    rows: Mapping[str | None, Row],
    corpus: Path,
) -> list[Example]:
    """The worst cases with as much audio as there is room for: first their own and their baselines', then the rest."""
    examples, first, later = [], [], []
    for case in cases:
        task, chain = tasks[case.task], chains[case.condition]
        takes = {name: task.takes[name][case.clip] for name in chain if case.clip in task.takes.get(name, ())}
        row = rows.get(takes[case.condition]["file"])
        examples.append(example := Example(case, task.models, takes, {}, floor_plan(row) if row else None))
        files = [take["file"] for take in takes.values()]
        end = list(takes).index(case.condition) + 1
        first += [(example, file) for file in reversed(files[:end])]
        later += [(example, file) for file in files[end:]]
    room = _AUDIO_BYTES
    for example, file in first + later:
        if file in rows and (recording := recording_of(corpus, rows[file])):
            room -= len(recording.audio) + len(recording.spectrogram)
            if room < 0:
                break
            example.recordings[file] = recording
    return examples


def _packed(
    tasks: Mapping[str, TaskTakes], examples: Sequence[Example], files: dict[str, bytes]
) -> Iterator[dict[str, object]]:
    """Each task's takes for the page. If they are too many, it keeps the worst cases', and all go into ``files``."""
    texts = {
        (task.name, condition): json.dumps(list(own.values()), separators=(",", ":"))
        for task in tasks.values()
        for condition, own in task.takes.items()
    }
    is_large = sum(map(len, texts.values())) > _TEXT_BYTES
    held = {(each.case.task, condition, each.case.clip) for each in examples for condition in each.takes}
    for task in tasks.values():
        sheets = []
        for condition, own in task.takes.items():
            takes, script = list(own.values()), None
            if is_large:
                content = f"document.currentScript.takes = {texts[task.name, condition]};\n".encode()
                # The name follows from the content, so that a page never shows another run's outputs.
                script = f"explorer/{hashlib.sha256(content).hexdigest()[:16]}.js"
                files[script] = content
                takes = [take for take in takes if (task.name, condition, take["id"]) in held]
            sheets.append({"condition": condition, "takes": takes, "script": script})
        yield {"name": task.name, "models": task.models, "counts_errors": task.counts_errors, "sheets": sheets}


def _folders(folder: Path, corpus: Path) -> list[str]:
    """Where the browser looks for audio. The page may have been moved with its corpus, or without it."""
    folder, corpus = folder.resolve(), corpus.resolve()
    if corpus == folder:
        return ["."]
    # Windows has no relative path to another drive.
    nearby = [Path(os.path.relpath(corpus, folder)).as_posix()] if corpus.anchor == folder.anchor else []
    return [*(quote(os.fsencode(path)) for path in nearby), corpus.as_uri()]
