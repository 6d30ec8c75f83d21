"""WebRTC's noise suppressor and echo canceller, through pywebrtc-audio."""

from __future__ import annotations

import dataclasses
import importlib.metadata
from types import ModuleType

import numpy as np

from rsasim.core.settings import setting
from rsasim.core.words import Words
from rsasim.dsp.audio import Audio, peak, resample
from rsasim.enhancers.enhancer import Enhancer
from rsasim.errors import import_extra

# Its frames overlap by 6 ms, and at 32 kHz its split into two bands takes 4 more samples. It also runs at 48 kHz, but
# there its three bands do not add up to the input again.
_DELAYS = {16000: 96, 32000: 196}
_ECHO_DELAYS = {16000: 128, 32000: 260}


@dataclasses.dataclass(frozen=True)
class WebRtc(Enhancer):
    """WebRTC's noise suppressor is the classical denoiser of calls in a browser.

    It tracks steady noise, and turns it down with a Wiener filter. It keeps nothing above 16 kHz. In a clip that has a
    `Playback`, WebRTC's echo canceller, AEC3, runs first.

    Attributes:
        suppression_level: How hard it suppresses. Levels 0 to 3 turn the noise down by at most 6, 12, 18 and 21 dB.
    """

    name = "webrtc"
    wording = Words("WebRTC's noise suppressor", "after WebRTC's noise suppressor")
    # It needs little memory, and each chunk has to learn the noise again.
    chunk_s = 600.0

    suppression_level: int = setting(1, limits=(0, 3), whole=True, abbreviation="level")

    def describe(self) -> dict[str, str]:
        _webrtc()
        return {"pywebrtc-audio": importlib.metadata.version("pywebrtc-audio")}

    def cancel_echo(self, audio: Audio, playback: Audio, sample_rate: int) -> Audio:
        rate = self._own_rate(sample_rate)
        delay = _ECHO_DELAYS[rate]
        near, far = (resample(np.pad(each, (0, sample_rate // 10)), sample_rate, rate) for each in (audio, playback))
        # It finds the echo's delay itself, as it must on a device that reports none.
        cancelled = _webrtc().EchoCanceller(rate).process(near, far)
        return resample(np.asarray(cancelled[delay:], np.float32), rate, sample_rate)[: len(audio)]

    def denoise(self, audio: Audio, sample_rate: int) -> Audio:
        delay = _DELAYS[sample_rate]
        # It clips at full scale, which a bang far above the speech may pass.
        scale = np.float32(max(2 * peak(audio), 1))
        suppressor = _webrtc().NoiseSuppressor(sample_rate, level=self.suppression_level)
        return np.asarray(suppressor.process(np.pad(audio / scale, (0, delay)))[delay:] * scale, np.float32)

    def _own_rate(self, sample_rate: int) -> int:
        return min(_DELAYS) if sample_rate <= min(_DELAYS) else max(_DELAYS)


def _webrtc() -> ModuleType:
    return import_extra("pywebrtc_audio", extra="enhance", purpose="enhance=webrtc")
