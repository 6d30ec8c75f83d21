"""The outdoors scene's sounds."""

from __future__ import annotations

import numpy as np

from rsasim.sounds.synth.canvas import Canvas, band

# The first three formants of five vowels in a child's voice.
_VOWELS_HZ = np.array([[1030, 1370, 3170], [690, 2600, 3570], [380, 3100, 3700], [680, 1060, 3180], [440, 1170, 3260]])


def children(c: Canvas) -> None:
    """Several high voices, near and far, in wordless syllables and shouts."""
    for _ in range(c.rng.integers(3, 6)):
        pitch, nearness = c.between(280, 430), c.between(0.3, 1)
        for at in c.onsets(1.3, 3.2):
            shouting = c.rng.random() < 0.3
            for _ in range(c.rng.integers(1, 3) if shouting else c.rng.integers(2, 6)):
                length = c.between(0.35, 0.7) if shouting else c.between(0.11, 0.26)
                melody = c.contour(length, c.rng.uniform(0.9, 1.2, 4) * [0.9, 1.05, 1, 0.85])
                vowel = _VOWELS_HZ[c.rng.integers(len(_VOWELS_HZ))]
                voice = c.call(pitch * (1.7 if shouting else 1) * melody, vowel, breath=0.15)
                c.add(voice * c.contour(length, [0, 0.9, 1, 0.8, 0.5, 0]), at, nearness * (1 if shouting else 0.55))
                at += length + c.between(0.01, 0.07)


def birds(c: Canvas) -> None:
    """A few birds, each repeating its own whistled syllables in phrases."""
    for _ in range(c.rng.integers(2, 4)):
        pitch, nearness = min(c.between(2400, 4800), 0.36 * c.sample_rate), c.between(0.35, 1)
        syllables = []
        for _ in range(3):
            length = c.between(0.04, 0.17)
            trill = 1 + c.between(0.005, 0.06) * np.sin(2 * np.pi * c.between(30, 110) * c.time(length))
            whistle = c.tone(pitch * c.contour(length, c.rng.uniform(0.72, 1.3, 3)) * trill)
            syllables.append(whistle * c.contour(length, [0, 0.8, 1, 0.6, 0]))
        for at in c.onsets(1.2, 2.8):
            for index in c.rng.integers(len(syllables), size=2):
                gap_s = len(syllables[index]) / c.sample_rate + c.between(0.02, 0.1)
                for _ in range(c.rng.integers(1, 6)):
                    c.add(syllables[index], at, nearness * c.between(0.7, 1))
                    at += gap_s


def stream(c: Canvas) -> None:
    """Hundreds of bubbles a second over the rush of the water."""
    lowest_hz = c.between(300, 520)
    bubbles = [c.bubble(c.between(lowest_hz, 10 * lowest_hz)) for _ in range(120)]
    count = round(c.between(200, 450) * c.duration_s)
    times_s, gains = c.rng.uniform(0, c.duration_s, count).tolist(), c.rng.lognormal(-1, 0.7, count).tolist()
    for index, at, gain in zip(c.rng.integers(len(bubbles), size=count), times_s, gains, strict=True):
        c.add(bubbles[index], at, gain)
    rush = c.noise(c.duration_s, band(400, 3500, order=1)) * (1 + 0.2 * c.wander(c.duration_s, 12))
    c.add(rush, gain=c.between(0.08, 0.2))


def footsteps(c: Canvas) -> None:
    """Heel, then toe, at a walking pace, on ground between hard paving and gravel."""
    pace_s, grit, knock_hz = c.between(0.45, 0.68), c.between(0.05, 0.5), c.between(500, 1400)
    for step, at in enumerate(c.onsets(0.96 * pace_s, 1.04 * pace_s)):
        weight = (1 if step % 2 else 0.8) * c.between(0.75, 1)
        for delay_s, force in ((0.0, weight), (c.between(0.07, 0.12), 0.5 * weight)):
            c.add(c.burst(band(50, 220), 0.002, 0.025), at + delay_s, force)
            c.add(c.burst(band(200, knock_hz, order=1), 0.0005, 0.012), at + delay_s, 0.8 * force)
            crunch = c.burst(band(900, 5000, order=1), 0.01, 0.04)
            c.add(crunch * c.rng.lognormal(-0.5, 0.8, len(crunch)), at + delay_s, grit * force)
