"""A perturbed variant of a dataset, rendered on demand."""

from __future__ import annotations

import multiprocessing.context
import multiprocessing.sharedctypes
from collections.abc import Mapping, Sequence
from typing import Any, overload

from rsasim.clip import Clip
from rsasim.datasets.dataset import Dataset
from rsasim.datasets.memory import as_dataset
from rsasim.dsp.backend import Backend
from rsasim.errors import ConfigError, import_extra
from rsasim.keys import Key
from rsasim.pipeline import Pipeline, render_one
from rsasim.settings import integer
from rsasim.stages.build import with_talkers
from rsasim.stages.talkers import Talkers


class _Epoch:
    """A number in shared memory, so that a change reaches a DataLoader's persistent workers."""

    def __init__(self, value: int, shared: Any = None) -> None:
        self.shared = multiprocessing.sharedctypes.RawValue("q", value) if shared is None else shared

    def __reduce__(self) -> tuple[Any, ...]:
        # Shared memory can be pickled only for a process that is being started. Any other copy has its own.
        starting = multiprocessing.context.get_spawning_popen() is not None
        return _Epoch, (self.shared.value, self.shared if starting else None)


class Variant(Sequence[Clip]):
    """What `wrap` returns. It holds no audio of its own and can be pickled, so it suits a torch ``DataLoader``."""

    def __init__(self, clips: Dataset, pipeline: Pipeline, seed: int, backend: Backend, epoch: _Epoch) -> None:
        self._clips = clips
        self._pipeline = pipeline
        self._seed = seed
        self._backend = backend
        self._epoch = epoch

    @property
    def epoch(self) -> int:
        """The epoch whose draws are rendered."""
        return int(self._epoch.shared.value)

    def set_epoch(self, epoch: int) -> None:
        """Draw afresh, in slices of this variant and in running workers too. Each epoch always has the same draws."""
        self._epoch.shared.value = integer("epoch", epoch, 0, 2**63 - 1)

    def __len__(self) -> int:
        return len(self._clips)

    @overload
    def __getitem__(self, index: int) -> Clip: ...
    @overload
    def __getitem__(self, index: slice) -> Variant: ...
    def __getitem__(self, index: int | slice) -> Clip | Variant:
        if isinstance(index, slice):
            return Variant(self._clips[index], self._pipeline, self._seed, self._backend, self._epoch)
        clip, epoch = self._clips[index], self.epoch
        key = Key(self._seed, clip.id)
        return render_one(clip, self._pipeline, key / "epoch" / epoch if epoch else key, self._backend)


def wrap(
    clips: Any,
    pipeline: Pipeline,
    *,
    seed: int = 0,
    epoch: int = 0,
    sample_rate: int | None = None,
    columns: Mapping[str, str | None] | None = None,
    backend: str = "auto",
    device: str = "cpu",
) -> Variant:
    """The clips as the pipeline makes them, each rendered when it is indexed.

    An item is the same whenever and in whichever process it is asked for, and in epoch 0 the same as `generate` would
    write. One that cannot be rendered raises `ItemError`.

    Args:
        clips: A dataset from `load`, a Hugging Face ``Dataset``, a Lhotse ``CutSet``, or a torch ``Dataset`` or a list
            whose rows are clips, arrays, paths, dicts, or tuples such as ``(samples, rate, text)``.
        epoch: Each has its own draws. ``set_epoch`` changes it later.
        sample_rate: The rate of the result, and of arrays that come without one; by default that of the first clip.
        columns: As for `load`.
        device: CUDA cannot be forked, so with a GPU a ``DataLoader``'s workers must be spawned.
    """
    if not isinstance(pipeline, Pipeline):
        raise ConfigError(f"wrap takes a Pipeline, such as Pipeline(scene=..., mix=...), not {pipeline!r}.")
    dataset = as_dataset(clips, sample_rate, columns)
    pipeline = with_talkers(pipeline, lambda: Talkers.of(dataset))
    variant = Variant(dataset, pipeline, integer("seed", seed, 0), Backend.choose(backend, device), _Epoch(0))
    variant.set_epoch(epoch)
    return variant


def collate(clips: Sequence[Clip]) -> dict[str, Any]:
    """A batch for a ``DataLoader``: pass ``collate_fn=rsasim.collate``.

    Returns:
        The tensors ``audio``, padded with zeros to ``(batch, time)``, and ``lengths``; ``sample_rate``; and a list each
        for ``id``, ``text``, ``measured`` and ``meta``.
    """
    torch = import_extra("torch", extra="torch", purpose="collate")
    rates = sorted({clip.sample_rate for clip in clips})
    if len(rates) != 1:
        raise ConfigError(f"A batch needs clips of one sample rate, not of {rates}.")
    return {
        "audio": torch.nn.utils.rnn.pad_sequence([torch.tensor(clip.audio) for clip in clips], batch_first=True),
        "lengths": torch.tensor([len(clip.audio) for clip in clips]),
        "sample_rate": rates[0],
        **{name: [getattr(clip, name) for clip in clips] for name in ("id", "text", "measured", "meta")},
    }
