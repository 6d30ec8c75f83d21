"""How the time and the peak memory of scoring, reporting and gating grow with the number of predictions.

    python -m benchmarks.scoring DATA [--sizes 100000 1000000]

DATA is the folder that RSASIM_TEST_DATA names. Two models answer each clip in ten conditions. Every reference is
another run of words from LibriSpeech's transcripts, and each command is a process of its own.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import rsasim as rs
from benchmarks.scale import measure
from rsasim.datasets.dataset import items_of

MODELS, CONDITIONS = ("a", "b"), ("clean", *(f"noise{level}" for level in range(1, 10)))


def write_predictions(path: Path, words: list[str], size: int) -> Path:
    rng = random.Random(0)
    clips = size // len(MODELS) // len(CONDITIONS)
    references = [words[(start := rng.randrange(len(words) - 30)) : start + rng.randint(5, 30)] for _ in range(clips)]
    with path.open("w", encoding="utf-8") as stream:
        for model in MODELS:
            for level, condition in enumerate(CONDITIONS):
                for clip, said in enumerate(references):
                    heard = (rng.choice(words) if rng.random() < 0.04 * (1 + level) else word for word in said)
                    row = {"model": model, "condition": condition, "id": f"clip-{clip:07}", "speaker": clip % 500}
                    row |= {"gender": "fm"[clip % 2], "text": " ".join(said), "output": " ".join(heard)}
                    print(json.dumps(row), file=stream)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    items = items_of(rs.load(arguments.data / "speech/LibriSpeech"))
    words = [word for item in items for word in item.text.lower().split()]
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            predictions, run = write_predictions(Path(scratch, "outputs.jsonl"), words, size), Path(scratch, "run")
            for command in (
                ("score", f"predictions={predictions}", "slices=gender", f"out={run}"),
                ("report", run),
                ("gate", run, f"baseline={run}", "max=0.9", "slices=gender"),
            ):
                seconds, peak = measure(*command)
                print(f"{size:>9,} predictions, {command[0]:6} {seconds:6.1f} s, {peak:5,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
