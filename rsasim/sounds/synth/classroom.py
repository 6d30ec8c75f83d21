"""The classroom scene's sounds."""

from __future__ import annotations

import numpy as np

from rsasim.sounds.synth.canvas import Canvas, band, resonances


def clock(c: Canvas) -> None:
    """An escapement: two alternating clicks at a steady beat, each ringing the case."""
    beats = 2 * max(1, round(c.duration_s / c.between(0.4, 1.0) / 2))
    modes_hz = np.sort([c.between(900, 2000), *(c.between(1500, 6000) for _ in range(5))])
    clicks = [(c.ring(modes_hz * scale, c.between(0.008, 0.025)), scale) for scale in (1.0, c.between(0.78, 0.92))]
    rebound_s = c.between(0.008, 0.025)
    for beat in range(beats):
        click, scale = clicks[beat % 2]
        at = beat * c.duration_s / beats
        c.add(click, at, scale * c.between(0.9, 1))
        c.add(click, at + rebound_s, 0.3)
        c.add(c.burst(band(700, 6000, order=1), 0.0003, 0.008), at, 0.4 * scale)


def cough(c: Canvas) -> None:
    """Fits of coughs, each a burst of air, a breathy stretch and a short voiced end."""
    pitch, formants = c.between(140, 300), c.between(0.85, 1.2) * np.array([480, 1450, 2500, 3600])
    for at in c.onsets(1.7, 3.2):
        for count in range(c.rng.integers(2, 5)):
            gain = 0.85**count * c.between(0.7, 1)
            c.add(c.burst(band(120, 1400, order=1), 0.004, 0.03), at, 1.3 * gain)
            c.add(c.burst(resonances(formants, q=3, fall=0.8), 0.012, c.between(0.06, 0.09)), at, gain)
            length = c.between(0.06, 0.11)
            voice = c.call(pitch * c.contour(length, [1.25, 1, 0.75]), formants, breath=0.6, jitter=0.05)
            c.add(voice * c.contour(length, [0, 1, 0.5, 0]), at + c.between(0.12, 0.18), 0.45 * gain)
            at += c.between(0.28, 0.42)


def keyboard(c: Canvas) -> None:
    """Words typed in bursts. Each key clicks going down and again coming up, and the space bar thuds."""
    body_hz = c.between(0.8, 1.25) * np.array([2300, 3800, 1100, 450])
    keys = [
        c.burst(resonances(body_hz * c.rng.uniform(0.8, 1.25, 4), q=3, fall=0.85), 0.0003, c.between(0.004, 0.009))
        for _ in range(16)
    ]
    space_bar = c.burst(resonances(0.45 * body_hz, q=3, fall=1), 0.0005, 0.016)
    pace_s, at = c.between(0.1, 0.18), 0.0
    while at < c.duration_s:
        for key in [*(keys[index] for index in c.rng.integers(len(keys), size=c.rng.integers(2, 9))), space_bar]:
            force = c.between(0.4, 1)
            c.add(key, at, force)
            c.add(keys[c.rng.integers(len(keys))], at + c.between(0.05, 0.1), 0.4 * force)
            at += pace_s * c.between(0.55, 1.6)
        at += c.between(0.03, 0.5)


def drinking(c: Canvas) -> None:
    """A slurp of air and bubbles, then gulps."""
    for at in c.onsets(2.0, 3.4):
        length = c.between(0.35, 0.7)
        flutter = np.exp(0.7 * c.wander(length, 70)) * c.contour(length, [0, 0.7, 1, 0.9, 0])
        c.add(c.noise(length, resonances([c.between(1100, 1900), 3000], q=4)) * flutter, at, 0.15)
        for _ in range(round(60 * length)):
            c.add(c.bubble(c.between(800, 3200)), at + c.rng.uniform(0, length), c.between(0.1, 0.5))
        at += length
        for _ in range(c.rng.integers(1, 4)):
            at += c.between(0.3, 0.55)
            c.add(c.burst(band(1200, 3500), 0.0005, 0.004), at, 0.25)
            c.add(c.burst(band(90, 320), 0.008, 0.03), at + 0.02, 0.4)
            for _ in range(3):
                c.add(c.bubble(c.between(220, 650)), at + c.between(0.02, 0.14), c.between(0.4, 1))
