"""One clip for the page: its sound, its spectrogram and the floor plan of its scene."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import matplotlib.image
import numpy as np

from rsasim.audio import Audio, encode_clipped, resample
from rsasim.corpus.folder import inside
from rsasim.decoding import read_audio
from rsasim.errors import ItemError
from rsasim.files import Json, file_digest

LONGEST_S = 20
_RATE, _FRAME, _COLUMNS, _RANGE_DB = 16000, 384, 560, 75
_PLAN_SIZE, _PLAN_MARGIN = 220, 34


class Recording(NamedTuple):
    """A clip's start as data addresses."""

    audio: str
    spectrogram: str
    duration_s: float
    is_cut: bool


def recording_of(folder: Path, row: Json) -> Recording | None:
    """A row's audio, without loss; None if the folder does not have it as it was."""
    try:
        path = inside(folder, row["audio_filepath"])
        if file_digest(path) != row["sha256"]:
            return None
        is_cut = row["duration"] > LONGEST_S
        audio, rate = read_audio(path, duration_s=LONGEST_S if is_cut else None)
    except (OSError, ItemError):
        return None
    flac, image = encode_clipped(audio, rate, "flac"), spectrogram(resample(audio, rate, _RATE))
    return Recording(data_address("audio/flac", flac), data_address("image/jpeg", image), len(audio) / rate, is_cut)


def data_address(kind: str, content: bytes) -> str:
    """Bytes as an address that a page holds itself."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def spectrogram(audio: Audio) -> bytes:
    """A JPEG from 0 to 8 kHz of audio at 16 kHz. Its colours span 75 dB below the loudest point."""
    padded = np.pad(audio, _FRAME // 2)
    starts = np.linspace(0, len(padded) - _FRAME, _COLUMNS).astype(int)
    frames = padded[starts[:, None] + np.arange(_FRAME)] * np.hanning(_FRAME)
    level_db = 20 * np.log10(np.abs(np.fft.rfft(frames)) + 1e-9).T
    image = io.BytesIO()
    top = level_db.max()
    matplotlib.image.imsave(
        image, level_db, vmin=top - _RANGE_DB, vmax=top, cmap="magma", origin="lower", format="jpeg"
    )
    return image.getvalue()


def floor_plan(row: Json) -> Json | None:
    """A manifest row's scene from above, in the units of a drawing; None if it has no positions."""
    scene: Json = next((step["plan"] for step in row["steps"] if step["name"] == "scene"), {})
    space = scene.get("space") or {}
    if "microphone_m" not in space:
        return None
    marks = [("microphone", "mic", space["microphone_m"]), ("talker", "talker", space["talker"]["position_m"])]
    marks += [("source", s["class"], s["spot"]["position_m"]) for s in scene["sources"] if s["spot"]["position_m"]]
    places = np.array([position[:2] for _, _, position in marks])
    size = space.get("size_m")
    low, high = (np.zeros(2), np.array(size[:2])) if size else (places.min(axis=0) - 1, places.max(axis=0) + 1)
    scale = _PLAN_SIZE / max(high - low)
    width, height = np.round(scale * (high - low), 1).tolist()
    return {
        "box": f"{-_PLAN_MARGIN} -16 {width + 2 * _PLAN_MARGIN} {height + 32}",
        "width": width,
        "height": height,
        "has_walls": bool(size),
        "marks": _labelled(
            {"kind": kind, "label": label, "x": round(scale * (x - low[0]), 1), "y": round(scale * (high[1] - y), 1)}
            for (kind, label, _), (x, y) in zip(marks, places.tolist(), strict=True)
        ),
        "caption": f"{high[0] - low[0]:.1f} × {high[1] - low[1]:.1f} m{'' if size else ' of open ground'}, from above",
    }


def _labelled(marks: Iterable[Json]) -> list[Json]:
    """Marks with a ``label_y`` below or above each, whichever is further from the other marks and labels."""
    placed = list(marks)
    taken = [(mark["x"], mark["y"] + 4) for mark in placed]
    for index, mark in enumerate(placed):
        others = np.delete(taken, index, axis=0)
        heights = (mark["y"] + 15, mark["y"] - 7)
        # A label is about four times as wide as it is high.
        room = [np.hypot((others[:, 0] - mark["x"]) / 4, others[:, 1] - y).min().clip(max=14) for y in heights]
        mark["label_y"] = round(heights[int(np.argmax(room))], 1)
        taken.append((mark["x"], mark["label_y"]))
    return placed
