"""Which conditions to try next, and on which clips.

Optuna's tree-structured Parzen estimator proposes the conditions. Each gets only two clips at first, and more for as
long as it is among the worst. Clips differ more than conditions do, so each clip's own difficulty is taken out.
"""

from __future__ import annotations

import contextlib
import dataclasses
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsasim.errors import import_extra
from rsasim.searching.ranges import Choices, Point, Ranges

FIRST_CLIPS = 2
_MOST_CLIPS = 16
_NEW_IN_A_ROUND, _AGAIN_IN_A_ROUND = 6, 2
# With so few clips for each, the estimates are rough. A sampler that explores more than is usual does better on them.
_SAMPLER = {"n_startup_trials": 18, "multivariate": False, "n_ei_candidates": 8}
# A condition or a clip is taken to be like the others until this many clips say otherwise.
_PRIOR_CLIPS = 1.5
_LEAST_DISTANCE = 0.4


@dataclasses.dataclass(eq=False)
class Candidate:
    """A condition that has been proposed.

    Attributes:
        clips: The places of the clips that it has been given.
        harm: By how much it is estimated to be worse than the other candidates are on the same clips.
        error: The standard error of that.
    """

    point: Point
    proposal: dict[str, Any]
    clips: list[int] = dataclasses.field(default_factory=list)
    scored: int = 0
    harm: float = 0.0
    error: float = 0.0


class Optimiser:
    """Looks for the point with the most harm. What it asks for depends only on the seed and on what it was told.

    Args:
        clips: How many clips it may choose from.
    """

    def __init__(self, ranges: Ranges, clips: int, seed: int) -> None:
        self._optuna = import_extra("optuna", extra="search", purpose="The search")
        self._ranges, self._clips, self._seed = ranges, clips, seed
        kinds = self._optuna.distributions
        self._distributions = {
            name: kinds.CategoricalDistribution(range(len(own.values)))
            if isinstance(own, Choices)
            else kinds.FloatDistribution(0, 1)
            for name, own in ranges.items()
        }
        self.candidates: list[Candidate] = []
        self._places: dict[str, int] = {}
        self._results: list[tuple[int, int, float, float]] = []
        self._rounds = self._next_clip = 0

    def ask(self) -> list[tuple[Candidate, list[int]]]:
        """The next round: new candidates, and the most promising ones again, each with clips that it has not had."""
        self._rounds += 1
        scale = 1 + len(self.candidates) // 200
        still_open = [
            each for each in self.candidates if each.scored and len(each.clips) < min(_MOST_CLIPS, self._clips)
        ]
        again = sorted(still_open, key=lambda each: -each.harm - each.error)[: scale * _AGAIN_IN_A_ROUND]
        new = [self._candidate(proposal) for proposal in self._proposals(scale * _NEW_IN_A_ROUND)]
        return [(each, clips) for each in dict.fromkeys([*new, *again]) if (clips := self._more_clips(each))]

    def tell(self, results: Sequence[tuple[Candidate, int, float, float]]) -> None:
        """Enter a round's results. Each is a candidate, a clip, and the count and the total of its harm there."""
        for candidate, clip, count, total in results:
            if total:
                candidate.scored += 1
                self._results.append((self._places[repr(candidate.point)], clip, count / total, total))
        if self._results:
            self._estimate()

    def worst(self, count: int) -> list[Candidate]:
        """The candidates that are most surely harmful, and that are unlike each other."""
        found: list[Candidate] = []
        for each in sorted((each for each in self.candidates if each.scored), key=lambda each: each.error - each.harm):
            is_new = all(self._distance(each, other) >= _LEAST_DISTANCE for other in found)
            if len(found) < count and is_new and (not found or each.harm > each.error):
                found.append(each)
        return found

    def _proposals(self, count: int) -> list[dict[str, Any]]:
        """Every estimate changes in every round, and a study cannot be told that. So each round has a new one."""
        optuna, least = self._optuna, min((each.harm for each in self.candidates), default=0.0)
        seed = (self._seed * 100_003 + self._rounds) % 2**32
        with _quiet(optuna):
            sampler = optuna.samplers.TPESampler(seed=seed, **_SAMPLER)
            study = optuna.create_study(direction="maximize", sampler=sampler)
            for each in self.candidates:
                value = each.harm if each.scored else least
                trial = optuna.trial.create_trial(params=each.proposal, distributions=self._distributions, value=value)
                study.add_trial(trial)
            return [study.ask(self._distributions).params for _ in range(count)]

    def _candidate(self, proposal: dict[str, Any]) -> Candidate:
        point = {
            name: own.values[proposal[name]] if isinstance(own, Choices) else own.at(proposal[name])
            for name, own in self._ranges.items()
        }
        if self._places.setdefault(repr(point), len(self.candidates)) == len(self.candidates):
            self.candidates.append(Candidate(point, proposal))
        return self.candidates[self._places[repr(point)]]

    def _more_clips(self, candidate: Candidate) -> list[int]:
        """The clips are dealt in turn, so that no condition wins by suiting a few of them."""
        count = min(max(len(candidate.clips) // 2, FIRST_CLIPS), self._clips - len(candidate.clips))
        clips: list[int] = []
        while len(clips) < count:
            clips += [] if self._next_clip in candidate.clips else [self._next_clip]
            self._next_clip = (self._next_clip + 1) % self._clips
        candidate.clips += clips
        return clips

    def _estimate(self) -> None:
        """Fit each result as a mean, a candidate's part and a clip's part, in turn, by weighted ridge regression."""
        owners, clips, rates, weights = map(np.array, zip(*self._results, strict=True))
        weights = weights / weights.mean()
        rates = rates - np.average(rates, weights=weights)

        def fitted(members: NDArray[Any], values: NDArray[Any], count: int) -> NDArray[Any]:
            return np.asarray(np.bincount(members, weights * values, count) / evidence(members, count))

        def evidence(members: NDArray[Any], count: int) -> NDArray[Any]:
            return np.bincount(members, weights, count) + _PRIOR_CLIPS

        harms = np.zeros(len(self.candidates))
        for _ in range(10):
            of_clips = fitted(clips, rates - harms[owners], self._clips)
            harms = fitted(owners, rates - of_clips[clips], len(harms))
        spread = float(np.mean(weights * (rates - harms[owners] - of_clips[clips]) ** 2)) ** 0.5
        for candidate, harm, weight in zip(self.candidates, harms, evidence(owners, len(harms)), strict=True):
            candidate.harm, candidate.error = float(harm), spread / float(weight) ** 0.5

    def _distance(self, first: Candidate, second: Candidate) -> float:
        return statistics.fmean(own.distance(first.point[key], second.point[key]) for key, own in self._ranges.items())


@contextlib.contextmanager
def _quiet(optuna: Any) -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
