"""The mix stage: set the level of a scene's noise against its speech, and add them."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rsasim.acoustics.space import DIFFUSE
from rsasim.core.clip import INTACT, PLAIN, Clip, activity_of
from rsasim.core.config_groups import ConfigGroup
from rsasim.core.edit import ramp
from rsasim.core.keys import Key
from rsasim.core.pipeline import Pipeline
from rsasim.core.settings import Drawn, Settings, draw, setting
from rsasim.core.stage import MICROPHONE, Stage, StoredClip
from rsasim.core.words import Words, value_words
from rsasim.core.workspace import Workspace, current_workspace
from rsasim.dsp.audio import Audio
from rsasim.dsp.backend import Array
from rsasim.dsp.intelligibility import stoi
from rsasim.dsp.levels import (
    REFERENCES,
    Activity,
    ratio_db,
    speech_activity,
    speech_band_advantage_db,
    speech_band_share,
    speech_reference,
)
from rsasim.dsp.mixing import headroom_gain, power, snr_gain, sum_sources
from rsasim.errors import ConfigError, ItemError
from rsasim.stages.scene.plan import BURSTS, PHYSICAL, MixPlan, ScenePlan, levels_count
from rsasim.stages.scene.receiver import OMNI
from rsasim.stages.scene.renderer import in_plain_voice
from rsasim.stages.scene.scene import Scene
from rsasim.stages.scene.verification import verify_mix

_START_FADE_S = 0.05
_STOI_SEARCH_DB = (-30.0, 40.0)


class _Noise(NamedTuple):
    """A scene's summed noise before any gain, with what is known of it at every SNR."""

    total: Array
    power: float
    source_powers: list[float]
    speech_power: float
    interval: slice
    band_advantage_db: float | None
    scene: Clip


