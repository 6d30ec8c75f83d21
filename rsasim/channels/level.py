"""A set recording level."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from rsasim.channels.effect import Effect, Rendered
from rsasim.core.clip import Clip
from rsasim.core.settings import setting
from rsasim.core.words import Words
from rsasim.dsp.audio import Audio, peak
from rsasim.dsp.mixing import CEILING, power

LEVEL_LIMITS_DBFS = (-70.0, -3.0)


@dataclasses.dataclass(frozen=True)
class Level(Effect):
    """The clip is turned up or down to a set level. If its peaks would clip, it stays as much lower as they need.

    Attributes:
        level_dbfs: The RMS level of the whole clip, in dB against a square wave at full scale. Most speech is recorded
            between -35 and -20, and a lower number is quieter.
    """

    name = "level"
    wording = Words("set level", "at a set level")
    level_dbfs: float = setting(-26, limits=LEVEL_LIMITS_DBFS, ranged=True, title="Level (dBFS)")

    def render(self, audio: Audio, sample_rate: int, plan: object) -> Rendered:
        rms = math.sqrt(power(audio))
        gain = min(10 ** (self.level_dbfs / 20) / rms, CEILING / peak(audio))
        return audio * np.float32(gain), {"level_dbfs": round(20 * math.log10(gain * rms), 2)}

    @classmethod
    def may_leave_unchanged(cls, clip: Clip) -> bool:
        """A clip that has the level already is as its label says."""
        return True
