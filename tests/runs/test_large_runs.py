"""Runs that have more predictions than are held in memory at once."""

import functools
import random
import tracemalloc

import pytest

import rsasim as rs
from rsasim.evaluation import item_scores, predict
from rsasim.io import spool
from rsasim.io.spool import Spool
from rsasim.report import worst_items
from tests.fakes import Ear
from tests.helpers import contents, pipeline, rows, write_rows

WORDS = ["red", "green", "blue", "cat", "dog", "runs", "sleeps"]


def outputs(path, clips):
    rng = random.Random(0)
    made = []
    for condition in ("clean", "noisy"):
        for clip in range(clips):
            heard = [word if rng.random() < 0.9 else "what" for word in WORDS]
            heard = [] if (condition, clip) == ("noisy", clips - 1) else heard
            row = {"id": f"clip-{clip}", "condition": condition, "speaker": clip % 7, "notes": "n" * 2000}
            made.append(row | {"text": " ".join(WORDS), "output": " ".join(heard)})
    write_rows(path, made)
    return path


@pytest.fixture
def small_batches(monkeypatch):
    def apply(size):
        monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 1)
        monkeypatch.setattr(predict, "BATCH", size)
        for module in (predict, item_scores):
            monkeypatch.setattr(module, "batched", functools.partial(spool.batched, size=size))

    return apply


def test_a_spool_is_a_sequence_of_copies():
    values = Spool({"n": n} for n in (3, 1, 2))
    values[0]["n"] = 9
    assert [each["n"] for each in values] == [3, 1, 2]
    assert list(values.where(lambda each: each["n"] > 1).sorted_by(lambda each: each["n"])) == [{"n": 2}, {"n": 3}]
    assert list(values[1:]) == [{"n": 1}, {"n": 2}]
    assert values[-1] == {"n": 2}


def test_a_sweep_in_batches_gives_the_same_files(clips, tmp_path, small_batches, caplog):
    def swept(name):
        noise = pipeline("weather", k=1, space=None)
        return rs.sweep(clips, noise, models={"ear": Ear(clips)}, out=tmp_path / name, workers=1, progress=False)

    swept("whole")
    small_batches(5)
    swept("parts")
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    swept("parts")
    assert "Reused 24 outputs of ear." in caplog.text


def test_a_task_that_compares_predictions_still_gets_them_all(tmp_path, small_batches):
    class Rank(rs.Task):
        name = "rank"

        def annotate_predictions(self, predictions, ask):
            for row in predictions:
                row["among"] = len(predictions)

        def score(self, item, output):
            return {"share": 1 / item["among"]}

    small_batches(5)
    run = rs.score(outputs(tmp_path / "m.jsonl", 10), out=tmp_path / "run", task=Rank(), language="en")
    assert {row["among"] for row in run.predictions} == {20}


@pytest.mark.slow
def test_scoring_reporting_and_gating_hold_little_for_each_prediction(tmp_path, small_batches, monkeypatch):
    small_batches(50)
    monkeypatch.setattr(worst_items, "MOST_LISTED", 100)

    def peak(clips):
        path = outputs(tmp_path / f"{clips}.jsonl", clips)
        tracemalloc.start()
        try:
            run = rs.score(path, out=tmp_path / str(clips), language="en", slices=["speaker"])
            assert rs.gate(run, baseline=run).passed
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    rs.score(outputs(tmp_path / "warm.jsonl", 10), out=tmp_path / "warm", language="en", slices=["speaker"])
    assert (peak(1100) - peak(100)) / 2000 < 1000


def test_a_large_report_lists_the_worst_clips_and_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setattr(worst_items, "MOST_LISTED", 80)
    run = rs.score(outputs(tmp_path / "m.jsonl", 100), out=tmp_path / "run", language="en")
    page = run.report.read_text()
    assert "and 60 other clips are left out" in page
    assert "clip-99" in page
    assert len((run.path / "tables" / "predictions.csv").read_text().splitlines()) == 201
    assert {row["items"] for row in rows(run.path / "scores.jsonl") if row["metric"] == "wer"} == {100}
