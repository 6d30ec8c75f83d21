"""One noise source: choosing its sound, and playing that sound for as long as a clip needs."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from rsasim.core.edit import faded
from rsasim.core.keys import Key
from rsasim.core.settings import draw
from rsasim.dsp.audio import Audio, peak
from rsasim.dsp.filters import high_pass
from rsasim.dsp.levels import Activity, frame_sums
from rsasim.errors import ItemError
from rsasim.io.decoding import audio_duration_s, read_audio
from rsasim.notices import notice
from rsasim.sounds.bank import NoiseBank
from rsasim.sounds.plan import SoundPlan
from rsasim.sounds.sound import Sound, synthesize, synthesizer_of, version_of

RECORDING_CACHE_BYTES = 256 << 20
_SYNTH_CACHE_BYTES = 64 << 20
_EXCERPT_S = 60
_SYNTH_LIMITS_S = (4, 60)
_POOLED_S = 12
_SEAM_S = 0.02
_TAKE_FADE_S = 0.5
_LOWEST_HZ = 20.0
_SETTLING_S = 0.3
_FRAME_S = 0.01
_OFFSETS_TRIED = 16
_RECORDINGS_TRIED = 200
_MOST_PROBES = 4000
_LONGEST_EVENT_S = 1.5
_SHORTEST_STEADY_S = 0.25
_EVENT_FADE_S = 0.002
_GAP_S = (0.5, 2.5)
_GAPS = 6


@dataclass(frozen=True, eq=False)
class _Loop:
    """A sound whose end runs smoothly into its start, with its energy in each frame of ``hop`` samples."""

    samples: Audio
    energy: Audio
    hop: int


def plan_sound(
    bank: NoiseBank | None,
    name: str,
    repeat: int,
    key: Key,
    speech: Activity,
    length: int,
    sample_rate: int,
    intensity: float,
    version: int | None = None,
    pool: int | None = None,
) -> SoundPlan:
    """Choose a sound of one class, and a starting point from which it is heard while the talker speaks.

    Args:
        repeat: How many earlier sources of the scene have this class. Each takes another recording while they last.
        length: The clip's length in samples.
        intensity: Of synthesized weather, or of a vehicle.
        version: Of the built-in sounds. By default it is the newest.
        pool: How many built-in sounds of the class all clips share. By default each clip has its own.
    """
    if bank is None or not (ids := bank.recordings_of(name)):
        needed_s = length // sample_rate + 2
        seconds = min(max(needed_s, _SYNTH_LIMITS_S[0]), _SYNTH_LIMITS_S[1])
        seed = (key / repeat).seed()
        if pool:
            seed, seconds, intensity = (key.seed() + repeat) % pool, _POOLED_S, round(intensity, 1)
        sound: SoundPlan = {"class": name, "origin": "synthesizer", "seed": seed, "duration_s": seconds}
        if pool:
            sound["is_pooled"] = True
        sound["takes"] = 1 if needed_s <= seconds else needed_s // seconds + 2
        if synthesizer_of(name).is_weather or synthesizer_of(name).follows:
            sound["intensity"] = intensity
        if (own_version := version_of([name], version)) > 1:
            sound["version"] = own_version
        return {**sound, "offset": _offset(_loop(bank, sound, sample_rate), speech, key / repeat / "offset")}
    failure = None
    for index in _shuffled(len(ids), key, repeat):
        try:
            for sound in _excerpts(bank, name, ids[index], key / repeat / "excerpt"):
                loop = _loop(bank, sound, sample_rate)
                if not loop.energy.any():
                    continue
                if _is_event(loop, sample_rate):
                    sound["gaps_s"] = [draw(_GAP_S, key / repeat / "gap" / gap) for gap in range(_GAPS)]
                    loop = _loop(bank, sound, sample_rate)
                return {**sound, "offset": _offset(loop, speech, key / repeat / "offset")}
            raise ItemError(f"{bank.library.root / ids[index]} is digital silence")
        except ItemError as error:
            notice(f"A noise recording is passed over: {error}.")
            failure = error
    raise ItemError(f"no usable recording of the class {name} was found: {failure}")


def play_sound(bank: NoiseBank | None, sound: SoundPlan, out: Audio, start: int, sample_rate: int) -> None:
    """Fill ``out`` with a planned sound from the clip's sample ``start`` on, which is negative for the past."""
    first = _loop(bank, sound, sample_rate).samples
    takes, size = sound.get("takes", 1), len(first)
    done = 0
    while done < len(out):
        take, at = divmod(sound["offset"] + start + done, size)
        samples = _loop(bank, sound, sample_rate, take % takes).samples if take % takes else first
        part = samples[at : at + len(out) - done]
        out[done : done + len(part)] = part
        if takes > 1 and at < (fade := round(_TAKE_FADE_S * sample_rate)):
            # A take is circular, so the start of the one before is what would have come next.
            angle = np.arange(at, min(fade, at + len(part)), dtype=np.float32) * np.float32(np.pi / 2 / fade)
            earlier = _loop(bank, sound, sample_rate, (take - 1) % takes).samples[at : at + len(angle)]
            out[done : done + len(angle)] = part[: len(angle)] * np.sin(angle) + earlier * np.cos(angle)
        done += len(part)


