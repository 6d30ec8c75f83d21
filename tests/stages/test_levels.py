import numpy as np
import pytest

import rsasim as rs
from tests import meters
from tests.helpers import generate, hiss, pipeline, read, write

SCENES = ["classroom", "weather", "pastoral", "outdoors"]


def stem_snr_db(clip, reference="active"):
    return meters.snr_db(clip.stems["speech"], clip.stems["noise"], reference=reference)


def check_stored_levels(corpus):
    assert corpus.skipped == []
    for row in corpus:
        speech, noise = (read(corpus.path / row["stems"][name]) for name in ("speech", "noise"))
        mixture = read(corpus.path / row["audio_filepath"])
        assert meters.snr_db(speech, noise) == pytest.approx(row["steps"][1]["plan"]["snr_db"], abs=0.05), row["id"]
        assert np.array_equal(speech + noise, mixture)
        assert np.abs(mixture).max() < 0.9901


def test_snr_holds_for_every_k_scene_and_space(clips, tmp_path):
    axes = {"scene": SCENES, "scene.k": [1, 2, 3, 4, 8], "space": ["none", "room", "field"]}
    check_stored_levels(generate(clips[:1], rs.grid(pipeline(mix={"snr_db": (-5, 20)}), axes), tmp_path, stems=True))


def test_snr_holds_on_real_speech_noise_and_rooms(data, tmp_path):
    speech = rs.load(data / "speech/LibriSpeech/test-clean", limit=4)
    axes = {"scene": SCENES, "scene.k": [1, 2, 4], "space": ["none", "room", "field", rs.Measured(data / "rirs")]}
    conditions = rs.grid(pipeline(noise=data / "noise/ESC-50", mix={"snr_db": (-5, 20)}), axes)
    check_stored_levels(generate(speech, conditions, tmp_path, stems=True, backend="torch"))


def test_rms_reference(tmp_path):
    write(tmp_path / "noise.wav", hiss(3, 0.3, seed=1))
    speech = rs.Clip.from_array(hiss(2, 0.1), 16000, id="a")
    noisy = pipeline(k=1, noise=tmp_path, space=None, mix={"snr_db": 20, "reference": "rms"})(speech)
    assert stem_snr_db(noisy, "rms") == pytest.approx(20, abs=0.001)


@pytest.mark.parametrize("k", [1, 2, 3, 4, 64])
def test_copies_of_one_tone_still_give_the_asked_snr(tmp_path, clip, k):
    write(tmp_path / "tone.wav", np.sin(2 * np.pi * 400 * np.arange(16000) / 16000))
    assert stem_snr_db(pipeline(k=k, noise=tmp_path, space=None)(clip)) == pytest.approx(5, abs=0.05)


