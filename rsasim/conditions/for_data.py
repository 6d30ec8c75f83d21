"""Conditions as they are for one dataset."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from rsasim.conditions.condition import Condition
from rsasim.conditions.names import condition_name
from rsasim.core.stage import SourceData
from rsasim.datasets.dataset import Dataset
from rsasim.stages.speech.voice import with_voice


def with_data(conditions: Sequence[Condition], dataset: Dataset) -> list[Condition]:
    """The conditions with whatever their stages take from the dataset, such as its other speakers."""
    data = SourceData(dataset)
    return [dataclasses.replace(each, pipeline=each.pipeline.with_data(data)) for each in conditions]


def with_voices(conditions: Sequence[Condition], dataset: Dataset) -> list[Condition]:
    """The conditions for ``speak_text``. A clean condition that gains a voice is named after the voice."""
    data, listed = SourceData(dataset), []
    for condition in conditions:
        pipeline, name = with_voice(condition.pipeline, data), condition.name
        if pipeline and not condition.pipeline:
            name = condition_name(condition.params, pipeline)
        listed.append(dataclasses.replace(condition, name=name, pipeline=pipeline))
    return listed


def usual_limit(conditions: Sequence[Condition]) -> int | None:
    """How many items a run takes by default. It takes all, unless every condition makes its clips of several."""
    limits = [max((stage.usual_limit() or 0 for stage in each.pipeline.values()), default=0) for each in conditions]
    return max(limits) if all(limits) else None
