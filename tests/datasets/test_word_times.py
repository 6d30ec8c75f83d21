import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

import rsasim as rs
from rsasim.datasets.words import Word, fitted, spans_for
from tests.helpers import RATE, generate, hiss, rows, write, write_rows


def save(path, format="long_textgrid", **tiers):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.PointTier("tones", [(0.5, "H")], 0, 3))
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 3))
    path.parent.mkdir(exist_ok=True)
    grid.save(str(path), format, includeBlankSpaces=True)


def times(clip):
    return [(word.text, word.start / RATE, word.end / RATE) for word in clip.words]


@pytest.mark.parametrize("format", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_textgrid_beside_the_audio(tmp_path, format, encoding):
    write(tmp_path / "a.wav", hiss(3))
    words = [(1e-05, 0.5, '"zoë"'), (0.5, 1, "sil"), (1, 1.5, "paid"), (1.5, 2, "fourteen"), (2, 2.25, "dollars")]
    path = tmp_path / "a.TextGrid"
    save(path, format, phones=[(0, 1, "z")], words=words)
    (tmp_path / "a.lab").write_text('"Zoë" paid $14!', "utf-8")
    path.write_text(path.read_text("utf-8"), encoding)
    assert times(rs.load(tmp_path)[0]) == [('"Zoë"', 0, 0.5), ("paid", 1, 1.5), ("$14!", 1.5, 2.25)]


def test_times_of_a_recording_are_cut_to_each_segment_and_speaker(tmp_path):
    write(tmp_path / "rec.wav", hiss(3))
    tiers = {"A - words": [(0.25, 0.5, "one"), (1.5, 2, "<unk>")], "B - words": [(1.25, 2.5, "mm")]}
    save(tmp_path / "grids/rec.TextGrid", **tiers)
    listed = [
        {"audio_filepath": "rec.wav", "offset": n, "duration": n + 1, "text": t} for n, t in enumerate(["One", "Xu"])
    ]
    clips = rs.load(write_rows(tmp_path / "m.jsonl", listed), alignments=tmp_path / "grids")
    assert [times(clip) for clip in clips] == [[("One", 0.25, 0.5)], [("Xu", 0.5, 1)]]


def test_times_that_do_not_fit_are_never_passed_on(tmp_path, caplog):
    write(tmp_path / "a.wav", hiss(3))
    (tmp_path / "a.txt").write_text("good morning")
    save(tmp_path / "a.TextGrid", words=[(0, 1, "good"), (1, 2, "night")])
    assert (rs.load(tmp_path)[0].text, rs.load(tmp_path)[0].words) == ("good morning", ())
    assert "do not spell their transcript" in caplog.text
    (tmp_path / "a.TextGrid").write_text((tmp_path / "a.TextGrid").read_text()[:300])
    assert rs.load(tmp_path)[0].words == ()
    assert "cut short" in caplog.text
    for line, message in (("b 1 0 1 good", "none of the items"), ("a 1 0 good", "Line 1 .* is not CTM")):
        (tmp_path / "x.ctm").write_text(line)
        with pytest.raises(rs.ConfigError, match=message):
            rs.load(tmp_path / "a.wav", alignments=tmp_path / "x.ctm")


def test_changed_times_are_not_reused(tmp_path):
    write(tmp_path / "in/a.wav", hiss(3))
    for start in (0.5, 0.75):
        save(tmp_path / "in/a.TextGrid", words=[(start, 1, "hi")])
        generate(rs.load(tmp_path / "in"), rs.Pipeline(), tmp_path / "out")
        assert rows(tmp_path / "out/manifest.jsonl")[0]["words"][0]["start"] == start


def test_real_textgrids_and_ctm_agree(data):
    folder = data / "speech/LibriSpeech-alignments"
    grids, ctm = (
        [times(clip) for clip in rs.load(data / "speech/LibriSpeech", alignments=folder / name)]
        for name in ("test-clean", "test-clean.ctm")
    )
    assert grids == ctm
    assert (sum(map(bool, grids)), grids[0][0]) == (140, ("NUMBER", 0.2, 0.62))


@given(st.lists(st.tuples(st.text("aßÉ中7", min_size=1), st.text(' ,."\n-', max_size=3)), min_size=1, max_size=6))
def test_word_times_never_change_the_transcript(tokens):
    text = "".join(word + gap for word, gap in tokens).rstrip()
    words = fitted([Word(word.upper(), index, index + 1) for index, (word, _) in enumerate(tokens)], text)
    clip = rs.Clip("a", hiss(6), RATE, spans_for(text, words, 6 * RATE, RATE))
    assert (clip.text, len(clip.words)) == (text, len(tokens))


def test_times_never_go_to_another_speakers_recording(tmp_path):
    for speaker in "AB":
        write(tmp_path / f"in/{speaker}/001.wav", hiss(3))
    (tmp_path / "grids").mkdir()
    save(tmp_path / "grids/A/001.TextGrid", words=[(0.5, 1, "hello")])
    assert [len(clip.words) for clip in rs.load(tmp_path / "in", alignments=tmp_path / "grids")] == [1, 0]
    (tmp_path / "x.ctm").write_text("001 1 0.5 0.5 hello")
    with pytest.raises(rs.ConfigError, match="could be those of"):
        rs.load(tmp_path / "in", alignments=tmp_path / "x.ctm")
