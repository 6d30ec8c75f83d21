"""What a scene's plan says of the sound of one source."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict

_OfClass = TypedDict("_OfClass", {"class": str, "origin": Literal["synthesizer", "recording", "speech"]})


class Utterance(TypedDict):
    """An utterance of another talker. Its length is in samples, without the silence around it."""

    id: str
    digest: str
    length: int
    dc_offset: NotRequired[float]


class TalkerVoice(TypedDict):
    """Utterances in a row, and the sample of them that plays at the clip's start."""

    parts: list[Utterance]
    offset: int


class SoundPlan(_OfClass, total=False):
    """A sound of one class. Its ``origin`` decides which of the other keys it has."""

    # From a synthesizer. With no version, it is the first:
    version: int
    seed: int
    duration_s: int
    takes: int
    is_pooled: bool
    intensity: float
    # From a recording:
    id: str
    digest: str
    excerpt_s: list[int] | None
    gaps_s: list[float]
    # From either, the sample that plays at the clip's start:
    offset: int
    # From other people's speech:
    speakers: list[str]
    voices: list[TalkerVoice]
