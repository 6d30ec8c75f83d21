"""Impulse responses of rooms with any floor plan, from pyroomacoustics' image sources and ray tracer.

Its compiled engine finds the images and the energy that the rays deliver in each octave. The waveform is built here,
because `pyroomacoustics.Room.compute_rir` reads package-wide constants and a package-wide generator, and filters the
direct sound along with the reflections.
"""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rsasim.acoustics.materials import MID
from rsasim.acoustics.outline import Floats
from rsasim.acoustics.propagation import air_absorption_db_per_m
from rsasim.acoustics.space import SPEED_OF_SOUND_M_S
from rsasim.audio import Audio
from rsasim.dsp.decay import measure_rt60_s
from rsasim.dsp.filters import high_pass
from rsasim.errors import ItemError
from rsasim.files import Json
from rsasim.keys import Key

_LN_MILLION = math.log(1e6)
_OCTAVES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000, 16000, 32000)
_IMAGE_ORDER = 3
_SCATTERING = 0.2
# Beyond this, float32 would round the reflected energy away.
_MOST_ABSORPTION = 0.9999
_BIN_S = 0.001
_RECEIVER_RADIUS_M = (0.2, 0.5)
_HITS_PER_S = 5000
_EARLY_RAYS = (4000, 50000)
_LATE_RAYS = 4000
# Level rays outlast the rest under an absorbent ceiling. Sending more of them halves the scatter of the RT60 there.
_LEVEL_BIAS = 0.85
_LEAST_EARLY_S = 0.05
_LENGTH_S = (0.1, 30.0)
_FILTER_S = 0.064
_LOWEST_REFLECTED_HZ = 50.0
_LEAST_GAP_M = 0.001
_TOLERANCE = 0.01
_MOST_PASSES = 8
# The engine works in float32 with a fixed tolerance of 1e-5, and loses rays in large rooms, so all get this size.
_ENGINE_SIZE = 4.0
# The engine has one generator for the whole process, and draws from it with the GIL released.
_ENGINE_LOCK = threading.Lock()


@dataclass(frozen=True)
class _Room:
    """Everything that the responses in one room share. The corners run anticlockwise."""

    corners_m: tuple[tuple[float, ...], ...]
    height_m: float
    absorption: tuple[tuple[float, ...], ...]
    microphone_m: tuple[float, ...]
    sample_rate: int

    @property
    def volume_m3(self) -> float:
        return _signed_area_m2(self.corners_m) * self.height_m

    @property
    def octaves_hz(self) -> Floats:
        return np.array([centre for centre in _OCTAVES_HZ if centre < self.sample_rate], dtype=np.float64)

    @property
    def losses(self) -> Floats:
        """``-log(1 - absorption)`` as ``(surface, octave)``. The last octave given stands for those above it."""
        given = -np.log1p(-np.array(self.absorption))
        return np.asarray(given[:, np.minimum(np.arange(len(self.octaves_hz)), given.shape[1] - 1)])

    @property
    def air_per_s(self) -> Floats:
        """The rate at which the air takes energy from each octave."""
        return air_absorption_db_per_m(self.octaves_hz) * SPEED_OF_SOUND_M_S * _LN_MILLION / 60

    @property
    def surfaces_per_s(self) -> Floats:
        """The rate at which the surfaces would take it from a diffuse field, by Eyring's formula."""
        floor_m2 = _signed_area_m2(self.corners_m)
        walls_m2 = float(np.hypot(*_sides_m(self.corners_m).T).sum()) * self.height_m
        absorbing_m2 = (np.array([[walls_m2], [floor_m2], [floor_m2]]) * self.losses).sum(axis=0)
        return np.asarray(absorbing_m2 * SPEED_OF_SOUND_M_S / (4 * self.volume_m3))


@dataclass(frozen=True)
class _Source:
    position_m: tuple[float, ...]
    seed: int
    facing: tuple[float, ...]
    directivity: float

    def gains(self, directions: Floats) -> Floats:
        """The amplitude sent along each of the unit vectors ``(n, 3)``."""
        return np.asarray(1 - self.directivity * (1 - (directions * self.facing).sum(axis=1)))


