import shutil

import numpy as np
import pytest

import rsasim as rs
from tests.helpers import write_rows

WORDS = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "p", "q", "r", "s", "t", "v"]


def run_with(folder, rates, seed=0, model="m", clips=60, failing=()):
    rng, items = np.random.default_rng(seed), []
    for condition, rate in rates.items():
        for id in range(clips):
            output = None if id in failing else " ".join(WORDS[rng.binomial(20, rate) :])
            items.append({"id": id, "condition": condition, "speaker": id % 10, "text": " ".join(WORDS), "hyp": output})
    folder.mkdir()
    return rs.score(write_rows(folder / f"{model}.jsonl", items), out=folder / "run", progress=False).path


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return run_with(tmp_path_factory.mktemp("gate") / "before", {"clean": 0.05, "storm": 0.3})


def test_chance_passes_and_a_regression_fails(cli, tmp_path, before):
    same = run_with(tmp_path / "same", {"clean": 0.05, "storm": 0.3}, seed=1, model="renamed")
    worse = run_with(tmp_path / "worse", {"clean": 0.05, "storm": 0.42}, seed=2)
    assert cli("gate", same, f"baseline={before}").status == cli("gate", before, f"baseline={worse}").status == 0
    result = cli("gate", worse, f"baseline={before}")
    assert (result.status, [line[:4] for line in result.out.splitlines()]) == (1, ["ok  ", "FAIL"])
    assert rs.gate(worse, baseline=before, tolerance=0.15).passed
    assert rs.gate(worse, baseline=before, conditions=["clean"]).passed
    assert rs.gate(worse, baseline=before, metric="insertions").passed


def test_a_limit(before):
    assert [check["passed"] for check in rs.gate(before, max=0.2).checks] == [True, False]
    assert "beyond, but not significantly" in str(rs.gate(before, max=0.29))
    assert [check["passed"] for check in rs.gate(before, min=0.2).checks] == [False, True]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rates": {"clean": 0, "storm": 0}, "failing": [3]}, "1 call failed"),
        ({"rates": {"clean": 0}}, "lacks 60 clips"),
        ({"rates": {"clean": 0, "storm": 0}, "clips": 50}, "lacks 10 clips"),
    ],
)
def test_what_cannot_be_checked_does_not_pass(tmp_path, before, settings, message):
    found = rs.gate(run_with(tmp_path / "now", **settings), baseline=before)
    assert (found.passed, message in str(found)) == (False, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "nothing to check"),
        ("max=20", "a fraction"),
        ("max=0.2 conditions=strom", "storm?"),
        ("baseline=.", "not a finished"),
    ],
)
def test_mistakes_are_refused(cli, before, words, message):
    result = cli("gate", before, *words.split())
    assert (result.status, message in result.err) == (2, True)


def test_a_model_that_is_gone_other_rules_and_no_checks_do_not_pass(tmp_path, before):
    folder = run_with(tmp_path / "two", {"clean": 0.05, "storm": 0.3}).parent
    shutil.copy(folder / "m.jsonl", folder / "other.jsonl")
    both = rs.score(folder, out=tmp_path / "both", progress=False)
    assert "FAIL  other, asr, every condition: the run lacks it" in str(rs.gate(before, baseline=both))
    assert rs.gate(before, baseline=both, models=["m"]).passed
    basic = rs.score(before, out=tmp_path / "basic", task=rs.Transcription(normalizer="basic"), progress=False)
    with pytest.raises(rs.ConfigError, match=r"different task\.normalizer"):
        rs.gate(basic, baseline=before)
    with pytest.raises(rs.ConfigError, match="nothing to check"):
        rs.gate(before, max=1, conditions=[])


def test_a_sweep_that_stopped_leaves_no_old_scores_to_pass(clips, tmp_path):
    rs.sweep(clips, rs.Pipeline(), models={"m": lambda request: ""}, out=tmp_path, progress=False)
    with pytest.raises(rs.RsasimError, match="every clip tried"):
        rs.sweep(clips, rs.Pipeline(), models={"m": lambda request: 1 / 0}, out=tmp_path, progress=False)
    with pytest.raises(rs.ConfigError, match="not a finished run"):
        rs.gate(tmp_path, max=1)
