import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import rsasim as rs
from rsasim.cli.main import main
from rsasim.notices import forget_notices

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _fresh_notices():
    forget_notices()


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("RSASIM_TEST_DATA"):
        pytest.skip("RSASIM_TEST_DATA does not name the folder of real speech, noise and impulse responses")
    return Path(os.environ["RSASIM_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def clips():
    return rs.load()


@pytest.fixture(scope="session")
def clip(clips):
    return clips[0]


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    """Hugging Face's library, with its cache in the test's folder and no calls to the hub."""
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "hf-cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return datasets


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        captured = capsys.readouterr()
        return SimpleNamespace(status=status, out=captured.out, err=captured.err)

    return run
