"""From a corpus to predictions: each model's raw output for each task and clip."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from rsasim.conditions.condition import CLEAN
from rsasim.core.clip import PLAYBACK
from rsasim.core.records import Row
from rsasim.corpus.store.folder import Corpus, inside, record_of
from rsasim.corpus.store.record import read_record
from rsasim.datasets.items import Item
from rsasim.dsp.audio import DEFAULT_RATE, Audio
from rsasim.errors import ItemError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.item_scores import same_as_silence
from rsasim.evaluation.metrics import SAME_AS_SILENCE
from rsasim.evaluation.outputs import data_of
from rsasim.io.decoding import read_audio
from rsasim.io.json import json_line, read_records
from rsasim.models.model import CutOff, Model
from rsasim.models.queries import Answer, Query, Sound
from rsasim.models.reasoning import without_reasoning
from rsasim.notices import notice, pluralize
from rsasim.tasks.cues import cue_of
from rsasim.tasks.records import Prediction, StoredFile, TaskItem
from rsasim.tasks.stored import kind_of
from rsasim.tasks.task import Task
from rsasim.text.languages import Languages

DEAF_SHARE = 0.9
"""The share of answers that equal those for silence, from which a model is flagged."""

_SILENCE = Sound("silence", "silence", 3.0, lambda: (np.zeros(3 * DEFAULT_RATE, np.float32), DEFAULT_RATE))
_LEAST_CLIPS, MOST_PROBES = 3, 8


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


def items_in(corpus: Corpus) -> list[TaskItem]:
    """A corpus's items, in the order in which its conditions were asked for."""
    order = {name: index for index, name in enumerate(corpus.conditions)}
    languages = Languages.recorded(record_of(corpus))
    return sorted((item_of(row, languages) for row in corpus), key=lambda item: order[item["condition"]])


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
) -> list[Prediction]:
    """A model's prediction for each task and item. A failed call has its error in place of an output."""
    predictions = []
    for task_name, task in tasks.items():
        chosen = task.items_to_ask(items)
        asked = list(queries_for(folder, chosen, task))
        if not chosen and not caller.is_for_shard:
            notice(f"No clip is left for {task_name}. See skipped.jsonl.")
        if len(asked) < len(chosen):
            lacking = pluralize(len(chosen) - len(asked), "clip")
            notice(f"Not scored in {task_name}, for lack of a reference or a column of the prompt: {lacking}.")
        rows = ask_model(name, model, task_name, asked, caller)
        if model.takes_prompt:
            _try_silence(name, model, rows, caller)
        predictions += rows
    return predictions


def with_earlier(
    folder: Path, predictions: list[Prediction], items: Sequence[TaskItem], tasks: Mapping[str, Task]
) -> list[Prediction]:
    """The predictions, and those of other models and tasks whose audio, prompt and language still hold."""
    path, made = folder / "predictions.jsonl", {(row["model"], row["task"]) for row in predictions}
    current = {(item["id"], item["sha256"]): item for item in items}
    record, kept = read_record(folder), []
    stored = record.get("tasks", {}) if record else {}
    for row in read_records(path, Prediction) if path.is_file() else ():
        if (row["model"], row["task"]) not in made and (item := current.get((row["id"], row["sha256"]))):
            task = tasks.get(row["task"])
            is_tasks_own = (task or kind_of(stored.get(row["task"], {}))).own_items_per_clip > 0
            updated: Prediction = row if is_tasks_own else {**row, **item}
            if task is not None and row.get("prompt") not in (None, task.question(updated)):
                changed = "prompt"
            elif "language" in row and row["language"] != item.get("language", row["language"]):
                changed = "language"
            else:
                kept.append(updated)
                continue
            notice(
                f"{row['model']} had another {changed} for {row['task']}, so it leaves the scores. Its outputs stay."
            )
    return predictions + kept


def merge_silence_probes(predictions: Sequence[Prediction]) -> set[str]:
    """Leave shards' scored predictions, in a run's order, with only the probes that the whole run would have made.

    Returns the calls that it would not have made.
    """
    made: set[str] = set()
    wanted = {row.get("call") for row in predictions}
    for _, own in itertools.groupby(predictions, lambda row: (row["model"], row["task"])):
        probed = [row for row in own if "silence_calls" in row]
        prompts = _prompts_to_probe(probed) if _seems_deaf(probed) else []
        # A prompt that is among the run's first is among the first of the shard in which it first occurs.
        firsts = {row["prompt"]: row for row in reversed(probed) if row["prompt"] in prompts}
        for_silence = {prompt: row["silence_output"] for prompt, row in firsts.items()}
        wanted.update(call for row in firsts.values() for call in row["silence_calls"])
        for row in probed:
            made.update(row.pop("silence_calls"))
            row["silence_output"] = output = for_silence.get(row["prompt"] or "")
            if not prompts:
                del row["silence_output"]
            if row["counts"] is not None:
                row["counts"].pop(SAME_AS_SILENCE.name, None)
                if output is not None:
                    row["counts"][SAME_AS_SILENCE.name] = same_as_silence(row)
    return made - wanted


def _try_silence(name: str, model: Model, rows: Sequence[Prediction], caller: Caller) -> None:
    """Where the outputs hardly depend on the audio, add each one's ``silence_output``.

    A server answers as usual when it has dropped the audio, as some do for a text model. A shard cannot tell what
    the whole run will show, and a merge calls no model, so a shard always asks.
    """
    answered = [row for row in rows if row["output"] is not None]
    if not caller.is_for_shard and not _seems_deaf(answered):
        return
    probes = {prompt: caller.probe(name, model, Query(prompt, (_SILENCE,))) for prompt in _prompts_to_probe(answered)}
    for row in answered:
        row["silence_output"], calls = probes.get(row["prompt"] or "", (None, []))
        if caller.is_for_shard:
            row["silence_calls"] = calls


def _seems_deaf(answered: Sequence[Prediction]) -> bool:
    outputs: dict[str | None, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for row in answered:
        outputs[row["prompt"]][without_reasoning(row["output"] or "").strip() + json_line(row.get("output_data"))] += 1
    alike = sum(max(counts.values()) for counts in outputs.values())
    return len({row["source_id"] for row in answered}) >= _LEAST_CLIPS and alike >= DEAF_SHARE * len(answered)


def _prompts_to_probe(answered: Sequence[Prediction]) -> list[str]:
    return list(dict.fromkeys(row["prompt"] or "" for row in answered))[:MOST_PROBES]
