"""A run as its report sees it: the models side by side on each task, and the conditions in words."""

from __future__ import annotations

import dataclasses
import functools
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote, urlencode

from rsasim.conditions.condition import CLEAN
from rsasim.conditions.wording import Wording, condition_wording
from rsasim.core.metric import Metric
from rsasim.core.records import ConditionRecord, Row
from rsasim.core.words import capitalised
from rsasim.corpus.store.listings import MANIFEST
from rsasim.corpus.store.record import read_record
from rsasim.datasets.columns import speaker_of
from rsasim.evaluation.scores import POOLED
from rsasim.report.benchmarks import is_summarised
from rsasim.report.results import Results, Section, read_predictions, rows_in
from rsasim.tasks.records import OverallScore, Score

NO_ENHANCER = "No denoiser"
_INFLATED = 0.15


class Study:
    """A run's results, with what its folder says about the conditions and the clips.

    Attributes:
        corpus: The folder that holds the audio and its manifest.
        search: What the search did, if the run is one.
        tasks: Each task's scores. In a run with no model, the signal metrics are the only task.
    """

    def __init__(self, results: Results, folder: Path) -> None:
        self.results, self.folder, self.record = results, folder, read_record(folder)
        self.corpus = Path((self.record["config"].get("corpus") if self.record else None) or folder)
        self.search = self.record.get("search") if self.record else None
        scored: dict[str, ConditionRecord] = {
            row["condition"]: {"name": row["condition"], "params": row["params"], "baseline": row["baseline"]}
            for row in results.scores
        }
        self._wording = condition_wording(self.record["conditions"] if self.record else list(scored.values()))
        alike: dict[tuple[str, str], list[Section]] = {}
        for section in results.sections or filter(None, [results.signal]):
            alike.setdefault((section.task, section.metric), []).append(section)
        self.tasks = [TaskScores(self, sections) for sections in alike.values()]

    @functools.cached_property
    def speakers_by_clip(self) -> dict[str, str | None]:
        """The speaker of each clip that was tested."""
        has_predictions = any(read_predictions(self.folder))
        rows = read_predictions(self.folder) if has_predictions else rows_in(self.corpus / MANIFEST, Row)
        speakers: dict[str, str | None] = {}
        for row in rows:
            # A synthetic voice takes the place of the speaker, so the clean clip decides.
            if row["condition"] == CLEAN or row["source_id"] not in speakers:
                speakers[row["source_id"]] = speaker_of(row["meta"])
        return speakers

    def link_to(self, row: Score) -> str:
        """The address that opens the page's explorer at the worst clip of a row's condition and model."""
        names = {"condition": row["condition"], "model": row["model"], "task": row["task"] if self.tasks[1:] else None}
        return "#listen?" + urlencode(
            {key: name for key, name in names.items() if name}, errors="replace", quote_via=quote
        )

    def knows(self, condition: str) -> bool:
        """Whether a name is that of one of the run's conditions."""
        return condition in self._wording

    def wording(self, condition: str) -> Wording:
        """A condition in words."""
        title = capitalised(condition)
        return self._wording.get(condition) or Wording(title, f'in "{condition}"', title)

    def shared_title(self, conditions: Iterable[str], without: str = "") -> str:
        """What the titles of some conditions have in common, apart from the parts of the title ``without``."""
        first, *others = (self.wording(name).title.split(", ") for name in conditions)
        shared = (part for part in first if all(part in other for other in others))
        return capitalised(", ".join(part for part in shared if part.lower() not in without.lower().split(", ")))


