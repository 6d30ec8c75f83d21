"""A second round of model calls, for a task whose questions depend on every model's first answers.

A follow-up is about a stored clip, and its prediction records which samples and which text the model was given. Its
result is kept like any other output, so a run resumes and repeats as usual.
"""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NotRequired, TypedDict, cast

import numpy as np

from rsasim.corpus.store.folder import Corpus, inside
from rsasim.dsp.audio import Audio
from rsasim.errors import ConfigError
from rsasim.evaluation.calls import Caller
from rsasim.evaluation.outputs import data_of
from rsasim.io.decoding import read_audio
from rsasim.models.model import Model
from rsasim.models.queries import Query, Sound
from rsasim.models.reasoning import without_reasoning
from rsasim.notices import notice, pluralize
from rsasim.tasks.records import Prediction
from rsasim.tasks.task import Task


class FollowUp(TypedDict, total=False):
    """One further call about a prediction's clip. A task sets the first three keys, and the call adds the others.

    Attributes:
        window_s: The start and the end of the part that the model hears. By default it hears the whole clip.
        is_muted: Whether it hears digital silence of the same length instead.
        text: A transcript whose likelihood is wanted. Without one, the model gives an ``output``.
    """

    window_s: list[float]
    is_muted: bool
    text: str
    call: str | None
    output: str | None
    log_likelihood: float | None
    error: str | None


class Case(TypedDict):
    """Some words that a task asks further about. ``skipped`` gives the reason if it cannot ask."""

    words: str
    follow_ups: list[FollowUp]
    skipped: NotRequired[str]


class FollowedPrediction(Prediction):
    """A prediction with its cases. One whose model could not be asked has none."""

    cases: NotRequired[list[Case]]


class FollowUpTask(Task):
    """A task that asks the models again, once all of them have given their transcripts.

    Attributes:
        needs_likelihoods: Whether its follow-ups have a ``text``.
    """

    needs_likelihoods: ClassVar[bool] = False

    @abstractmethod
    def cases_for(self, predictions: Sequence[Prediction], corpus: Corpus) -> Sequence[Sequence[Case]]:
        """The cases of each prediction. It gets those of every model and condition that have an output."""

    def can_ask(self, model: Model) -> bool:
        """Whether a model can answer its follow-ups."""
        return not model.reads_items and (model.gives_likelihoods or not self.needs_likelihoods)

    def check_followed(self, predictions: Sequence[Prediction]) -> None:
        """Refuse predictions that were made without the second round."""
        if predictions and not any("cases" in row for row in predictions):
            raise ConfigError(
                f"task={self.name} asks the models further questions, which these outputs do not answer. "
                "Run it with rsasim sweep."
            )


def check_follow_ups(name: str, task: Task, models: Mapping[str, Model]) -> None:
    """Name the models that a task must leave out, and raise `ConfigError` if those are all of them."""
    if not isinstance(task, FollowUpTask) or not task.needs_likelihoods:
        return
    unable = [model for model in models if not task.can_ask(models[model])]
    if len(unable) == len(models):
        raise ConfigError(
            f"task={name} needs a model that gives the likelihood of a transcript, such as whisper-tiny or wav2vec2. "
            "Your own Model needs gives_likelihoods = True and a method log_likelihoods."
        )
    for model in unable:
        notice(f"{model} cannot give the likelihood of a transcript, so it has no score in {name}.")


def followed_up(
    corpus: Corpus,
    predictions: Sequence[Prediction],
    models: Mapping[str, Model],
    tasks: Mapping[str, Task],
    caller: Caller,
) -> Sequence[Prediction]:
    """The predictions with their answered ``cases``. Those of an earlier run's model keep the ones that they have."""
    for task_name, task in tasks.items():
        if not isinstance(task, FollowUpTask):
            continue
        predictions = list(predictions)
        rows = [row for row in predictions if row["task"] == task_name and row["output"] is not None]
        planned = task.cases_for([{**row, "output": without_reasoning(row["output"] or "")} for row in rows], corpus)
        asked: dict[str, list[tuple[FollowUp, Query]]] = {name: [] for name in models if task.can_ask(models[name])}
        for row, cases in zip(cast(list[FollowedPrediction], rows), planned, strict=True):
            if row["model"] in asked:
                row["cases"] = list(cases)
                asked[row["model"]] += [(own, _query(corpus, row, own)) for case in cases for own in case["follow_ups"]]
        for name, pairs in asked.items():
            _ask(name, models[name], pairs, caller)
    return predictions


def _ask(name: str, model: Model, asked: Sequence[tuple[FollowUp, Query]], caller: Caller) -> None:
    try:
        answers = caller.ask(name, model, [query for _, query in asked])
    finally:
        model.release()
    for (own, query), answer in zip(asked, answers, strict=True):
        own["call"], own["error"] = answer.call, answer.error
        if query.text is None:
            own["output"] = answer.output and without_reasoning(answer.output)
        else:
            own["log_likelihood"] = cast(float | None, data_of(answer.output).get("log_likelihood"))
    if unscored := sum(own.get("log_likelihood", 0) is None and not own["error"] for own, _ in asked):
        notice(
            f"{name} gave no likelihood for {pluralize(unscored, 'text')}, so those cases are left out. "
            "The usual causes are a clip of over 30 s, and digits that the model cannot write."
        )


def _query(corpus: Corpus, row: Prediction, own: FollowUp) -> Query:
    path, window_s, is_muted = (
        inside(corpus.path, row["audio_filepath"] or ""),
        own.get("window_s"),
        own.get("is_muted", False),
    )
    start, end = window_s or (0, row["duration"])
    # Silence is the same in every condition, so its calls are shared.
    identity = f"{'muted' if is_muted else row['sha256']} from {start} to {end}"
    sound = Sound(str(path), identity, end - start, functools.partial(_read, path, window_s, is_muted))
    return Query(row.get("prompt") or "", (sound,), language=row.get("language"), text=own.get("text"))


def _read(path: Path, window_s: Sequence[float] | None, is_muted: bool) -> tuple[Audio, int]:
    audio, rate = read_audio(path)
    if window_s:
        audio = audio[round(window_s[0] * rate) : round(window_s[1] * rate)]
    return np.zeros_like(audio) if is_muted else audio, rate
