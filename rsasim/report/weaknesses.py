"""What a search for the worst case found, in words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rsasim.core.metric import Metric
from rsasim.core.records import Change, Find, SearchRecord
from rsasim.core.words import capitalised, spaced
from rsasim.evaluation.metrics import metric_of
from rsasim.evaluation.tally import robust_title
from rsasim.io.json import json_line
from rsasim.notices import pluralize
from rsasim.report.formats import listed, shown, span, unit_of, with_unit
from rsasim.report.sentences import Answer, Finding
from rsasim.report.study import TaskScores, harm

_EVERY = 100


def search_answers(task: TaskScores) -> list[Answer]:
    """Where the model does worst, and which settings make it so. A run that is no such search has no answers."""
    record, search = task.study.record, task.study.search
    if not record or not search or search["task"] != task.name:
        return []
    metric = metric_of(record, task.name, search["metric"])
    what = f"trail {search['rival']} most" if search["rival"] else "do worst"
    return [
        Answer(f"Where does {search['model']} {what}?", list(_finds(task, search, metric))),
        Answer("Which settings matter?", list(_effects(search["finds"][0], metric))),
    ]


def search_method(search: SearchRecord) -> str:
    """What the search did, in a few sentences."""
    held = "".join(f" The noise was held at {key}={value}." for key, value in search["held"].items())
    return (
        f"The search tried {pluralize(search['tried'], 'condition')} on {pluralize(search['search_clips'], 'clip')}."
        f"{held} Every figure here is from other clips, which it never saw."
        f" The run took {pluralize(search['calls'], 'call')}."
    )


def search_warnings(search: SearchRecord) -> Iterator[str]:
    """The clips that had no score, which may hide a weakness."""
    if lost := search.get("lost"):
        where = "".join(f", most often with {key}={_typed(value)}" for key, value in lost["setting"].items())
        yield (
            f"{lost['count']:,} of the search's {pluralize(lost['of_clips'], 'clip')} had no score{where}. "
            f"The search cannot see a weakness in them. The commonest reason: {lost['reason']}."
        )


def _finds(task: TaskScores, search: SearchRecord, metric: Metric) -> Iterator[Finding]:
    confirmed = [find for find in search["finds"] if find["change"]["is_clear"]]
    for find in confirmed:
        settings = _settings(find, search["varied"])
        title = capitalised(spaced(find["condition"]))
        yield Finding(
            f"{title}: {settings}.", [_scores(find, search, metric)], task.row(search["model"], find["condition"])
        )
    others = [spaced(find["condition"]) for find in search["finds"] if find not in confirmed]
    if not confirmed:
        best = search["finds"][0]
        yield Finding(
            "No weakness was confirmed, so no recipe was written.",
            [
                f"The worst candidate was {_settings(best, search['varied'])}.",
                _scores(best, search, metric),
                "That may be chance. A larger budget or more clips could show a smaller weakness.",
            ],
        )
    else:
        unsure = [f"The search also proposed {listed(others)}, which the new clips did not confirm."] if others else []
        yield Finding("", [f"recipe.yaml holds {'these conditions' if confirmed[1:] else 'this condition'}.", *unsure])


def _scores(find: Find, search: SearchRecord, metric: Metric) -> str:
    own, typical = (
        shown(find[key], metric, signed=True) + unit_of(metric, is_change=True)
        if search["rival"]
        else with_unit(find[key], metric)
        for key in ("value", "typical")
    )
    whose = f"of {search['model']}" + (f" minus that of {search['rival']}" if search["rival"] else "")
    return (
        f"The {robust_title(metric)} {whose} is {own} there, against {typical} in conditions drawn at random from "
        f"your ranges. The difference is {_change(find['change'], metric)}."
    )


def _effects(find: Find, metric: Metric) -> Iterator[Finding]:
    effects = sorted(find["effects"].items(), key=lambda pair: -harm(pair[1]["value"], metric))
    for key, change in (pair for pair in effects if pair[1]["is_clear"]):
        against = f"Compared with its other values, it changes the score of find 1 by {_change(change, metric)}."
        yield Finding(f"{_settings(find, [key])} matters.", [against])
    if unclear := [key for key, change in effects if not change["is_clear"]]:
        yield Finding("", [f"Changing {listed(unclear, _EVERY)} made no clear difference, one at a time."])


def _settings(find: Find, keys: Iterable[str]) -> str:
    """Some of a find's settings, as they are typed."""
    values = ((key, find["settings"][key]) for key in keys if key in find["settings"])
    return " ".join(f"{key}={_typed(value)}" for key, value in values)


def _typed(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_typed, value))}]"
    return value if isinstance(value, str) else json_line(value)


def _change(change: Change, metric: Metric) -> str:
    interval = "" if change["low"] is None else f" ({span(change['low'], change['high'], metric, signed=True)})"
    return shown(change["value"], metric, signed=True) + unit_of(metric, is_change=True) + interval
