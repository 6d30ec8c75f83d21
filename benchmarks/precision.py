"""What ``precision=`` saves on real speech, and how often its intervals cover the truth in simulation.

    python -m benchmarks.precision coverage [--trials N]
    python -m benchmarks.precision calls SPEECH OUT [--precisions 0.08 0.1]

The second runs recipe=everyday with whisper-tiny on all of SPEECH, into OUT/all. That gives the smallest fixed sample.
It then makes a real sweep for each precision. Those reuse the outputs of the first, and count the calls that they need.
"""

import argparse
import dataclasses
import json
import math
import shutil
from pathlib import Path

import numpy as np

import rsasim as rs
from rsasim.cli.main import main as run_command
from rsasim.core.metric import Metric
from rsasim.datasets.columns import speaker_of
from rsasim.evaluation.counted import Numbering, counted_of, grouped
from rsasim.evaluation.metrics import usual_metric
from rsasim.evaluation.rounds import Cell, Schedule, Stopping, across_speakers, margin_of
from rsasim.evaluation.statistics import CONFIDENCE, CONFIDENCE_IN_ROUNDS
from rsasim.evaluation.tally import Tally

WER, ACCURACY = usual_metric("wer"), Metric("accuracy")
TEST_SETS = {
    "20 speakers, 8 clips each": (20, 8),
    "40 speakers, 65 each": (40, 65),
    "1,000 speakers, 2 each": (1000, 2),
}
CASES = [(WER, 0.05, 0.015), (WER, 0.05, 0.03), (WER, 0.2, 0.04), (WER, 0.4, 0.08), (ACCURACY, 0.85, 0.07)]


def draw(rng, metric, mean, speakers, each):
    """Each clip's speaker, count and total. Speakers differ by a third of the mean, and clips by twice as much."""
    owners = np.repeat(np.arange(speakers), each)
    if metric is ACCURACY:
        right = rng.random(len(owners)) < rng.beta(10 * mean, 10 * (1 - mean), speakers)[owners]
        return owners, right.astype(float), np.ones(len(owners))
    words = rng.integers(5, 31, len(owners))
    rates = mean * rng.gamma(8, 1 / 8, speakers)[owners] * rng.gamma(2, 1 / 2, len(owners))
    return owners, np.minimum(rng.poisson(words * rates), words).astype(float), words.astype(float)


def coverage(metric, mean, precision, speakers, each, trials):
    """How often the interval at which a run stops holds the truth, and the mean number of clips."""
    rng, cell, covered, used = np.random.default_rng(0), Cell("model", "noise"), 0, 0
    _, counts, totals = draw(rng, metric, mean, 400_000, 1)
    truth, owners = counts.sum() / totals.sum(), np.repeat(np.arange(speakers), each)
    order = np.array(across_speakers(list(map(str, range(len(owners)))), list(map(str, owners))))
    about = ({"id": str(at), "source_id": str(at), "meta": {"speaker": owners[at]}} for at in order)
    clips = counted_of(row | {"condition": cell.condition, "counts": {}} for row in about)
    for _ in range(trials):
        pairs = np.column_stack(draw(rng, metric, mean, speakers, each)[1:])[order]
        counted = dataclasses.replace(clips, counts={metric.name: pairs})
        schedule = Schedule(Stopping(precision=precision), {cell.condition: None}, {cell.model: 1}, len(order))
        for _ in schedule.rounds(lambda: math.inf):
            tally = Tally.of(counted.where(np.arange(len(order)) < schedule.taken[cell]), metric)
            schedule.margins[cell] = margin_of(tally)
        _, low, high = tally.estimate(CONFIDENCE_IN_ROUNDS)
        covered, used = covered + (low <= truth <= high), used + len(tally)
    return covered / trials, used / trials


def show_coverage(trials):
    print("| Score | Precision |", " | ".join(TEST_SETS), "|")
    for metric, mean, precision in CASES:
        found = (coverage(metric, mean, precision, *shape, trials) for shape in TEST_SETS.values())
        cells = " | ".join(f"{100 * share:.1f} ({clips:.0f})" for share, clips in found)
        print(f"| {metric.title} of {mean:.0%} | {precision} | {cells} |", flush=True)


class Replay:
    """A run that has every clip, from which any smaller run can be scored."""

    def __init__(self, run):
        numbering, predictions = Numbering(), run.predictions
        (self.counted,) = grouped(predictions, (), numbering).values()
        self.speakers = {row["source_id"]: speaker_of(row["meta"]) for row in predictions}
        self.items = np.array([numbering[id] for id in self.speakers])

    def margin(self, condition, places, confidence):
        counted = self.counted[condition]
        return margin_of(Tally.of(counted.where(np.isin(counted.facts["item"], self.items[places])), WER), confidence)

    def fixed_calls(self, precisions, salt=""):
        """The calls of the smallest ``limit`` that reaches each precision. With a salt, the clips are reshuffled."""
        order = np.argsort([rs.Key(salt + id).seed() for id in self.speakers])
        limits = range(5, len(order) + 1)
        widest = [max(self.margin(name, order[:limit], CONFIDENCE) for name in self.counted) for limit in limits]
        reached = ([limit for limit, margin in zip(limits, widest, strict=True) if margin <= p] for p in precisions)
        return [len(self.counted) * min(found, default=len(order)) for found in reached]

    def calls_in_rounds(self, precision, salt):
        order = across_speakers([salt + id for id in self.speakers], [salt + name for name in self.speakers.values()])
        baselines = {name: None if name == "clean" else "clean" for name in self.counted}
        schedule = Schedule(Stopping(precision=precision), baselines, {"model": 1}, len(order))
        for added in schedule.rounds(lambda: math.inf):
            for cell, places in added.items():
                schedule.margins[cell] = self.margin(cell.condition, order[: places.stop], CONFIDENCE_IN_ROUNDS)
        return sum(schedule.taken.values())


def show_calls(speech, out, precisions):
    def sweep(folder, *words):
        settings = ["recipe=everyday", f"data={speech}", "model=whisper-tiny", "signal_metrics=none", f"out={folder}"]
        assert run_command(["sweep", *settings, *words]) == 0
        return rs.Run.open(folder)

    replay, salts, lines = Replay(sweep(out / "all")), list(map(str, range(20))), []
    usual = np.mean([replay.fixed_calls(precisions, salt) for salt in salts], axis=0)
    for precision, fixed, usual_fixed in zip(precisions, replay.fixed_calls(precisions), usual, strict=True):
        if not (folder := out / str(precision)).exists():
            shutil.copytree(out / "all", folder)
        calls = len(sweep(folder, f"precision={precision}").predictions)
        stops = json.loads((folder / "run.json").read_text())["stopping"]["whisper-tiny"]["conditions"].values()
        reshuffled = np.mean([replay.calls_in_rounds(precision, salt) for salt in salts]) / usual_fixed
        widest = max(stop["margin"] for stop in stops)
        lines.append(f"| {precision} | {calls:,} | {fixed:,} | {calls / fixed:.0%} | {reshuffled:.0%} | {widest:.4f} |")
    print(
        "| Precision | Calls | Smallest fixed sample | Share | In 20 other orders | Widest margin |", *lines, sep="\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("coverage", "calls"))
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--precisions", type=float, nargs="+", default=[0.08, 0.09, 0.1, 0.12])
    arguments = parser.parse_args()
    if arguments.part == "coverage":
        show_coverage(arguments.trials)
    else:
        show_calls(*arguments.folders, arguments.precisions)


if __name__ == "__main__":
    main()
