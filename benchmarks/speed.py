"""rsasim beside its peers, on the same real clips.

    python -m benchmarks.speed SPEECH NOISE [--responses FOLDER] [--parts rooms everyday dry ...] [--rounds N]

SPEECH is a LibriSpeech folder and NOISE an ESC-50 one. Every side reads FLAC and writes FLAC. Sides alternate, after a
round of warm-up that takes the start-up out, and each ratio is the median over the rounds, with their range.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import soundfile
import threadpoolctl
import torch

import rsasim as rs
from benchmarks import peers
from tests.helpers import rows

# Both sides use recordings alone, so other classes stand in for the four that a copy of ESC-50 may lack.
CASTS = {
    "pastoral": ["cow", "dog", "chicken", "sheep"],
    "weather": ["rain", "wind", "thunder", "crickets"],
    "classroom": ["clock", "cough", "keyboard", "pouring_water"],
    "outdoors": ["laughing", "birds", "door_wood_knock", "footsteps"],
}
FLOOR = "decoding and encoding alone"
POOL = 4
THREADS = torch.get_num_threads()
WHISPER = "openai/whisper-tiny"


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.speech, self.noise, self.rounds = arguments.speech, arguments.noise, arguments.rounds
        self.device, self.dtypes, self.limit = arguments.device, arguments.dtypes, arguments.limit
        self.responses = arguments.responses
        self.files = {path.stem: path.resolve() for path in self.speech.rglob("*.flac")}
        scene = rs.Scene.preset("classroom", k=4, classes=CASTS["classroom"], noise=self.noise)
        self.classroom = rs.Pipeline(scene=scene, mix=rs.Mix(snr_db=5))

    def sample(self, limit: int | None):
        clips = rs.load(self.speech, limit=limit)
        return clips, {id: self.files[id] for id in clips.ids}

    def race(self, title: str, count: int, sides: Mapping[str, Callable[[Path], object]], rounds: int = 0) -> None:
        """Time the sides, of which the first is the baseline, and print the time for each of ``count`` clips."""
        times: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(1 + (rounds or self.rounds)):
            for name, side in sides.items():
                times[name].append(1000 * timed(side) / count)
        show(f"{title}, {count:,} clips", {name: found[1:] for name, found in times.items()})

    def rooms(self) -> None:
        for rays, limit in ((True, None), (False, 16)):
            clips, paths = self.sample(limit)
            with tempfile.TemporaryDirectory() as folder:
                listed = list(generate(clips, self.classroom, Path(folder)))
            peer = "pyroomacoustics, " + ("order 3 plus ray tracing" if rays else "image sources only")
            sides = {
                peer: functools.partial(peers.classrooms, listed, paths, self.noise, rays=rays),
                "rsasim": functools.partial(generate, clips, self.classroom),
            }
            if rays:
                sides["torchrir"] = functools.partial(peers.torchrir_classrooms, listed, paths, self.noise)
                sides["rsasim, numpy"] = functools.partial(generate, clips, self.classroom, backend="numpy")
                sides["rsasim, four new built-in sounds"] = built_in(clips, "classroom", k=4)
                sides[f"rsasim, a pool of {POOL} of each sound"] = built_in(clips, "classroom", k=4, sound_pool=POOL)
            with one_core():
                self.race("Classroom, K=4", len(clips), sides | {FLOOR: functools.partial(peers.floor, paths)})

    def everyday(self) -> None:
        clips, paths = self.sample(48)
        sides = {FLOOR: functools.partial(peers.floor, paths)}
        for name in ("car", "cafe", "kitchen", "street", "office", "living_room"):
            sides |= {name: built_in(clips, name), f"{name}, pool": built_in(clips, name, sound_pool=POOL)}
        with one_core():
            self.race("The everyday scenes", len(clips), sides)

    def loader(self) -> None:
        """An epoch of a DataLoader, with one noise. audiomentations puts only the speech through the room."""
        clips, paths = self.sample(None)
        datasets = {"audiomentations, stored responses": peers.Augmented([*paths.values()], self.responses, self.noise)}
        for name, space in (("stored responses", rs.Measured(self.responses)), ("a new room for each clip", rs.Room())):
            noisy = rs.Pipeline(scene=rs.Scene(k=1, noise=self.noise, space=space), mix=rs.Mix(snr_db=(0, 20)))
            datasets[f"rsasim, {name}"] = rs.wrap(clips, noisy)

        def epoch(dataset, _out: Path) -> None:
            for _ in torch.utils.data.DataLoader(dataset, batch_size=8, collate_fn=list):
                pass

        with one_core():
            self.race(
                "A DataLoader", len(clips), {name: functools.partial(epoch, own) for name, own in datasets.items()}
            )

    def dry(self) -> None:
        clips, paths = self.sample(40)
        bank, mix = self.classroom["scene"].noise, rs.Mix(snr_db=0, mode="per_source", reference="rms")
        conditions = {"clean": rs.Pipeline()} | {
            f"{name}-k{k}": rs.Pipeline(scene=rs.Scene(classes=cast, k=k, noise=bank), mix=mix)
            for name, cast in CASTS.items()
            for k in (1, 2, 3, 4)
        }
        with tempfile.TemporaryDirectory() as copies, one_core():
            for id in bank.library.ids:
                soundfile.write(Path(copies, f"{Path(id).stem}.wav"), *soundfile.read(self.noise / id, dtype="int16"))

            def peer(place: Callable[[str], Path]) -> Callable[[Path], object]:
                files = [[list(map(place, bank.classes[name])) for name in cast] for cast in CASTS.values()]
                return functools.partial(peers.dry_scenes(files), paths)

            sides = {
                "audiomentations, noise as WAV": peer(lambda id: Path(copies, f"{Path(id).stem}.wav")),
                "audiomentations, noise as FLAC": peer(lambda id: self.noise / id),
                "rsasim": functools.partial(generate, clips, conditions),
                FLOOR: functools.partial(peers.floor, paths, copies=len(conditions)),
            }
            self.race("RSA-Bench's 17 dry conditions", len(clips) * len(conditions), sides)

    def grid(self) -> None:
        clips, paths = self.sample(24)
        conditions = rs.grid(self.classroom, {"scene.k": range(1, 6), "mix.snr_db": [0, 5, 10, 15, 20]})
        sides = {
            "rsasim, one run for each condition": lambda out: [generate(clips, [c], out / c.name) for c in conditions],
            "rsasim": functools.partial(generate, clips, conditions),
            FLOOR: functools.partial(peers.floor, paths, copies=len(conditions)),
        }
        with one_core():
            self.race("5 K x 5 SNR in a room", len(clips) * len(conditions), sides)

    def workers(self) -> None:
        """Workers start anew in each run, so a short run is timed too, and taken from the long one."""
        with tempfile.TemporaryDirectory() as folder:
            short, long = (self.repeated(Path(folder), copies) for copies in (1, 7))
            times: dict[str, list[float]] = {"one worker": [], "two workers": []}
            starts = []
            with threadpoolctl.threadpool_limits(1):
                timed(functools.partial(generate, short, self.classroom))
                for _ in range(self.rounds):
                    for count, found in enumerate(times.values(), 1):
                        run = functools.partial(generate, conditions=self.classroom, workers=count)
                        first, second = (
                            timed(lambda out, run=run, c=clips: run(c, out=out)) for clips in (short, long)
                        )
                        found.append(1000 * (second - first) / (len(long) - len(short)))
                    starts.append(first - found[-1] * len(short) / 1000)
        show(f"Classroom, K=4, {len(long) - len(short):,} clips", times)
        print(f"  starting the two workers takes {statistics.median(starts):.1f} s")

    def repeated(self, folder: Path, copies: int):
        lines = [
            json.dumps({"id": f"{id}-{copy}", "audio_filepath": str(path), "text": "a"})
            for copy in range(copies)
            for id, path in sorted(self.files.items())
        ]
        (folder / f"{copies}.jsonl").write_text("\n".join(lines))
        return rs.load(folder / f"{copies}.jsonl")

    def model(self) -> None:
        """The whole sweep, with its rendering, signal metrics, scores and report, against the model's loop alone."""
        torch.set_num_threads(THREADS)
        clips = self.sample(self.limit)[0]
        weather = rs.Pipeline(scene=rs.Scene.preset("weather", noise=self.noise), mix=rs.Mix(snr_db=5))
        outputs, rates = {}, {}

        def sweep(dtype: str, out: Path, clips=clips) -> None:
            model = rs.Whisper(WHISPER, dtype=dtype, **({} if self.device == "cpu" else {"batch_size": 64}))
            run = rs.sweep(clips, weather, models={"m": model}, out=out, device=self.device, workers=1, progress=False)
            outputs[dtype] = [row["output"] for row in sorted(rows(out / "predictions.jsonl"), key=lambda r: r["id"])]
            errors = [row for row in run.scores if row["metric"] == "wer"]
            rates[dtype] = sum(row["value"] * row["n"] for row in errors) / sum(row["n"] for row in errors)

        with tempfile.TemporaryDirectory() as folder:
            options = {"device": self.device, "backend": "torch"}
            corpus = generate(clips, {"clean": rs.Pipeline(), "weather": weather}, Path(folder), **options)
            files = [corpus.path / row["audio_filepath"] for row in sorted(corpus, key=lambda row: row["id"])]
            sides = {"transformers loop": lambda _: outputs.update(loop=peers.greedy_loop(WHISPER, files, self.device))}
            sides |= {f"rsasim, {dtype}": functools.partial(sweep, dtype) for dtype in self.dtypes}
            peers.greedy_loop(WHISPER, files[:1], self.device)
            for dtype in self.dtypes:
                timed(functools.partial(sweep, dtype, clips=clips[:1]))
            times: dict[str, list[float]] = {name: [] for name in sides}
            for _ in range(self.rounds):
                for name, side in sides.items():
                    times[name].append(1000 * timed(side) / len(files))
        show(f"whisper-tiny on {self.device}, {len(files)} clips", times)
        for dtype, rate in rates.items():
            same = sum(ours == theirs for ours, theirs in zip(outputs[dtype], outputs["loop"], strict=True))
            print(f"  {dtype}: {same} of {len(files)} transcripts are the loop's; WER {rate:.2%}")

    def start(self) -> None:
        one = ["generate", f"data={self.speech}", f"noise={self.noise}", "scene=classroom", "limit=1"]
        rsasim = ["-m", "rsasim"]
        commands = {
            "importing numpy, scipy.fft, soundfile, hydra": ["-c", "import numpy, scipy.fft, soundfile, hydra"],
            "--help": [*rsasim, "--help"],
            "one clip, torch": [*rsasim, *one],
            "one clip, numpy": [*rsasim, *one, "backend=numpy"],
        }

        def run(words: list[str], out: Path) -> None:
            place = [f"out={out}"] if "generate" in words else []
            subprocess.run([sys.executable, *words, *place], check=True, capture_output=True)

        self.race("Start-up", 1, {name: functools.partial(run, words) for name, words in commands.items()})

    def gpu(self) -> None:
        with tempfile.TemporaryDirectory() as folder, threadpoolctl.threadpool_limits(1):
            clips = self.repeated(Path(folder), 2)
            sides = {d: functools.partial(generate, clips, self.classroom, device=d) for d in ("cpu", self.device)}
            self.race("Classroom, K=4, one worker", len(clips), sides)
        shapes = {"speech": (64, 96000), "noise": (64, 4, 96000), "speech_rir": (64, 9600), "noise_rir": (64, 4, 9600)}
        sides = {}
        for device in ("cpu", self.device):
            batch = {name: torch.randn(shape, device=device) for name, shape in shapes.items()}
            sides[device] = lambda _, batch=batch: rs.mix_batch(**batch, snr_db=5).gain.cpu()
        with threadpoolctl.threadpool_limits(1):
            self.race("mix_batch, K=4, 6 s clips and 0.6 s responses, against one core", 64, sides)


