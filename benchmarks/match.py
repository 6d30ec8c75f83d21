"""Whether ``rsasim match`` predicts a recogniser's errors in places that it knows only from twenty recordings.

    python -m benchmarks.match DATA OUT [--development] [--steps fit transcribe tables] [--models NAME ...]

DATA is the folder of real recordings for the tests. The places are those of hidden_places.py, and the far microphone of
VOiCES. Each step keeps its results in OUT, so the models can be run side by side in several processes.
"""

from __future__ import annotations

import argparse
import dataclasses
import itertools
import json
import re
import time
from pathlib import Path

import numpy as np

import rsasim as rs
from benchmarks import hidden_places
from rsasim.io.decoding import read_audio
from tests.helpers import rows

MODELS = ("wav2vec2", "whisper-tiny", "parakeet")
JUDGED, THIRD = MODELS[:2], MODELS[2]
THIRD_STRIDE = (0, 2)
"""The third model is slow, so it hears only these two of each speaker's five utterances."""
VOICES = "voices"
RESAMPLES = 2000


def folders(arguments: argparse.Namespace) -> dict[str, Path]:
    places = hidden_places.DEVELOPMENT if arguments.development else hidden_places.HELD_OUT
    return {place.name: hidden_places.build(place, arguments.data, arguments.out) for place in places}


def inputs(arguments: argparse.Namespace) -> dict[str, tuple[Path, Path, Path]]:
    """Each place's field recordings without their transcripts, its clean set, and its true set."""
    found = {name: (at / "field", at / "clean.jsonl", at / "true.jsonl") for name, at in folders(arguments).items()}
    far = arguments.data / "everyday/voices/far"
    return found | {VOICES: (far, next(iter(found.values()))[1], far.with_suffix(".jsonl"))}


def fit(arguments: argparse.Namespace) -> None:
    for name, (field, clean, _) in inputs(arguments).items():
        if not (out := arguments.out / name / "match").exists():
            start_s = time.process_time()
            rs.match(field, clean, out=out, model=None, progress=False)
            print(f"{name} was fitted in {time.process_time() - start_s:.0f} s of CPU time", flush=True)


def estimates_of(arguments: argparse.Namespace, name: str) -> dict:
    return json.loads((arguments.out / name / "match/estimates.json").read_text())


def clips_of(arguments: argparse.Namespace, name: str, clean_path: Path, true_path: Path) -> dict[str, list[rs.Clip]]:
    """The test set as it truly sounds, as the recipe renders it, and in white noise at the estimated SNR."""
    clean, folder, estimates = rs.load(clean_path), arguments.out / name / "match", estimates_of(arguments, name)
    # If the recordings fell into several conditions, each gets its share of the clips.
    names = [row["place"] for row in estimates["recordings"]]
    recipes = {
        each: rs.load_pipeline(folder / f"{'recipe' if each == 'matched' else each}.yaml") for each in set(names)
    }
    drawn = np.random.default_rng(0).permutation(np.resize(names, len(clean)))
    white = rs.Pipeline(scene=rs.Scene(classes=["white"], k=1), mix=rs.Mix(snr_db=estimates["snr_db"]))
    return {
        "true": list(rs.load(true_path)),
        "matched": [recipes[each](clip, backend="numpy") for each, clip in zip(drawn, clean, strict=True)],
        "white": [white(clip, backend="numpy") for clip in clean],
    }


def noise_of(arguments: argparse.Namespace, name: str) -> list[rs.Clip]:
    """All the noise of a match, in clips of 30 s."""
    tracks = [read_audio(path)[0] for path in sorted((arguments.out / name / "match/noise").rglob("*.flac"))]
    parts = (np.concatenate(tracks[first : first + 3]) for first in range(0, len(tracks), 3))
    return [rs.Clip.from_array(audio, 16000, id=str(index), text="noise") for index, audio in enumerate(parts)]


def run_path(arguments: argparse.Namespace, model: str) -> Path:
    return arguments.out / "runs" / ("development" if arguments.development else "held-out") / model


def transcribe(arguments: argparse.Namespace) -> None:
    for model in arguments.models:
        clips = []
        for name, (_, clean, true) in inputs(arguments).items():
            variants = clips_of(arguments, name, clean, true)
            if model == THIRD:
                del variants["white"]
            if model == "whisper-tiny":
                variants["noise"] = noise_of(arguments, name)
            clips += [
                dataclasses.replace(clip, id=f"{name}/{variant}/{index}", stems={}, history=())
                for variant, own in variants.items()
                for index, clip in enumerate(own)
                if model != THIRD or name == VOICES or index % 5 in THIRD_STRIDE
            ]
        options = {"overwrite": True, "signal_metrics": [], "workers": 1, "language": "en"}
        rs.sweep(clips, rs.Pipeline(), models=[model], out=run_path(arguments, model), **options)


