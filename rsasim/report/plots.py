"""A model's scores as SVG figures."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from rsasim.corpus.conditions import CLEAN
from rsasim.files import Json, json_line

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "osD^vP"
_MOST_PANELS = 12
_AXIS_LABELS = {
    "scene.k": "Noise sources (K)",
    "mix.snr_db": "SNR (dB)",
    "accent.strength": "Strength of the accent",
    "disfluency.rate": "Disfluencies per word",
    "prosody.tempo": "Tempo",
    "space.rt60_s": "Reverberation time (s)",
    "space.distance_m": "Distance to the talker (m)",
}
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rsasim",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
}


class Plot(NamedTuple):
    """A figure and what it shows."""

    caption: str
    svg: bytes


def plots(rows: Sequence[Json]) -> list[Plot]:
    """Curves along each numeric axis, then every condition's change from its baseline."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The text stays text in the SVG, so the browser's fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        axes = dict.fromkeys(key for row in rows for key in row["params"])
        return [*(plot for key in axes for plot in _curves(rows, key)), *_changes(rows)]


def _curves(rows: Sequence[Json], key: str) -> Iterator[Plot]:
    clean = next((row["value"] for row in rows if row["condition"] == CLEAN), None)
    series: dict[str, list[Json]] = {}
    for row in rows:
        if row["value"] is not None and type(row["params"].get(key)) in (int, float):
            others = ((name, value) for name, value in row["params"].items() if name != key and value is not None)
            label = ", ".join(
                value if name in ("scene", "accent", "disfluency") else f"{name}={_text(value)}"
                for name, value in others
            )
            series.setdefault(label, []).append(row)
    curves = [(label, sorted(points, key=lambda r: r["params"][key])) for label, points in series.items() if points[1:]]
    scenes: dict[Any, list[tuple[str, list[Json]]]] = {}
    for curve in curves:
        scenes.setdefault(curve[1][0]["params"].get("scene") if len(curves) > len(_COLOURS) else None, []).append(curve)
    size = len(_COLOURS)
    panels = [group[start : start + size] for group in scenes.values() for start in range(0, len(group), size)]
    label = _AXIS_LABELS.get(key, key)
    for panel in panels if len(panels) <= _MOST_PANELS else ():
        figure = Figure(figsize=(7, 4.2), layout="constrained")
        axis = figure.subplots()
        ticks = sorted({row["params"][key] for _, points in panel for row in points})
        handles: list[Any] = []
        for index, (_, points) in enumerate(panel):
            # Side by side, so that the intervals do not hide one another.
            shift = 0.012 * (ticks[-1] - ticks[0]) * (index - (len(panel) - 1) / 2)
            places = [row["params"][key] + shift for row in points]
            values, spans = _bars(points, "value", "low", "high")
            style: Json = {"color": _COLOURS[index], "marker": _MARKERS[index], "elinewidth": 1, "capsize": 2}
            handles.append(axis.errorbar(places, values, spans, **style))
        names = [name or "WER" for name, _ in panel]
        if clean is not None:
            handles.append(axis.axhline(100 * clean, color="#555555", linestyle="--", linewidth=1))
            names.append(CLEAN)
        if len(ticks) <= 12:
            axis.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axis.set(xlabel=label, ylabel="WER (%)")
        axis.set_ylim(bottom=0)
        columns = max(1, min(4, 70 // (max(map(len, names)) + 6)))
        figure.legend(handles, names, loc="outside upper center", ncols=columns, frameon=False)
        yield Plot(f"Word error rate against {key}, with 95% intervals.", _svg(figure))


def _changes(rows: Sequence[Json]) -> Iterator[Plot]:
    rows = [row for row in rows if row["delta"] is not None]
    if not rows:
        return
    labels = [row["condition"] + f"\nagainst {row['baseline']}" * (row["baseline"] != CLEAN) for row in rows]
    height = 0.42 if any("\n" in label for label in labels) else 0.26
    figure = Figure(figsize=(7, 0.9 + height * len(rows)), layout="constrained")
    axis = figure.subplots()
    values, spans = _bars(rows, "delta", "delta_low", "delta_high")
    axis.errorbar(values, range(len(rows)), xerr=spans, fmt="o", color=_COLOURS[0], elinewidth=1, capsize=2)
    axis.axvline(0, color="#555555", linewidth=1)
    axis.set_yticks(range(len(rows)), labels)
    axis.set(xlabel="Change from the baseline (points of WER)", ylim=(len(rows) - 0.5, -0.5))
    yield Plot("Each condition against the same clips in its baseline, with 95% intervals.", _svg(figure))


def _bars(rows: Sequence[Json], value: str, low: str, high: str) -> tuple[list[float], list[list[float]]]:
    """Values in percent, and how far their intervals reach below and above."""
    reach = [[math.nan if r[end] is None else 100 * abs(r[end] - r[value]) for r in rows] for end in (low, high)]
    return [100 * row[value] for row in rows], reach


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json_line(value)
    return text if len(text) <= 30 else f"...{text[-27:]}"


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
