"""The enhance stage: a denoiser between the microphone and the model."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, Self, TypedDict

import numpy as np

from rsasim.core.clip import PLAYBACK, Clip
from rsasim.core.keys import Key
from rsasim.core.parts import StageWithParts
from rsasim.core.records import StageRecord
from rsasim.core.settings import Drawn, Settings, draw, setting, settings_of, store
from rsasim.core.words import Words, spaced, value_words
from rsasim.core.workspace import current_workspace
from rsasim.dsp.audio import Audio, check_audio
from rsasim.dsp.levels import ratio_db
from rsasim.dsp.mixing import power
from rsasim.enhancers.enhancer import ENHANCERS, Enhancer
from rsasim.errors import ConfigError


class EnhancePlan(TypedDict):
    """``drawn`` has a number for each of the enhancer's settings that is a range."""

    method: str
    strength: float
    drawn: NotRequired[Settings]


@dataclasses.dataclass(frozen=True, repr=False)
class Enhance(StageWithParts[EnhancePlan]):
    """Pass the clip through a denoiser, as a product would before its recogniser.

    The clip keeps its length and is not delayed. Its stems and its SNR stay as they were before the denoiser. Every
    setting of an `Enhancer` is a keyword of this class. ``rsasim list enhance`` shows all the enhancers and their
    settings.

    Attributes:
        method: The name of an enhancer, such as ``rnnoise``, or your own ``function(audio, sample_rate)``.
        strength: The share of the denoised audio in the result. The rest is the input. At 1 only the denoised audio is
            heard, and at 0 the denoiser has no effect.
        function: For the method ``python``, your function, or its name as ``package.module:name``.
        library: For ``rnnoise``, the path of your own build of its C library. By default the bundled one is used.

    Example:
        >>> import rsasim as rs
        >>> def halve(audio, sample_rate):
        ...     return audio / 2
        >>> rs.Pipeline(enhance=rs.Enhance(halve))(rs.load()[0]).measured["enhance_gain_db"]
        -6.02
        >>> rs.Enhance("rnnoise", strength=0.5)
        Enhance(method='rnnoise', strength=0.5)
    """

    renderer = "enhance/1"
    slot = "enhance"
    run_order = 1000
    chosen_by = "method"
    is_enhancer = True
    part_registry = ENHANCERS

    method: Any = setting(choices=ENHANCERS)
    _: dataclasses.KW_ONLY
    strength: Drawn = setting(1.0, limits=(0, 1), ranged=True)
    # Programs read these through dataclasses.fields and asdict. A new enhancer's settings need no line here.
    function: Any = None
    library: Any = None

    if TYPE_CHECKING:

        def __init__(self, method: object, *, strength: Drawn = 1.0, **settings: object) -> None: ...

    def __post_init__(self) -> None:
        if callable(self.method):
            store(self, function=self.method, method=self.implied_choice({"function": self.method}))
        super().__post_init__()

    @classmethod
    def chosen_parts(cls, settings: Settings) -> list[tuple[str, Settings]]:
        return [(ENHANCERS.choose("enhance", settings.get("method")).name, {})]

    @classmethod
    def implied_choice(cls, settings: Settings) -> str | None:
        """The enhancer that cannot work without one of these settings."""
        return next((name for name, kind in ENHANCERS.items() if _required(kind) & settings.keys()), None)

    @classmethod
    def from_description(cls, described: Settings, in_memory: Settings) -> Self:
        kind = ENHANCERS.get(str(described.get("method")), Enhancer)
        if code := _required(kind).intersection(kind.code_settings):
            raise ConfigError(
                f"The enhance stage was rendered by a {min(code)}, which is not built in, and a replay runs no code "
                "that a corpus names. Run the program that made the corpus instead."
            )
        harmless = {name: value for name, value in described.items() if name not in kind.code_settings}
        return super().from_description(harmless, in_memory)

    @classmethod
    def enhancer_name(cls, stage: StageRecord, all_in_run: Sequence[StageRecord]) -> str:
        """It tells the settings that vary. A function keeps its module's name if another has the same name."""
        settings = stage["settings"]
        endings = [name.rpartition(":")[2] for name in {_function_in(each) for each in all_in_run} if name]
        name = str(_function_in(stage) or settings.get("method") or settings.get("label") or stage["renderer"])
        strength, ending = settings.get("strength", 1), name.rpartition(":")[2]
        name = name if endings.count(ending) > 1 else ending
        alike = [each["settings"] for each in all_in_run if each["settings"].get("method") == name]
        own = [key for key in settings if key not in ("strength", "digests")]
        varied = [f"{key} {settings[key]}" for key in own if any(each.get(key) != settings[key] for each in alike)]
        return name + f" with {', '.join(varied)}" * bool(varied) + f" at strength {strength}" * (strength != 1)

    @classmethod
    def wording(cls, settings: Settings) -> Words:
        method, function = str(settings.get("method")), _function_in({"renderer": cls.renderer, "settings": settings})
        name = function.rpartition(":")[2] if function else spaced(method)
        words = (method in ENHANCERS and ENHANCERS[method].wording) or Words(name, f"after {name}")
        if (strength := settings.get("strength", 1)) != 1:
            words = Words(
                f"{words.name} at strength {value_words(strength)}",
                f"{words.phrase} at strength {value_words(strength)}",
            )
        return Words(words.name, words.phrase, {"strength": None})

    def plan(self, clip: Clip, key: Key) -> EnhancePlan:
        plan: EnhancePlan = {"method": self.method, "strength": draw(self.strength, key / "strength")}
        if drawn := self.drawn_for(self.method, self.settings_for(self.method, {}), key):
            plan["drawn"] = drawn
        return plan

    def render(self, clip: Clip, plan: EnhancePlan) -> tuple[Clip, dict[str, object]]:
        audio, strength = clip.audio, np.float32(plan["strength"])
        if strength:
            values = self.settings_for(self.method, {})
            # A stored plan may give numbers only to the settings that are ranges.
            values |= {name: plan["drawn"][name] for name in self.ranges_in(self.method, values)}
            denoised = self._denoised(clip, values)
            audio = denoised if strength == 1 else strength * denoised + (1 - strength) * audio
        change_db = ratio_db(float(power(audio)), float(power(clip.audio)))
        return dataclasses.replace(clip, audio=audio), {"enhance_gain_db": change_db and round(change_db, 2)}

    def describe(self) -> dict[str, object]:
        code = ENHANCERS[self.method].code_settings
        own = {name: value for name, value in self.settings_for(self.method, {}).items() if name not in code}
        digests = dict(self.example_of(self.method, {}).describe())
        return {"method": self.method, "strength": self.strength, **own, "digests": digests}

    @property
    def label(self) -> str:
        return str(self.example_of(self.method, {}).label)

    def _denoised(self, clip: Clip, values: Settings) -> Audio:
        """The denoiser's result, which every strength shares. The objects are kept so that their ids stay their own."""
        identities = (v if isinstance(v, (str, int, float, Path)) else id(v) for v in values.values())
        workspace, key = current_workspace(), (id(clip), self.method, *identities)
        if kept := workspace.recall(key):
            return np.asarray(kept[0])
        enhancer, playback = ENHANCERS[self.method](**values), clip.stems.get(PLAYBACK)
        if playback is None:
            audio = enhancer(clip.audio, clip.sample_rate)
        else:
            audio = enhancer.with_playback(clip.audio, playback, clip.sample_rate)
        check_audio(audio)
        workspace.keep(key, (audio, clip, values), 2 * audio.nbytes)
        return audio


def _required(kind: type[Enhancer]) -> set[str]:
    return {name for name, declared in settings_of(kind).items() if declared.default is dataclasses.MISSING}


def _function_in(stage: StageRecord) -> str | None:
    digests = stage["settings"].get("digests")
    return digests.get("function") if isinstance(digests, dict) else None
