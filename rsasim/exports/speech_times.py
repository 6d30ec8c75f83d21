"""When the talker speaks and what they say, as RTTM and STM files."""

from __future__ import annotations

import bisect
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from rsasim.core.records import Turn
from rsasim.corpus.store.staging import Target
from rsasim.errors import ConfigError
from rsasim.exports.base import Export
from rsasim.exports.entries import Entries, Entry
from rsasim.io.files import write_lines


class _SpeechTimesExport(Export):
    file: ClassVar[str]
    shows_progress = False

    def check(self, entries: Entries) -> None:
        if untimed := next((row["condition"] for row in entries.rows() if "speech_s" not in row["measured"]), None):
            raise ConfigError(
                f"to={self.name} needs the times of the speech, and {untimed} has none. Generate it with timing=on."
            )

    def write(self, entries: Entries, target: Target) -> None:
        blocks = {entry.key: list(self._lines(entry)) for entry in entries}
        write_lines(target.path(self.file), (line for key in sorted(blocks) for line in blocks[key]))
        write_lines(
            target.path("all.uem"), sorted(f"{each.key} 1 0.0000 {each.row['duration']:.4f}" for each in entries)
        )
        write_lines(target.path("utt2id"), sorted(f"{each.key} {' '.join(each.row['id'].split())}" for each in entries))

    @abstractmethod
    def _lines(self, entry: Entry) -> Iterator[str]:
        """One clip's lines, in the order of their times."""


class RttmExport(_SpeechTimesExport):
    """When the talker speaks, as an RTTM file for pyannote.metrics and md-eval.

    ``all.uem`` has the length of every clip, also of one with no talker. ``utt2id`` maps the ids to the manifest's.
    """

    name = "rttm"
    file = "speech.rttm"
    usage = "`speech.rttm` holds the times of the speech, and `all.uem` the length of each clip."

    def _lines(self, entry: Entry) -> Iterator[str]:
        turns = _turns(entry)
        for start, end in entry.row["measured"]["speech_s"]:
            turn = turns[max(bisect.bisect_right(turns, start, key=lambda turn: turn["start"]) - 1, 0)]
            yield f"SPEAKER {entry.key} 1 {start:.4f} {end - start:.4f} <NA> <NA> {_speaker(turn)} <NA> <NA>"


class StmExport(_SpeechTimesExport):
    """Each turn with its times and its text, as an STM file for meeteval and sclite.

    A clip with no talker has one segment with no text, so that anything written for it counts as inserted.
    """

    name = "stm"
    file = "turns.stm"
    usage = "`turns.stm` holds each turn with its times and its text."

    def check(self, entries: Entries) -> None:
        super().check(entries)
        if untold := next((row["id"] for row in entries.rows() if row["text"] is None), None):
            raise ConfigError(f"to=stm needs transcripts, and {untold} has none. For the times alone, use to=rttm.")

    def _lines(self, entry: Entry) -> Iterator[str]:
        for turn in _turns(entry):
            text = " ".join((turn["text"] or "").split())
            # A first word in angle brackets would be read as the segment's label.
            label = "<o> " * text.startswith("<")
            yield f"{entry.key} 1 {_speaker(turn)} {turn['start']:.4f} {turn['end']:.4f} {label}{text}".rstrip()


def _turns(entry: Entry) -> list[Turn]:
    row = entry.row
    speech = row["measured"]["speech_s"] or [[0.0, row["duration"]]]
    whole: Turn = {
        "start": speech[0][0],
        "end": speech[-1][1],
        "id": row["source_id"],
        "speaker": entry.speaker,
        "text": row["text"],
    }
    return row["measured"].get("turns") or [whole]


def _speaker(turn: Turn) -> str:
    return "_".join((turn["speaker"] or "talker").split())
