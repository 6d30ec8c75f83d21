"""A run stored in each released format must keep opening."""

import shutil
from pathlib import Path

import rsasim as rs


def test_format_1(cli):
    run = shutil.copytree(Path(__file__).parent / "fixtures" / "format-1", "run")
    assert [row["id"] for row in rs.Corpus(run)] == ["classroom/start", "clean/start"]
    found = rs.verify(run, progress=False)
    assert (found.with_stems, found.problems) == (2, [])
    assert "classroom      1   50.0" in cli("report", run).out
