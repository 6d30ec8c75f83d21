"""The condition that each one is compared with: the clean audio, or the baseline that one of its stages declares."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rsasim.conditions.condition import CLEAN, Condition
from rsasim.conditions.names import condition_name, groups_for
from rsasim.core.config_groups import NONE, ConfigGroups
from rsasim.core.descriptions import declaring_kinds
from rsasim.core.pipeline import Pipeline
from rsasim.core.records import ConditionRecord, Params
from rsasim.core.stage import Baseline
from rsasim.io.json import json_digest
from rsasim.io.paths import normalize_filename
from rsasim.notices import notice


class StoredBaseline(NamedTuple):
    """What a stored condition is compared with. If the two differ only by an enhancer, ``enhancer`` is its name."""

    baseline: str | None
    enhancer: str | None


def with_baselines(conditions: Sequence[Condition], *, has_audio: bool) -> list[Condition]:
    """The conditions of a sweep: led by the clean audio, and each with its ``baseline``, which comes before it.

    An enhancer is also run on the clean speech. Text has no clean audio, so there the plain voice takes its place.
    """
    groups = groups_for(condition.pipeline for condition in conditions)
    blank = _without({key: None for condition in conditions for key in condition.params}, groups, groups)
    made: dict[str, Condition] = {}
    clean = clean_pipeline(conditions)

    def add(wanted: Condition) -> str:
        if wanted.name not in made:
            found = _baseline(wanted, blank, clean, groups, has_audio)
            baseline = None if found is None else add(existing(*found))
            made[wanted.name] = dataclasses.replace(wanted, baseline=wanted.baseline or baseline)
        return wanted.name

    def existing(params: Params, pipeline: Pipeline) -> Condition:
        if has_audio and pipeline == clean:
            return made.get(CLEAN) or Condition(CLEAN, clean, blank)
        return _found_or_named(params, pipeline, [*conditions, *made.values()], groups)

    if has_audio:
        add(
            next((each for each in conditions if each.name == CLEAN and each.pipeline == clean), existing(blank, clean))
        )
    for condition in conditions:
        is_named_by_rsasim = condition.name == condition_name(condition.params, condition.pipeline, groups)
        if (
            has_audio
            and clean
            and condition.pipeline == clean
            and is_named_by_rsasim
            and not condition.params.get("series")
        ):
            continue
        if has_audio or condition.pipeline.speaks:
            add(condition)
        elif condition.pipeline:
            notice(f"The data has no audio, and {condition.name} no voice, so that condition is left out.")
    for condition in conditions if has_audio else ():
        for slot in (slot for slot in condition.pipeline if condition.pipeline.kind_of(slot).is_enhancer):
            add(existing(*_only([slot], condition, blank, clean)))
    return list(made.values())


def clean_pipeline(conditions: Sequence[Condition]) -> Pipeline:
    """The stages of a sweep's clean audio. It has none, unless every condition has the same timing or session."""
    kept = [{slot: stage.for_clean_audio() for slot, stage in each.pipeline.items()} for each in conditions]
    return Pipeline(**{slot: stage for slot, stage in kept[0].items() if all(own.get(slot) == stage for own in kept)})


def with_corpus_baselines(conditions: Sequence[Condition]) -> list[Condition]:
    """The conditions of a corpus: those given, and the baselines that their stages want stored beside them."""
    listed, groups = list(conditions), groups_for(condition.pipeline for condition in conditions)
    for condition in conditions:
        for baseline in (found for found in _declared(condition.pipeline, True) if found.in_corpus):
            paired = _found_or_named(*_changed(condition, baseline, groups), listed, groups)
            listed += [] if paired in listed else [paired]
    return listed


