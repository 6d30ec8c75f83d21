"""Values as JSON, and JSON Lines files."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from rsasim.errors import ConfigError
from rsasim.io.text_files import read_lines

Json: TypeAlias = dict[str, Any]
_Record = TypeVar("_Record", bound=Mapping[str, object])
MAX_NESTING = 100
_ALREADY_PLAIN = frozenset({str, int, bool, type(None)})
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def to_jsonable(value: Any) -> Any:
    """A value as JSON's own types, with null in place of NaN and infinity."""
    if type(value) in _ALREADY_PLAIN:
        return value
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, (list, tuple)):
        return [to_jsonable(item) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {str(key): to_jsonable(item) for key, item in value.items()}
    return str(value)


def is_too_deep(value: Any) -> bool:
    """Whether lists and mappings are nested more than `MAX_NESTING` deep, or hold themselves."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = {id(item): item for item in level if isinstance(item, (dict, list, tuple))}
        if not nested:
            return False
        level = [part for item in nested.values() for part in (item.values() if isinstance(item, dict) else item)]
    return True


def json_line(value: Any) -> str:
    """One line of JSON that keeps other scripts readable and that no reader splits in two."""
    try:
        text = _encode(value)
    except (TypeError, ValueError):
        # Most values are JSON's own already, and walking through them costs more than encoding them.
        text = _encode(to_jsonable(value))
    return text if text.isascii() else re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda m: f"\\u{ord(m[0]):04x}", text)


def parse_record(line: str | bytes, kind: type[_Record]) -> _Record | None:
    """The JSON object on a line, typed as ``kind`` though its keys are not checked. None if it is anything else."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return cast(_Record, record) if isinstance(record, dict) else None


def read_records(path: Path, kind: type[_Record]) -> Iterator[_Record]:
    """The lines of a JSON Lines file that rsasim wrote, such as ``read_records(path, Row)``. A bad one is damage."""
    for number, line in enumerate(read_lines(path, "utf-8"), 1):
        if line.strip():
            if (record := parse_record(line, kind)) is None:
                raise ConfigError(f"{path} is damaged: line {number} is not a JSON object. Restore it, or remove it.")
            yield record


def json_digest(value: Any) -> str:
    """The SHA-256 of a value's JSON, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(to_jsonable(value), sort_keys=True).encode()).hexdigest()
