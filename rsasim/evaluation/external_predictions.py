"""Outputs that were made elsewhere, from a file or a folder of files."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from rsasim.conditions.condition import CLEAN
from rsasim.datasets.layouts.records import json_records
from rsasim.errors import ConfigError, ItemError, suggest
from rsasim.io.json import MAX_NESTING, is_too_deep, json_line
from rsasim.io.tables import SPREADSHEETS, column_key, find_table, head, table_lines
from rsasim.io.text_files import read_lines
from rsasim.models.events import EVENTS, as_records, from_records, transcript_of
from rsasim.notices import notice
from rsasim.tasks.records import Prediction
from rsasim.text.languages import COLUMNS

# The first that a row has is taken.
ROLES = {
    "output": [
        "pred_text",
        "output",
        "prediction",
        "hypothesis",
        "hyp",
        "response",
        "pred",
        "predicted_text",
        "model_output",
    ],
    "text": ["text", "reference", "ref", "transcript", "transcription", "sentence", "ground_truth"],
    "id": [
        "source_id",
        "id",
        "key",
        "utt_id",
        "utterance_id",
        "audio_id",
        "audio_filepath",
        "audio_path",
        "file_name",
        "file",
        "path",
        "audio",
    ],
    "model": ["model"],
    "condition": ["condition"],
    "language": list(COLUMNS),
}
_JSON, _TABLES = (".jsonl", ".json"), (".csv", ".tsv", *SPREADSHEETS)
# What a row of rsasim's own manifest or predictions has beside its source's columns.
_KEPT = ("id", "task", "params", "audio_filepath", "sha256", "duration", "verbatim_text", "measured", "cue", "words")
_OF_CALLS = ("prompt", "call", "error", "transcript", "silence_output", "cut_off", "transcript_cut_off")
_AMBIGUOUS = {"output": "outputs", "text": "references"}
_CUT_OFF = {"finish_reason": "length", "stop_reason": "max_tokens", "cut_off": "true"}
_TIME_COLUMNS = {column_key(name): name for name in (EVENTS, "speech_s", "duration")}


def read_outputs(path: Path, columns: Mapping[str, str]) -> Iterator[Prediction]:
    """Each row as a prediction without a task. A file's rows are those of the model that it is named after.

    A null output means that the model was not run, and an empty one is an answer. A row that cannot be read is
    refused, since leaving it out would change the score.
    """
    if unknown := sorted(columns.keys() - ROLES.keys()):
        raise ConfigError(f"columns.{unknown[0]} is not a setting of this command. {suggest(unknown[0], ROLES)}")
    files = [path]
    if path.is_dir():
        own = path / "predictions.jsonl"
        files = [own] if own.is_file() else sorted(file for file in path.iterdir() if _is_listing(file))
        if not files:
            raise ConfigError(f"{path} holds no predictions: no file ends in {', '.join(_JSON + _TABLES)}.")
    for file in files:
        place = 0
        for place, (line, row) in enumerate(_rows(file, columns), 1):
            yield _prediction(row, place, file, line, columns)
        if not place:
            raise ConfigError(f"{file} holds no predictions.")


def _is_listing(file: Path) -> bool:
    return _plain_name(file).suffix.lower() in _JSON + _TABLES and not file.name.startswith((".", "~$"))


def _plain_name(file: Path) -> Path:
    return Path(file.name.removesuffix(".gz"))


def _rows(file: Path, columns: Mapping[str, str]) -> Iterator[tuple[int, Mapping[str, object]]]:
    lines = head(file)
    if _plain_name(file).suffix.lower() in _JSON or "".join(lines).lstrip().startswith("{"):
        for line, record in json_records(file):
            if isinstance(record, ItemError):
                raise ConfigError(f"Line {line} of {file} cannot be read: {record}.")
            if is_too_deep(record):
                raise ConfigError(f"Line {line} of {file} is nested over {MAX_NESTING} deep, which is the limit.")
            yield line, record
        return
    outputs = [column_key(columns["output"])] if "output" in columns else [*ROLES["output"], EVENTS]
    references = [column_key(columns["text"])] if "text" in columns else ROLES["text"]
    known = {name for names in ROLES.values() for name in names}
    table = find_table(file, lines, lambda keys: any(key in outputs for key in keys) * (1 + len(known & set(keys))))
    if table is None and _plain_name(file).suffix.lower() in _TABLES:
        raise ConfigError(f"{file} has no header with a column of outputs. Name it with columns.output=NAME.")
    if table is None:
        # Kaldi's form: an id, and then the words.
        pairs = ((line, [*text.strip().split(maxsplit=1), ""]) for line, text in enumerate(read_lines(file), 1))
        yield from ((line, {"id": cells[0], "output": cells[1]}) for line, cells in pairs if cells[0])
        return
    # An editor may trim the tab before an empty last cell, but it leaves a comma.
    endings = (table.delimiter, '"')
    is_open = [table.delimiter != "\t" and not text.rstrip().endswith(endings) for text in table_lines(file)]
    for line, cells, excess in table:
        if next(iter(cells.values())).startswith("```"):
            continue
        output = next(name for name in cells if column_key(name) in outputs)
        if excess or (is_open[line - 1] and not any(list(cells.values())[list(cells).index(output) :])):
            raise ConfigError(
                f"Line {line} of {file} has too {'many' if excess else 'few'} cells. "
                f"Complete it, and put quotes around a cell that holds {table.delimiter!r}."
            )
        # A table cannot write null, so an empty reference is a missing one there, and not silence.
        yield line, {name: cell if cell or column_key(name) not in references else None for name, cell in cells.items()}


def _prediction(row: Mapping[str, object], place: int, file: Path, line: int, columns: Mapping[str, str]) -> Prediction:
    if {"counts", "model", "task", "source_id", "output"} <= row.keys() and not columns:
        return cast(Prediction, row)
    meta = row.get("meta") if "source_id" in row else None
    is_own = isinstance(meta, dict)
    if _has_events(row, columns):
        row = _with_events({_TIME_COLUMNS.get(column_key(name), name): row[name] for name in row}, file, line)
    roles = _roles(row, file, line, columns, is_own=is_own)
    if isinstance(row[roles["output"]], (dict, list)):
        raise ConfigError(f"The {roles['output']} on line {line} of {file} is not text. Put the text itself there.")
    values = {role: _text(row[name]) for role, name in roles.items()}
    kept = [*_KEPT, *(_OF_CALLS if "call" in row else ())] if is_own else ()
    other = {name: value for name, value in row.items() if name != roles["output"]}
    condition, source_id = values.get("condition") or CLEAN, values.get("id") or f"row {place}"
    if condition.strip().casefold() == CLEAN:
        condition = CLEAN
    named = {"language": values["language"]} if "language" in columns else {}
    is_cut_off = any(
        str(value).casefold() == _CUT_OFF.get(column_key(name))
        for name, value in row.items()
        if column_key(name) in _CUT_OFF
    )
    prediction = {
        "model": values.get("model") or _plain_name(file).stem,
        "id": f"{condition}/{source_id}",
        "source_id": source_id,
        "condition": condition,
        "params": {},
        "audio_filepath": None,
        "sha256": None,
        "text": values.get("text"),
        "meta": (meta if isinstance(meta, dict) else other) | named,
        "error": "It was not run." if values["output"] is None else None,
        **({"cut_off": True} if is_cut_off else {}),
        **{name: row[name] for name in kept if name in row},
        **({"output_data": row["output_data"]} if isinstance(row.get("output_data"), dict) else {}),
        **({name: row[name] for name in ("duration", "measured")} if "speech_s" in row and "measured" in row else {}),
        "output": values["output"],
    }
    return cast(Prediction, prediction)


def _has_events(row: Mapping[str, object], columns: Mapping[str, str]) -> bool:
    """Beside an output, a column called events may be the user's own, such as one that lists laughter or coughs."""
    cell = next((value for name, value in row.items() if column_key(name) == EVENTS), None)
    has_output = "output" in columns or any(column_key(name) in ROLES["output"] for name in row)
    return cell is not None and (not has_output or "time_s" in str(cell) or str(cell) == "[]")


