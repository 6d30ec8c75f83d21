"""What users of other tools would write for the same work. None of it meters, takes digests or writes a manifest."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile


@functools.cache
def recording(path: Path) -> np.ndarray:
    return soundfile.read(path, dtype="float32")[0]


def classrooms(rows: Sequence[dict], paths: Mapping[str, Path], noise: Path, out: Path, *, rays: bool) -> None:
    """pyroomacoustics, in the rooms and with the positions and recordings of rsasim's manifest.

    With rays the image sources go to order 3, and without them to the order that `inverse_sabine` asks for.
    """
    pra.constants.set("num_threads", 1)
    for row in rows:
        speech, rate = soundfile.read(paths[row["source_id"]], dtype="float32")
        plan = row["steps"][0]["plan"]
        space = plan["space"]
        absorption, order = pra.inverse_sabine(space["rt60_s"], space["size_m"])
        engine = {"max_order": 3, "ray_tracing": True} if rays else {"max_order": order}
        room = pra.ShoeBox(space["size_m"], fs=rate, materials=pra.Material(absorption), **engine)
        room.add_microphone(space["microphone_m"])
        room.add_source(space["talker"]["position_m"], signal=speech)
        for source in plan["sources"]:
            signal = np.resize(np.roll(recording(noise / source["id"]), -source["offset"]), len(speech))
            room.add_source(source["spot"]["position_m"], signal=signal)
        heard = room.simulate(return_premix=True)[:, 0, : len(speech)]
        summed = heard[1:].sum(axis=0)
        mixture = heard[0] + summed * heard[0].std() / summed.std() * 10 ** (-5 / 20)
        soundfile.write(out / f"{row['source_id']}.flac", mixture / max(1, np.abs(mixture).max()), rate)


def dry_scenes(scenes: Iterable[Sequence[Sequence[Path]]]):
    """audiomentations: clean speech, and each scene's first one to four classes, each added at 0 dB.

    It reads a noise file for every source, where rsasim keeps those that it has decoded.
    """
    from audiomentations import AddBackgroundNoise, Compose

    chains = [Compose([])]
    for classes in scenes:
        sources = [AddBackgroundNoise(list(files), min_snr_db=0, max_snr_db=0, p=1) for files in classes]
        chains += [Compose(sources[:k]) for k in range(1, len(sources) + 1)]

    def run(paths: Mapping[str, Path], out: Path) -> None:
        for id, path in paths.items():
            speech, rate = soundfile.read(path, dtype="float32")
            for index, chain in enumerate(chains):
                with warnings.catch_warnings(action="ignore"):
                    mixture = chain(speech, rate)
                soundfile.write(out / f"{id}-{index}.flac", mixture / max(1, np.abs(mixture).max()), rate)

    return run


def floor(paths: Mapping[str, Path], out: Path, copies: int = 1) -> None:
    """Decoding each clip once, and encoding it for each condition."""
    for id, path in paths.items():
        audio, rate = soundfile.read(path, dtype="int16")
        for index in range(copies):
            soundfile.write(out / f"{id}-{index}.flac", audio, rate)


def greedy_loop(name: str, files: Iterable[Path], device: str = "cpu") -> list[str]:
    """Whisper through transformers, one clip at a time."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    processor = transformers.WhisperProcessor.from_pretrained(name)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name, dtype="float32").to(device).eval()
    texts = []
    for file in files:
        audio, rate = soundfile.read(file, dtype="float32")
        features = processor(audio, sampling_rate=rate, return_tensors="pt").input_features.to(device)
        with torch.inference_mode():
            tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=224)
        texts.append(processor.batch_decode(tokens, skip_special_tokens=True)[0].strip())
    return texts


class Augmented:
    """audiomentations in a dataset for training: a stored response, and then a noise at an SNR from 0 to 20 dB."""

    def __init__(self, files: Sequence[Path], responses: Path, noise: Path) -> None:
        from audiomentations import AddBackgroundNoise, ApplyImpulseResponse, Compose

        self._files = files
        steps = [ApplyImpulseResponse(responses, p=1), AddBackgroundNoise(noise, min_snr_db=0, max_snr_db=20, p=1)]
        self._chain = Compose(steps)

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: int) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            return self._chain(*soundfile.read(self._files[index], dtype="float32"))
