"""Stationary noise with a power-law spectrum."""

from __future__ import annotations

from rsasim.sounds.synth.canvas import Canvas

# Without a lowest frequency, most of brown noise's power would be infrasound, and its SNR would mean little.
_LOWEST_HZ = 20.0


def white(canvas: Canvas) -> None:
    """Equal power at every frequency."""
    canvas.add(canvas.rng.standard_normal(len(canvas.audio)))


def pink(canvas: Canvas) -> None:
    """Falling 3 dB an octave."""
    canvas.add(canvas.noise(canvas.duration_s, lambda f: (f >= _LOWEST_HZ) * f**-0.5))


def brown(canvas: Canvas) -> None:
    """Falling 6 dB an octave."""
    canvas.add(canvas.noise(canvas.duration_s, lambda f: (f >= _LOWEST_HZ) / f))
