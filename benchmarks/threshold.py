"""The threshold search against a dense grid, with whisper-tiny in a storm.

python -m benchmarks.threshold SPEECH OUT [--noise FOLDER] [--limit N] [--device cuda]
"""

import argparse
from pathlib import Path

import rsasim as rs
from rsasim.evaluation.crossing import crossing_of
from rsasim.evaluation.statistics import Estimate


def calls(run):
    return len((run.path / "outputs.jsonl").read_text("utf-8").splitlines())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--noise", type=Path)
    parser.add_argument("--limit", type=int, default=20)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    clips = rs.load(arguments.speech, limit=arguments.limit)
    pipeline = rs.Pipeline(scene=rs.Scene.preset("weather", noise=arguments.noise), mix=rs.Mix())
    common = {"models": "whisper-tiny", "device": arguments.device}
    search = rs.threshold(clips, pipeline, **common, out=arguments.out / "search")
    conditions = rs.grid(pipeline, {"mix.snr_db": range(-15, 26)})
    dense = rs.sweep(clips, conditions, **common, out=arguments.out / "dense", signal_metrics=[])
    (found,) = search.thresholds
    print(f"Search: {found['value']:.2f} dB ({found['low']} to {found['high']}), {calls(search)} calls")
    for metric in ("capped_wer", "wer"):
        rows = [row for row in dense.scores if row["metric"] == metric and row["baseline"]]
        points = {row["params"]["mix.snr_db"]: Estimate(row["value"], row["low"], row["high"]) for row in rows}
        _, value, low, high = crossing_of(points, 0.5)
        print(f"Dense grid, {metric}: {value:.2f} dB ({low} to {high}), {calls(dense)} calls")


if __name__ == "__main__":
    main()
