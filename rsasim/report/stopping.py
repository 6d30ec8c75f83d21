"""What the report says of a run that took its clips in rounds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from rsasim.core.metric import Metric
from rsasim.core.records import ModelStopping
from rsasim.evaluation.tally import robust_title
from rsasim.notices import pluralize
from rsasim.report.formats import listed, shown, unit_of
from rsasim.report.results import Section
from rsasim.report.sentences import Answer, Finding
from rsasim.report.study import Study
from rsasim.report.tables import Table

IN_ROUNDS = "The run looked at its intervals as it went, so they have been widened to stay 95% intervals."
_REASONS = {"precision": "the precision was reached", "data": "the clips ran out", "budget": "the budget ran out"}
_REMEDIES = {
    "data": "Every clip was used there. More speakers would help more than more clips by the same speakers.",
    "failures": "Calls failed there. To try them again, run the same command.",
    "budget": "The budget ran out. To go on from here, run the same command with a larger one.",
}


def stopping_of(study: Study) -> Mapping[str, ModelStopping]:
    """Where each model that still has scores stopped."""
    stopping = study.record.get("stopping", {}) if study.record else {}
    return {name: own for name, own in stopping.items() if any(each.model == name for each in study.results.sections)}


def stopping_answer(study: Study) -> Answer:
    """How many clips each model needed."""
    findings = []
    for model, own in stopping_of(study).items():
        section = _section(study, model)
        rows, metric = section.rows[section.metric], section.main_metric
        counts = [rows[name]["items"] if name in rows else 0 for name in own["conditions"]]
        each = f"{min(counts):,} to {max(counts):,}" if len(set(counts)) > 1 else f"{counts[0]:,}"
        margins = [margin for stop in own["conditions"].values() if (margin := stop["margin"]) is not None]
        widest = (
            f"The widest interval of its {robust_title(metric)} reaches {_margin(max(margins, default=0), metric)}."
        )
        statement = f"{model} was scored on {sum(counts):,} of the {own['of_clips'] * len(counts):,} clips"
        findings.append(Finding(f"{statement}: {each} in each condition.", [widest] * (len(margins) == len(counts))))
    return Answer("How many clips did it take?", findings)


def stopping_warnings(study: Study) -> Iterator[str]:
    """The conditions in which the precision was not reached."""
    for model, own in stopping_of(study).items():
        section = _section(study, model)
        failing = {row["condition"] for row in section.main if row["failed"]}
        reasons = {
            name: "failures" if stop["reason"] == "data" and name in failing else stop["reason"]
            for name, stop in own["conditions"].items()
        }
        for reason, remedy in _REMEDIES.items() if own["precision"] else ():
            if names := [name for name in reasons if reasons[name] == reason]:
                asked = _margin(own["precision"], section.main_metric)
                yield (
                    f"{model} did not reach a precision of {asked} in {pluralize(len(names), 'condition')}: "
                    f"{listed(names)}. {remedy}"
                )


def stopping_table(study: Study) -> Table:
    """Each model's clips and margin in each condition."""
    rows = []
    for model, own in stopping_of(study).items():
        metric = _section(study, model).main_metric
        for name, stop in own["conditions"].items():
            rows.append([name, model, _REASONS[stop["reason"]], f"{stop['clips']:,}", shown(stop["margin"], metric)])
    note = "The margin is half the width of the interval. A baseline gets every clip that is compared with it."
    header = ["Condition", "Model", "It stopped because", "Clips", "Margin"]
    return Table("stopping", "Where each condition stopped", header, rows, note, 3, is_detail=True)


def _section(study: Study, model: str) -> Section:
    return next(section for section in study.results.sections if section.model == model)


def _margin(margin: float | None, metric: Metric) -> str:
    return f"{shown(margin, metric)}{unit_of(metric, is_change=True)} either way"
