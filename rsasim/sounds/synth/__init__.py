"""Seeded synthesizers, one for each built-in class of noise."""

from __future__ import annotations

from collections.abc import Callable

from rsasim.audio import Audio
from rsasim.keys import Key
from rsasim.sounds.synth import animals, classroom, colours, outdoors, weather
from rsasim.sounds.synth.canvas import Canvas

SCENE_SOUNDS: dict[str, Callable[[Canvas], None]] = {
    "cow": animals.cow,
    "dog": animals.dog,
    "chicken": animals.chicken,
    "sheep": animals.sheep,
    "rain": weather.rain,
    "wind": weather.wind,
    "thunder": weather.thunder,
    "wind_chimes": weather.wind_chimes,
    "clock": classroom.clock,
    "cough": classroom.cough,
    "keyboard": classroom.keyboard,
    "drinking": classroom.drinking,
    "children": outdoors.children,
    "birds": outdoors.birds,
    "stream": outdoors.stream,
    "footsteps": outdoors.footsteps,
}
SYNTHESIZERS = {**SCENE_SOUNDS, "white": colours.white, "pink": colours.pink, "brown": colours.brown}


def synthesize(name: str, seed: int, length: int, sample_rate: int) -> Audio:
    """``length`` samples of a built-in class, at no particular level."""
    canvas = Canvas(Key("synthesizer", name, seed).rng(), length, sample_rate)
    SYNTHESIZERS[name](canvas)
    return canvas.audio
