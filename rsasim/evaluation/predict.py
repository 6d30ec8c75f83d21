"""From a corpus to predictions: each model's raw output for each task and clip."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

from rsasim.conditions.condition import CLEAN
from rsasim.core.clip import PLAYBACK
from rsasim.core.records import Row
from rsasim.corpus.store.folder import Corpus, inside, record_of
from rsasim.corpus.store.record import read_record
from rsasim.datasets.items import Item
from rsasim.dsp.audio import Audio
from rsasim.errors import ItemError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.outputs import data_of
from rsasim.evaluation.silence_probes import with_silence_tried
from rsasim.io.decoding import read_audio
from rsasim.io.json import read_records
from rsasim.io.spool import BATCH, Spool, batched
from rsasim.models.model import CutOff, Model
from rsasim.models.queries import Answer, Query, Sound
from rsasim.notices import notice, pluralize
from rsasim.tasks.cues import cue_of
from rsasim.tasks.records import Prediction, StoredFile, TaskItem
from rsasim.tasks.stored import kind_of
from rsasim.tasks.task import Task
from rsasim.text.languages import Languages


def item_of(row: Row, languages: Languages | None = None) -> TaskItem:
    """What a task is told of a manifest row."""
    item: TaskItem = {
        "id": row["id"],
        "source_id": row["source_id"],
        "condition": row["condition"],
        "params": row["params"],
        "audio_filepath": row["audio_filepath"],
        "sha256": row["sha256"],
        "duration": row["duration"],
        "text": row["text"],
        "verbatim_text": row["verbatim_text"],
        "meta": row["meta"],
        "measured": row["measured"],
        "cue": cue_of(row),
        "sounds": [source["class"] for source in row["measured"].get("sources") or ()],
    }
    if "speech_s" in row["measured"]:
        item["words"] = row["words"]
    if path := (row["stems"] or {}).get(PLAYBACK):
        item["playback"] = {"audio_filepath": path, "sha256": str((row["stems_sha256"] or {})[PLAYBACK])}
    return languages.with_language(item) if languages else item


def source_item(item: Item) -> TaskItem:
    """What a task is told of a dataset's item, before any audio has been rendered."""
    return {
        "id": f"{CLEAN}/{item.id}",
        "source_id": item.id,
        "condition": CLEAN,
        "params": {},
        "text": item.text,
        "meta": item.meta,
    }


def items_in(corpus: Corpus) -> Spool[TaskItem]:
    """A corpus's items, in the order in which its conditions were asked for."""
    order = {name: index for index, name in enumerate(corpus.conditions)}
    languages = Languages.recorded(record_of(corpus))
    return Spool(item_of(row, languages) for row in corpus).sorted_by(lambda item: order[item["condition"]])


def queries_for(folder: Path, items: Iterable[TaskItem], task: Task) -> Iterator[tuple[TaskItem, Query]]:
    """The items that have what a task needs, each with its query."""
    for item in items:
        if task.reference(item) is not None and (prompt := task.question(item)) is not None:
            sounds = (_stored(folder, item, item["duration"]), *map(_sound_of, task.further_clips(item)))
            playback = _stored(folder, item["playback"], item["duration"]) if "playback" in item else None
            language, allows_vector = item.get("language"), task.accepts_vectors
            yield item, Query(prompt, sounds, language=language, allows_vector=allows_vector, playback=playback)


def _stored(folder: Path, file: TaskItem | StoredFile, duration_s: float) -> Sound:
    path = inside(folder, file["audio_filepath"] or "")
    return Sound(str(path), file["sha256"] or "", duration_s, functools.partial(read_audio, path))


def _sound_of(item: Item) -> Sound:
    """A clip of the dataset itself. If it cannot be read, the call that needs it fails with the reason."""

    def read() -> tuple[Audio, int]:
        clip = item.load(None)
        return clip.audio, clip.sample_rate

    try:
        return Sound(item.id, item.digest(), 0, read)
    except ItemError:
        return Sound(item.id, f"unreadable {item.id}", 0, read)


