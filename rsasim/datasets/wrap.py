"""A perturbed variant of a dataset, rendered on demand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import overload

from rsasim.clip import Clip
from rsasim.datasets.dataset import Dataset, as_dataset
from rsasim.dsp.backend import Backend
from rsasim.errors import ConfigError
from rsasim.keys import Key
from rsasim.pipeline import Pipeline, render_one
from rsasim.settings import integer


class Variant(Sequence[Clip]):
    """What `wrap` returns. It holds no audio and can be pickled, so it suits a torch ``DataLoader``."""

    def __init__(self, clips: Dataset, pipeline: Pipeline, seed: int, backend: Backend) -> None:
        self._clips = clips
        self._pipeline = pipeline
        self._seed = seed
        self._backend = backend

    def __len__(self) -> int:
        return len(self._clips)

    @overload
    def __getitem__(self, index: int) -> Clip: ...
    @overload
    def __getitem__(self, index: slice) -> Variant: ...
    def __getitem__(self, index: int | slice) -> Clip | Variant:
        if isinstance(index, slice):
            return Variant(self._clips[index], self._pipeline, self._seed, self._backend)
        clip = self._clips[index]
        return render_one(clip, self._pipeline, Key(self._seed, clip.id), self._backend)


def wrap(
    clips: Iterable[Clip], pipeline: Pipeline, *, seed: int = 0, backend: str = "auto", device: str = "cpu"
) -> Variant:
    """The clips as the pipeline makes them, each rendered when it is indexed.

    An item is the same whenever and in whichever process it is asked for, and the same as `generate` would write.
    One that cannot be rendered raises `ItemError`.
    """
    if not isinstance(pipeline, Pipeline):
        raise ConfigError(f"wrap takes a Pipeline, such as Pipeline(scene=..., mix=...), not {pipeline!r}.")
    return Variant(as_dataset(clips), pipeline, integer("seed", seed, 0), Backend.choose(backend, device))
