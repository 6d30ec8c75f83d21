"""How many calls the search needs to find a planted weakness, beside random search.

    python -m benchmarks.search [--runs N]

The model is simulated, and no audio is made. It has a WER of about 15%, and its clips and its conditions differ by
chance. Its weakness adds up to 45 points where three of six settings come together, at other values in each run.
With each setting that is off, the weakness shrinks to 30%. For a needle it vanishes.
"""

import argparse
import hashlib
import math
import tempfile

import numpy as np

import rsasim as rs
from rsasim.searching.optimiser import Optimiser
from rsasim.searching.ranges import Choices, Interval, random_point

RANGES = {
    "scene": Choices(["cafe", "street", "office", "kitchen", "living_room", "classroom"]),
    "line": Choices(["none", "telephone", "gsm", "opus", "voip"]),
    "accent": Choices(["none", "german", "spanish", "mandarin"]),
    "sources": Interval(1, 6, is_whole=True),
    "distance_m": Interval(0.3, 3),
    "rt60_s": Interval(0.3, 1.2),
}
CLIPS, USUAL_WER, PLANTED = 32, 0.15, 0.45
FOUND_FROM = 0.7
CALLS = [round(50 * 2 ** (step / 4)) for step in range(41)]


class SimulatedModel:
    def __init__(self, seed, when_off):
        self.rng, self.when_off = np.random.default_rng(seed), when_off
        self.words, self.difficulty = self.rng.integers(5, 31, CLIPS), self.rng.gamma(3, 1 / 3, CLIPS)
        named = self.rng.choice(["scene", "line", "accent"])
        self.choice = named, self.rng.choice(RANGES[named].values)
        self.ends = {key: self.rng.choice(RANGES[key][:2]) for key in ("distance_m", "rt60_s")}

    def weakness(self, point):
        """From 0 to 1. It is strong in the quarter of each range that lies at one end."""
        apart = [RANGES[key].distance(point[key], end) for key, end in self.ends.items()]
        shares = [
            float(point[self.choice[0]] == self.choice[1]),
            *(1 / (1 + math.exp((d - 0.3) / 0.05)) for d in apart),
        ]
        return math.prod(self.when_off + (1 - self.when_off) * share for share in shares)

    def errors(self, point, clip):
        rate = self.difficulty[clip] ** 0.5 * (
            USUAL_WER * self.difficulty[clip] ** 0.5 + PLANTED * self.weakness(point)
        )
        return self.rng.binomial(self.words[clip], min(rate * self.rng.gamma(6, 1 / 6), 1)), self.words[clip]


def searched(model, seed, most):
    """For each number of calls up to ``most``, whether the search's worst condition has the weakness."""
    optimiser, calls, found = Optimiser(RANGES, CLIPS, seed), 0, []
    for budget in (budget for budget in CALLS if budget <= most):
        while calls + 20 <= budget:
            asked = [(candidate, clip) for candidate, clips in optimiser.ask() for clip in clips]
            optimiser.tell([(candidate, clip, *model.errors(candidate.point, clip)) for candidate, clip in asked])
            calls += len(asked)
        found.append(model.weakness(optimiser.worst(1)[0].point) >= FOUND_FROM)
    return found


def at_random(model, seed, clips):
    """The same for random conditions, which all get the same clips."""
    points = [random_point(RANGES, rs.Key(seed, index)) for index in range(CALLS[-9] // clips)]
    errors = [sum(model.errors(point, clip)[0] for clip in range(clips)) for point in points]
    return [model.weakness(points[np.argmax(errors[: calls // clips])]) >= FOUND_FROM for calls in CALLS[:-8]]


class NoWeakness(rs.Model):
    """Its errors depend on the clip and on chance, and not on the condition."""

    takes_prompt = False

    def __init__(self, clips, seed):
        self.texts, self.seed = {len(clip.audio): clip.text.split() for clip in clips}, seed

    def describe(self):
        return {"seed": self.seed}

    def answer(self, requests, device):
        return [self.heard(request.audio) for request in requests]

    def heard(self, audio):
        rng = rs.Key(self.seed, hashlib.sha256(audio).hexdigest()).rng()
        rate = USUAL_WER * rs.Key(self.seed, len(audio)).rng().gamma(3, 1 / 3) * rng.gamma(6, 1 / 6)
        return " ".join(word for word in self.texts[len(audio)] if rng.random() > rate)


def false_alarms(seeds):
    """How many whole searches, with audio and with their confirmation, report a weakness that is not there."""
    rng, text = np.random.default_rng(0), " ".join(["red green blue cat dog"] * 4)
    noises = (0.1 * rng.standard_normal(800 + at) for at in range(80))
    clips = [rs.Clip.from_array(audio, 16000, id=str(len(audio)), text=text) for audio in noises]
    ranges = {"channel": ["lowpass+level", "highpass+level"], "channel.level_dbfs": (-40, -20)}
    ranges |= {"channel.lowpass_hz": (1000, 7000), "channel.highpass_hz": (100, 2000)}
    settings = {"budget": 400, "language": "en", "backend": "numpy", "progress": False}
    with tempfile.TemporaryDirectory() as out:
        runs = (
            rs.search(clips, ranges, models={"m": NoWeakness(clips, s)}, out=f"{out}/{s}", seed=s, **settings)
            for s in seeds
        )
        return sum(bool(run.finds) for run in runs)


def calls_needed(runs):
    """The fewest calls with which nine runs of ten find the weakness."""
    shares = np.mean(runs, axis=0)
    enough = np.flatnonzero(shares >= 0.9)
    return (CALLS[enough[0]], "") if len(enough) else (CALLS[len(shares) - 1], f" is too few ({shares[-1]:.0%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000, help="the search was developed on seeds below 1000")
    parser.add_argument("--most", type=int, default=600, help="the most calls for the search")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    for name, when_off in (("A weakness", 0.3), ("A needle", 0.0)):
        ours = [searched(SimulatedModel(seed, when_off), seed, arguments.most) for seed in seeds]
        print(f"{name}: the search needs", *calls_needed(ours))
        print("  found:", *(f"{calls}: {share:.0%}" for calls, share in zip(CALLS, np.mean(ours, 0), strict=False)))
        for clips in (2, 4, 8, 16):
            theirs = [at_random(SimulatedModel(seed, when_off), seed, clips) for seed in seeds]
            print(f"  random search with {clips} clips each needs", *calls_needed(theirs), flush=True)
    print(f"No weakness: {false_alarms(seeds)} of {len(seeds)} searches report one")


if __name__ == "__main__":
    main()
