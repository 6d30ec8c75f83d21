"""The scene stage: a talker and K noise sources, each at its own spot in a space."""

from __future__ import annotations

import collections
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, Self, cast

import numpy as np

from rsasim.acoustics.build import as_space
from rsasim.acoustics.space import SPACES, Space
from rsasim.core.clip import INTACT, PLAIN, Clip
from rsasim.core.config_groups import ConfigGroup
from rsasim.core.keys import Key
from rsasim.core.pipeline import Pipeline
from rsasim.core.presets import preset_settings
from rsasim.core.records import Row
from rsasim.core.settings import Drawn, Settings, construct, draw, setting, store, title
from rsasim.core.stage import Credit, SourceData, Stage, StoredClip
from rsasim.core.words import Words
from rsasim.core.workspace import Workspace
from rsasim.dsp.audio import Audio
from rsasim.dsp.mixing import dc_offset
from rsasim.errors import ConfigError
from rsasim.io.paths import PathLike, existing_path
from rsasim.io.yaml_files import read_settings
from rsasim.sounds.bank import NoiseBank
from rsasim.sounds.sound import NEWEST_SOUND_VERSION, SOUNDS
from rsasim.sounds.sources import play_sound
from rsasim.sounds.synth.octaves import TOP_SPEED_KMH
from rsasim.sounds.voices import TALKER_DB_SPL, USUAL_BABBLE_VOICES
from rsasim.stages.scene import bursts, car_settings, source_settings, television
from rsasim.stages.scene.checks import SceneChecks
from rsasim.stages.scene.drift import apply_drift
from rsasim.stages.scene.labels import source_label, talker_path_labels
from rsasim.stages.scene.plan import (
    BURSTS,
    EQUAL,
    SCENE_RENDERER,
    TYPICAL,
    ScenePlan,
    SourcePlan,
    scene_plan,
    sounds_in,
)
from rsasim.stages.scene.receiver import Receiver
from rsasim.stages.scene.render_cache import render_cached, render_together
from rsasim.stages.scene.renderer import SceneRenderer, SourceStems, in_plain_voice, without_offset
from rsasim.stages.scene.source_classes import SourceClasses
from rsasim.stages.scene.source_planner import SourcePlanner
from rsasim.stages.scene.source_settings import known_classes
from rsasim.stages.scene.talkers import Talkers, required, talker_labels
from rsasim.stages.scene.verification import verify_scene
from rsasim.stages.scene.wording import scene_words