def _with_events(row: Mapping[str, object], file: Path, line: int) -> dict[str, object]:
    """A row of timed events as a row with an output. It may also give the truth, as ``speech_s`` and ``duration``."""

    def parsed(name: str) -> Any:
        value = row[name]
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError:
            raise ValueError(f"its {name} must be written as in JSON, and is {str(value)[:40]!r}") from None

    try:
        events = from_records(parsed(EVENTS))
        made = {key: value for key, value in row.items() if key != EVENTS} | {
            "output_data": {EVENTS: as_records(events)}
        }
        if row.get("speech_s") is not None:
            speech = [[float(start), float(end)] for start, end in parsed("speech_s")]
            duration_s = float(parsed("duration"))
            if not 0 < duration_s < math.inf or not all(0 <= start < end <= duration_s for start, end in speech):
                raise ValueError("each pair in speech_s must be a start and an end within the duration")
            made |= {"measured": {"speech_s": sorted(speech)}, "duration": duration_s}
    except (ValueError, TypeError, KeyError) as error:
        reason = "a row with speech_s needs a duration too" if isinstance(error, KeyError) else error
        raise ConfigError(f"The times on line {line} of {file} cannot be read: {reason}.") from error
    has_output = any(column_key(name) in ROLES["output"] for name in row)
    return made if has_output else made | {"output": transcript_of(events)}


def _roles(
    row: Mapping[str, object], file: Path, line: int, columns: Mapping[str, str], *, is_own: bool
) -> dict[str, str]:
    """The column that has each role. Where several could have it, the user is told which one does."""
    names = {column_key(name): name for name in row}
    roles: dict[str, str] = {}
    for role, aliases in ROLES.items():
        wanted: Sequence[str] = [column_key(columns[role])] if role in columns else aliases
        taken = [column_key(name) for other, name in columns.items() if other != role]
        found = [names[key] for key in wanted if key in names and key not in taken]
        if not found and (role == "output" or role in columns):
            raise ConfigError(
                f"Line {line} of {file} has no {columns.get(role, 'output')} among: {', '.join(list(row)[:20])}. "
                f"Name its column with columns.{role}=NAME, and write null where the model was not run."
            )
        if len(found) > 1 and role in _AMBIGUOUS and not is_own:
            notice(
                f"The {_AMBIGUOUS[role]} in {file} are taken from its column {found[0]}. "
                f"For another, set columns.{role}={found[1]}."
            )
        if found:
            roles[role] = found[0]
    return roles


def _text(value: object) -> str | None:
    # pandas writes a missing value as NaN.
    return value if isinstance(value, str) else None if value is None or value != value else json_line(value)
