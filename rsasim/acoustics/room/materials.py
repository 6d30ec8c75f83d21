"""What a room's surfaces absorb in each octave, and the decay that follows from it."""

from __future__ import annotations

import functools
import importlib.util
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rsasim.acoustics.field.propagation import air_absorption_db_per_m
from rsasim.acoustics.room.outline import Floats, Outline
from rsasim.acoustics.space import SPEED_OF_SOUND_M_S

OCTAVES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)
MID = slice(2, 4)
"""The octaves over which a reverberation time is averaged."""

LN_1000 = math.log(1000)
LOWEST_REFLECTED_HZ = 50.0
"""Every image source is positive, so together they would raise infrasound by 10 dB, which no real room does."""
# Published coefficients reach 1 and beyond, which no single reflection can.
_MOST_ABSORBED = 0.99
_AIR_NEPERS_S = air_absorption_db_per_m(np.array(OCTAVES_HZ, float)) * SPEED_OF_SOUND_M_S * LN_1000 / 60


def material_names() -> list[str]:
    """The materials of pyroomacoustics' table."""
    return sorted(_table())


@functools.cache
def _table() -> dict[str, list[float]]:
    """The table is read from its file, because importing pyroomacoustics takes half a second."""
    package = importlib.util.find_spec("pyroomacoustics")
    assert package is not None and package.origin is not None  # noqa: PT018
    kinds = json.loads(Path(package.origin).with_name("data").joinpath("materials.json").read_bytes())["absorption"]
    return {"anechoic": [1.0]} | {name: each["coeffs"] for kind in kinds.values() for name, each in kind.items()}


def absorption_of(materials: Sequence[str]) -> Floats:
    """The share of the energy that each material absorbs, as ``(material, octave)``."""
    return np.array([_absorption(name) for name in materials])


@functools.cache
def _absorption(name: str) -> Floats:
    # A material that was not measured in the top octaves keeps its last value.
    listed = _table()[name][: len(OCTAVES_HZ)]
    return np.array([*listed, *listed[-1:] * (len(OCTAVES_HZ) - len(listed))]).clip(max=_MOST_ABSORBED)


def shortest_rt60_s(outline: Outline) -> float:
    """Sabine's reverberation time for surfaces that absorb everything."""
    return LN_1000 / _nepers_per_loss(outline)


def decay_rates(outline: Outline, absorption: Floats, rt60_s: float | None) -> Floats:
    """How fast the amplitude falls in each octave, in nepers a second, by Eyring's formula with the air's share.

    Args:
        absorption: Of the walls, the floor and the ceiling.
        rt60_s: If given, the surfaces' part is scaled so that the mid octaves have this time on average.
    """
    areas = outline.areas_m2
    surfaces = -np.log1p(-(areas[:, None] * absorption).sum(axis=0) / areas.sum()) * _nepers_per_loss(outline)
    scale = 1.0
    if rt60_s is not None:
        # The mean of two times is the asked one: a quadratic in the scale.
        (a, b), (p, q), rate = surfaces[MID], _AIR_NEPERS_S[MID], 2 * rt60_s / LN_1000
        second, first, constant = rate * a * b, rate * (a * q + b * p) - a - b, rate * p * q - p - q
        scale = (math.sqrt(first**2 - 4 * second * constant) - first) / (2 * second)
    return np.asarray(scale * surfaces + _AIR_NEPERS_S)


def mid_rt60_s(rates: Floats) -> float:
    """The reverberation time that `decay_rates` amount to."""
    return float((LN_1000 / rates[MID]).mean())


def reflection_losses(outline: Outline, absorption: Floats, rt60_s: float) -> Floats:
    """The nepers of mid-band energy lost at each reflection from the walls, the floor and the ceiling.

    What the room needs beyond its materials for this time is taken to be furniture and people, and is spread evenly.
    """
    areas = outline.areas_m2
    own = -np.log1p(-absorption[:, MID].mean(axis=1))
    mean, needed = float((areas * own).sum() / areas.sum()), shortest_rt60_s(outline) / rt60_s
    return np.asarray(own + needed - mean if needed > mean else own * needed / mean)


def _nepers_per_loss(outline: Outline) -> float:
    """Half the reflections in a second, which turns a loss of energy at each into a rate for the amplitude."""
    return SPEED_OF_SOUND_M_S * float(outline.areas_m2.sum()) / (8 * outline.volume_m3)
