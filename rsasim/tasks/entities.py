"""The entities task: how many of the numbers, codes and names in a recording a transcript has right."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from rsasim.core.settings import Settings, setting, title
from rsasim.errors import ConfigError
from rsasim.models.model import TRANSCRIBE
from rsasim.notices import notice, pluralize
from rsasim.tasks.cues import without_cue
from rsasim.tasks.metrics import ENTITY_METRICS
from rsasim.tasks.records import EntityVerdict, Prediction, TaskItem
from rsasim.tasks.task import Ask, Counts, Task, column_of, language_of_item, list_in, need_transcripts, no_column
from rsasim.text.languages import checked_language, language_of_text
from rsasim.transcripts.entities.matching import Entity, entities_in, heard_at, located, separated, written_instead
from rsasim.transcripts.entities.spans import Kind, text_of

_USUAL_COLUMN = "entities"
# Where annotation tools put an entity's own text, beside its type and its offsets.
_TEXT_KEYS = ("text", "value", "word", "entity")
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[ T]00:00:00$")
_ITEMS_LOOKED_AT = 200


@dataclasses.dataclass(frozen=True, kw_only=True)
class Entities(Task):
    """Transcription, scored by the numbers, codes and names that it gets right.

    Formatting does not count, so "four one two" equals "412". An entity is wrong if any digit or letter is wrong,
    missing, added or moved, or if it stands at another place in the sentence. A clip with no entity is not scored.
    The main metric is ``entity_accuracy``. The others are ``number_accuracy``, ``code_accuracy`` and ``name_accuracy``.

    Attributes:
        column: The column that lists each clip's entities. A cell holds one value, a JSON list, or values with ``;``
            or ``|`` between them. By default it is the column ``entities``. If the data has no such column, the
            entities are found in the reference transcript, where only a capital letter can show a name.
        prompt: What a model that takes a prompt is told. The default is the same as for `Transcription`, so that the
            two tasks share their model calls.

    Example:
        >>> import rsasim as rs
        >>> for entity in rs.Entities().check("Send Maria twelve dollars and fifty cents.", "send mario $12.50"):
        ...     print(entity["text"], entity["kind"], entity["is_found"], sep=", ")
        Maria, name, False
        twelve dollars and fifty cents, number, True
    """

    name = "entities"
    declared_metrics = ENTITY_METRICS
    scores_cut_off_outputs = needs_every_item = annotates_each_alone = True

    column: str | None = setting(None, check=title)
    prompt: str = setting(TRANSCRIBE, check=title, syntax="text")

    def check(
        self, reference: str, output: str, *, entities: Sequence[str] | None = None, language: str | None = None
    ) -> list[EntityVerdict]:
        """Tell which entities of one reference an output has right.

        Args:
            reference: What was said.
            output: What a model wrote.
            entities: The entities to look for. By default they are found in the reference.
            language: The language's code, such as ``de``. By default it is judged by the reference.

        Returns:
            A dict for each entity, with its ``text``, its ``kind`` and ``is_found``. Its ``heard`` is what the output
            has in its place, or None if there is no number or code in that place.
        """
        code = checked_language("language", language) or language_of_text(reference)
        listed = None if entities is None else tuple(_values(entities))
        return [verdict.copy() for verdict in _verdicts(reference, listed, code, output)]

    def reference(self, item: TaskItem) -> str | None:
        return "; ".join(entity.text for entity in self._entities(item)) or None

    def score(self, item: Prediction, output: str) -> Counts:
        verdicts = self._verdicts(item, output)
        by_kind = {kind: [each for each in verdicts if each["kind"] == kind] for kind in get_args(Kind)}
        return {
            f"{kind}_accuracy": (sum(each["is_found"] for each in own), len(own))
            for kind, own in {"entity": verdicts, **by_kind}.items()
            if own
        }

    def annotate_predictions(self, predictions: Sequence[Prediction], ask: Ask) -> None:
        for row in predictions:
            row["entities"] = list(self._verdicts(row, row["output"] or ""))

    def prepared_for_items(self, items: Sequence[TaskItem], source: str) -> Task:
        Task.prepared_for_items(self, items, source)
        task = self
        if self.column is None and any(column_of(item, _USUAL_COLUMN) for item in items):
            task = dataclasses.replace(self, column=_USUAL_COLUMN)
            notice(f"The entities are taken from the column {_USUAL_COLUMN}. For another, set task.column=NAME.")
        if task.column is None:
            need_transcripts(items, source)
        if not any(map(task._entities, items)):
            if task.column is not None:
                raise no_column(items, task.column, source, "task.column")
            raise ConfigError(
                f"No number, code or name was found in the transcripts of {source}. List the entities in a column "
                "and name it with task.column=NAME, or make data that has some with: rsasim prompts out=FOLDER"
            )
        task._notice_limits(items[:: max(len(items) // _ITEMS_LOOKED_AT, 1)])
        return task

    @classmethod
    def compared_words(cls, prediction: Prediction, settings: Settings) -> tuple[list[str], list[str]]:
        # Each entity is one word of the diff, so that only what counts is marked.
        verdicts = prediction.get("entities", [])
        heard = (each["text"] if each["is_found"] else each["heard"] for each in verdicts)
        return [each["text"] for each in verdicts], list(filter(None, heard))

    def _listed(self, item: TaskItem) -> tuple[str, ...] | None:
        return None if self.column is None else tuple(_values(list_in(item, self.column)))

    def _entities(self, item: TaskItem) -> Sequence[Entity]:
        return _entities(item["text"] or "", self._listed(item), language_of_item(item))

    def _verdicts(self, item: Prediction, output: str) -> Sequence[EntityVerdict]:
        text = item["text"] or ""
        return _verdicts(text, self._listed(item), language_of_item(item), without_cue(output, text, item.get("cue")))

    def _notice_limits(self, items: Sequence[TaskItem]) -> None:
        entities = [entity for item in items if item["text"] for entity in self._entities(item)]
        if self.column is None and all(entity.kind != "name" for entity in entities):
            notice("No names were found in the transcripts, where only capitals can show them. See task.column.")
        if absent := list(dict.fromkeys(entity.text for entity in entities if entity.span is None)):
            notice(
                f"The column {self.column} lists at least {pluralize(len(absent), 'value')} that the clip's transcript "
                f"does not have, such as {absent[0]!r}. Such a value counts wherever an output has it."
            )


def _values(cell: object) -> Iterator[str]:
    """The entities in a cell, which may hold lists and dicts of them."""
    if isinstance(cell, str) and cell.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, Mapping):
        cell = next((cell[key] for key in _TEXT_KEYS if key in cell), list(cell.values()))
    if isinstance(cell, (list, tuple)):
        yield from itertools.chain.from_iterable(map(_values, cell))
    elif cell is not None and str(cell).casefold() != "nan":
        # pandas writes a whole number as 412268.0 if its column has an empty cell, and a date with a time.
        parts = (part.strip(" []") for part in re.split("[;|]", str(cell)))
        yield from (_MIDNIGHT.sub("", re.sub(r"^(\d+)\.0$", r"\1", part)) for part in parts if part)


@functools.lru_cache(maxsize=1 << 14)
def _entities(written: str, listed: tuple[str, ...] | None, language: str | None) -> Sequence[Entity]:
    """A clip's entities: those that are listed, or else those that its reference shows, in its order."""
    reference = text_of(written, language)
    if listed is not None:
        return located([part for value in listed for part in separated(value, reference)], reference)
    return entities_in(reference)


@functools.lru_cache(maxsize=1 << 12)
def _verdicts(
    written: str, listed: tuple[str, ...] | None, language: str | None, output: str
) -> Sequence[EntityVerdict]:
    entities, reference, heard = (
        _entities(written, listed, language),
        text_of(written, language),
        text_of(output, language),
    )
    return [
        {
            "text": entity.text,
            "kind": entity.kind,
            "is_found": span is not None,
            "heard": heard.quote(span) if span else written_instead(entity, reference, heard),
        }
        for entity, span in zip(entities, heard_at(entities, reference, heard), strict=True)
    ]
