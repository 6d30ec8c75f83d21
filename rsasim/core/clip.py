"""The data that passes through a pipeline. It can be shown and saved, and only stages change it."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rsasim.core.records import Measurements, Meta
from rsasim.core.settings import flag, integer
from rsasim.dsp.audio import DEFAULT_RATE, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, Audio, as_mono, check_audio, check_length
from rsasim.dsp.levels import Activity, speech_activity
from rsasim.errors import ItemError
from rsasim.io.paths import PathLike
from rsasim.io.save_audio import save_audio

UNALIGNED = "unaligned"
INTACT = "intact"
"""The stem that holds the speech as it would be with no word silenced."""
PLAIN = "plain"
"""The stem that holds the speech before the voice was raised. A scene fits its noise to it, so the noise stays."""
PLAYBACK, ECHO = "playback", "echo"
"""The stems of a device's own voice: as it is sent to the loudspeaker, and as it reaches the microphone."""
WORD_KINDS = ("word", "filler", "repeat", "fragment", "reparandum", "cue", "silenced")
INTENDED = (UNALIGNED, "word", "silenced")


@dataclass(frozen=True)
class Span:
    """One word of a clip with its place in the audio. Without word times, one span holds the whole transcript.

    Attributes:
        text: The word as it is written.
        start: The index of its first sample. Divide by the clip's sample rate to get seconds.
        end: The index of the first sample after it.
        kind: What the span is. ``word`` is an ordinary word, and ``unaligned`` is a transcript without word times.
            `Disfluency` adds the kinds ``filler``, ``repeat``, ``fragment`` and ``reparandum`` (words that the talker
            then corrects). `Cue` adds ``cue``, and `Silence` marks the words that it removes as ``silenced``.
        separator: The text between this span and the next in the transcript. It is a space, or empty in Chinese.

    Example:
        >>> import rsasim as rs
        >>> spans = (rs.Span("um", 0, 4000, kind="filler"), rs.Span("hello", 4000, 12000))
        >>> clip = rs.Clip("greeting", rs.load()[0].audio, 16000, spans)
        >>> clip.text, clip.verbatim_text
        ('hello', 'um hello')
    """

    text: str
    start: int
    end: int
    kind: str = "word"
    separator: str = " "


@dataclass(frozen=True)
class Step:
    """The record of what one stage did to a clip. A clip's ``history`` has a step for each stage that it went through.

    Attributes:
        name: The stage's name in the pipeline, such as ``scene`` or ``mix``.
        renderer: The name and version of the code that made the sound, such as ``mix/1``.
        plan: Every choice that the stage made for this clip, as JSON data. It is enough to render the step again.
        measured: The labels that the stage measured on its result, by name.

    Example:
        >>> import rsasim as rs
        >>> weather = rs.Pipeline(scene=rs.Scene.preset("weather"), mix=rs.Mix(snr_db=5))
        >>> step = weather(rs.load()[0]).history[-1]
        >>> step.name, step.plan["snr_db"], round(step.measured["snr_db"], 1)
        ('mix', 5.0, 5.0)
    """

    name: str
    renderer: str
    plan: Any
    measured: Measurements


