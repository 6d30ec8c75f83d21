import numpy as np
import pytest
from scipy import signal

import rsasim as rs
from rsasim.matching import faults
from rsasim.matching.coding import has_frames, rhythm_of


@pytest.fixture(scope="module")
def noisy(clips):
    scene = rs.Pipeline(scene=rs.Scene(classes=["pink"], k=1), mix=rs.Mix(snr_db=12))
    return [scene(clip, backend="numpy") for clip in clips[:8]]


def through(clips, *effects, **settings):
    return [rs.Pipeline(channel=rs.Channel(*effects, **settings))(clip).audio for clip in clips]


def test_sound_speech_has_no_fault(clips, noisy):
    for clip in (*clips, *noisy):
        assert faults.clipped_share(clip.audio) < 0.002
        assert faults.without_silence(clip.audio)[1].share == 0
    assert {faults.band_hz(clip.audio) for clip in noisy} == {(0, 8000)}


@pytest.mark.parametrize("rate", [6000, 8000, 11025])
def test_the_bandwidth_of_a_lower_sample_rate(noisy, rate):
    audio = signal.resample(signal.resample(noisy[0].audio, len(noisy[0].audio) * rate // 16000), len(noisy[0].audio))
    assert faults.band_hz(audio.astype(np.float32))[1] == pytest.approx(rate / 2, abs=100)


def test_the_band_of_a_telephone(noisy):
    lowest_hz, highest_hz = np.median([faults.band_hz(audio) for audio in through(noisy, "telephone")], axis=0)
    assert lowest_hz == pytest.approx(300, abs=50)
    assert highest_hz == pytest.approx(3400, abs=150)


@pytest.mark.parametrize("share", [0.01, 0.05, 0.3])
def test_clipping_is_found_at_any_level(noisy, share):
    limit = np.quantile(np.abs(noisy[0].audio), 1 - share)
    assert faults.clipped_share(0.1 * np.clip(noisy[0].audio, -limit, limit)) == pytest.approx(share, rel=0.3)


def test_dropouts_are_counted_and_cut_out(noisy):
    audio = noisy[0].audio.copy()
    for start in (9000, 20000, 41000):
        audio[start : start + 640] = 0
    mended, dropouts = faults.without_silence(audio)
    assert dropouts.share == pytest.approx(3 * 640 / len(audio), rel=0.1)
    assert dropouts.per_s == pytest.approx(3 / noisy[0].duration_s, rel=0.01)
    assert np.abs(mended)[: len(mended) // 64 * 64].reshape(-1, 64).max(axis=1).min() > 0


def test_padding_and_a_noise_gate_are_no_dropouts(noisy):
    silence = np.zeros(16000, np.float32)
    mended, dropouts = faults.without_silence(np.concatenate([silence, noisy[0].audio, silence, noisy[1].audio]))
    assert dropouts.share == 0
    assert len(mended) < len(noisy[0].audio) + len(noisy[1].audio) + 5000


@pytest.mark.parametrize(
    ("effect", "is_found"), [("gsm", True), ("opus:12", True), ("telephone", False), ("packet_loss", False)]
)
def test_a_speech_codec_is_found_by_its_frames(noisy, effect, is_found):
    assert has_frames([rhythm_of(audio) for audio in through(noisy, effect)]) == is_found


def test_the_buzz_of_the_mains_is_no_codec(noisy):
    buzz = np.diff((np.arange(100_001) * 50 / 16000 % 1) ** 3).astype(np.float32)
    buzzing = (clip.audio + 0.3 * clip.audio.std() / buzz.std() * buzz[: len(clip.audio)] for clip in noisy)
    assert not has_frames([rhythm_of(audio) for audio in buzzing])
