"""Scores and a report for outputs that already exist."""

from __future__ import annotations

import collections
import heapq
import importlib.metadata
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, cast

import numpy as np

from rsasim.conditions.condition import CLEAN
from rsasim.core.keys import Key
from rsasim.core.records import Params, Row, RunRecord, TaskRecord
from rsasim.core.registry import is_plugin
from rsasim.corpus.options import Options
from rsasim.corpus.store.folder import Corpus, claimed, output_path, record_of
from rsasim.corpus.store.listings import PREDICTIONS, check_listings
from rsasim.corpus.store.record import FORMAT_VERSION, SCORES_ONLY, read_record, write_record
from rsasim.datasets.dataset import items_of
from rsasim.datasets.load import load
from rsasim.errors import ConfigError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.external_predictions import read_outputs
from rsasim.evaluation.overall import check_weights
from rsasim.evaluation.predict import items_in, source_item, with_earlier
from rsasim.evaluation.setup import Evaluation
from rsasim.evaluation.slices import check_slices, checked_slices
from rsasim.io.decoding import is_audio
from rsasim.io.hub.address import is_address
from rsasim.io.paths import PathLike, existing_path
from rsasim.io.spool import Spool
from rsasim.io.text_files import text_encoding
from rsasim.notices import forget_notices, notice, pluralize
from rsasim.runs.finish import finish_run
from rsasim.runs.run import Run
from rsasim.tasks.build import Tasks, as_tasks
from rsasim.tasks.cues import cue_of
from rsasim.tasks.records import Prediction, TaskItem
from rsasim.tasks.stored import RULES, kind_of, stored_task
from rsasim.tasks.task import TASKS, Task
from rsasim.text.languages import MOST_SAMPLES, Languages, Sample


