"""Settings past a limit, keys that do not exist, and output that nobody reads."""

import os
import subprocess
import sys

import pytest

from tests.helpers import rows, write_rows


@pytest.mark.parametrize(
    "words",
    [
        "mix.snr_db=shuffle(range(0,1000000000))",
        "mix.snr_db=sort(range(0,1000000000),reverse=true)",
        "mix.snr_db=shuffle(float(range(start=0,stop=1,step=1e-12)))",
        "mix.snr_db=shuffle(range(0,inf))",
        "mix.snr_db=range(5000) scene.k=range(5000) scene.tail_s=choice(0,1)",
    ],
)
def test_an_axis_that_is_too_long_is_refused(cli, words):
    result = cli("generate", "scene=weather", "out=out", *words.split())
    assert result.status == 2
    assert "more than 10,000 conditions" in result.err


def test_a_short_range_can_be_shuffled(cli):
    shown = cli("generate", "scene=weather", "scene.k=shuffle(range(1,4))", "--cfg", "job").out
    assert sorted(shown.partition("conditions:")[2].split()[1::2]) == ["weather-k1", "weather-k2", "weather-k3"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scene=classroom scene.placement.cow=seat", "the scene has no cow"),
        ("scene=weather mix.mode=physical scene.source_db_spl.cow=60", "the scene has no cow"),
        ("scene.placement.cow=seat", "Add one, such as scene=classroom"),
        (
            "singing.effort_db=3",
            "shard, silence, space, task, threshold, timing, voice. For their keys, run: rsasim gen",
        ),
        ("mix.loudness_of_everything=3", "The keys of mix are: snr_db, mode, reference, stoi."),
        ("mix.snr=3", "Did you mean mix.snr_db?"),
    ],
)
def test_a_key_that_cannot_be_used_is_explained_briefly(cli, words, message):
    result = cli("generate", "out=out", *words.split())
    assert result.status == 2
    assert message in result.err
    assert len(result.err) < 300


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def run(*words, cwd, **streams):
    return subprocess.run([sys.executable, "-m", "rsasim", *words], cwd=cwd, text=True, **streams)


@pytest.mark.parametrize("words", ["--help", "sweep --help", "score m.jsonl language=en out=out"])
def test_a_closed_pipe_is_no_failure(tmp_path, closed_pipe, words):
    write_rows(tmp_path / "m.jsonl", [{"text": "a b", "output": "a"}])
    result = run(*words.split(), cwd=tmp_path, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert result.returncode == 0
    assert "Error" not in result.stderr


def test_a_run_is_finished_and_keeps_its_status_when_nothing_can_be_shown(tmp_path, closed_pipe):
    streams = {"cwd": tmp_path, "stdout": closed_pipe, "stderr": closed_pipe}
    assert run("generate", "limit=2", "backend=numpy", "out=out", **streams).returncode == 0
    assert len(rows(tmp_path / "out/manifest.jsonl")) == 2
    assert run("no-command", **streams).returncode == 2
