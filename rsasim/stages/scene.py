"""The scene stage: a talker and K noise sources, each heard from its own spot in a space."""

from __future__ import annotations

import collections
import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np

from rsasim.acoustics.field import Field
from rsasim.acoustics.measured import Measured
from rsasim.acoustics.room import Room
from rsasim.acoustics.space import Space
from rsasim.audio import Audio
from rsasim.clip import INTACT, Clip, activity_of
from rsasim.dsp.convolution import convolve_valid
from rsasim.dsp.mixing import power
from rsasim.errors import ConfigError, ItemError, suggest
from rsasim.files import Json
from rsasim.keys import Key
from rsasim.notices import notice
from rsasim.pipeline import Stage
from rsasim.settings import PathLike, bounds, choice, drawn_integer, number, title
from rsasim.sounds.bank import NoiseBank, class_name
from rsasim.sounds.sources import plan_sound, play_sound
from rsasim.sounds.synth import SCENE_SOUNDS, SYNTHESIZERS
from rsasim.stages.presets import construct, preset_settings
from rsasim.workspace import current_workspace

MAX_SOURCES = 64
SPACES: dict[str, type[Space]] = {"room": Room, "field": Field, "measured": Measured}
_BATCH_SAMPLES = 1 << 21
_HELD_BYTES = 128 << 20


