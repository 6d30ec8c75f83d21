"""From predictions to each one's counts, which are all that the scores are made of."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rsasim.errors import RsasimError
from rsasim.evaluation.calls import Caller, Query
from rsasim.files import Json
from rsasim.models.model import Model
from rsasim.tasks.task import Task

SAME_AS_SILENCE = "same_as_silence"


def mark(predictions: Sequence[Json], tasks: Mapping[str, Task], caller: Caller) -> None:
    """Give each prediction of the tasks its ``reference`` and ``counts``. A failed one's counts are null."""

    def ask(judge: Model, prompts: Sequence[tuple[str, int]]) -> list[str | Exception]:
        try:
            answers = caller.ask("The judge", judge, [Query(prompt, seed=seed) for prompt, seed in prompts])
        finally:
            judge.release()
        return [RsasimError(answer.error) if answer.output is None else answer.output for answer in answers]

    for name, task in tasks.items():
        rows = [row for row in predictions if row["task"] == name]
        answered = [row for row in rows if row["output"] is not None]
        for row in rows:
            row |= {
                "reference": task.reference(row),
                "counts": None,
                "error": row["error"] if row["output"] is None else None,
            }
        task._annotate(answered, ask)
        for row in (row for row in answered if row["error"] is None):
            row["counts"] = _counts(name, task, row)
            if row.get("silence_output") is not None:
                row["counts"][SAME_AS_SILENCE] = [int(row["output"].strip() == row["silence_output"].strip()), 1]


def _counts(name: str, task: Task, row: Json) -> Json:
    try:
        return {str(metric): _pair(value) for metric, value in task.score(row, row["output"]).items()}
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
    if not all(isinstance(n, (numbers.Real, np.bool_)) and math.isfinite(n) for n in (count, total)) or total < 0:
        raise ValueError(f"{value!r} is no count")
    return [int(n) if n == int(n) else float(n) for n in (count, total)]