MAX_SOURCES = 64
_HELD_BYTES = 128 << 20
_USUAL_INTENSITY = (0.2, 0.9)
_BURST_SETTINGS = ("bursts_per_minute", "burst_classes", "burst_db")
# These are stored only when they are set, so that a corpus from before they existed is still up to date.
_OPTIONAL = (
    *("balance", "speed_kmh", *car_settings.CABIN_SETTINGS),
    *("drift_db", *_BURST_SETTINGS, "start_s", "sound_pool"),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scene(Stage[ScenePlan]):
    """Put the talker and some noise sources in a room or another space.

    A scene needs a `Mix`, which sets the level of the noise and adds it to the speech. By default every source emits
    the same power while the talker speaks, so a nearer one is louder. In a physical mix, or with ``balance="typical"``,
    each source has a level of its own.
    A scene with ``k + 1`` sources has the same sources as one with ``k``, and one more.

    Attributes:
        name: The scene's name, which its conditions are named after.
        classes: The kinds of noise to draw from, such as ``[rain,wind]``. Each is used once before any is repeated.
            ``any`` means every class in the ``noise`` folder. Without a folder, it means the sixteen classes of
            RSA-Bench. ``rsasim list classes`` shows the names.
        k: How many noise sources sound at once. With 0, only the space and the background are heard.
        background: Classes that always sound, such as ``[babble]``. They count in the signal-to-noise ratio, but not in
            ``k``. By default there are none.
        space: Where the scene takes place. It is a `Space` such as a `Room`, or the name of one. With None there is no
            reverberation and no distance.
        noise: A folder of noise recordings, or an ``hf://`` address. A class that the folder lacks is synthesized. By
            default every class is synthesized.
        talkers: The dataset whose speakers are heard in ``babble``, ``competing_talker`` and ``television``. By
            default it is the dataset that is being rendered, or the bundled speech if that has no other speakers.
        babble_voices: How many people talk at once in a babble. With more voices, single words are harder to make out.
        intensity: How strong the weather is, from 0 for drizzle to 1 for a storm. It is a number, a range, or one of
            ``drizzle``, ``light``, ``moderate``, ``heavy`` and ``storm``. By default it is drawn from 0.2 to 0.9. It
            does not change the sound of a recording.
        placement: Where the sources are: ``anywhere``, ``seat``, ``desk``, ``wall``, ``ground``, ``overhead``,
            ``walking``, ``passing`` or ``diffuse``. By default each class has its own place. To place one class, write
            ``scene.placement.dog=walking``, or give a dict in Python.
        talker_db_spl: How loud the talker is in a physical mix, in dB SPL. It is the active speech level 1 m in front
            of the talker. The default is a normal voice.
        source_db_spl: How loud the sources are in a physical mix or a typical balance, in dB SPL at 1 m. It is a number
            from 0 to 130, or a range. By default each class has a typical level. To set one class, write
            ``scene.source_db_spl.dog=70``, or give a dict in Python.
        tail_s: How many seconds are added after the speech, so that the last word can die away. At 0 the clip keeps its
            length.
        balance: How loud the sources are against each other when the signal-to-noise ratio is set. With ``equal``, each
            emits the same power. With ``typical``, they keep their levels in dB SPL, and the ratio sets only their sum.
            A recorded class then takes the level and the place of the built-in sound that has its name.
        speed_kmh: The speed of the car that the talker is in, or of the vehicles that pass, in km/h. A faster car is
            louder and hisses more. Unless it is set, a car goes at 100, and passing vehicles at 30 to 50.
        windows: Whether a car's windows are ``closed``, ``ajar`` or ``open``. Open ones let in wind that grows with the
            speed.
        fan: Whether a car's fan is ``off``, or blows on ``low``, ``medium`` or ``high``.
        indicator: Whether a car's indicator is ``on`` and ticking, or ``off``.
        drift_db: How far the level of the noise drifts up and down, in dB. It changes direction every 2.5 s. At 0 it
            does not drift.
        bursts_per_minute: How many bursts of noise come in a minute on average, at random times. Each lasts up to 3 s,
            and counts in the signal-to-noise ratio. At 0 there are none.
        burst_classes: The kinds of noise that a burst is drawn from.
        burst_db: How much louder a burst is than the other noise at the microphone, in dB. Each burst draws its own
            level from a range.
        start_s: When the sources start to sound, in seconds from the start of the clip. Their level is set as if they
            had sounded throughout. By default they do. To set one class, write ``scene.start_s.television=4``, or give
            a dict in Python.
        sound_version: The version of the built-in sounds. By default it is the newest. Choose an earlier one to extend
            a corpus that an earlier rsasim made, or to compare with its baseline.
        sound_pool: How many built-in sounds of each class the clips share, like a folder with that many recordings.
            This renders about twice as fast, which suits training. By default every clip gets new sounds.

    Example:
        >>> import rsasim as rs
        >>> scene = rs.Scene(classes=["rain", "dog"], k=2, space=rs.Field(distance_m=2))
        >>> noisy = rs.Pipeline(scene=scene, mix=rs.Mix(snr_db=10))(rs.load()[0])
        >>> sorted(source["class"] for source in noisy.measured["sources"])
        ['dog', 'rain']
    """

    renderer = SCENE_RENDERER
    slot = "scene"
    run_order = 700
    needs = ("mix",)
    chosen_by = "name"
    renders_quickly = True

    name: str = setting("custom", check=title)
    classes: Sequence[str] | str = "any"
    k: int | tuple[int, int] = setting(
        2, limits=(0, MAX_SOURCES), whole=True, ranged=True, title="Number of noise sources", search=(0, 16)
    )
    background: Sequence[str] = ()
    space: Space | str | None = None
    noise: NoiseBank | PathLike | None = setting(None, asset="noise", title="Noise folder")
    talkers: Any = setting(None, asset="other talkers")
    babble_voices: int = setting(USUAL_BABBLE_VOICES, limits=(2, 32), whole=True)
    intensity: Drawn | str | None = setting(None, check=source_settings.checked_intensity, title="Weather intensity")
    placement: str | Mapping[str, str] | None = None
    talker_db_spl: Drawn = setting(
        TALKER_DB_SPL, limits=source_settings.DB_SPL_LIMITS, ranged=True, title="Talker level (dB SPL)"
    )
    source_db_spl: Drawn | Mapping[str, Drawn] | None = None
    tail_s: float = setting(0.0, limits=(0, 30))
    balance: str = setting(EQUAL, choices=(EQUAL, TYPICAL))
    speed_kmh: Drawn | None = setting(
        None, limits=(0, TOP_SPEED_KMH), ranged=True, title="Speed (km/h)", search=(10, 160), abbreviation="speed"
    )
    windows: str = setting("closed", choices=car_settings.WINDOWS)
    fan: str = setting("off", check=car_settings.checked_fan)
    indicator: str | bool = setting("off", check=car_settings.checked_indicator)
    drift_db: Drawn = setting(0.0, limits=(0, 20), ranged=True, title="Drift of the noise (dB)")
    bursts_per_minute: float = setting(0.0, limits=(0, 120), title="Bursts in a minute", abbreviation="bursts")
    burst_classes: Sequence[str] = bursts.USUAL_CLASSES
    burst_db: Drawn = setting(bursts.USUAL_DB, limits=(-20, 40), ranged=True, title="Bursts above the noise (dB)")
    start_s: Drawn | Mapping[str, Drawn] | None = None
    sound_version: int | None = setting(None, limits=(1, NEWEST_SOUND_VERSION), whole=True, abbreviation="sounds")
    sound_pool: int | None = setting(None, limits=(1, 1000), whole=True, abbreviation="pool")
    _receiver: Receiver | None = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        bank = self.noise if self.noise is None or isinstance(self.noise, NoiseBank) else NoiseBank.open(self.noise)
        is_open = self.talkers is None or isinstance(self.talkers, Talkers)
        store(
            self,
            classes="any" if self.classes == "any" else known_classes("scene.classes", self.classes, bank),
            background=known_classes("scene.background", self.background, bank),
            burst_classes=tuple(sorted(known_classes("scene.burst_classes", self.burst_classes, bank))),
            space=as_space(self.space),
            noise=bank,
            talkers=self.talkers if is_open else Talkers.open(self.talkers),
            placement=source_settings.checked_placement(self.placement, bank),
            source_db_spl=source_settings.checked_levels(self.source_db_spl, bank),
            start_s=source_settings.checked_starts(self.start_s, bank),
        )
        self._checks.check_sources()

    @classmethod
    def preset(cls, name: PathLike, **settings: Any) -> Scene:
        """Make a built-in scene, or one that a YAML file describes.

        Args:
            name: A name that ``rsasim list scene`` shows, such as ``classroom``, or the path of the file.
            **settings: Any settings to change, such as ``k=4``.

        Returns:
            The scene.
        """
        return construct(cls, "scene", {**scene_settings(name), **settings})

    @classmethod
    def wording(cls, settings: Settings) -> Words:
        return scene_words(settings)

    @classmethod
    def config_groups(cls) -> Sequence[ConfigGroup]:
        from rsasim.stages.scene.config_groups import SceneGroup, SpaceGroup

        return [SceneGroup(cls), SpaceGroup(cls, "space")]

    @classmethod
    def from_description(cls, described: Settings, in_memory: Settings) -> Self:
        talkers = cast(Settings, described["talkers"] or {"is_own": True})
        if talkers.get("is_own"):
            return super().from_description({**described, "talkers": None}, in_memory)
        if "path" not in talkers and in_memory.get("scene.talkers") is None:
            raise ConfigError("The corpus was made with talkers in memory. Pass the same ones as scene_talkers=.")
        scene = super().from_description(described, in_memory)
        return scene if "path" in talkers else dataclasses.replace(scene, talkers=in_memory["scene.talkers"])

    @classmethod
    def verify_clip(cls, clip: StoredClip) -> Iterable[str]:
        return verify_scene(clip)

    @classmethod
    def credit_in(cls, rows: Iterable[Row]) -> Credit:
        sounds = (sound for row in rows if (plan := scene_plan(row["steps"])) for sound in sounds_in(plan))
        return Credit("Synthesized by rsasim", {each["class"] for each in sounds if each["origin"] == "synthesizer"})

    def bind(self, pipeline: Pipeline) -> Stage:
        receiver: Receiver | None = getattr(pipeline.get("microphone"), "receiver", None)
        if (receiver := receiver and receiver.in_scene(self.name, self._space)) != self._receiver:
            return dataclasses.replace(self, _receiver=receiver).bind(pipeline)
        self._checks.check_in(pipeline)
        return self

    def with_data(self, data: SourceData) -> Stage:
        is_lacking = self.talkers is None and self._classes.needs_talkers
        return dataclasses.replace(self, talkers=data.shared(Talkers.of)) if is_lacking else self

    def plan(self, clip: Clip, key: Key) -> ScenePlan:
        offset = float(dc_offset(clip.stems.get(INTACT, clip.audio)))
        clip = without_offset(clip, offset)
        count = self.k if isinstance(self.k, int) else int((key / "k").rng().integers(self.k[0], self.k[1] + 1))
        # Ordered by a key each, so that the order in which the classes were listed does not matter.
        classes = sorted(self._classes.pool, key=lambda name: (key / "class" / name).seed())
        self._classes.explain_origins(classes if count else [])
        space = (self._receiver and self._receiver.moved) or self._space
        place = space.plan(key / "space", clip.sample_rate) if space else None
        place = self._receiver.aimed(place) if self._receiver and place else place
        intensity = draw(_USUAL_INTENSITY if self.intensity is None else cast(Drawn, self.intensity), key / "intensity")
        planner = SourcePlanner(self, self._bank, self._space, place, in_plain_voice(clip), voices=key / "voices")
        sources = planner.sources([classes[index % len(classes)] for index in range(count)], intensity, key)
        behind = planner.sources(
            self._classes.background, intensity, key / "background", is_all_around=self._classes.is_recorded
        )
        for name in self._classes.cabin:
            behind += planner.sources([name], intensity, key / "cabin" / name)
        for source in (*behind, *planner.microphone_wind(key / "microphone")):
            sources.append({**source, "is_background": True})
        if drift_db := draw(self.drift_db, key / "drift"):
            seed = (key / "drift" / "course").seed()
            sources = [{**source, "drift": {"db": drift_db, "seed": seed}} for source in sources]
        talker_db_spl = draw(self.talker_db_spl, key / "talker level") + clip.measured.get("voice_gain_db", 0)
        plan: ScenePlan = {"space": place, "sources": sources, "talker_db_spl": talker_db_spl, "tail_s": self.tail_s}
        if self.balance != EQUAL:
            plan["balance"] = self.balance
        if self.bursts_per_minute:
            plan["bursts"] = planner.bursts(intensity, key / "bursts") if sources else []
        return {**plan, "dc_offset": offset} if offset else plan

    def prepare_batch(self, batch: Sequence[tuple[Clip, ScenePlan, Workspace]]) -> None:
        render_together([(self._renderer_for(clip, plan), _held(clip, plan), work) for clip, plan, work in batch])

    def render(self, clip: Clip, plan: ScenePlan) -> tuple[Clip, Mapping[str, object]]:
        renderer = self._renderer_for(clip, plan)
        talker, *noises = render_cached(renderer, _held(clip, plan))
        stems: MutableMapping[str, Audio] = {f"source/{index}": noise.audio for index, noise in enumerate(noises)}
        stems["speech"] = talker.audio
        if talker.response is not None:
            stems["rir"] = talker.response
        if INTACT in clip.stems:
            intact = dataclasses.replace(renderer, clip=dataclasses.replace(clip, audio=renderer.clip.stems[INTACT]))
            stems[INTACT] = intact.render([None])[0].audio
        if PLAIN in clip.stems:
            stems[PLAIN] = render_cached(self._renderer_for(in_plain_voice(clip), plan), [None])[0].audio
        labels = {}
        if "bursts" in plan:
            stems[BURSTS] = bursts.render_bursts(renderer, plan["bursts"], self._receiver)
            labels["bursts"] = [bursts.burst_label(each, renderer.length, clip.sample_rate) for each in plan["bursts"]]
        times = [noise.active_s for noise in noises]
        if len(noises) < len(plan["sources"]):
            later = SourceStems(renderer, {f"source/{index}": source for index, source in enumerate(plan["sources"])})
            stems = collections.ChainMap(stems, cast(dict[str, Audio], later))
            times = [renderer.active_times_s(source) for source in plan["sources"]]
        heard = self._receiver.picked_up(stems, plan, clip.sample_rate) if self._receiver else stems
        return dataclasses.replace(clip, audio=heard["speech"], stems=heard), {
            "k": sum("is_background" not in source for source in plan["sources"]),
            **talker_path_labels(renderer, talker.response),
            "sources": [
                source_label(source, active_s) for source, active_s in zip(plan["sources"], times, strict=True)
            ],
            **labels,
            **talker_labels(self.talkers, plan["sources"], renderer.length, clip.sample_rate),
        }

    def describe(self) -> dict[str, object]:
        unset = [name for name in _OPTIONAL if getattr(self, name) == getattr(Scene, name)] + self._checks.idle_settings
        if self._classes.is_car and self.name == "car":
            # That preset has its fan on, so a report must be able to tell that it is off.
            unset = [name for name in unset if name != "fan"]
        unset += ["_receiver", "sound_version"]
        names = [field.name for field in dataclasses.fields(self) if field.name not in unset]
        return {name: getattr(self, name) for name in names} | {
            "classes": self.classes if isinstance(self.classes, str) else sorted(self.classes),
            "background": sorted(self.background),
            "space": self._space and self._space.describe(),
            "noise": self._bank and self._bank.describe([*self._classes.pool, *self._classes.played]),
            "talkers": self.talkers.describe() if self.talkers and self._classes.needs_talkers else None,
            # Version 1 is not stored, so that a corpus is still up to date if none of its own sounds has changed.
            **({"sound_version": version} if (version := self._classes.sound_version) > 1 else {}),
        }

    def part_classes(self) -> Iterable[type]:
        spaces = [type(self._space)] if self._space and SPACES.get(self._space.kind) is type(self._space) else []
        return [*spaces, *(SOUNDS[name] for name in sorted(self._classes.played) if name in SOUNDS)]

    @property
    def _bank(self) -> NoiseBank | None:
        return self.noise if isinstance(self.noise, NoiseBank) else None

    @property
    def _space(self) -> Space | None:
        return self.space if isinstance(self.space, Space) else None

    @property
    def _classes(self) -> SourceClasses:
        return SourceClasses(self, self._bank)

    @property
    def _checks(self) -> SceneChecks:
        return SceneChecks(self, self._classes, self._space)

    def _play(self, source: SourcePlan, out: Audio, start: int, sample_rate: int) -> None:
        if "programme" in source:
            early = television.settling(sample_rate)
            voice = np.empty(early + len(out), np.float32)
            required(self.talkers).play(source, voice, start - early, sample_rate)
            out[:] = television.broadcast(self._bank, source["programme"], voice, start - early, sample_rate)[early:]
        elif source["origin"] == "speech":
            required(self.talkers).play(source, out, start, sample_rate)
        else:
            play_sound(self._bank, source, out, start, sample_rate)
        if "drift" in source:
            apply_drift(source["drift"], out, start, sample_rate)

    def _renderer_for(self, clip: Clip, plan: ScenePlan) -> SceneRenderer:
        length = len(clip.audio) + round(plan["tail_s"] * clip.sample_rate)
        centred = without_offset(clip, plan.get("dc_offset", 0))
        return SceneRenderer(centred, self._space, plan["space"], length, self._play)


def heard_by_talker(scene: Scene, clip: Clip, plan: ScenePlan, sources: Sequence[SourcePlan]) -> Iterator[Audio]:
    """Some of a plan's sources in turn, as they reach the talker and not the microphone."""
    place = scene._space.at_talker(plan["space"]) if scene._space else None
    renderer = scene._renderer_for(clip, {**plan, "space": place})
    return (render_cached(renderer, [source])[0].audio for source in sources)


def is_scene_file(name: object) -> bool:
    """Whether a scene is named by its file."""
    return isinstance(name, (str, os.PathLike)) and os.fspath(name).lower().endswith((".yaml", ".yml"))


def scene_settings(name: PathLike) -> dict[str, object]:
    """What a built-in scene or a user's file sets, with the name that it goes by."""
    if not is_scene_file(name):
        return {"name": name, **preset_settings("scene", str(name))}
    path = existing_path("scene", name)
    return {"name": path.stem, **read_settings(path)}


def _held(clip: Clip, plan: ScenePlan) -> list[SourcePlan | None]:
    """The talker, and the sources if there is room to hold them all."""
    return [None] if clip.audio.nbytes * len(plan["sources"]) > _HELD_BYTES else [None, *plan["sources"]]