class Counts:
    """Each clip's errors and words, by model, place and variant."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.rows: dict[tuple[str, str, str], dict[int, dict]] = {}
        for model in arguments.models:
            for row in rows(run_path(arguments, model) / "predictions.jsonl"):
                place, variant, index = row["source_id"].split("/")
                self.rows.setdefault((model, place, variant), {})[int(index)] = row

    def of(self, model: str, place: str, variant: str, metric: str, indices=None) -> np.ndarray:
        own = self.rows[model, place, variant]
        return np.array([own[index]["counts"][metric] for index in sorted(indices or own)])

    def rate(self, *key, **options) -> float:
        return float(np.divide(*self.of(*key, **options).sum(axis=0)))

    def error(self, model: str, place: str, variant: str, metric: str) -> float:
        return self.rate(model, place, variant, metric) / self.rate(model, place, "true", metric) - 1


def resampled(counts: np.ndarray) -> np.ndarray:
    picks = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
    return np.divide(*counts[picks].sum(axis=1).T)


def acoustics(arguments: argparse.Namespace) -> None:
    print(
        "| Place | SNR, true | Estimated | RT60, true | Estimated | C50, true | Estimated | Verdict |\n"
        + "|---" * 8
        + "|"
    )
    errors = []
    for name, folder in folders(arguments).items():
        found, keys = estimates_of(arguments, name), ("snr_db", "rt60_s", "c50_db")
        truth = {key: np.median([row[key] for row in rows(folder / "field.jsonl")]) for key in keys}
        cells = (f"{each[key]:.{2 if key == 'rt60_s' else 1}f}" for key in keys for each in (truth, found))
        print(f"| {name} | {' | '.join(cells)} | {found['fit']}, {len(found['places'])} |")
        errors.append([abs(found[key] - truth[key]) for key in keys])
    print("Median errors: SNR {:.1f} dB, RT60 {:.2f} s, C50 {:.1f} dB".format(*np.median(errors, axis=0)))


def word_errors(arguments: argparse.Namespace, counts: Counts, metric: str) -> None:
    names, models = list(folders(arguments)), [model for model in JUDGED if model in arguments.models]
    print(f"\n{metric}: true, matched and white noise for {' and '.join(models)}")
    for name in names:
        cells = [
            f"{100 * counts.rate(model, name, variant, metric):.1f}"
            + ("" if variant == "true" else f" ({counts.error(model, name, variant, metric):+.0%})")
            for model in models
            for variant in ("true", "matched", "white")
        ]
        print(f"| {name} | {' | '.join(cells)} | {estimates_of(arguments, name)['fit']} |")
    for model, variant in itertools.product(models, ("matched", "white")):
        errors = np.array([counts.error(model, name, variant, metric) for name in names])
        print(
            f"{model}, {variant}: off by {np.median(np.abs(errors)):.1%} at the median, "
            f"signed {np.median(errors):+.0%}; {(np.abs(errors) <= 0.35).sum()} of {len(names)} are within 35%"
        )


def order(arguments: argparse.Namespace, counts: Counts, metric: str) -> None:
    """Two models clearly differ if the 95% interval of their paired difference, over utterances, leaves out zero."""
    agreed = []
    for name, pair in itertools.product(folders(arguments), itertools.combinations(arguments.models, 2)):
        shared = set.intersection(*(set(counts.rows[model, name, "true"]) for model in pair))
        first, second = (resampled(counts.of(model, name, "true", metric, shared)) for model in pair)
        low, high = np.percentile(first - second, [2.5, 97.5])
        if low > 0 or high < 0:
            first, second = (counts.rate(model, name, "matched", metric, indices=shared) for model in pair)
            agreed.append((first > second) == (low > 0))
            if not agreed[-1] or THIRD not in pair:
                print(f"{name}: {' and '.join(pair)} are in the {'right' if agreed[-1] else 'WRONG'} order")
    print(f"By {metric}, {sum(agreed)} of the {len(agreed)} pairs that clearly differ are in the right order")


def real_recordings(arguments: argparse.Namespace, counts: Counts) -> None:
    found = estimates_of(arguments, VOICES)
    print(f"\nVOiCES: SNR {found['snr_db']} dB, RT60 {found['rt60_s']} s, C50 {found['c50_db']} dB, fit {found['fit']}")
    for model, variant in itertools.product(arguments.models, ("true", "matched", "white")):
        if (model, VOICES, variant) in counts.rows:
            own = counts.of(model, VOICES, variant, "wer")
            low, high = 100 * np.percentile(resampled(own), [2.5, 97.5])
            print(f"{model}, {variant}: {100 * np.divide(*own.sum(axis=0)):.1f} ({low:.0f} to {high:.0f})")


def words_in_noise(arguments: argparse.Namespace, counts: Counts) -> None:
    """Whisper invents words in noise, so the test set's words, which cannot be in it, show what chance gives."""

    def long_words(texts) -> set[str]:
        return {word for text in texts for word in re.findall(r"[a-z']{5,}", text.lower())}

    found = {"field": [], "true": []}
    for name, folder in folders(arguments).items():
        heard = long_words(row["output"] or "" for row in counts.rows["whisper-tiny", name, "noise"].values())
        for side, own in found.items():
            said = long_words(row["text"] for row in rows(folder / f"{side}.jsonl"))
            own.append((sorted(heard & said), len(said)))
    for side, own in found.items():
        words = [word for shared, _ in own for word in shared]
        print(f"Of {sum(total for _, total in own)} long words of the {side} sets, the noise has {len(words)}: {words}")


def tables(arguments: argparse.Namespace) -> None:
    acoustics(arguments)
    counts = Counts(arguments)
    for metric in ("wer", "capped_wer"):
        word_errors(arguments, counts, metric)
        order(arguments, counts, metric)
    real_recordings(arguments, counts)
    if "whisper-tiny" in arguments.models:
        words_in_noise(arguments, counts)


def main() -> None:
    steps = {step.__name__: step for step in (fit, transcribe, tables)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--development", action="store_true", help="use the places that the fit was developed on")
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    arguments = parser.parse_args()
    for name in arguments.steps:
        steps[name](arguments)


if __name__ == "__main__":
    main()
