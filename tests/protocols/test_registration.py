import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rsasim as rs
from rsasim.report.benchmarks import BenchmarkReport
from rsasim.report.tables import Table
from tests.helpers import write_rows

PACKAGE = Path(rs.__file__).parent


class Clips(BenchmarkReport):
    name = "clips"

    def tables(self, results):
        rows = [(section.model, str(section.main[0]["items"])) for section in results.sections]
        yield Table("clips", "Clips for each model", ("Model", "Clips"), rows)

    def model_findings(self, model, results):
        yield f"{model} has been counted."


@pytest.fixture
def outputs(tmp_path):
    items = [{"id": id, "text": "good morning", "hyp": "good evening"} for id in "ab"]
    return write_rows(tmp_path / "m.jsonl", items)


def printed_by(script, folder):
    result = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_registered_benchmark_adds_its_table_and_findings(outputs, tmp_path):
    rs.register(Clips)
    printed = str(rs.score(outputs, out=tmp_path / "run", progress=False))
    assert "Clips for each model\nModel  Clips\nm          2" in printed
    assert "- m has been counted." in printed
    assert "Clips for each model" in (tmp_path / "run/report.html").read_text("utf-8")


def test_finding_the_tasks_loads_no_heavy_library(tmp_path):
    script = "import sys; from rsasim.tasks.task import TASKS; TASKS['asr']; print(*sys.modules)"
    assert set(printed_by(script, tmp_path).split()).isdisjoint({"matplotlib", "torch", "transformers", "bm25s"})


@pytest.mark.slow
def test_the_package_works_with_no_protocol(outputs, tmp_path):
    protocols = [path.name for path in (PACKAGE / "protocols").iterdir() if path.is_dir()]

    def left_out(folder, names):
        return protocols if Path(folder).name == "protocols" else []

    shutil.copytree(PACKAGE, tmp_path / "rsasim", ignore=left_out)
    for name in ("assets", "conf"):
        if not (PACKAGE / name).exists():
            (tmp_path / name).symlink_to(PACKAGE.parent / name)
    script = (
        "from rsasim.cli.main import main; from rsasim.tasks.task import TASKS; print(sorted(TASKS));"
        f"assert main(['score', '{outputs.name}', 'out=run']) == 0"
    )
    printed = printed_by(script, tmp_path)
    assert "['asr', 'classification', 'endpointing', 'entities', 'judged', 'math', 'streaming', 'vad']" in printed
    assert "m makes 50 errors for every 100 words" in printed
