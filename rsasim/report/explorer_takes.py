"""What the explorer knows of each clip in each condition: its file, its reference and every model's answer."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NotRequired, TypedDict

from rapidfuzz.distance import Levenshtein

from rsasim.core.metric import PERCENT, Metric
from rsasim.core.records import Row, TaskRecord
from rsasim.evaluation.item_scores import as_scored, is_cut_off
from rsasim.models.reasoning import without_reasoning
from rsasim.notices import pluralize
from rsasim.report.formats import title_of, with_unit
from rsasim.report.results import Results
from rsasim.tasks.records import Prediction
from rsasim.tasks.task import TASKS, Task

_MOST_CHARACTERS, _MOST_ADDED = 10_000, 25
_ERRORS_IN = {"wer": "word", "cer": "character"}
_MEASURED = {"snr_db": "Signal-to-noise ratio (SNR): {:z.1f} dB", "rt60_s": "Reverberation time (RT60): {:.2f} s"}


class Answer(TypedDict):
    """What one model made of a take. The page gets it as JSON, so a key that has nothing to say is left out.

    Attributes:
        score: The main metric in words.
        loss: How bad it is, such as the number of errors. The list of clips is sorted by it.
        output: The model's exact output.
        shown: The part that was scored, if that differs and there is no diff.
        diff: Runs of words, each with its kind: ``same``, ``missed`` or ``added``.
        notes: Sentences about it, such as the judge's verdict.
    """

    score: str
    loss: NotRequired[float]
    output: NotRequired[str]
    shown: NotRequired[str]
    diff: NotRequired[list[tuple[str, str]]]
    notes: NotRequired[list[str]]


class Take(TypedDict):
    """One clip in one condition. ``answers`` follows the order of the task's models."""

    id: str
    file: str | None
    reference: str
    prompt: str
    measured: str
    answers: list[Answer | None]
    has_changed: NotRequired[bool]


@dataclasses.dataclass
class TaskTakes:
    """A task's takes, by condition and then by source id. A run without models has one, with no name."""

    name: str = ""
    counts_errors: bool = False
    models: list[str] = dataclasses.field(default_factory=list)
    takes: dict[str, dict[str, Take]] = dataclasses.field(default_factory=dict)

    def take(self, row: Row | Prediction) -> Take:
        """A row's take, which is added if it is new."""
        own = self.takes.setdefault(row["condition"], {})
        if row["source_id"] not in own:
            measured: Mapping[str, object] = row.get("measured") or {}
            own[row["source_id"]] = Take(
                id=row["source_id"],
                file=row.get("audio_filepath") if row.get("sha256") else None,
                reference=_cut(row.get("text") or ""),
                prompt="",
                measured="\n".join(
                    text.format(value)
                    for key, text in _MEASURED.items()
                    if isinstance(value := measured.get(key), (int, float))
                ),
                answers=[None] * len(self.models),
            )
        return own[row["source_id"]]


def takes_of(
    results: Results,
    predictions: Iterable[Prediction],
    records: Mapping[str, TaskRecord],
    heard: dict[str | None, str | None],
) -> dict[str, TaskTakes]:
    """Each task's takes, from the predictions that have scores. ``heard`` gains the digest of each one's file."""
    tasks: dict[str, TaskTakes] = {}
    places = {}
    for section in results.sections:
        models = tasks.setdefault(section.task, TaskTakes(section.task, section.metric in _ERRORS_IN)).models
        places[section.model, section.task] = len(models), section.main_metric
        models.append(str(section.model))
    for row in predictions:
        heard[row.get("audio_filepath")] = row.get("sha256")
        if found := places.get((row["model"], row["task"])):
            about = records.get(row["task"], {})
            take, kind = tasks[row["task"]].take(row), _task_class(about, row)
            take["reference"] = _cut(row.get("reference") or "")
            # A recogniser is given no prompt, though another model of the run may be.
            take["prompt"] = take["prompt"] or _cut(kind.shown_prompt(row))
            take["answers"][found[0]] = _answer(row, found[1], kind, about)
    return tasks


