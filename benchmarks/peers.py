"""What users of other tools would write for the same work. None of it meters, takes digests or writes a manifest."""

from __future__ import annotations

import functools
import math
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
        signals, points, rate, space = _scene(row, paths, noise)
        absorption, order = pra.inverse_sabine(space["rt60_s"], space["size_m"])
        engine = {"max_order": 3, "ray_tracing": True} if rays else {"max_order": order}
        room = pra.ShoeBox(space["size_m"], fs=rate, materials=pra.Material(absorption), **engine)
        room.add_microphone(space["microphone_m"])
        for point, signal in zip(points, signals, strict=True):
            room.add_source(point, signal=signal)
        _write_mixed(room.simulate(return_premix=True)[:, 0, : len(signals[0])], rate, out / f"{row['source_id']}.flac")


def torchrir_classrooms(rows: Sequence[dict], paths: Mapping[str, Path], noise: Path, out: Path) -> None:
    """torchrir in the same rooms, with rsasim's method: image sources to order 3, and then a diffuse tail."""
    import torch
    import torchrir
    from torchrir.config import SimulationConfig
    from torchrir.signal import fft_convolve
    from torchrir.sim import simulate

    for row in rows:
        signals, points, rate, space = _scene(row, paths, noise)
        scene = torchrir.StaticScene(
            room=torchrir.Room.shoebox(space["size_m"], fs=rate, t60=space["rt60_s"]),
            sources=torchrir.Source.from_positions(points),
            mics=torchrir.MicrophoneArray.from_positions([space["microphone_m"]]),
        )
        # The tail takes its level from the images just before it, so it starts when the last direct sound has come.
        tail_s = max(math.dist(point, space["microphone_m"]) for point in points) / 343 + 0.008
        config = SimulationConfig(max_order=3, tmax=space["rt60_s"], tdiff=tail_s, seed=0)
        responses = simulate(scene, config).rirs[:, 0]
        pairs = zip(map(torch.from_numpy, signals), responses, strict=True)
        heard = np.stack([fft_convolve(signal, response)[: len(signal)].numpy() for signal, response in pairs])
        _write_mixed(heard, rate, out / f"{row['source_id']}.flac")


def _scene(row: dict, paths: Mapping[str, Path], noise: Path):
    """A row's signals and their positions, with the talker's first, and its sample rate and room."""
    speech, rate = soundfile.read(paths[row["source_id"]], dtype="float32")
    space, sources = (row["steps"][0]["plan"][key] for key in ("space", "sources"))
    signals = [np.resize(np.roll(recording(noise / each["id"]), -each["offset"]), len(speech)) for each in sources]
    points = [spot["position_m"] for spot in (space["talker"], *(each["spot"] for each in sources))]
    return [speech, *signals], points, rate, space


def _write_mixed(heard: np.ndarray, rate: int, path: Path) -> None:
    summed = heard[1:].sum(axis=0)
    mixture = heard[0] + summed * heard[0].std() / summed.std() * 10 ** (-5 / 20)
    soundfile.write(path, mixture / max(1, np.abs(mixture).max()), rate)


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
