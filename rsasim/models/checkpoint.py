"""A transformers checkpoint: a name on Hugging Face, or a folder."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rsasim.errors import ConfigError
from rsasim.files import Json, json_digest, remembered_digest
from rsasim.hub import quiet_transformers
from rsasim.notices import notice

DTYPES = ("float32", "bfloat16", "float16")
_X86_INSTRUCTIONS = {"bfloat16": ("avx512_bf16", "amx_bf16"), "float16": ("avx512_fp16", "amx_fp16")}


class Checkpoint:
    """Loads the parts of one model. Code that comes with a checkpoint is never run."""

    def __init__(self, path: object, kind: str) -> None:
        if not isinstance(path, (str, os.PathLike)) or not str(path):
            raise ConfigError(f"model={kind} needs model.path: a name on Hugging Face, or a folder.")
        folder = Path(path).expanduser()
        self.path = str(folder.resolve() if folder.is_dir() else path)

    def describe(self) -> Json:
        """Its commit on the hub or a digest of its files, and the version of transformers."""
        with self.loading() as transformers:
            config = transformers.utils.cached_file(self.path, "config.json")
            if config is None:
                raise OSError("it has no config.json")
        folder = Path(config).parent
        revision = folder.name
        if Path(self.path).is_dir():
            files = sorted(path for path in folder.iterdir() if path.is_file())
            revision = json_digest([(path.name, remembered_digest(str(path))) for path in files])
        return {"path": self.path, "revision": revision, "transformers": importlib.metadata.version("transformers")}

    def load(self, kind: str, **options: Any) -> Any:
        """One part, through the transformers class of that name."""
        with self.loading() as transformers:
            remote = {"trust_remote_code": False} if kind.startswith("Auto") else {}
            return getattr(transformers, kind).from_pretrained(self.path, **remote, **options)

    def network(self, kind: str, device: str, dtype: str = "float32") -> Any:
        """The weights, ready to run."""
        with self.loading():
            import torch

        if torch.device(device).type == "cpu" and _is_emulated(torch, dtype):
            notice(f"This CPU has no {dtype} arithmetic, so model.dtype={dtype} is likely to be slower than float32.")
        # Loading draws from torch's global generator.
        with torch.random.fork_rng([]):
            return self.load(kind, dtype=dtype).to(device).eval()

    @contextlib.contextmanager
    def loading(self) -> Iterator[Any]:
        """transformers, with whatever goes wrong explained."""
        try:
            with quiet_transformers("This model") as transformers:
                yield transformers
        except ConfigError:
            raise
        except (OSError, ValueError, TypeError, ImportError, AttributeError) as error:
            cause = next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")
            raise ConfigError(
                f"The model {self.path} cannot be loaded: {cause}. "
                "Check the name and the connection, or set model.path to a folder that holds it."
            ) from error


def _is_emulated(torch: Any, dtype: str) -> bool:
    """Whether the CPU is known to lack a precision. Older versions of torch do not tell."""
    features: Json = getattr(torch.cpu, "get_capabilities", dict)()
    found = [features[name] for name in _X86_INSTRUCTIONS.get(dtype, ()) if name in features]
    return bool(found) and not any(found)


@contextlib.contextmanager
def inference(seed: int = 0, device: Any = "cpu") -> Iterator[Any]:
    """torch, quiet and without gradients. The generators of the CPU and the device are seeded, and put back after."""
    with quiet_transformers("This model"):
        import torch

        device = torch.device(device)
        forked = {"devices": []} if device.type == "cpu" else {"devices": [device], "device_type": device.type}
        with torch.random.fork_rng(**forked), torch.inference_mode():
            torch.default_generator.manual_seed(seed)
            if forked["devices"]:
                # manual_seed would reach only the current GPU, which need not be the model's, or else all of them.
                seeded = torch.Generator(device).manual_seed(seed)
                torch.get_device_module(device).set_rng_state(seeded.get_state(), device)
            yield torch