def loss_of(row: Prediction, metric: Metric) -> float | None:
    """How bad a prediction is, such as its number of errors."""
    if not metric.better or not (pair := (row.get("counts") or {}).get(metric.name)):
        return None
    count, total = pair
    if metric.unit == PERCENT:
        return count if metric.better == "lower" else total - count
    return (count if metric.better == "lower" else -count) / (total or 1)


def _answer(row: Prediction, metric: Metric, kind: type[Task], about: TaskRecord) -> Answer:
    answer = Answer(score="Not scored")
    if pair := (row.get("counts") or {}).get(metric.name):
        answer["score"] = _score(pair[0], pair[1], metric)
    if (loss := loss_of(row, metric)) is not None:
        answer["loss"] = loss
    if row["output"] is not None:
        answer["output"] = _cut(row["output"])
        if words := _compared_words(row, kind, about):
            answer["diff"] = list(_diff(*words))
        elif (shown := kind.shown_output(row)) != row["output"]:
            answer["shown"] = _cut(shown)
    if notes := list(_notes(row)):
        answer["notes"] = notes
    return answer


@functools.lru_cache(maxsize=4096)
def _score(count: float, total: float, metric: Metric) -> str:
    if metric.name in _ERRORS_IN:
        return f"{pluralize(round(count), 'error')} in {pluralize(round(total), _ERRORS_IN[metric.name])}"
    if not total:
        return "Nothing to count"
    parts = f" ({count:g} of {total:g})" if metric.unit == PERCENT and total != 1 else ""
    return f"{title_of(metric)} {with_unit(count / total, metric)}{parts}"


def _notes(row: Prediction) -> Iterator[str]:
    if row.get("error"):
        yield _cut(f"The call failed: {row['error']}" if row["output"] is None else str(row["error"]))
    if is_cut_off(row):
        yield "The output was cut off at the limit of tokens."
    if row.get("transcript"):
        yield _cut(f"The recogniser heard: {without_reasoning(row['transcript'])}")
    for judgement in row.get("judgements") or ():
        yield _cut(f"The judge said: {judgement}")


def _task_class(about: TaskRecord, row: Prediction) -> type[Task]:
    """The stored task's class. If that is not loaded, a class that declares the same first metric stands in."""
    if kind := TASKS.get(about.get("kind", "")):
        return kind
    counts = row.get("counts") or {}
    alike = (kind for kind in TASKS.values() if kind.declared_metrics and kind.declared_metrics[0].name in counts)
    return next(alike, Task)


def _compared_words(row: Prediction, kind: type[Task], about: TaskRecord) -> tuple[list[str], list[str]] | None:
    """The words that were scored. Normalising is as slow as scoring, so plain words serve if they count alike."""
    if counted := (row.get("counts") or {}).get("wer"):
        wanted = _plain_words(row.get("reference") or "")
        heard = _plain_words(row.get("scored_output", row["output"] or "")) if counted[0] else wanted
        if not counted[0] or [Levenshtein.distance(wanted, heard), len(wanted)] == counted:
            return wanted, heard
    return kind.compared_words(as_scored(row), about)


def _plain_words(text: str) -> list[str]:
    return [bare for word in text.lower().split() if (bare := word.strip(string.punctuation))]


def _diff(wanted: Sequence[str], heard: Sequence[str]) -> Iterator[tuple[str, str]]:
    for is_same, run in itertools.groupby(Levenshtein.opcodes(wanted, heard), lambda edit: edit.tag == "equal"):
        edits = list(run)
        said, written = wanted[edits[0].src_start : edits[-1].src_end], heard[edits[0].dest_start : edits[-1].dest_end]
        if said:
            yield "same" if is_same else "missed", " ".join(said)
        if written and not is_same:
            # A repetition loop would fill the screen.
            most = len(said) + _MOST_ADDED
            more = f" … and {pluralize(len(written) - most, 'more word')}" if len(written) > most else ""
            yield "added", _cut(" ".join(written[:most]) + more)


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}… (the rest is in predictions.jsonl)"
