import numpy as np
import pytest

import rsasim as rs
from tests import meters


def response(seed=0, rate=16000, **settings):
    room = rs.StatisticalRoom(**settings)
    plan = room.plan(rs.Key(seed), rate)
    return room.responses(plan, [plan["talker"]], rate)[0]


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
@pytest.mark.parametrize(("rt60_s", "c50_db"), [(0.2, 18), (0.5, 8), (0.5, 25), (0.9, 3), (0.6, -3), (2.5, 0)])
def test_it_has_the_time_and_the_clarity_that_were_asked_for(rt60_s, c50_db, rate):
    for seed in range(3):
        found = response(seed, rate, rt60_s=rt60_s, c50_db=c50_db)
        assert meters.c50_db(found, rate) == pytest.approx(c50_db, abs=1.0)
        assert meters.t30_s(found[rate // 200 :], rate) == pytest.approx(rt60_s, rel=0.08)


def test_the_colour_is_the_gain_of_each_octave():
    plain, coloured = (response(c50_db=40, colour_db=gains) for gains in ([0] * 7, [-12, 0, 0, 0, 6, -9, -9]))
    gains = [
        meters.band_db(coloured, hz - 8, hz + 8) - meters.band_db(plain, hz - 8, hz + 8)
        for hz in (125, 500, 2000, 4000)
    ]
    assert np.subtract(gains, gains[1]) == pytest.approx([-12, 0, 6, -9], abs=0.7)


def test_the_speech_is_not_delayed_and_the_noise_is_heard_as_it_is(clip):
    def stems(space):
        return rs.Pipeline(scene=rs.Scene(classes=["white"], k=1, space=space), mix=rs.Mix())(clip).stems

    wet, dry = stems(rs.StatisticalRoom(c50_db=15)), stems(None)
    assert np.argmax(np.abs(wet["rir"])) == 0
    assert np.corrcoef(wet["noise"], dry["noise"])[0, 1] > 0.999


def test_a_corpus_in_it_verifies_and_replays(cli, tmp_path):
    words = (
        "scene=weather",
        "space=statistical",
        "space.rt60_s=[0.1,1.5]",
        "space.c50_db=-5,30",
        "limit=4",
        "stems=true",
    )
    assert cli("generate", *words, "workers=1", "out=corpus").status == 0
    assert cli("verify", "corpus").status == 0
    assert cli("replay", "corpus", "workers=1", "out=copy").status == 0
    digests = [[row["sha256"] for row in rs.Corpus(tmp_path / name)] for name in ("corpus", "copy")]
    assert digests[0] == digests[1]


@pytest.mark.parametrize("colour_db", [3, [0, 0], [0] * 6 + [90], "bright"])
def test_a_colour_needs_seven_gains(colour_db):
    with pytest.raises(rs.ConfigError, match=r"space\.colour_db"):
        rs.StatisticalRoom(colour_db=colour_db)
