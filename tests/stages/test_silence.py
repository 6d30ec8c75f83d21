import dataclasses

import numpy as np
import pytest

import rsasim as rs
from tests.helpers import RATE, generate, hiss, pipeline, read
from tests.listeners import english_words

TIMES = [
    ("Pay", 0.2, 0.5),
    ("twenty", 0.8, 1.1),
    ("five,", 1.1, 1.4),
    ("or", 1.45, 1.6),
    ("3", 1.9, 1.92),
    ("now.", 2.3, 2.6),
]
CLIP = rs.Clip("a", hiss(3), RATE, [rs.Span(text, round(a * RATE), round(b * RATE)) for text, a, b in TIMES])


def silenced(clip=CLIP, target="number", **settings):
    return rs.Pipeline(silence=rs.Silence(target, **settings))(clip)


def test_the_published_rule_and_the_manifest(tmp_path):
    (row,) = generate([CLIP], rs.Pipeline(silence=rs.Silence(pad_s=0.12, guard_s=0.03)), tmp_path, format="float")
    assert (row["condition"], row["text"], row["verbatim_text"]) == ("silence_number", CLIP.text, "Pay or now.")
    assert [word["kind"] for word in row["words"]] == ["word", "silenced", "silenced", "word", "silenced", "word"]
    assert row["measured"]["hidden_text"] == "twenty five"
    # The second is too short to trust, so it takes the whole gap.
    stretches = [{"text": "twenty five", "start": 0.68, "end": 1.42}, {"text": "3", "start": 1.63, "end": 2.27}]
    assert row["measured"]["silenced"] == stretches
    expected = CLIP.audio.copy()
    for stretch in stretches:
        expected[round(stretch["start"] * RATE) : round(stretch["end"] * RATE)] = 0
    assert np.array_equal(read(tmp_path / row["audio_filepath"]), expected)


@pytest.mark.parametrize(
    ("fill", "level", "likeness"), [("attenuate", 0.1, 1), ("noise", 0.806, 0.124), ("beep", 1, 0)]
)
def test_fills(fill, level, likeness):
    new, old = (clip.audio[13000:22000] for clip in (silenced(fill=fill), CLIP))
    assert new.std() / old.std() == pytest.approx(level, rel=0.04)
    assert np.corrcoef(new, old)[0, 1] == pytest.approx(likeness, abs=0.04)


def test_a_window_keeps_whole_words_and_their_text():
    result = silenced(window_s=0.3)
    assert (result.text, result.verbatim_text, result.measured["window_s"]) == ("twenty five, or", "or", [0.7, 1.7])
    (stretch,) = result.measured["silenced"]
    assert not result.audio[round(stretch["start"] * RATE) : round(stretch["end"] * RATE)].any()
    cut = silenced(window_s=0.3, fill="none")
    assert (cut.verbatim_text, cut.measured["hidden_text"]) == ("twenty five, or", None)
    assert np.array_equal(cut.audio, CLIP.audio[11200:27200])
    with pytest.raises(rs.ItemError, match="none would be heard"):
        silenced(window_s=0.01)
    with pytest.raises(rs.ItemError, match="none would be cut"):
        silenced(window_s=9, fill="none")


def test_a_clip_with_no_target_is_skipped_and_never_labelled_as_silenced(clips, tmp_path):
    corpus = generate([clips[0], clips[1]], rs.Pipeline(silence=rs.Silence("number")), tmp_path)
    assert [row["measured"]["hidden_text"] for row in corpus] == ["forty"]
    assert [skip["reason"] for skip in corpus.skipped] == ["silence: the transcript has no number to silence"]
    with pytest.raises(rs.ItemError, match="all in one case"):
        silenced(rs.Clip.from_array(hiss(1), RATE, id="a", text="IN LONDON"), "proper")


def test_a_silenced_word_adds_nothing_even_to_the_echo():
    other = CLIP.audio.copy()
    other[12800:22400] = other[12800:22400][::-1]
    room = rs.Pipeline(silence=rs.Silence(), **pipeline(k=0))
    assert np.array_equal(room(CLIP).audio, room(dataclasses.replace(CLIP, audio=other)).audio)


@pytest.mark.parametrize("reference", ["active", "rms"])
def test_paired_items_get_the_same_noise_and_a_true_label(clip, tmp_path, reference):
    scene = pipeline(mix={"reference": reference})
    conditions = {
        "intact": scene,
        "silenced": rs.Pipeline(silence=rs.Silence("words", words=["please open your books"]), **scene),
    }
    corpus = generate([clip], conditions, tmp_path, stems=True, format="float")
    intact, hidden = corpus
    assert np.array_equal(*(read(tmp_path / row["stems"]["noise"]) for row in corpus))
    assert hidden["measured"]["intact_snr_db"] == intact["measured"]["snr_db"] == 5
    assert abs(hidden["measured"]["snr_db"] - 5) > 0.2
    assert rs.verify(corpus, progress=False).problems == []


def test_a_repetition_does_not_give_the_word_away(clip):
    stages = {"disfluency": rs.Disfluency(kinds=["repetition", "stutter"], rate=1), "silence": rs.Silence("number")}
    result = rs.Pipeline(**stages)(clip)
    assert (result.text, "forty" in result.verbatim_text, " f-" in result.verbatim_text) == (clip.text, False, False)
    assert "forty" not in english_words(result)


def test_another_words_stutter_and_most_of_each_neighbour_stay(clips):
    stages = {"disfluency": rs.Disfluency(kinds=["stutter"], rate=1), "silence": rs.Silence("words", words={"rain"})}
    result = rs.Pipeline(**stages)(clips[1])
    assert ([s["text"] for s in result.measured["silenced"]], "r- reach" in result.verbatim_text) == (["rain"], True)
    assert silenced(pad_s=1, guard_s=-1).measured["silenced"][0] == {"text": "twenty five", "start": 0.4, "end": 1.5}


def test_real_words_vanish_and_their_neighbours_stay(data):
    clip = rs.load(data / "speech/aligned")[1]
    assert " ".join(english_words(clip)).count("lady") == 4
    heard = " ".join(english_words(silenced(clip, "words", words=["lady"])))
    assert ("lady" in heard, "so shady my fair" in heard, heard.endswith("apple gold")) == (False, True, True)


def test_silencing_a_function_word_gets_a_notice(caplog):
    silenced()
    assert not caplog.text
    silenced(target="words", words=["or"])
    assert "heard from their neighbours" in caplog.text
