"""The pastoral scene's sounds. Each seed is one animal, with its own pitch and vocal tract."""

from __future__ import annotations

import numpy as np

from rsasim.sounds.synth.canvas import Canvas, band


def cow(c: Canvas) -> None:
    """Long low calls that start with the mouth closed and then open."""
    pitch, tract = c.between(95, 165), c.between(0.85, 1.15)
    for at in c.onsets(2.2, 4.0):
        length = c.between(1.1, 2.0)
        contour = pitch * c.between(0.92, 1.08) * c.contour(length, [0.7, 0.88, 1.05, 1.12, 1.1, 1.05, 0.75])
        voice = c.call(contour, tract * np.array([380, 760, 1250, 1900, 2600]), breath=0.12)
        opening = c.contour(length, [0, 0.15, 0.9, 1, 0.9, 0.5, 0.1])
        sound = opening * voice + 0.6 * (1 - opening) * c.filtered(voice, band(70, 320))
        c.add(sound * c.contour(length, [0, 0.7, 0.9, 1, 1, 1, 0.9, 0.6, 0]), at, c.between(0.6, 1))


def dog(c: Canvas) -> None:
    """Bouts of short, rough barks."""
    size = c.between(0.75, 1.4)
    for bout in c.onsets(1.3, 2.8):
        gap = c.between(0.26, 0.42)
        for bark in range(c.rng.integers(1, 5)):
            length = c.between(0.15, 0.24)
            contour = 440 / size * c.between(0.92, 1.08) * c.contour(length, [0.7, 1.1, 1.05, 0.85, 0.6])
            voice = c.call(contour, np.array([620, 1150, 1900, 2900]) / size**0.5, breath=0.55, jitter=0.04)
            envelope = c.contour(length, [0, 0.9, 1, 0.75, 0.4, 0.18, 0.06, 0])
            c.add(voice * envelope, bout + bark * gap * c.between(0.95, 1.05), c.between(0.6, 1))


def chicken(c: Canvas) -> None:
    """Runs of clucks, some ending in a long squawk."""
    pitch, formants = c.between(300, 430), c.between(0.9, 1.15) * np.array([750, 1400, 2500, 3500])
    for at in c.onsets(1.9, 3.0):
        for _ in range(c.rng.integers(3, 8)):
            length = c.between(0.06, 0.11)
            contour = pitch * c.between(0.9, 1.15) * c.contour(length, [0.85, 1.15, 1.05, 0.8])
            cluck = c.call(contour, formants, breath=0.3, jitter=0.03) * c.contour(length, [0, 1, 0.8, 0.3, 0])
            c.add(cluck, at, c.between(0.35, 0.7))
            at += c.between(0.16, 0.3)
        if c.rng.random() < 0.6:
            length = c.between(0.3, 0.55)
            contour = pitch * c.contour(length, [1.2, 2.0, 2.1, 2.1, 2.05, 1.9, 1.5])
            squawk = c.call(contour, 1.25 * formants, breath=0.25, jitter=0.025)
            c.add(squawk * c.contour(length, [0, 0.9, 1, 1, 0.9, 0.7, 0]), at)


def sheep(c: Canvas) -> None:
    """Bleats: an open vowel whose pitch and level quaver."""
    pitch, formants = c.between(190, 360), c.between(0.9, 1.15) * np.array([820, 1600, 2500, 3500])
    for at in c.onsets(1.4, 3.0):
        length = c.between(0.6, 1.2)
        quaver = c.tone(c.between(8, 13) * (1 + 0.12 * c.wander(length, 6)))
        contour = pitch * c.between(0.93, 1.07) * c.contour(length, [0.85, 1.03, 1.03, 1, 0.97, 0.88])
        voice = c.call(contour * (1 + 0.045 * quaver), formants, breath=0.25, jitter=0.02)
        envelope = c.contour(length, [0, 0.9, 1, 1, 0.9, 0.8, 0.7, 0.4, 0]) * (1 + 0.5 * quaver)
        c.add(voice * envelope, at, c.between(0.6, 1))
