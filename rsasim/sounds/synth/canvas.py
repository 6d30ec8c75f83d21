"""The parts that the synthesizers build with: shaped noise, struck modes, bubbles and voiced calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rsasim.audio import Audio

Signal: TypeAlias = NDArray[Any]
Shape: TypeAlias = Callable[[Signal], Signal]
"""An amplitude for each frequency in hertz."""


def band(low_hz: float, high_hz: float, *, order: int = 2) -> Shape:
    """A pass band with Butterworth skirts."""
    return lambda f: 1 / np.sqrt((1 + np.square(low_hz / f) ** order) * (1 + np.square(f / high_hz) ** order))


def resonances(centres_hz: Sequence[float] | Signal, *, q: float, fall: float = 0.7) -> Shape:
    """Peaks of one sharpness, each ``fall`` times as high as the one before."""
    peaks = [(fall**index, float(centre)) for index, centre in enumerate(centres_hz)]
    return lambda f: np.sum([top / np.sqrt(1 + np.square(q * (f / at - at / f))) for top, at in peaks], axis=0)


class Canvas:
    """A circular stretch of sound that a synthesizer adds to. What runs past its end continues at its start."""

    def __init__(
        self, own: np.random.Generator, rng: np.random.Generator, length: int, sample_rate: int, intensity: float
    ) -> None:
        self.own = own
        self.rng = rng
        self.intensity = intensity
        self.sample_rate = sample_rate
        self.audio: Audio = np.zeros(length, np.float32)
        self.duration_s = length / sample_rate

    def between(self, low: float, high: float) -> float:
        """A random value, even on a logarithmic scale, which is how pitches, durations and levels vary."""
        return float(low * (high / low) ** self.rng.random())

    def add(self, sound: Signal, at_s: float = 0.0, gain: float = 1.0) -> None:
        """Add a sound, starting at a time."""
        start = round(at_s * self.sample_rate) % len(self.audio)
        while len(sound):
            part, sound = sound[: len(self.audio) - start], sound[len(self.audio) - start :]
            self.audio[start : start + len(part)] += gain * part
            start = 0

    def onsets(self, shortest_s: float, longest_s: float) -> Iterator[float]:
        """Times across the canvas, at least one, with gaps between the two lengths."""
        now = 0.0
        while now == 0 or now < self.duration_s - shortest_s / 2:
            yield now
            now += self.between(shortest_s, longest_s)

    def time(self, duration_s: float) -> Signal:
        """The time of each sample of a sound."""
        return np.arange(round(duration_s * self.sample_rate), dtype=np.float32) / self.sample_rate

    def contour(self, duration_s: float, values: Sequence[float] | Signal) -> Signal:
        """A line through evenly spaced values."""
        places = np.linspace(0, len(values) - 1, round(duration_s * self.sample_rate))
        return np.asarray(np.interp(places, np.arange(len(values)), values), dtype=np.float32)

    def wander(self, duration_s: float, rate_hz: float) -> Signal:
        """A random line of about unit spread that turns ``rate_hz`` times a second and ends where it began."""
        values = self.rng.standard_normal(max(2, round(duration_s * rate_hz)))
        return self.contour(duration_s, np.append(values, values[0]))

    def strike(self, duration_s: float, attack_s: float, decay_s: float) -> Signal:
        """An envelope that rises, decays exponentially and ends at zero."""
        t = self.time(duration_s)
        return np.asarray(-np.expm1(-t / attack_s) * np.exp(-t / decay_s) * np.minimum(1, 10 * (1 - t / duration_s)))

    def filtered(self, sound: Signal, shape: Shape) -> Signal:
        """A sound with its spectrum shaped, at unit RMS."""
        size = scipy.fft.next_fast_len(len(sound), real=True)
        return self._shaped(scipy.fft.rfft(sound.astype(np.float32), size), shape, size, len(sound))

    def noise(self, duration_s: float, shape: Shape) -> Signal:
        """Gaussian noise of unit RMS."""
        length = round(duration_s * self.sample_rate)
        size = scipy.fft.next_fast_len(length, real=True)
        spectrum = self.rng.standard_normal(2 * (size // 2 + 1), dtype=np.float32).view(np.complex64)
        return self._shaped(spectrum, shape, size, length)

    def _shaped(self, spectrum: Signal, shape: Shape, size: int, length: int) -> Signal:
        frequency = np.maximum(np.arange(len(spectrum), dtype=np.float32) * (self.sample_rate / size), 1.0)
        sound = scipy.fft.irfft(spectrum * shape(frequency), size)[:length]
        return np.asarray(sound / np.sqrt(np.square(sound).mean() + 1e-30))

    def burst(self, shape: Shape, attack_s: float, decay_s: float) -> Signal:
        """Noise that dies away: a knock, a scuff or a puff of air."""
        duration_s = attack_s + 6 * decay_s
        return np.asarray(self.noise(duration_s, shape) * self.strike(duration_s, attack_s, decay_s))

    def tone(self, pitch_hz: Signal) -> Signal:
        """A sine that follows a pitch contour, silent wherever that would alias."""
        cycles = np.cumsum(pitch_hz, dtype=np.float64) / self.sample_rate
        phase = 2 * np.pi * (cycles - np.floor(cycles)).astype(np.float32)
        return np.asarray(np.sin(phase) * np.clip(25 - 50 * pitch_hz / self.sample_rate, 0, 1))

    def ring(self, modes_hz: Signal, decay_s: float) -> Signal:
        """A struck body. Higher modes are weaker and die sooner."""
        t = self.time(5 * decay_s)
        sound = np.zeros_like(t)
        for index, mode in enumerate(modes_hz[modes_hz < 0.48 * self.sample_rate].tolist()):
            loss = np.exp(-t * (1 + 0.6 * index) / decay_s)
            sound += self.between(0.4, 1) / (1 + 0.4 * index) * np.sin(2 * np.pi * mode * t) * loss
        return sound

    def bubble(self, pitch_hz: float) -> Signal:
        """Minnaert's resonance of air in water: smaller bubbles ring higher and shorter, and rise in pitch."""
        decay_s = 1 / (0.043 * pitch_hz + 0.0014 * pitch_hz**1.5)
        t = self.time(5 * decay_s)
        return np.asarray(self.tone(pitch_hz * (1 + self.between(0.03, 0.15) * t / decay_s)) * np.exp(-t / decay_s))

    def call(self, pitch_hz: Signal, formants_hz: Signal, *, breath: float, jitter: float = 0.01) -> Signal:
        """A voice at unit RMS: glottal pulses and breath noise through the resonances of a vocal tract."""
        duration_s = len(pitch_hz) / self.sample_rate
        step = pitch_hz * (1 + jitter * self.wander(duration_s, 120)) / self.sample_rate
        cycles = np.cumsum(step, dtype=np.float64)
        at = np.flatnonzero(np.diff(np.floor(cycles)) > 0)
        # Each pulse is split between two samples, or the pitch would be rounded to whole periods.
        early = cycles[at + 1] % 1 / step[at + 1]
        source = breath * np.sqrt(np.abs(step)) * self.rng.standard_normal(len(step), dtype=np.float32)
        source[at] += early
        source[at + 1] += 1 - early
        return self.filtered(source, resonances(formants_hz, q=6, fall=0.6))
