"""The walk that renders clips through many pipelines while doing their common work once."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from rsasim.core.clip import INTACT, Clip, Step
from rsasim.core.keys import Key
from rsasim.core.policies import POLICY, Policy
from rsasim.core.records import StepRecord
from rsasim.core.registry import is_plugin
from rsasim.core.stage import Stage, own_slot
from rsasim.core.workspace import Workspace
from rsasim.dsp.backend import Backend
from rsasim.errors import ConfigError, ItemError
from rsasim.io.json import json_line, to_jsonable
from rsasim.notices import notice

if TYPE_CHECKING:
    from rsasim.core.pipeline import Pipeline


class _Item(NamedTuple):
    """A clip on its way through the stages, with its place in the batch."""

    place: int
    clip: Clip
    key: Key
    workspace: Workspace


class _Stop(NamedTuple):
    """A stage on a route."""

    slot: str
    stage: Stage
    is_after_microphone: bool


_Value = TypeVar("_Value")
_Route: TypeAlias = tuple[str, tuple[_Stop, ...]]
_Result: TypeAlias = tuple[int, str, Clip | ItemError]


def render_one(clip: Clip, pipeline: Pipeline, key: Key, backend: Backend) -> Clip:
    """Render one pipeline, raising its error if it has one."""
    ((_, result),) = render_all(clip, {"": pipeline}, key, backend)
    if isinstance(result, ItemError):
        raise ItemError(f"{clip.id}: {result}") from result
    return result


def render_all(
    clip: Clip, pipelines: Mapping[str, Pipeline], key: Key, backend: Backend
) -> Iterator[tuple[str, Clip | ItemError]]:
    """Render a clip through each pipeline, yielding its name with the result or the reason that there is none.

    The walk is depth first: pipelines that begin alike render that beginning once, and only one clip for each stage
    is alive at a time.
    """
    return ((name, result) for _, name, result in render_many([(clip, key)], pipelines, backend))


def render_many(
    clips: Sequence[tuple[Clip, Key]], pipelines: Mapping[str, Pipeline], backend: Backend
) -> Iterator[_Result]:
    """`render_all` for clips in step, so that a GPU gets their work together. Results have the clip's index."""
    draws = [{name: pipeline.draw(key) for name, pipeline in pipelines.items()} for _, key in clips]
    alike: dict[tuple[bool, str], list[_Item]] = collections.defaultdict(list)
    for place, (clip, key) in enumerate(clips):
        alike[clip.is_text_only, repr(draws[place])].append(_Item(place, clip, key, Workspace(backend, clip)))
    for (is_text, _), items in alike.items():
        own = draws[items[0].place]
        drawn = {name: pipeline.as_drawn(own[name]) for name, pipeline in pipelines.items()}
        for name in [name for name in drawn if is_text and not drawn[name].speaks]:
            unspoken = ItemError("it has text and no audio; add voice=piper or voice=kokoro")
            yield from ((item.place, name, unspoken) for item in items)
            del drawn[name]
        routes = [(name, tuple(_stop(pipeline, slot) for slot in pipeline)) for name, pipeline in drawn.items()]
        for place, name, result in _walk(items, routes):
            if own[name] and isinstance(result, Clip):
                result = _with_draw(result, len(clips[place][0].history), pipelines[name], own[name])
            yield place, name, result
            del result


def render_steps(clip: Clip, pipeline: Pipeline, steps: Sequence[StepRecord], workspace: Workspace) -> Clip:
    """Carry out recorded plans again, drawing nothing."""
    try:
        outcomes: dict[str, int] = next((step["plan"] for step in steps if step["name"] == POLICY), {})
        drawn, earlier = pipeline.as_drawn(outcomes), len(clip.history)
        for step in steps:
            if step["name"] != POLICY:
                clip = _apply(clip, _stop(drawn, step["name"]), workspace, step["plan"])
        return _with_draw(clip, earlier, pipeline, outcomes) if outcomes else clip
    except ItemError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise ItemError(f"a recorded plan is damaged ({error!r})") from error


def _stop(pipeline: Pipeline, slot: str) -> _Stop:
    return _Stop(slot, pipeline[slot], pipeline.is_after_microphone(slot))


def _with_draw(clip: Clip, earlier: int, pipeline: Pipeline, outcomes: dict[str, int]) -> Clip:
    """A finished clip with the policies' step, ahead of the stages' steps. Added last, it keeps no work apart."""
    names = {f"{slot}_choice": cast(Policy, pipeline[slot]).name_of(index) for slot, index in outcomes.items()}
    step = Step(POLICY, Policy.renderer, outcomes, to_jsonable(names))
    return dataclasses.replace(clip, history=(*clip.history[:earlier], step, *clip.history[earlier:]))


