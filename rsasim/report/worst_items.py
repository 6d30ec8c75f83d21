"""The worst cases, whose audio the page holds itself."""

from __future__ import annotations

import collections
import heapq
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from rsasim.report.explorer_takes import Take, TaskTakes, loss_of
from rsasim.report.results import Section, read_predictions
from rsasim.report.study import Study, TaskScores, capped, harm

_Value = TypeVar("_Value")

MOST_LISTED = 200_000
"""How many outputs the explorer holds."""

_MOST = 30
# How many clips are chosen for their loss against the baseline.
_IN_ALL, _MOST_OF_A_MODEL, _MOST_OF_A_CONDITION = 12, 6, 2


class Case(NamedTuple):
    """A clip in a condition. ``model`` is the one that it is bad for, or None if it is so for all together."""

    task: str
    condition: str
    clip: str
    model: str | None


def listed_clips(study: Study) -> Collection[str]:
    """The clips that the explorer lists: all of them, or in a very large run each condition's worst and the first."""
    every, sections = study.speakers_by_clip, study.results.sections or filter(None, [study.results.signal])
    metrics = {(section.model, section.task): (section.main_metric, len(section.main)) for section in sections}
    room = max(MOST_LISTED // (sum(count for _, count in metrics.values()) or 1), _MOST)
    if len(every) <= room:
        return every
    worst: dict[tuple[str, str, str], list[tuple[float, str]]] = collections.defaultdict(list)
    for row in read_predictions(study.folder):
        key = row["model"], row["task"]
        if key in metrics and (loss := loss_of(row, metrics[key][0])) is not None:
            heap = worst[*key, row["condition"]]
            (heapq.heappush if len(heap) < _MOST else heapq.heappushpop)(heap, (loss, row["source_id"]))
    ranked = ([clip for _, clip in sorted(heap, reverse=True)] for heap in worst.values())
    return set(itertools.islice(dict.fromkeys([*_in_turn(ranked), *itertools.islice(every, room)]), room))


def worst_cases(study: Study, tasks: Mapping[str, TaskTakes]) -> list[Case]:
    """For each task in turn, the clips behind its findings and then those that lose most against their baseline."""
    count = min(max(_IN_ALL // max(len(study.results.sections), 1), 1), _MOST_OF_A_MODEL)
    found = []
    for scores in (scores for scores in study.tasks if scores.name in tasks and scores.metric.better):
        task = tasks[scores.name]
        headlines = [_worst_clip(task, *place) for place in _headlines(scores)]
        harmed = [itertools.islice(_most_harmed(section, task, count), count) for section in scores.sections]
        found.append([*filter(None, headlines), *_in_turn(harmed)])
    chosen: dict[tuple[str, ...], Case] = {}
    for case in _in_turn(found):
        chosen.setdefault(case[:3], case)
    return list(chosen.values())[:_MOST]


def _in_turn(lists: Iterable[Iterable[_Value]]) -> Iterator[_Value]:
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*lists)))


def _headlines(scores: TaskScores) -> Iterator[tuple[str, str | None]]:
    """The conditions that the findings call worst, with their models: the hardest for all, and each model's own."""
    names = scores.hardest_first() or scores.references
    for name in names[:1]:
        if scores.has_rivals:
            yield name, None
        rows = sorted(scores.by_condition()[name], key=lambda row: -harm(capped(row), scores.metric))
        yield from ((name, row["model"]) for row in rows)
    for section in scores.sections:
        if rows := [row for row in section.main if row["condition"] in names and row["value"] is not None]:
            yield max(rows, key=lambda row: harm(row["value"], scores.metric))["condition"], section.model
            yield max(rows, key=lambda row: harm(capped(row), scores.metric))["condition"], section.model
        if loops := [row for row in section.rows.get("repetition_loops", {}).values() if row["value"]]:
            yield max(loops, key=lambda row: row["value"] or 0)["condition"], section.model


def _loss(take: Take, place: int) -> float | None:
    answer = take["answers"][place]
    return answer.get("loss") if answer else None


def _worst_clip(task: TaskTakes, condition: str, model: str | None) -> Case | None:
    """The clip that explorer.js puts first for a condition and a model, or for all models together."""
    places = [place for place, name in enumerate(task.models) if model in (None, name)]
    losses = {
        clip: sum(own)
        for clip, take in task.takes.get(condition, {}).items()
        if (own := [loss for place in places if (loss := _loss(take, place)) is not None])
    }
    return Case(task.name, condition, max(losses, key=losses.__getitem__), model) if losses else None


def _most_harmed(section: Section, task: TaskTakes, count: int) -> Iterator[Case]:
    """A model's clips from the greatest loss against the baseline, each once, and spread over the conditions."""
    place = task.models.index(str(section.model))
    baselines = {row["condition"]: row["baseline"] for row in section.main if row["condition"] in task.takes}
    harms = {}
    for condition, baseline in baselines.items():
        for clip, take in task.takes[condition].items():
            before = task.takes.get(baseline or "", {}).get(clip)
            if (loss := _loss(take, place)) is not None and (before or not any(baselines.values())):
                harms[condition, clip] = loss - ((before and _loss(before, place)) or 0)
    most = max(_MOST_OF_A_CONDITION, -(-count // len({condition for condition, _ in harms} or {""})))
    used: collections.Counter[str] = collections.Counter()
    seen = set()
    for (condition, clip), lost in sorted(harms.items(), key=lambda pair: -pair[1]):
        if lost > 0 and clip not in seen and used[condition] < most:
            seen.add(clip)
            used[condition] += 1
            yield Case(task.name, condition, clip, section.model)
