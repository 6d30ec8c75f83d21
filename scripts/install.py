"""Make .venv in this clone and install rsasim there, in the tested versions. It needs no make and no compiler.

python scripts/install.py          what the demo and recipe=everyday need
python scripts/install.py all      every extra
python scripts/install.py all,dev  what the tests need
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Hydra's parser is published as source only. It is plain Python, so it needs no compiler.
# meeteval does need one, but only the tests use it.
SOURCE_ONLY = "antlr4-python3-runtime,meeteval"
CPU_TORCH_INDEX = "https://download.pytorch.org/whl/cpu"


def pip_install(*arguments: str, capture_output: bool = False) -> subprocess.CompletedProcess[bytes]:
    """Install from wheels. Modules are compiled on their first import, which saves most of the time to install."""
    options = ["--quiet", "--no-compile", "--only-binary", ":all:", "--no-binary", SOURCE_ONLY]
    command = [str(PYTHON), "-m", "pip", "install", *options, "--constraint", "constraints.txt", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=capture_output, check=False)


def has_nvidia_gpu() -> bool:
    """Whether the driver lists a GPU. Its program may be installed on a machine that has none."""
    program = shutil.which("nvidia-smi")
    return program is not None and b"GPU" in subprocess.run([program, "-L"], capture_output=True, check=False).stdout


def install_cpu_torch() -> None:
    """On Linux, the default build of torch brings about 3 GB of CUDA libraries, which only a GPU can use."""
    options = ["--no-deps", "--retries", "1", "--index-url", CPU_TORCH_INDEX]
    if pip_install(*options, "torch", capture_output=True).returncode:
        print(f"{CPU_TORCH_INDEX} did not give torch's CPU build, so its default build is used: about 3 GB more.")


def main(extras: str = "models,channel,vad") -> int:
    """Install rsasim with some extras, and return pip's exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036 - it is run by whichever Python the user has
        sys.exit(f"rsasim needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing rsasim[{extras}] into .venv. This takes a few minutes.", flush=True)
    if sys.platform == "linux" and not has_nvidia_gpu():
        install_cpu_torch()
    if status := pip_install("--editable", f".[{extras}]").returncode:
        return status
    # Only the sound tagger's weights are read from sead, so the torchaudio that it asks for is left out.
    return pip_install("--no-deps", "sead").returncode if "dev" in extras.split(",") else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
