"""The session stage: many utterances joined into one long recording."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

import numpy as np

from rsasim.core import edit
from rsasim.core.clip import Clip, activity_of
from rsasim.core.keys import Key
from rsasim.core.pipeline import Pipeline
from rsasim.core.records import Turn
from rsasim.core.settings import Drawn, Settings, draw, setting
from rsasim.core.stage import SourceData, Stage
from rsasim.core.words import Words, value_words
from rsasim.datasets.columns import speaker_of
from rsasim.datasets.dataset import Dataset, items_of, sample
from rsasim.datasets.memory import as_dataset
from rsasim.dsp.audio import DEFAULT_RATE
from rsasim.errors import ConfigError, ItemError
from rsasim.notices import notice
from rsasim.stages.donors import Donors
from rsasim.stages.timeline.speech_times import Stretches, in_seconds, speech_in

_LEVEL_DBFS = -26.0
_MARGIN_S = 0.1
_ITEMS_TIMED = 24
_MOST_FAILURES = 60


class SessionPart(TypedDict):
    """An utterance. ``speech`` counts its own samples, and its first speech lies at the session's sample ``at``."""

    id: str
    digest: str
    speech: Stretches
    at: int


class SessionPlan(TypedDict):
    """The utterances of a session of ``length`` samples."""

    length: int
    parts: list[SessionPart]


