"""Where the mixing core runs."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from rsasim.errors import ConfigError, import_extra

Array: TypeAlias = Any
"""A numpy array or a torch tensor."""

# glibc hands freed arrays of a few megabytes back to the kernel, and then faults each page in again for the next
# clip, which costs a tenth of the rendering time. Freeing one larger block raises the size from which it does so.
np.empty(30 << 20, np.uint8)


@dataclass(frozen=True)
class Backend:
    """An array library and a device."""

    name: str = "numpy"
    device: str = "cpu"

    @classmethod
    def choose(cls, name: str = "auto", device: str = "cpu") -> Backend:
        """The backend for a user's settings, once it is known to work here."""
        if name not in ("auto", "numpy", "torch"):
            raise ConfigError(f"backend={name} is not known. Choose from: auto, numpy, torch.")
        if name == "auto":
            name = "torch" if device != "cpu" or importlib.util.find_spec("torch") else "numpy"
        if name == "numpy" and device != "cpu":
            raise ConfigError(f"backend=numpy runs only on device=cpu. For device={device}, set backend=torch.")
        if name == "torch" and (device != "cpu" or not importlib.util.find_spec("torch")):
            check_device(device)
        return cls(name, device)

    def array(self, values: Any) -> Array:
        """A numpy array as this backend's, without a copy on the CPU. The core never writes to its inputs."""
        if self.name == "numpy":
            return values
        import torch

        if not values.flags.writeable:
            # torch has no read-only tensors, and warns about each one that it is given.
            values = np.asarray(_WritableView(values))
        return torch.from_numpy(values).to(self.device)

    def numpy(self, values: Array) -> Any:
        """This backend's array as a numpy one."""
        return values if self.name == "numpy" else values.cpu().numpy()

    @contextmanager
    def repeatable(self) -> Iterator[None]:
        """Hold torch to one thread, because its FFTs and sums round differently with each thread count."""
        if self.name == "numpy":
            yield
            return
        import torch

        threads = torch.get_num_threads()
        # Also where it says 1: threadpoolctl's limit changes that answer, and not the threads of MKL's transforms.
        torch.set_num_threads(1)
        try:
            yield
        finally:
            if threads != 1:
                torch.set_num_threads(threads)


class _WritableView:
    def __init__(self, values: Any) -> None:
        self._owner = values
        self.__array_interface__ = {**values.__array_interface__, "data": (values.ctypes.data, False)}


def check_device(device: str) -> None:
    """Refuse a device that torch cannot compute on here."""
    torch = import_extra("torch", extra="torch", purpose="The torch backend")
    try:
        torch.zeros(1, device=str(device)).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise ConfigError(f"device={device} cannot be used here ({cause}). Set device=cpu.") from error
