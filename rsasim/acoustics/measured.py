"""Recorded impulse responses."""

from __future__ import annotations

import contextlib
import itertools
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import NamedTuple, NotRequired

import numpy as np
from cachetools import LRUCache, cached
from typing_extensions import ReadOnly

from rsasim.acoustics import recorded_responses
from rsasim.acoustics.space import DIFFUSE, Place, Space, Spot
from rsasim.core.keys import Key
from rsasim.core.settings import drawn, setting, store
from rsasim.core.words import Words
from rsasim.dsp.audio import Audio
from rsasim.dsp.decay import after_direct, measure_rt60_s
from rsasim.errors import ConfigError, ItemError
from rsasim.io.audio_folders import AudioFolder
from rsasim.io.decoding import audio_duration_s, read_audio
from rsasim.io.paths import PathLike
from rsasim.notices import notice, pluralize

_CACHE_BYTES = 64 << 20
_LONGEST_S = 30.0
_MOST_TRIED = 80
_MOST_LATE_ENERGY = 0.3
_SAME_ROOM_RT60_RATIO = 1.25
_SAME_DECAY_RATIO = 1.02
_LEAST_LATE_ENERGY = 0.01


class MeasuredSpot(Spot):
    """A file of the folder. It is ``unpadded`` if the silence at its end is to be cut off."""

    id: str
    digest: str
    unpadded: NotRequired[bool]


class MeasuredPlace(Place):
    """The response that the talker gets."""

    talker: ReadOnly[MeasuredSpot]


class _Response(NamedTuple):
    samples: Audio
    lead: int
    rt60_s: float | None
    objection: str | None


def _checked_range(key: str, value: object) -> tuple[float, float]:
    within = drawn(key, value, 0, _LONGEST_S)
    if not isinstance(within, tuple):
        raise ConfigError(f"{key} is a range, such as [0.4,0.8], not {within:g}.")
    return within


