"""Whether a simulated place predicts the real one: clarity, and a recogniser's errors.

    python -m benchmarks.validity SPEECH ESC-50 RIRS OUT [--model NAME] [--device cuda]

RIRS holds measured responses and rirs.csv, with each one's room size, distance and reverberation time. A simulated
room is given those three and nothing else. The same command again resumes.
"""

from __future__ import annotations

import argparse
import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

import rsasim as rs
from tests import meters
from tests.helpers import read, rows

SCENES = ("pastoral", "weather", "classroom", "outdoors")
POSITIONS = 25
RESAMPLES = 2000


def measured_rooms(folder: Path) -> list[dict[str, str]]:
    return [row for row in csv.DictReader((folder / "rirs.csv").read_text().splitlines()) if row["room_lwh_m"]]


def twin(row: Mapping[str, str], time: str = "t20_mid_s", **settings) -> rs.Room:
    size = [float(side) for side in row["room_lwh_m"].split("x")]
    return rs.Room(size_m=size, rt60_s=float(row[time]), distance_m=float(row["distance_m"]), **settings)


def clarity(folder: Path) -> None:
    """Each room's C50 is the median over random places for the talker, which the measurements do not give."""
    variants = {
        "default": {},
        "omnidirectional": {"directivity": "omni"},
        "ray-traced": {"engine": "raytrace"},
        "default, from the published RT60": {"time": "rt60_documented_s"},
    }
    for name, settings in variants.items():
        errors = []
        for row in measured_rooms(folder):
            room = twin(row, **settings)
            plans = [room.plan(rs.Key(seed), 16000) for seed in range(5 if "engine" in settings else POSITIONS)]
            found = [meters.c50_db(room.responses(plan, [plan["talker"]], 16000)[0]) for plan in plans]
            errors.append(np.median(found) - meters.c50_db(read(folder / row["file"])))
        sizes = np.abs(errors)
        print(f"C50, {name}: off by {np.median(sizes):.2f} dB at the median, {sizes.max():.2f} at worst", end="")
        print(f"; mean signed error {np.mean(errors):+.2f} dB over {len(errors)} responses")


def compare(label: str, predictions: Sequence[dict], real: Sequence[str], simulated: Sequence[str]) -> None:
    """Pooled WER on both sides and their gap as a share of the real one, with an interval over utterances."""
    ids = {id: index for index, id in enumerate(sorted({row["source_id"] for row in predictions}))}
    picks = np.random.default_rng(0).integers(len(ids), size=(RESAMPLES, len(ids)))
    print(f"{label:22}", end="")
    for metric in ("wer", "capped_wer"):
        counts = np.zeros((2, len(ids), 2))
        for row in predictions:
            for side, names in enumerate((real, simulated)):
                if row["condition"] in names:
                    counts[side, ids[row["source_id"]]] += row["counts"][metric]
        theirs, ours = np.divide(*counts.sum(axis=1).T)
        drawn = np.divide(*np.moveaxis(counts[:, picks].sum(axis=2), -1, 0))
        low, high = np.percentile(drawn[1] / drawn[0] - 1, [2.5, 97.5])
        print(f" | {metric} real {theirs:6.1%} ours {ours:6.1%} gap {ours / theirs - 1:+5.0%}", end="")
        print(f" ({low:+.0%} to {high:+.0%})", end="")
    print(flush=True)


def predicted(clips, pipelines: Mapping[str, rs.Pipeline], out: Path, arguments: argparse.Namespace) -> list[dict]:
    models = {"model": rs.Whisper(arguments.model, batch_size=arguments.batch_size)}
    options = {"device": arguments.device, "seed": arguments.seed, "signal_metrics": [], "progress": False}
    run = rs.sweep(clips, pipelines, models=models, out=out, overwrite=True, **options)
    print(f"{out.name}: {len(rs.Corpus(out))} clips, {len(rs.Corpus(out).skipped)} skipped")
    return rows(run.path / "predictions.jsonl")


def sounds(clips, arguments: argparse.Namespace) -> None:
    """With no space, since the recordings have their own. Only classes that were recorded are used on either side."""
    recorded = rs.Scene(noise=arguments.noise).noise
    casts = {name: [c for c in rs.Scene.preset(name).classes if c in recorded.classes] for name in SCENES}
    cases = {f"{name}-snr{snr}": (cast, 2, snr) for name, cast in casts.items() for snr in (0, 5, 10)}
    cases |= {name: ([name], 1, 0) for cast in casts.values() for name in cast if arguments.each_class}
    pipelines = {
        f"{side}-{name}": rs.Pipeline(scene=rs.Scene(classes=cast, k=k, noise=bank), mix=rs.Mix(snr_db=snr))
        for name, (cast, k, snr) in cases.items()
        for side, bank in (("real", recorded), ("ours", None))
    }
    found = predicted(clips, pipelines, arguments.out / "sounds", arguments)
    groups = {"all scenes": [name for name in cases if "-snr" in name]}
    groups |= {scene: [name for name in cases if name.startswith(f"{scene}-")] for scene in SCENES}
    groups |= {f"at {snr} dB": [name for name in cases if name.endswith(f"-snr{snr}")] for snr in (0, 5, 10)}
    for label, names in (groups | {name: [name] for name in cases if "-snr" not in name}).items():
        compare(label, found, [f"real-{name}" for name in names], [f"ours-{name}" for name in names])


def rooms(clips, arguments: argparse.Namespace) -> None:
    """Reverberation alone: each measured response against its simulated twin."""
    listed = measured_rooms(arguments.rirs)
    pipelines = {
        f"{side}-{index}": rs.Pipeline(scene=rs.Scene(k=0, space=space), mix=rs.Mix())
        for index, row in enumerate(listed)
        for side, space in (("real", rs.Measured(arguments.rirs / row["file"])), ("ours", twin(row)))
    }
    found = predicted(clips, pipelines, arguments.out / "rooms", arguments)
    compare("no room", found, ["clean"], ["clean"])
    for kind in ("", *dict.fromkeys(row["room_type"] for row in listed)):
        chosen = [index for index, row in enumerate(listed) if kind in row["room_type"]]
        compare(kind or "all rooms", found, [f"real-{i}" for i in chosen], [f"ours-{i}" for i in chosen])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("speech", "noise", "rirs", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--parts", nargs="+", default=["clarity", "sounds", "rooms"])
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--limit", type=int, help="utterances")
    parser.add_argument("--each-class", action="store_true", help="also compare each class alone, at 0 dB")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    clips = rs.load(arguments.speech, limit=arguments.limit)
    if "clarity" in arguments.parts:
        clarity(arguments.rirs)
    for part in (part for part in (sounds, rooms) if part.__name__ in arguments.parts):
        part(clips, arguments)


if __name__ == "__main__":
    main()