def traced_responses(
    corners_m: Sequence[Sequence[float]],
    height_m: float,
    absorption: NDArray[np.float64],
    rt60_s: float | None,
    microphone_m: Sequence[float],
    talker: Json,
    spots: Sequence[Json],
    sample_rate: int,
    *,
    directivity: float = 0.32,
) -> list[Audio]:
    """One response for each spot, which does not depend on the other spots.

    Sample 0 is the straight-line arrival, and holds the direct sound, 1 / distance on axis, unless a wall hides the
    source. A response ends when the reflections have fallen 60 dB in every octave.

    Args:
        corners_m: The floor, at z = 0: a simple polygon of either winding.
        height_m: Of the flat ceiling.
        absorption: The share of energy absorbed by the walls, floor and ceiling in the octaves from 125 to 8000 Hz,
            as ``(3, 7)``.
        rt60_s: If given, ``log(1 - absorption)`` is scaled until the talker's response measures this. Where no scale
            meets it the closest is used, so the caller should measure the result.
        microphone_m: Where the omnidirectional microphone is.
        talker: The talker's spot.
        spots: Each has ``position_m`` and ``seed``, and a directional one has the unit vector ``facing``.
        sample_rate: Of the responses.
        directivity: ``a`` in a directional source's pattern, ``1 - a * (1 - cos(angle))``.
    """
    corners = tuple((float(x), float(y)) for x, y in corners_m)
    room = _Room(
        corners if _signed_area_m2(corners) > 0 else corners[::-1],
        float(height_m),
        tuple(map(tuple, absorption.tolist())),
        tuple(map(float, microphone_m)),
        sample_rate,
    )
    speaker, *sources = (_source(spot, directivity) for spot in (talker, *spots))
    _check_inside(room, room.microphone_m, "the microphone")
    for source in (speaker, *sources):
        _check_inside(room, source.position_m, "the talker" if source == speaker else "a source")
        if math.dist(source.position_m, room.microphone_m) < _LEAST_GAP_M:
            raise ItemError(f"the source at {list(source.position_m)} is on the microphone; move one of them")
    scale, duration_s, spoken = _calibrate(room, speaker, rt60_s)
    return [spoken.copy() if source == speaker else _response(room, source, scale, duration_s)[0] for source in sources]


def _source(spot: Json, directivity: float) -> _Source:
    where, facing = tuple(map(float, spot["position_m"])), spot.get("facing")
    if facing is None:
        return _Source(where, spot["seed"], (0.0, 0.0, 0.0), 0.0)
    # A plan's rounded vector is not quite of unit length.
    return _Source(where, spot["seed"], tuple(part / math.hypot(*facing) for part in facing), directivity)


def _sides_m(corners_m: Sequence[Sequence[float]]) -> Floats:
    return np.asarray(np.roll(corners_m, -1, axis=0) - corners_m, dtype=np.float64)


def _signed_area_m2(corners_m: Sequence[Sequence[float]]) -> float:
    """Positive for corners that run anticlockwise."""
    (x, y), (dx, dy) = np.subtract(corners_m, corners_m[0]).T, _sides_m(corners_m).T
    return float((x * dy - y * dx).sum()) / 2


def _clearance_m(room: _Room, point_m: Sequence[float]) -> float:
    """The distance to the nearest surface, negative outside. The engine's own test draws random numbers."""
    starts = np.array([complex(x - point_m[0], y - point_m[1]) for x, y in room.corners_m])
    sides = np.roll(starts, -1) - starts
    along = np.clip(-(starts * sides.conj()).real / np.maximum(np.abs(sides) ** 2, 1e-12), 0, 1)
    to_wall_m = float(np.abs(starts + along * sides).min())
    # The walls subtend a full turn at a point inside, and none at one outside.
    inside = np.angle((starts + sides) * starts.conj()).sum() > math.pi
    return min(to_wall_m if inside else -to_wall_m, point_m[2], room.height_m - point_m[2])


def _check_inside(room: _Room, point_m: Sequence[float], name: str) -> None:
    if not _clearance_m(room, point_m) >= _LEAST_GAP_M:
        raise ItemError(
            f"{name} at {list(point_m)} is outside the room, or on one of its surfaces; move it within the corners "
            f"{[list(corner) for corner in room.corners_m]} and between 0 and {room.height_m:g} m high"
        )


