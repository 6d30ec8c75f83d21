"""Word times as TextGrid and CTM files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from rsasim.core.records import Word
from rsasim.corpus.store.staging import Target
from rsasim.errors import ConfigError
from rsasim.exports.base import Export
from rsasim.exports.entries import Entries
from rsasim.io.files import write_lines
from rsasim.notices import notice, pluralize


class _WordTimesExport(Export):
    def check(self, entries: Entries) -> None:
        if not entries.has_words:
            raise ConfigError(
                f"to={self.name} needs word times, and the corpus has none. Generate it with alignments=PATH."
            )
        if untimed := sum(not row["words"] for row in entries.rows()):
            notice(f"There are no word times for {untimed:,} of {pluralize(len(entries), 'clip')}.")


class CtmExport(_WordTimesExport):
    """The time of each word as a CTM file, for sclite.

    The utterance ids are the same as in the Kaldi export. ``utt2id`` maps them to the manifest's ids.
    """

    name = "ctm"
    usage = "`words.ctm` holds the times of the words that can be heard."
    shows_progress = False

    def write(self, entries: Entries, target: Target) -> None:
        write_lines(target.path("words.ctm"), ctm_lines(entries))
        write_lines(
            target.path("utt2id"), sorted(f"{entry.key} {' '.join(entry.row['id'].split())}" for entry in entries)
        )


def ctm_lines(entries: Entries) -> Iterator[str]:
    """The words that can be heard, sorted as sclite needs them."""
    blocks = {}
    for entry in entries:
        words = sorted((w for w in entry.row["words"] or () if w["kind"] != "silenced"), key=lambda w: w["start"])
        lines = (
            f"{entry.key} 1 {_time(w['start'])} {_time(w['end'] - w['start'])} {'_'.join(w['text'].split())}"
            for w in words
        )
        blocks[entry.key] = "\n".join(lines)
    return (blocks[key] for key in sorted(blocks) if blocks[key])


class TextGridExport(_WordTimesExport):
    """Audio files for Praat, each with a TextGrid of word times and a ``.lab`` transcript.

    The TextGrid has the tiers ``words`` and ``kinds``.
    """

    name = "textgrid"
    usage = "The word times of each audio file are in the TextGrid beside it."

    def write(self, entries: Entries, target: Target) -> None:
        for entry, audio in entries.with_audio():
            path = target.path(entry.relative)
            path.write_bytes(audio)
            if entry.columns["verbatim_text"] is not None:
                path.with_suffix(".lab").write_text(f"{entry.columns['verbatim_text']}\n", "utf-8", newline="")
            if entry.row["words"]:
                text = "\n".join(_textgrid(entry.row["words"], entry.row["duration"], 1 / entry.row["sample_rate"]))
                path.with_suffix(".TextGrid").write_text(text + "\n", "utf-8", errors="backslashreplace", newline="")


def _textgrid(words: Sequence[Word], duration_s: float, step_s: float) -> Iterator[str]:
    intervals = list(_intervals(sorted(words, key=lambda word: word["start"]), duration_s, step_s))
    extent = ("xmin = 0", f"xmax = {_time(duration_s)}")
    yield from ('File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent)
    yield from ("tiers? <exists>", "size = 2", "item []:")
    for tier, (name, field) in enumerate((("words", "text"), ("kinds", "kind")), 1):
        yield f"    item [{tier}]:"
        for line in ('class = "IntervalTier"', f'name = "{name}"', *extent, f"intervals: size = {len(intervals)}"):
            yield " " * 8 + line
        for number, (start_s, end_s, word) in enumerate(intervals, 1):
            label = str(word.get(field)).replace('"', '""') if word else ""
            yield f"        intervals [{number}]:"
            for line in (f"xmin = {_time(start_s)}", f"xmax = {_time(end_s)}", f'text = "{label}"'):
                yield " " * 12 + line


def _intervals(words: Sequence[Word], duration_s: float, step_s: float) -> Iterator[tuple[float, float, Word | None]]:
    """The words and the gaps between them. Praat allows no overlap and no empty interval, so edges give way."""
    at_s = 0.0
    for index, word in enumerate(words):
        latest_s = duration_s - (len(words) - 1 - index) * step_s
        start_s = min(max(word["start"], at_s), latest_s - step_s)
        if start_s > at_s + step_s / 2:
            yield at_s, start_s, None
            at_s = start_s
        following_s = words[index + 1]["start"] if index + 1 < len(words) else duration_s
        end_s = min(max(min(word["end"], following_s), at_s + step_s), latest_s)
        yield at_s, end_s, word
        at_s = end_s
    if at_s < duration_s - step_s / 2:
        yield at_s, duration_s, None


def _time(seconds: float) -> str:
    # Some readers know no exponents.
    return np.format_float_positional(seconds, precision=7, trim="-")