@dataclasses.dataclass(frozen=True)
class TaskScores:
    """Every model's scores on one task."""

    study: Study
    sections: Sequence[Section]

    @property
    def name(self) -> str:
        return self.sections[0].task

    @property
    def metric(self) -> Metric:
        """The main metric."""
        return self.sections[0].main_metric

    @property
    def has_rivals(self) -> bool:
        return len(self.sections) > 1

    @property
    def is_search(self) -> bool:
        return all(section.is_search for section in self.sections)

    @property
    def is_summarised(self) -> bool:
        """Whether a published benchmark has its own table and findings for this task."""
        return is_summarised(self.sections[0])

    def titled(self, title: str) -> str:
        """A heading, which names the task if the run has several."""
        return f"{title} (task {self.name})" if self.study.tasks[1:] else title

    def by_condition(self) -> dict[str, list[Score]]:
        """The models' rows of the main metric, for each condition."""
        found: dict[str, list[Score]] = {}
        for row in (row for section in self.sections for row in section.main):
            found.setdefault(row["condition"], []).append(row)
        return found

    def overall(self, enhancer: str | None = None) -> list[OverallScore]:
        """The models' overall scores. A search has none, because each model meets other levels in it."""
        rows = (section.overall.get(enhancer) for section in self.sections if not self.is_search)
        return [row for row in rows if row and row["value"] is not None]

    @functools.cached_property
    def references(self) -> list[str]:
        """The conditions that others are set against and that have no baseline themselves: usually ``clean``."""
        rows = [row for section in self.sections for row in section.main]
        baselines = {row["baseline"] for row in rows}
        roots = (row["condition"] for row in rows if row["baseline"] is None)
        return [name for name in dict.fromkeys(roots) if name in baselines]

    def hardest_first(self) -> list[str]:
        """The scored conditions that have no enhancer and are no reference, by the models' mean capped score."""
        left_out, means = {POOLED, *self.references}, {}
        for name, rows in self.by_condition().items():
            harms = [harm(capped(row), self.metric) for row in rows if row["value"] is not None]
            if harms and name not in left_out and not rows[0]["enhancer"]:
                means[name] = statistics.fmean(harms)
        return sorted(means, key=lambda name: -means[name]) if self.metric.better else list(means)

    def by_baseline(self, rows: Iterable[Score]) -> dict[str, list[Score]]:
        """Rows by their baseline, in words. A reference's own row goes with those that are set against it."""
        groups: dict[str, list[Score]] = {}
        references = self.references
        for row in rows:
            baseline = row["baseline"] or next(iter(references), "")
            if row["enhancer"]:
                words = "the audio with no denoiser"
            elif baseline in references:
                words = "clean speech" if baseline == CLEAN else f'"{self.study.wording(baseline).title}"'
            else:
                words = "each condition's control" if baseline else ""
            groups.setdefault(words, []).append(row)
        return groups

    def enhancers(self) -> Mapping[str, str]:
        """Each enhancer in words, by its name."""
        rows = (row for section in self.sections for row in section.main)
        found = {row["enhancer"]: self.study.wording(row["condition"]).enhancer for row in rows if row["enhancer"]}
        is_distinct = len(set(found.values()) - {None}) == len(found)
        return {name: str(words) if is_distinct else name for name, words in found.items()}

    def row(self, model: str | None, condition: str | None, enhancer: str | None = None) -> Score | None:
        """A model's main row for a condition, or for that condition after an enhancer."""
        section = next(section for section in self.sections if section.model == model)
        if enhancer is None:
            return section.rows[section.metric].get(condition or "")
        return next((row for row in section.main if (row["baseline"], row["enhancer"]) == (condition, enhancer)), None)


def capped(row: Score) -> float:
    """A row's capped score if repetition loops notably inflate the plain one, and else the plain one."""
    value, least = row["value"] or 0, row.get("capped_value")
    return least if least and least < (1 - _INFLATED) * value else value


def is_inflated(row: Score) -> bool:
    """Whether a notable part of a score is errors beyond the length of their clips."""
    return capped(row) != (row["value"] or 0)


def harm(value: float | None, metric: Metric) -> float:
    """A value or a change, with the sign that makes more of it worse."""
    return (value or 0) * (1 if metric.better == "lower" else -1)
