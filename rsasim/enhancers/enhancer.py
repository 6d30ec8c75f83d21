"""What an enhancer is. Each gets a standard level, its own rate, and long clips in overlapping chunks."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from rsasim.core.edit import ramp
from rsasim.core.registry import Registry
from rsasim.core.words import Words
from rsasim.dsp.audio import Audio, as_mono, peak, resample
from rsasim.dsp.levels import speech_activity
from rsasim.errors import ItemError

# DeepFilterNet erases speech below about -50 dBFS, and RNNoise's features depend on the level too.
_LEVEL_DB = -25.0
_RUN_IN_S, _OVERLAP_S, _RUN_OUT_S = 3.0, 0.25, 0.25


@dataclasses.dataclass(frozen=True)
class Enhancer(ABC):
    """The base class of the denoisers that `Enhance` runs. Subclass it to add a denoiser of your own.

    A subclass is a frozen dataclass, and its fields are its settings. It needs a ``name`` and the method `denoise`.
    Each setting becomes a keyword of `Enhance`, and a key such as ``enhance.floor``.

    rsasim brings the clip to -25 dBFS before `denoise`, and restores its level afterwards. It passes a long clip in
    chunks, and cross-fades the results. It makes a new instance for each clip.

    Attributes:
        name: What ``enhance=`` calls it.
        wording: What a report calls it, as `Words`. By default the report uses ``name``.
        native_rate: The sample rate that it needs, in Hz. By default it gets the clip's own rate.
        chunk_s: The length of a chunk, in seconds. Shorter chunks need less memory. Each chunk also gets the 3 s before
            it, in which the denoiser can settle. The default is 30.
        depends_on_level: Whether the active speech level is brought to -25 dBFS. The default is True. With False the
            peak is brought there, which is quicker to measure.
        code_settings: The names of its settings that point to code, such as a library. They are never stored, so a
            corpus cannot make a replay run code. By default there are none.

    Example:
        >>> import rsasim as rs
        >>> import dataclasses
        >>> @dataclasses.dataclass(frozen=True)
        ... class Gate(rs.Enhancer):
        ...     name = "gate"
        ...     floor: float = rs.setting(0.01, limits=(0, 1))
        ...
        ...     def denoise(self, audio, sample_rate):
        ...         return audio * (abs(audio) > self.floor)
        >>> rs.register(Gate)
        >>> gated = rs.Pipeline(enhance=rs.Enhance("gate", floor=0.05))(rs.load()[0])
        >>> gated.measured["enhance_gain_db"] < 0
        True
    """

    name: ClassVar[str]
    wording: ClassVar[Words | None] = None
    native_rate: ClassVar[int | None] = None
    chunk_s: ClassVar[float] = 30.0
    depends_on_level: ClassVar[bool] = True
    code_settings: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def denoise(self, audio: Audio, sample_rate: int) -> Audio:
        """Denoise one chunk.

        Args:
            audio: The samples, as floats.
            sample_rate: Their sample rate, in Hz.

        Returns:
            The same number of samples, with no delay.
        """

    def cancel_echo(self, audio: Audio, playback: Audio, sample_rate: int) -> Audio:
        """Remove the echo of a device's own voice. In a clip that has a `Playback`, this runs before `denoise`.

        Args:
            audio: The whole clip, at its own level.
            playback: What was sent to the loudspeaker, with as many samples.
            sample_rate: The sample rate of both, in Hz.

        Returns:
            The same number of samples, with no delay. By default they are unchanged.
        """
        return audio

    def describe(self) -> Mapping[str, object]:
        """Describe what else decides its output. Stored clips are reused only while this is the same.

        Returns:
            A dict of JSON values, such as its library's version and its weights' digest. By default it is empty.

        Raises:
            ConfigError: If the library or the weights cannot be had.
        """
        return {}

    @property
    def label(self) -> str:
        """Its part of a condition's name."""
        return self.name

    def with_playback(self, audio: Audio, playback: Audio, sample_rate: int) -> Audio:
        """Cancel a clip's echo, and then denoise it.

        Args:
            audio: The samples, as floats.
            playback: What was sent to the loudspeaker, with as many samples.
            sample_rate: The sample rate of both, in Hz.

        Returns:
            The enhanced samples, at the same rate and on the same scale.
        """
        return self(self._checked(self.cancel_echo(audio, playback, sample_rate), audio), sample_rate)

    def __call__(self, audio: Audio, sample_rate: int) -> Audio:
        """Denoise a clip of any length, level and sample rate.

        Args:
            audio: The samples, as floats.
            sample_rate: Their sample rate, in Hz.

        Returns:
            The denoised samples, at the same rate and on the same scale.
        """
        if not (top := peak(audio)):
            return np.zeros_like(audio)
        level = top
        if self.depends_on_level:
            # In two steps, since the square of a very faint sample is zero in single precision.
            level *= speech_activity(audio / np.float32(top), sample_rate).power ** 0.5
        gain = 10 ** (_LEVEL_DB / 20) / level
        size, run_in, overlap, run_out = (
            round(s * sample_rate) for s in (self.chunk_s, _RUN_IN_S, _OVERLAP_S, _RUN_OUT_S)
        )
        result = np.zeros_like(audio)
        starts = range(0, max(len(audio) - run_in, 1), size)
        for start in starts:
            end = len(audio) if start == starts[-1] else start + size + overlap
            first = max(start - run_in, 0)
            part = self._at_own_rate(audio[first : end + run_out] * np.float32(gain), sample_rate)
            kept = part[start - first : end - first] / np.float32(gain)
            if start:
                kept[:overlap] = result[start : start + overlap] + (
                    kept[:overlap] - result[start : start + overlap]
                ) * ramp(overlap)
            result[start:end] = kept
        return result

    def _own_rate(self, sample_rate: int) -> int:
        return self.native_rate or sample_rate

    def _at_own_rate(self, audio: Audio, sample_rate: int) -> Audio:
        rate = self._own_rate(sample_rate)
        if rate == sample_rate:
            return self._checked(self.denoise(audio, rate), audio)
        # Resampling there and back may lose the last sample.
        there = resample(np.pad(audio, (0, 64)), sample_rate, rate)
        return resample(self._checked(self.denoise(there, rate), there), rate, sample_rate)[: len(audio)]

    def _checked(self, returned: Any, given: Audio) -> Audio:
        audio = as_mono(returned.detach().cpu() if hasattr(returned, "detach") else returned)
        if len(audio) != len(given):
            raise ItemError(
                f"{self.label} returned {len(audio):,} samples for {len(given):,}; remove its delay and padding"
            )
        return audio


ENHANCERS: Registry[type[Enhancer]] = Registry("enhancer", Enhancer, "name", ["rsasim.enhancers"], renders=True)