@dataclass(frozen=True)
class Measured(Space[MeasuredPlace, MeasuredSpot]):
    """Real rooms, from a folder of their recorded impulse responses.

    Only the first channel of a response is used, and it is scaled to unit energy. A file that is named as a noise, or
    does not sound like a response, is passed over with a notice.

    The talker gets a response at random. The noise sources get other responses from the same room. Those are the files
    in the same folder whose reverberation time is within 25% of the talker's. Files with a similar name are preferred.
    If there are none, the sources share the talker's response. A diffuse source gets its response without the direct
    sound, and a walking source stands still.

    Attributes:
        path: The folder of impulse responses, or one such file.
        within_rt60_s: A range of reverberation times in seconds, such as ``[0.4,0.8]``. The talker gets only responses
            whose time lies in it. By default any response may be used.

    Example:
        >>> import rsasim as rs
        >>> import numpy as np, soundfile
        >>> time_s = np.arange(16000) / 16000
        >>> response = 0.1 * np.random.default_rng(0).standard_normal(16000) * 10 ** (-3 * time_s / 0.5)
        >>> response[0] = 0.9
        >>> soundfile.write("hall.wav", response, 16000)
        >>> scene = rs.Scene(k=0, space=rs.Measured("hall.wav"))
        >>> round(rs.Pipeline(scene=scene, mix=rs.Mix())(rs.load()[0]).measured["rt60_s"], 1)
        0.5
    """

    kind = "measured"
    wording = Words("measured room", "in a measured room")
    has_distances = False

    path: PathLike = setting(asset="responses", title="Responses")
    _: KW_ONLY
    within_rt60_s: tuple[float, float] | None = setting(None, check=_checked_range, title="Reverberation time (s)")
    _library: AudioFolder = field(init=False, repr=False)
    _ids: tuple[str, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        library = AudioFolder.open("space.path", self.path)
        store(self, path=library.path, _library=library, _ids=_without_noises(library))

    def plan(self, key: Key, sample_rate: int) -> MeasuredPlace:
        ids, within = self._ids, self.within_rt60_s
        for talker, rt60_s in self._usable(ids, key / "talker", sample_rate, len(ids) if within else _MOST_TRIED):
            if within is None or (rt60_s is not None and within[0] <= rt60_s <= within[1]):
                return {"kind": self.kind, "talker": talker}
        wanted = f" with an RT60 from {within[0]:g} to {within[1]:g} s" if within else ""
        raise ItemError(f"no file tried in {self.path} is a usable impulse response{wanted}")

    def place_sources(
        self, plan: MeasuredPlace, placements: Sequence[str], key: Key, sample_rate: int
    ) -> list[MeasuredSpot]:
        talker = plan["talker"]
        folder = talker["id"].rpartition("/")[0]
        others = [id for id in self._ids if id.rpartition("/")[0] == folder and id != talker["id"]]
        series = _series(talker["id"])
        others = [id for id in others if _series(id) == series] or others
        rt60_s = self._load(talker, sample_rate).rt60_s
        alike = (spot for spot, other_s in self._usable(others, key, sample_rate) if _similar(rt60_s, other_s))
        spots = list(itertools.islice(alike, len(placements))) or [talker]
        return [
            {**spot, "is_diffuse": True} if placement == DIFFUSE else spot
            for placement, spot in zip(placements, itertools.cycle(spots))
        ]

    def responses(self, plan: MeasuredPlace, spots: Sequence[MeasuredSpot], sample_rate: int) -> list[Audio]:
        loaded = ((self._load(spot, sample_rate), spot.get("is_diffuse")) for spot in spots)
        return [_late_part(found, sample_rate) if is_diffuse else found.samples for found, is_diffuse in loaded]

    def lead(self, plan: MeasuredPlace, sample_rate: int) -> int:
        return self._load(plan["talker"], sample_rate).lead

    def measure(self, plan: MeasuredPlace, response: Audio, sample_rate: int) -> float | None:
        loaded = self._load(plan["talker"], sample_rate)
        return loaded.rt60_s if response is loaded.samples else super().measure(plan, response, sample_rate)

    def describe(self) -> dict[str, object]:
        digest = self._library.set_digest(self._library.ids)
        within = {"within_rt60_s": self.within_rt60_s} if self.within_rt60_s else {}
        return {"kind": self.kind, "path": str(self.path), "digest": digest, **within}

    def _usable(
        self, ids: Sequence[str], key: Key, sample_rate: int, most: int = _MOST_TRIED
    ) -> Iterator[tuple[MeasuredSpot, float | None]]:
        for index in key.rng().permutation(len(ids))[:most]:
            try:
                spot = self._spot(ids[index], sample_rate)
            except ItemError as error:
                notice(f"An impulse response is passed over: {error}.")
            else:
                yield spot, self._load(spot, sample_rate).rt60_s

    def _spot(self, id: str, sample_rate: int) -> MeasuredSpot:
        """What a plan says of a file, provided that it is a response."""
        spot: MeasuredSpot = {"id": id, "digest": self._library.digest(id)}
        unpadded: MeasuredSpot = {**spot, "unpadded": True}
        response = self._load(unpadded, sample_rate)
        if response.objection:
            raise ItemError(f"{self._library.root / id} is some other sound, since {response.objection}")
        # The padding stays where it hides no noise floor, so that such a response sounds as it does in stored plans.
        with contextlib.suppress(ItemError):
            if _similar(response.rt60_s, self._load(spot, sample_rate).rt60_s, _SAME_DECAY_RATIO):
                return spot
        return unpadded

    def _load(self, spot: MeasuredSpot, sample_rate: int) -> _Response:
        path = self._library.locate(spot["id"], spot["digest"])
        return _prepare(path, spot["digest"], sample_rate, spot.get("unpadded", False))


def _without_noises(library: AudioFolder) -> tuple[str, ...]:
    """The files that may be responses. Collections such as OpenSLR 28 keep noises beside them, and name them so."""
    noises = set(filter(recorded_responses.is_named_as_noise, library.ids))
    if not 0 < len(noises) < len(library.ids):
        return library.ids
    notice(
        f"space.path={library.path} has {pluralize(len(noises), 'file')} named as noise, such as {min(noises)}. "
        "Only the others are used as impulse responses."
    )
    return tuple(id for id in library.ids if id not in noises)


def _late_part(response: _Response, sample_rate: int) -> Audio:
    """A response without its direct sound, at unit energy. One that is little else stays as it is."""
    late = after_direct(response.samples[response.lead :], sample_rate)
    energy = float(np.square(late).sum())
    return late / np.float32(energy**0.5) if energy > _LEAST_LATE_ENERGY else response.samples


def _series(id: str) -> str:
    """A file's name without the numbers that end it."""
    return re.sub(r"[\d\W_]*\.\w+$", "", id)


def _similar(first_s: float | None, second_s: float | None, ratio: float = _SAME_ROOM_RT60_RATIO) -> bool:
    if first_s is None or second_s is None:
        return first_s == second_s
    return max(first_s, second_s) <= ratio * min(first_s, second_s)


@cached(LRUCache(_CACHE_BYTES, getsizeof=lambda kept: kept.samples.nbytes + 1024), lock=threading.Lock())
def _prepare(path: Path, _digest: str, sample_rate: int, unpadded: bool) -> _Response:
    if (duration_s := audio_duration_s(path)) > _LONGEST_S:
        raise ItemError(f"{path} lasts {duration_s:.0f} s, and the limit for an impulse response is {_LONGEST_S:g} s")
    recorded, _ = read_audio(path, sample_rate, channels=[0])
    if not recorded.any():
        raise ItemError(f"{path} is digital silence")
    # The rise is kept: starting at the peak itself costs real responses up to 5 dB of treble.
    start, peak = recorded_responses.direct_sound(recorded, sample_rate)
    response = recorded[start:] / np.abs(recorded).max()
    objection = recorded_responses.unlike_a_response(response, sample_rate)
    if unpadded:
        response = recorded_responses.without_padding(response, sample_rate)
    response = recorded_responses.above_noise_floor(response, sample_rate)
    response = response / np.sqrt(np.square(response).sum())
    response.flags.writeable = False
    rt60_s = measure_rt60_s(response, sample_rate)
    if np.square(response[sample_rate if rt60_s else sample_rate // 4 :]).sum() > _MOST_LATE_ENERGY:
        raise ItemError(f"{path} does not die away like an impulse response")
    return _Response(response, peak - start, rt60_s, objection)
