"""The microphone stage: the device that the talker speaks into."""

from __future__ import annotations

import dataclasses
import math
import statistics
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, cast

import numpy as np

from rsasim.acoustics.devices import DEVICES
from rsasim.acoustics.directivity import PATTERNS
from rsasim.acoustics.geometric import GeometricSpace
from rsasim.acoustics.space import SPACES, Space
from rsasim.core.clip import INTACT, Clip, activity_of
from rsasim.core.config_groups import NONE, ConfigGroup, Point
from rsasim.core.keys import Key
from rsasim.core.pipeline import Pipeline
from rsasim.core.presets import ConfigSource
from rsasim.core.settings import Drawn, Settings, bounds, draw, drawn, flag, setting, store
from rsasim.core.stage import Stage, StoredClip
from rsasim.core.words import Words, named, spaced
from rsasim.dsp.audio import DEFAULT_RATE, PCM_SCALE, Audio, peak
from rsasim.dsp.levels import a_weighting_db
from rsasim.dsp.mixing import dc_offset, headroom_gain, power
from rsasim.errors import ConfigError, ItemError
from rsasim.io.files import remembered_digest
from rsasim.io.paths import PathLike, existing_path
from rsasim.sounds.voices import TALKER_DB_SPL
from rsasim.stages.scene.mix import Mix
from rsasim.stages.scene.plan import PHYSICAL
from rsasim.stages.scene.receiver import Receiver
from rsasim.stages.scene.renderer import without_offset
from rsasim.stages.scene.scene import Scene
from rsasim.stages.self_noise import with_self_noise

_MEASURED = "measured"
_SELF_NOISE_LIMITS_DB_SPL = (0, 90)
_OVERLOAD_LIMITS_DB_SPL = (50, 160)
_DIGEST_CHARS = 16
_ROUNDING = 2 / PCM_SCALE


class MicrophonePlan(TypedDict):
    """What a microphone drew for one clip. Its position and its pattern are in the scene's plan.

    Attributes:
        digest: That of the file of a measured response.
        seed: That of the self-noise.
    """

    kind: str
    digest: str | None
    self_noise_db_spl: float | None
    overload_db_spl: float | None
    seed: int


def _checked_level(key: str, value: object) -> Drawn | str:
    limits = _SELF_NOISE_LIMITS_DB_SPL if key.endswith("self_noise_db_spl") else _OVERLOAD_LIMITS_DB_SPL
    if value is False or (isinstance(value, str) and value != NONE):
        raise ConfigError(f"{key} must be a level in dB SPL, a range, or {NONE}, not {value!r}.")
    return NONE if value == NONE else drawn(key, value, *limits)


