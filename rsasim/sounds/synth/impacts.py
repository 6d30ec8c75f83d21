"""Short sounds, made many at a time: knocks on solid bodies, grains, bubbles, and modes that ring on."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.fft

from rsasim.dsp.filters import decaying_sums
from rsasim.sounds.synth.canvas import Canvas, Chance, Signal
from rsasim.sounds.synth.spectra import frequencies, shaped_noise, unit

_DECAYS = 6
_BLOCK_S = 0.008


def knocks(
    c: Canvas, chance: Chance, count: int, shape: Callable[[Signal], Signal], decay_s: float, attack_s: float = 0.0002
) -> Signal:
    """Rows with the responses of bodies whose modes are too many to tell apart: shaped noise that dies away.

    A fifth of the amplitude dies three times more slowly, as the least damped modes do.
    """
    size = scipy.fft.next_fast_len(c.samples(attack_s + 2 * _DECAYS * decay_s), real=True)
    t = np.arange(size, dtype=np.float32) / c.sample_rate
    envelope = -np.expm1(-t / attack_s) * (np.exp(-t / decay_s) + 0.2 * np.exp(-t / (3 * decay_s)) * (1 - t / t[-1]))
    return np.asarray(shaped_noise(chance, unit(shape(frequencies(c, size))), size, count) * envelope)


def sine(cycles: Signal) -> Signal:
    """The sine of a phase in cycles, wrapped first so that single precision is enough."""
    return np.asarray(np.sin(2 * np.pi * (cycles - np.floor(cycles)).astype(np.float32, copy=False)))


def passable(c: Canvas, pitch_hz: Signal) -> Signal:
    """A gain that fades a tone out before it would alias."""
    return np.asarray(np.clip(24 - 50 / c.sample_rate * pitch_hz, 0, 1))


def bubbles(c: Canvas, at_s: Signal, pitch_hz: Signal, gains: Signal, *, rise: float = 0.1) -> None:
    """Add Minnaert resonances of air in water. Smaller bubbles ring higher and shorter, and all rise in pitch.

    The damping and the rise are those of van den Doel's model of liquid sounds.
    """
    damping = 0.043 * pitch_hz + 0.0014 * pitch_hz**1.5
    rises = rise * c.several(0.3, 1.5, len(at_s))
    octaves = np.floor(np.log2(damping))
    for octave in np.unique(octaves).tolist():
        chosen = octaves == octave
        t = c.time(4.5 / 2**octave)
        age, pitch, slope = damping[chosen, None] * t, pitch_hz[chosen, None], rises[chosen, None]
        sounds = np.sin(2 * np.pi * pitch * t * (1 + slope / 2 * age)) * np.exp(-age)
        # Judged where the bubble has fallen by 40 dB.
        audible = passable(c, pitch * (1 + 4.6 * slope))[:, 0]
        c.add_each(sounds * np.minimum(1, t * 2**octave * 12), at_s[chosen], gains[chosen] * audible)


def ring(c: Canvas, modes_hz: Signal, decays_s: Signal, at_s: Signal, amplitudes: Signal) -> None:
    """Add modes that ring for seconds, struck at some times with an amplitude for each strike and mode.

    Each mode is one complex number a block, so the cost does not grow with the number of strikes.
    """
    kept = modes_hz < 0.48 * c.sample_rate
    poles = (2j * np.pi * modes_hz[kept].astype(float) - 1 / decays_s[kept]) / c.sample_rate
    block, length = c.samples(_BLOCK_S), len(c.audio)
    struck = (at_s * c.sample_rate % length).astype(np.intp) // block
    states = np.zeros((-(-length // block), len(poles)), complex)
    np.add.at(states, struck, amplitudes[:, kept])
    # What still rings at the end of the canvas, from every earlier turn round it.
    left = amplitudes[:, kept] * np.exp(poles * (length - block * struck[:, None]))
    states[0] += left.sum(axis=0) / -np.expm1(poles * length)
    states = decaying_sums(states, np.exp(poles * block))
    states[np.abs(states) < 1e-9] = 0
    waves = np.exp(poles[:, None] * np.arange(block))
    weights = np.hstack([states.real, states.imag]).astype(np.float32)
    # einsum, because a BLAS product may round differently with the number of threads.
    c.add(np.einsum("bm,mt->bt", weights, np.vstack([waves.imag, waves.real]).astype(np.float32)).ravel()[:length])
