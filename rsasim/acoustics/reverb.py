"""Room impulse responses: pyroomacoustics' image sources, then a noise tail that decays per octave.

Image sources alone miss the asked reverberation time by tens of percent, most of all in long rooms. Here they
supply only the first 40 ms. The tail takes over at the level of a diffuse field, and each response is then measured
and its decay corrected.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rsasim.acoustics.propagation import air_absorption_db_per_m
from rsasim.acoustics.space import SPEED_OF_SOUND_M_S
from rsasim.audio import Audio
from rsasim.dsp.decay import mid_band_energies, t30_s
from rsasim.dsp.filters import high_pass
from rsasim.errors import ItemError
from rsasim.keys import Key

_Floats: TypeAlias = NDArray[np.float64]

_LN_1000 = math.log(1000)
_SABINE_S_PER_M = 8 * _LN_1000 / SPEED_OF_SOUND_M_S
_IMAGE_ORDER = 3
_FADE_S = (0.010, 0.040)
_EARLY_S = 0.1
_LOWEST_REFLECTED_HZ = 50.0
_SINC_HALF_WIDTH = 8
_LEAST_LENGTH_S = 0.25
_TABLE_S = 16
# Decay time against the mid bands in a furnished room, before the air's own absorption.
_OCTAVE_RATIOS = {125: 1.15, 250: 1.05, 500: 1.0, 1000: 1.0, 2000: 0.97, 4000: 0.9, 8000: 0.8, 16000: 0.7}


def shortest_rt60_s(size_m: Sequence[float]) -> float:
    """Sabine's reverberation time for walls that absorb everything."""
    x, y, z = size_m
    return _SABINE_S_PER_M * x * y * z / (2 * (x * y + y * z + z * x))


def room_responses(
    size_m: Sequence[float],
    rt60_s: float,
    microphone_m: Sequence[float],
    sources: Sequence[tuple[Sequence[float], int]],
    sample_rate: int,
) -> list[Audio]:
    """One response for each source, given as its position and the seed of its tail.

    The direct sound is at sample 0, with amplitude 1 / distance. A response ends when its tail has fallen 60 dB.
    """
    for point in (microphone_m, *(where for where, _ in sources)):
        if not all(0 < coordinate < side for coordinate, side in zip(point, size_m, strict=True)):
            raise ItemError(f"the position {list(point)} is outside the room of {list(size_m)} m")
    signs, shifts, orders = _image_lattice()
    images = signs * np.array([where for where, _ in sources])[:, None, :] + shifts * size_m
    paths_m = np.sqrt(np.square(images - microphone_m).sum(axis=-1))
    direct_m = paths_m.min(axis=1)
    # Eyring's formula gives the share of the energy that each reflection leaves.
    amplitudes = np.exp(-0.5 * orders * shortest_rt60_s(size_m) / rt60_s) / paths_m

    time_s = np.arange(round(max(rt60_s, _LEAST_LENGTH_S) * sample_rate), dtype=np.float32) / sample_rate
    fade = np.interp(time_s[: round(_FADE_S[1] * sample_rate)], _FADE_S, (0, np.pi / 2))
    centres_hz, table = _octave_noise(sample_rate)
    envelopes = np.exp(-_decay_rates(centres_hz, rt60_s)[:, None] * time_s)
    envelopes[:, : len(fade)] *= np.sin(fade)
    # Images arrive at 4 pi c^3 t^2 / V a second, each with amplitude 1 / (c t) before absorption.
    diffuse = math.sqrt(4 * math.pi * SPEED_OF_SOUND_M_S / (math.prod(size_m) * sample_rate))

    responses = np.empty((len(sources), len(time_s)), np.float32)
    for response, distance_m, (_, seed) in zip(responses, direct_m.tolist(), sources, strict=True):
        start = seed % (table.shape[1] - len(time_s))
        np.einsum("bt,bt->t", table[:, start : start + len(time_s)], envelopes, out=response)
        response *= diffuse * math.exp(-_LN_1000 * distance_m / SPEED_OF_SOUND_M_S / rt60_s)
    reflections = np.zeros((len(sources), round(_EARLY_S * sample_rate)))
    reflections[:, : len(fade)] = _early(paths_m, amplitudes * (orders > 0), len(fade), sample_rate) * np.cos(fade)
    # Every image is positive, so together they would raise infrasound by 10 dB, which no real room does.
    responses[:, : reflections.shape[1]] += high_pass(reflections, _LOWEST_REFLECTED_HZ, sample_rate, order=2)
    responses[:, 0] += 1 / direct_m
    energies, frame_rate = mid_band_energies(responses, sample_rate)
    extras = (_extra_decay(bands, frame_rate, rt60_s) for bands in energies)
    return [response * np.exp(-extra * time_s) for response, extra in zip(responses, extras, strict=True)]


