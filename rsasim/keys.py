"""Keyed randomness: each draw has an address, so no draw depends on which others were made."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, init=False)
class Key:
    """An immutable path to a random stream.

    >>> key = Key(0, "1089-134686-0004") / "scene"
    >>> (key / "source" / 2).rng().random() == (key / "source" / 2).rng().random()
    True
    """

    path: tuple[str | int, ...]

    def __init__(self, *path: str | int) -> None:
        object.__setattr__(self, "path", tuple(part if isinstance(part, str) else int(part) for part in path))

    def __truediv__(self, part: str | int) -> Key:
        return Key(*self.path, part)

    def seed(self) -> int:
        """An integer for a plan to carry. It has 48 bits, so every JSON reader keeps it exact."""
        return int.from_bytes(self._digest()[:6], "big")

    def fraction(self) -> float:
        """One uniform draw from 0 up to 1, at a fraction of the cost of a generator."""
        return self.seed() / 2**48

    def rng(self) -> np.random.Generator:
        """A new generator at the start of this key's stream."""
        return np.random.Generator(np.random.PCG64(int.from_bytes(self._digest(), "big")))

    def _digest(self) -> bytes:
        # JSON keeps ("a", "b"), ("ab",), (1,) and ("1",) apart.
        return hashlib.blake2b(json.dumps(self.path).encode(), digest_size=16).digest()
