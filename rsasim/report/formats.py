"""How metrics and their values are written."""

from __future__ import annotations

from collections.abc import Sequence

MISSING = "-"
_TITLES = {
    "wer": "WER",
    "cer": "CER",
    "capped_wer": "capped WER",
    "wer_without_loops": "WER without loops",
    "si_sdr_db": "SI-SDR",
    "stoi": "STOI",
    "iar": "IAR",
    "ecr": "ECR",
    "level_change_db": "level change",
    "dnsmos_ovrl": "DNSMOS",
    "dnsmos_sig": "DNSMOS speech",
    "dnsmos_bak": "DNSMOS noise",
}
# The metrics that are not rates, with their unit and their decimals.
_PLAIN = {"si_sdr_db": ("dB", 1), "level_change_db": ("dB", 1), "stoi": ("", 3)}
_PLAIN |= dict.fromkeys(("dnsmos_ovrl", "dnsmos_sig", "dnsmos_bak"), ("", 2))


def name_of(metric: str) -> str:
    """A metric's name within a sentence."""
    return _TITLES.get(metric, metric.replace("_", " ").replace("ndcg", "NDCG"))


def title_of(metric: str) -> str:
    """A metric's name at the start of a sentence."""
    name = name_of(metric)
    return name[:1].upper() + name[1:]


def heading(metric: str) -> str:
    """A metric's name and unit above a column or beside an axis."""
    return f"{title_of(metric)} {_PLAIN.get(metric, ('%',))[0]}".strip()


def factor(metric: str) -> int:
    """What a stored value is multiplied by: rates are shown in percent."""
    return 1 if metric in _PLAIN else 100


def shown(value: float | None, metric: str, *, signed: bool = False) -> str:
    """A value without its unit."""
    digits = _PLAIN.get(metric, ("", 1))[1]
    return MISSING if value is None else f"{round(factor(metric) * value, digits) + 0.0:{'+' * signed}.{digits}f}"


def span(low: float | None, high: float | None, metric: str, *, signed: bool = False) -> str:
    """An interval."""
    return MISSING if low is None else f"{shown(low, metric, signed=signed)} to {shown(high, metric, signed=signed)}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """``a, b and c``; ``a, b, c, d and 5 more``."""
    names = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
