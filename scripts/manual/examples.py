"""What the gallery plays: one example for each choice that the registries and conf/ offer."""

from __future__ import annotations

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

import rsasim as rs
from rsasim.core.config_groups import NONE, config_groups
from rsasim.core.presets import ConfigSource
from rsasim.core.settings import summary_of
from rsasim.io.downloads import cache_folder
from rsasim.io.resources import ASSETS, CONF
from rsasim.io.save_audio import save_audio
from rsasim.sounds.sound import choosable_classes
from rsasim.speech.tts.accents import PROFILES
from scripts.manual.weights import provide_deepfilternet, provide_kokoro

# This sentence has a number and a name, so every way to silence a word applies to it.
SENTENCE = "id=sentence-04"
_MANDARIN = ("data=assets/prompts/prompts_zh.jsonl", "id=zh-02", "voice=kokoro")

# The settings that an example has before its part is added, and those that come with the part.
# A key is a whole group or one choice. A part that needs settings and has none here fails the build.
_BEFORE = {
    "accent": ("voice=piper",),
    "lombard=auto": ("scene=weather", "mix.mode=physical"),
    "timing": ("scene=kitchen",),
    "microphone": ("scene=cafe", "mix.mode=physical"),
    "enhance": ("scene=outdoors", "mix.snr_db=5"),
    "channel=overdrive": ("scene=weather", "mix.snr_db=-15"),
}
_WITH = {
    "scene": ("scene.k=4",),
    "scene=car": ("scene.speed_kmh=110", "scene.indicator=on", "mix.snr_db=-10"),
    "scene=living_room": ("scene.k=0",),
    "scene=street": ("scene.k=1",),
    "scene=custom": ("scene.classes=[dog,rain]",),
    "space=field": ("space.distance_m=10", "space.echoes=2"),
    "space=measured": ("space.path=my_responses",),
    "microphone=measured": ("microphone.path=my_microphone.csv",),
    "accent": ("accent.strength=1",),
    "lombard=fixed": ("lombard.effort_db=12",),
    "prosody=custom": ("prosody.speed=1.2",),
    "disfluency=custom": ("disfluency.kinds=[filler,stutter]", "disfluency.rate=0.3"),
    "silence=words": ("silence.words=[train]", "silence.fill=beep"),
    "timing": ("timing.lead_s=1", "timing.pause_s=1.5", "timing.tail_s=1"),
    "session": ("session.minutes=0.25",),
    "cue": ("cue.path=assets/speech", "cue.duration_s=2"),
}
# Settings of a scene that are worth hearing. Each has its sentence, and the settings before and with it.
_SETTINGS = {
    "windows": ("A car's windows are opened.", ("scene=car", "mix.mode=physical"), "scene.windows=open"),
    "drift": ("The level of the noise drifts up and down.", ("scene=kitchen",), "scene.drift_db=10"),
    "bursts": ("Short, loud events come at random times.", ("scene=office",), "scene.bursts_per_minute=30"),
}
# It stands for the reader's own code, so there is nothing to play.
_LEFT_OUT = ("enhance=python",)


class Example(NamedTuple):
    """One part to be heard. ``before`` and ``after`` are settings of ``rsasim preview``."""

    group: str
    name: str
    summary: str
    before: tuple[str, ...]
    after: tuple[str, ...]


def examples() -> Iterator[Example]:
    """Every everyday situation, every choice of every stage, some settings of a scene, and every sound."""
    for block in yaml.safe_load((CONF / "recipe" / "everyday.yaml").read_text("utf-8")):
        after = (SENTENCE, "recipe=everyday", f"series={block['series']}")
        yield Example("everyday", block["series"], f"The talker is {block['situation']}.", (SENTENCE,), after)
    for group in config_groups().values():
        for name, summary in group.choices(ConfigSource()).items() if group.chooser() else ():
            choice = f"{group.name}={name}"
            if name != NONE and choice not in _LEFT_OUT:
                before = _MANDARIN if _is_mandarin(choice) else (SENTENCE, *_found(_BEFORE, choice))
                yield Example(group.name, name, summary, before, (*before, choice, *_found(_WITH, choice)))
    for name, (summary, before, setting) in _SETTINGS.items():
        yield Example("scene", name, summary, (SENTENCE, *before), (SENTENCE, *before, setting))
    for name, kind in choosable_classes().items():
        after = (SENTENCE, "scene=custom", f"scene.classes=[{name}]", "scene.k=1", "mix.snr_db=0")
        yield Example("sound", name, summary_of(kind), (SENTENCE,), after)


@contextlib.contextmanager
def in_folder_of_inputs() -> Iterator[None]:
    """Work in a temporary folder that has the files which the examples name."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        provide_deepfilternet()
        provide_kokoro(cache_folder() / "models")
        shutil.copytree(ASSETS, "assets")
        # No recorded response is bundled, so a simulated hall stands in for one. The page says so.
        hall = rendered((SENTENCE, "space=room", "space.size_m=[18,12,6]", "space.rt60_s=1.4"))
        Path("my_responses").mkdir()
        save_audio("my_responses/hall.wav", hall.stems["rir"], hall.sample_rate, float32=True)
        Path("my_microphone.csv").write_text("hz,db\n100,-30\n400,-6\n1000,0\n3000,8\n8000,-20\n")
        yield


@functools.cache
def rendered(words: tuple[str, ...]) -> rs.Clip:
    """The clip that ``rsasim preview`` makes with these settings."""
    settings = dict(word.split("=", 1) for word in words)
    clips, wanted = rs.load(settings.pop("data", None)), settings.pop("id")
    pipeline = rs.load_pipeline(settings.pop("recipe", NONE), *(f"{key}={value}" for key, value in settings.items()))
    return rs.wrap(clips, pipeline)[clips.ids.index(wanted)]


def _found(table: dict[str, tuple[str, ...]], choice: str) -> tuple[str, ...]:
    return table.get(choice, table.get(choice.partition("=")[0], ()))


def _is_mandarin(choice: str) -> bool:
    group, _, name = choice.partition("=")
    return group == "accent" and (PROFILES / f"{name}.yaml").is_file() and rs.Accent(name).profile.language == "zh"