class _OnDemand(Mapping[str, Audio]):
    """Stems that are rendered each time they are read, so that a long clip never holds more than one."""

    def __init__(self, sources: Mapping[str, Json], render: Callable[[Json], Audio]) -> None:
        self._sources, self._render = sources, render

    def __getitem__(self, name: str) -> Audio:
        return self._render(self._sources[name])

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scene(Stage):
    """Put the talker and ``k`` noise sources in a space. `Mix` then sets the level of the noise and adds it.

    Every source emits the same power while the talker speaks, so a nearer one is louder. The sources for ``k + 1``
    are those for ``k`` and one more.

    Attributes:
        name: What conditions are named after.
        classes: The kinds of noise, each used once before any repeats; ``"any"`` for all that the bank has.
        k: How many sources sound at once, or a range.
        space: A `Room`, `Field` or `Measured`; None for none.
        noise: A folder of recordings. A class that it lacks, or every class if it is None, is synthesized.
        tail_s: Time added at the end, in which the last word dies away.
    """

    renderer: ClassVar[str] = "scene/1"
    needs: ClassVar[tuple[str, ...]] = ("mix",)

    name: str = "custom"
    classes: Sequence[str] | str = "any"
    k: int | tuple[int, int] = 2
    space: Space | str | None = None
    noise: NoiseBank | PathLike | None = None
    tail_s: float = 0.0

    def __post_init__(self) -> None:
        title("A scene's name", self.name)
        object.__setattr__(self, "k", drawn_integer("scene.k", self.k, 0, MAX_SOURCES))
        object.__setattr__(self, "tail_s", number("scene.tail_s", self.tail_s, 0, 30))
        object.__setattr__(self, "space", as_space(self.space))
        if self.noise is not None and not isinstance(self.noise, NoiseBank):
            object.__setattr__(self, "noise", NoiseBank.open(self.noise))
        if self.classes != "any":
            object.__setattr__(self, "classes", self._known_classes())

    @classmethod
    def preset(cls, name: str, **settings: Any) -> Scene:
        """A built-in scene, such as ``classroom``, with any of its settings changed."""
        return construct(cls, "scene", {"name": name, **preset_settings("scene", name), **settings})

    def plan(self, clip: Clip, key: Key) -> Json:
        count = self.k if isinstance(self.k, int) else int((key / "k").rng().integers(self.k[0], self.k[1] + 1))
        # Ordered by a key each, so that the order in which the classes were listed does not matter.
        classes = sorted(self._pool(), key=lambda name: (key / "class" / name).seed())
        if self._bank is not None and count:
            _explain_origins(self._bank, self._pool(), self.classes)
        speech, rate = activity_of(clip), clip.sample_rate
        sources = []
        for index in range(count):
            repeat, name = index // len(classes), classes[index % len(classes)]
            sources.append(plan_sound(self._bank, name, repeat, key / "sound" / name, speech, len(clip.audio), rate))
        place = None
        spots: Sequence[Json | None] = [None] * count
        if isinstance(self.space, Space):
            place = self.space.plan(key / "space", rate)
            spots = self.space.place_sources(place, count, key / "spot", rate)
        sources = [{**source, "spot": spot} for source, spot in zip(sources, spots, strict=True)]
        return {"space": place, "sources": sources, "tail_s": self.tail_s}

    def render(self, clip: Clip, plan: Json) -> tuple[Clip, Json]:
        workspace = current_workspace()
        # Source None is the talker. The dry clip is kept with each result, so that its id cannot be reused.
        is_large = clip.audio.nbytes * len(plan["sources"]) > _HELD_BYTES
        sources = [None] if is_large else [None, *plan["sources"]]
        keys = [(id(clip), json.dumps([plan["space"], plan["tail_s"], source])) for source in sources]
        heard: list[Any] = [workspace.recall(key) for key in keys]
        missing = [index for index, found in enumerate(heard) if found is None]
        results = self._hear(clip, plan, [sources[index] for index in missing]) if missing else []
        for index, (audio, response) in zip(missing, results, strict=True):
            measured = self._measure(plan["space"], response, clip.sample_rate) if index == 0 else None
            heard[index] = (audio, response, measured, clip)
            workspace.keep(keys[index], heard[index], audio.nbytes)
        speech, response, measured, _ = heard[0]
        stems: MutableMapping[str, Audio] = {f"source/{index}": found[0] for index, found in enumerate(heard[1:])}
        stems["speech"] = speech
        if response is not None:
            stems["rir"] = response
        if INTACT in clip.stems:
            stems[INTACT] = self._hear(dataclasses.replace(clip, audio=clip.stems[INTACT]), plan, [None])[0][0]
        if is_large:
            later = {f"source/{index}": source for index, source in enumerate(plan["sources"])}
            on_demand = _OnDemand(later, lambda source: self._hear(clip, plan, [source])[0][0])
            stems = collections.ChainMap(stems, cast(dict[str, Audio], on_demand))
        return dataclasses.replace(clip, audio=speech, stems=stems), {"k": len(plan["sources"]), **measured}

    def describe(self) -> Json:
        return {
            "name": self.name,
            "classes": self.classes if isinstance(self.classes, str) else sorted(self.classes),
            "k": self.k,
            "space": self.space.describe() if isinstance(self.space, Space) else None,
            "noise": self._bank.describe(self._pool()) if self._bank else None,
            "tail_s": self.tail_s,
        }

    @property
    def _bank(self) -> NoiseBank | None:
        return self.noise if isinstance(self.noise, NoiseBank) else None

    def _pool(self) -> Sequence[str]:
        if self._bank is not None and (self._bank.is_flat or self.classes == "any"):
            return list(self._bank.classes)
        return list(SCENE_SOUNDS) if self.classes == "any" else self.classes

    def _known_classes(self) -> tuple[str, ...]:
        labels = [self.classes] if isinstance(self.classes, str) else self.classes
        if not isinstance(labels, Sequence) or not all(isinstance(label, (str, int)) for label in labels):
            raise ConfigError(f"scene.classes must be any, or a list such as [rain,wind], not {self.classes!r}.")
        if not labels and bounds(self.k)[1]:
            raise ConfigError("scene.classes is empty, so there is no noise to draw. Name a class, or set scene.k=0.")
        known = list(dict.fromkeys([*SYNTHESIZERS, *(self._bank.classes if self._bank else ())]))
        names = tuple(dict.fromkeys(class_name(str(label)) for label in labels))
        for name in names:
            if name not in known:
                where = f"in noise={self._bank.library.path}" if self._bank else "in a noise= folder"
                raise ConfigError(f"The class {name} is neither built in nor {where}. {suggest(name, known)}")
        return names

    def _measure(self, place: Json | None, response: Audio | None, sample_rate: int) -> Json:
        if not isinstance(self.space, Space) or place is None or response is None:
            return {"rt60_s": None, "rir_lead": None}
        rt60_s = self.space.measure(place, response, sample_rate)
        return {"rt60_s": rt60_s and round(rt60_s, 4), "rir_lead": self.space.lead(place, sample_rate)}

    def _hear(self, clip: Clip, plan: Json, sources: Sequence[Json | None]) -> list[tuple[Audio, Audio | None]]:
        """Each source as it reaches the microphone, with the response that it came through."""
        rate, place = clip.sample_rate, plan["space"]
        length = len(clip.audio) + round(plan["tail_s"] * rate)
        if not isinstance(self.space, Space):
            return [(self._emit(clip, source, np.empty(length, np.float32), 0), None) for source in sources]
        responses = self.space.responses(
            place, [source["spot"] if source else place["talker"] for source in sources], rate
        )
        lead = self.space.lead(place, rate)
        backend = current_workspace().backend
        heard: dict[int, Audio] = {}
        # Padding responses to one length would change a source's rounding with the company that it is rendered in.
        for taps in {len(response) for response in responses}:
            alike = [index for index, response in enumerate(responses) if len(response) == taps]
            step = max(1, _BATCH_SAMPLES // (length + taps))
            for batch in (alike[first : first + step] for first in range(0, len(alike), step)):
                signals = np.empty((len(batch), taps - 1 + length), np.float32)
                for signal, index in zip(signals, batch, strict=True):
                    self._emit(clip, sources[index], signal, taps - 1 - (0 if sources[index] else lead))
                stacked = np.stack([responses[index] for index in batch])
                with backend.repeatable():
                    wet = backend.numpy(convolve_valid(backend.array(signals), backend.array(stacked)))
                heard.update(zip(batch, wet, strict=True))
        return [(heard[index], response) for index, response in enumerate(responses)]

    def _emit(self, clip: Clip, source: Json | None, out: Audio, past: int) -> Audio:
        """Fill ``out`` with what a source emits, starting ``past`` samples before the clip does."""
        if source is None:
            out[:past] = 0
            out[past : past + len(clip.audio)] = clip.audio
            out[past + len(clip.audio) :] = 0
            return out
        play_sound(self._bank, source, out, -past, clip.sample_rate)
        speech = activity_of(clip)
        level = float(power(out[past + speech.start : past + speech.end]))
        if level == 0:
            raise ItemError(f"the {source['class']} source is silent while the talker speaks")
        out *= level**-0.5
        return out


def as_space(value: object) -> Space | None:
    """A space, or the default one of a kind."""
    if value is None or isinstance(value, Space):
        return value
    if value == "measured":
        raise ConfigError('A measured space needs its folder of impulse responses. Write space=Measured("rirs").')
    kind = choice("space", value, ["none", "room", "field"])
    return None if kind == "none" else SPACES[kind]()


def _explain_origins(bank: NoiseBank, pool: Sequence[str], asked: Sequence[str] | str) -> None:
    """Say where the noise will come from, if that is not what the settings seem to say."""
    path = bank.library.path
    lacking = sorted(set(pool) - bank.classes.keys())
    if bank.is_flat and asked != "any":
        notice(f"noise={path} has no classes, so every scene draws from all of it.")
    elif len(lacking) == len(pool):
        notice(
            f"noise={path} has none of {', '.join(lacking)}, so all of these are synthesized. "
            f"To use its own classes ({', '.join(bank.classes)}), set scene.classes=any."
        )
    else:
        for name in lacking:
            notice(f"noise={path} has no {name}, so that class is synthesized.")
