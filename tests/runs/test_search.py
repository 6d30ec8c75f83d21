"""The search for the worst case, with models whose weaknesses are known."""

import csv
import json
import shutil

import numpy as np
import pytest

import rsasim as rs
from benchmarks import search as simulation
from rsasim.cli.help import settings_help
from tests.helpers import RATE, contents, hiss, hiss_clips, pipeline, unwrapped, write, write_rows

WORDS = "red green blue cat dog runs sleeps under over garden".split()  # noqa: SIM905
RANGES = {
    "channel": ["lowpass+level", "highpass+level", "level"],
    "channel.lowpass_hz": (500, 7000),
    "channel.level_dbfs": (-32, -20),
}


@pytest.fixture(scope="module")
def speech():
    return hiss_clips(48, " ".join(WORDS), speakers=12)


def by_chance(request):
    """It loses up to three words, whatever was done to the audio."""
    return " ".join(WORDS[int(4 * rs.Key(request.audio.tobytes().hex()[:200]).fraction()) :])


def needs_treble(request):
    """It loses five words more where there is nothing above 2 kHz."""
    power = np.abs(np.fft.rfft(request.audio * np.hanning(len(request.audio)))) ** 2
    return " ".join(by_chance(request).split()[5 * (power[len(power) // 4 :].sum() < 0.01 * power.sum()) :])


def dislikes_quiet(request):
    """It has the same weakness, and one of its own for low levels."""
    return needs_treble(request) if request.audio.std() > 0.05 else ""


class Heard(rs.Model):
    def __init__(self, stop_at=None):
        self.lengths, self.stop_at = [], stop_at

    def describe(self):
        return {"kind": "heard"}

    def answer(self, requests, device):
        if len(self.lengths) == self.stop_at:
            raise KeyboardInterrupt
        self.lengths += [len(request.audio) for request in requests]
        return list(map(needs_treble, requests))


def search(speech, out, models, ranges=RANGES, **settings):
    options = {"budget": 300, "language": "en", "backend": "numpy", "progress": False}
    return rs.search(speech, ranges, models=models, out=out, **options | settings)


@pytest.fixture(scope="module")
def found(speech, tmp_path_factory):
    model = Heard()
    return search(speech, tmp_path_factory.mktemp("search") / "run", {"m": model}), model


def test_it_finds_a_planted_weakness_and_the_settings_that_matter(found):
    run, model = found
    worst = run.finds[0]
    assert worst["settings"]["channel"] == "lowpass+level"
    assert worst["settings"]["channel.lowpass_hz"] < 2100
    assert worst["value"] == pytest.approx(0.65, abs=0.1)
    assert {key for key, change in worst["effects"].items() if change["is_clear"]} == {"channel", "channel.lowpass_hz"}
    assert 250 < len(model.lengths) <= 300
    assert "Where does m do worst?" in str(run)
    assert "Changing channel.level_dbfs made no clear difference" in unwrapped(str(run))
    with (run.path / "tried.csv").open(encoding="utf-8-sig") as table:
        assert next(csv.DictReader(table))["channel"] == "lowpass+level"


def test_the_finds_are_confirmed_on_clips_that_the_search_never_saw(found):
    run, model = found
    confirming = {round(row["duration"] * RATE) for row in run.predictions}
    is_confirming = [length in confirming for length in model.lengths]
    assert is_confirming == sorted(is_confirming)
    assert 100 < is_confirming.count(False) < 200


def test_a_stopped_search_resumes_and_equals_an_unbroken_one(found, speech, tmp_path):
    first, second = Heard(stop_at=90), Heard()
    with pytest.raises(KeyboardInterrupt):
        search(speech, tmp_path / "run", {"m": first})
    search(speech, tmp_path / "run", {"m": second})
    assert len(first.lengths) + len(second.lengths) == len(found[1].lengths)
    assert contents(tmp_path / "run") == contents(found[0].path)


def test_the_same_search_again_makes_no_call_and_keeps_an_edited_recipe(found, speech, tmp_path):
    recipe, model = shutil.copytree(found[0].path, tmp_path / "run") / "recipe.yaml", Heard()
    recipe.write_text("channel: gsm\n")
    assert search(speech, tmp_path / "run", {"m": model}).finds == found[0].finds
    assert model.lengths == []
    assert recipe.read_text() == "channel: gsm\n"


def test_another_search_does_not_replace_this_one_unasked(found, speech):
    before = contents(found[0].path)
    with pytest.raises(rs.ConfigError, match="a search with other settings"):
        search(speech, found[0].path, {"m": Heard()}, budget=200)
    assert contents(found[0].path) == before


def test_a_sweep_does_not_replace_a_search_unasked(found, speech):
    with pytest.raises(rs.ConfigError, match="holds a search"):
        rs.sweep(speech, rs.Pipeline(), models={"m": by_chance}, out=found[0].path, language="en")


def test_a_search_that_replaces_another_has_only_its_own_model(found, speech, tmp_path):
    shutil.copytree(found[0].path, tmp_path / "run")
    run = search(speech, tmp_path / "run", {"new": needs_treble}, overwrite=True)
    assert {row["model"] for row in run.predictions} == {"new"}
    assert list(json.loads((run.path / "run.json").read_text())["models"]) == ["new"]
    model = Heard()
    assert search(speech, tmp_path / "run", {"m": model}, overwrite=True).finds == found[0].finds
    assert model.lengths == []


def test_the_report_names_the_setting_with_which_calls_failed(speech, tmp_path):
    def fails_when_quiet(request):
        if 0 < request.audio.std() < 0.02:
            raise RuntimeError("too quiet")
        return by_chance(request)

    ranges = {"channel": ["level", "level+highpass"], "channel.level_dbfs": (-40, -20)}
    said = unwrapped(str(search(speech, tmp_path / "run", {"m": fails_when_quiet}, ranges)))
    assert "had no score, most often with channel.level_dbfs=[-40,-30.0]." in said
    assert "The commonest reason: RuntimeError: too quiet." in said


def test_tried_settings_that_do_not_apply_are_left_empty(found):
    with (found[0].path / "tried.csv").open(encoding="utf-8-sig") as table:
        assert {row["channel.lowpass_hz"] for row in csv.DictReader(table) if row["channel"] == "level"} == {""}


@pytest.mark.parametrize("levels", [[-20, -20.0], np.array([-20, -21]), range(-22, -20)])
def test_choices_may_be_equal_or_an_array(speech, tmp_path, caplog, levels):
    ranges = {"channel": ["lowpass+level", "level"], "channel.lowpass_hz": 1000, "channel.level_dbfs": levels}
    run = search(speech, tmp_path / "run", {"m": needs_treble}, ranges, budget=150)
    assert run.finds[0]["settings"]["channel"] == "lowpass+level"
    assert "Reused" not in caplog.text
    assert "trial_" not in caplog.text


def test_the_help_offers_no_key_that_a_search_refuses():
    assert "dry_run=" in settings_help("sweep")
    assert "dry_run=" not in settings_help("search")


def test_a_model_with_no_weakness_gets_no_find_and_no_recipe(speech, tmp_path):
    run = search(speech, tmp_path / "run", {"m": by_chance})
    assert run.finds == []
    assert not (run.path / "recipe.yaml").exists()
    assert "No weakness was confirmed" in unwrapped(str(run))


def test_against_a_rival_a_weakness_of_both_does_not_count(speech, tmp_path):
    run = search(speech, tmp_path / "run", {"m": dislikes_quiet, "r": needs_treble}, rival="r", budget=500)
    assert run.finds[0]["settings"]["channel.level_dbfs"] < -26
    assert run.finds[0]["effects"]["channel.level_dbfs"]["is_clear"]
    assert "Where does m trail r most?" in str(run)


def test_the_recipe_gives_the_audio_of_the_finds(cli, speech, tmp_path):
    for clip in speech:
        write(tmp_path / f"{clip.id}.wav", clip.audio)
    write_rows(tmp_path / "list.jsonl", [{"audio_filepath": f"{clip.id}.wav", "text": clip.text} for clip in speech])
    write(tmp_path / "my noise, é" / "hum" / "a.wav", hiss(1))
    ranges = ("scene=custom", "noise=my noise, é", "mix.snr_db=20", "scene.k=[1,2]", "channel=lowpass,none")
    model = ("model=python", f"model.function={__name__}:needs_treble", "language=en", "backend=numpy")
    done = cli("search", "data=list.jsonl", *ranges, "channel.lowpass_hz=[500,3000]", *model, "budget=200", "out=run")
    assert done.status == 0, done.err
    assert "The noise was held at mix.snr_db=20." in unwrapped(done.out)
    assert cli("generate", "data=list.jsonl", "recipe=run/recipe.yaml", "backend=numpy", "out=again").status == 0
    made = {row["id"]: row["sha256"] for row in rs.Corpus("again")}
    assert all(made[row["id"]] == row["sha256"] for row in rs.Corpus("run") if row["condition"] == "find_1")
    assert {round(row["measured"]["snr_db"]) for row in rs.Corpus("again")} == {20}
    assert json.loads((tmp_path / "run" / "run.json").read_text())["command"][:2] == ["rsasim", "search"]
    assert "Which settings matter?" in cli("report", "run").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scene=cafe,cafe", "There is nothing to search."),
        ("scene=cafe,car mix.snr_db=[0,10]", "A search holds mix.snr_db at one value"),
        ("scene=cafe,car mix.mode=per_source", "Leave out mix.mode."),
        ("scene=cafe,car mix.stoi=0.7 mix.snr_db=0", "mix.stoi sets the level of all the noise"),
        ("scene=cafe,kitchn", "kitchen"),
        ("scene=cafe space.rt60_s=[0.3,80]", "space.rt60_s"),
        ("scene=cafe,kitchen scene.speed_kmh=[30,90]", "scene.speed_kmh would have no effect"),
        ("scene=cafe,car scene.kk=[1,2]", "scene.kk is not a setting"),
        ("scene=cafe,car budget=20", "budget=20 is too small"),
        ("scene=cafe,car limit=9", "A search needs 10 clips"),
        ("scene=cafe,car precision=0.1", "precision would have no effect in a search"),
        ("scene=cafe,car search.rival=whisper-tiny", "must be one of two models"),
        ("scene=cafe,car search.metric=wre", "search.metric=wre is not one of asr's."),
        ("scene=cafe,car task=asr,entities", "A search follows one task."),
        ("recipe=everyday", "A search takes one set of ranges"),
    ],
)
def test_a_search_that_cannot_be_made_is_refused_before_any_work(cli, tmp_path, words, message):
    refused = cli("search", *words.split(), "model=python", f"model.function={__name__}:by_chance", "out=run")
    assert refused.status == 2
    assert message in refused.err
    assert not (tmp_path / "run").exists()


def test_two_models_need_a_rival(speech, tmp_path):
    with pytest.raises(rs.ConfigError, match=r"To find where a trails b, add search\.rival=b"):
        search(speech, tmp_path / "run", {"a": by_chance, "b": needs_treble})


@pytest.mark.parametrize("sound", ["white", "brown", "babble"])
def test_a_mix_can_hold_the_intelligibility(clip, sound):
    from pystoi import stoi

    heard = pipeline(k=1, classes=[sound], mix={"stoi": 0.7})(clip)
    assert stoi(heard.stems["speech"], heard.audio, RATE) == pytest.approx(0.7, abs=0.01)
    assert heard.measured["snr_db"] == pytest.approx(heard.history[-1].plan["snr_db"], abs=0.01)


def test_in_simulation_most_searches_find_the_weakness_in_a_few_hundred_calls():
    runs = [simulation.searched(simulation.SimulatedModel(seed, 0.3), seed, 340)[-1] for seed in range(5)]
    assert sum(runs) >= 4