@dataclasses.dataclass(frozen=True, eq=False)
class _Utterances:
    """A dataset's utterances, in the order in which ``limit`` takes them."""

    donors: Donors

    @classmethod
    def of(cls, dataset: Dataset) -> _Utterances:
        return cls(Donors(None, as_dataset(dataset)))

    @functools.cached_property
    def order(self) -> list[str]:
        return sorted(self.donors.dataset.ids, key=lambda id: Key(id).seed())

    @functools.cached_property
    def usual_s(self) -> float:
        """About how long an utterance speaks."""
        lengths_s = []
        for item in items_of(sample(self.donors.dataset, _ITEMS_TIMED)):
            with contextlib.suppress(ItemError):
                if speech := speech_in(item.load(DEFAULT_RATE)):
                    lengths_s.append((speech[-1][1] - speech[0][0]) / DEFAULT_RATE)
        return float(np.mean(lengths_s or [1.0]))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Session(Stage[SessionPlan]):
    """Join utterances into long recordings, with gaps between them. A scene then runs through the whole of each.

    A session is named after its first utterance, and takes the others from the rest of the dataset. By default a run
    makes as many sessions as the dataset fills, and ``limit`` sets another number. If a session needs more speech than
    there is, utterances are used again. Each utterance is one turn, at an active level of -26 dBFS. The label ``turns``
    gives its times, its speaker and its text. In a sweep, the baseline is made of the same sessions.

    Attributes:
        minutes: The length of each session.
        gap_s: The time from the end of one utterance's speech to the start of the next, in seconds. Each gap draws its
            own length from a range.

    Example:
        >>> import rsasim as rs
        >>> session = rs.wrap(rs.load(), rs.Pipeline(session=rs.Session(minutes=0.5)))[0]
        >>> session.duration_s, len(session.measured["turns"])
        (30.0, 5)
    """

    renderer = "session/1"
    slot = "session"
    run_order = 50

    minutes: float = setting(5.0, limits=(0.1, 240), title="Session length (minutes)")
    gap_s: Drawn = setting((1.0, 3.0), limits=(2 * _MARGIN_S, 600), ranged=True, title="Gap between turns (s)")
    _utterances: _Utterances | None = dataclasses.field(default=None, repr=False)

    @property
    def label(self) -> None:
        return None

    @classmethod
    def wording(cls, settings: Settings) -> Words:
        name = f"sessions of {value_words(settings.get('minutes'))} min"
        return Words(name, f"in {name}", {"minutes": None})

    def describe(self) -> dict[str, object]:
        digests = {"digests": self._utterances.donors.describe()} if self._utterances else {}
        return {"minutes": self.minutes, "gap_s": self.gap_s, **digests}

    def for_clean_audio(self) -> Stage:
        return self

    def bind(self, pipeline: Pipeline) -> Stage:
        later = itertools.takewhile(lambda slot: slot not in ("timing", "scene"), list(pipeline)[1:])
        if moving := [slot for slot in later if not pipeline.is_after_microphone(slot)]:
            raise ConfigError(
                f"{moving[0]} works on one utterance, and not on a session. Generate a corpus with it first, and give "
                "that as data= to the session."
            )
        return self

    def with_data(self, data: SourceData) -> Stage:
        return dataclasses.replace(self, _utterances=data.shared(_Utterances.of))

    def usual_limit(self) -> int:
        turn_s = self._pool.usual_s + float(np.mean(self.gap_s))
        return max(1, min(round(len(self._pool.order) * turn_s / 60 / self.minutes), len(self._pool.order)))

    def plan(self, clip: Clip, key: Key) -> SessionPlan:
        rate, parts = clip.sample_rate, []
        length, end, failures = round(60 * self.minutes * rate), 0, 0
        margin = round(_MARGIN_S * rate)
        for index, id in enumerate(self._in_turn(clip.id)):
            try:
                utterance, digest = self._pool.donors.clip(id, rate)
                if not (speech := speech_in(utterance)):
                    raise ItemError("no speech was found in it")
            except ItemError as error:
                notice(f"The utterance {id} is left out of the sessions: {error}.")
                if (failures := failures + 1) == _MOST_FAILURES:
                    raise ItemError(f"no usable speech was found for its session: {error}") from error
                continue
            at, failures = end + round(draw(self.gap_s, key / "gap" / index) * rate), 0
            end = at + speech[-1][1] - speech[0][0]
            # The last turn needs a gap after it too, in which it can be ended.
            if end + max(round(np.mean(self.gap_s) * rate), margin) > length:
                break
            parts.append(SessionPart(id=id, digest=digest, speech=speech, at=at))
        if not parts:
            raise ItemError(f"it does not fit into a session of {self.minutes:g} minutes with its gaps")
        if len({part["id"] for part in parts}) < len(parts):
            notice("The dataset has less speech than a session needs, so some utterances are heard more than once.")
        return {"length": length, "parts": parts}

    def render(self, clip: Clip, plan: SessionPlan) -> tuple[Clip, Mapping[str, object]]:
        rate, margin = clip.sample_rate, round(_MARGIN_S * clip.sample_rate)
        speech: Stretches = []
        turns: list[Turn] = []

        def placed() -> Iterator[tuple[int, Clip]]:
            for part in plan["parts"]:
                utterance, digest = self._pool.donors.clip(part["id"], rate)
                if digest != part["digest"]:
                    raise ItemError(f"the utterance {part['id']} has changed since the plan was made")
                first, last, shift = part["speech"][0][0], part["speech"][-1][1], part["at"] - part["speech"][0][0]
                speech.extend([start + shift, end + shift] for start, end in part["speech"])
                ((start_s, end_s),) = in_seconds([[first + shift, last + shift]], rate)
                speaker = speaker_of(utterance.meta)
                turns.append(
                    {"start": start_s, "end": end_s, "id": part["id"], "speaker": speaker, "text": utterance.text}
                )
                gain = np.float32(10 ** (_LEVEL_DBFS / 20) / activity_of(utterance).power ** 0.5)
                start, levelled = max(first - margin, 0), dataclasses.replace(utterance, audio=utterance.audio * gain)
                yield start + shift, edit.trimmed(levelled, start, min(last + margin, len(utterance.audio)))

        joined = edit.join(clip, placed(), plan["length"])
        return joined, {"speech_s": in_seconds(speech, rate), "turns": turns}

    @property
    def _pool(self) -> _Utterances:
        if self._utterances is None:
            raise ConfigError("A session needs a whole dataset. Use rsasim.wrap, generate or sweep, and not one clip.")
        return self._utterances

    def _in_turn(self, first: str) -> Iterator[str]:
        """Every utterance, without end. The usual sessions each begin with their own share, so they do not overlap."""
        order: Sequence[str] = self._pool.order
        stride, rank = self.usual_limit(), order.index(first)
        shares = (order[(rank + step) % stride :: stride] for step in range(stride))
        every = list(itertools.chain(*shares))
        return itertools.islice(itertools.cycle(every), every.index(first), None)