@dataclasses.dataclass(frozen=True, kw_only=True)
class Mix(Stage[MixPlan]):
    """Add a scene's noise to the speech, at a signal-to-noise ratio (SNR) that holds at the microphone.

    If words have been silenced, the noise is set against the speech as it was before. The clip then gets the same noise
    with and without the words. If the mixture or one of its parts would clip, all are turned down by one gain, which is
    recorded as ``gain_db``.

    Attributes:
        snr_db: The signal-to-noise ratio at the microphone, in dB. A lower ratio is noisier, and at 0 the noise is as
            strong as the speech.
        mode: Which noise is set to that ratio. ``total`` sets the sum of the sources. ``per_source`` sets each source,
            so more sources give more noise. ``physical`` sets no ratio, and lets the scene's levels in dB SPL and its
            distances decide it.
        reference: How the ratio is measured. ``active`` compares the active speech level (ITU-T P.56) with the noise
            between the start and the end of the speech. ``rms`` compares the power of both over the whole clip.
        stoi: The intelligibility to set in place of a ratio, as STOI from 0 to 1. Each clip gets the ratio at which its
            noise leaves that much, so a rumble is made louder than a babble. By default ``snr_db`` sets the level.

    Example:
        >>> import rsasim as rs
        >>> scene, clip = rs.Scene(classes=["white"], k=2), rs.load()[0]
        >>> rs.Pipeline(scene=scene, mix=rs.Mix(snr_db=10))(clip).measured["snr_db"]
        10.0
        >>> round(rs.Pipeline(scene=scene, mix=rs.Mix(snr_db=10, mode="per_source"))(clip).measured["snr_db"])
        7
    """

    renderer = "mix/1"
    slot = "mix"
    run_order = MICROPHONE
    needs = ("scene",)
    renders_quickly = True

    snr_db: Drawn = setting(
        5.0, limits=(-60, 100), ranged=True, title="Signal-to-noise ratio (dB)", search=(-15, 25), abbreviation="snr"
    )
    mode: str = setting("total", choices=("total", "per_source", PHYSICAL))
    reference: str = setting("active", choices=REFERENCES)
    stoi: float | None = setting(None, limits=(0.3, 0.99), title="Intelligibility (STOI)", search=(0.4, 0.95))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode == PHYSICAL and self.snr_db != Mix.snr_db:
            raise ConfigError("In a physical mix, levels and distances decide the SNR. Leave out mix.snr_db.")
        if self.stoi is not None and (self.mode != "total" or self.snr_db != Mix.snr_db):
            raise ConfigError("mix.stoi sets the level of all the noise together. Leave out mix.snr_db and mix.mode.")

    @classmethod
    def wording(cls, settings: Settings) -> Words:
        snr = f"{value_words(settings.get('snr_db'))} dB SNR"
        modes = {
            "total": Words("SNR of all noise", "measured against all the noise"),
            "per_source": Words("SNR of each source", "measured against each source"),
            PHYSICAL: Words("physical levels", "at physical sound levels"),
        }
        mode = str(settings.get("mode"))
        level = None if mode == PHYSICAL or settings.get("stoi") else Words(snr, f"at {snr}")
        held = f"STOI {value_words(settings.get('stoi'))}"
        return Words("", "", {"snr_db": level, "mode": modes.get(mode), "stoi": Words(held, f"at {held}")})

    @classmethod
    def config_groups(cls) -> Sequence[ConfigGroup]:
        from rsasim.stages.scene.config_groups import MixGroup

        return [MixGroup(cls)]

    @classmethod
    def verify_clip(cls, clip: StoredClip) -> Iterable[str]:
        return verify_mix(clip, clip.plan)

    def bind(self, pipeline: Pipeline) -> Stage:
        if self.mode == PHYSICAL and not isinstance(pipeline["scene"], Scene):
            raise ConfigError("A physical mix takes its levels from a Scene, and this pipeline has another stage.")
        return self

    def describe(self) -> dict[str, object]:
        # It is stored only when it is set, so that a corpus from before it existed is still up to date.
        return {name: value for name, value in super().describe().items() if (name, value) != ("stoi", None)}

    def plan(self, clip: Clip, key: Key) -> MixPlan:
        snr_db = None if self.mode == PHYSICAL else draw(self.snr_db, key / "snr")
        plan: MixPlan = {"snr_db": snr_db, "mode": self.mode, "reference": self.reference}
        if self.stoi is not None and (noise := _summed_noise(clip, plan, current_workspace())):
            plan["snr_db"] = _snr_for_stoi(clip, noise, self.stoi)
        return plan

    def render(self, clip: Clip, plan: MixPlan) -> tuple[Clip, Mapping[str, object]]:
        # This is a few passes over audio that the meters need on the CPU anyway, so no backend would gain anything.
        stems, audio = {"speech": clip.audio}, clip.audio
        scene = _scene_plan(clip)
        starts_s = [source.get("start_s", 0) for source in scene["sources"]] if scene else []
        if noise := _summed_noise(clip, plan, current_workspace()):
            against = noise.power if plan["mode"] == "total" else 1.0
            level = 1 if plan["snr_db"] is None else snr_gain(noise.speech_power, against, plan["snr_db"])
            stems["noise"] = noise.total * level
            if any(starts_s):
                whole_power = float(power(stems["noise"][noise.interval]))
                _start_late(stems["noise"], clip, noise, starts_s, level)
            # An hour is 230 MB for each array, so none is held longer than it is needed.
            noise = noise._replace(total=None)
            audio = audio + stems["noise"]
        gain = float(headroom_gain(audio, *stems.values()))
        if gain < 1:
            del audio
            stems = {name: stems.pop(name) * gain for name in list(stems)}
            audio = stems["speech"] + stems["noise"] if noise else stems["speech"]

        activity = _activity(clip)
        measured: dict[str, object] = {"snr_db": None, "speech_band_snr_db": None, "source_snr_db": None}
        if noise:
            heard_power = whole_power * gain**2 if any(starts_s) else float(power(stems["noise"][noise.interval]))
            snr_db = ratio_db(noise.speech_power * gain**2, heard_power)
            if snr_db is None:
                raise ItemError("the speech is too quiet for noise at this level beside it")
            advantage_db, intact = noise.band_advantage_db, {}
            if INTACT in clip.stems or any(starts_s):
                intact = {"intact_snr_db": _rounded(snr_db)}
                snr_db, advantage_db = _snr_as_heard(stems, clip.sample_rate, plan["reference"])
            measured |= intact
            if snr_db is not None:
                measured = {
                    "snr_db": _rounded(snr_db),
                    "speech_band_snr_db": None if advantage_db is None else _rounded(snr_db + advantage_db),
                    "source_snr_db": [_rounded(snr_db + 10 * math.log10(noise.power / p)) for p in noise.source_powers],
                    **intact,
                }
            elif clip.audio.any() and not any(starts_s):
                raise ItemError("the noise is silent during the words that are left")
        if plan["mode"] == PHYSICAL:
            measured |= _sound_levels(clip, noise)
        measured["active_s"] = [activity.start / clip.sample_rate, activity.end / clip.sample_rate]
        measured["gain_db"] = _rounded(20 * math.log10(gain))
        if "rir" in clip.stems:
            stems["rir"] = clip.stems["rir"]
        if INTACT in clip.stems and not clip.audio.any():
            # A microphone and an echo set their own levels against the absent talker too.
            stems[INTACT] = clip.stems[INTACT] * gain
        return dataclasses.replace(clip, audio=audio, stems=stems), measured


