import numpy as np
import pytest
import scipy.signal

import rsasim as rs
from rsasim.speech.disfluencies import KINDS
from tests.helpers import RATE, hiss
from tests.listeners import english_words, recalled, words_of
from tests.meters import pitch_hz

ADDED = {
    "filler": {"filler"},
    "repetition": {"repeat"},
    "phrase_repetition": {"repeat"},
    "stutter": {"fragment"},
    "prolongation": set(),
    "pause": set(),
    "false_start": {"reparandum", "fragment"},
    "repair": {"reparandum", "filler"},
}


def made(clip, name, seed=0, **settings):
    return rs.Pipeline(disfluency=rs.Disfluency.preset(name, **settings))(clip, seed=seed)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_on_its_own(clips, kind):
    seen = set()
    for clip in clips[:4]:
        result = made(clip, kind, rate=0.2)
        (count,) = result.measured["disfluencies"].values()
        assert result.measured["disfluency_rate"] == round(count / len(clip.words), 3)
        assert result.text == clip.text
        assert result.verbatim_text.split() == [word.text for word in result.words]
        assert result.duration_s > clip.duration_s + 0.12 * count
        seen |= {word.kind for word in result.words}
    assert seen == {"word", *ADDED[kind]}


@pytest.mark.parametrize("kind", KINDS)
def test_no_join_clicks(clips, kind):
    """A click is broadband, so it would stand out above a recording that has nothing over 3 kHz."""
    clip = clips[1]
    low = scipy.signal.sosfiltfilt(scipy.signal.butter(12, 2500, fs=RATE, output="sos"), clip.audio).astype(np.float32)
    result = made(rs.Clip(clip.id, low, RATE, clip.spans), kind, rate=0.6)
    above = scipy.signal.sosfiltfilt(scipy.signal.butter(8, 5000, "high", fs=RATE, output="sos"), result.audio)
    assert np.abs(above).max() < 0.001 * np.abs(low).max()


def test_what_is_added_is_in_the_speakers_own_voice(clips):
    for clip in clips[:2]:
        result = made(clip, "filler")
        filler = next(word for word in result.words if word.kind == "filler")
        assert 0.75 < pitch_hz(result.audio[filler.start : filler.end], RATE) / pitch_hz(clip.audio, RATE) < 1.05
        result = made(clip, "repetition")
        place = next(n for n, word in enumerate(result.words) if word.kind == "repeat")
        copy, word = (result.audio[w.start : w.end][200:-450] for w in result.words[place : place + 2])
        assert np.allclose(copy, word, atol=1e-6)


def test_a_pause_is_room_tone_and_not_digital_silence(clip):
    noisy = rs.Clip(clip.id, clip.audio + hiss(clip.duration_s, 0.001), RATE, clip.spans)
    result = made(noisy, "pause", rate=0.01)
    following = result.words[result.history[0].plan["events"][0]["word"]]
    assert result.audio[following.start - 6000 : following.start - 400].std() == pytest.approx(0.001, rel=0.2)


def test_rates_are_met_and_nested(clips):
    counts = {}
    for rate in (0, 0.2, 0.4):
        results = [made(clip, "custom", rate=rate) for clip in clips]
        counts[rate] = [result.history[0].plan["events"] for result in results]
        assert np.mean([result.measured["disfluency_rate"] for result in results]) == pytest.approx(rate, abs=0.04)
    assert all(event in more for fewer, more in zip(counts[0.2], counts[0.4], strict=True) for event in fewer)


def test_the_message_stays_recognisable(clips):
    pairs = [(words_of(clip.text), clip, made(clip, "light")) for clip in clips[:6]]
    before, after = (sum(len(recalled(pair[0], english_words(pair[n]))) for pair in pairs) for n in (1, 2))
    assert before - after <= 0.05 * sum(len(pair[0]) for pair in pairs)


def test_a_clip_with_no_place_for_the_kind_is_skipped():
    clip = rs.Clip("a", hiss(1), RATE, [rs.Span("Yes", 1000, 9000)])
    for kind in ("repair", "filler"):
        with pytest.raises(rs.ItemError, match=f"no place for a {kind}"):
            made(clip, kind)