@functools.lru_cache(maxsize=8)
def _calibrate(room: _Room, talker: _Source, rt60_s: float | None) -> tuple[float, float, Audio]:
    """The factor on the surfaces' losses, how long to follow the rays, and the talker's response with those."""
    surfaces, air = room.surfaces_per_s, room.air_per_s
    mid_air = float(air[MID].mean())
    scale = 1.0
    if rt60_s is not None:
        if _LN_MILLION / rt60_s <= mid_air:
            raise ItemError(f"the air alone makes the RT60 shorter than {rt60_s:g} s; lower space.rt60_s")
        scale = (_LN_MILLION / rt60_s - mid_air) * float(np.mean(1 / surfaces[MID]))
    # Real rooms ring for longer than a diffuse field would.
    duration_s = max(1.5 * _LN_MILLION / float((scale * surfaces + air).min()), _LENGTH_S[0])
    response, duration_s = _response(room, talker, scale, duration_s)
    if rt60_s is None:
        return scale, duration_s, response

    best, least_error = (scale, duration_s, response), math.inf
    too_small, too_large = 0.0, math.inf
    previous: tuple[float, float] | None = None
    for attempt in range(_MOST_PASSES):
        if attempt:
            response, duration_s = _response(room, talker, scale, duration_s)
        measured_s = measure_rt60_s(response, room.sample_rate)
        if measured_s is None:
            # The direct sound has buried the decay, so let more of it through.
            too_large, guess = scale, scale / 1.5
        else:
            if (error := abs(measured_s / rt60_s - 1)) < least_error:
                best, least_error = (scale, duration_s, response), error
            if error <= _TOLERANCE:
                break
            too_small, too_large = (scale, too_large) if measured_s > rt60_s else (too_small, scale)
            ratio = (_LN_MILLION / rt60_s - mid_air) / max(_LN_MILLION / measured_s - mid_air, 1e-6)
            # The decay rate is proportional to the scale only in a diffuse field, so two passes tell the true power.
            power = 1.0
            if previous is not None and previous[0] != scale:
                power = min(max(math.log(previous[1] / ratio) / math.log(scale / previous[0]), 0.25), 2)
            previous = scale, ratio
            guess = scale * min(max(ratio ** (1 / power), 1 / 3), 3)
        scale = guess if too_small < guess < too_large else math.sqrt(too_small * too_large)
    if least_error == math.inf:
        raise ItemError(
            f"an RT60 of {rt60_s:g} s leaves no measurable decay at "
            f"{math.dist(talker.position_m, room.microphone_m):.2f} m from the talker in a room of "
            f"{room.volume_m3:.0f} cubic metres; raise space.rt60_s or space.distance_m"
        )
    return best


def _response(room: _Room, source: _Source, scale: float, duration_s: float) -> tuple[Audio, float]:
    """A response, and how long its rays were followed: ``duration_s``, or more if it had not died away by then.

    For one duration the rays and the noise are the same at every scale, so the RT60 is a smooth function of it.
    """
    rate = room.sample_rate
    distance_m = math.dist(source.position_m, room.microphone_m)
    travel_s = distance_m / SPEED_OF_SOUND_M_S
    engine, unit_m = _engine(room, scale)
    delays, reflections, direct = _images(engine, unit_m, room, source)
    early_s = max(int(delays.max(initial=0)) / rate, _LEAST_EARLY_S)
    early = _ray_energies(engine, unit_m, room, source, travel_s + early_s, late=False)
    while True:
        duration_s = min(max(duration_s, 2 * early_s), _LENGTH_S[1])
        energies = _ray_energies(engine, unit_m, room, source, travel_s + duration_s, late=True)
        energies[:, : early.shape[1]] = early[:, : energies.shape[1]]
        energies *= np.exp(-room.air_per_s[:, None] * (np.arange(energies.shape[1]) * _BIN_S - travel_s))
        remaining = np.cumsum(energies[:, ::-1], axis=1)[:, ::-1]
        length_s = np.count_nonzero(remaining > 1e-6 * remaining[:, :1], axis=1).max() * _BIN_S - travel_s
        if 0 < length_s < 0.9 * duration_s:
            break
        if duration_s == _LENGTH_S[1]:
            raise ItemError(
                f"the room rings for more than {0.9 * duration_s:g} s in some octave; choose materials that absorb "
                "more there, or a shorter space.rt60_s"
                if energies.any()
                else f"no sound from {list(source.position_m)} reaches the microphone; move it, or widen the way"
            )
        duration_s *= 1.5

    length = max(round(max(length_s, _LENGTH_S[0]) * rate), int(delays.max(initial=0)) + reflections.shape[1])
    reflected = np.zeros(length)
    for delay, reflection in zip(delays, reflections, strict=True):
        reflected[delay : delay + len(reflection)] += reflection
    noise = _octave_noise(room, source, math.floor(duration_s * rate))[:, :length]
    bins = ((travel_s + np.arange(noise.shape[1]) / rate) / _BIN_S).astype(np.intp)
    for band, amplitudes in zip(noise, np.sqrt(energies / (_BIN_S * rate)), strict=True):
        reflected[1 : len(band)] += (band * amplitudes[bins])[1:]
    # Every image is positive, so together they would raise infrasound, which no real room does.
    response = high_pass(reflected, _LOWEST_REFLECTED_HZ, rate, order=2).astype(np.float32)
    response[0] = direct / distance_m
    return response, duration_s


