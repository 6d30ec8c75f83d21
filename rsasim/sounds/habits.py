"""Where each class of sound usually is, and how loud."""

from __future__ import annotations

from typing import NamedTuple

BABBLE, COMPETING_TALKER = "babble", "competing_talker"
SPEECH_CLASSES = (BABBLE, COMPETING_TALKER)
"""The classes that are made of other people's speech."""

PHYSICAL = "physical"
"""The mode of a mix in which these levels count."""

TALKER_DB_SPL = 62.0
"""A normal voice, 1 m in front."""

INTENSITIES = {"drizzle": 0.0, "light": 0.25, "moderate": 0.5, "heavy": 0.75, "storm": 1.0}
USUAL_INTENSITY = (0.2, 0.9)


class Habit(NamedTuple):
    """A class's usual placement and level.

    Attributes:
        db_spl: The unweighted equivalent level, pauses included: 1 m away, or at the microphone if it is diffuse.
            These are round figures of the right order, and no measurements.
        storm_db: For weather, how much louder it is at intensity 1 than at 0.
    """

    placement: str = "anywhere"
    db_spl: float | None = None
    storm_db: float = 0.0


HABITS = {
    "cow": Habit("ground", 80),
    "dog": Habit("ground", 85),
    "chicken": Habit("ground", 65),
    "sheep": Habit("ground", 75),
    "rain": Habit("diffuse", 40, 30),
    "wind": Habit("diffuse", 45, 30),
    "thunder": Habit("diffuse", 50, 35),
    "wind_chimes": Habit("wall", 55, 20),
    "clock": Habit("wall", 30),
    "cough": Habit("seat", 68),
    "keyboard": Habit("desk", 50),
    "drinking": Habit("seat", 42),
    "children": Habit("anywhere", 75),
    "birds": Habit("overhead", 68),
    "stream": Habit("diffuse", 55),
    "footsteps": Habit("walking", 55),
    BABBLE: Habit("diffuse", 55),
    COMPETING_TALKER: Habit("seat", TALKER_DB_SPL),
}
