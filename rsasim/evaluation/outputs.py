"""``outputs.jsonl``: each raw output, under the key of the call that made it."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from rsasim.io.files import write_lines
from rsasim.io.json import json_line
from rsasim.models.model import CutOff, Output

OUTPUTS = "outputs.jsonl"


def outputs_in(folder: Path) -> dict[str, str]:
    """A run's outputs by call."""
    return {call: output for call, output in entries_in(folder / OUTPUTS) if output is not None}


def write_outputs(folder: Path, outputs: Mapping[str, str]) -> None:
    """Replace a run's outputs, in the order of their calls."""
    write_lines(folder / OUTPUTS, (output_line(call, outputs[call]) for call in sorted(outputs)))


def output_line(call: str, output: str) -> str:
    """One line of the file."""
    entry = {"call": call, "output": output, "cut_off": isinstance(output, CutOff), "output_data": data_of(output)}
    return json_line({key: value for key, value in entry.items() if value or key == "output"})


def data_of(output: str | None) -> Mapping[str, object]:
    """What a model gave beside its text."""
    return output.data if isinstance(output, Output) else {}


def compact(output: str) -> str:
    """An output as plain text if it is no more than that. It then takes a quarter of the memory."""
    return str.__str__(output) if type(output) is Output and not output.data else output


def entries_in(path: Path) -> Iterator[tuple[str, str | None]]:
    """The calls and outputs in the whole lines of a file that a killed run may have left. It may hold predictions."""
    with path.open("rb") if path.is_file() else contextlib.nullcontext(()) as lines:
        for line in lines:
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                entry = json.loads(line)
                call, output = entry["call"], entry["output"]
                if isinstance(call, str) and isinstance(output, str | None):
                    kind = CutOff if entry.get("cut_off") else Output
                    yield call, None if output is None else compact(kind(output, **entry.get("output_data", {})))
