"""What the manifest says of a rendered scene."""

from __future__ import annotations

import functools
import math

from rsasim.core.clip import activity_of
from rsasim.core.records import SourceLabel
from rsasim.core.workspace import current_workspace
from rsasim.dsp.audio import Audio
from rsasim.stages.scene.plan import SourcePlan
from rsasim.stages.scene.renderer import SceneRenderer


def talker_path_labels(renderer: SceneRenderer, response: Audio | None) -> dict[str, float | None]:
    """The level of the dry speech, and the decay and the lead of the response that it went through."""
    space, rate = renderer.space, renderer.clip.sample_rate
    dry = {"dry_level_db": round(10 * math.log10(activity_of(renderer.clip).power), 4)}
    if space is None or response is None:
        return {"rt60_s": None, "rir_lead": None, **dry}
    measure = functools.partial(space.measure, renderer.place, response, rate)
    rt60_s = current_workspace().once(response, "rt60", measure)
    return {"rt60_s": rt60_s and round(rt60_s, 4), "rir_lead": space.lead(renderer.place, rate), **dry}


def source_label(source: SourcePlan, active_s: list[list[float]] | None) -> SourceLabel:
    """What the manifest says of a source."""
    spot = source["spot"] or {}
    if active_s and (start_s := source.get("start_s")):
        active_s = [[max(start, start_s), end] for start, end in active_s if end > start_s]
    return {
        "class": source["class"],
        # With no geometry, only being diffuse or passing has any effect.
        "placement": source["placement"] if spot.keys() & {"position_m", "is_diffuse"} or "pass_by" in source else None,
        "position_m": spot.get("position_m"),
        "end_m": spot.get("end_m"),
        "active_s": active_s,
    }