def _looked_up(model: Model, item: TaskItem) -> Answer:
    try:
        return Answer(None, model.output_for(item))
    except (OSError, ValueError, EOFError) as error:
        return Answer(None, None, f"{type(error).__name__}: {error}")


def prediction_of(model: str, task: str, item: TaskItem, prompt: str | None, answer: Answer) -> Prediction:
    """A model's answer with the item that it is for."""
    row = cast(Prediction, {"model": model, "task": task, **item})
    row.update({"prompt": prompt, "call": answer.call, "output": answer.output, "error": answer.error})
    if answer.transcript is not None:
        row["transcript"] = answer.transcript
    if isinstance(answer.output, CutOff):
        row["cut_off"] = True
    if isinstance(answer.transcript, CutOff):
        row["transcript_cut_off"] = True
    if data := data_of(answer.output):
        row["output_data"] = data
    return row


def ask_model(
    name: str, model: Model, task: str, asked: Sequence[tuple[TaskItem, Query]], caller: Caller
) -> list[Prediction]:
    """A model's prediction for each item and its query."""
    if model.reads_items:
        answers = [_looked_up(model, item) for item, _ in asked]
    else:
        answers = caller.ask(name, model, [query for _, query in asked])
    return [
        prediction_of(name, task, item, query.prompt if model.takes_prompt else None, answer)
        for (item, query), answer in zip(asked, answers, strict=True)
    ]


def predict(
    folder: Path, items: Sequence[TaskItem], name: str, model: Model, tasks: Mapping[str, Task], caller: Caller
) -> Iterator[Prediction]:
    """A model's prediction for each task and item. A failed call has its error in place of an output."""
    for task_name, task in tasks.items():
        chosen = task.items_to_ask(items)
        # A model that is made of others gets a bar for each of them.
        is_long = len(chosen) > BATCH and not model.part_models()
        with caller.in_parts(), caller.one_bar(name, len(chosen)) if is_long else contextlib.nullcontext():
            parts = batched(queries_for(folder, chosen, task))
            rows = Spool(row for asked in parts for row in ask_model(name, model, task_name, asked, caller))
        if not caller.is_for_shard or chosen:
            mention_unasked(task_name, len(chosen), len(rows))
        yield from with_silence_tried(name, model, rows, caller)


def mention_unasked(task: str, chosen: int, asked: int) -> None:
    """Say so if a task has no clips, or cannot ask about all that it chose."""
    if not chosen:
        notice(f"No clip is left for {task}. See skipped.jsonl.")
    if asked < chosen:
        lacking = pluralize(chosen - asked, "clip")
        notice(f"Not scored in {task}, for lack of a reference or a column of the prompt: {lacking}.")


def with_earlier(
    folder: Path, predictions: Iterable[Prediction], items: Sequence[TaskItem], tasks: Mapping[str, Task]
) -> Iterator[Prediction]:
    """The predictions, and those of other models and tasks whose audio, prompt and language still hold."""
    path, made = folder / "predictions.jsonl", set()
    for row in predictions:
        made.add((row["model"], row["task"]))
        yield row
    if not path.is_file():
        return
    places = {item["id"]: place for place, item in enumerate(items)}
    record = read_record(folder)
    stored = record.get("tasks", {}) if record else {}
    for row in read_records(path, Prediction):
        is_other = (row["model"], row["task"]) not in made and row["id"] in places
        if is_other and (item := items[places[row["id"]]])["sha256"] == row["sha256"]:
            task = tasks.get(row["task"])
            is_tasks_own = (task or kind_of(stored.get(row["task"], {}))).own_items_per_clip > 0
            updated: Prediction = row if is_tasks_own else {**row, **item}
            if task is not None and row.get("prompt") not in (None, task.question(updated)):
                changed = "prompt"
            elif "language" in row and row["language"] != item.get("language", row["language"]):
                changed = "language"
            else:
                yield updated
                continue
            notice(
                f"{row['model']} had another {changed} for {row['task']}, so it leaves the scores. Its outputs stay."
            )
