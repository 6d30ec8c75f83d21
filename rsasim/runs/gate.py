"""A check for CI: is a run worse than an earlier one, or than a limit?"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from rsasim.core.metric import PERCENT, Metric
from rsasim.core.settings import choice, number
from rsasim.errors import ConfigError, suggest
from rsasim.evaluation.counted import NOTHING, Counted, Groups, Numbering, grouped, metrics_of, pooled, values_of
from rsasim.evaluation.metrics import metric_of
from rsasim.evaluation.overall import OVERALL, Pair, compared_overall, perturbed, weight_of
from rsasim.evaluation.rounds import confidence_of
from rsasim.evaluation.scores import POOLED, places_in
from rsasim.evaluation.slices import Slicer, check_slices, checked_slices, slicer
from rsasim.evaluation.statistics import CONFIDENCE, LEAST_CLIPS
from rsasim.evaluation.tally import Tally
from rsasim.io.paths import PathLike
from rsasim.notices import pluralize
from rsasim.report.formats import listed, with_unit
from rsasim.runs.baseline import ScoredRun, make_comparable, read_scored
from rsasim.runs.gate_checks import MODES, Evidence, Finding, Outcome, against_baseline, against_limit
from rsasim.runs.run import Run

_UNPARSED = Metric("unparsed")
# If every call of a model failed, its outputs name no metric.
_UNKNOWN = "unknown"
_LARGEST = 1e12


class Check(TypedDict):
    """One check of a model in a condition."""

    model: str
    task: str
    condition: str
    slice: dict[str, str] | None
    metric: str | None
    outcome: Outcome
    passed: bool
    message: str


@dataclasses.dataclass(frozen=True)
class Gate:
    """What `gate` found. Printing it gives a line for each check.

    Attributes:
        checks: The checks of single conditions. Each is a dict with its ``model``, ``task``, ``condition``, ``slice``
            and ``metric``, its ``outcome``, whether it ``passed`` in the gate's mode, and a ``message``.
        notes: What was done to make the two runs comparable.
        overall: The checks of the overall score, which pools the perturbed conditions, in the same form.
        confidence: The confidence of each interval, as a fraction. It rises with the number of checks.
    """

    checks: list[Check]
    notes: list[str] = dataclasses.field(default_factory=list)
    overall: list[Check] = dataclasses.field(default_factory=list)
    confidence: float = CONFIDENCE

    @property
    def passed(self) -> bool:
        """Whether every check did."""
        return all(check["passed"] for check in (*self.checks, *self.overall))

    @property
    def outcome(self) -> Outcome:
        """``failed`` if any check's outcome is that, else ``inconclusive`` if any check's is, and else ``passed``."""
        outcomes = {check["outcome"] for check in (*self.checks, *self.overall)}
        return "failed" if "failed" in outcomes else "inconclusive" if "inconclusive" in outcomes else "passed"

    def __str__(self) -> str:
        return "\n".join([*self.notes, *map(_line, (*self.checks, *self.overall))])


class _Part(NamedTuple):
    """A condition's predictions in the run and in its baseline, with its weight in a check."""

    ours: Counted
    theirs: Counted
    weight: float = 1


class _Case(NamedTuple):
    """What one check looks at: a condition or the pool of several, for all items or for one group."""

    model: str
    task: str
    condition: str
    parts: Sequence[_Part]
    is_pool: bool = False
    slice: dict[str, str] | None = None


