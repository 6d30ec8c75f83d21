"""What was tested, the reasons to distrust the scores, and the answers. Every view of a run opens with these."""

from __future__ import annotations

from collections.abc import Iterator

from rsasim.conditions.condition import CLEAN
from rsasim.evaluation.metrics import SAME_AS_SILENCE
from rsasim.evaluation.scores import POOLED
from rsasim.evaluation.silence_probes import DEAF_SHARE
from rsasim.evaluation.statistics import LEAST_CLIPS, LEAST_SPEAKERS
from rsasim.evaluation.tally import robust_title
from rsasim.notices import pluralize
from rsasim.report.benchmarks import benchmark_findings, model_findings
from rsasim.report.breaking_points import breaking_points, longest_lasting
from rsasim.report.enhancer_findings import enhancer_side_effects, enhancer_verdicts
from rsasim.report.findings import (
    failure_modes,
    harm_counts,
    signal_quality,
    worst_condition,
)
from rsasim.report.formats import listed
from rsasim.report.group_findings import group_gaps
from rsasim.report.ranking import overall_answer
from rsasim.report.results import Section
from rsasim.report.sentences import Answer, Finding
from rsasim.report.stopping import IN_ROUNDS, stopping_answer, stopping_of, stopping_warnings
from rsasim.report.study import Study, TaskScores
from rsasim.report.weaknesses import search_answers, search_method, search_warnings

_MOST_NAMED = 6
_SCORED_EARLIER = (
    "An earlier version scored this run, so the verdict on each condition rests on the plain change. "
    'The command "rsasim score" brings a run up to date.'
)


def what_was_tested(study: Study) -> str:
    """The models, the clips and the conditions, in a few sentences."""
    models = list(dict.fromkeys(str(section.model) for section in study.results.sections))
    rows = [row for task in study.tasks for section in task.sections for row in section.main]
    speakers = study.speakers_by_clip
    clips = pluralize(len(speakers) or max((row["items"] for row in rows), default=0), "clip")
    clips += f" from {pluralize(count, 'speaker')}" if (count := len(set(speakers.values()) - {None})) else ""
    if models:
        sentences = [f"{listed(models, _MOST_NAMED)} {'were' if models[1:] else 'was'} tested on {clips}."]
    else:
        sentences = [f"The audio of {clips} was measured. No model was tested."]
    raw = {row["condition"] for row in rows if not row["enhancer"]} - {POOLED}
    if len(raw) > 1:
        others = pluralize(len(raw) - 1, "condition")
        sentences += [f"The test covers {f'clean speech and {others}' if CLEAN in raw else f'{len(raw)} conditions'}."]
    if names := list(dict.fromkeys(name for task in study.tasks for name in task.enhancers().values())):
        count_of = pluralize(len(names), "denoiser")
        sentences += [f"It was run with and without {count_of}: {listed(names, _MOST_NAMED)}."]
    return " ".join(sentences)


def warnings_of(study: Study) -> list[str]:
    """Reasons to distrust the scores."""
    found = [warning for section in study.results.sections for warning in _warnings(section)]
    found += stopping_warnings(study)
    found += search_warnings(study.search) if study.search else ()
    for task in (task for task in study.tasks if task.has_rivals and not task.is_search and not task.is_summarised):
        lacking = [name for name in task.hardest_first() if not _is_complete(task, name)]
        if titles := listed([f'"{study.wording(name).title}"' for name in lacking]):
            found.append(f"The {task.titled('overall comparison')} leaves out {titles}, where some model has no score.")
    rows = [row for task in study.tasks for section in task.sections for row in section.main]
    if rows and all(row["items"] < LEAST_CLIPS and row["low"] is None for row in rows):
        found.append(
            f"No condition has even {LEAST_CLIPS} scored clips, so these results have no intervals and may be chance."
        )
    return found


def _is_complete(task: TaskScores, condition: str) -> bool:
    return all((row := task.row(each.model, condition)) and row["value"] is not None for each in task.sections)


