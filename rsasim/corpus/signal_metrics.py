"""Signal metrics: a stored clip against the speech in it, as that reached the microphone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from rsasim.core.clip import Clip
from rsasim.core.metric import Metric
from rsasim.core.pipeline import Pipeline
from rsasim.core.records import (
    Measurements,
    Row,
)
from rsasim.core.settings import choice
from rsasim.corpus.store.rows import within_full_scale
from rsasim.dsp.audio import Audio, resample
from rsasim.dsp.intelligibility import stoi
from rsasim.dsp.levels import ratio_db
from rsasim.dsp.mixing import power
from rsasim.errors import ConfigError
from rsasim.io.decoding import read_audio
from rsasim.io.downloads import optional_library
from rsasim.stages.microphone import Microphone

_SI_SDR = (
    "SI-SDR, the scale-invariant signal-to-distortion ratio, says by how many decibels the speech is louder than "
    "everything else in the clip. Higher is cleaner."
)
_STOI = "STOI, short-time objective intelligibility, predicts how well a person would understand a clip, from 0 to 1."
_LEVEL = "The level change says by how many decibels a clip is louder than the speech in it."
_DNSMOS = "{} predicts how listeners would rate {}, from 1 (bad) to 5 (excellent)."
_DECLARED = {
    "si_sdr": [Metric("si_sdr_db", title="SI-SDR", unit="dB", meaning=_SI_SDR)],
    "stoi": [Metric("stoi", title="STOI", unit="", decimals=3, meaning=_STOI)],
    "level_change": [Metric("level_change_db", title="level change", unit="dB", better=None, meaning=_LEVEL)],
    "dnsmos": [
        Metric(name, title=title, unit="", decimals=2, meaning=_DNSMOS.format(title, rated))
        for name, title, rated in [
            ("dnsmos_ovrl", "DNSMOS", "a clip's quality"),
            ("dnsmos_sig", "DNSMOS speech", "the quality of the speech"),
            ("dnsmos_bak", "DNSMOS noise", "the quietness of the background"),
        ]
    ],
}
FIELDS = {name: tuple(metric.name for metric in metrics) for name, metrics in _DECLARED.items()}
"""What each choice of ``signal_metrics=`` adds to a row's ``measured``."""

SIGNAL_METRICS = {metric.name: metric for metrics in _DECLARED.values() for metric in metrics}
FOR_SWEEPS = ("si_sdr", "stoi", "level_change")
_BLOCK = 1 << 20
_FLOOR_DB = -60.0
_DNSMOS_RATE = 16000


def checked_metrics(names: object) -> tuple[str, ...]:
    """Known metrics whose libraries are at hand, in their usual order. ``all`` and ``none`` are taken too."""
    listed = [names] if isinstance(names, str) else names
    if not isinstance(listed, Sequence):
        raise ConfigError(f"signal_metrics must be a list, such as [si_sdr,stoi], not {names!r}.")
    chosen = {choice("signal_metrics", name, [*FIELDS, "all", "none"]) for name in listed}
    if chosen & {"dnsmos", "all"}:
        optional_library("speechmos.dnsmos", "dnsmos", "DNSMOS")
    return tuple(name for name in FIELDS if chosen & {name, "all"})


def metrics_in(row: Row) -> list[str]:
    """The metrics that a manifest row has."""
    return [name for name, fields in FIELDS.items() if fields[0] in row["measured"]]


def lacks_metrics(row: Row, names: Sequence[str]) -> bool:
    """Whether any of the metrics has yet to be measured on a row."""
    return not set(names) <= set(metrics_in(row))


def with_metrics(folder: Path, row: Row, clip: Clip, pipeline: Pipeline, names: Sequence[str]) -> Row:
    """A row with the metrics that it lacks, measured on its file. One that does not apply is null."""
    if not lacks_metrics(row, names):
        return row
    heard, rate = read_audio(folder / row["audio_filepath"])
    clip = within_full_scale(clip)[0]
    speech = clip.stems.get("speech", clip.audio)
    is_own_stem = np.array_equal(speech, clip.audio)
    # Otherwise the rounding to 16 bits would be all that is measured.
    speech = heard if is_own_stem else speech
    # Speech that a stage, a room or a microphone has changed is its own stem, and would get perfect scores.
    slots = pipeline.as_rendered(clip)
    is_changed = is_own_stem and (Microphone.slot in slots or not all(map(pipeline.is_after_microphone, slots)))
    is_comparable = len(speech) == len(heard) and speech.any() and not is_changed
    meters: dict[str, Callable[[], Sequence[float | None]]] = {
        "si_sdr": lambda: [si_sdr_db(heard, speech) if is_comparable else None],
        "stoi": lambda: [stoi(heard, speech, rate) if is_comparable else None],
        "level_change": lambda: [_floored(float(power(heard)), float(power(speech))) if is_comparable else None],
        "dnsmos": lambda: _dnsmos(heard, rate),
    }
    measured: dict[str, object] = dict(row["measured"])
    for name in (name for name in names if name not in metrics_in(row)):
        values = (value and round(value, 4 if name == "stoi" else 2) + 0.0 for value in meters[name]())
        measured.update(zip(FIELDS[name], values, strict=True))
    return {**row, "measured": cast(Measurements, measured)}


def si_sdr_db(heard: Audio, speech: Audio) -> float | None:
    """The scale-invariant signal-to-distortion ratio (Le Roux et al., 2019). None where it would be infinite."""
    heard_mean, speech_mean = (np.float32(signal.mean(dtype=np.float64)) for signal in (heard, speech))

    def total(term: Callable[[Audio, Audio], Audio]) -> float:
        """In blocks, so that a long clip is not copied."""
        blocks = (slice(start, start + _BLOCK) for start in range(0, len(heard), _BLOCK))
        return sum(float(term(heard[at] - heard_mean, speech[at] - speech_mean).sum(dtype=np.float64)) for at in blocks)

    own, shared = total(lambda _, clean: clean * clean), total(np.multiply)
    scale = np.float32(shared / own if own else 0)
    return _floored(float(scale) ** 2 * own, total(lambda noisy, clean: np.square(noisy - scale * clean)))


def _floored(numerator: float, denominator: float) -> float | None:
    """A ratio in which erased audio is the worst case, and does not drop out of the means."""
    level_db = ratio_db(numerator, denominator)
    return _FLOOR_DB if not numerator else level_db and max(level_db, _FLOOR_DB)


def _dnsmos(heard: Audio, sample_rate: int) -> list[float]:
    audio = np.clip(resample(np.pad(heard, (0, max(64 - len(heard), 0))), sample_rate, _DNSMOS_RATE), -1, 1)
    scores = optional_library("speechmos.dnsmos", "dnsmos", "DNSMOS").run(audio, _DNSMOS_RATE)
    return [float(scores[f"{name}_mos"]) for name in ("ovrl", "sig", "bak")]
