"""When the talker speaks, found on the dry speech, so that no noise and no room can move it."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import numpy as np

from rsasim.core.clip import Clip
from rsasim.dsp.audio import Audio
from rsasim.dsp.filters import high_pass
from rsasim.dsp.levels import frame_sums
from rsasim.errors import ConfigError, ItemError
from rsasim.io.files import remembered_digest
from rsasim.io.text_files import read_lines
from rsasim.notices import notice

Stretches: TypeAlias = list[list[int]]
"""The first sample of each stretch of speech, and the one after its last."""

SHORTEST_PAUSE_S = 0.2
"""A shorter gap is part of the speech, as the closure of a stop is."""

FRAME_S = 0.01
_LOWEST_HZ, _HISS_HZ = 100.0, 2500.0
_BLOCK_FRAMES, _SETTLING_FRAMES = 6000, 10
# In dB below the loud frames. A stretch lasts while it is above the first, and a breath never reaches the second.
_EDGE_DB, _CORE_DB = 34.0, 20.0
_ABOVE_FLOOR_DB, _HISS_GAIN_DB = 8.0, 6.0


def speech_in(clip: Clip) -> Stretches:
    """The clip's audible words, if it has word times. Otherwise, the stretches that are loud enough to be speech."""
    if clip.words and len(clip.words) == len(clip.spans):
        audible = ((word.start, word.end) for word in clip.words if word.kind != "silenced")
        return merged(audible, round(SHORTEST_PAUSE_S * clip.sample_rate))
    hop, level_db = round(FRAME_S * clip.sample_rate), levels_db(clip.audio, clip.sample_rate)
    floor_db = np.percentile(level_db, 5)
    top_db = np.percentile(level_db[level_db >= level_db.max() - 30], 90)
    if top_db - floor_db < _CORE_DB and clip.audio.any():
        notice("Some recordings are too noisy for their level to show when the talker speaks. Give timing.rttm=PATH.")
    # In a noisy recording the edge must clear the noise, but it may never rise into the speech.
    edge_db = min(max(top_db - _EDGE_DB, floor_db + _ABOVE_FLOOR_DB), top_db - _CORE_DB / 2)
    runs = np.flatnonzero(np.diff(level_db > edge_db, prepend=False, append=False)).reshape(-1, 2).tolist()
    syllables = merged(runs, round(SHORTEST_PAUSE_S / 2 / FRAME_S))
    spoken = (run for run in syllables if level_db[slice(*run)].max() > max(top_db - _CORE_DB, edge_db + 3))
    found = merged(spoken, round(SHORTEST_PAUSE_S / FRAME_S)) if clip.audio.any() else []
    return [[start * hop, min(end * hop, len(clip.audio))] for start, end in found]


def levels_db(audio: Audio, sample_rate: int) -> Audio:
    """The level of each 10 ms, without rumble. Hiss counts extra, so that a weak final /s/ or /f/ is kept."""
    hop, parts = round(FRAME_S * sample_rate), []
    for first in range(0, -(-len(audio) // hop), _BLOCK_FRAMES):
        settling = min(first, _SETTLING_FRAMES)
        block = audio[(first - settling) * hop : (first + _BLOCK_FRAMES) * hop]
        whole, hiss = (high_pass(block, hz, sample_rate, order=4).astype(np.float32) for hz in (_LOWEST_HZ, _HISS_HZ))
        power = np.square(whole) + np.float32(10 ** (_HISS_GAIN_DB / 10)) * np.square(hiss)
        parts.append(frame_sums(power.astype(np.float32, copy=False), hop)[settling:])
    energy = np.concatenate(parts)
    return np.asarray(10 * np.log10(energy + 1e-10 * energy.max() + 1e-30), np.float32)


def merged(stretches: Iterable[Iterable[int]], shortest_gap: int) -> Stretches:
    """Stretches in order, joined where they overlap or where less than a gap lies between them."""
    joined: Stretches = []
    for start, end in sorted(map(list, stretches)):
        if joined and start - joined[-1][1] < max(shortest_gap, 1):
            joined[-1][1] = max(joined[-1][1], end)
        elif end > start:
            joined.append([start, end])
    return joined


def in_seconds(stretches: Stretches, sample_rate: int) -> list[list[float]]:
    """Stretches as a label, to a tenth of a millisecond."""
    return [[round(edge / sample_rate, 4) for edge in stretch] for stretch in stretches]


def annotated(clip: Clip, path: Path) -> Stretches:
    """What some RTTM files say of the recording that has a clip's name."""
    known = read_rttm(path)
    name = next((name for name in (clip.id, PurePosixPath(clip.id).name) if name in known), None)
    if name is None:
        raise ItemError(f"{path} has no recording called {clip.id}")
    samples = ((min(round(edge_s * clip.sample_rate), len(clip.audio)) for edge_s in each) for each in known[name])
    return merged(samples, 0)


def read_rttm(path: Path) -> dict[str, list[tuple[float, float]]]:
    """The start and the end of each speaker's turn in a file or a folder of files, by recording."""
    files = sorted(file for file in path.rglob("*") if file.suffix.lower() == ".rttm") if path.is_dir() else [path]
    if not (found := _turns(tuple((file, remembered_digest(str(file))) for file in files))):
        raise ConfigError(f"timing.rttm={path} has no lines that begin with SPEAKER.")
    return found


@functools.lru_cache(maxsize=4)
def _turns(files: tuple[tuple[Path, str], ...]) -> dict[str, list[tuple[float, float]]]:
    found: dict[str, list[tuple[float, float]]] = {}
    for file, _ in files:
        for number, line in enumerate(read_lines(file), 1):
            if (cells := line.split())[:1] != ["SPEAKER"]:
                continue
            try:
                start_s, duration_s = map(float, cells[3:5])
                is_valid = 0 <= start_s < np.inf and 0 <= duration_s < np.inf
            except ValueError:
                is_valid = False
            if not is_valid:
                raise ConfigError(
                    f"Line {number} of {file} needs a start and a duration in seconds, in fields 4 and 5."
                )
            found.setdefault(cells[1], []).append((start_s, start_s + duration_s))
    return found
