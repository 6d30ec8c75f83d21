import numpy as np
import pytest
import threadpoolctl
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from rsasim.dsp.backend import Backend
from rsasim.dsp.convolution import convolve_valid
from rsasim.dsp.decay import measure_rt60_s
from rsasim.dsp.levels import speech_activity, speech_band_advantage_db
from rsasim.dsp.mixing import headroom_gain, power, snr_gain, sum_sources
from tests import meters
from tests.helpers import hiss

BACKENDS = pytest.mark.parametrize("backend", [Backend("numpy"), Backend("torch")], ids=["numpy", "torch"])


def convolve(backend, signals, responses):
    with backend.repeatable():
        return backend.numpy(convolve_valid(backend.array(signals), backend.array(responses)))


@BACKENDS
@given(st.integers(1, 30000), st.integers(1, 9000), st.integers(1, 5))
def test_convolution_is_scipys_and_a_row_does_not_depend_on_its_batch(backend, length, taps, count):
    rng = np.random.default_rng(length)
    signals = rng.standard_normal((count, taps - 1 + length), dtype=np.float32)
    responses = rng.standard_normal((count, taps), dtype=np.float32) / taps**0.5
    result = convolve(backend, signals, responses)
    expected = signal.fftconvolve(signals.astype(float), responses.astype(float), "valid", axes=-1)
    np.testing.assert_allclose(result, expected, atol=1e-5)
    assert np.array_equal(convolve(backend, signals[-1:], responses[-1:])[0], result[-1])


@BACKENDS
def test_long_convolution_has_no_seams(backend):
    signals, response = hiss(150), hiss(0.5, 0.01, seed=1)
    expected = signal.oaconvolve(signals.astype(float), response.astype(float), "valid")
    np.testing.assert_allclose(convolve(backend, signals, response), expected, atol=1e-6)


@BACKENDS
def test_a_padded_batch_is_mixed_by_its_masks(backend):
    lengths = [16000, 5000]
    sources = [np.stack([hiss(1, 0.3, seed), hiss(1, 2, seed + 9)]) for seed in range(3)]
    mask = backend.array(np.arange(16000) < np.array(lengths)[:, None])
    total, levels = sum_sources(map(backend.array, sources), mask, equalise=[True] * len(sources))
    gains = snr_gain(0.01, power(total, mask), backend.array(np.float32([0, 10])))
    noise = backend.numpy(total * gains[:, None])
    assert [np.mean(row[:n] ** 2) for row, n in zip(noise, lengths, strict=True)] == pytest.approx([0.01, 0.001], 1e-4)
    assert [backend.numpy(level).tolist() for level in levels] == [[1, 1]] * 3
    peaks = backend.array(np.float32([[0.5, 0], [0, -2]]))
    assert backend.numpy(headroom_gain(peaks)) == pytest.approx([1, 0.495])


def test_a_callers_limit_on_threads_changes_no_bit():
    signals, response, before = hiss(8)[None], hiss(0.7, 0.01, seed=1)[None], torch.get_num_threads()
    expected = convolve(Backend("torch"), signals, response)
    torch.set_num_threads(2)
    with threadpoolctl.threadpool_limits(1), Backend("torch").repeatable():
        assert "mkl_get_max_threads() : 2" not in torch.__config__.parallel_info()
        assert np.array_equal(convolve(Backend("torch"), signals, response), expected)
    torch.set_num_threads(before)


def test_rendering_leaves_torchs_threads_as_they_were():
    before = torch.get_num_threads()
    with Backend("torch").repeatable():
        assert torch.get_num_threads() == 1
    assert torch.get_num_threads() == before


@pytest.mark.parametrize("gain", [1, 1e-4, 37])
def test_the_active_level_agrees_with_a_sample_by_sample_meter_at_any_scale(clips, gain):
    for clip in clips:
        level, start, end = meters.p56(clip.audio, 16000)
        found = speech_activity(clip.audio * np.float32(gain), 16000)
        assert 10 * np.log10(found.power / gain**2 / level) == pytest.approx(0, abs=0.01)
        assert (found.start, found.end) == pytest.approx((start, end), abs=3)


def test_rumble_is_far_weaker_in_the_speech_band(clip):
    rumble = signal.sosfilt(signal.butter(2, 150, fs=16000, output="sos"), hiss(clip.duration_s)).astype(np.float32)
    shares = [meters.band_db(x, 300, 3400) - meters.band_db(x, 0, 8000) for x in (clip.audio, rumble)]
    advantage = speech_band_advantage_db(clip.audio, rumble, 16000)
    assert advantage == pytest.approx(shares[0] - shares[1], abs=0.2)
    assert advantage > 10


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_an_exponential_decay_measures_its_own_time(rate):
    t = np.arange(2 * rate) / rate
    tones = np.sin(2 * np.pi * 500 * t) + np.sin(2 * np.pi * 1000 * t)
    response = (tones * 10 ** (-3 * t / 0.8)).astype(np.float32)
    assert measure_rt60_s(response, rate) == pytest.approx(0.8, rel=0.01)
    assert measure_rt60_s(response[: rate // 4], rate) is None


def test_a_click_or_steady_noise_has_no_reverberation_time():
    assert measure_rt60_s(np.eye(1, 8000, dtype=np.float32)[0], 16000) is None
    assert measure_rt60_s(hiss(1), 16000) is None