def _to_engine(room: _Room, points_m: Sequence[float] | Floats, unit_m: float) -> Floats:
    return np.asarray((np.asarray(points_m) - (*np.min(room.corners_m, axis=0), 0)) / unit_m)


def _receiver_radius_m(room: _Room) -> float:
    """Rays are counted in a sphere, which would miss some if part of it lay beyond a wall."""
    return min(max(_clearance_m(room, room.microphone_m), _RECEIVER_RADIUS_M[0]), _RECEIVER_RADIUS_M[1])


def _engine(room: _Room, scale: float) -> tuple[Any, float]:
    """pyroomacoustics' compiled room, with the microphone in it, and the metres in its unit of length."""
    from pyroomacoustics import libroom

    unit_m = max(*np.ptp(room.corners_m, axis=0).tolist(), room.height_m) / _ENGINE_SIZE
    sides = _sides_m(room.corners_m)
    # A corner given twice would make a wall with no width.
    kept = sides.any(axis=1)
    low, high = (_to_engine(room, np.insert(room.corners_m, 2, z, axis=1)[kept], unit_m) for z in (0, room.height_m))
    # Each face runs anticlockwise as seen from outside.
    faces = [(np.array([low[i - 1], low[i], high[i], high[i - 1]]), 0) for i in range(len(low))]
    faces += [(low[::-1], 1), (high, 2)]
    absorption = np.minimum(-np.expm1(-scale * room.losses), _MOST_ABSORPTION)
    scattering = np.full(absorption.shape[1], _SCATTERING)
    walls = [libroom.Wall(face.T, absorption[surface], scattering) for face, surface in faces]
    (dx, dy), (next_dx, next_dy) = sides[kept].T, np.roll(sides[kept], -1, axis=0).T
    obstructing = list(range(len(low))) if (dx * next_dy < dy * next_dx).any() else []
    engine = libroom.Room(walls, obstructing, [], *_parameters(room, unit_m, _IMAGE_ORDER, 0.0), False)
    engine.add_mic(_to_engine(room, room.microphone_m, unit_m))
    return engine, unit_m


def _parameters(room: _Room, unit_m: float, order: int, until_s: float) -> tuple[float, ...]:
    """The engine's settings. Rays end by time alone: it also applies its energy threshold to each scattered share,
    so any threshold but zero drops a part of the sound that depends on the number of rays."""
    return SPEED_OF_SOUND_M_S / unit_m, order, 0.0, until_s, _receiver_radius_m(room) / unit_m, _BIN_S


def _ray_energies(engine: Any, unit_m: float, room: _Room, source: _Source, until_s: float, *, late: bool) -> Floats:
    """The energy that arrives in each ``(octave, bin)`` after the source sounds.

    The engine counts it twice: in full when a ray crosses the receiver, which it leaves to the images up to their
    order, and as the scattered share that every bounce sends straight to the microphone. Early sound uses both counts.
    Late sound uses only the second. Under an absorbent ceiling a few level rays carry the whole tail, and whether
    they happen to cross the receiver would change the RT60 by tens of percent.
    """
    from pyroomacoustics import libroom

    if late:
        count, order, times_counted = _LATE_RAYS, 2**30, _SCATTERING
    else:
        # Each ray crosses the receiver pi r^2 c / V times a second.
        wanted = _HITS_PER_S * room.volume_m3 / (math.pi * _receiver_radius_m(room) ** 2 * SPEED_OF_SOUND_M_S)
        count, order, times_counted = int(np.clip(wanted, *_EARLY_RAYS)), _IMAGE_ORDER, 1 + _SCATTERING
    key = Key("raytrace", source.seed)
    directions, shares = _directions(count, _LEVEL_BIAS if late else 0.0, key / "rays")
    sent = np.repeat((shares * np.square(source.gains(directions)))[:, None], len(room.octaves_hz), axis=1)
    start = _to_engine(room, source.position_m, unit_m)
    engine.set_params(*_parameters(room, unit_m, order, until_s), True)
    engine.reset_mics()
    with _ENGINE_LOCK:
        libroom.set_rng_seed((key / "scattering").seed())
        # Each number of threads gives different rays.
        engine.ray_tracing(vectors=directions, energies=sent, source_pos=start, num_threads=1)
    energies = np.zeros((len(room.octaves_hz), math.ceil(until_s / _BIN_S)))
    counted = engine.microphones[0].histograms[0].get_hist()[:, : energies.shape[1]]
    energies[:, : counted.shape[1]] = counted
    return energies / (times_counted * unit_m**2)