def generate(clips, conditions, out: Path, **options) -> rs.Corpus:
    return rs.generate(clips, conditions, out=out, **{"workers": 1, "backend": "torch", "progress": False, **options})


def built_in(clips, scene: str, **settings) -> Callable[[Path], object]:
    """Each round has another seed, so that it finds no sound of the round before in a cache, but for a pool's."""
    pipeline, seeds = rs.Pipeline(scene=rs.Scene.preset(scene, **settings), mix=rs.Mix(snr_db=5)), itertools.count()
    return lambda out: generate(clips, pipeline, out, seed=next(seeds))


def timed(side: Callable[[Path], object]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        side(Path(folder))
        return time.perf_counter() - start


def show(title: str, times: Mapping[str, list[float]]) -> None:
    print(title)
    for name, rounds in times.items():
        ratios = [theirs / own for theirs, own in zip(next(iter(times.values())), rounds, strict=True)]
        line = f"  {name:44}{statistics.median(rounds):8.2f} ms a clip {statistics.median(ratios):6.2f}x"
        line += f" ({min(ratios):.2f} to {max(ratios):.2f})"
        floors = f"  {statistics.median(rounds) / statistics.median(times[FLOOR]):.1f} floors" if FLOOR in times else ""
        print(line + floors, flush=True)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    with threadpoolctl.threadpool_limits(1), contextlib.ExitStack() as stack:
        if cores:
            os.sched_setaffinity(0, {min(cores)})
            stack.callback(os.sched_setaffinity, 0, cores)
        yield


def main() -> None:
    parts = ["rooms", "everyday", "dry", "loader", "grid", "workers", "model", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    parser.add_argument("--responses", type=Path, help="a folder of impulse responses, for the part loader")
    parser.add_argument("--parts", nargs="+", choices=[*parts, "gpu"], default=parts)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", default="cpu", help="for the parts model and gpu")
    parser.add_argument("--dtypes", nargs="+", default=["float32"], help="for the part model")
    parser.add_argument("--limit", type=int, default=24, help="utterances for the part model")
    arguments = parser.parse_args()
    bench = Bench(arguments)
    if "loader" in arguments.parts and not arguments.responses:
        parser.error("the part loader needs --responses")
    for part in arguments.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
