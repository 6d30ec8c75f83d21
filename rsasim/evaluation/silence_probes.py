"""A model whose outputs hardly depend on the audio is also given silence.

A server answers as usual when it has dropped the audio, as some do for a text model.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from rsasim.dsp.audio import DEFAULT_RATE
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.item_scores import same_as_silence
from rsasim.evaluation.metrics import SAME_AS_SILENCE
from rsasim.io.json import json_line
from rsasim.io.spool import Spool
from rsasim.models.model import Model
from rsasim.models.queries import Query, Sound
from rsasim.models.reasoning import without_reasoning
from rsasim.tasks.records import Prediction

DEAF_SHARE = 0.9
"""The share of answers that equal those for silence, from which a model is flagged."""

_SILENCE = Sound("silence", "silence", 3.0, lambda: (np.zeros(3 * DEFAULT_RATE, np.float32), DEFAULT_RATE))
_LEAST_CLIPS, MOST_PROBES = 3, 8


def with_silence_tried(name: str, model: Model, rows: Sequence[Prediction], caller: Caller) -> Iterator[Prediction]:
    """A model's predictions for one task. If it seems deaf, each that has an output gets a ``silence_output``.

    A shard cannot tell what the whole run will show, and a merge calls no model, so a shard always asks.
    """
    if not model.takes_prompt or not (caller.is_for_shard or _seems_deaf(_answered(rows))):
        yield from rows
        return
    probes = {prompt: caller.probe(name, model, Query(prompt, (_SILENCE,))) for prompt in _firsts(_answered(rows))}
    for row in rows:
        if row["output"] is not None:
            row["silence_output"], calls = probes.get(row["prompt"] or "", (None, []))
            if caller.is_for_shard:
                row["silence_calls"] = calls
        yield row


def merge_silence_probes(predictions: Iterable[Prediction], needless: set[str]) -> Iterator[Prediction]:
    """Shards' scored predictions, in a run's order, with only the probes that the whole run would have made.

    Args:
        needless: By the end, this has gained the calls that the whole run would not have made.
    """
    wanted: set[str] = set()
    for _, own in itertools.groupby(predictions, lambda row: (row["model"], row["task"])):
        rows = Spool(own)
        probed = rows.where(lambda row: "silence_calls" in row)
        # A prompt that is among the run's first is among the first of the shard in which it first occurs.
        firsts = _firsts(probed) if _seems_deaf(probed) else {}
        wanted.update(call for row in firsts.values() for call in row["silence_calls"])
        for row in rows:
            if "silence_calls" in row:
                needless.update(row.pop("silence_calls"))
                _set_probe(row, firsts)
            yield row
    needless -= wanted


def _set_probe(row: Prediction, firsts: Mapping[str, Prediction]) -> None:
    first = firsts.get(row["prompt"] or "")
    row["silence_output"] = output = first["silence_output"] if first else None
    if not firsts:
        del row["silence_output"]
    if row["counts"] is not None:
        row["counts"].pop(SAME_AS_SILENCE.name, None)
        if output is not None:
            row["counts"][SAME_AS_SILENCE.name] = same_as_silence(row)


def _answered(rows: Iterable[Prediction]) -> Iterator[Prediction]:
    return (row for row in rows if row["output"] is not None)


def _seems_deaf(answered: Iterable[Prediction]) -> bool:
    outputs: dict[str | None, collections.Counter[int]] = collections.defaultdict(collections.Counter)
    clips: set[str] = set()
    for row in answered:
        answer = without_reasoning(row["output"] or "").strip(), json_line(row.get("output_data"))
        outputs[row["prompt"]][hash(answer)] += 1
        clips.update([row["source_id"]] if len(clips) < _LEAST_CLIPS else ())
    alike, total = (sum(measure(counts.values()) for counts in outputs.values()) for measure in (max, sum))
    return len(clips) >= _LEAST_CLIPS and alike >= DEAF_SHARE * total


def _firsts(answered: Iterable[Prediction]) -> dict[str, Prediction]:
    """The first few prompts, each with the first prediction that has it."""
    found: dict[str, Prediction] = {}
    for row in answered:
        found.setdefault(row["prompt"] or "", row)
        if len(found) == MOST_PROBES:
            break
    return found