def _directions(count: int, bias: float, key: Key) -> tuple[Floats, Floats]:
    """Unit vectors, crowded towards the horizontal by ``bias`` from 0 to 1, and the weights that make them even."""
    even = (2 * np.arange(count) + 1) / count - 1
    z = (1 - bias) * even + bias * even**3
    azimuths = key.rng().uniform(0, 2 * np.pi, count)
    level = np.sqrt(1 - z**2)
    return np.stack([level * np.cos(azimuths), level * np.sin(azimuths), z], axis=1), 1 - bias + 3 * bias * even**2


def _images(engine: Any, unit_m: float, room: _Room, source: _Source) -> tuple[NDArray[np.intp], Floats, float]:
    """Each reflection's delay after the straight-line arrival and its waveform, and the direct sound's gain."""
    # In its hybrid mode the engine takes the scattered share from an image at every bounce, and returns only the last.
    engine.set_params(*_parameters(room, unit_m, _IMAGE_ORDER, 0.0), False)
    if not engine.image_source_model(_to_engine(room, source.position_m, unit_m)):
        return np.zeros(0, np.intp), np.zeros((0, 0)), 0.0
    offsets_m = (engine.sources.T - _to_engine(room, room.microphone_m, unit_m)) * unit_m
    # A path through the edge between two surfaces is found once for each.
    twins = np.abs(offsets_m[:, None] - offsets_m).max(axis=-1) < 1e-4 * unit_m
    kept = (engine.orders > 0) & ~np.tril(twins, -1).any(axis=1)
    straight_m = np.subtract(room.microphone_m, source.position_m)
    distance_m = math.hypot(*straight_m)
    direct = float(source.gains(straight_m[None] / distance_m)[0]) if (engine.orders == 0).any() else 0.0

    paths_m = np.sqrt(np.square(offsets_m[kept]).sum(axis=1))
    delays_s = (paths_m - distance_m) / SPEED_OF_SOUND_M_S
    # The floor, 120 dB down, keeps the filters short where a surface absorbs a whole octave.
    log_gains = np.log(np.maximum(engine.attenuations.T[kept], 1e-6)) - delays_s[:, None] * room.air_per_s / 2
    size = 1 << (round(_FILTER_S * room.sample_rate) - 1).bit_length()
    # Folding the cepstrum gives the minimum phase, so that nothing rings before its reflection arrives.
    cepstra = scipy.fft.irfft(_octave_weights(room, size))[:, : size // 2 + 1]
    cepstra[:, 1:-1] *= 2
    filters = scipy.fft.irfft(np.exp(np.einsum("ib,bf->if", log_gains, scipy.fft.rfft(cepstra, size))))
    # The early rays bring the rest of each reflection's energy.
    amplitudes = source.gains(engine.source_directions.T[kept]) / (paths_m * math.sqrt(1 + _SCATTERING))
    # Whole samples keep the treble, and change a path by about 1 cm at 16 kHz.
    delays = np.maximum(np.round(delays_s * room.sample_rate), 1).astype(np.intp)
    return delays, filters * amplitudes[:, None], direct


def _octave_weights(room: _Room, size: int) -> Floats:
    """Overlapping octaves that sum to one, on the bins of a real transform of this size."""
    centres_hz = room.octaves_hz
    frequencies_hz = np.clip(scipy.fft.rfftfreq(size, 1 / room.sample_rate), centres_hz[0], centres_hz[-1])
    apart = np.abs(np.log2(frequencies_hz) - np.log2(centres_hz)[:, None])
    return np.asarray(np.cos(np.pi / 2 * np.minimum(apart, 1)) ** 2)


def _octave_noise(room: _Room, source: _Source, length: int) -> Audio:
    """Unit white noise, split into ``(octave, time)``."""
    size = scipy.fft.next_fast_len(length, real=True)
    spectrum = scipy.fft.rfft(Key("raytrace", source.seed, "noise").rng().standard_normal(size, dtype=np.float32))
    return np.asarray(scipy.fft.irfft(spectrum * _octave_weights(room, size).astype(np.float32), size)[:, :length])
