"""Which model is better overall, and how surely."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rsasim.conditions.condition import CLEAN
from rsasim.core.words import capitalised, listed
from rsasim.evaluation.statistics import Estimate
from rsasim.evaluation.tally import robust_title
from rsasim.report.formats import shown, span, unit_of, with_unit
from rsasim.report.sentences import Answer, Finding, inflation, points_the_other_way, scores_in_words, what_would_settle
from rsasim.report.study import TaskScores, harm
from rsasim.tasks.records import Difference, Score


def overall_answer(task: TaskScores) -> Answer:
    """The comparison of several models, or one model's overall score."""
    rows: Sequence[Score] = task.overall()
    # Without predictions there are no overall rows, but a single condition is its own average.
    if not rows and len(conditions := task.by_condition()) == 1:
        rows = [row for own in conditions.values() for row in own if row["value"] is not None]
    if len(rows) > 1:
        return Answer(f"Which model is {'best' if rows[2:] else 'better'}?", [_comparison(task, rows)])
    return Answer("What is the overall score?", [finding for row in rows for finding in _alone(task, row)])


def _averaged(task: TaskScores) -> str:
    """The words that open a sentence on the overall score."""
    weights = next((row["weights"] for row in task.overall()), {})
    if len(weights) > 1:
        is_weighted = len(set(weights.values())) > 1
        return f"{'In a weighted average of' if is_weighted else 'Averaged over'} the {len(weights)} conditions"
    only = next(iter(weights), "")
    return capitalised(task.study.wording(only).phrase) if task.study.knows(only) and task.references else "Overall"


def _alone(task: TaskScores, row: Score) -> Iterator[Finding]:
    metric, base = task.metric, task.row(row["model"], row["baseline"])
    # With one condition beside the baseline, the finding on the worst condition says all this.
    if base and metric.better and len(task.hardest_first()) == 1:
        return
    others = [(base["value"], task.study.wording(base["condition"]).phrase)] if base else []
    words = scores_in_words(row["model"], row["value"], metric, *others)
    support = inflation([row], metric, "overall")
    interval = "" if row["low"] is None else f", with a 95% interval of {span(row['low'], row['high'], metric)}"
    if interval or metric.reading:
        support.insert(0, f"Its {metric.title} is {with_unit(row['value'], metric)}{interval}.")
    yield Finding(f"{_averaged(task)}, {words}.", support)


def _comparison(task: TaskScores, rows: Sequence[Score]) -> Finding:
    metric = task.metric

    def rank(row: Score) -> tuple[int, float]:
        differences = (row["versus"] or {}).values()
        losses = sum(each["verdict"] == "worse" for each in differences)
        return losses, sum(harm(each.get("robust_delta", each["delta"]), metric) for each in differences)

    best, *rest = sorted(rows, key=rank)
    others = ((row["value"], f"for {row['model']}") for row in sorted(rest, key=lambda row: harm(row["value"], metric)))
    scores = f"{_averaged(task)}, {scores_in_words(best['model'], best['value'], metric, *others)}."
    versus = {name: found for row in rest if (found := (best["versus"] or {}).get(name := str(row["model"])))}
    if metric.better is None or len(versus) < len(rest):
        reason = "no clips are shared" if metric.better else f"neither a higher nor a lower {metric.title} is preferred"
        return Finding(f"The models cannot be ranked, because {reason}.", [scores])
    close = [name for name, found in versus.items() if found["verdict"] != "better"]
    beaten = [name for name in versus if name not in close]
    rival = (close or beaten)[0]
    if not close:
        statement = f"{best['model']} is clearly " + (
            f"the best of the {len(rows)} models." if rest[1:] else f"better than {rival}."
        )
    else:
        statement = f"There is no clear winner between {listed([str(best['model']), *close])}."
    support = [scores]
    if any(row["n"] != best["n"] for row in rest):
        support.append("The models were not all scored on the same clips, so each pair is compared on those it shares.")
    support += _lead(task, str(best["model"]), rival, versus[rival])
    support += inflation(rows, metric, "overall")
    support += [f"{best['model']} clearly beats {listed(beaten)}."] if close and beaten else []
    return Finding(statement, [*support, *_on_clean_speech(task, str(best["model"]), rival)])


def _lead(task: TaskScores, model: str, rival: str, found: Difference) -> Iterator[str]:
    """The plain difference, which a reader can check against the scores, unless it would contradict the verdict."""
    metric, plain = task.metric, Estimate(found["delta"], found["low"], found["high"])
    robust = Estimate(found.get("robust_delta", plain.value), found.get("robust_low"), found.get("robust_high"))
    is_reversed = found["delta"] * (robust.value or 0) < 0
    is_plain = not is_reversed and _is_clear(plain) == _is_clear(robust)
    value, *ends = plain if is_plain else robust
    if value:
        # Among three close models, the one that does best against all the others may still trail one of them.
        leader, other = (model, rival) if harm(value, metric) < 0 else (rival, model)
        known = sorted(end if value > 0 else -end for end in ends if end is not None)
        interval = f", with a 95% interval of {span(known[0], known[1], metric)}" if known else ""
        start = "" if is_plain else f"By the robust difference in {robust_title(metric)}, "
        amount = shown(abs(value), metric) + unit_of(metric, is_change=True)
        yield f"{start}{leader} leads {other} by {amount}{interval}."
    if found["verdict"] == "unclear":
        yield what_would_settle(found)
    if is_reversed:
        yield points_the_other_way(f"Plain {metric.title}")


def _is_clear(change: Estimate) -> bool | None:
    return None if change.low is None or change.high is None else not change.low <= 0 <= change.high


def _on_clean_speech(task: TaskScores, model: str, rival: str) -> Iterator[str]:
    clean = task.row(model, CLEAN) if CLEAN in task.references else None
    if clean and (found := (clean["versus"] or {}).get(rival)) and found["verdict"] == "worse":
        yield f"On clean speech, which this average leaves out, {rival} is better than {model}."
