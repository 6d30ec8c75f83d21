"""What a task is told of a clip, and the lines of ``predictions.jsonl`` and ``scores.jsonl``.

They are plain dicts at run time. Their keys are declared here so that mypy checks them. docs/files.md says what each
key means.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NotRequired, TypedDict

from rsasim.core.records import Measurements, Meta, Params, Word


class CueLabel(TypedDict):
    """Donor speech that was spliced onto a clip."""

    text: str
    is_first: bool


class EntityVerdict(TypedDict):
    """A number, a code or a name, and whether an output has it. ``heard`` is what the output has in its place."""

    text: str
    kind: str
    is_found: bool
    heard: str | None


class FalseTrigger(TypedDict):
    """When a model reported speech while the talker was silent, and the sound that most likely made it do so."""

    time_s: float
    cause: str


class StoredFile(TypedDict):
    """An audio file of a corpus."""

    audio_filepath: str
    sha256: str


class TaskItem(TypedDict):
    """One clip in one condition. An output that was made elsewhere may have no audio behind it."""

    id: str
    source_id: str
    condition: str
    params: Params
    audio_filepath: NotRequired[str | None]
    sha256: NotRequired[str | None]
    duration: NotRequired[float]
    text: str | None
    verbatim_text: NotRequired[str | None]
    words: NotRequired[list[Word] | None]
    meta: Meta
    measured: NotRequired[Measurements]
    cue: NotRequired[CueLabel | None]
    sounds: NotRequired[list[str]]
    language: NotRequired[str | None]
    playback: NotRequired[StoredFile]


class Prediction(TaskItem):
    """A model's output for an item and a task. A task may add keys of its own, which it declares in a subclass."""

    model: str
    task: str
    prompt: NotRequired[str | None]
    call: NotRequired[str | None]
    output: str | None
    output_data: NotRequired[Mapping[str, object]]
    error: str | None
    transcript: NotRequired[str]
    cut_off: NotRequired[bool]
    transcript_cut_off: NotRequired[bool]
    scored_output: NotRequired[str]
    raw_output: NotRequired[str | None]
    silence_output: NotRequired[str | None]
    silence_calls: NotRequired[list[str]]
    judgements: NotRequired[list[str] | None]
    entities: NotRequired[list[EntityVerdict]]
    false_triggers: NotRequired[list[FalseTrigger]]
    clip: NotRequired[str]
    reference: NotRequired[str | None]
    counts: NotRequired[dict[str, list[float] | None] | None]


class Difference(TypedDict):
    """How a model's score differs from another model's, on the items that both have."""

    delta: float
    low: float | None
    high: float | None
    verdict: str
    robust_delta: NotRequired[float | None]
    robust_low: NotRequired[float | None]
    robust_high: NotRequired[float | None]
    more_clips: NotRequired[int | None]


class Score(TypedDict):
    """One metric of a model and a task in a condition. The signal metrics have no model."""

    model: str | None
    task: str
    condition: str
    params: Params
    slice: dict[str, str] | None
    metric: str
    title: NotRequired[str]
    unit: NotRequired[str]
    decimals: NotRequired[int]
    meaning: NotRequired[str]
    reading: NotRequired[str]
    interval: NotRequired[Literal["auto", "share", "rate", "mean", "trials", "events"]]
    value: float | None
    low: float | None
    high: float | None
    n: float
    baseline: str | None
    delta: float | None
    delta_low: float | None
    delta_high: float | None
    verdict: str | None
    better: Literal["lower", "higher"] | None
    enhancer: str | None
    items: int
    failed: int
    cut_off: NotRequired[int]
    interval_over: str
    versus: dict[str, Difference] | None
    capped_value: NotRequired[float | None]
    robust_delta: NotRequired[float | None]
    robust_low: NotRequired[float | None]
    robust_high: NotRequired[float | None]
    more_clips: NotRequired[int | None]


class OverallScore(Score):
    """A line of ``overall.jsonl``: a model's main metric, averaged over the perturbed conditions."""

    weights: dict[str, float]
