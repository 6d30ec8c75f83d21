"""Stationary noise with a power-law spectrum."""

from __future__ import annotations

from rsasim.sounds.synth.canvas import Canvas
from rsasim.sounds.synth.spectra import frequencies, shaped_noise, unit

# Without a lowest frequency, most of brown noise's power would be infrasound, and its SNR would mean little.
_LOWEST_HZ = 20.0


def white(c: Canvas) -> None:
    """Equal power at every frequency."""
    c.add(c.rng.standard_normal(len(c.audio)))


def pink(c: Canvas) -> None:
    """Falling 3 dB an octave."""
    _power_law(c, -0.5)


def brown(c: Canvas) -> None:
    """Falling 6 dB an octave."""
    _power_law(c, -1.0)


def _power_law(c: Canvas, exponent: float) -> None:
    f = frequencies(c, len(c.audio))
    c.add(shaped_noise(c, unit((f >= _LOWEST_HZ) * f**exponent), len(c.audio), 1)[0])