def gate(
    run: Run | PathLike,
    *,
    baseline: Run | PathLike | None = None,
    max: float | None = None,
    min: float | None = None,
    tolerance: float = 0.0,
    mode: str = "significant",
    metric: str | None = None,
    conditions: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    slices: Sequence[str] = (),
) -> Gate:
    """Check a run against an earlier run or a limit, for each model and condition and for the overall score.

    A check that cannot be made fails in every mode. That happens if calls failed, if a condition or clips of the
    baseline are gone, or if a condition has fewer than five clips.

    Args:
        run: The run to check, or its folder.
        baseline: An earlier run, which is compared on the same clips. Models are paired by name, or as the only one in
            each run. If it was scored by other rules or in another language, both are scored again, in memory.
        max: The highest value that the metric may have. It is a fraction for a metric that is shown in percent, so
            0.2 is a WER of 20%. Otherwise it is in the metric's own unit.
        min: The lowest value that the metric may have, in the same unit.
        tolerance: How much worse than the baseline the metric may be, in the same unit. 0.01 is one point of WER.
        mode: What fails. ``significant`` fails only on a regression that is too large to be chance. ``measured`` also
            fails if the measured value is too bad. ``proven`` fails unless the interval rules a regression out.
        metric: The metric to check. By default it is each task's main one.
        conditions: The conditions to check. By default all are. ``overall`` stands for the overall score.
        models: The models to check. By default all are.
        slices: Columns, such as ``gender``. Each check is then also made for each of their values.

    Returns:
        The result. Its ``passed`` says whether the run may go ahead, and its ``outcome`` is ``passed``,
        ``inconclusive`` or ``failed``. Its ``checks`` and ``overall`` hold each check, and printing it lists them.

    Example:
        >>> import rsasim as rs
        >>> run = rs.sweep(rs.load(), rs.Pipeline(), models={"mute": lambda request: ""}, out="run", progress=False)
        >>> result = rs.gate(run, max=0.2)
        >>> result.passed, result.outcome
        (False, 'failed')
        >>> print(result)
        FAIL  mute, asr, clean: WER is 100.0% (96.6 to 100.0), clearly over the limit of 20.0%.
    """
    if baseline is None and max is None and min is None:
        raise ConfigError("There is nothing to check against. Add baseline=RUN, max=FRACTION or min=FRACTION.")
    choice("mode", mode, MODES)
    limits = {side: limit for side, limit in (("max", max), ("min", min)) if limit is not None}
    ours = read_scored("run", run)
    before = None if baseline is None else read_scored("baseline", baseline)
    notes = make_comparable(ours, before) if before else []
    columns = checked_slices(slices)
    check_slices(columns, ours.predictions, (), str(ours.folder))
    record, (groups, earlier) = ours.record, _groups(ours, before, columns)
    every = [counted for found in groups.values() for counted in found.values()]
    slicers = {column: slicer(values_of(every, column), column) for column in columns}
    if models is not None:
        chosen = [choice("models", name, sorted({model for model, _ in groups})) for name in models]
        groups = {key: found for key, found in groups.items() if key[0] in chosen}
    if metric is not None:
        known = list(dict.fromkeys(name for found in groups.values() for name in metrics_of(found)))
        groups = {key: found for key, found in groups.items() if choice("metric", metric, known) in metrics_of(found)}
    metrics = {
        key: metric_of(record, key[1], metric or next(iter(metrics_of(found)), _UNKNOWN))
        for key, found in groups.items()
    }
    _check_limits(limits, tolerance, [used for used in metrics.values() if used.name != _UNKNOWN])
    partners = {key: _partner(key, groups, earlier) if before else {} for key in groups}
    cases = list(_cases(ours, groups, partners, conditions))
    if not cases:
        raise ConfigError("The models and conditions that were named leave nothing to check.")
    if not limits and not any(part.ours and part.theirs for case in cases for part in case.parts):
        raise ConfigError("The two runs have no condition in common, so nothing can be compared.")
    if before and (stopped := record.get("stopping", {}).keys() & {case.model for case in cases}):
        notes.append("The run took its clips in rounds, so it is compared on those that both runs have.")
        cases = [_on_shared_clips(case) if case.model in stopped else case for case in cases]
    # One significant check fails the gate, so their intervals widen to hold together (Bonferroni). A proof needs every
    # check to pass, and so has no such allowance to make.
    count = sum(len(limits) + bool(before) for _ in _with_slices(cases, slicers)) if mode == "significant" else 1
    confidence = 1 - (1 - _confidence(ours, before)) / count
    result = Gate([], notes, confidence=confidence)
    for (model, task), found in earlier.items():
        is_wanted = models is None and (metric is None or metric in metrics_of(found))
        if is_wanted and not any(found is partner for partner in partners.values()):
            gone = Finding(Evidence.SURELY_BEYOND, "the run lacks it, and the baseline has it.")
            result.checks.append(_check(_Case(model, task, "every condition", ()), None, gone, mode))
    # A slice is a copy of its predictions, so only one is held at a time.
    for case in _with_slices(cases, slicers):
        used = metrics[case.model, case.task]
        findings = _findings(case, used, limits, tolerance if before else None, confidence)
        (result.overall if case.is_pool else result.checks).extend(_check(case, used, own, mode) for own in findings)
    if mode == "proven" and before and not tolerance:
        notes.append(
            "With no tolerance, mode=proven passes only what is clearly better. Add one, such as tolerance=0.02."
        )
    return result


