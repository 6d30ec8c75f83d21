"""Call the models on a corpus, once for each distinct piece of audio, and keep their raw outputs."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rsasim.corpus.folder import WORK, Corpus, inside
from rsasim.decoding import read_audio
from rsasim.errors import ConfigError, RsasimError
from rsasim.evaluation.cues import cue_of
from rsasim.evaluation.transcription import Transcription
from rsasim.files import Json, json_digest, json_line, read_own_jsonl, write_lines
from rsasim.models.function import Function
from rsasim.models.model import Model, Request
from rsasim.notices import counted, notice, progress_bar

_CARRIED = ("id", "source_id", "condition", "params", "audio_filepath", "sha256", "text", "verbatim_text", "meta")
_FAILURES_BEFORE_STOPPING = 25


def predict(
    corpus: Corpus,
    models: Mapping[str, tuple[Model, Json]],
    task: Transcription,
    *,
    device: str,
    stop_on_error: bool,
    progress: bool,
) -> list[Json]:
    """Write ``predictions.jsonl``, and return its rows. Each model is given with its description.

    Outputs that the folder already holds for the same model, audio and prompt are reused. A failed call is recorded
    with its error, and tried again by the next run.
    """
    order = {name: index for index, name in enumerate(corpus.conditions)}
    rows: list[Json] = [
        {key: row[key] for key in (*_CARRIED, "duration")} | {"cue": cue_of(row)}
        for row in corpus
        if row["text"] is not None
    ]
    rows.sort(key=lambda row: order[row["condition"]])
    if len(rows) < len(corpus):
        notice(f"Not scored, for lack of a transcript: {counted(len(corpus) - len(rows), 'clip')}.")
    path, journal = corpus.path / "predictions.jsonl", corpus.path / WORK / "outputs.jsonl"
    earlier = list(read_own_jsonl(path)) if path.is_file() else []
    outputs = {e["call"]: e["output"] for e in (*earlier, *_journalled(journal)) if e.get("output") is not None}

    predictions = []
    for name, (model, description) in models.items():
        # What a function reaches cannot be seen, so its name is all that tells two such models apart.
        identity = json_digest([name if isinstance(model, Function) else None, description, task.prompt])
        calls = [json_digest([identity, row["sha256"]])[:32] for row in rows]
        # By length, so that a batch's transcripts end at about the same time.
        by_length = sorted(zip(calls, rows, strict=True), key=lambda pair: pair[1]["duration"])
        needed = {call: inside(corpus.path, row["audio_filepath"]) for call, row in by_length if call not in outputs}
        if reused := len(set(calls)) - len(needed):
            advice = " If the model has changed in a way that its code does not show, remove predictions.jsonl."
            notice(f"Reused {counted(reused, 'output')} of {name}.{advice if isinstance(model, Function) else ''}")
        errors: dict[str, str] = {}
        with journal.open("a", encoding="utf-8") as log, progress_bar(name, len(needed), show=progress) as bar:
            for call, result in _call(model, needed, task.prompt, device):
                if isinstance(result, str):
                    outputs[call] = result
                    # The newline comes first, to end a line that a killed run left unfinished.
                    print("\n" + json_line({"call": call, "output": result}), end="", file=log, flush=True)
                else:
                    errors[call] = f"{type(result).__name__}: {result}"
                    too_many = len(errors) == min(_FAILURES_BEFORE_STOPPING, len(needed))
                    if stop_on_error or (too_many and outputs.keys().isdisjoint(calls)):
                        raise RsasimError(
                            f"{name} failed on {needed[call] if stop_on_error else 'every clip tried'} "
                            f"({errors[call]}). The audio is kept: put the model right and run the same command again."
                        ) from result
                bar.update()
        model.release()
        predictions += [
            {
                "model": name,
                "task": task.name,
                **row,
                "output": outputs.get(call),
                "error": errors.get(call),
                "call": call,
            }
            for call, row in zip(calls, rows, strict=True)
        ]
        if failed := sum(call in errors for call in calls):
            notice(f"{name} failed on {counted(failed, 'clip')}, left out of its scores: {next(iter(errors.values()))}")

    # Other models' outputs were paid for too, and stay for as long as their audio does.
    current = {(row["id"], row["sha256"]): row for row in rows}
    for entry in earlier:
        if entry["model"] not in models and (row := current.get((entry["id"], entry["sha256"]))):
            predictions.append(entry | row)
    write_lines(path, map(json_line, predictions))
    journal.unlink(missing_ok=True)
    return predictions


def _journalled(path: Path) -> Iterator[Json]:
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        try:
            yield json.loads(line)
        except ValueError:
            continue


def _call(
    model: Model, needed: Mapping[str, Path], prompt: str, device: str
) -> Iterator[tuple[str, str | BaseException]]:
    calls = list(needed)
    for start in range(0, len(calls), model.batch_size):
        batch = calls[start : start + model.batch_size]
        requests = [Request(*read_audio(needed[call]), prompt) for call in batch]
        yield from zip(batch, _answers(model, requests, device), strict=True)


def _answers(model: Model, requests: Sequence[Request], device: str) -> list[str | BaseException]:
    try:
        return list(model.answer(requests, device))
    except ConfigError:
        raise
    except (Exception, SystemExit) as error:
        if len(requests) == 1:
            return [error]
    # One at a time, so that one bad clip or too large a batch does not take the others with it.
    return [answer for request in requests for answer in _answers(model, [request], device)]
