"""Open ground: distance loss, one ground reflection and air absorption."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.fft

from rsasim.acoustics.propagation import air_absorption_db_per_m, ground_reflection
from rsasim.acoustics.space import LEAST_DISTANCE_M, SPEED_OF_SOUND_M_S, TALKER_HEIGHT_M, Space, position, talker_rise_m
from rsasim.audio import Audio
from rsasim.files import Json
from rsasim.keys import Key
from rsasim.settings import Drawn, draw, drawn

_MOST_DISTANCE_M = 200.0
_SOURCE_DISTANCE_M = (4.0, 12.0)
_SOURCE_HEIGHT_M = (0.3, 2.0)
_RESPONSE_S = 0.032


@dataclass(frozen=True, kw_only=True)
class Field(Space):
    """Flat grassland at 20 °C and 50% humidity. Dry speech is taken as the level at 1 m.

    Attributes:
        distance_m: From the talker to the microphone. Noise sources stand 4 to 12 m away, all around.
    """

    kind: ClassVar[str] = "field"
    distance_m: Drawn = (1.0, 3.0)

    def __post_init__(self) -> None:
        distance = drawn("space.distance_m", self.distance_m, LEAST_DISTANCE_M, _MOST_DISTANCE_M)
        object.__setattr__(self, "distance_m", distance)

    def plan(self, key: Key, sample_rate: int) -> Json:
        distance = draw(self.distance_m, key / "distance")
        rise = talker_rise_m(distance)
        return {
            "kind": self.kind,
            "distance_m": distance,
            "microphone_m": position(0, 0, TALKER_HEIGHT_M - rise),
            "talker": {"position_m": position(math.sqrt(distance**2 - rise**2), 0, TALKER_HEIGHT_M)},
        }

    def place_sources(self, plan: Json, count: int, key: Key, sample_rate: int) -> list[Json]:
        spots = []
        for index in range(count):
            rng = (key / index).rng()
            radius, angle = rng.uniform(*_SOURCE_DISTANCE_M), rng.uniform(0, 2 * math.pi)
            height = rng.uniform(*_SOURCE_HEIGHT_M)
            spots.append({"position_m": position(radius * math.cos(angle), radius * math.sin(angle), height)})
        return spots

    def responses(self, plan: Json, spots: Sequence[Json], sample_rate: int) -> list[Audio]:
        return [_response(spot["position_m"], plan["microphone_m"], sample_rate) for spot in spots]


def _response(source: Sequence[float], microphone: Sequence[float], sample_rate: int) -> Audio:
    taps = round(_RESPONSE_S * sample_rate)
    size = 1 << (4 * taps - 1).bit_length()
    frequency = np.maximum(scipy.fft.rfftfreq(size, 1 / sample_rate), 1.0)
    direct = math.dist(source, microphone)
    reflected = math.dist((source[0], source[1], -source[2]), microphone)
    air_per_m = 10 ** (-air_absorption_db_per_m(frequency) / 20)
    ground = ground_reflection(frequency, reflected, (source[2] + microphone[2]) / reflected)
    lag = np.exp(2j * np.pi * frequency * (reflected - direct) / SPEED_OF_SOUND_M_S)
    magnitude = np.abs(air_per_m**direct / direct + ground * lag * air_per_m**reflected / reflected)
    # A sound followed by a weaker echo is minimum phase, so the magnitude fixes the response. Rebuilding it from
    # the folded cepstrum starts it at sample 0, with none of the pre-ringing of a fractional delay.
    cepstrum = scipy.fft.irfft(np.log(np.maximum(magnitude, 1e-6 / direct)))
    cepstrum[1 : size // 2] *= 2
    cepstrum[size // 2 + 1 :] = 0
    return np.asarray(scipy.fft.irfft(np.exp(scipy.fft.rfft(cepstrum)))[:taps], dtype=np.float32)
