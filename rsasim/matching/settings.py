"""The few numbers that a match fits, and the ordinary pipeline that they stand for."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rsasim.acoustics.statistical import C50_LIMITS_DB, OCTAVES_HZ, RT60_LIMITS_S, StatisticalRoom
from rsasim.channels.coding import FRAME_S
from rsasim.channels.level import LEVEL_LIMITS_DBFS
from rsasim.core.pipeline import Pipeline
from rsasim.core.settings import Drawn
from rsasim.matching.excerpts import Excerpt
from rsasim.sounds.bank import NoiseBank
from rsasim.stages.channel import Channel
from rsasim.stages.scene.mix import Mix
from rsasim.stages.scene.scene import Scene

Line: TypeAlias = dict[str, dict[str, Any]]
"""The effects of a channel in order, each with its settings."""

# Fainter noise would not survive being rounded to 16 bits.
SNR_LIMITS_DB = (-15.0, 45.0)
_FULL_BAND_HZ = 7500
_LEAST_CLIPPED, _LEAST_LOST = 0.002, 0.005
_SHORTEST_CLIP_PACKETS = 50


@dataclasses.dataclass(frozen=True)
class Spread:
    """A quantity that varies from clip to clip, as its mean and its standard deviation."""

    mean: float
    deviation: float = 0.0

    def at(self, fraction: float) -> float:
        """The value at a place from 0 to 1 in the uniform range that has this mean and deviation."""
        return self.mean + math.sqrt(3) * self.deviation * (2 * fraction - 1)

    def setting(self, limits: tuple[float, float], decimals: int) -> Drawn:
        """That range as a stage's setting, or one number if its ends are the same."""
        low, high = (round(min(max(self.at(end), limits[0]), limits[1]), decimals) + 0.0 for end in (0, 1))
        return low if low == high else (low, high)

    def moved(self, by: float) -> Spread:
        """The same spread around another mean."""
        return Spread(self.mean + by, self.deviation)


@dataclasses.dataclass(frozen=True)
class Fitted:
    """The settings of a matched pipeline."""

    snr_db: Spread
    rt60_s: Spread = Spread(0.5)
    c50_db: Spread = Spread(10.0)
    colour_db: tuple[float, ...] = (0.0,) * len(OCTAVES_HZ)
    line: Line = dataclasses.field(default_factory=dict)

    def settings(self) -> dict[str, Any]:
        """The values by their config keys, rounded as a recipe has them."""
        return {
            "space.rt60_s": self.rt60_s.setting(RT60_LIMITS_S, 2),
            "space.c50_db": self.c50_db.setting(C50_LIMITS_DB, 1),
            "space.colour_db": tuple(round(gain_db, 1) + 0.0 for gain_db in self.colour_db),
            "mix.snr_db": self.snr_db.setting(SNR_LIMITS_DB, 1),
            "channel": "+".join(self.line),
            **{f"channel.{name}": value for own in self.line.values() for name, value in own.items()},
        }

    def pipeline(self, noise: NoiseBank | Path, name: str = "matched") -> Pipeline:
        """The pipeline, with the noise of a folder or a file."""
        settings = self.settings()

        def of(group: str) -> dict[str, Any]:
            return {key.partition(".")[2]: value for key, value in settings.items() if key.startswith(f"{group}.")}

        return Pipeline(
            scene=Scene(name=name, k=1, noise=noise, space=StatisticalRoom(**of("space"))),
            mix=Mix(**of("mix")),
            channel=Channel(settings["channel"], **of("channel")) if self.line else None,
        )

    def harder(self, by_db: float) -> Fitted:
        """The same place with louder noise, and with half as many dB less clarity."""
        return dataclasses.replace(self, snr_db=self.snr_db.moved(-by_db), c50_db=self.c50_db.moved(-by_db / 2))


def line_of(excerpts: Sequence[Excerpt], codec: Line | None = None, level_offset_db: float = 0.0) -> Line:
    """The channel that gives clean speech the bandwidth, clipping, dropouts and level of some recordings."""
    line: Line = {}
    if lowest_hz := float(np.median([each.lowest_hz for each in excerpts])):
        line["highpass"] = {"highpass_hz": max(int(round(lowest_hz, -1)), 100)}
    if (bandwidth_hz := float(np.median([each.bandwidth_hz for each in excerpts]))) < _FULL_BAND_HZ:
        line["lowpass"] = {"lowpass_hz": int(round(bandwidth_hz, -1))}
    if (clipped := _of_shares([each.clipped_share for each in excerpts])).mean >= _LEAST_CLIPPED:
        line["clipping"] = {"clipped_share": clipped.setting((_LEAST_CLIPPED / 2, 0.9), 3)}
    line |= codec or {}
    if (lost := _of_shares([each.dropouts.share for each in excerpts])).mean >= _LEAST_LOST:
        burst_s = lost.mean / float(np.mean([each.dropouts.per_s for each in excerpts]))
        # A clip must lose at least one packet, or it is skipped.
        least = 0.5 / _SHORTEST_CLIP_PACKETS + 0.001
        rate = lost.setting((least, 0.9), 3)
        line["packet_loss"] = {"loss_rate": rate, "burst_packets": max(round(burst_s / FRAME_S, 1), 1.0)}
    levels_dbfs = [each.level_dbfs + level_offset_db for each in excerpts]
    level = Spread(float(np.mean(levels_dbfs)), float(np.std(levels_dbfs)))
    return line | {"level": {"level_dbfs": level.setting(LEVEL_LIMITS_DBFS, 1)}}


def _of_shares(shares: Sequence[float]) -> Spread:
    """The spread of some shares, narrowed where its range would reach below zero."""
    mean = float(np.mean(shares))
    return Spread(mean, min(float(np.std(shares)), mean / math.sqrt(3)))