def _walk(items: list[_Item], routes: list[_Route]) -> Iterator[_Result]:
    yield from ((item.place, name, item.clip) for name, stops in routes if not stops for item in items)
    waiting = [route for route in routes if route[1]]
    while waiting and items:
        head = waiting[0][1][0]
        branch = [(name, stops[1:]) for name, stops in waiting if stops[0] == head]
        taken = {name for name, _ in branch}
        waiting = [route for route in waiting if route[0] not in taken]
        rendered, errors = _apply_to_all(items, head)
        if not waiting:
            # No other branch starts here, and an hour of audio is 230 MB.
            items.clear()
        yield from ((place, name, error) for place, error in errors.items() for name, _ in branch)
        yield from _walk(rendered, branch)
        del rendered


def _apply_to_all(items: list[_Item], stop: _Stop) -> tuple[list[_Item], dict[int, ItemError]]:
    """The items that come through a stage, and the reasons of those that do not."""
    planned, rendered, errors = [], [], {}
    for item in items:
        try:
            with _named(stop.slot), item.workspace.entered():
                # Through JSON even when it is fresh, so that every run renders exactly what a replay would read.
                plan = _as_json(stop, "plan", stop.stage.plan(item.clip, item.key / stop.slot))
                planned.append((item, json.loads(json_line(plan))))
        except ItemError as error:
            errors[item.place] = error
    if len(planned) > 1:
        stop.stage.prepare_batch([(item.clip, plan, item.workspace) for item, plan in planned])
    for item, plan in planned:
        try:
            rendered.append(item._replace(clip=_apply(item.clip, stop, item.workspace, plan)))
        except ItemError as error:
            errors[item.place] = error
    return rendered, errors


@contextlib.contextmanager
def _named(slot: str) -> Iterator[None]:
    try:
        yield
    except ItemError as error:
        raise ItemError(f"{slot}: {error}") from error


def _apply(clip: Clip, stop: _Stop, workspace: Workspace, plan: dict[str, object]) -> Clip:
    with _named(stop.slot), workspace.entered():
        result, measured = _rendered(clip, stop, plan)
        intact = clip.stems.get(INTACT)
        if intact is not None and result.stems.get(INTACT) is intact and result.audio is not clip.audio:
            result = _with_intact_rendered(clip, result, stop, plan)
    # What such a stage was given stays as the stem that its result is measured against.
    is_comparable = stop.is_after_microphone and len(result.audio) == len(clip.audio)
    stems = {"speech": clip.audio, **result.stems} if is_comparable else result.stems
    step = Step(stop.slot, stop.stage.renderer, plan, to_jsonable(measured))
    return dataclasses.replace(result, stems=stems, history=(*clip.history, step))


def _rendered(clip: Clip, stop: _Stop, plan: dict[str, object]) -> tuple[Clip, Mapping[str, object]]:
    returned: object = stop.stage.render(clip, plan)
    if not isinstance(returned, (tuple, list)) or len(returned) != 2 or not isinstance(returned[0], Clip):
        raise ConfigError(
            f"{type(stop.stage).__name__}.render must return a clip and a dict of what it measured, "
            "as in: return dataclasses.replace(clip, audio=audio), {}"
        )
    result, measured = returned
    has_old_times = len(result.audio) != len(clip.audio) and clip.words and result.words == clip.words
    if has_old_times and _is_plugin(stop.stage):
        notice(f"{stop.slot} changes the length and not the word times. If it moves the speech, move clip.spans too.")
    return result, _as_json(stop, "measurements", {} if measured is None else measured)


def _with_intact_rendered(clip: Clip, result: Clip, stop: _Stop, plan: dict[str, object]) -> Clip:
    """A mix sets its noise against the speech with no word silenced, so that must go through the stage too."""
    if stop.stage.hides_words or stop.is_after_microphone:
        return result
    intact = _rendered(dataclasses.replace(clip, audio=clip.stems[INTACT]), stop, plan)[0].audio
    return dataclasses.replace(result, stems={**result.stems, INTACT: intact})


def _is_plugin(stage: Stage) -> bool:
    """A stage with no slot of its own is held to the looser rules under which such stages were written."""
    return is_plugin(type(stage)) and own_slot(type(stage)) is not None


def _as_json(stop: _Stop, what: str, value: _Value) -> _Value:
    """Refuse what a plug-in gives if it would be stored as something else. Text would stand for any object."""

    def encoded(part: object) -> object:
        if not isinstance(part, (np.ndarray, np.generic, PurePath, Mapping)):
            raise TypeError(f"it holds a {type(part).__name__}")
        return to_jsonable(part)

    if _is_plugin(stop.stage):
        try:
            json.dumps(value, default=encoded, allow_nan=what != "plan")
        except (TypeError, ValueError) as error:
            raise ConfigError(
                f"The {what} of {type(stop.stage).__name__} cannot be stored as JSON: {error}. "
                "Use numbers, text, lists and dicts. For a generator, store key.seed()."
            ) from error
    return value
