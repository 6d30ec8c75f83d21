"""Rendering the clean speech with trial settings, and measuring it as the field recordings were measured."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsasim.core.clip import Clip
from rsasim.core.keys import Key
from rsasim.errors import ItemError, RsasimError
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.measures import Measures, measure
from rsasim.matching.noise import Noise
from rsasim.matching.settings import Fitted, Spread
from rsasim.matching.spectra import Floats, Mask, in_octaves, spectrogram
from rsasim.sounds.bank import NoiseBank
from rsasim.speech.silero import RATE


class Simulated(NamedTuple):
    """One rendered clip, with the measures that can be taken of any recording."""

    clip: Clip
    measures: Measures
    is_spoken: Mask

    @property
    def noise_power(self) -> Floats:
        """The true power of the noise in each octave."""
        return np.asarray(in_octaves(spectrogram(self.clip.stems["noise"])).mean(axis=0))


class Simulator:
    """Renders clean excerpts through the real pipeline.

    The pipeline would draw each clip's noise and settings at random. Here they are spread evenly instead, and the same
    for every trial, so that few clips are needed to tell two trials apart.
    """

    def __init__(self, clean: Sequence[Excerpt], scratch: Path, key: Key) -> None:
        self._clean, self._scratch, self._key = clean, scratch, key
        self._runs = 0

    def run(self, trials: Sequence[Fitted], noise: Noise, purpose: str) -> dict[int, Simulated]:
        """One clip for each of some settings, by their index. Runs with one purpose make the same random choices."""
        self._runs += 1
        banks = [NoiseBank.open(path) for path in noise.write(self._scratch / str(self._runs))]
        rng = (self._key / purpose).rng()
        places = (np.stack([rng.permutation(len(trials)) for _ in range(3)], axis=1) + 0.5) / len(trials)
        noises = rng.permutation(len(trials)) % len(banks)
        found: dict[int, Simulated] = {}
        for index, (trial, (of_snr, of_rt60, of_c50)) in enumerate(zip(trials, places.tolist(), strict=True)):
            drawn = dataclasses.replace(
                trial,
                snr_db=Spread(trial.snr_db.at(of_snr)),
                rt60_s=Spread(trial.rt60_s.at(of_rt60)),
                c50_db=Spread(trial.c50_db.at(of_c50)),
                # The field's dropouts were cut out before it was measured, and no measure depends on the level.
                line={effect: own for effect, own in trial.line.items() if effect not in ("packet_loss", "level")},
            )
            source = self._clean[index % len(self._clean)]
            dry = Clip(f"{purpose}-{index}", source.audio, RATE)
            try:
                clip = drawn.pipeline(banks[noises[index]])(dry, seed=self._key.seed(), backend="numpy")
            except ItemError as error:
                if len(found) < index / 2 - 2:
                    raise RsasimError(f"The clean speech cannot be rendered for this place: {error}.") from error
                continue
            found[index] = Simulated(clip, measure(clip.audio, source.is_spoken), source.is_spoken)
        return found
