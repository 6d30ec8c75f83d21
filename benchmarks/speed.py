"""rsasim beside pyroomacoustics on one core: a classroom with four noise sources and a new room for each clip.

    python benchmarks/speed.py SPEECH NOISE

SPEECH is a LibriSpeech folder and NOISE an ESC-50 one. Both sides read FLAC and write FLAC, and use the same rooms,
positions and recordings: the peer takes them from rsasim's manifest. Only rsasim meters the speech, calibrates the
rooms, takes digests and writes a manifest. Rounds alternate after a warm-up, and each side's median is reported.
"""

from __future__ import annotations

import argparse
import functools
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

import numpy as np
import pyroomacoustics as pra
import soundfile

import rsasim as rs

# ESC-50's drinking class may be missing from a partial copy; pouring water stands in on both sides.
CLASSES = ["clock", "cough", "keyboard", "pouring_water"]


@functools.cache
def recording(path: Path) -> np.ndarray:
    return soundfile.read(path, dtype="float32")[0]


def peer(rows: list[dict[str, Any]], paths: dict[str, Path], noise: Path, out: Path) -> None:
    """What a pyroomacoustics user would write: image sources to order 3, plus ray tracing."""
    for row in rows:
        speech, rate = soundfile.read(paths[row["source_id"]], dtype="float32")
        plan = row["steps"][0]["plan"]
        space = plan["space"]
        absorption, _ = pra.inverse_sabine(space["rt60_s"], space["size_m"])
        room = pra.ShoeBox(space["size_m"], fs=rate, materials=pra.Material(absorption), max_order=3, ray_tracing=True)
        room.add_microphone(space["microphone_m"])
        room.add_source(space["talker"]["position_m"], signal=speech)
        for source in plan["sources"]:
            signal = np.resize(np.roll(recording(noise / source["id"]), -source["offset"]), len(speech))
            room.add_source(source["spot"]["position_m"], signal=signal)
        heard = room.simulate(return_premix=True)[:, 0, : len(speech)]
        summed = heard[1:].sum(axis=0)
        mixture = heard[0] + summed * heard[0].std() / summed.std() * 10 ** (-5 / 20)
        soundfile.write(out / f"{row['source_id']}.flac", mixture / max(1, np.abs(mixture).max()), rate)


def floor(paths: dict[str, Path], out: Path) -> None:
    """Decoding and encoding alone."""
    for id, path in paths.items():
        soundfile.write(out / f"{id}.flac", *soundfile.read(path, dtype="float32"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    pra.constants.set("num_threads", 1)

    clips = rs.load(arguments.speech)
    paths = {path.stem: path for path in arguments.speech.rglob("*.flac")}
    recorded = rs.Scene.preset("classroom", k=4, classes=CLASSES, noise=arguments.noise)

    def ours(scene: rs.Scene, backend: str, out: Path) -> list[dict[str, Any]]:
        pipeline = rs.Pipeline(scene=scene, mix=rs.Mix(snr_db=5))
        return list(rs.generate(clips, pipeline, out=out, workers=1, backend=backend, progress=False))

    with tempfile.TemporaryDirectory() as folder:
        rows = ours(recorded, "numpy", Path(folder))
    sides: dict[str, Callable[[Path], Any]] = {
        "pyroomacoustics": functools.partial(peer, rows, paths, arguments.noise),
        "rsasim, torch": functools.partial(ours, recorded, "torch"),
        "rsasim, numpy": functools.partial(ours, recorded, "numpy"),
        "rsasim, torch, synthesized noise": functools.partial(ours, rs.Scene.preset("classroom", k=4), "torch"),
        "decode and encode only": functools.partial(floor, paths),
    }
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(1 + arguments.rounds):
        for name, side in sides.items():
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                side(Path(folder))
                times[name].append(1000 * (time.perf_counter() - start) / len(rows))

    print(f"{len(rows)} clips of {statistics.mean(row['duration'] for row in rows):.1f} s on average")
    for name, rounds in times.items():
        ratios = [theirs / own for theirs, own in zip(times["pyroomacoustics"][1:], rounds[1:], strict=True)]
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        print(f"{name:34}{statistics.median(rounds[1:]):7.1f} ms a clip {statistics.median(ratios):6.1f}x  ({spread})")


if __name__ == "__main__":
    main()