def _confidence(*runs: ScoredRun | None) -> float:
    return max(confidence_of(run.record) for run in runs if run)


def _check_limits(limits: Mapping[str, float], tolerance: float, metrics: Collection[Metric]) -> None:
    """Refuse numbers that cannot be meant in the metrics' unit. A limit of 25 on a share is a percentage by mistake."""
    by_unit = {metric.unit: metric.name for metric in metrics}
    if by_unit.keys() <= {PERCENT}:
        remark, ends, most_tolerance = ", a fraction,", (0.0, 1.5), 1.0
    else:
        remark, ends, most_tolerance = "", (-_LARGEST, _LARGEST), _LARGEST
    for side, limit in limits.items():
        number(side + remark, limit, *ends)
    number("tolerance" + remark, tolerance, 0, most_tolerance)
    if len(by_unit) > 1 and (limits or tolerance):
        raise ConfigError(
            f"{listed(list(by_unit.values()))} have different units, so one limit or tolerance cannot serve them all. "
            "Choose one with metric=."
        )


def _groups(run: ScoredRun, baseline: ScoredRun | None, columns: Sequence[str]) -> tuple[Groups, Groups]:
    """The predictions of the run and of its baseline, numbered alike."""
    numbering = Numbering()
    sides = [(side, grouped(side.predictions, columns, numbering)) for side in (run, baseline) if side]
    names = list(dict.fromkeys(name for _, groups in sides for found in groups.values() for name in found))
    for side, groups in sides:
        # A condition in which every clip was skipped has no predictions, and must not pass for that.
        for row in side.scores:
            if row["model"] is not None and row["condition"] != POOLED:
                groups.get((row["model"], row["task"]), {}).setdefault(row["condition"], NOTHING)
        for key, found in groups.items():
            # Documents and the like are asked, and have nothing to score.
            found = {name: own for name, own in found.items() if not own or own.how_many("is_scored")}
            groups[key] = {POOLED: pooled(found, names)} if side.record["tasks"][key[1]].get("is_pooled") else found
    return sides[0][1], sides[1][1] if baseline else {}


def _partner(key: tuple[str, str], groups: Groups, earlier: Groups) -> dict[str, Counted]:
    ours, theirs = ([model for model, task in found if task == key[1]] for found in (groups, earlier))
    if key in earlier or len(ours) == len(theirs) == 1:
        return earlier[key if key in earlier else (theirs[0], key[1])]
    hint = f"{suggest(key[0], theirs)} Choose the models to check with models=." if theirs else ""
    raise ConfigError(f"The baseline has no {key[1]} outputs of {key[0]}. {hint}".strip())


def _cases(run: ScoredRun, groups: Groups, partners: Groups, conditions: Sequence[str] | None) -> Iterator[_Case]:
    """A case for each model, task and condition, and one that pools the perturbed conditions."""
    names = list(dict.fromkeys(name for key in groups for name in (*groups[key], *partners[key])))
    wanted = names if conditions is None else [choice("conditions", name, [*names, OVERALL]) for name in conditions]
    is_pool_named = OVERALL in wanted and OVERALL not in names
    averaged = [POOLED, *(place.name for place in perturbed(places_in(run.record["conditions"])))]
    weights = {name: weight_of(name, run.record.get("weights", {})) for name in averaged}
    for key, found in groups.items():
        theirs = partners[key]
        parts = {
            name: _Part(found.get(name, NOTHING), theirs.get(name, NOTHING)) for name in names if name in found | theirs
        }
        yield from (_Case(*key, name, [parts[name]]) for name in wanted if name in parts)
        # A condition that only the baseline has belongs to the pool too, so that its loss is noticed there.
        members = [
            part._replace(weight=weight)
            for name, part in parts.items()
            if (weight := weights.get(name, float(name not in found))) and (is_pool_named or name in wanted)
        ]
        if len(members) > 1 or (members and is_pool_named):
            yield _Case(*key, OVERALL, members, is_pool=True)


