"""From predictions to each one's counts, which are all that the scores are made of."""

from __future__ import annotations

import difflib
import functools
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rsasim.core.registry import is_plugin
from rsasim.errors import RsasimError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.metrics import SAME_AS_SILENCE
from rsasim.io.spool import batched
from rsasim.models.model import CutOff, Model, too_long
from rsasim.models.queries import Answer, Query
from rsasim.models.reasoning import ends_in_reasoning, without_reasoning
from rsasim.notices import notice
from rsasim.tasks.records import Prediction
from rsasim.tasks.task import Task

JUDGE = "The judge"


def can_score_in_batches(task: Task) -> bool:
    """Whether a task's predictions get the same counts when they are scored a few at a time."""
    return task.annotates_each_alone or type(task).annotate_predictions is Task.annotate_predictions


def with_counts(predictions: Iterable[Prediction], tasks: Mapping[str, Task], caller: Caller) -> Iterator[Prediction]:
    """The predictions after `add_counts`. All are held at once only if a task sets them against each other."""
    with caller.in_parts():
        for batch in batched(predictions) if all(map(can_score_in_batches, tasks.values())) else [list(predictions)]:
            add_counts(batch, tasks, caller)
            yield from batch


def add_counts(predictions: Sequence[Prediction], tasks: Mapping[str, Task], caller: Caller) -> None:
    """Give each prediction of the tasks its ``reference`` and ``counts``. A failed one's counts are null.

    One that is not scored on its whole output also gets ``scored_output``.
    """
    for name, task in tasks.items():
        rows = [row for row in predictions if row["task"] == name]
        for row in rows:
            _prepare(row, task)
        answered = [row for row in rows if row["output"] is not None]
        scored = [as_scored(row) for row in answered]
        task.annotate_predictions(scored, functools.partial(_ask_judge, caller))
        for row, own in zip(answered, scored, strict=True):
            row.update({**own, "output": row["output"]})
            del row["raw_output"]
            if row["error"] is None:
                row["counts"] = counts = _counts(name, task, own)
                if row.get("silence_output") is not None:
                    counts[SAME_AS_SILENCE.name] = same_as_silence(row)
        if is_plugin(type(task)):
            _mention_undeclared(name, task, rows)


def _mention_undeclared(name: str, task: Task, rows: Sequence[Prediction]) -> None:
    """A metric that is not declared is shown in percent, which is wrong for a time or a misspelt name."""
    pairs = [(metric, pair) for row in rows for metric, pair in (row.get("counts") or {}).items()]
    declared, given = {metric.name for metric in task.declared_metrics}, {metric for metric, _ in pairs}
    for metric in sorted(given - declared - {SAME_AS_SILENCE.name}):
        if close := difflib.get_close_matches(metric, declared - given, n=1, cutoff=0.7):
            notice(f"The task {name} declares {close[0]} and scores {metric}, which is therefore shown in percent.")
        elif any(own == metric and pair and pair[1] == 1 and not 0 <= pair[0] <= 1 for own, pair in pairs):
            notice(f"{metric} is shown in percent. If it has another unit, give {name} a Metric in declared_metrics.")


def _prepare(row: Prediction, task: Task) -> None:
    """Clear a prediction's counts, and settle its reference and the text that is scored."""
    if reason := too_long(row["output"] or ""):
        row["output"], row["error"] = None, reason
    output = row["output"]
    row.update({"reference": task.reference(row), "counts": None, "error": row["error"] if output is None else None})
    row.pop("scored_output", None)
    if output is None:
        return
    if ends_in_reasoning(output):
        row["cut_off"] = True
    # A recogniser is given no prompt.
    is_transcript = task.scores_cut_off_outputs or (task.suits_recognizers and row.get("prompt", "") is None)
    # What an unfinished reply has said so far, such as its last number, is not its answer.
    text = "" if row.get("cut_off") and not is_transcript else without_reasoning(output)
    if text != output:
        row["scored_output"] = text


def as_scored(row: Prediction) -> Prediction:
    """A copy of a scored prediction, whose ``output`` is the text that is scored and ``raw_output`` the model's own."""
    return {**row, "output": row.get("scored_output", row["output"]), "raw_output": row["output"]}


def is_cut_off(row: Prediction) -> bool:
    """Whether a prediction's output, or its cascade's transcript, ended before the model had finished."""
    return bool(row.get("cut_off") or row.get("transcript_cut_off"))


def same_as_silence(row: Prediction) -> list[float]:
    """The count of a prediction that has a ``silence_output``."""
    own, for_silence = (without_reasoning(text or "").strip() for text in (row["output"], row["silence_output"]))
    return [int(own == for_silence), 1]


def _verdict_of(answer: Answer) -> str | Exception:
    """What a judge said after its reasoning, or why it gave no verdict."""
    if answer.output is None:
        return RsasimError(answer.error)
    if isinstance(answer.output, CutOff) or ends_in_reasoning(answer.output):
        return RsasimError("its reply was cut off; raise task.judge.max_tokens")
    return without_reasoning(answer.output)


def _ask_judge(caller: Caller, judge: Model, prompts: Sequence[tuple[str, int]]) -> list[str | Exception]:
    try:
        answers = caller.ask(JUDGE, judge, [Query(prompt, seed=seed) for prompt, seed in prompts])
    finally:
        judge.release()
    return [_verdict_of(answer) for answer in answers]


def _counts(name: str, task: Task, row: Prediction) -> dict[str, list[float] | None]:
    try:
        return {str(metric): _pair(value) for metric, value in task.score(row, row["output"] or "").items()}
    except RsasimError:
        raise
    except Exception as error:
        raise RsasimError(
            f"The task {name} cannot score {row['id']} ({type(error).__name__}: {error}). Its score method must "
            "return a dict of numbers or of (count, total). The outputs are kept: put it right and run again."
        ) from error


def _pair(value: Any) -> list[float] | None:
    if value is None:
        return None
    count, total = value if isinstance(value, (tuple, list)) else (value, 1)
    if isinstance(count, int) and type(total) is int and total >= 0:
        return [int(count), total]
    if not all(isinstance(n, (numbers.Real, np.bool_)) and math.isfinite(n) for n in (count, total)) or total < 0:
        raise ValueError(f"{value!r} is no count")
    return [int(n) if n == int(n) else float(n) for n in (count, total)]
