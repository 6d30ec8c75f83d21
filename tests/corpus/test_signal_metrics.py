import numpy as np
import pystoi
import pytest

import rsasim as rs
from rsasim.dsp.intelligibility import stoi
from tests.helpers import RATE, contents, generate, hiss, pipeline, read
from tests.meters import si_sdr_db

METRICS = ["si_sdr", "stoi", "level_change"]
CONDITIONS = {
    "clean": rs.Pipeline(),
    "noisy": pipeline(),
    "halved": rs.Pipeline(enhance=rs.Enhance(lambda audio, rate: audio / 2)),
    "call": rs.Pipeline(**pipeline(), channel=rs.Channel("telephone")),
}


def test_the_metrics_are_those_of_the_stored_files(clips, tmp_path):
    made = {
        row["condition"]: row for row in generate(clips[:1], CONDITIONS, tmp_path, stems=True, signal_metrics=METRICS)
    }
    for name in ("noisy", "call"):
        heard, speech = read(tmp_path / made[name]["audio_filepath"]), read(tmp_path / made[name]["stems"]["speech"])
        measured = made[name]["measured"]
        assert measured["si_sdr_db"] == pytest.approx(si_sdr_db(heard, speech), abs=0.02)
        assert measured["stoi"] == pytest.approx(pystoi.stoi(speech, heard, RATE), abs=0.001)
        assert measured["level_change_db"] == pytest.approx(20 * np.log10(heard.std() / speech.std()), abs=0.02)
    assert [made["clean"]["measured"][key] for key in ("si_sdr_db", "stoi", "level_change_db")] == [None, 1, 0]
    assert made["halved"]["measured"]["level_change_db"] == -6.02


def test_they_are_added_to_a_stored_corpus_and_come_with_a_replay(clips, tmp_path, caplog):
    generate(clips[:2], pipeline(), tmp_path / "later")
    generate(clips[:2], pipeline(), tmp_path / "later", signal_metrics=METRICS)
    first = generate(clips[:2], pipeline(), tmp_path / "first", signal_metrics=METRICS)
    assert contents(tmp_path / "later") == contents(tmp_path / "first")
    assert "Replaced" not in caplog.text
    assert list(rs.replay(first, out=tmp_path / "copy", progress=False).corpus) == list(first)


def test_too_little_speech_has_no_stoi_and_a_long_clip_goes_in_parts(clip):
    blip = np.pad(hiss(0.1), RATE)
    assert stoi(blip + hiss(2.1, 0.001), blip, RATE) is stoi(hiss(0.01, seed=1), hiss(0.01), RATE) is None
    speech = np.resize(clip.audio, 61 * RATE)
    assert stoi(speech + hiss(61), speech, RATE) == pytest.approx(
        pystoi.stoi(speech, speech + hiss(61), RATE), abs=0.01
    )


def test_dnsmos_hears_noise(cli):
    assert cli("generate", "scene=none,weather", "mix.snr_db=0", "signal_metrics=all", "limit=1", "out=out").status == 0
    clean, noisy = (row["measured"] for row in rs.Corpus("out"))
    assert 1 <= noisy["dnsmos_bak"] < clean["dnsmos_bak"] - 1 < 4
    assert "Did you mean stoi?" in cli("generate", "signal_metrics=[stio]", "out=other").err


def test_erased_audio_is_the_worst_case_and_changed_speech_has_no_score(clips, tmp_path):
    conditions = {"erased": rs.Pipeline(enhance=rs.Enhance(lambda audio, rate: 0 * audio)), "room": pipeline(k=0)}
    erased, room = (row["measured"] for row in generate(clips[:1], conditions, tmp_path, signal_metrics=METRICS))
    fields = ("si_sdr_db", "stoi", "level_change_db")
    assert ([erased[key] for key in fields], [room[key] for key in fields]) == ([-60, 0, -60], [None] * 3)
