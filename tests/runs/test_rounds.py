"""Sweeps that take their clips in rounds: precision= and budget=."""

import collections
import json
import math

import numpy as np
import pytest

import rsasim as rs
from benchmarks import precision as simulation
from rsasim.evaluation.rounds import FIRST_ROUND, Cell, Schedule, Stopping, across_speakers
from tests.helpers import RATE, contents, hiss_clips, unwrapped, write, write_rows

WORDS = "red green blue cat dog runs sleeps under over garden".split()  # noqa: SIM905
GAINS = {"steady": -6, "erratic": -12}
CONDITIONS = {
    name: rs.Pipeline(channel=rs.Channel("level", level_dbfs=gain_db - 20)) for name, gain_db in GAINS.items()
}


@pytest.fixture(scope="module")
def speech():
    return hiss_clips(150, " ".join(WORDS), speakers=30)


def answer(request):
    """It loses one word in a steady condition, and from none to all of them in an erratic one."""
    level_db = 20 * np.log10(request.audio.std() / 0.1 + 1e-9)
    lost = 0 if level_db > -3 else 1 if level_db > -9 else int(11 * rs.Key(len(request.audio)).fraction())
    return " ".join([*WORDS[lost:], *["uh"] * (len(request.audio) % 5)])


class Counting(rs.Model):
    def __init__(self, stop_at=None, version=1):
        self.calls, self.stop_at, self.version = 0, stop_at, version

    def describe(self):
        return {"kind": "counting", "version": self.version}

    def answer(self, requests, device):
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        self.calls += len(requests)
        return list(map(answer, requests))


def sweep(speech, out, model, conditions=CONDITIONS, **settings):
    models = model if isinstance(model, dict) else {"m": model}
    options = {"language": "en", "signal_metrics": [], "backend": "numpy", "workers": 1, "progress": False}
    return rs.sweep(speech, conditions, models=models, out=out, **options | settings)


def wers(run):
    return {row["condition"]: row for row in run.scores if row["metric"] == "wer" and row["model"] == "m"}


@pytest.fixture(scope="module")
def stopped(speech, tmp_path_factory):
    model = Counting()
    return sweep(speech, tmp_path_factory.mktemp("rounds") / "run", model, precision=0.08), model


def test_each_condition_stops_when_its_interval_is_narrow_enough(stopped):
    run, model = stopped
    found = wers(run)
    assert all(row["high"] - row["low"] <= 2 * 0.08 for row in found.values())
    assert found["steady"]["items"] == FIRST_ROUND
    assert 2 * FIRST_ROUND < found["erratic"]["items"] < 150
    assert found["clean"]["items"] == found["erratic"]["items"]
    assert model.calls == len(run.predictions)
    assert "How many clips did it take?" in str(run)
    assert "widened to stay 95% intervals" in unwrapped(str(run))


def test_the_overall_interval_is_no_wider_for_the_conditions_having_other_clips(stopped):
    (overall,), found = stopped[0].overall, wers(stopped[0])
    assert overall["value"] == pytest.approx((found["steady"]["value"] + found["erratic"]["value"]) / 2)
    widths = [row["high"] - row["low"] for row in (overall, found["steady"], found["erratic"])]
    assert widths[0] <= (widths[1] + widths[2]) / 2


def test_only_the_clips_that_are_used_are_rendered_and_they_replay(stopped, tmp_path):
    run, _ = stopped
    assert {row["id"] for row in run.corpus} == {row["id"] for row in run.predictions}
    assert len(list(run.path.glob("audio/*/*"))) == len(run.predictions)
    assert rs.verify(run.corpus, progress=False).problems == []


def test_a_stopped_run_resumes_and_equals_an_unbroken_one(stopped, speech, tmp_path):
    first, second = Counting(stop_at=75), Counting()
    with pytest.raises(KeyboardInterrupt):
        sweep(speech, tmp_path / "run", first, precision=0.08)
    sweep(speech, tmp_path / "run", second, precision=0.08)
    assert first.calls + second.calls == stopped[1].calls
    assert contents(tmp_path / "run") == contents(stopped[0].path)


def test_scoring_again_keeps_the_widened_intervals(stopped, tmp_path):
    again = rs.score(stopped[0].path, out=tmp_path / "again")
    assert wers(again) == wers(stopped[0])


def test_a_budget_is_never_passed_and_goes_to_the_widest_interval(speech, tmp_path):
    models = {"m": Counting(), "other": Counting(version=2)}
    run = sweep(speech, tmp_path / "run", models, budget=250, precision=0.01)
    assert 240 <= sum(model.calls for model in models.values()) <= 250
    assert wers(run)["erratic"]["items"] > wers(run)["steady"]["items"]
    assert "m did not reach a precision of 1.0 points either way" in unwrapped(str(run))
    assert "The budget ran out." in unwrapped(str(run))


def test_the_calls_with_silence_count_against_the_budget(speech, tmp_path):
    calls = []
    run = sweep(speech, tmp_path / "run", lambda request: calls.append(1) or "", budget=31)
    assert len(calls) == 31
    assert "may not be receiving the audio" in unwrapped(str(run))


