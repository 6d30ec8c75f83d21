"""Real signals, limits and rival processes. Each run must end with the bytes of an unbroken one."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rsasim.cli.main import main
from tests.helpers import contents

WORDS = ["generate", "scene=weather", "scene.k=1,2,4", "backend=numpy"]
COMMAND = [sys.executable, "-m", "rsasim", *WORDS, "workers=2"]


def start(out, **options):
    return subprocess.Popen(
        [*COMMAND, f"out={out}"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def started(out):
    process = start(out, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while process.poll() is None and len(list(out.glob("audio/*/*.flac"))) < 8:
        time.sleep(0.005)
    return process


def finished(out):
    assert main([*WORDS, "workers=1", f"out={out}"]) == 0
    return contents(out)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return finished(tmp_path_factory.mktemp("unbroken"))


def kill_a_worker(process):
    children = (
        pid for path in Path(f"/proc/{process.pid}/task").glob("*/children") for pid in path.read_text().split()
    )
    os.kill(
        next(int(pid) for pid in children if "LokyProcess" in Path(f"/proc/{pid}/cmdline").read_text()), signal.SIGKILL
    )


@pytest.mark.parametrize(
    ("stop", "message"),
    [
        (subprocess.Popen.kill, ""),
        (lambda process: os.killpg(process.pid, signal.SIGKILL), ""),
        (lambda process: os.killpg(process.pid, signal.SIGINT), "The same command again resumes"),
        (kill_a_worker, "A worker process died"),
    ],
    ids=["parent killed", "all killed", "ctrl-c", "worker killed"],
)
def test_a_run_that_is_stopped(tmp_path, unbroken, stop, message):
    process = started(tmp_path)
    stop(process)
    complaints = process.communicate()[1]
    assert (process.returncode != 0, message in complaints, "Traceback" in complaints) == (True, True, False), (
        complaints
    )
    assert not (tmp_path / "manifest.jsonl").exists()
    assert finished(tmp_path) == unbroken


# The first limit stops the journal, and the second the longer audio files.
@pytest.mark.parametrize("most_bytes", [8_000, 75_000])
def test_writes_that_fail_partway(tmp_path, unbroken, most_bytes):
    process = start(tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)))
    complaints = process.communicate()[1]
    assert (process.returncode, "Cannot write to" in complaints, "Traceback" in complaints) == (1, True, False), (
        complaints
    )
    assert all(unbroken[name] == content for name, content in contents(tmp_path).items() if name.endswith(".flac"))
    assert finished(tmp_path) == unbroken


def test_a_second_run_is_refused_and_harms_nothing(tmp_path, unbroken, capsys):
    first = started(tmp_path)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        second = main([*WORDS, "seed=1", "overwrite=true", f"out={tmp_path}"])
    finally:
        os.killpg(first.pid, signal.SIGCONT)
    first.communicate()
    assert (first.returncode, second, "Another run" in capsys.readouterr().err) == (0, 2, True)
    assert contents(tmp_path) == unbroken
