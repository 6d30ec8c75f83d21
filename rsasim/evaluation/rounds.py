"""Which clips each round of a sweep takes, so that calls go where an interval is still wide."""

from __future__ import annotations

import bisect
import collections
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rsasim.core.keys import Key
from rsasim.core.records import RunRecord
from rsasim.core.settings import integer, number, store
from rsasim.datasets.columns import speaker_of
from rsasim.datasets.dataset import Dataset, items_of
from rsasim.evaluation.statistics import CONFIDENCE, CONFIDENCE_IN_ROUNDS
from rsasim.evaluation.tally import Tally

FIRST_ROUND = 20
"""How many clips every condition gets. Fewer would often look more alike than the rest are."""

# A round adds at most half, since a wide interval may be chance. It adds at least a tenth, so that looks are few.
_MOST_GROWTH, _LEAST_GROWTH = 1.5, 1.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stopping:
    """Checked settings; `sweep` explains each. It is false if neither is set."""

    precision: float | None = None
    budget: int | None = None

    def __post_init__(self) -> None:
        precision = None if self.precision is None else number("precision, such as 0.02,", self.precision, 1e-6, 1e12)
        store(self, precision=precision, budget=None if self.budget is None else integer("budget", self.budget, 1))

    def __bool__(self) -> bool:
        return self.precision is not None or self.budget is not None


class Cell(NamedTuple):
    """A model in a condition."""

    model: str
    condition: str


def across_speakers(ids: Sequence[str], speakers: Sequence[str | None]) -> list[int]:
    """The items' places in a fixed random order, in any start of which each speaker has their share of the data.

    Taking the speakers in turn would overweight those who have few clips, and so estimate another score.
    """
    places = collections.defaultdict(list)
    for place in sorted(range(len(ids)), key=lambda place: Key(ids[place]).seed()):
        places[speakers[place]].append(place)
    times = {}
    for speaker, own in places.items():
        offset = Key("speaker", speaker or "").fraction()
        times.update({place: (rank + offset) / len(own) for rank, place in enumerate(own)})
    return sorted(times, key=times.__getitem__)


def order_in(dataset: Dataset) -> list[int]:
    """`across_speakers` for a dataset's items."""
    return across_speakers(dataset.ids, [speaker_of(item.meta) for item in items_of(dataset)])


def confidence_of(record: RunRecord) -> float:
    """The level at which a run's intervals are built."""
    return CONFIDENCE_IN_ROUNDS if record.get("stopping") else CONFIDENCE


def margin_of(tally: Tally, confidence: float = CONFIDENCE_IN_ROUNDS) -> float:
    """Half the width of a score's interval. Errors are capped, or one repetition loop would keep it wide for ever."""
    _, low, high = tally.capped_estimate(confidence)
    return math.inf if low is None or high is None else (high - low) / 2


@dataclasses.dataclass
class Schedule:
    """How many clips each model has had in each condition, and how many it gets next. They are always the first ones.

    Attributes:
        baselines: Each condition's baseline. That gets every clip which the condition gets, so that the two are paired.
        costs: How many calls a clip takes, for each model.
        clips: How many clips there are.
    """

    stopping: Stopping
    baselines: Mapping[str, str | None]
    costs: Mapping[str, int]
    clips: int

    def __post_init__(self) -> None:
        self.taken = {Cell(model, condition): 0 for model in self.costs for condition in self.baselines}
        self.margins = dict.fromkeys(self.taken, math.inf)

    def rounds(self, calls_left: Callable[[], float]) -> Iterator[dict[Cell, range]]:
        """The places of each round's clips. The caller enters the new ``margins`` before it asks for the next."""
        wanted = dict.fromkeys(self.taken, min(FIRST_ROUND, self.clips))
        while added := self._affordable(wanted, calls_left()):
            self.taken |= {cell: places.stop for cell, places in added.items()}
            yield added
            wanted = self._wanted()

    def outcome(self, cell: Cell) -> str:
        """Why a cell has stopped: ``precision``, ``data`` or ``budget``."""
        is_narrow = self.margins[cell] <= (self.stopping.precision or 0)
        return "precision" if is_narrow else "data" if self.taken[cell] == self.clips else "budget"

    def _wanted(self) -> dict[Cell, int]:
        goal = self.stopping.precision or 0.0
        still_open = [cell for cell in self.taken if self.outcome(cell) == "budget"]
        if self.stopping.budget is not None:
            # The widest intervals come first, so that they are about equal whenever the budget runs out.
            widest = max((self.margins[cell] for cell in still_open if self.margins[cell] < math.inf), default=0)
            goal = max(goal, widest / math.sqrt(_MOST_GROWTH))
        wanted = {}
        for cell in (cell for cell in still_open if self.margins[cell] > goal):
            growth = min(max((self.margins[cell] / goal) ** 2, _LEAST_GROWTH), _MOST_GROWTH) if goal else _MOST_GROWTH
            wanted[cell] = min(math.ceil(self.taken[cell] * growth), self.clips)
        return wanted

    def _affordable(self, wanted: Mapping[Cell, int], calls: float) -> dict[Cell, range]:
        """A round, cut down evenly until the calls pay for it."""
        more = {cell: count - self.taken[cell] for cell, count in wanted.items()}
        most = max(more.values(), default=1)

        def cut_to(step: int) -> dict[Cell, range]:
            return self._with_baselines({cell: self.taken[cell] + own * step // most for cell, own in more.items()})

        return cut_to(bisect.bisect_right(range(1, most + 1), calls, key=lambda step: self._cost(cut_to(step))))

    def _with_baselines(self, wanted: Mapping[Cell, int]) -> dict[Cell, range]:
        counts = dict(self.taken)
        for (model, first), count in wanted.items():
            condition: str | None = first
            while condition is not None and counts[Cell(model, condition)] < count:
                counts[Cell(model, condition)] = count
                condition = self.baselines[condition]
        return {cell: range(self.taken[cell], count) for cell, count in counts.items() if count > self.taken[cell]}

    def _cost(self, added: Mapping[Cell, range]) -> int:
        return sum(self.costs[cell.model] * len(places) for cell, places in added.items())