def _with_slices(cases: Sequence[_Case], slicers: Mapping[str, Slicer]) -> Iterator[_Case]:
    """Each case, followed by itself for each group. A clip of the baseline is in the group that it has in the run."""
    for case in cases:
        yield case
        for column, cut in slicers.items():
            masks = [(part, dict(cut.masks(part.ours.values[column]))) for part in case.parts if part.ours]
            for name in cut.names:
                parts = [_shared(part._replace(ours=part.ours.where(own[name]))) for part, own in masks]
                if parts := [part for part in parts if part.ours]:
                    yield case._replace(parts=parts, slice={column: name})


def _on_shared_clips(case: _Case) -> _Case:
    """A case that may lack some of the baseline's clips. It may still not lack a whole condition."""
    return case._replace(parts=[own if (own := _shared(part)).theirs else part for part in case.parts])


def _shared(part: _Part) -> _Part:
    """A part whose baseline has only the run's items."""
    return part._replace(theirs=part.theirs.where(np.isin(part.theirs.facts["item"], part.ours.facts["item"])))


def _findings(
    case: _Case, metric: Metric, limits: Mapping[str, float], tolerance: float | None, confidence: float
) -> list[Finding]:
    """What a case shows against each limit, and against the baseline if there is a tolerance."""
    if problem := next(filter(None, map(_problem, case.parts)), None):
        return [Finding(Evidence.SURELY_BEYOND, problem)]
    pairs = [Pair(Tally.of(ours, metric), Tally.of(theirs, metric), weight) for ours, theirs, weight in case.parts]
    whole = Tally.mean_of([(ours, weight) for ours, _, weight in pairs], metric)
    ours, theirs = compared_overall(pairs, metric)
    has_theirs = any(part.theirs for part in case.parts)
    tested = ours if has_theirs else whole
    # A small group is as the data has it, so it is judged by its value. A small condition is a mistake in the run.
    if not tested.total or (case.slice is None and tested.capped_estimate().low is None):
        evidence = Evidence.WITHIN if case.slice else Evidence.TOO_FEW_CLIPS
        return [Finding(evidence, f"fewer than {LEAST_CLIPS} clips are too few to tell.")]
    findings = [against_limit(whole, side, limit, confidence) for side, limit in limits.items()]
    if has_theirs and tolerance is not None:
        evidence, message = against_baseline(ours, theirs, tolerance, confidence)
        if differing := sum(_differing(part, "audio") for part in case.parts):
            message += f" The audio differs in {pluralize(differing, 'clip')}."
        findings.append(Finding(evidence, message))
    elif tolerance is not None:
        findings.append(Finding(Evidence.WITHIN, "the baseline does not have this condition."))
    unparsed = Tally.mean_of([(Tally.of(part.ours, _UNPARSED), 1) for part in case.parts], _UNPARSED).estimate().value
    unread = f" Of the judge's verdicts, {with_unit(unparsed, _UNPARSED)} could not be read." if unparsed else ""
    return [Finding(evidence, message + unread) for evidence, message in findings]


def _problem(part: _Part) -> str | None:
    if failed := part.ours.how_many("failed"):
        return f"{pluralize(failed, 'call')} failed. Run the sweep again."
    if gone := len(part.theirs) - len(_shared(part).theirs):
        return f"it lacks {pluralize(gone, 'clip')} of the baseline."
    if changed := _differing(part, "reference"):
        return f"the reference of {pluralize(changed, 'clip')} is not the baseline's."
    return None


def _differing(part: _Part, fact: str) -> int:
    """In how many of the items that both have the run's reference, or its audio, is not the baseline's."""
    _, ours, theirs = np.intersect1d(part.ours.facts["item"], part.theirs.facts["item"], return_indices=True)
    return int(np.count_nonzero(part.ours.facts[fact][ours] != part.theirs.facts[fact][theirs]))


def _check(case: _Case, metric: Metric | None, finding: Finding, mode: str) -> Check:
    outcome, passed = finding.evidence.in_mode(mode)
    return {
        "model": case.model,
        "task": case.task,
        "condition": case.condition,
        "slice": case.slice,
        "metric": metric.name if metric else None,
        "outcome": outcome,
        "passed": passed,
        "message": finding.message,
    }


def _line(check: Check) -> str:
    marks = [] if check["passed"] else ["FAIL"]
    marks += ["inconclusive"] if check["outcome"] == "inconclusive" else []
    groups = [f"{column} {group}" for column, group in (check["slice"] or {}).items()]
    place = ", ".join([check["model"], check["task"], check["condition"], *groups])
    return f"{', '.join(marks) or 'ok':4}  {place}: {check['message']}"
