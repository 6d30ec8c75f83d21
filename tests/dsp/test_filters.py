import subprocess
import sys

import numpy as np
import pytest
import threadpoolctl
from scipy import signal

from rsasim.dsp.backend import Backend
from rsasim.dsp.batching import convolve_all
from rsasim.dsp.filters import decaying_sums, high_pass
from tests.helpers import hiss


@pytest.mark.parametrize(
    ("cutoff_hz", "rate", "order"), [(20, 16000, 4), (20, 192000, 4), (50, 8000, 2), (3000, 8000, 4)]
)
@pytest.mark.parametrize("length", [1, 31, 32, 4096, 50001])
def test_the_high_pass_is_scipys(cutoff_hz, rate, order, length):
    sound = hiss(4)[:length] + 0.3
    expected = signal.sosfilt(signal.butter(order, cutoff_hz, "highpass", fs=rate, output="sos"), sound)
    np.testing.assert_allclose(high_pass(sound, cutoff_hz, rate, order=order), expected, rtol=0, atol=1e-9)


def test_the_high_pass_does_not_depend_on_the_number_of_threads():
    sound, results = hiss(60), []
    for threads in (1, 2):
        with threadpoolctl.threadpool_limits(threads):
            results.append(high_pass(sound, 20, 16000, order=4))
    assert np.array_equal(*results)


def test_decaying_sums_are_one_pole_filters():
    values, factors = hiss(1).reshape(-1, 4).astype(complex), np.array([0, 0.5, 0.9999, 0.99j])
    expected = [signal.lfilter([1], [1, -factor], column) for factor, column in zip(factors, values.T, strict=True)]
    np.testing.assert_allclose(decaying_sums(values, factors).T, expected, atol=1e-10)


@pytest.mark.parametrize("backend", [Backend("numpy"), Backend("torch")], ids=["numpy", "torch"])
def test_rows_of_any_lengths_are_convolved_together_as_they_are_alone(backend):
    rng = np.random.default_rng(0)
    shapes = [(1, 50), (2, 1), (700, 900), (900, 30000), (9000, 100), (9500, 70000), (10000, 99000), (40, 1_100_000)]
    responses = [rng.standard_normal(taps, np.float32) / np.float32(taps**0.5) for taps, _ in shapes]
    sounds = [rng.standard_normal(taps - 1 + length, np.float32) for taps, length in shapes]
    for sound, response, wet in zip(sounds, responses, convolve_all(sounds, responses, backend), strict=True):
        np.testing.assert_allclose(wet, signal.fftconvolve(sound, response, "valid"), atol=1e-5)
        assert np.array_equal(wet, convolve_all([sound], [response], backend)[0])


def test_a_short_command_imports_nothing_that_is_slow_to_load(tmp_path):
    words = ["generate", "scene=classroom", "scene.k=4", "limit=1", "backend=numpy", f"out={tmp_path}"]
    script = f"import sys; from rsasim.cli.main import main; assert main({words}) == 0; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy.signal", "scipy.ndimage", "pyroomacoustics", "torch", "loky", "optuna"} & set(loaded)
