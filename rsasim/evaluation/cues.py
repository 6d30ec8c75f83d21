"""Leaving a cue's words out of a model's output, so that they are never scored as errors."""

from __future__ import annotations

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein


def without_cue(heard: Sequence[str], wanted: Sequence[str], cue: Sequence[str], *, comes_first: bool) -> list[str]:
    """The part of an output that belongs to the clip.

    The output is split where its two parts have the fewest errors against the clip's words and the cue's. A model
    may leave the cue out altogether, so the cue's words that it never wrote cost less than a wrong word does.
    """
    if comes_first:
        return without_cue(heard[::-1], wanted[::-1], cue[::-1], comes_first=False)[::-1]

    def cost(split: int) -> tuple[float, int]:
        own = Levenshtein.distance(wanted, heard[:split])
        return own + Levenshtein.distance(cue, heard[split:], weights=(2, 1, 2)) / 2, own

    return list(heard[: min(range(len(heard) + 1), key=cost)])
