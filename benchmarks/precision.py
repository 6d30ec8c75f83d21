"""What ``precision=`` saves on real speech, and how often its intervals cover the truth in simulation.

    python -m benchmarks.precision coverage [--trials N]
    python -m benchmarks.precision calls SPEECH OUT [--precisions 0.04 0.05]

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
from rsasim.evaluation.counted import counted_of, grouped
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


def fixed_margins(run):
    """For each ``limit``, the widest margin of any condition."""
    predictions = run.predictions
    ids = sorted({row["source_id"] for row in predictions}, key=lambda id: rs.Key(id).seed())
    for limit in range(5, len(ids) + 1):
        chosen = set(ids[:limit])
        (found,) = grouped(row for row in predictions if row["source_id"] in chosen).values()
        yield limit * len(found), max(margin_of(Tally.of(counted, WER), CONFIDENCE) for counted in found.values())


def show_calls(speech, out, precisions):
    def sweep(folder, *words):
        settings = ["recipe=everyday", f"data={speech}", "model=whisper-tiny", "signal_metrics=none", f"out={folder}"]
        assert run_command(["sweep", *settings, *words]) == 0
        return rs.Run.open(folder)

    fixed, lines = list(fixed_margins(sweep(out / "all"))), []
    for precision in precisions:
        if not (folder := out / str(precision)).exists():
            shutil.copytree(out / "all", folder)
        run = sweep(folder, f"precision={precision}")
        stops = json.loads((folder / "run.json").read_text())["stopping"]["whisper-tiny"]["conditions"].values()
        widths = [stop["margin"] for stop in stops]
        least = next((f"{calls:,}" for calls, margin in fixed if margin <= precision), f"over {fixed[-1][0]:,}")
        lines.append(f"| {precision} | {len(run.predictions):,} | {least} | {max(widths):.4f} |")
    print("| Precision | Calls | Smallest fixed sample | Widest margin |", *lines, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("coverage", "calls"))
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--precisions", type=float, nargs="+", default=[0.05, 0.06, 0.07, 0.08])
    arguments = parser.parse_args()
    if arguments.part == "coverage":
        show_coverage(arguments.trials)
    else:
        show_calls(*arguments.folders, arguments.precisions)


if __name__ == "__main__":
    main()