@functools.cache
def _image_lattice() -> tuple[_Floats, _Floats, _Floats]:
    """pyroomacoustics' image sources, for any shoebox: each lies at ``sign * source + shift * size``, after so many
    reflections. Solving one room and scaling it costs a fraction of building each."""
    import pyroomacoustics

    room = pyroomacoustics.ShoeBox([1, 1, 1], max_order=_IMAGE_ORDER)
    room.add_microphone([0.5, 0.5, 0.5])
    room.add_source([0.25, 0.25, 0.25])
    room.image_source_model()
    images = room.sources[0].images.T.astype(np.float64)
    shifts = np.round(images)
    return np.sign(images - shifts), shifts, room.sources[0].orders.astype(np.float64)


def _early(paths_m: _Floats, amplitudes: _Floats, length: int, sample_rate: int) -> _Floats:
    """Images of shape ``(source, image)`` as windowed sincs, timed from each source's direct sound."""
    delays = (paths_m - paths_m.min(axis=1, keepdims=True)) / SPEED_OF_SOUND_M_S * sample_rate
    source, image = np.nonzero(delays < length + _SINC_HALF_WIDTH)
    delays = delays[source, image, None]
    taps = delays.astype(np.intp) + np.arange(1 - _SINC_HALF_WIDTH, _SINC_HALF_WIDTH + 1)
    offsets = (taps - delays).astype(np.float32)
    pulses = np.sinc(offsets) * np.cos(np.pi * offsets / (2 * _SINC_HALF_WIDTH)) ** 2 * amplitudes[source, image, None]
    inside = (taps >= 0) & (taps < length)
    summed = np.bincount((source[:, None] * length + taps)[inside], pulses[inside], len(paths_m) * length)
    return np.asarray(summed, dtype=np.float64).reshape(-1, length)


def _decay_rates(centres_hz: tuple[int, ...], rt60_s: float) -> Audio:
    """Nepers a second in each octave. The asked time already holds the air's share in the mid bands."""
    air = air_absorption_db_per_m(np.array([*centres_hz, 1000.0])) * SPEED_OF_SOUND_M_S * _LN_1000 / 60
    walls = _LN_1000 / (rt60_s * np.array([_OCTAVE_RATIOS[centre] for centre in centres_hz]))
    return np.asarray(walls + np.maximum(air[:-1] - air[-1], 0), dtype=np.float32)


@functools.lru_cache(maxsize=2)
def _octave_noise(sample_rate: int) -> tuple[tuple[int, ...], Audio]:
    """Unit white noise split into octaves that sum to it. Splitting once leaves each tail only a slice to take."""
    centres_hz = tuple(centre for centre in _OCTAVE_RATIOS if centre <= sample_rate / 2)
    size = 1 << (_TABLE_S * sample_rate - 1).bit_length()
    spectrum = scipy.fft.rfft(Key("room tail").rng().standard_normal(size, dtype=np.float32))
    octave = np.log2(np.clip(scipy.fft.rfftfreq(size, 1 / sample_rate), centres_hz[0], centres_hz[-1]))
    table = np.empty((len(centres_hz), size), np.float32)
    for band, centre in zip(table, centres_hz, strict=True):
        weight = np.cos(np.pi / 2 * np.minimum(np.abs(octave - math.log2(centre)), 1)) ** 2
        band[:] = scipy.fft.irfft(spectrum * weight.astype(np.float32))
    return centres_hz, table


def _extra_decay(energies: _Floats, frame_rate: float, rt60_s: float) -> float:
    """The nepers a second to add so that a response with these mid-band energies measures ``rt60_s``.

    This is the same as changing the walls' absorption a little. A slow envelope passes through the octave filters
    unchanged, so they run once and each trial only reweights their energies.
    """
    time_s = np.arange(energies.shape[1]) / frame_rate
    asked = _LN_1000 / rt60_s
    extra, best, least_error = 0.0, 0.0, math.inf
    for trial in range(12):
        measured = t30_s(energies * np.exp(-2 * extra * time_s), frame_rate)
        if measured is None:
            break
        error = asked - _LN_1000 / measured
        if abs(error) < least_error:
            best, least_error = extra, abs(error)
        if least_error < 0.005 * asked:
            break
        # Shorter steps once the first few have not settled, in case they are overshooting.
        extra = min(max(extra + error * (1 if trial < 4 else 0.5), -0.35 * asked), 0.5 * asked)
    return best