@dataclasses.dataclass(frozen=True)
class Microphone(Stage[MicrophonePlan]):
    """Record the clip with a device, such as a handset or a smart speaker.

    In a simulated room or field, the device goes to its usual position and points at the talker. Its frequency response
    colours the speech and the noise. The stems and the SNR are those at its output, and its self-noise is part of the
    noise. Without a scene there is no position and no pattern, and the speech keeps its level at 1 kHz.

    The levels in dB SPL are set against the talker. That is a normal voice, unless the mix is physical. Where there is
    no distance, the talker is taken to be at the device's usual one.

    Attributes:
        kind: The device: ``handset``, ``speakerphone``, ``laptop``, ``headset``, ``smart_speaker``, or ``measured`` for
            your own.
        path: For ``measured``, the file of its response. It is an impulse response as audio, or a table with a
            frequency in Hz and a gain in dB on each line.
        pattern: The pick-up pattern. From ``omni`` through ``subcardioid``, ``cardioid`` and ``supercardioid`` to
            ``hypercardioid``, each hears less of the reverberation and of diffuse noise. By default it is the device's.
        self_noise_db_spl: The device's own hiss, as an A-weighted level in dB SPL. It is from 0 to 90, a range, or
            ``none`` for no hiss. By default it is the device's.
        overload_db_spl: The level in dB SPL above which a tone is clipped. It is from 50 to 160, a range, or ``none``
            for no limit. By default it is the device's.
        usual_position: Whether the device goes to its usual position. If it is false, or if you choose a
            ``space.distance_m``, the space decides the position.

    Example:
        >>> import rsasim as rs
        >>> def snr_db(kind):
        ...     scene, mix = rs.Scene.preset("classroom"), rs.Mix(mode="physical")
        ...     pipeline = rs.Pipeline(scene=scene, mix=mix, microphone=rs.Microphone(kind))
        ...     return pipeline(rs.load()[0]).measured["snr_db"]
        >>> snr_db("headset") > snr_db("laptop") > snr_db("smart_speaker")
        True
    """

    renderer = "microphone/1"
    slot = "microphone"
    after = "mix"
    chosen_by = "kind"
    measures = ("self_noise_snr_db", "overload_share")
    renders_quickly = True

    kind: str = setting(choices=DEVICES)
    _: dataclasses.KW_ONLY
    path: PathLike | None = setting(None, asset="microphone response", title="Microphone response")
    pattern: str | None = setting(None, choices=tuple(PATTERNS), title="Pick-up pattern")
    self_noise_db_spl: Drawn | str | None = setting(
        None, check=_checked_level, title="Self-noise (dB SPL)", search=(20, 70)
    )
    overload_db_spl: Drawn | str | None = setting(None, check=_checked_level, title="Overload (dB SPL)")
    usual_position: bool = setting(True, check=flag)
    _has_scene: bool = dataclasses.field(default=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kind != _MEASURED and self.path is not None:
            raise ConfigError(f"microphone.path goes with microphone={_MEASURED}, and not with {self.kind}.")
        if self.kind == _MEASURED:
            if self.path is None or not (path := existing_path("microphone.path", self.path)).is_file():
                raise ConfigError(
                    f"microphone={_MEASURED} needs the file of an impulse response or of a table of Hz and dB. "
                    f'Add microphone.path=FILE, or in Python write Microphone("{_MEASURED}", path=...).'
                )
            store(self, path=path)
            self.receiver.response(DEFAULT_RATE)

    @property
    def label(self) -> str:
        return "measured_microphone" if self.kind == _MEASURED else self.kind

    @property
    def receiver(self) -> Receiver:
        """The position, the pattern and the response, which a `Scene` takes when it is bound."""
        pattern = self.pattern or DEVICES[self.kind].pattern
        return Receiver(self.kind, pattern, cast(Path | None, self.path), self.usual_position)

    @classmethod
    def wording(cls, settings: Settings) -> Words:
        kind = str(settings.get("kind"))
        words = DEVICES[kind].wording if kind in DEVICES else named(kind)
        details: dict[str, Words | None] = {name: None for name, value in settings.items() if value is None}
        for name in (name for name in settings if name.endswith("_db_spl") and settings[name] == NONE):
            what = name.removesuffix("_db_spl").replace("_", "-")
            details[name] = Words(f"no {what}", f"without {what}")
        usual = Words("usual position", "at its usual position") if settings.get("usual_position") else None
        return words._replace(details=details | {"usual_position": usual})

    @classmethod
    def config_groups(cls) -> Sequence[ConfigGroup]:
        return [_MicrophoneGroup(cls)]

    @classmethod
    def unused_settings(cls, settings: Settings) -> dict[str, str]:
        is_measured = settings.get("kind") == _MEASURED
        return {"usual_position": "microphone=laptop"} if is_measured else {"path": f"microphone={_MEASURED}"}

    @classmethod
    def implied_choice(cls, settings: Settings) -> str | None:
        return _MEASURED if "path" in settings else None

    @classmethod
    def verify_clip(cls, clip: StoredClip) -> Iterable[str]:
        if not clip.is_last or not clip.stems:
            return
        total, listed = clip.stems["speech"] + clip.stems.get("noise", 0), dict(clip.row["measured"])["overload_share"]
        limit = peak(clip.audio) if listed else math.inf
        error = peak(np.clip(total, -limit, limit) - clip.audio)
        clip.errors["overload" if listed else "stem_sum"] = error
        if error > _ROUNDING:
            yield "the stems do not sum to the mixture"
        least, most = (np.mean(np.abs(total) > limit + margin) for margin in (_ROUNDING, -_ROUNDING))
        if not 0.99 * least <= listed <= 1.01 * most:
            yield f"overload_share measures {least:.3g}, and the manifest says {listed}"

    def bind(self, pipeline: Pipeline) -> Stage:
        if "scene" in pipeline and not (isinstance(pipeline["scene"], Scene) and isinstance(pipeline["mix"], Mix)):
            raise ConfigError("A microphone works with a Scene and a Mix, and this pipeline has other stages for them.")
        return dataclasses.replace(self, _has_scene="scene" in pipeline)

    def describe(self) -> dict[str, object]:
        return {name: value for name, value in super().describe().items() if name != "_has_scene"}

    def plan(self, clip: Clip, key: Key) -> MicrophonePlan:
        if not self._has_scene and (earlier := {Scene.slot, self.slot} & {step.name for step in clip.history}):
            raise ItemError(
                f"it has been through a {max(earlier)} already; start from the clean clip, and put the scene and the "
                "microphone in one pipeline"
            )

        def level(name: str) -> float | None:
            value = getattr(DEVICES[self.kind], name) if getattr(self, name) is None else getattr(self, name)
            return None if value in (None, NONE) else draw(value, key / name)

        return {
            "kind": self.kind,
            "digest": self._digest(),
            "self_noise_db_spl": level("self_noise_db_spl"),
            "overload_db_spl": level("overload_db_spl"),
            "seed": (key / "self-noise").seed(),
        }

    def render(self, clip: Clip, plan: MicrophonePlan) -> tuple[Clip, Mapping[str, object]]:
        if plan["digest"] != self._digest():
            raise ItemError(f"{self.path} has changed since the plan was made")
        plans = {step.name: step.plan for step in clip.history}
        stems = dict(clip.stems)
        if Scene.slot not in plans:
            clip = without_offset(clip, float(dc_offset(stems.get(INTACT, clip.audio))))
            stems["speech"] = self.receiver.response(clip.sample_rate).apply(clip.audio)
            if not clip.audio.any() and INTACT in stems:
                stems[INTACT] = self.receiver.response(clip.sample_rate).apply(stems[INTACT])
        full_scale_db_spl = self._full_scale_db_spl(clip, plans)
        measured: dict[str, object] = {"self_noise_snr_db": None}
        if plan["self_noise_db_spl"] is not None:
            hiss = _hiss(len(clip.audio), plan["self_noise_db_spl"] - full_scale_db_spl, plan["seed"], clip.sample_rate)
            stems["noise"], measured = with_self_noise(clip, stems, hiss, plans.get(Mix.slot))
        parts = [name for name in ("speech", "noise") if name in stems]
        audio = stems["speech"] + stems["noise"] if "noise" in stems else stems["speech"]
        gain = float(headroom_gain(audio, *(stems[name] for name in parts)))
        if gain < 1:
            stems |= {name: stems[name] * gain for name in parts}
            audio = stems["speech"] + stems["noise"] if "noise" in stems else stems["speech"]
            measured["gain_db"] = round(clip.measured.get("gain_db", 0) + 20 * math.log10(gain), 3)
        overload_db = math.inf if plan["overload_db_spl"] is None else plan["overload_db_spl"] - full_scale_db_spl
        limit = gain * math.sqrt(2) * 10 ** (overload_db / 20)
        share = np.count_nonzero(np.abs(audio) > limit) / len(audio)
        audio = np.clip(audio, -limit, limit) if share else audio
        return dataclasses.replace(clip, audio=audio, stems=stems), {
            **measured,
            "overload_share": float(f"{share:.4g}"),
        }

    def _digest(self) -> str | None:
        return None if self.path is None else remembered_digest(str(self.path))[:_DIGEST_CHARS]

    def _full_scale_db_spl(self, clip: Clip, plans: Mapping[str, Any]) -> float:
        """The sound level at the device that a power of 1 stands for."""
        measured, scene = clip.measured, plans.get(Scene.slot)
        if scene and plans[Mix.slot]["mode"] == PHYSICAL:
            return float(scene["talker_db_spl"] - measured["dry_level_db"] - measured["gain_db"])
        talker_db_spl = TALKER_DB_SPL
        if not (scene and scene["space"] and SPACES.get(scene["space"]["kind"], Space).has_distances):
            talker_db_spl -= 20 * math.log10(statistics.fmean(bounds(DEVICES[self.kind].distance_m or 1)))
        if scene:
            return talker_db_spl - measured["dry_level_db"] - measured["gain_db"]
        return talker_db_spl - 10 * math.log10(activity_of(clip).power)


class _MicrophoneGroup(ConfigGroup):
    """The position and the pattern need a simulated space, and a distance that was typed takes the position's place."""

    _IN_A_SPACE = frozenset({"microphone.pattern", "microphone.usual_position"})

    def apply(self, point: Point) -> set[str]:
        draft, space = point.drafts[self.name], point.drafts["space"].kind
        if draft.kind is None or not issubclass(draft.kind, Microphone):
            return super().apply(point)
        if space is None or not issubclass(space, GeometricSpace):
            given = {key: value for key, value in point.given.items() if key not in self._IN_A_SPACE}
            return super().apply(dataclasses.replace(point, given=given)) - self._IN_A_SPACE
        keys = super().apply(point)
        if "space.distance_m" in point.given:
            draft.change({"usual_position": False})
            return keys - {"microphone.usual_position"}
        device, room = DEVICES.get(str(draft.settings.get("kind"))), point.drafts["space"]
        is_resized = point.given.keys() & {"space.size_m", "space.corners_m"}
        is_default = room.settings.get("distance_m") in (None, list(space.distance_m), space.distance_m)
        if device and device.distance_m and is_resized and is_default and draft.settings.get("usual_position", True):
            # A small room would be refused for its default distance, which is not going to be used.
            room.change({"distance_m": device.distance_m})
        return keys

    def name_part(self, key: str, value: object) -> str | None:
        is_off = value == NONE and key.endswith("_db_spl")
        return f"no_{key.partition('.')[2].removesuffix('_db_spl')}" if is_off else super().name_part(key, value)

    def remedy(self, key: str, applying: Container[str], source: ConfigSource) -> str:
        if key not in self._IN_A_SPACE or "microphone.overload_db_spl" not in applying:
            return super().remedy(key, applying, source)
        if "microphone.pattern" in applying:
            return f"space.distance_m or microphone={_MEASURED} already leaves the position to the space."
        return f"a microphone has a {spaced(key.partition('.')[2])} only in a simulated space. Add space=room."


def _hiss(length: int, level_db: float, seed: int, sample_rate: int) -> Audio:
    """White noise whose A-weighted level is so many dB above a power of 1."""
    noise = Key(seed).rng().standard_normal(length, dtype=np.float32)
    return noise * np.float32(10 ** ((level_db - a_weighting_db(noise, sample_rate)) / 20) / float(power(noise)) ** 0.5)
