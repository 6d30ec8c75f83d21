"""Each model's overall score: its main metric, averaged over the perturbed conditions."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rsasim.conditions.condition import CLEAN
from rsasim.core.metric import Metric
from rsasim.core.records import ConditionRecord, RunRecord
from rsasim.core.settings import number
from rsasim.errors import ConfigError, suggest
from rsasim.evaluation.counted import NOTHING, Counted, Groups, metrics_of, pooled
from rsasim.evaluation.metrics import metric_of
from rsasim.evaluation.rounds import confidence_of
from rsasim.evaluation.scores import POOLED, Place, differences, places_in, score_row
from rsasim.evaluation.tally import Comparison, Tally
from rsasim.tasks.records import OverallScore
from rsasim.tasks.task import SIGNAL

OVERALL = "overall"
"""The condition of an overall score. An enhancer's has its name after a hyphen."""

_MOST_WEIGHT = 1e9


class Pair(NamedTuple):
    """One condition's part in an overall comparison."""

    ours: Tally
    theirs: Tally
    weight: float


def compared_overall(pairs: Iterable[Pair], metric: Metric) -> tuple[Tally, Tally]:
    """The weighted means of two sides. Each condition counts only with the clips that both sides have in it."""
    shared = [(ours.shared_with(theirs), theirs.shared_with(ours), weight) for ours, theirs, weight in pairs]
    return (
        Tally.mean_of([(ours, weight) for ours, _, weight in shared], metric),
        Tally.mean_of([(theirs, weight) for _, theirs, weight in shared], metric),
    )


def checked_weights(weights: object) -> dict[str, float]:
    """Weights by pattern, from a dict or from words such as ``classroom-k4:2``."""
    words = [weights] if isinstance(weights, str) else weights or ()
    if isinstance(words, Mapping):
        pairs = list(words.items())
    elif isinstance(words, Sequence) and all(isinstance(word, str) and ":" in word for word in words):
        pairs = [(name.strip(), _number(weight)) for name, _, weight in (word.rpartition(":") for word in words)]
    else:
        raise ConfigError(f"weights must give conditions their weights, such as weights=weather*:2, not {weights!r}.")
    return {str(name): number(f"The weight of {name}", weight, 0, _MOST_WEIGHT) for name, weight in pairs}


def check_weights(weights: Mapping[str, float], conditions: Sequence[ConditionRecord]) -> None:
    """Refuse a weight that fits none of the perturbed conditions, and weights that leave nothing."""
    names = [place.name for place in perturbed(places_in(conditions))]
    for pattern in weights:
        if not any(fnmatch.fnmatchcase(name, pattern) for name in names):
            raise ConfigError(
                f"weights names {pattern}, which is none of the conditions that the overall score averages. "
                + suggest(pattern, names)
            )
    if weights and not any(weight_of(name, weights) for name in names):
        raise ConfigError("weights gives every condition the weight 0, which leaves no overall score.")


def weight_of(name: str, weights: Mapping[str, float]) -> float:
    """A condition's weight: its own, or that of the last pattern that fits it, or else 1."""
    fitting = (weight for pattern, weight in reversed(list(weights.items())) if fnmatch.fnmatchcase(name, pattern))
    return weights[name] if name in weights else next(fitting, 1.0)


def perturbed(places: Sequence[Place]) -> list[Place]:
    """The conditions that the overall score averages: neither clean nor enhanced, unless there are no others."""
    raw = [place for place in places if place.enhancer is None]
    # Data that has only text has a plain voice in place of the clean audio, and that voice is the baseline.
    roots = {CLEAN, *({place.baseline for place in raw} - {place.name for place in raw if place.baseline})}
    return [place for place in raw if place.name not in roots] or raw


def overall_rows(groups: Groups, record: RunRecord) -> list[OverallScore]:
    """The rows of ``overall.jsonl``."""
    rows: list[OverallScore] = []
    for task in dict.fromkeys(task for _, task in groups if task != SIGNAL):
        models = {model: found for (model, own), found in groups.items() if own == task and metrics_of(found)}
        rows += _rows_of_task(task, models, record) if models else ()
    return rows


def _rows_of_task(task: str, models: Mapping[str, dict[str, Counted]], record: RunRecord) -> Iterator[OverallScore]:
    metric = metric_of(record, task, metrics_of(next(iter(models.values())))[0])
    places = places_in(record["conditions"])
    if record["tasks"][task].get("is_pooled"):
        names = list(dict.fromkeys(name for own in models.values() for name in own))
        places = [Place(POOLED, {}, None, None)]
        models = {name: {POOLED: pooled(own, names)} for name, own in models.items()}
    tallies = {
        name: {place.name: Tally.of(own.get(place.name, NOTHING), metric) for place in places}
        for name, own in models.items()
    }
    # A condition that some model lacks would make the models' averages incomparable.
    places = [place for place in places if all(own[place.name].total for own in tallies.values())]
    weights = {place.name: weight_of(place.name, record.get("weights", {})) for place in perturbed(places)}
    groups: dict[str | None, list[tuple[Place, float]]] = {None: []}
    for place in places:
        if weight := weights.get(place.name if place.enhancer is None else place.baseline or ""):
            groups.setdefault(place.enhancer, []).append((place, weight))
    empty, confidence = Tally.of(NOTHING, metric), confidence_of(record)

    def compared(pairs: Iterable[Pair]) -> Comparison:
        ours, theirs = compared_overall(pairs, metric)
        return ours.compared_with(theirs, confidence)

    for model, own in tallies.items() if groups[None] else ():
        for enhancer, members in groups.items():
            tally = Tally.mean_of([(own[place.name], weight) for place, weight in members], metric)
            baseline = OVERALL if enhancer else _common_baseline(members, places)
            against = (place.baseline if enhancer else baseline for place, _ in members)
            change = compared(
                Pair(own[place.name], own.get(name or "", empty), weight)
                for (place, weight), name in zip(members, against, strict=True)
            )
            versus = {
                rival: compared(Pair(own[place.name], theirs[place.name], weight) for place, weight in members)
                for rival, theirs in tallies.items()
                if rival != model
            }
            counted = [models[model][place.name] for place, _ in members]
            whole = Place(f"{OVERALL}-{enhancer}" if enhancer else OVERALL, {}, baseline, enhancer)
            yield {
                **score_row(model, task, whole, tally, change, counted, confidence),
                "versus": differences(versus) or None,
                "weights": {place.name: weight / sum(weight for _, weight in members) for place, weight in members},
            }


def _common_baseline(members: Sequence[tuple[Place, float]], places: Sequence[Place]) -> str | None:
    """The condition that the overall score is set against, which is usually the clean audio."""
    averaged = {place.name for place, _ in members}
    baselines = {place.baseline for place in places}
    roots = (place.name for place in places if place.baseline is None and place.name in baselines - averaged)
    return next(roots, None)


def _number(text: str) -> object:
    try:
        return float(text)
    except ValueError:
        return text.strip()