@dataclass(frozen=True, eq=False)
class Clip:
    """One utterance: its audio, its transcript, and the record of what has been done to it.

    A clip never changes, so each stage returns a new one. Get clips from `load`, or make one from your own samples
    with `from_array`. In a notebook, a clip shows a player with its waveform, spectrogram, words and labels.

    Attributes:
        id: The clip's name. It decides the clip's random draws, so each clip needs its own.
        audio: The samples, as a read-only float32 array with one dimension. Full scale is 1.
        sample_rate: The sample rate in Hz, from 8000 to 192000.
        spans: The transcript, as a `Span` for each word, or one for the whole text. It is empty if there is none.
        stems: The parts of the audio, by name. After `Mix` they are ``speech`` and ``noise`` as the microphone hears
            them, and ``rir``, the talker's impulse response.
        meta: The dataset's other columns for this clip, such as ``speaker``.
        history: A `Step` for each stage that the clip has been through, in order.
        is_text_only: Whether the clip is a text that a `Voice` has yet to speak. Its audio is then one silent sample.
        language: The ISO 639 code of the spoken language, such as ``"de"``. If it is None, a stage that needs the
            language infers it from the transcript.

    Example:
        >>> import rsasim as rs
        >>> clip = rs.load()[0]
        >>> clip.text, round(clip.duration_s, 1)
        ('Please open your books to page forty and read quietly.', 3.9)
        >>> noisy = rs.Pipeline(scene=rs.Scene.preset("weather"), mix=rs.Mix(snr_db=5))(clip)
        >>> round(noisy.measured["snr_db"]), [step.name for step in noisy.history]
        (5, ['scene', 'mix'])
    """

    id: str
    audio: Audio = field(repr=False)
    sample_rate: int
    spans: tuple[Span, ...] = ()
    stems: Mapping[str, Audio] = field(default_factory=dict, repr=False)
    meta: Meta = field(default_factory=dict)
    history: tuple[Step, ...] = field(default=(), repr=False)
    is_text_only: bool = field(default=False, repr=False)
    language: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not self.id:
            raise ItemError(f"a clip's id must be text and not empty, not {self.id!r}")
        if not isinstance(self.audio, np.ndarray) or self.audio.dtype != np.float32 or self.audio.ndim != 1:
            raise ItemError(
                "a clip holds a 1-D float32 array; use audio.astype(np.float32), or for a new clip Clip.from_array"
            )
        rate = integer("sample_rate", self.sample_rate, MIN_SAMPLE_RATE, MAX_SAMPLE_RATE)
        check_length(len(self.audio), rate, "the audio")
        check_audio(self.audio)
        for span in self.spans:
            if span.kind not in (UNALIGNED, *WORD_KINDS):
                raise ItemError(f"the word {span.text!r} has the kind {span.kind!r}, not one of {WORD_KINDS}")
            if not 0 <= span.start <= span.end <= len(self.audio):
                raise ItemError(
                    f"the word {span.text!r} at {span.start / rate:g} to {span.end / rate:g} s "
                    f"does not lie within the {self.duration_s:g} s of audio"
                )
        # Conditions share clips, so a write to one would reach the others.
        audio = np.ascontiguousarray(self.audio).view()
        audio.flags.writeable = False
        object.__setattr__(self, "audio", audio)
        object.__setattr__(self, "sample_rate", rate)
        object.__setattr__(self, "spans", tuple(self.spans))

    @classmethod
    def from_array(
        cls, audio: ArrayLike, sample_rate: int, *, id: str, text: str | None = None, meta: Meta | None = None
    ) -> Clip:
        """Make a clip from your own samples.

        Args:
            audio: The samples. Integers are scaled to the range from -1 to 1. If the array has two dimensions, the
                shorter one holds the channels, which are averaged.
            sample_rate: The samples' rate in Hz, from 8000 to 192000.
            id: The clip's name. It decides the clip's random draws, so give each clip its own.
            text: The transcript. By default the clip has none.
            meta: Any other labels, such as ``{"speaker": "anna"}``.

        Returns:
            The clip, in mono float32.

        Example:
            >>> import rsasim as rs
            >>> rs.Clip.from_array([0.1, -0.1] * 4000, 16000, id="buzz").duration_s
            0.5
        """
        mono = as_mono(audio)
        return cls(id, mono, sample_rate, unaligned(text, len(mono)), meta=dict(meta or {}))

    @classmethod
    def from_text(cls, text: str, *, id: str, sample_rate: int = DEFAULT_RATE, meta: Meta | None = None) -> Clip:
        """Make a clip that has text and no recording, for a pipeline that begins with a `Voice` or an `Accent`.

        Args:
            text: What the voice should say.
            id: The clip's name. It decides the clip's random draws, so give each clip its own.
            sample_rate: The sample rate of the speech that will be made, in Hz.
            meta: Any other labels, such as ``{"intent": "greeting"}``.

        Returns:
            A clip whose ``is_text_only`` is True.
        """
        return cls(
            id, np.zeros(1, np.float32), sample_rate, unaligned(text, 1), meta=dict(meta or {}), is_text_only=True
        )

    @property
    def duration_s(self) -> float:
        """The length of the audio in seconds."""
        return len(self.audio) / self.sample_rate

    @property
    def text(self) -> str | None:
        """What the talker meant to say: without fillers, and with silenced words. None if there is no transcript."""
        return _joined(span for span in self.spans if span.kind in INTENDED) if self.spans else None

    @property
    def verbatim_text(self) -> str | None:
        """What can be heard: with fillers, and without silenced words. None if there is no transcript."""
        return _joined(span for span in self.spans if span.kind != "silenced") if self.spans else None

    @property
    def words(self) -> tuple[Span, ...]:
        """The words with their times. It is empty if the word times are unknown."""
        return tuple(span for span in self.spans if span.kind != UNALIGNED)

    @property
    def measured(self) -> Measurements:
        """The labels that the stages measured on the audio, by name, such as ``snr_db`` and ``rt60_s``."""
        measured: Measurements = {}
        for step in self.history:
            measured |= step.measured
        return measured

    def save(self, path: PathLike, *, float32: bool = False) -> Path:
        """Write the audio to a WAV or FLAC file.

        Audio beyond full scale is never clipped. For a 16-bit file it is turned down, and a notice says by how much.

        Args:
            path: The file to write, ending in ``.wav`` or ``.flac``. Missing folders are made, and an existing file
                is replaced.
            float32: Whether to write the exact samples as 32-bit floats, which only WAV can hold. By default the file
                has 16 bits.

        Returns:
            The absolute path of the file.

        Example:
            >>> import rsasim as rs
            >>> rs.load()[0].save("first.flac").name
            'first.flac'
        """
        if self.is_text_only:
            raise ItemError(f"{self.id} is only text, and has no audio to save. Give it a voice with rsasim.Voice.")
        return save_audio(path, self.audio, self.sample_rate, float32=flag("float32", float32))

    def _repr_html_(self) -> str:
        # Workers import this module, and have no use for matplotlib.
        from rsasim.core.clip_html import clip_html

        return clip_html(self)

    @functools.cached_property
    def _activity(self) -> Activity:
        return speech_activity(self.stems.get(INTACT, self.audio), self.sample_rate)


def activity_of(clip: Clip) -> Activity:
    """When a clip's speech is active, with no word silenced. It is metered once however many conditions ask."""
    return clip._activity


def unaligned(text: str | None, length: int) -> tuple[Span, ...]:
    """The spans of a transcript without word times."""
    if text is not None and not isinstance(text, str):
        raise ItemError(f"a transcript must be text, not {text!r}")
    return () if text is None else (Span(text, 0, length, UNALIGNED),)


def _joined(spans: Iterable[Span]) -> str:
    return "".join([part for span in spans for part in (span.text, span.separator)][:-1])
