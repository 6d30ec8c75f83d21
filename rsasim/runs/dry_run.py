"""``dry_run``: what a job would take, found without writing anything or calling any model."""

from __future__ import annotations

import collections
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rsasim.core.clip import Clip
from rsasim.core.keys import Key
from rsasim.core.records import Row
from rsasim.core.walk import render_all
from rsasim.corpus.generate import Generation
from rsasim.corpus.store.record import outdated_conditions, read_record
from rsasim.corpus.store.rows import within_full_scale
from rsasim.datasets.dataset import items_of, sample
from rsasim.datasets.languages import in_languages
from rsasim.dsp.audio import encode, quantise
from rsasim.errors import ItemError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.costs import calls_for_each_query
from rsasim.evaluation.predict import item_of, queries_for
from rsasim.evaluation.setup import Evaluation
from rsasim.evaluation.silence_probes import MOST_PROBES
from rsasim.io.json import read_records
from rsasim.notices import pluralize
from rsasim.tasks.records import TaskItem
from rsasim.tasks.task import calls_a_judge

_ITEMS_TIMED, _ITEMS_RENDERED = 500, 3


def describe_dry_run(generation: Generation, evaluation: Evaluation | None) -> str:
    """The items, hours, disk and model calls. Lengths and sizes are scaled up from a few items."""
    items, conditions = len(generation.dataset), len(generation.conditions)
    sizes = [_size(clip) for clip in _clips(generation, _ITEMS_TIMED)]
    seconds, size = _per_unit(generation) * (np.mean(sizes) * items if sizes else 0)
    stored = _stored(generation)
    lines = [
        f"Items: {items:,}, in {pluralize(conditions, 'condition')}: {pluralize(items * conditions, 'clip')}, "
        f"of which {len(stored):,} are already in out.",
        f"Audio: about {seconds / 3600:,.2f} hours.",
        f"Disk: about {size / 1e9:,.1f} GB." if size >= 1e9 else f"Disk: about {size / 1e6:,.1f} MB.",
    ]
    return "\n".join([*lines, *(_calls(generation, evaluation, stored) if evaluation else ())])


def _clips(generation: Generation, count: int) -> Iterator[Clip]:
    for item in items_of(in_languages(sample(generation.dataset, count), generation.languages)):
        try:
            yield item.load(generation.dataset.sample_rate)
        except ItemError:
            continue


def _size(clip: Clip) -> float:
    return len(clip.text or "") if clip.is_text_only else clip.duration_s


def _per_unit(generation: Generation) -> NDArray[np.float64]:
    """The seconds and bytes that all conditions make of a second of speech, or of a character of text."""
    options, pipelines = generation.options, {c.name: c.pipeline for c in generation.conditions}
    made: dict[str, list[tuple[float, float, float]]] = collections.defaultdict(list)
    for clip in _clips(generation, _ITEMS_RENDERED):
        for name, result in render_all(clip, pipelines, Key(options.seed, clip.id), generation.backend):
            if isinstance(result, Clip):
                result = within_full_scale(result)[0]
                stems = {"speech": result.audio, **result.stems} if options.stems else {}
                parts = [result.audio, *(stems[stem] for stem in ("speech", "noise") if stem in stems)]
                samples = parts if options.format == "float" else map(quantise, parts)
                size = sum(len(encode(part, result.sample_rate, options.format)) for part in samples)
                made[name].append(
                    (_size(clip), result.duration_s, size + (stems["rir"].nbytes if "rir" in stems else 0))
                )
    sums = np.array([np.sum(found, axis=0) for found in made.values()]).reshape(-1, 3)
    # A condition that skipped these few items is taken to be like the others.
    return np.asarray((sums[:, 1:] / sums[:, :1]).sum(axis=0) * len(pipelines) / max(len(made), 1))


def _stored(generation: Generation) -> list[TaskItem]:
    """The items in ``out`` that the settings would let the job keep."""
    manifest, record = generation.folder / "manifest.jsonl", read_record(generation.folder)
    if record is None or not manifest.is_file():
        return []
    outdated, ids = outdated_conditions(record, generation.record()), set(generation.dataset.ids)
    return [
        item_of(row, generation.languages)
        for row in read_records(manifest, Row)
        if row["condition"] not in outdated and row["source_id"] in ids
    ]


def _calls(generation: Generation, evaluation: Evaluation, stored: list[TaskItem]) -> Iterator[str]:
    caller = Caller(generation.folder, generation.options)
    clips = len(generation.dataset) * len(generation.conditions)
    for name, model in evaluation.models.items():
        if model.reads_items:
            continue
        for task_name, task in evaluation.tasks_for(model).items():
            queries = [query for _, query in queries_for(generation.folder, task.items_to_ask(stored), task)]
            calls = caller.missing(name, model, queries) + (clips - len(stored)) * calls_for_each_query(model)
            judged = ", and its judge's for each new answer" if calls_a_judge(task) else ""
            each = f" Each of its prompts may add one with silence, up to {MOST_PROBES}." * model.takes_prompt
            if task.own_items_per_clip > 1 and model.takes_prompt:
                each += f" A query takes up to {task.own_items_per_clip}."
            yield f"Calls of {name} for {task_name}: at most {calls:,}{judged}.{each}"