def score(
    predictions: PathLike,
    *,
    out: PathLike,
    task: Tasks = None,
    data: PathLike | None = None,
    slices: Sequence[str] | None = None,
    weights: Mapping[str, float] | None = None,
    columns: Mapping[str, str] | None = None,
    language: str | None = None,
    encoding: str | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Run:
    """Score outputs that were made elsewhere, or score an earlier run again. No model is called, except a judge.

    Args:
        predictions: The outputs. Give a JSONL, JSON, CSV, TSV or xlsx file, a folder with one such file for each
            model, or the folder of an earlier run.
        out: A new folder for the scores and the report. It may also be the corpus or the run that the outputs belong
            to, and they then join its scores.
        task: How the outputs are scored. The default is `Transcription`, and an earlier run keeps its own tasks.
        data: The corpus or dataset that the outputs are for. It is needed if their rows have no reference.
        slices: Columns, such as ``"gender"``, for each of whose values the main metric is also given. An earlier run
            keeps its own by default.
        weights: How much each condition counts in the overall score, as for `sweep`. An earlier run keeps its own by
            default.
        columns: The names of unusual columns, as in ``{"output": "asr"}``. The roles are ``output``, ``text``, ``id``,
            ``model``, ``condition`` and ``language``.
        language: The code of the spoken language, such as ``"de"``. By default it is the earlier run's, or it comes
            from a column or from the references.
        encoding: The text encoding of the files, such as ``"cp1250"``. By default it is detected.
        device: The device for a local judge, such as ``"cpu"`` or ``"cuda"``.
        progress: Whether to show a judge's progress bar on stderr.

    Returns:
        The finished `Run`. Printing it gives the findings.

    Example:
        >>> import pathlib
        >>> import rsasim as rs
        >>> _ = pathlib.Path("mine.csv").write_text("id,text,output\\n1,turn on the light,turn on the night\\n")
        >>> run = rs.score("mine.csv", out="scores", language="en")
        >>> [run.scores[0][key] for key in ("model", "metric", "value")]
        ['mine', 'wer', 0.25]
    """
    tasks = None if task is None else as_tasks(task)
    options = Options(language=language, device=device, progress=progress)
    return scored(predictions, out, tasks, slices, data, columns or {}, options, encoding, weights)


def scored(
    path: object,
    out: object,
    tasks: Mapping[str, Task] | None,
    slices: Sequence[str] | None,
    data: Any,
    columns: Mapping[str, str],
    options: Options,
    encoding: str | None = None,
    weights: Mapping[str, float] | None = None,
) -> Run:
    """`score`, with its settings checked."""
    forget_notices()
    if path is None:
        raise ConfigError("No outputs were given. Add predictions=FILE or predictions=FOLDER.")
    source, folder = existing_path("predictions", path), output_path(out, read_record)
    if source.is_dir():
        check_listings(source)
    elif source.name == PREDICTIONS:
        check_listings(source.parent, [PREDICTIONS])
    with text_encoding(encoding) as inferred:
        rows = Spool(read_outputs(source, columns))
    earlier, held = read_record(source) if source.is_dir() else None, read_record(folder)
    if held and held.get("kind") == SCORES_ONLY and str(source) not in (str(folder), held["config"]["predictions"]):
        raise ConfigError(f"out={out} holds the scores of {held['config']['predictions']}. Choose another out.")
    stored = earlier.get("tasks", {}) if earlier else {}
    own = _corpus_at(Path((earlier["config"].get("corpus") if earlier else None) or source))
    corpus = (
        _corpus_at(folder) or _corpus_at(existing_path("data", data) if data and not is_address(data) else None) or own
    )
    items: Sequence[TaskItem] = items_in(corpus) if corpus else ()
    has_counts = bool(stored) and all("counts" in row for row in rows)
    if data or (corpus and not (has_counts and own and own.path.resolve() == corpus.path.resolve())):
        known = items or Spool(source_item(item) for item in items_of(load(data, encoding=encoding)))
        rows = Spool(_joined(rows, known, str(corpus.path if corpus else data)))
    latest = held or earlier
    if slices is None:
        slices = latest.get("slices", ()) if latest else ()
    else:
        check_slices(checked_slices(slices), rows, (), str(source))
    if has_counts and not tasks:
        tasks = _to_score_again(stored, options.language)
    languages = None
    if (tasks or not has_counts) and (options.language or not all("language" in row for row in rows)):
        languages = _languages_of(rows, options.language)
    rows = Spool(_completed(row, languages) for row in rows)
    prepared, chosen = _for_tasks(rows, tasks or ({} if has_counts else as_tasks(None)), stored, str(source))
    unchanged = (row for row in rows if row["task"] not in prepared) if has_counts else ()
    predictions = Spool(itertools.chain(chosen, unchanged))
    del rows, chosen, unchanged
    kept_weights = latest.get("weights", {}) if latest else {}
    evaluation = Evaluation({}, prepared, slices, weights=kept_weights if weights is None else weights)
    evaluation.description  # noqa: B018 - a judge that cannot be had is refused before anything is written
    _check_distinct(predictions, source)
    is_in_place = corpus is not None and corpus.path.resolve() == folder.resolve()
    if not is_in_place and source.is_file() and source.resolve().parent == folder.resolve():
        raise ConfigError(f"The input {source} lies inside out={folder}. Choose another out.")
    fresh = _record(predictions, source, corpus, earlier, options)
    check_weights(evaluation.weights, fresh["conditions"])
    with claimed(folder):
        if corpus and is_in_place:
            record = record_of(corpus).copy()
            record["models"] = record.get("models", {}) | (earlier.get("models", {}) if earlier else {})
            record["tasks"] = record.get("tasks", {}) | stored
            predictions = Spool(with_earlier(folder, predictions, items, {}))
        else:
            record = fresh
            record["config"] |= {"encoding": encoding, "inferred_encodings": sorted(inferred)}
            write_record(folder, record)
        if languages:
            record["language"] = languages.describe()
        return finish_run(folder, record, evaluation, Caller(folder, options, also=source), predictions, items)


def settings_to_score_again(about: TaskRecord, *, has_new_language: bool) -> TaskRecord:
    """A stored task's record, without the choices that followed from its language or from earlier rules."""
    return cast(
        TaskRecord, {**about, **kind_of(about).settings_to_score_again(about, has_new_language=has_new_language)}
    )


def _to_score_again(stored: Mapping[str, TaskRecord], language: str | None) -> dict[str, Task]:
    """The tasks of an earlier run whose counts cannot stay as they are: all of them, if it is given a language."""
    if language is None:
        for name, about in stored.items():
            if about["kind"] in TASKS and not is_plugin(kind_of(about)) and about.get("rules") != RULES:
                notice(f"The counts of {name} are by an earlier version's rules. To use today's, add task={name}.")
            elif is_plugin(kind_of(about)):
                notice(f"The counts of {name} stay as they were stored. To score it again, add task={name}.")
        return {}
    tasks = {name: stored_task(settings_to_score_again(about, has_new_language=True)) for name, about in stored.items()}
    return {name: task for name, task in tasks.items() if task is not None}


def _completed(row: Prediction, languages: Languages | None) -> Prediction:
    if "words" in row and "speech_s" not in row.get("measured", {}):
        row["cue"] = cue_of(cast(Row, row))
        del row["words"]
    return languages.with_language(row) if languages else row


def _languages_of(rows: Sequence[Prediction], setting: str | None) -> Languages:
    places = {row["source_id"]: place for place, row in enumerate(rows)}
    chosen = (rows[places[id]] for id in heapq.nsmallest(MOST_SAMPLES, places, key=lambda id: Key(id).seed()))
    languages = Languages.find(setting, [Sample(row["text"], row["meta"]) for row in chosen])
    languages.announce()
    return languages


def _corpus_at(folder: Path | None) -> Corpus | None:
    record = read_record(folder) if folder and folder.is_dir() else None
    return Corpus(folder) if folder and record and record.get("kind") != SCORES_ONLY else None


def _for_tasks(
    rows: Spool[Prediction], tasks: Mapping[str, Task], stored: Mapping[str, TaskRecord], source: str
) -> tuple[dict[str, Task], Iterator[Prediction]]:
    """The tasks, prepared for the rows, and a prediction for each row that a task can score."""
    prepared, given = {}, {}
    for name, task in tasks.items():
        given[name] = _for_task(rows, name, task, stored)
        prepared[name] = task.prepared_for_items(given[name], source)
        prepared[name].check_models({row["model"] for row in given[name]})
    return prepared, (row for name, task in prepared.items() for row in _usable(given[name], name, task))


def _usable(rows: Sequence[Prediction], name: str, task: Task) -> Iterator[Prediction]:
    lacking = 0
    for row in cast(Sequence[Prediction], task.items_to_ask(rows)):
        if task.reference(row) is None:
            lacking += 1
        else:
            yield {"model": row["model"], **row, "task": name}
    if lacking:
        notice(f"Not scored in {name}, for lack of a reference: {pluralize(lacking, 'row')}.")


def _for_task(rows: Spool[Prediction], name: str, task: Task, stored: Mapping[str, TaskRecord]) -> Spool[Prediction]:
    """The rows that name a task or none; or else transcripts, if that is what the task wants.

    An answer to one prompt is never scored as the answer to another.
    """
    if own := rows.where(lambda row: row.get("task") in (None, name)):
        return own
    kinds = {other: kind_of(stored.get(other, {"kind": other})) for other in {row["task"] for row in rows}}
    of_clips = rows.where(lambda row: not kinds[row["task"]].own_items_per_clip)
    transcripts = of_clips.where(lambda row: row.get("prompt") in (None, task.prompt))
    if transcripts and task.suits_recognizers:
        places = {(row["model"], row["id"]): place for place, row in enumerate(transcripts)}
        return Spool(transcripts[place] for place in places.values())
    named = ", ".join(dict.fromkeys(str(row["task"]) for row in rows))
    raise ConfigError(f"The predictions are answers for {named}, and cannot be scored as task={name}.")


def _joined(rows: Sequence[Prediction], items: Sequence[TaskItem], where: str) -> Iterator[Prediction]:
    """Each row with its item. An item that has no row, in a condition that has some, is a failure and is shown."""
    by_id: dict[str, int] = {}
    by_file: dict[str | None, int] = {}
    places: dict[str, list[int]] = collections.defaultdict(list)
    for place, item in enumerate(items):
        by_id[item["id"]] = by_file[item.get("audio_filepath")] = place
        places[item["condition"]].append(place)
    known, has_conditions = collections.ChainMap(by_file, cast(dict[str | None, int], by_id)), list(places) != [CLEAN]
    answered: dict[tuple[str, str | None, str], set[int]] = collections.defaultdict(set)
    for row in rows:
        path = PurePosixPath(row["source_id"].replace("\\", "/"))
        stem = path.stem if is_audio(path.name) else path.name
        keys = ("/".join(path.parts[-3:]), row["source_id"], row["id"], f"{row['condition']}/{stem}")
        if (found := next((known[key] for key in keys if key in known), None)) is None:
            raise ConfigError(f"{where} has no clip {row['source_id']}, for which {row['model']} has an output.")
        item = items[found]
        if row["sha256"] and item.get("sha256") not in (None, row["sha256"]):
            raise ConfigError(f"{row['model']}'s output for {item['id']} was made from other audio than {where} holds.")
        whole = cast(Prediction, {**row, **item})
        whole["meta"] = {**row["meta"], **item["meta"]}
        whole["text"], whole["params"] = item["text"] or row["text"], item["params"] or row["params"]
        if not has_conditions:
            whole["id"], whole["condition"] = row["id"], row["condition"]
        answered[row["model"], row.get("task"), whole["condition"]].add(found)
        yield whole
    for (model, task, condition), done in answered.items():
        blank: dict[str, object] = {"model": model, "task": task, "params": {}, "audio_filepath": None, "sha256": None}
        for item in (items[place] for place in places[condition if has_conditions else CLEAN] if place not in done):
            own = {"id": f"{condition}/{item['source_id']}", "condition": condition}
            yield cast(Prediction, {**blank, **item, **own, "output": None, "error": "It has no output."})


def _check_distinct(predictions: Sequence[Prediction], source: Path) -> None:
    key_of = operator.itemgetter("model", "task", "condition", "source_id")
    # Hashes stand for the keys, and only the rows that share one are looked at again.
    hashes = np.fromiter((hash(key_of(row)) for row in predictions), np.int64)
    _, members, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    keys = collections.Counter(key_of(predictions[place]) for place in np.flatnonzero(counts[members] > 1).tolist())
    if len(keys) < keys.total():
        [((model, _, condition, source_id), count)] = keys.most_common(1)
        raise ConfigError(
            f"{source} has {count} outputs of {model} for {source_id} in {condition}. "
            "Keep one, or name the column that tells them apart with columns.id, .condition or .model."
        )
    if all(row["output"] is None for row in predictions):
        raise ConfigError(f"{source} has no output that can be scored.")


def _record(
    predictions: Sequence[Prediction], source: Path, corpus: Corpus | None, earlier: RunRecord | None, options: Options
) -> RunRecord:
    earlier = earlier or (record_of(corpus) if corpus else None)
    conditions = {condition["name"]: condition for condition in earlier["conditions"]} if earlier else {}
    found: dict[str, Params] = {}
    for row in predictions:
        found.setdefault(row["condition"], row["params"])
    for name in sorted(found, key=lambda name: name != CLEAN):
        conditions.setdefault(name, {"name": name, "params": found[name], "baseline": None})
    if len(conditions) > 1 and CLEAN not in conditions and not earlier:
        notice(f"No condition is called {CLEAN}, so none is the baseline and no changes are given.")
    record: RunRecord = {
        "format_version": FORMAT_VERSION,
        "kind": SCORES_ONLY,
        "complete": True,
        "command": None if options.command is None else list(options.command),
        "config": {
            "predictions": earlier["config"].get("predictions", str(source)) if earlier else str(source),
            "corpus": str(corpus.path) if corpus else None,
        },
        "backend": None,
        "versions": {"rsasim": importlib.metadata.version("rsasim")},
        "conditions": list(conditions.values()),
        "models": earlier.get("models", {}) if earlier else {},
        "tasks": earlier.get("tasks", {}) if earlier else {},
    }
    if earlier and "language" in earlier:
        record["language"] = earlier["language"]
    if earlier and "stopping" in earlier:
        record["stopping"] = earlier["stopping"]
    return record
