"""The Markdown pages: their Python runs, their commands are accepted and their links lead somewhere."""

import collections
import dataclasses
import functools
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

import rsasim as rs
from rsasim.channels.effect import EFFECTS
from rsasim.core.settings import help_of, settings_of
from rsasim.enhancers.enhancer import ENHANCERS

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
# A block that begins with >>> is a doctest, so its output is checked too.
DOCTEST = """
import doctest, rsasim as rs
example = doctest.DocTestParser().get_doctest({!r}, globals(), "example", None, 0)
runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
assert not runner.run(example, clear_globs=False).failed
globals().update(example.globs)
"""
TAKES_A_CONFIG = ("demo", "preview", "generate", "sweep", "threshold")
LACKS_THE_READERS_FILE = re.compile(r"does not exist|No module named|is neither a file")


@functools.cache
def tokens(path):
    return MarkdownIt().enable("table").parse(path.read_text("utf-8"))


def blocks(page, language):
    return [token.content for token in tokens(ROOT / page) if token.type == "fence" and token.info == language]


def modules(page):
    """A block that begins with ``# NAME.py`` is that file. A block that begins with a class continues the file."""
    joined = re.sub(r"\0(?=class )", "\n", "\0".join(blocks(page, "python")))
    return {named[1]: block for block in joined.split("\0") if (named := re.match(r"# (\w+)\.py\b", block))}


def write_yaml_files(page, folder):
    """A block that begins with ``# NAME.yaml`` is that file."""
    for block in blocks(page, "yaml"):
        if named := re.match(r"# (\w+\.yaml)\b", block):
            (folder / named[1]).write_text(block, "utf-8")


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    typed = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rsasim ")]
    return [words for words in typed if "--help" not in words]


def without_the_readers_data(command, *words):
    """A command that only checks its settings. It has the bundled speech for data, so nothing is downloaded."""
    if command == "search":
        # It has no config to show. It checks its ranges, and then stops at the data.
        return [command, *words]
    words = [f"data={ROOT}/assets/speech" if word.startswith("data=") else word for word in words]
    words = [word for word in words if not word.startswith("noise=")]
    if command == "score":
        return [command, *(word if "=" in word else f"predictions={word}" for word in words)]
    return [command, *words, "--cfg", "job"] if command in TAKES_A_CONFIG else [command, *words]


def links(path):
    inline = [child for token in tokens(path) for child in token.children or ()]
    found = [each.attrs.get("href") or each.attrs.get("src") for each in inline]
    html = "".join(each.content for each in [*tokens(path), *inline] if each.type.startswith("html"))
    return [link for link in [*found, *re.findall(r'(?:src|href)="(.+?)"', html)] if link and ":" not in link]


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = [tokens(path)[at + 1].content for at, token in enumerate(tokens(path)) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, path):
    file, _, anchor = unquote(link).partition("#")
    target = (path.parent / file).resolve() if file else path
    if not anchor or not target.exists():
        return target.exists()
    # The headings of a generated page exist only in the site, whose strict build checks the links to them.
    return anchor in anchors(target) or "<!-- generated:" in target.read_text("utf-8")


def has_own_docstring(thing):
    """A dataclass or a named tuple with no docstring is given its signature as one."""
    doc = (thing.__doc__ or "").strip()
    return bool(doc) and doc != thing.__name__ and not doc.startswith(f"{thing.__name__}(")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_run(page, tmp_path):
    parts = [DOCTEST.format(block) if block.startswith(">>>") else block for block in blocks(page, "python")]
    write_yaml_files(page, tmp_path)
    (tmp_path / "example.py").write_text("\n".join(parts), "utf-8")
    result = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_are_accepted(page, cli, plugin_module, tmp_path):
    """Each is given to the real command line, which either shows its config or stops at a file that is not there."""
    write_yaml_files(page, tmp_path)
    for name, source in modules(page).items():
        plugin_module(name, source)
    refusals = []
    for words in commands(page):
        result = cli(*without_the_readers_data(*words))
        if result.status and not LACKS_THE_READERS_FILE.search(result.err):
            refusals.append(f"rsasim {shlex.join(words)}\n{result.err}")
    assert not refusals, "\n".join(refusals)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    assert [link for link in links(ROOT / page) if not leads_somewhere(link, ROOT / page)] == []


@pytest.mark.parametrize("link", ["absent.md", "install.md#absent", "#absent"])
def test_a_broken_link_is_noticed(link):
    assert not leads_somewhere(link, ROOT / "docs" / "development.md")


def test_every_public_name_has_a_docstring_of_its_own():
    assert [name for name in rs.__all__ if not has_own_docstring(getattr(rs, name))] == []


def test_a_generated_docstring_does_not_count():
    assert not has_own_docstring(dataclasses.make_dataclass("Bare", ["size"]))
    assert not has_own_docstring(collections.namedtuple("Bare", ["size"]))


@pytest.mark.parametrize("registry", [EFFECTS, ENHANCERS], ids=["effects", "enhancers"])
def test_every_effect_and_enhancer_explains_its_settings(registry):
    for name, kind in registry.items():
        assert has_own_docstring(kind), name
        for setting in settings_of(kind):
            assert help_of(kind).get(setting), f"{name} does not explain {setting}"


def test_the_scoring_examples_are_counted_as_shown():
    page = (ROOT / "docs" / "scoring.md").read_text("utf-8")
    examples = re.findall(r"^\| (.+) \| (.+) \| (\d+) of (\d+)", page, re.MULTILINE)
    assert len(examples) > 5
    for reference, output, errors, words in examples:
        language = "de" if "ß" in reference or "ö" in output else "en"
        assert rs.Transcription().count(reference, output, language) == (int(errors), int(words)), reference