def _shuffled(count: int, key: Key, start: int) -> Iterator[int]:
    """Indices in a keyed order that visits each once, from its ``start``-th on, without listing a large class."""
    stride = 1 + (key / "stride").seed() % count
    while math.gcd(stride, count) != 1:
        stride += 1
    first = key.seed()
    return ((first + (start + tried) * stride) % count for tried in range(min(count, _RECORDINGS_TRIED)))


def _excerpts(bank: NoiseBank, name: str, id: str, key: Key) -> Iterator[SoundPlan]:
    """A recording whole, or its minutes in a random order, so that no file has to fit into memory."""
    digest = bank.library.digest(id)
    duration_s = _duration_s(bank.library.root / id, digest)
    count = int(duration_s // _EXCERPT_S)
    whole: SoundPlan = {"class": name, "origin": "recording", "id": id, "digest": digest, "excerpt_s": None}
    if count < 2:
        yield whole
        return
    for index in key.rng().permutation(count).tolist():
        end_s = math.ceil(duration_s) if index == count - 1 else (index + 1) * _EXCERPT_S
        yield {**whole, "excerpt_s": [index * _EXCERPT_S, end_s]}


@functools.lru_cache(maxsize=4096)
def _duration_s(path: Path, _digest: str) -> float:
    return audio_duration_s(path)


def _loop(bank: NoiseBank | None, sound: SoundPlan, sample_rate: int, take: int = 0) -> _Loop:
    if sound["origin"] == "synthesizer":
        kind, intensity, version = synthesizer_of(sound["class"]), sound.get("intensity", 0.5), sound.get("version", 1)
        make = _pooled if "is_pooled" in sound else _for_one_clip
        return make(kind, version, sound["seed"], sound["duration_s"], sample_rate, intensity, take)
    if bank is None:
        raise ItemError(f"the plan needs the recording {sound['id']}; name its folder with noise=")
    path = bank.library.locate(sound["id"], sound["digest"])
    if "gaps_s" in sound:
        return _recurring(path, sound["digest"], tuple(sound["gaps_s"]), sample_rate)
    return _recorded(path, sound["digest"], tuple(sound["excerpt_s"] or ()), sample_rate)


def _size(loop: _Loop) -> int:
    return loop.samples.nbytes + loop.energy.nbytes + 1024


def _synthesized(
    kind: type[Sound], version: int, seed: int, duration_s: int, sample_rate: int, intensity: float, take: int
) -> _Loop:
    length = duration_s * sample_rate
    sound = synthesize(kind.name, seed, length, sample_rate, intensity=intensity, take=take, version=version)
    return _audible(sound, sample_rate)


_for_one_clip = cached(LRUCache(_SYNTH_CACHE_BYTES, getsizeof=_size), lock=threading.Lock())(_synthesized)
_pooled = cached(LRUCache(RECORDING_CACHE_BYTES, getsizeof=_size), lock=threading.Lock())(_synthesized)


@cached(LRUCache(RECORDING_CACHE_BYTES, getsizeof=_size), lock=threading.Lock())
def _recorded(path: Path, _digest: str, excerpt_s: tuple[float, ...], sample_rate: int) -> _Loop:
    start_s, duration_s = (excerpt_s[0], excerpt_s[1] - excerpt_s[0]) if excerpt_s else (0, None)
    return _as_loop(read_audio(path, sample_rate, offset_s=start_s, duration_s=duration_s)[0], sample_rate)


def rattles(path: Path, sound: SoundPlan, sample_rate: int) -> bool:
    """Whether a stored plan loops a recording that a new plan would repeat with gaps."""
    if "gaps_s" in sound or _duration_s(path, sound["digest"]) > 2 * _LONGEST_EVENT_S:
        return False
    return _is_event(_recorded(path, sound["digest"], (), sample_rate), sample_rate)


def _is_event(loop: _Loop, sample_rate: int) -> bool:
    """Whether a recording is one short sound, such as a knock or a bark, which would rattle if it were looped."""
    duration_s = len(loop.samples) / sample_rate
    if not _SHORTEST_STEADY_S < duration_s < _LONGEST_EVENT_S:
        return duration_s <= _SHORTEST_STEADY_S
    levels = [part.mean() for part in np.array_split(loop.energy[:-1], 8)]
    return bool(max(levels) > 10 * min(levels))


@cached(LRUCache(_SYNTH_CACHE_BYTES, getsizeof=_size), lock=threading.Lock())
def _recurring(path: Path, _digest: str, gaps_s: tuple[float, ...], sample_rate: int) -> _Loop:
    """An event again and again, with each of the gaps after it in turn."""
    event = _normalised(read_audio(path, sample_rate)[0])
    fade = min(round(_EVENT_FADE_S * sample_rate), len(event) // 4)
    event = faded(event, fade, fade)
    return _audible(np.concatenate([np.pad(event, (0, round(gap_s * sample_rate))) for gap_s in gaps_s]), sample_rate)


def _normalised(audio: Audio) -> Audio:
    """A recording without its DC offset, with a peak of 1. A constant becomes silence."""
    top = peak(audio)
    audio = audio - np.float32(audio.mean(dtype=np.float64))
    audio *= 1 / peak(audio) if peak(audio) > 1e-6 * top else 0
    return audio


def _as_loop(audio: Audio, sample_rate: int) -> _Loop:
    audio = _normalised(audio)
    seam = min(round(_SEAM_S * sample_rate), len(audio) // 4)
    angle = np.linspace(0, np.pi / 2, seam, dtype=np.float32)
    samples = audio[: len(audio) - seam]
    samples[:seam] = samples[:seam] * np.sin(angle) + audio[len(audio) - seam :] * np.cos(angle)
    return _audible(samples, sample_rate)


def _audible(samples: Audio, sample_rate: int) -> _Loop:
    # Infrasound is most of some recordings' power. It would count in the SNR, and nobody hears it.
    settling = np.take(samples, np.arange(-round(_SETTLING_S * sample_rate), 0), mode="wrap")
    filtered = high_pass(np.concatenate([settling, samples]), _LOWEST_HZ, sample_rate, order=4)[len(settling) :]
    # The filter's dying tails would become denormal numbers, which are slow to compute with.
    samples = filtered.astype(np.float32)
    samples[np.abs(samples) <= 1e-8] = 0
    hop = round(_FRAME_S * sample_rate)
    return _Loop(samples, frame_sums(np.square(samples), hop), hop)


def _offset(loop: _Loop, speech: Activity, key: Key) -> int:
    """The sample of the loop that plays at the clip's sample 0.

    Many recordings are mostly silence. Of several random offsets this takes the first that puts a fair share of the
    sound under the speech itself, and not in its pauses.
    """
    spoken = speech.spoken
    probes = spoken[:: max(min(loop.hop // speech.hop, len(spoken) // 20), len(spoken) // _MOST_PROBES, 1)]
    rng = key.rng()
    offsets = rng.integers(len(loop.samples), size=_OFFSETS_TRIED)
    frames = probes % len(loop.samples) // loop.hop
    levels = np.concatenate([loop.energy] * 2).take(offsets[:, None] // loop.hop + frames).mean(axis=1)
    audible = levels > 0.05 * loop.energy.mean()
    if audible.any():
        return int(offsets[np.argmax(levels >= 0.5 * levels[audible].mean())])
    loudest = int(np.argmax(loop.energy)) * loop.hop
    return int((loudest - probes[len(probes) // 2]) % len(loop.samples))
