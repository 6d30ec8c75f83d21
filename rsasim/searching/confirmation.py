"""The finds of a search, tested on clips that it never saw."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from rsasim.core.keys import Key
from rsasim.core.records import Change, Find
from rsasim.evaluation.statistics import CONFIDENCE
from rsasim.evaluation.tally import Tally
from rsasim.searching.plausible import Plausible
from rsasim.searching.ranges import Point, random_point
from rsasim.searching.trials import Trial, Trials


def find_name(number: int) -> str:
    """The name of a find's condition."""
    return f"find_{number}"


def change_from(usual: Tally, found: Tally, claims: int) -> Change:
    """How much a find differs from something else. The interval widens so that several claims hold together."""
    compared = found.compared_with(usual, 1 - (1 - CONFIDENCE) / claims)
    value, low, high = compared.bounds
    excludes_zero = low is not None and high is not None and not low <= 0 <= high
    return {"value": value, "low": low, "high": high, "is_clear": compared.verdict == "hurts" and excludes_zero}


def confirm(
    points: Sequence[Point], plausible: Plausible, trials: Trials, places: Sequence[int], key: Key
) -> list[Find]:
    """Set each point against the ranges as a whole. If any is clearly worse, see which settings make the worst so.

    Args:
        places: The clips to use. Each gets a condition of its own that is drawn at random, as the typical one.
    """

    def tally(point_for: Callable[[Key], Point], purpose: str) -> Tally:
        drawn = ((point_for(key / purpose / place / n) for n in itertools.count()) for place in places)
        setups = zip(map(plausible.possible, drawn), places, strict=True)
        return trials.tally([Trial(setup.pipeline, place) for setup, place in setups if setup])

    def effect(point: Point, found: Tally, name: str, claims: int) -> Change:
        def with_another_value(key: Key) -> Point:
            values = (plausible.ranges[name].at((key / n).fraction()) for n in itertools.count())
            return {**point, name: next(value for value in values if value != point[name])}

        return change_from(tally(with_another_value, name), found, claims)

    typical = tally(lambda key: random_point(plausible.ranges, key), "typical")
    tallies = [trials.tally([Trial(plausible.at(point).pipeline, place) for place in places]) for point in points]
    changes = [change_from(typical, found, len(points)) for found in tallies]
    sign = 1 if typical.metric.better == "lower" else -1
    order = sorted(
        range(len(points)), key=lambda at: (not changes[at]["is_clear"], -sign * (changes[at]["value"] or 0))
    )
    finds: list[Find] = []
    for number, at in enumerate(order, 1):
        settings = plausible.at(points[at]).settings
        varied = [name for name in plausible.ranges if name in settings and number == 1 and changes[at]["is_clear"]]
        finds.append(
            {
                "condition": find_name(number),
                "settings": settings,
                "value": tallies[at].shared_with(typical).estimate().value,
                "typical": typical.shared_with(tallies[at]).estimate().value,
                "change": changes[at],
                "effects": {name: effect(points[at], tallies[at], name, len(varied)) for name in varied},
            }
        )
    return finds
