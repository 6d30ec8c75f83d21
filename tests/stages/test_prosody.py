import numpy as np
import pytest

import rsasim as rs
from tests.helpers import RATE, hiss
from tests.listeners import english_words
from tests.meters import pitch_hz


def changed(clip, **settings):
    return rs.Pipeline(prosody=rs.Prosody(**settings))(clip)


@pytest.mark.parametrize(
    ("settings", "length", "semitones"),
    [
        ({"tempo": 0.8}, 1.25, 0),
        ({"tempo": 2}, 0.5, 0),
        ({"speed": 1.25}, 0.8, 3.86),
        ({"pitch_semitones": 6}, 1, 6),
        ({"pitch_semitones": -4, "tempo": 0.5}, 2, -4),
    ],
)
def test_length_pitch_and_word_times(clip, settings, length, semitones):
    result = changed(clip, **settings)
    assert len(result.audio) == pytest.approx(length * len(clip.audio), abs=1)
    assert 12 * np.log2(pitch_hz(result.audio, RATE) / pitch_hz(clip.audio, RATE)) == pytest.approx(semitones, abs=0.6)
    assert (result.measured["pitch_semitones"] or 0) == pytest.approx(semitones, abs=0.2)
    for new, old in zip(result.words, clip.words, strict=True):
        assert (new.start, new.end) == pytest.approx((length * old.start, length * old.end), abs=1)
        assert result.audio[new.start : new.end].std() == pytest.approx(clip.audio[old.start : old.end].std(), rel=0.35)


def test_all_the_speech_is_kept_at_tempo_0_8(clip):
    assert english_words(changed(clip, tempo=0.8)) == english_words(clip)


def test_a_long_recording_does_not_drift(clips):
    audio = np.concatenate([*(clip.audio for clip in clips), np.zeros(RATE), hiss(0.1), np.zeros(RATE)])
    result = changed(rs.Clip.from_array(audio, RATE, id="a"), tempo=0.7)
    assert np.flatnonzero(np.abs(result.audio) > 0.02)[-1] == pytest.approx((len(audio) - RATE) / 0.7, abs=0.02 * RATE)


def test_volume_is_true_or_refused(clip):
    result = changed(clip, volume_db=-20)
    assert result.measured["volume_db"] == -20
    assert np.allclose(result.audio, clip.audio / 10, atol=1e-7)
    with pytest.raises(rs.ItemError, match=r"it would clip; it has room for 6\.0 dB"):
        changed(clip, volume_db=10)


def test_a_pitch_that_cannot_move_is_not_labelled_as_moved():
    with pytest.raises(rs.ItemError, match="no voiced speech"):
        changed(rs.Clip.from_array(hiss(1), RATE, id="a"), pitch_semitones=3)
