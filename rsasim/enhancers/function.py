"""A user's own function as an enhancer."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping

import numpy as np

from rsasim.core.clip import PLAYBACK
from rsasim.core.settings import setting
from rsasim.dsp.audio import Audio, peak
from rsasim.enhancers.enhancer import Enhancer
from rsasim.errors import ItemError
from rsasim.functions import UserFunction

_MOST_GAIN = 16


def _user_function(key: str, given: object) -> UserFunction:
    return given if isinstance(given, UserFunction) else UserFunction(given, "enhance", ("audio", "sample_rate"))


@dataclasses.dataclass(frozen=True)
class FunctionEnhancer(Enhancer):
    """Your own function denoises the clip. It gets the whole clip as it is.

    Attributes:
        function: Your ``function(audio, sample_rate)``, or its name as ``package.module:name``. It must return the same
            number of samples, with no delay. If it has a keyword ``playback=None``, it gets what a `Playback` sent to
            the loudspeaker.
    """

    name = "python"
    code_settings = ("function",)

    function: UserFunction = setting(check=_user_function, syntax="text", in_label=True)

    @property
    def label(self) -> str:
        return self.function.short_name

    def describe(self) -> Mapping[str, object]:
        return self.function.describe()

    def __call__(self, audio: Audio, sample_rate: int) -> Audio:
        return self.denoise(audio, sample_rate)

    def with_playback(self, audio: Audio, playback: Audio, sample_rate: int) -> Audio:
        function = self.function.resolve()
        takes_it = PLAYBACK in inspect.signature(function).parameters
        return self._called(
            functools.partial(function, playback=playback.copy()) if takes_it else function, audio, sample_rate
        )

    def denoise(self, audio: Audio, sample_rate: int) -> Audio:
        return self._called(self.function.resolve(), audio, sample_rate)

    def _called(self, function: Callable[..., object], audio: Audio, sample_rate: int) -> Audio:
        try:
            returned = function(audio.copy(), sample_rate)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise ItemError(f"{self.label} raised {type(error).__name__}: {error}") from error
        result = self._checked(returned, audio)
        if audio.any() and np.array_equal(result, audio):
            raise ItemError(f"{self.label} returned its input unchanged")
        if peak(result) > _MOST_GAIN * max(peak(audio), 1):
            raise ItemError(f"{self.label} returned floats far beyond ±1; scale them, or return them as int16")
        return result