def _warnings(section: Section) -> Iterator[str]:
    same, tried = section.pooled(SAME_AS_SILENCE.name)
    if tried and same >= DEAF_SHARE * tried:
        yield (
            f"{section.title} may not be receiving the audio: "
            f"{same:,.0f} of {tried:,} answers equal its answer to silence."
        )
    rows = [row for row in section.main if row["condition"] != POOLED]
    if failed := sum(row["failed"] for row in rows):
        clips = pluralize(failed, "clip")
        yield f"{section.title} has no score on {clips}, where a call failed. Such clips are left out."
    if cut_off := sum(row["cut_off"] for row in rows):
        yield (
            f"The output of {section.title} was cut off at the limit of tokens on {pluralize(cut_off, 'clip')}. "
            "A transcript is scored as far as it goes, and any other reply counts as no answer."
        )
    unparsed, judged = section.pooled("unparsed")
    if round(unparsed):
        yield (
            f"For {section.title}, {unparsed:,.0f} of the judge's {judged:,} verdicts could not be read, "
            "and are left out."
        )


def benchmark_answers(study: Study) -> list[Answer]:
    """What the published benchmarks conclude about each model."""
    answers = []
    for model in dict.fromkeys(section.model for section in study.results.sections):
        found = model_findings(model, study.results)
        for section in (section for section in study.results.sections if section.model == model):
            start = f"{section.task}: " if study.tasks[1:] else ""
            found += [start + line for line in benchmark_findings(section)]
        if found:
            answers.append(Answer(str(model), [Finding(found[0]), *(Finding("", [line]) for line in found[1:])]))
    return answers


def main_answers(task: TaskScores) -> list[Answer]:
    """The answers that a reader wants first."""
    has_several = len(task.hardest_first()) > 1
    if found := search_answers(task):
        return [answer for answer in found if answer.findings]
    answers = [
        Answer("Which model holds out longest?", list(longest_lasting(task))),
        Answer("Where is the breaking point?", list(breaking_points(task))),
        overall_answer(task),
        Answer("What is worst?" if has_several else "How bad is it?", [*worst_condition(task), *signal_quality(task)]),
        Answer("Does a denoiser help?", list(enhancer_verdicts(task))),
        *([stopping_answer(task.study)] if task is task.study.tasks[0] else []),
    ]
    kept = (answer for answer in answers if answer.findings and not task.is_summarised)
    return [answer._replace(question=task.titled(answer.question)) for answer in kept]


def condition_findings(task: TaskScores) -> list[Finding]:
    """The further findings on the conditions."""
    return [] if task.is_summarised else [*(harm_counts(task) if task.has_rivals else ()), *failure_modes(task)]


def sliced_by(task: TaskScores) -> list[str]:
    """The columns by which a task's clips are grouped."""
    return list(dict.fromkeys(column for section in task.sections for column in section.slices_by_column()))


def all_answers(study: Study) -> list[Answer]:
    """Every finding, the main ones first."""
    answers = [*benchmark_answers(study), *(answer for task in study.tasks for answer in main_answers(task))]
    for task in (task for task in study.tasks if not task.is_summarised):
        gaps = [finding for column in sliced_by(task) for finding in group_gaps(task, column)]
        further = [*condition_findings(task), *enhancer_side_effects(task)]
        answers += [Answer(task.titled("Which group suffers?"), gaps), Answer(task.titled("What else?"), further)]
    return [answer for answer in answers if answer.findings]


def method_of(study: Study) -> list[str]:
    """How the verdicts and the intervals were found, a sentence each."""
    rows = [row for task in study.tasks for section in task.sections for row in section.main if row["items"]]
    notes = [search_method(study.search)] if study.search else []
    if any(row["verdict"] or row["versus"] for row in rows):
        basis = f"the robust change in {listed(list(dict.fromkeys(robust_title(task.metric) for task in study.tasks)))}"
        notes.append(f"Each verdict rests on {basis}." if study.results.has_robust_verdicts else _SCORED_EARLIER)
    over = {row["interval_over"] for row in rows if row["low"] is not None}
    if "speakers" in over:
        notes.append("Intervals allow for clips that share a speaker.")
    if stopping_of(study):
        notes.append(IN_ROUNDS)
    if "trials" in over:
        notes.append("The probes' intervals are Wilson's, as their protocol asks.")
    if "items" in over:
        few = f"With fewer than {LEAST_SPEAKERS} known speakers, intervals treat the clips as independent"
        notes.append(f"{few}, so they hold for these voices only.")
    return notes
