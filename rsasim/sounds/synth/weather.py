"""The weather scene's sounds."""

from __future__ import annotations

import numpy as np

from rsasim.sounds.synth.canvas import Canvas, band, resonances

# The bending modes of a tube that is free at both ends, against its lowest.
_TUBE_MODES = np.array([1.0, 2.756, 5.404, 8.933])
_PENTATONIC_SEMITONES = np.array([0, 2, 4, 7, 9, 12])


def rain(c: Canvas) -> None:
    """The wash of far drops, under the patter of near ones whose sizes have a long tail."""
    whole = c.duration_s
    c.add(c.noise(whole, band(c.between(200, 600), c.between(2500, 6000), order=1)) * (1 + 0.08 * c.wander(whole, 1)))
    for centre_hz in (900, 2000, 4200):
        count = round(c.between(40, 200) * whole)
        drops = np.zeros_like(c.audio)
        drops[c.rng.integers(len(drops), size=count)] = c.rng.lognormal(0, 0.8, count)
        c.add(c.filtered(drops, resonances([centre_hz * c.between(0.8, 1.25)], q=1.5)), gain=c.between(0.3, 0.7))


def wind(c: Canvas) -> None:
    """Turbulence that swells with each gust, and a howl whose pitch follows the wind's speed."""
    whole = c.duration_s
    speed = np.exp(0.3 * c.wander(whole, c.between(0.4, 0.9)) + 0.06 * c.wander(whole, 4))
    c.add(c.noise(whole, band(40, c.between(200, 400), order=1)) * speed**1.5)
    c.add(c.noise(whole, band(300, c.between(900, 1800))) * speed**3, gain=0.3)
    howl_hz, strength = c.between(300, 650), c.between(0.2, 0.8)
    for ratio in (1.0, c.between(1.4, 1.9)):
        eddies = c.noise(whole, band(2, 35))
        c.add(c.tone(howl_hz * ratio * speed**0.7) * eddies * speed**2, gain=strength / ratio**2)


def thunder(c: Canvas) -> None:
    """A crack, then rumble that rolls as sound arrives from farther along the channel, losing its treble."""
    for at in c.onsets(4.0, 7.0):
        length = c.between(4.0, 6.5)
        roll = np.exp(0.55 * c.wander(length, 5) + 0.3 * c.wander(length, 22))
        for top_hz, attack_s, decay_s, gain in ((130, 0.25, 2.2, 1), (420, 0.06, 1.1, 0.7), (1800, 0.01, 0.35, 0.5)):
            layer = c.noise(length, band(30, top_hz * c.between(0.75, 1.3))) * c.strike(length, attack_s, decay_s)
            c.add(layer * roll, at, gain * c.between(0.6, 1))


def wind_chimes(c: Canvas) -> None:
    """Tuned tubes, struck in flurries."""
    pitches_hz = c.between(520, 1100) * 2 ** (_PENTATONIC_SEMITONES / 12)
    tubes = [c.ring(pitch * _TUBE_MODES, c.between(0.5, 0.9)) for pitch in pitches_hz]
    for at in c.onsets(0.7, 1.9):
        for _ in range(c.rng.integers(2, 6)):
            c.add(tubes[c.rng.integers(len(tubes))], at, c.between(0.2, 1))
            at += c.between(0.05, 0.35)


def microphone_wind(c: Canvas) -> None:
    """Eddies that buffet a bare microphone. Faster wind sheds them faster, so the rumble reaches higher."""
    speed = np.exp(0.3 * c.wander(c.duration_s, 1) + 0.15 * c.wander(c.duration_s, 6))
    c.add(c.noise(c.duration_s, band(20, 50 + 200 * c.intensity)) * speed**2)
