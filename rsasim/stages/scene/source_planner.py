"""Drawing a scene's noise sources for one clip: a sound, a spot and a level for each."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rsasim.acoustics.space import DIFFUSE, HEIGHTS_M, WALKING, Place, Space, Spot, mouth_height_m
from rsasim.acoustics.wind import wind_noise_db_spl
from rsasim.core.clip import Clip, activity_of
from rsasim.core.keys import Key
from rsasim.core.settings import draw
from rsasim.core.workspace import current_workspace
from rsasim.dsp.audio import Audio
from rsasim.dsp.convolution import convolve_valid
from rsasim.dsp.levels import a_weighting_db
from rsasim.errors import ItemError
from rsasim.notices import notice
from rsasim.sounds.bank import UNLABELLED, NoiseBank
from rsasim.sounds.plan import SoundPlan
from rsasim.sounds.sound import NoiseClass
from rsasim.sounds.sources import plan_sound, play_sound
from rsasim.sounds.synth.octaves import TOP_SPEED_KMH, OctaveSound
from rsasim.sounds.synth.weather import MicrophoneWind
from rsasim.sounds.voices import SPEECH_CLASSES, TALKER_DB_SPL, USUAL_BABBLE_VOICES, Babble, Television
from rsasim.stages.scene import car_settings, pass_by
from rsasim.stages.scene.bursts import burst_times, plan_event
from rsasim.stages.scene.car_settings import FAN_INTENSITIES
from rsasim.stages.scene.pass_by import PASSING, is_outdoors, plan_pass
from rsasim.stages.scene.plan import TYPICAL, BurstPlan, PassBy, Programme, SourcePlan, SourceSetup
from rsasim.stages.scene.source_settings import defaults_of, is_spoken, setting_for
from rsasim.stages.scene.talkers import required
from rsasim.stages.scene.television import MUSIC, plan_programme

if TYPE_CHECKING:
    from rsasim.stages.scene.scene import Scene

_MOST_METERED_S = 20
# CNOSSOS-EU puts a vehicle's sound here. Any higher, the road's reflection would cancel the tyres' loudest octave.
_TYRE_HEIGHT_M = 0.05
_WALKING_M_S = (0.9, 1.5)
_STRONGEST_WIND_M_S = 20.0


@dataclasses.dataclass(frozen=True)
class SourcePlanner:
    """A scene's settings, applied to a clip in a planned place.

    Attributes:
        voices: The key from which all the scene's sources take their speakers.
    """

    scene: Scene
    bank: NoiseBank | None
    space: Space | None
    place: Place | None
    clip: Clip
    voices: Key

    def sources(
        self, names: Sequence[str], intensity: float, key: Key, *, is_all_around: bool = False
    ) -> list[SourcePlan]:
        """A source for each of some classes. With ``is_all_around``, they are diffuse by default."""
        usual = [DIFFUSE if is_all_around else self._defaults(name).placement for name in names]
        placements = [setting_for(name, self.scene.placement) or own for name, own in zip(names, usual, strict=True)]
        return self._placed(names, placements, intensity, key)

    def bursts(self, intensity: float, key: Key) -> list[BurstPlan]:
        """The bursts that begin within the clip. They are too short to move, so each has one spot."""
        scene, rate = self.scene, self.clip.sample_rate
        found: list[BurstPlan] = []
        for index, (start, length) in enumerate(burst_times(scene.bursts_per_minute, self._length, rate, key)):
            name = min(scene.burst_classes, key=lambda name: (key / index / "class" / name).seed())
            placement = setting_for(name, scene.placement) or self._defaults(name).placement
            placement = "ground" if placement in (WALKING, PASSING) else placement
            own = key / index / "sound"
            sound, length = plan_event(self.bank, name, length, rate, intensity, own, scene.sound_version)
            (spot,) = self._spots([placement], key / index)
            setup: SourceSetup = {"db_spl": None, "placement": placement, "spot": spot}
            above_db = draw(scene.burst_db, key / index / "level")
            found.append({**sound, **setup, "start": start, "length": length, "above_db": above_db})
        return found

    def microphone_wind(self, key: Key) -> list[SourcePlan]:
        """One source if the place has wind on its microphone, and else none."""
        if not self.place or not (speed_m_s := self.place.get("wind_m_s")):
            return []
        (wind,) = self._placed([MicrophoneWind.name], [DIFFUSE], min(speed_m_s / _STRONGEST_WIND_M_S, 1.0), key)
        return [{**wind, "db_spl": round(wind_noise_db_spl(speed_m_s), 1)}]

    @property
    def _length(self) -> int:
        return len(self.clip.audio) + round(self.scene.tail_s * self.clip.sample_rate)

    def _defaults(self, name: str) -> type[NoiseClass]:
        return defaults_of(name, self.bank, self.scene.balance)

    def _spots(self, placements: Sequence[str], key: Key) -> Sequence[Spot | None]:
        if not (placements and self.space and self.place):
            return [None] * len(placements)
        # A space knows nothing of roads. It gives a spot for the lane to follow.
        for_lane = "ground" if is_outdoors(self.space, self.place) else DIFFUSE
        asked = [for_lane if placement == PASSING else placement for placement in placements]
        return self.space.place_sources(self.place, asked, key / "spot", self.clip.sample_rate)

    def _placed(self, names: Sequence[str], placements: Sequence[str], intensity: float, key: Key) -> list[SourcePlan]:
        sources: list[SourcePlan] = []
        spots = self._spots(placements, key)
        for index, (name, placement, spot) in enumerate(zip(names, placements, spots, strict=True)):
            usual, level = self._defaults(name), setting_for(name, self.scene.source_db_spl)
            speed_kmh = self._speed_kmh(PASSING in (placement, usual.placement), key / "speed" / index)
            by_setting = {"speed_kmh": speed_kmh / TOP_SPEED_KMH, "fan": FAN_INTENSITIES.get(self.scene.fan, 0.5)}
            strength = round(by_setting[usual.follows], 5) if usual.follows else intensity
            sound = self._sound(name, names[:index].count(name), strength, key)
            setup: SourceSetup = {"db_spl": None, "placement": placement, "spot": spot}
            if placement == WALKING and spot and "end_m" in spot:
                speed_m_s = draw(_WALKING_M_S, key / "speed" / index)
                path = spot if usual.placement == WALKING else _raised(spot, usual.placement, self.place)
                setup = {"db_spl": None, "speed_m_s": speed_m_s, "placement": placement, "spot": path}
            if placement == PASSING:
                setup["pass_by"], setup["spot"] = self._pass(spot, usual, speed_kmh, key / "pass" / index)
            if placement == PASSING or usual.follows == "speed_kmh":
                setup["speed_kmh"] = speed_kmh
            if name == Television.name and sound["origin"] == "speech":
                setup["programme"] = self._programme(key / name / index)
            if start_s := draw(setting_for(name, self.scene.start_s) or 0.0, key / "start" / index):
                if start_s * self.clip.sample_rate >= self._length:
                    raise ItemError(f"it ends before {name} would start at {start_s:g} s; add time with timing.tail_s")
                setup["start_s"] = start_s
            source: SourcePlan = {**sound, **setup}
            db_spl = self._typical_db_spl(source, strength) if level is None else draw(level, key / "level" / index)
            sources.append({**source, "db_spl": db_spl})
        return sources

    def _programme(self, key: Key) -> Programme:
        return plan_programme(self.bank, self._sound(MUSIC, 0, 0.5, key), self._length, self.clip.sample_rate, key)

    def _speed_kmh(self, passes: bool, key: Key) -> float:
        """Each passing vehicle has its own speed. The sounds of the talker's own car share one."""
        usual = pass_by.USUAL_SPEED_KMH if passes else car_settings.USUAL_SPEED_KMH
        asked = self.scene.speed_kmh
        return draw(usual if asked is None else asked, key if passes else self.voices.beside("speed"))

    def _pass(
        self, spot: Spot | None, usual: type[NoiseClass], speed_kmh: float, key: Key
    ) -> tuple[PassBy, Spot | None]:
        speech, rate = activity_of(self.clip), self.clip.sample_rate
        microphone_m = self.place["microphone_m"] if self.place and is_outdoors(self.space, self.place) else None
        if spot and (at_m := spot.get("position_m")) and usual.placement == PASSING:
            spot = {**spot, "position_m": [*at_m[:2], _TYRE_HEIGHT_M]}
        return plan_pass(spot, microphone_m, speed_kmh, (speech.start / rate, speech.end / rate), key)

    def _typical_db_spl(self, source: SourcePlan, intensity: float) -> float | None:
        usual = self._defaults(source["class"])
        if issubclass(usual, OctaveSound):
            return round(usual.dba(intensity) - self._a_weighting_db(source), 1)
        if usual.db_spl is None and self.scene.balance == TYPICAL:
            # The wind's level is set afterwards, from its speed.
            if (name := source["class"]) not in (UNLABELLED, MicrophoneWind.name):
                notice(f"{name} has no typical level, so it is as loud as a voice. Set scene.source_db_spl.{name}=DB.")
            return TALKER_DB_SPL
        return usual.db_spl and round(float(usual.db_spl + usual.storm_db * intensity), 1)

    def _a_weighting_db(self, source: SourcePlan) -> float:
        """What A-weighting adds to a source's level where that level holds: for a diffuse one, at the microphone."""
        speech, rate = activity_of(self.clip), self.clip.sample_rate
        response: Audio = np.ones(1, np.float32)
        if source["placement"] == DIFFUSE and self.space:
            response = np.asarray(self.space.responses(self.place, [source["spot"]], rate)[0], np.float32)
        sound = np.empty(len(response) - 1 + min(speech.end - speech.start, _MOST_METERED_S * rate), np.float32)
        play_sound(self.bank, source, sound, speech.start - len(response) + 1, rate)
        if not sound.any():
            raise ItemError(f"the {source['class']} source is silent while the talker speaks")
        return a_weighting_db(convolve_valid(sound, response), rate)

    def _sound(self, name: str, repeat: int, intensity: float, key: Key) -> SoundPlan:
        scene, clip = self.scene, self.clip
        # A class that is in the background and among the K must not have the same voices in both.
        is_shared = name in SPEECH_CLASSES and not (name in scene.background and name in scene.classes)
        key = self.voices if is_shared else key / "sound" / name
        length = self._length
        if is_spoken(name, self.bank, scene.talkers):
            voices = scene.babble_voices if name == Babble.name else 1
            return required(scene.talkers).plan(clip, name, voices, repeat, key, length)
        settings = (length, clip.sample_rate, intensity, scene.sound_version, scene.sound_pool)
        choose = functools.partial(plan_sound, self.bank, name, repeat, key, activity_of(clip), *settings)
        choice = (id(self.bank), name, repeat, key, *settings)
        sound = current_workspace().once(clip.audio, choice, choose)
        if (follows := self._defaults(name).follows) and sound["origin"] == "recording":
            notice(f"scene.{follows} changes the level of recorded {name}, and cannot change its sound.")
        if scene.intensity is not None and self._defaults(name).is_weather and "intensity" not in sound:
            notice(f"scene.intensity cannot change the sound of recorded {name}, only its level in a physical mix.")
        if scene.sound_pool and sound["origin"] == "recording":
            notice(f"scene.sound_pool does not apply to {name}, which is recorded.")
        if name == Babble.name and scene.babble_voices != USUAL_BABBLE_VOICES:
            notice("scene.babble_voices cannot change recorded babble. To make it of voices, set scene.talkers=.")
        return sound


def _raised(path: Spot, usual_placement: str, place: Place | None) -> Spot:
    """A walker's path at the height of its mouth, for a sound that is not the footsteps themselves."""
    ceiling_m = place["size_m"][2] if place and len(place.get("size_m", ())) == 3 else math.inf
    height_m = sum(HEIGHTS_M["ground"]) / 2 if usual_placement == "ground" else mouth_height_m(ceiling_m)
    start, end = ([*(point or ())[:2], height_m] for point in (path["position_m"], path["end_m"]))
    return {**path, "position_m": start, "end_m": end}
