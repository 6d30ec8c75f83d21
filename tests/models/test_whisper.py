import sys

import numpy as np
import pytest
import soxr

import rsasim as rs

TASK = rs.Transcription()


@pytest.fixture(scope="module")
def whisper():
    return rs.Whisper("openai/whisper-tiny")


def ask(whisper, audios, rate=16000):
    return whisper.answer([rs.Request(audio, rate, "") for audio in audios], "cpu")


def wer(reference, output):
    errors, words = TASK.count(reference, output)
    return errors / words


def test_a_clip_gives_the_same_text_alone_in_a_batch_and_again(whisper, clips):
    a, b, c = (clip.audio for clip in clips[:3])
    batched = ask(whisper, [a, b, a, c])
    assert batched == [ask(whisper, [audio])[0] for audio in (a, b, a, c)]
    assert wer(clips[0].text, batched[0]) <= 0.1


def test_a_long_clip_is_transcribed_whole(whisper, clips):
    audio = np.concatenate([np.pad(clip.audio, 4500) for clip in clips])
    assert len(audio) > 45 * 16000
    short, long = ask(whisper, [clips[1].audio, audio])
    assert wer(" ".join(clip.text for clip in clips), long) < 0.1
    assert wer(clips[1].text, short) < 0.2


def test_other_rates_are_resampled(whisper, clip):
    assert wer(clip.text, ask(whisper, [soxr.resample(clip.audio, 16000, 44100)], 44100)[0]) <= 0.1


def test_the_revision_is_recorded_and_bad_settings_are_refused(whisper, tmp_path):
    assert len(whisper.describe()["revision"]) == 40
    with pytest.raises(rs.ConfigError, match=r"model\.language=klingon"):
        rs.Whisper("openai/whisper-tiny", language="klingon").describe()
    with pytest.raises(rs.ConfigError, match="cannot be loaded"):
        rs.Whisper(tmp_path).describe()


def test_a_missing_extra_prints_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(rs.ConfigError, match=r'pip install "\.\[models\]"'):
        rs.Whisper("openai/whisper-tiny").describe()
