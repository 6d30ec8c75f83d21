"""The plans of a scene and of its mix."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NotRequired, TypedDict

from rsasim.acoustics.space import Place, Spot
from rsasim.core.records import StepRecord
from rsasim.sounds.plan import SoundPlan

SCENE_RENDERER = "scene/2"
PHYSICAL = "physical"
"""The mode of a mix in which a scene's levels in dB SPL count."""
EQUAL, TYPICAL = "equal", "typical"
"""The values of ``scene.balance``."""
BURSTS = "bursts"
"""The stem with a scene's bursts, at their levels above other noise that has a power of 1."""


class PassBy(TypedDict):
    """Where and when a vehicle is nearest to the microphone, and its velocity along the x axis."""

    nearest_m: list[float]
    nearest_s: float
    velocity_m_s: float


class Drift(TypedDict):
    """The most by which a level drifts either way, and the seed of its course."""

    db: float
    seed: int


class Programme(TypedDict):
    """What a television adds to a voice: music, and the band and the resonance of its loudspeaker."""

    music: SoundPlan
    music_gain: float
    band_hz: list[float]
    resonance_hz: float


class SourceSetup(TypedDict):
    """A noise source's level for a physical mix, and where it is. With no space it has no spot."""

    db_spl: float | None
    speed_m_s: NotRequired[float]
    placement: str
    spot: Spot | None
    is_background: NotRequired[bool]
    speed_kmh: NotRequired[float]
    pass_by: NotRequired[PassBy]
    drift: NotRequired[Drift]
    programme: NotRequired[Programme]
    start_s: NotRequired[float]


class SourcePlan(SoundPlan, SourceSetup):
    """A noise source and its sound."""


class BurstPlan(SourcePlan):
    """A source that sounds once. Its start and length are in samples, and its level is above the other noise."""

    start: int
    length: int
    above_db: float


class ScenePlan(TypedDict):
    """What a scene drew for one clip. The background sources come after the others."""

    space: Place | None
    sources: list[SourcePlan]
    talker_db_spl: float
    tail_s: float
    dc_offset: NotRequired[float]
    balance: NotRequired[str]
    bursts: NotRequired[list[BurstPlan]]


class MixPlan(TypedDict):
    """The level that a mix drew for one clip. A physical mix has no ``snr_db``."""

    snr_db: float | None
    mode: str
    reference: str


def levels_count(mode: object, balance: object) -> bool:
    """Whether a mix weighs a scene's sources by their levels in dB SPL."""
    return mode == PHYSICAL or (mode == "total" and balance == TYPICAL)


def sounds_in(plan: ScenePlan) -> Iterator[SoundPlan]:
    """Every sound that a scene plays: its sources, a television's music, and its bursts."""
    yield from plan["sources"]
    yield from (source["programme"]["music"] for source in plan["sources"] if "programme" in source)
    yield from plan.get("bursts", ())


def scene_plan(steps: Iterable[StepRecord]) -> ScenePlan | None:
    """The plan of a manifest row's scene. It is None if the row has no scene, or a stage of the user's in its place."""
    return next((step["plan"] for step in steps if step["renderer"].startswith("scene/")), None)
