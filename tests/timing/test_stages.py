"""Timing, playback and sessions: the true times are those of the audio."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pytest

import rsasim as rs
from tests.helpers import RATE, generate, hiss, pipeline, rows, write

LIBRISPEECH = "speech/LibriSpeech/test-clean"


def between(audio, start_s, end_s):
    return audio[round(start_s * RATE) : round(end_s * RATE)]


def level_db(audio):
    return 10 * np.log10(np.mean(np.square(audio, dtype=np.float64)) + 1e-20)


def timed(clip, **settings):
    return rs.Pipeline(timing=rs.Timing(**settings))(clip)


def test_time_around_the_speech_moves_the_words_and_changes_no_sample(clip):
    plain, padded = timed(clip), timed(clip, lead_s=1.5, tail_s=2)
    assert np.array_equal(padded.audio, np.pad(clip.audio, (24000, 32000)))
    assert np.allclose(padded.measured["speech_s"], np.add(plain.measured["speech_s"], 1.5))
    assert [word.start for word in padded.words] == [word.start + 24000 for word in clip.words]


@pytest.mark.parametrize(("settings", "count"), [({"pause_s": 0.8}, 1), ({"gaps": 3, "gap_s": 0.8}, 3)])
def test_pauses_lie_inside_the_speech_and_the_noise_runs_through_them(clip, settings, count):
    made = pipeline(classes=["white"], k=1, space=None).replace(timing=rs.Timing(**settings))(clip)
    speech, inserted = made.measured["speech_s"], made.measured["inserted_s"]
    assert (len(inserted), made.text) == (count, clip.text)
    assert made.duration_s == pytest.approx(clip.duration_s + 0.8 * count)
    for start, end in inserted:
        assert speech[0][0] < start < end < speech[-1][1]
        assert not any(a < end and start < b for a, b in speech)
        assert not between(made.stems["speech"], start, end).any()
        assert level_db(between(made.audio, start, end)) == pytest.approx(level_db(made.stems["noise"]), abs=1)


def test_a_pause_in_a_number_lies_between_two_of_its_words(clip):
    texts = ["call", "four", "two", *["now"] * (len(clip.words) - 3)]
    words = tuple(dataclasses.replace(word, text=text) for word, text in zip(clip.words, texts, strict=True))
    spans = tuple(dataclasses.replace(span, text=text) for span, text in zip(clip.spans, texts, strict=True))
    made = timed(dataclasses.replace(clip, spans=spans), pause_s=1, pause_at="number")
    assert made.words[2].start - made.words[1].end == words[2].start - words[1].end + RATE
    with pytest.raises(rs.ItemError, match="no two digits"):
        timed(clip, pause_s=1, pause_at="number")


def test_a_cut_utterance_keeps_only_the_words_that_are_heard_whole(clip):
    made = timed(clip, cut_share=0.5)
    whole = [word.text for word in clip.words if word.end <= len(made.audio)]
    assert 2 < len(whole) < len(clip.words) - 2
    assert made.text.split() == whole
    assert made.measured["speech_s"][-1][1] <= made.duration_s + 1e-4


@pytest.mark.parametrize("microphone", [None, rs.Microphone("laptop")])
def test_a_scene_with_no_talker_has_the_same_noise_and_an_empty_reference(clip, microphone):
    scene = pipeline(k=2, mix={"snr_db": 20}).replace(microphone=microphone)
    present, absent = (scene.replace(timing=rs.Timing(talker=each))(clip) for each in ("present", "absent"))
    assert (absent.text, absent.measured["speech_s"], absent.stems["speech"].any()) == ("", [], False)
    # A clip that would pass full scale is turned down whole.
    gain = 10 ** ((present.measured["gain_db"] - absent.measured["gain_db"]) / 20)
    assert np.allclose(gain * absent.audio, present.stems["noise"], atol=1e-4)


def test_a_source_starts_at_its_time(clip):
    made = pipeline("custom", classes=["white"], k=1, space=None, start_s={"white": 2})(clip)
    assert not between(made.stems["noise"], 0, 2).any()
    assert between(made.stems["noise"], 2, 2.1).any()
    assert made.measured["sources"][0]["active_s"][0][0] == pytest.approx(2, abs=0.02)


def test_the_end_of_speech_is_the_aligned_last_words_and_no_noise_or_room_moves_it(data):
    aligned = rs.load(data / LIBRISPEECH, alignments=data / "speech/LibriSpeech-alignments/test-clean", limit=24)
    hall = pipeline(k=2, mix={"snr_db": -5}, space=rs.Room(rt60_s=1.2)).replace(timing=rs.Timing())
    errors_s = []
    for clip in (clip for clip in aligned if clip.words):
        bare = rs.Clip.from_array(clip.audio, RATE, id=clip.id)
        speech = timed(bare).measured["speech_s"]
        errors_s.append(abs(speech[-1][1] - clip.words[-1].end / RATE))
    assert len(errors_s) > 10
    assert np.median(errors_s) < 0.05
    assert hall(bare).measured["speech_s"] == speech


def test_an_rttm_file_gives_the_times(clip, tmp_path):
    path = tmp_path / "my times.rttm"
    turns = [f"SPEAKER {clip.id} 1 {times} <NA> <NA> anna <NA> <NA>" for times in ("2 0.5", "0.5 1", "1.25 0.5")]
    path.write_text("\r\n".join([";; a comment", *turns]), "utf-8-sig")
    assert timed(clip, rttm=path, lead_s=1).measured["speech_s"] == [[1.5, 2.75], [3.0, 3.5]]
    with pytest.raises(rs.ItemError, match="no recording called other"):
        timed(dataclasses.replace(clip, id="other"), rttm=path)
    (tmp_path / "bad.rttm").write_text("SPEAKER a 1 0,5 1")
    with pytest.raises(rs.ConfigError, match=r"Line 1 of .* needs a start and a duration"):
        rs.Timing(rttm=tmp_path / "bad.rttm")


def test_the_baseline_gets_the_same_timing(cli):
    words = "timing.lead_s=1 timing.pause_s=0.7 scene=weather limit=1 model=webrtc_vad task=vad out=run"
    assert cli("sweep", *words.split()).status == 0
    made = {row["condition"]: row for row in rows(Path("run/manifest.jsonl"))}
    (noisy,) = (row for name, row in made.items() if "weather" in name)
    (quiet,) = (row for name, row in made.items() if "weather" not in name and name != "clean")
    assert noisy["measured"]["speech_s"] == quiet["measured"]["speech_s"]
    assert made["clean"]["measured"]["speech_s"][0][0] == noisy["measured"]["speech_s"][0][0]
    assert made["clean"]["duration"] == pytest.approx(noisy["duration"] - 0.7)


@pytest.mark.parametrize("delay_ms", [0, 150])
def test_the_echo_has_its_level_and_its_delay(clip, delay_ms):
    made = rs.Pipeline(playback=rs.Playback(ser_db=-6, delay_ms=delay_ms, distortion=0))(clip)
    sent, echo = made.stems["playback"], made.stems["echo"]
    spectrum = np.fft.rfft(echo, 2 * len(echo)) * np.fft.rfft(sent, 2 * len(echo)).conj()
    lag = np.fft.irfft(spectrum / (np.abs(spectrum) + 1e-9)).argmax()
    assert 1000 * lag / RATE == pytest.approx(delay_ms, abs=3)
    assert level_db(made.stems["speech"]) - level_db(echo) == pytest.approx(-6, abs=1.5)
    assert np.allclose(made.stems["speech"] + echo, made.audio, atol=1e-6)


def test_the_loudspeaker_distorts(clip, tmp_path):
    write(tmp_path / "tone.wav", 0.1 * np.sin(2 * np.pi * 1000 * np.arange(5 * RATE) / RATE))

    def harmonics_db(distortion):
        echo = rs.Pipeline(playback=rs.Playback(path=tmp_path, distortion=distortion))(clip).stems["echo"]
        power = np.abs(np.fft.rfft(between(echo, 1, 2) * np.hanning(RATE))) ** 2
        return 10 * np.log10(power[1500:].sum() / power[:1500].sum())

    assert harmonics_db(0) < -50 < -30 < harmonics_db(1)


def test_webrtc_cancels_the_echo_and_a_function_gets_the_reference(clip):
    echoing = rs.Pipeline(timing=rs.Timing(lead_s=8), playback=rs.Playback(distortion=0))
    before, after = echoing(clip), echoing.replace(enhance=rs.Enhance("webrtc"))(clip)
    assert level_db(between(after.audio, 4, 8)) < level_db(between(before.audio, 4, 8)) - 20

    def reference(audio, sample_rate, playback=None):
        return playback

    own = echoing.replace(enhance=rs.Enhance(reference))(clip)
    assert np.allclose(own.audio, before.stems["playback"], atol=1e-6)


def test_a_session_holds_each_turn_where_its_label_says(clips):
    scene = pipeline(classes=["white"], k=1, space=None)
    session = rs.wrap(clips, scene.replace(session=rs.Session(minutes=0.6, gap_s=(1, 2))))[0]
    turns, speech = session.measured["turns"], session.stems["speech"]
    assert session.duration_s == 36
    assert session.text == " ".join(clips[clips.ids.index(turn["id"])].text for turn in turns)
    assert len({turn["id"] for turn in turns}) == len(turns) > 4
    for turn, following in itertools.pairwise(turns):
        assert 1 <= following["start"] - turn["end"] <= 2
        assert not between(speech, turn["end"] + 0.11, following["start"] - 0.11).any()
        assert level_db(between(speech, turn["start"], turn["end"])) > -35
        assert between(session.audio, turn["end"] + 0.2, following["start"] - 0.2).any()


def test_what_cannot_be_timed_is_refused_with_its_cause(clip):
    with pytest.raises(rs.ConfigError, match="needs a whole dataset"):
        rs.Pipeline(session=rs.Session())(clip)
    with pytest.raises(rs.ConfigError, match="not a session"):
        rs.Pipeline(session=rs.Session(), timing=rs.Timing(pause_s=1))
    with pytest.raises(rs.ItemError, match="ends before the echo"):
        rs.Pipeline(playback=rs.Playback(start_s=60))(clip)
    with pytest.raises(rs.ItemError, match="no speech was found"):
        timed(rs.Clip.from_array(np.zeros(RATE), RATE, id="silence"))


def test_a_recording_whose_level_cannot_show_the_speech_gets_a_notice(caplog):
    timed(rs.Clip.from_array(hiss(2), RATE, id="hiss"))
    assert "too noisy" in caplog.text


@pytest.fixture(scope="module")
def sessions(clips, tmp_path_factory):
    stages = pipeline(k=1).replace(session=rs.Session(minutes=0.3), timing=rs.Timing(lead_s=1), playback=rs.Playback())
    return generate(clips[:4], stages, tmp_path_factory.mktemp("sessions") / "corpus")


def test_sessions_verify_and_replay(sessions, cli):
    assert cli("verify", sessions.path).status == 0
    assert cli("replay", sessions.path, "out=again").status == 0
    hashes = [
        [row["sha256"] for row in rows(each)]
        for each in (sessions.path / "manifest.jsonl", Path("again/manifest.jsonl"))
    ]
    assert hashes[0] == hashes[1]


@pytest.mark.slow
def test_meeteval_reads_the_stm_and_pyannote_the_rttm(sessions, cli):
    import meeteval
    from pyannote.database.util import load_rttm, load_uem

    assert [cli("export", sessions.path, f"to={to}", f"out={to}").status for to in ("stm", "rttm")] == [0, 0]
    (row,) = rows(sessions.path / "manifest.jsonl")
    stm = meeteval.io.STM.load("stm/turns.stm")
    expected = [(turn["start"], turn["end"], turn["text"]) for turn in row["measured"]["turns"]]
    assert [(float(line.begin_time), float(line.end_time), line.transcript) for line in stm.lines] == expected
    (rate,) = meeteval.wer.cpwer(stm, stm).values()
    assert (rate.errors, rate.length) == (0, len(row["text"].split()))
    (annotation,), (uem,) = load_rttm("rttm/speech.rttm").values(), load_uem("rttm/all.uem").values()
    assert np.allclose([tuple(segment) for segment in annotation.itersegments()], row["measured"]["speech_s"])
    assert uem.duration() == row["duration"]