def test_a_plain_sweep_completes_such_a_run_and_the_gate_compares_the_two(stopped, speech, tmp_path):
    model = Counting()
    sweep(speech, tmp_path / "run", model, budget=40)
    whole = sweep(speech[:], tmp_path / "run", model)
    assert model.calls == 450
    assert "stopping" not in json.loads((whole.path / "run.json").read_text())
    for run, baseline in ((stopped[0], whole), (whole, stopped[0])):
        assert rs.gate(run, baseline=baseline).passed


def test_clips_that_cannot_be_made_stay_listed_through_the_rounds(speech, tmp_path):
    silent = [rs.Clip.from_array(0 * clip.audio, RATE, id=clip.id, text=clip.text) for clip in speech[:40:4]]
    data = [*silent, *(clip for clip in speech[:40] if clip.id not in {each.id for each in silent})]
    noise = {"noise": rs.Pipeline(scene=rs.Scene(classes=["white"], k=1), mix=rs.Mix())}
    run = sweep(data, tmp_path / "run", Counting(), noise, precision=0.001)
    assert {skip["source_id"] for skip in run.corpus.skipped} == {clip.id for clip in silent}
    assert "Every clip was used there." in unwrapped(str(run))


def test_failed_calls_are_not_counted_as_scored_and_are_named_as_the_cause(speech, tmp_path):
    def fails_when_quiet(request):
        if 0 < request.audio.std() < 0.035:
            raise RuntimeError("too quiet")
        return answer(request)

    said = unwrapped(str(sweep(speech, tmp_path / "run", fails_when_quiet, precision=0.1)))
    assert "was scored on 170 of the 450 clips: 0 to 150 in each condition." in said
    assert "in 1 condition: erratic. Calls failed there." in said
    assert "The widest interval" not in said


def test_the_report_says_when_two_models_have_had_other_clips(speech, tmp_path):
    sweep(speech, tmp_path / "run", {"a": answer}, precision=0.2)
    run = sweep(speech, tmp_path / "run", {"b": answer}, precision=0.07)
    assert "each pair is compared on those it shares" in unwrapped(str(run))


def test_the_command_line_takes_both_keys_and_its_run_replays(cli, speech, tmp_path):
    for clip in speech[:30]:
        write(tmp_path / f"{clip.id}.wav", clip.audio)
    write_rows(
        tmp_path / "list.jsonl", [{"audio_filepath": f"{clip.id}.wav", "text": clip.text} for clip in speech[:30]]
    )
    words = ("data=list.jsonl", "channel=level", "model=python", f"model.function={__name__}:answer", "language=en")
    done = cli("sweep", *words, "signal_metrics=none", "precision=0.2", "budget=50", "out=run")
    assert "was scored on 40 of the 60 clips" in unwrapped(done.out)
    assert "40 of 40 clips match the original to the byte" in cli("replay", "run", "out=copy").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sweep precision=2", "For 2 points either way, write precision=0.02."),
        ("sweep precision=0", "precision, such as 0.02, must be"),
        ("sweep budget=9", "budget=9 is too small. 5 clips in each of 2 conditions take 11 calls."),
        ("sweep budget=1.5", "budget must be"),
        ("sweep budget=99 model=none", "budget needs a model"),
        ("sweep precision=0.1 shard.count=2 shard.index=0", "so the run has no shards"),
        ("sweep budget=99 seed=1,2 --multirun", "cannot share a budget"),
        ("threshold budget=99 scene=weather", "would have no effect here"),
        ("generate precision=0.1", "precision would have no effect, because generate runs no model"),
    ],
)
def test_what_cannot_be_done_in_rounds_is_refused(cli, words, message):
    command, *settings = words.split()
    has_own = command == "generate" or "model=none" in settings
    model = () if has_own else ("model=python", f"model.function={__name__}:answer")
    refused = cli(command, "channel=level", *model, *settings, "out=run")
    assert refused.status == 2
    assert message in refused.err


def test_a_task_that_compares_its_clips_is_refused(speech, tmp_path):
    class Ranked(rs.Task):
        name, needs_whole_run = "ranked", True

        def score(self, item, output):
            return {"rank": 1}

    with pytest.raises(rs.ConfigError, match="task=ranked needs all its clips at once"):
        sweep(speech, tmp_path / "run", Counting(), task=Ranked(), precision=0.1)


def test_any_start_of_the_order_has_each_speaker_in_their_share():
    speakers = [str(speaker) for speaker, count in enumerate([300, 60, 30, 10]) for _ in range(count)]
    order = across_speakers(list(map(str, range(400))), speakers)
    assert sorted(order) == list(range(400))
    for size in (20, 40, 133):
        counts = collections.Counter(speakers[place] for place in order[:size])
        assert all(abs(counts[name] - size * speakers.count(name) / 400) <= 2 for name in set(speakers))


def test_a_baseline_of_a_baseline_gets_the_clips_too():
    schedule = Schedule(Stopping(precision=0.1), {"clean": None, "raw": "clean", "enhanced": "raw"}, {"m": 1}, 100)
    for _ in schedule.rounds(lambda: math.inf):
        schedule.margins = {cell: 1.0 if cell == Cell("m", "enhanced") else 0.0 for cell in schedule.taken}
    assert set(schedule.taken.values()) == {100}


def test_the_intervals_cover_the_truth_although_the_run_looks_as_it_goes():
    covered, _ = simulation.coverage(simulation.WER, 0.2, 0.05, 40, 65, trials=600)
    assert 0.92 <= covered <= 0.98
