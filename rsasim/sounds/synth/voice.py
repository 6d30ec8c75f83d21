"""Voices by the source-filter model: glottal pulses and breath, through a vocal tract that moves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from rsasim.sounds.synth.canvas import Canvas, Line, Signal
from rsasim.sounds.synth.spectra import band, below, frequencies, overlap, peak, ripple, unit, window

_STEP_S = 0.001
_STEPS_A_HOP = 12
_TAPS = np.arange(-7, 9)


@dataclass(frozen=True)
class Call:
    """One stretch of voice. Each line runs over the whole of it.

    Attributes:
        voiced: The level of the glottal pulses.
        breath: The level of turbulent noise.
        formants_hz: A row of formants for each of some evenly spaced moments.
        mouth_hz: The corner of a low-pass filter, which falls as the mouth closes.
        rough: From 0 to 1, how far the folds leave regular motion for period doubling and chaos.
    """

    at_s: float
    duration_s: float
    pitch_hz: Line
    voiced: Line
    breath: Line
    formants_hz: Signal
    mouth_hz: Line
    rough: Line = (0.0, 0.0)


@dataclass(frozen=True)
class Throat:
    """What the calls of one voice share.

    Attributes:
        heights: The amplitude of each formant.
        width_hz: Half the width of the first formant. Higher ones are wider.
        lowest_hz: The frequency below which little is radiated.
        jitter: The spread of the pitch's quick wander, as a share of it.
        floor: The amplitude between the formants.
    """

    heights: Sequence[float]
    width_hz: float
    lowest_hz: float
    jitter: float = 0.01
    floor: float = 0.01
    ripple_db: float = 3.0


def utter(c: Canvas, throat: Throat, calls: Sequence[Call]) -> None:
    """Add calls. They are made end to end on one strip, so the silence between them costs nothing."""
    step = c.samples(_STEP_S)
    hop, step_s = step * _STEPS_A_HOP, step / c.sample_rate
    hop_s = hop / c.sample_rate
    edges = np.cumsum([0, *(int(call.duration_s / hop_s) + 3 for call in calls)])
    starts_s = ((edges[:-1] + 1) * hop_s).tolist()
    steps_s, frames_s = np.arange(edges[-1] * _STEPS_A_HOP) * step_s, np.arange(edges[-1] + 1) * hop_s

    def moments(lines: Sequence[Line]) -> Signal:
        spans = zip(starts_s, calls, lines, strict=True)
        return np.concatenate([at + np.arange(len(x)) * (call.duration_s / (len(x) - 1)) for at, call, x in spans])

    def track(lines: Sequence[Line], at_s: Signal) -> Signal:
        return np.asarray(np.interp(at_s, moments(lines), np.concatenate(lines)), dtype=np.float32)

    pitch_hz = track([call.pitch_hz for call in calls], steps_s)
    turns = edges[-1] * hop_s
    pitch_hz *= 1 + throat.jitter * (c.wander(len(steps_s), 14 * turns) + 0.7 * c.wander(len(steps_s), 70 * turns))
    voiced, rough = track([call.voiced for call in calls], steps_s), track([call.rough for call in calls], steps_s)
    source = _pulses(c, pitch_hz, voiced, rough, step)
    source += (c.hiss(len(steps_s), step) * track([call.breath for call in calls], steps_s)[:, None]).ravel()

    f = frequencies(c, 2 * hop)
    tract = np.full((len(frames_s), len(f)), throat.floor, np.float32)
    formants = [call.formants_hz for call in calls]
    when = moments(formants)
    for index, (height, line) in enumerate(zip(throat.heights, np.concatenate(formants).T, strict=True)):
        centre_hz = np.interp(frames_s, when, line).astype(np.float32)[:, None]
        tract += height * peak(f, centre_hz, throat.width_hz * (1 + 0.3 * index))
    tract *= below(f, track([call.mouth_hz for call in calls], frames_s)[:, None])
    tract *= band(f, throat.lowest_hz, 10_000) * ripple(c.own, f, throat.ripple_db)

    frames = np.lib.stride_tricks.sliding_window_view(np.pad(source, hop), 2 * hop)[::hop] * window(hop)
    strip = overlap(scipy.fft.irfft(scipy.fft.rfft(frames) * unit(tract), 2 * hop))
    for call, start, end in zip(calls, edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        c.add(strip[start * hop : end * hop], call.at_s - hop_s)


def _pulses(c: Canvas, pitch_hz: Signal, level: Signal, rough: Signal, step: int) -> Signal:
    """One band-limited pulse for each glottal cycle, at a power of ``level`` squared."""
    cycles = np.cumsum(pitch_hz, dtype=np.float64) * (step / c.sample_rate)
    numbers = np.arange(1, int(cycles[-1]))
    steps = np.interp(numbers, cycles, np.arange(len(cycles)))
    nearest = steps.astype(np.intp)
    period, rough = c.sample_rate / pitch_hz[nearest], rough[nearest]
    alternate = numbers % 2 - 0.5
    places = steps * step + period * rough * (0.12 * alternate + 0.1 * rough * c.hiss(len(numbers)))
    heights = level[nearest] * np.sqrt(period) * (1 + rough * alternate + (0.04 + 0.3 * rough) * c.hiss(len(numbers)))
    whole = np.floor(places)
    offsets = (_TAPS - (places - whole)[:, None]).astype(np.float32)
    kernels = np.sinc(0.88 * offsets) * np.square(np.cos(np.pi / 16 * offsets)) * heights[:, None].astype(np.float32)
    source = np.zeros(len(cycles) * step, np.float32)
    np.add.at(source, np.clip(whole.astype(np.intp)[:, None] + _TAPS, 0, len(source) - 1).ravel(), kernels.ravel())
    return source
