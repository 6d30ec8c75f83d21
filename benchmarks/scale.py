"""How time and peak memory grow with a dataset's size and a recording's length.

    python benchmarks/scale.py DATA

DATA is the folder that RSASIM_TEST_DATA names. Each run is the command line in a process of its own, with one worker.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile

import rsasim as rs

RATE = 16000
SIZES = (2000, 20000)


def generate(*settings: object, out: Path) -> tuple[float, float]:
    return measure("generate", *settings, "workers=1", "on_error=fail", f"out={out}")


def measure(*words: object) -> tuple[float, float]:
    """The seconds and the peak resident megabytes of one command."""
    command = [sys.executable, "-m", "rsasim", *map(str, words)]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    complaints = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(complaints)
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def write_table(path: Path, data: Path, size: int) -> Path:
    """Rows with Common Voice's columns and ids of their own, over two-second parts of the LibriSpeech files."""
    with (data / "speech/common_voice/en/validated.tsv").open(encoding="utf-8") as stream:
        labels = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    files = [file for file in sorted(data.glob("speech/LibriSpeech/*/*/*/*.flac")) if soundfile.info(file).duration > 3]
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, ["id", "offset", "duration", *labels[0]])
        writer.writeheader()
        for index in range(size):
            row = {"id": f"item-{index:06}", "offset": 0.5, "duration": 2, "path": files[index % len(files)]}
            writer.writerow(labels[index % len(labels)] | row | {"client_id": os.urandom(64).hex()})
    return path


def write_hour(path: Path, data: Path) -> Path:
    """The LibriSpeech clips end to end, over and over."""
    clips = rs.load(data / "speech/LibriSpeech")
    with soundfile.SoundFile(path, "w", RATE, 1) as sound:
        index = 0
        while (left := 3600 * RATE - sound.frames) > 0:
            sound.write(clips[index % len(clips)].audio[:left])
            index += 1
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("items", "hour"))
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    scene = ("scene=classroom", f"noise={data / 'noise/ESC-50'}", "scene.classes=[clock,cough,keyboard,rain]")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if arguments.only != "hour":
            runs = []
            for size in SIZES:
                table = write_table(folder / f"{size}.csv", data, size)
                runs.append(generate(f"data={table}", *scene, "backend=numpy", out=folder / str(size)))
                print(f"{size:>6,} items: {runs[-1][0]:6.1f} s, {runs[-1][1]:4.0f} MB", flush=True)
            print(f"{SIZES[1] // SIZES[0]}x the items: {runs[1][0] / runs[0][0]:.1f}x the time, ", end="")
            print(f"{runs[1][1] / runs[0][1] - 1:+.1%} memory")
        if arguments.only != "items":
            hour = write_hour(folder / "hour.flac", data)
            for index, settings in enumerate(
                [
                    "backend=numpy scene.k=4",
                    "backend=torch scene.k=4",
                    "backend=torch scene.k=16 mix.snr_db=-10,10 mix.mode=per_source stems=true",
                ]
            ):
                seconds, peak = generate(f"data={hour}", *scene, *settings.split(), out=folder / f"hour-{index}")
                print(f"one hour, {settings}: {seconds:.0f} s, {peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
