"""Finding a speech codec in recordings that have been decoded, by the rhythm of its frames.

Opus, AMR and GSM describe the spectrum anew every 20 ms. The fewer bits they have, the more the spectrum jumps at
those moments, which puts a line at exactly 50 Hz into its rate of change. Waveform codecs such as G.711 leave no such
line, and nor do MP3 and AAC, but those do little harm at their usual rates.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from rsasim.channels.coding import FRAME_S
from rsasim.core.clip import Clip
from rsasim.core.pipeline import Pipeline
from rsasim.dsp.audio import Audio
from rsasim.matching.settings import Line
from rsasim.matching.spectra import spectrogram
from rsasim.speech.silero import RATE
from rsasim.stages.channel import Channel

_WINDOW, _HOP, _LAG = 192, 32, 5
_BINS = slice(4, 41)
_FRAMES_PER_PACKET = round(FRAME_S * RATE / _HOP)
_AROUND_HZ = 6.0
_NARROW_BAND_HZ = 4300
# From the least damage to the most. GSM stands for every narrowband codec that is as harsh.
_WIDE: list[Line] = [{"opus": {"bitrate_kbps": rate}} for rate in (24, 16, 12)]
_NARROW: list[Line] = [{"opus": {"bitrate_kbps": 12}}, {"gsm": {}}]


class Rhythm(NamedTuple):
    """The line at 50 Hz.

    Attributes:
        prominence: Its power over that of the frequencies around it, which says whether it is there.
        depth: Its own power, which says how strong it is.
        frames: How many frames it was found in.
    """

    prominence: float
    depth: float
    frames: int


def rhythm_of(audio: Audio) -> Rhythm:
    """How strongly the shape of the spectrum changes in step with frames of 20 ms."""
    powers = spectrogram(audio, _WINDOW, _HOP)[:, _BINS]
    levels = np.log(np.maximum(uniform_filter1d(powers, 3, axis=1), powers.min()))
    change = levels[_LAG:] - levels[:-_LAG]
    flux = np.log(np.abs(change - change.mean(axis=1, keepdims=True)).mean(axis=1) + 1e-3)
    # Only the louder half counts. Lost packets have this rhythm too, and so has the buzz of the mains.
    energy = minimum_filter1d(uniform_filter1d(powers.sum(axis=1), _FRAMES_PER_PACKET), 3 * _FRAMES_PER_PACKET)
    counts = np.minimum(energy[_LAG:], energy[:-_LAG]) >= np.percentile(energy, 40)
    packets = len(flux) // _FRAMES_PER_PACKET
    centred = (flux - flux[counts].mean()) * counts
    spectrum = np.square(np.abs(scipy.fft.rfft(centred[: packets * _FRAMES_PER_PACKET])))
    reach = round(_AROUND_HZ * packets * FRAME_S)
    around = np.delete(spectrum[packets - reach : packets + reach + 1], reach).mean()
    frames = int(counts.sum())
    return Rhythm(float(spectrum[packets] / around), float((spectrum[packets] - around) / frames**2), frames)


def has_frames(rhythms: Sequence[Rhythm]) -> bool:
    """Whether the line is too strong to be chance. With no codec, each prominence has a mean and a deviation of 1."""
    return float(np.mean([each.prominence for each in rhythms])) > 1.3 + 4 / math.sqrt(len(rhythms))


def codec_for(rhythms: Sequence[Rhythm], bandwidth_hz: float, simulated: Sequence[Clip]) -> tuple[Line, list[Audio]]:
    """The codec that gives simulated clips the nearest rhythm to that of some recordings, and those clips in it."""
    wanted, tried = _strength(rhythms), []
    for line in _NARROW if bandwidth_hz < _NARROW_BAND_HZ else _WIDE:
        ((effect, settings),) = line.items()
        coded = [Pipeline(channel=Channel(effect, **settings))(clip, backend="numpy").audio for clip in simulated]
        strength = _strength([rhythm_of(audio) for audio in coded])
        tried.append((abs(strength - wanted), line, coded))
        if strength > wanted:
            break
    return min(tried, key=lambda each: each[0])[1:]


def _strength(rhythms: Sequence[Rhythm]) -> float:
    return math.sqrt(max(np.average([each.depth for each in rhythms], weights=[each.frames for each in rhythms]), 0))