def stored_baselines(conditions: Sequence[ConditionRecord]) -> dict[str, StoredBaseline]:
    """Each stored condition's baseline, by name. A corpus that was not made by a sweep names none itself."""
    stages = {condition["name"]: condition.get("stages") or {} for condition in conditions}
    found = {}
    for condition in conditions:
        name, baseline, own = condition["name"], condition.get("baseline"), stages[condition["name"]]
        kind = next((kind for kind in reversed(declaring_kinds(condition).values()) if kind.is_enhancer), None)
        raw = {slot: stage for slot, stage in own.items() if kind is None or slot != kind.slot}
        if baseline is None and kind is not None:
            baseline = next((other for other in stages if stages[other] == raw), None)
        if baseline is None and name != CLEAN and CLEAN in stages:
            baseline = CLEAN
        enhancer = None
        if kind is not None and stages.get(baseline or "") == raw:
            slot = str(kind.slot)
            enhancer = kind.enhancer_name(own[slot], [each[slot] for each in stages.values() if slot in each])
        found[name] = StoredBaseline(baseline, enhancer)
    return found


def _baseline(
    condition: Condition, blank: Params, clean: Pipeline, groups: ConfigGroups, has_audio: bool
) -> tuple[Params, Pipeline] | None:
    pipeline = condition.pipeline
    if declared := sorted(_declared(pipeline, has_audio), key=lambda baseline: baseline.is_fallback):
        return _changed(condition, declared[0], groups)
    kept = [slot for slot, stage in pipeline.items() if stage.for_clean_audio() is not None]
    if has_audio:
        own = _only(kept, condition, blank, clean)
        return None if condition.name == CLEAN else own if len(kept) < len(pipeline) else (blank, clean)
    speaker = next((slot for slot in pipeline if pipeline.kind_of(slot).makes_speech), None)
    return (
        None if speaker is None or len(pipeline) == 1 + len(kept) else _only([speaker, *kept], condition, blank, clean)
    )


def _declared(pipeline: Pipeline, has_audio: bool) -> Iterator[Baseline]:
    """The baselines that a pipeline's stages declare, with the latest stage's first."""
    found = (pipeline.kind_of(slot).baseline_in(pipeline, has_audio=has_audio) for slot in reversed(list(pipeline)))
    return (baseline for baseline in found if baseline is not None)


def _changed(condition: Condition, baseline: Baseline, groups: ConfigGroups) -> tuple[Params, Pipeline]:
    params = {key: baseline.params.get(key, value) for key, value in condition.params.items()}
    removed = [slot for slot, stage in baseline.stages.items() if stage is None]
    return _without(params, removed, groups), condition.pipeline.replace(**baseline.stages)


def _without(params: Params, removed: Collection[str], groups: ConfigGroups) -> Params:
    """Axis values as they are in a condition that lacks some stages."""
    slots = {group.slot for group in groups.values()}
    return {
        key: value if key.partition(".")[0] not in removed else NONE if key in slots else None
        for key, value in params.items()
    }


def _only(slots: Collection[str], condition: Condition, blank: Params, clean: Pipeline) -> tuple[Params, Pipeline]:
    """The clean audio with some of a condition's stages."""
    own = {key: value for key, value in condition.params.items() if key.partition(".")[0] in slots}
    return {**blank, **own}, clean.replace(**{slot: condition.pipeline[slot] for slot in slots})


def _found_or_named(params: Params, pipeline: Pipeline, known: Sequence[Condition], groups: ConfigGroups) -> Condition:
    """The known condition with a pipeline, or a new one under a name that none of them has."""
    if found := next((c for c in known if c.pipeline == pipeline and (pipeline or c.name == CLEAN)), None):
        return found
    name, taken = condition_name(params, pipeline, groups), {normalize_filename(each.name) for each in known}
    changing = [slot for slot, stage in pipeline.items() if stage.for_clean_audio() != stage]
    is_enhancer = len(changing) == 1 and pipeline.kind_of(*changing).is_enhancer
    while normalize_filename(name) in taken:
        name += f"-{json_digest(params)[:8]}" if is_enhancer else "-control"
    return Condition(name, pipeline, params)