def _summed_noise(clip: Clip, plan: MixPlan, workspace: Workspace) -> _Noise | None:
    names = [name for name in clip.stems if name.startswith("source/")]
    if not names:
        return None
    key = (id(clip), plan["mode"], plan["reference"])
    noise: _Noise | None = workspace.recall(key)
    if noise is not None:
        return noise

    speech_power, interval = speech_reference(clip.stems.get(INTACT, clip.audio), _activity(clip), plan["reference"])
    sources = (clip.stems[name] for name in names)
    equalise, gains = _weights(clip, plan["mode"], len(names))
    total, powers = sum_sources(sources, interval, equalise=equalise, gains=gains)
    source_powers = [float(level) for level in powers]
    if BURSTS in clip.stems:
        plain = _activity(in_plain_voice(clip))
        total += clip.stems[BURSTS] * float(power(total[plain.start : plain.end])) ** 0.5
    summed = total[interval]
    total_power = float(power(summed))
    if min(source_powers) <= 0 or total_power <= 1e-6 * max(source_powers):
        raise ItemError("a noise source is silent while the talker speaks, or the sources cancel each other")
    speech = clip.audio[interval]
    own_share = workspace.once(speech, "band", lambda: speech_band_share(speech, clip.sample_rate))
    advantage_db = ratio_db(own_share, speech_band_share(summed, clip.sample_rate))
    noise = _Noise(total, total_power, source_powers, speech_power, interval, advantage_db, clip)
    workspace.keep(key, noise, (len(names) + 2) * clip.audio.nbytes)
    return noise


def _snr_for_stoi(clip: Clip, noise: _Noise, wanted: float) -> float:
    """The SNR at which the speech at the microphone is as intelligible as is wanted, to a tenth of a decibel."""
    from scipy.optimize import brentq

    speech = clip.stems.get(INTACT, clip.audio)

    @functools.cache
    def excess(snr_db: float) -> float:
        heard = speech + noise.total * np.float32(snr_gain(noise.speech_power, noise.power, snr_db))
        if (found := stoi(heard, speech, clip.sample_rate)) is None:
            raise ItemError("it has too little speech to measure STOI on")
        return found - wanted

    low_db, high_db = _STOI_SEARCH_DB
    if excess(low_db) > 0 or excess(high_db) < 0:
        raise ItemError(f"no SNR from {low_db:g} to {high_db:g} dB gives it a STOI of {wanted:g}")
    return round(float(brentq(excess, low_db, high_db, xtol=0.1)), 1)


