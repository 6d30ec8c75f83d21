"""Classification: name the value that a column has for the clip."""

from __future__ import annotations

import dataclasses
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from rsasim.core.settings import setting, store, title
from rsasim.errors import ConfigError
from rsasim.tasks.judged import AGREEMENT, as_judge, grade_all, graded
from rsasim.tasks.metrics import ACCURACY, JUDGE_SCORE, OUTSIDE_OPTIONS, UNPARSED
from rsasim.tasks.records import Prediction, TaskItem
from rsasim.tasks.task import Ask, Counts, Task, column_of, no_column
from rsasim.text.words import HAN

_MOST_LABELS = 200
# Other words for a label. They count only where they are no label themselves.
_SYNONYMS = {
    "male": ("man", "masculine"),
    "female": ("woman", "feminine"),
    "angry": ("anger",),
    "happy": ("happiness", "joy", "joyful"),
    "sad": ("sadness",),
    "fearful": ("fear",),
    "disgust": ("disgusted",),
    "surprised": ("surprise",),
}
# How LibriSpeech, AISHELL and Common Voice write a gender.
_GENDERS = {"m": "male", "f": "female", "male masculine": "male", "female feminine": "female"}
_CONCLUSION = re.compile(r"\banswer(?: is\b|\W*:)", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Classification(Task):
    """Name the value that a column has for the clip.

    An answer is right if it names exactly one label, and that label is the item's. An answer that names no label or
    several is wrong. The metrics are ``accuracy`` and ``outside_options``.

    Attributes:
        column: The column that holds each item's label.
        labels: The options that the model chooses from. By default they are all the values that the column has in the
            whole dataset. An item with any other value is left out.
        prompt: What the model is told. ``{labels}`` stands for the options.
        judge: A model that also grades each answer, as for `Judged`. Its score is then the main metric. By default
            there is no judge.

    Example:
        >>> import rsasim as rs
        >>> task = rs.Classification("emotion", labels=["happy", "sad"])
        >>> task.score({"meta": {"emotion": "sad"}}, "The speaker sounds sad.")
        {'accuracy': True, 'outside_options': False}
    """

    name = "classification"
    lower_is_better: ClassVar[Collection[str]] = ("outside_options", "unparsed")
    declared_metrics = (ACCURACY, OUTSIDE_OPTIONS, JUDGE_SCORE, UNPARSED)
    suits_recognizers = False
    needs_every_item = annotates_each_alone = True
    named_after = "column"

    column: str = setting(check=title)
    _: dataclasses.KW_ONLY
    labels: Sequence[str] | None = setting(None, syntax="words")
    prompt: str = setting("Classify this audio. The answer could be {labels}.", check=title, syntax="text")
    judge: Any = setting(None, check=as_judge)

    def __post_init__(self) -> None:
        if self.column is None:
            raise ConfigError("task=classification needs the column of labels. Add task.column=NAME.")
        super().__post_init__()
        if self.labels is not None:
            listed = self.labels if isinstance(self.labels, (list, tuple)) else ()
            labels = {_words(label): label for label in (self._label(str(label)) for label in reversed(listed))}
            if len(labels) < 2 or "" in labels:
                raise ConfigError(f"task.labels must be two or more labels, such as [yes,no], not {self.labels!r}.")
            store(self, labels=tuple(reversed(labels.values())))

    def reference(self, item: TaskItem) -> str | None:
        value = column_of(item, self.column)
        if value is None or self.labels is None:
            return value and self._label(value)
        return next((label for label in self.labels if _words(label) == _words(self._label(value))), None)

    def score(self, item: Prediction, output: str) -> Counts:
        named = label_in(output, self.labels or ())
        own = {"accuracy": named is not None and named == self.reference(item), "outside_options": named is None}
        return {**(graded(item) if self.judge else {}), **own}

    def annotate_predictions(self, predictions: Sequence[Prediction], ask: Ask) -> None:
        if self.judge:
            grade_all(self.judge, AGREEMENT, predictions, ask)

    def _label(self, value: str) -> str:
        return _GENDERS.get(_words(value), value) if _words(self.column) in ("gender", "sex") else value

    def placeholder_value(self, item: TaskItem, name: str) -> str | None:
        return listed_options(self.labels) if name == "labels" and self.labels else column_of(item, name)

    def prepared_for_items(self, items: Sequence[TaskItem], source: str) -> Task:
        values = sorted({self._label(value) for item in items if (value := column_of(item, self.column))})
        if not values:
            raise no_column(items, self.column, source, "task.column")
        if self.labels is None and not 2 <= len(set(map(_words, values))) <= _MOST_LABELS:
            raise ConfigError(
                f"The column {self.column} has {len(values):,} different values, and a classification takes from 2 to "
                f"{_MOST_LABELS}. List the options with task.labels=[A,B]."
            )
        task = dataclasses.replace(self, labels=self.labels or values)
        if all(task.reference(item) is None for item in items):
            raise ConfigError(
                f"No item has one of task.labels. The column {self.column} has: {', '.join(values[:20])}."
            )
        return Task.prepared_for_items(task, items, source)


def listed_options(labels: Sequence[str]) -> str:
    """``a or b``; ``a, b, or c``."""
    return " or ".join(labels) if len(labels) < 3 else f"{', '.join(labels[:-1])}, or {labels[-1]}"


def label_in(output: str, labels: Sequence[str]) -> str | None:
    """The one label that an output names, in the sentence after its last "answer is", or else in the whole of it."""
    names = {_words(label): label for label in labels}
    for label, others in _SYNONYMS.items():
        if own := next((names[word] for word in (label, *others) if word in names), None):
            names = dict.fromkeys((label, *others), own) | names
    # The longest first, so that "not spoken" is not also taken for "spoken".
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    *before, conclusion = _CONCLUSION.split(output)
    if all(re.fullmatch("[A-Z]", label) for label in labels):
        # In running text, a letter is as likely to be "a" or "I".
        letter = re.match(r"\W*(?:[Oo]ption )?([A-Za-z])(?:\s*$|[.,:)\]*]| [-(])", conclusion)
        return names.get(letter[1].lower()) if letter else None
    for text in map(_words, [*(re.split(r"(?<=\w)[.!;]\s", conclusion)[:1] if before else ()), output]):
        named = {names[match] for match in re.findall(rf"(?<!\S)(?:{pattern})(?!\S)", text) if match}
        if len(named) == 1:
            return named.pop()
    return None


def _words(text: str) -> str:
    """Lower-case words with single spaces. A number keeps its sign and its point."""
    text = re.sub(f"[{HAN}]", r" \g<0> ", unicodedata.normalize("NFKC", text).casefold())
    kept = {match.start() for match in re.finditer(r"(?<=\d)\.(?=\d)|(?<!\w)-(?=\d)", text)}
    return " ".join(
        "".join(c if unicodedata.category(c)[0] in "LMN" or i in kept else " " for i, c in enumerate(text)).split()
    )
