"""Losses on the way through open air and over the ground."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from rsasim.acoustics.space import SPEED_OF_SOUND_M_S

GRASS_RESISTIVITY_PA_S_M2 = 200_000.0


def air_absorption_db_per_m(
    frequency_hz: NDArray[np.float64], *, temperature_c: float = 20.0, humidity_percent: float = 50.0
) -> NDArray[np.float64]:
    """Attenuation of pure tones at sea-level pressure, by ISO 9613-1."""
    kelvin = temperature_c + 273.15
    warmth = kelvin / 293.15
    vapour = humidity_percent * 10 ** (4.6151 - 6.8346 * (273.16 / kelvin) ** 1.261)
    oxygen_hz = 24 + 4.04e4 * vapour * (0.02 + vapour) / (0.391 + vapour)
    nitrogen_hz = warmth**-0.5 * (9 + 280 * vapour * math.exp(-4.170 * (warmth ** (-1 / 3) - 1)))
    squared = frequency_hz**2
    oxygen = 0.01275 * math.exp(-2239.1 / kelvin) / (oxygen_hz + squared / oxygen_hz)
    nitrogen = 0.1068 * math.exp(-3352.0 / kelvin) / (nitrogen_hz + squared / nitrogen_hz)
    return np.asarray(8.686 * squared * (1.84e-11 * warmth**0.5 + warmth**-2.5 * (oxygen + nitrogen)))


def ground_reflection(frequency_hz: NDArray[np.float64], path_m: float, sin_grazing: float) -> NDArray[np.complex128]:
    """The spherical-wave reflection coefficient of grassland, for time dependence exp(-iwt).

    This is the Weyl-Van der Pol formula with Delany and Bazley's impedance. Unlike a plane-wave coefficient, it
    keeps the ground wave that carries low frequencies at grazing angles.
    """
    from scipy.special import wofz

    ratio = 1000 * frequency_hz / GRASS_RESISTIVITY_PA_S_M2
    admittance = 1 / (1 + 9.08 * ratio**-0.75 + 11.9j * ratio**-0.73)
    plane = (sin_grazing - admittance) / (sin_grazing + admittance)
    distance = np.sqrt(1j * np.pi * frequency_hz * path_m / SPEED_OF_SOUND_M_S) * (sin_grazing + admittance)
    boundary_loss = 1 + 1j * math.sqrt(math.pi) * distance * wofz(distance)
    return np.asarray(plane + (1 - plane) * boundary_loss)