def _activity(clip: Clip) -> Activity:
    """The speech at the microphone is the same for every K, and is metered once."""
    return current_workspace().once(clip.stems.get(INTACT, clip.audio), "activity", lambda: activity_of(clip))


def _weights(clip: Clip, mode: str, count: int) -> tuple[list[bool], list[float] | None]:
    """Which sources are brought to unit power at the microphone, and the gain of each. Each emits unit power."""
    balance = next((step.plan.get("balance") for step in clip.history if step.renderer.startswith("scene/")), None)
    if not levels_count(mode, balance):
        return [mode == "per_source"] * count, None
    plan, full_scale_db_spl = _scene_levels(clip)
    gains = [10 ** (((source["db_spl"] or 0) - full_scale_db_spl) / 20) for source in plan["sources"]]
    # The level of a diffuse source is that at the microphone, before a device's pattern and response.
    diffuse = [source["placement"] == DIFFUSE for source in plan["sources"]]
    prefix = f"{OMNI}source/" if f"{OMNI}source/0" in clip.stems else "source/"
    if PLAIN not in clip.stems and prefix == "source/":
        return diffuse, gains
    # It is set while the plain voice would speak, so that a raised voice leaves it as it was.
    plain = activity_of(in_plain_voice(clip))
    for index in (index for index in range(count) if diffuse[index]):
        gains[index] /= float(power(clip.stems[f"{prefix}{index}"][plain.start : plain.end])) ** 0.5 or 1
    return [False] * count, gains


def _sound_levels(clip: Clip, noise: _Noise | None) -> dict[str, float | None]:
    """The speech's active level and the noise's level at the microphone, in dB SPL."""
    powers = {"speech_db_spl": _activity(clip).power, "noise_db_spl": noise and noise.power}
    _, offset_db = _scene_levels(clip)
    return {name: level and _rounded(10 * math.log10(level) + offset_db) for name, level in powers.items()}


def _scene_levels(clip: Clip) -> tuple[ScenePlan, float]:
    """The scene's plan, and the level that a power of 1 stands for, given that the dry speech is the talker at 1 m."""
    step = next(step for step in reversed(clip.history) if step.name == Scene.slot)
    plan: ScenePlan = step.plan
    return plan, plan["talker_db_spl"] - step.measured["dry_level_db"]


def _start_late(total: Audio, clip: Clip, noise: _Noise, starts_s: Sequence[float], level: float) -> None:
    """Take each source out of the summed noise until its start."""
    fade, silent = ramp(round(_START_FADE_S * clip.sample_rate)), round(min(starts_s) * clip.sample_rate)
    for index, start_s in enumerate(starts_s):
        if start := round(start_s * clip.sample_rate):
            source = clip.stems[f"source/{index}"]
            gain = np.float32(level * (noise.source_powers[index] / float(power(source[noise.interval]))) ** 0.5)
            early = source[: start + len(fade)] * gain
            early[start:] *= fade[::-1][: len(early) - start]
            total[: len(early)] -= early
    # Rounding would leave a trace of the sources, which would pass for a very high SNR.
    total[: 0 if BURSTS in clip.stems else silent] = 0


def _scene_plan(clip: Clip) -> ScenePlan | None:
    return next((step.plan for step in reversed(clip.history) if step.renderer.startswith("scene/")), None)


def _snr_as_heard(stems: dict[str, Audio], sample_rate: int, reference: str) -> tuple[float | None, float | None]:
    """The SNR and the speech band's advantage, where the speech or the noise is not what the level was set for."""
    speech, noise = stems["speech"], stems["noise"]
    if not speech.any():
        return None, None
    speech_power, interval = speech_reference(speech, speech_activity(speech, sample_rate), reference)
    snr_db = ratio_db(speech_power, float(power(noise[interval])))
    return snr_db, speech_band_advantage_db(speech[interval], noise[interval], sample_rate)


def _rounded(level_db: float) -> float:
    # Adding zero turns -0.0 into 0.0.
    return round(level_db, 3) + 0.0
