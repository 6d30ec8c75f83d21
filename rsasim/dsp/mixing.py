"""Powers, gains and sums of signals. Leading axes are a batch; a mask of shape ``(..., time)`` marks what counts."""

from __future__ import annotations

from collections.abc import Iterable

from array_api_compat import array_namespace

from rsasim.dsp.backend import Array

CEILING = 0.99
"""The highest peak that a mixture or a stem may have."""

_BLOCK = 1 << 20


def power(signals: Array, mask: Array | None = None) -> Array:
    """Mean square over time, or over the samples that the boolean mask marks. Shape ``(...)``."""
    xp = array_namespace(signals)
    energy: Array = 0.0
    for start in range(0, signals.shape[-1], _BLOCK):
        block = signals[..., start : start + _BLOCK]
        if mask is not None:
            block = block * mask[..., start : start + _BLOCK]
        energy = energy + xp.sum(block * block, axis=-1)
    return energy / (signals.shape[-1] if mask is None else xp.astype(xp.count_nonzero(mask, axis=-1), signals.dtype))


def sum_sources(sources: Iterable[Array], mask: Array, *, equalise: bool) -> tuple[Array, list[Array]]:
    """Add sources of shape ``(..., time)`` in order, holding one at a time.

    Args:
        sources: At least one.
        mask: The samples over which power is measured.
        equalise: Bring each source to unit power first.

    Returns:
        The sum, and the power that each source has in it.
    """
    total = None
    powers = []
    for source in sources:
        xp = array_namespace(source)
        level = power(source, mask)
        if equalise:
            source = source * (xp.where(level > 0, level, xp.ones_like(level)) ** -0.5)[..., None]
            level = xp.sign(level)
        if total is None:
            total = xp.zeros_like(source)
        total += source
        powers.append(level)
    return total, powers


def snr_gain(speech_power: Array, noise_power: Array, snr_db: Array) -> Array:
    """The factor on the noise that puts it ``snr_db`` below the speech."""
    return (speech_power / noise_power) ** 0.5 * 10.0 ** (-snr_db / 20.0)


def headroom_gain(*signals: Array) -> Array:
    """The one factor, at most 1, that keeps every signal within `CEILING`. Shape ``(...)``."""
    xp = array_namespace(*signals)
    extremes = [end for signal in signals for end in (xp.max(signal, axis=-1), -xp.min(signal, axis=-1))]
    highest = xp.max(xp.stack(extremes), axis=0)
    ceiling = xp.full_like(highest, CEILING)
    return ceiling / xp.maximum(highest, ceiling)
