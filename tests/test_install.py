"""The plain install, outside the checkout and without torch."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.helpers import rows

ROOT = Path(__file__).resolve().parents[1]


def run(*command, cwd):
    result = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_generate_runs_from_a_wheel_and_from_a_git_url(tmp_path):
    source, scripts = tmp_path / "source", tmp_path / "env" / "bin"
    for name in ("rsasim", "conf", "assets"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Test", cwd=source)
    run(sys.executable, "-m", "build", "--outdir", tmp_path, source, cwd=tmp_path)
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)

    def generate_with(package, out, workers):
        run(scripts / "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", package, cwd=tmp_path)
        run(scripts / "rsasim", "generate", "recipe=demo", "limit=2", f"workers={workers}", f"out={out}", cwd=tmp_path)
        assert len(rows(tmp_path / out / "manifest.jsonl")) == 18
        assert '"backend": "numpy"' in (tmp_path / out / "run.json").read_text()

    generate_with(next(tmp_path.glob("*.whl")), "wheel", workers=2)
    for words, extra in (
        (["demo"], "models"),
        (["generate", "voice=piper", "out=voice"], "speech"),
        (["generate", "prosody=fast", "out=prosody"], "speech"),
    ):
        refused = subprocess.run([scripts / "rsasim", *words], cwd=tmp_path, capture_output=True, text=True)
        assert (refused.returncode, f'pip install ".[{extra}]"' in refused.stderr) == (2, True)
    run(scripts / "pip", "uninstall", "--yes", "rsasim", cwd=tmp_path)
    generate_with(f"git+{source.as_uri()}", "git", workers=1)
