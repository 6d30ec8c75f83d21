"""How often verdicts raise a false alarm and find a real loss, on simulated test sets with repetition loops.

python -m benchmarks.verdicts [TRIALS]
"""

import argparse

import numpy as np

from benchmarks.coverage import rates
from rsasim.evaluation.counted import counted_of
from rsasim.evaluation.metrics import usual_metric
from rsasim.evaluation.statistics import paired_change
from rsasim.evaluation.tally import Tally

SPEAKERS = (5, 10, 20, 40)
LOOP_WORDS = 200
KEPT = 0.7


def tally(errors, words, owners):
    rows = (
        {
            "id": str(id),
            "source_id": str(id),
            "condition": "",
            "meta": {"speaker": owner},
            "counts": {"wer": [count, total]},
        }
        for id, (count, total, owner) in enumerate(zip(errors, words, owners, strict=True))
    )
    return Tally.of(counted_of(rows), usual_metric("wer"))


def two_conditions(rng, speakers, loss, loops, *, clips=40, wer=0.08):
    """Errors after and before, words and speakers. A clip keeps 70% of its errors, and either side may loop."""
    owners, words = np.arange(clips) % speakers, rng.integers(5, 31, clips)
    usual = words * rates(rng, owners, wer)
    before = rng.poisson(usual)
    after = rng.binomial(before, KEPT) + rng.poisson((1 - KEPT) * usual + words * rates(rng, owners, loss))
    return *(errors + LOOP_WORDS * (rng.random(clips) < loops) for errors in (after, before)), words, owners


def verdict(after, before, words, owners):
    return tally(after, words, owners).compared_with(tally(before, words, owners)).verdict


def plain_verdict(after, before, words, owners):
    """What the interval of plain WER's change would say."""
    _, low, high = paired_change((after, words), (before, words), owners)
    return "hurts" if low > 0 else "helps" if high < 0 else "unclear"


def share_found(speakers, loss, loops, trials, *, judge=verdict, **settings):
    """The share of test sets whose verdict is ``hurts``. With no loss, ``helps`` is a false alarm too."""
    rng, wanted = np.random.default_rng(0), {"hurts"} if loss else {"hurts", "helps"}
    return np.mean([judge(*two_conditions(rng, speakers, loss, loops, **settings)) in wanted for _ in range(trials)])


def share_settled(trials, *, loss=0.015, loops=0.01):
    """Of the unclear verdicts on a small real loss, the share that a new set of the advised size makes ``hurts``."""
    rng, settled = np.random.default_rng(0), []
    while len(settled) < trials:
        after, before, words, owners = two_conditions(rng, 10, loss, loops)
        more = tally(after, words, owners).compared_with(tally(before, words, owners)).more_clips
        if more is not None and more <= 5000:
            clips = 40 + more
            settled.append(verdict(*two_conditions(rng, clips // 4, loss, loops, clips=clips)) == "hurts")
    return np.mean(settled)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int, nargs="?", default=4000)
    trials = parser.parse_args().trials
    print("Speakers:", *SPEAKERS)
    cases = {
        "no loops": {"loops": 0},
        "1% loops": {"loops": 0.01},
        "3% loops": {"loops": 0.03},
        "1% loops, from a WER of 30%": {"loops": 0.01, "wer": 0.3},
        "1% loops, by plain WER": {"loops": 0.01, "judge": plain_verdict},
    }
    for title, loss in (("False alarms", 0), ("Ten-point loss found", 0.1)):
        for name, case in cases.items():
            shares = (share_found(speakers, loss, trials=trials, **case) for speakers in SPEAKERS)
            print(f"{title}, {name}:", *(f"{100 * share:.1f}" for share in shares), flush=True)
    print(f"Settled by the advised number of clips: {100 * share_settled(trials // 4):.1f}")


if __name__ == "__main__":
    main()