def test_per_source_sets_each_source_and_records_the_true_total(clip):
    noisy = pipeline("custom", classes=["white"], k=4, space="field", mix={"mode": "per_source", "snr_db": 10})(clip)
    assert noisy.measured["source_snr_db"] == pytest.approx([10] * 4, abs=0.002)
    assert stem_snr_db(noisy) == pytest.approx(10 - 6.02, abs=0.1)
    assert noisy.measured["snr_db"] == pytest.approx(stem_snr_db(noisy), abs=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_the_sounding_part_of_a_mostly_silent_recording_falls_on_the_speech(tmp_path, clip, seed):
    write(tmp_path / "a.wav", np.concatenate([hiss(1), np.zeros(19 * 16000)]))
    word = clip.audio[4000:20000]
    paused = rs.Clip.from_array(np.concatenate([word, np.zeros(8 * 16000), word]), 16000, id="a")
    noisy = pipeline(k=1, noise=tmp_path, space=None)(paused, seed=seed)
    under_words = np.concatenate([noisy.stems["noise"][:16000], noisy.stems["noise"][-16000:]])
    assert np.sum(np.abs(under_words) > 0.01 * np.abs(noisy.stems["noise"]).max()) > 2000
    assert stem_snr_db(noisy) == pytest.approx(5, abs=0.05)


def test_silent_speech_or_noise_is_refused_with_the_reason(tmp_path, clip):
    with pytest.raises(rs.ItemError, match="speech is digital silence"):
        pipeline()(rs.Clip.from_array(np.zeros(16000), 16000, id="a"))
    with pytest.raises(rs.ItemError, match=r"a\.wav is digital silence"):
        pipeline(noise=write(tmp_path / "a.wav", np.zeros(16000)))(clip)


def test_leading_silence_does_not_change_the_snr_during_speech(clip):
    white = pipeline("custom", classes=["white"], k=1)
    padded = rs.Clip.from_array(np.pad(clip.audio, (48000, 0)), 16000, id=clip.id)
    plain, late = (white(c).stems["noise"][-len(clip.audio) :].std() for c in (clip, padded))
    assert 20 * np.log10(late / plain) == pytest.approx(0, abs=0.05)


def test_loud_speech_gets_one_recorded_gain_and_does_not_clip(tmp_path, clip):
    loud = rs.Clip.from_array(0.95 * clip.audio / np.abs(clip.audio).max(), 16000, id="a")
    corpus = generate([loud], pipeline(space=None, mix={"snr_db": -5}), tmp_path, stems=True, format="wav")
    check_stored_levels(corpus)
    (row,) = corpus
    assert row["measured"]["gain_db"] < -1
    expected = loud.audio * 10 ** (row["measured"]["gain_db"] / 20)
    np.testing.assert_allclose(read(tmp_path / row["stems"]["speech"]), expected, atol=1e-4)


def test_clean_audio_is_untouched_unless_it_would_clip(tmp_path, clip):
    hot = rs.Clip.from_array(4 * clip.audio, 16000, id="too-hot")
    kept, scaled = generate([clip, hot], rs.Pipeline(), tmp_path)
    assert np.array_equal(read(tmp_path / kept["audio_filepath"]), clip.audio)
    assert scaled["measured"]["gain_db"] == pytest.approx(20 * np.log10(0.99 / 2), abs=0.01)


def test_float_stems_sum_to_the_mixture_and_the_speech_is_the_dry_through_the_response(tmp_path, clip):
    (row,) = generate([clip], pipeline(k=3), tmp_path, stems=True, format="float")
    speech, noise, response = (read(tmp_path / path) for path in row["stems"].values())
    np.testing.assert_allclose(speech + noise, read(tmp_path / row["audio_filepath"]), atol=1e-6)
    gain = 10 ** (row["measured"]["gain_db"] / 20)
    np.testing.assert_allclose(speech, gain * np.convolve(clip.audio, response)[: len(speech)], atol=1e-4)


def test_noise_too_faint_for_16_bits_is_skipped_with_the_remedy(tmp_path, clip):
    conditions = rs.grid(pipeline("custom", classes=["white"]), {"mix.snr_db": [40, 80]})
    (skip,) = generate([clip], conditions, tmp_path / "flac").skipped
    assert skip["condition"] == "custom-snr80"
    assert "format=float" in skip["reason"]
    assert generate([clip], conditions, tmp_path / "float", format="float").skipped == []


def test_noise_is_already_reverberant_at_the_start_and_the_tail_adds_time(clip):
    noisy = pipeline(classes=["white"], k=1, space=rs.Room(rt60_s=2), tail_s=0.5)(clip)
    noise = noisy.stems["noise"]
    assert 20 * np.log10(noise[:800].std() / noise.std()) == pytest.approx(0, abs=1)
    assert len(noisy.audio) == len(clip.audio) + 8000


@pytest.mark.parametrize("length", [1, 15, 200, 3000])
def test_very_short_clips_get_a_true_level_too(length):
    noisy = pipeline("weather")(rs.Clip.from_array(hiss(1)[:length], 16000, id="a"))
    assert (len(noisy.audio), noisy.measured["snr_db"]) == (length, pytest.approx(5, abs=0.01))
