"""Spoken problems whose answer is a number."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Collection, Sequence
from typing import ClassVar

from rsasim.errors import ConfigError
from rsasim.files import Json
from rsasim.settings import title
from rsasim.tasks.normalizers import with_digits
from rsasim.tasks.task import Counts, Task, column_of, no_column

_NUMBER = re.compile(r"(?:(?<![\w)])(-)[$£€¥]?)?(\d+(?:\.\d+)?|(?<![\w.])\.\d+)(e[+-]?\d+\b)?(?:\s?/\s?([1-9]\d*))?")
_CONCLUSION = re.compile(r"####|\\boxed|\banswer(?: is\b|\W*[:=])|答案")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Math(Task):
    """An answer is right if its final number equals the reference's. Words, digits and fractions are all read.

    The final number is the first after the last "answer is", ``####`` or ``\\boxed``, and else the last of all.

    Attributes:
        column: The column that holds the number, or a worked solution that ends in it.
    """

    name: ClassVar[str] = "math"
    lower_is_better: ClassVar[Collection[str]] = ("no_number",)
    _suits_recognizers: ClassVar[bool] = False

    column: str = "answer"
    prompt: str = 'Solve the problem in the audio. End with "The answer is" and the number.'

    def __post_init__(self) -> None:
        title("task.column", self.column)
        title("task.prompt", self.prompt)

    def reference(self, item: Json) -> str | None:
        number = final_number(column_of(item, self.column) or "")
        return None if number is None else f"{number:.15g}"

    def score(self, item: Json, output: str) -> Counts:
        given = final_number(output)
        is_right = given is not None and math.isclose(given, float(self.reference(item) or "nan"), rel_tol=1e-12)
        return {"accuracy": is_right, "no_number": given is None}

    def _prepared(self, items: Sequence[Json], source: str) -> Task:
        if all(column_of(item, self.column) is None for item in items):
            raise no_column(items, self.column, source, "task.column")
        if all(self.reference(item) is None for item in items):
            raise ConfigError(f"The column {self.column} holds no numbers. Name the one that does with task.column.")
        return Task._prepared(self, items, source)


def final_number(text: str) -> float | None:
    """The number that a text ends on."""
    text = re.sub(r"(?<=\d)(,|\{,\})(?=\d{3}\b)", "", text.casefold().replace("\u2212", "-"))
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text)
    *before, conclusion = _CONCLUSION.split(text)
    if before and (found := _numbers(re.split(r"(?<=\S)[.!。]?\n|[.!](?=\s)|。", conclusion)[0].rpartition("=")[2])):
        return found[0]
    return next(reversed(_numbers(text)), None)


def _numbers(text: str) -> list[float]:
    """Those in digits or, if there are none, those in words. Otherwise "one more step" would pass for an answer."""
    if not re.search(r"\d", text):
        text = re.sub(r"\bone\b", "1", with_digits(re.sub(r"[^\w\s]", " ", re.sub(r"[.;:!?]", " stop ", text))))
    matches = _NUMBER.findall(text)
    return [float(sign + digits + exponent) / float(below or 1) for sign, digits, exponent, below in matches]
