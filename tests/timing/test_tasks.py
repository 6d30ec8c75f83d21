"""Scripted models get the scores that their scripts imply, and detection errors agree with pyannote.metrics."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rsasim as rs
from tests.helpers import RATE, hiss, rows, unwrapped, write_rows

QUICK = {"backend": "numpy", "progress": False, "workers": 1, "signal_metrics": []}
E = rs.Event


class Scripted(rs.StreamingModel):
    def __init__(self, script, chunk_s=0.02):
        self.script, self.chunk_s = script, chunk_s

    def describe(self):
        return {"script": repr(self.script)}

    def start(self, language):
        self.heard = 0

    def feed(self, audio):
        before, self.heard = self.heard, self.heard + len(audio)
        return [event for event in self.script if before < round(event.time_s * RATE) <= self.heard]


def values(run, condition="clean"):
    return {row["metric"]: row["value"] for row in run.scores if row["condition"] == condition}


def scored(task, events, speech, duration=10.0, **measured):
    records = [{key: value for key, value in vars(event).items() if value is not None} for event in events]
    item = {"duration": duration, "measured": {"speech_s": speech, **measured}, "output_data": {"events": records}}
    return task.score(item, "")


@pytest.mark.parametrize("chunk_s", [0.001, 0.02, 0.333, 60])
def test_a_scripted_model_gets_its_known_scores_at_any_chunk_size(clip, chunk_s, tmp_path):
    stages = rs.Pipeline(timing=rs.Timing(lead_s=2, tail_s=2))
    made = stages(clip)
    ((start, end),), words = made.measured["speech_s"], [(word.text, word.end / RATE) for word in made.words]
    script = [
        E("speech_start", time_s=0.6, audio_s=0.5),
        E("speech_end", time_s=0.9, audio_s=0.75),
        E("speech_start", time_s=start + 0.3, audio_s=start + 0.1),
        E("partial", "wrong", time_s=start + 0.31),
        *(E("partial", " ".join(w for w, _ in words[: n + 1]), time_s=at + 0.2) for n, (_, at) in enumerate(words)),
        E("speech_end", time_s=end + 0.1, audio_s=end),
        E("turn_end", time_s=end + 0.5),
        E("final", clip.text, time_s=end + 0.7),
    ]
    tasks = [rs.VoiceActivity(), rs.Endpointing(), rs.Streaming()]
    run = rs.sweep([clip], stages, models={"m": Scripted(script, chunk_s)}, task=tasks, out=tmp_path, **QUICK)
    silent_s = made.duration_s - (end - start)
    expected = {
        "missed_speech": 0.1 / (end - start),
        "false_alarm": 0.25 / silent_s,
        "false_triggers_per_hour": 3600 / silent_s,
        "endpoint_delay_s": 0.5,
        "cutoffs": 0,
        "endless_turns": 0,
        "final_latency_s": 0.7,
        "word_latency_s": 0.2,
        "revised_words": 1 / len(words),
        "wer": 0,
    }
    assert {name: values(run)[name] for name in expected} == pytest.approx(expected, rel=2e-3, abs=1e-6)


def test_each_turn_is_cut_off_ended_or_endless():
    turns = [{"start": start, "end": start + 2} for start in (0, 3, 6)]
    events = [E("turn_end", time_s=1), E("turn_end", time_s=2.25), E("turn_end", time_s=10, is_forced=True)]
    counts = scored(rs.Endpointing(), [*events, E("turn_end", time_s=5.75)], [[0, 2], [3, 5], [6, 8]], turns=turns)
    assert counts == {
        "turn_errors": (2, 3),
        "cutoffs": (1, 3),
        "endpoint_delay_s": (1.0, 2),
        "late_endings": (1, 3),
        "endless_turns": (1, 3),
    }


def test_a_word_that_is_shown_before_it_is_spoken_has_no_latency():
    words = [{"text": text, "start": at, "end": at + 0.5, "kind": "word"} for text, at in (("the", 2), ("end", 3))]
    events = [{"kind": "final", "text": "the", "time_s": 1}, {"kind": "final", "text": "end", "time_s": 3.75}]
    item = {"duration": 5, "words": words, "measured": {"speech_s": [[2, 3.5]]}, "output_data": {"events": events}}
    assert rs.Streaming().score(item, "the end")["word_latency_s"] == (0.25, 1)


def test_self_triggers_and_barge_ins():
    events = [E("speech_start", time_s=1), E("speech_end", time_s=2), E("speech_start", time_s=5.25)]
    counts = scored(rs.VoiceActivity(), events, [[5, 8]], playback_s=[[0, 10]])
    assert counts["self_triggers_per_hour"] == pytest.approx((1, 7 / 3600))
    assert (counts["barge_in_delay_s"], counts["missed_barge_ins"]) == ((0.25, 1), (0, 1))
    assert scored(rs.VoiceActivity(), events[:1], [[5, 8]], playback_s=[[0, 10]])["missed_barge_ins"] == (1, 1)


def test_a_false_trigger_names_the_sound_that_caused_it(clip, tmp_path):
    scene = rs.Scene(classes=["white"], k=1, background=["brown"], start_s={"white": 1.5})
    stages = rs.Pipeline(timing=rs.Timing(talker="absent"), scene=scene, mix=rs.Mix())
    script = [E("speech_start", time_s=0.5), E("speech_end", time_s=0.6), E("speech_start", time_s=2)]
    run = rs.sweep([clip], stages, models={"m": Scripted(script)}, task=rs.VoiceActivity(), out=tmp_path, **QUICK)
    (row,) = (row for row in run.predictions if "sources" in row["measured"])
    assert [each["cause"] for each in row["false_triggers"]] == ["brown", "white"]
    assert any("White" in path.read_text("utf-8") for path in tmp_path.glob("figures/vad-timeline-*.svg"))


def test_words_without_a_talker_are_counted_by_the_hour(clips, tmp_path):
    stages = rs.Pipeline(timing=rs.Timing(talker="absent"), scene=rs.Scene(classes=["white"], k=1), mix=rs.Mix())
    run = rs.sweep(clips[:3], stages, models={"m": lambda request: "thank you"}, out=tmp_path, **QUICK)
    found = [row for row in run.scores if row["metric"] == "invented_words_per_hour" and row["value"] is not None]
    assert found[-1]["value"] == pytest.approx(6 * 3600 / sum(clip.duration_s for clip in clips[:3]), rel=1e-3)


def test_no_false_triggers_in_a_short_time_prove_little(clips, tmp_path):
    stages = rs.Pipeline(timing=rs.Timing(lead_s=10))
    run = rs.sweep(clips[:6], stages, models={"m": Scripted([])}, task=rs.VoiceActivity(), out=tmp_path, **QUICK)
    (row,) = (row for row in run.scores if row["metric"] == "false_triggers_per_hour")
    # With none in about a minute, Poisson's upper limit is nearly four a minute.
    assert (row["value"], row["high"]) == (0, pytest.approx(3.8 * 60, rel=0.1))


@pytest.mark.slow
@pytest.mark.parametrize("collar_s", [0, 0.5])
def test_detection_errors_agree_with_pyannote_on_real_conversations(data, collar_s, tmp_path):
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.database.util import load_rttm
    from pyannote.metrics.detection import DetectionErrorRate

    folder = data / "everyday/conversations"
    recordings = [rs.Clip.from_array(*soundfile.read(path), id=path.stem) for path in folder.glob("*.flac")]
    stages, task = rs.Pipeline(timing=rs.Timing(rttm=folder)), rs.VoiceActivity(collar_s=collar_s)
    run = rs.sweep(recordings, stages, models=["silero_vad", "webrtc_vad"], task=[task], out=tmp_path, **QUICK)
    assert len(run.predictions) == 4
    for row in run.predictions:
        (speakers,) = load_rttm(folder / f"{row['source_id']}.rttm").values()
        edges = [each["audio_s"] for each in row["output_data"]["events"] if each["kind"] != "turn_end"]
        detected = Annotation()
        for start, end in zip(edges[::2], [*edges[1::2], row["duration"]], strict=False):
            detected[Segment(start, end)] = "speech"
        truth, uem = speakers.get_timeline().support().to_annotation(), Timeline([Segment(0, row["duration"])])
        theirs = DetectionErrorRate(collar=collar_s)(truth, detected, uem=uem, detailed=True)
        assert row["counts"]["missed_speech"] == pytest.approx((theirs["miss"], theirs["total"]), abs=0.005)
        assert row["counts"]["false_alarm"][0] == pytest.approx(theirs["false alarm"], abs=0.005)


def test_a_model_cannot_see_ahead_or_claim_to():
    class Peeking(Scripted):
        def feed(self, audio):
            assert (audio.base, len(audio)) == (None, 320)
            return self.script

    request = rs.Request(hiss(1).astype(np.float32), RATE, "")
    assert Peeking([]).answer([request], "cpu") == [""]
    with pytest.raises(ValueError, match=r"in the chunk from 0 to 0\.02 s"):
        Peeking([E("turn_end", time_s=0.5)]).answer([request], "cpu")
    with pytest.raises(ValueError, match="which it has not heard"):
        Peeking([E("speech_start", audio_s=0.5)]).answer([request], "cpu")


def test_events_from_elsewhere_are_scored(cli):
    events = [{"kind": "turn_end", "time_s": 3.25}]
    write_rows(Path("events.jsonl"), [{"id": "a", "events": events, "speech_s": [[1, 3]], "duration": 5}])
    Path("events.csv").write_text(
        f'ID,Events,Speech S,Duration\na,"{json.dumps(events).replace(chr(34), 2 * chr(34))}","[[1,3]]",5'
    )
    for kind in ("jsonl", "csv"):
        assert cli("score", f"events.{kind}", "task=endpointing", f"out={kind}").status == 0
        assert {row["metric"]: row["value"] for row in rs.Run.open(kind).scores}["endpoint_delay_s"] == 0.25
    write_rows(Path("bad.jsonl"), [{"id": "a", "events": [{"kind": "turn_ended", "time_s": 1}]}])
    assert "Did you mean turn_end" in cli("score", "bad.jsonl", "task=endpointing", "out=bad").err.replace("'", "")


@pytest.mark.parametrize("duration", [2, "NaN"])
def test_speech_that_lies_outside_its_clip_is_refused(cli, duration):
    write_rows(Path("events.jsonl"), [{"id": "a", "events": [], "speech_s": [[1, 3]], "duration": duration}])
    assert "within the duration" in cli("score", "events.jsonl", "task=vad", "out=run").err


def test_a_column_of_other_events_beside_a_transcript_is_the_users_own(cli):
    Path("outputs.csv").write_text("id,text,output,events\na,hello,hello,laughter")
    assert cli("score", "outputs.csv", "out=run").status == 0
    assert rs.Run.open("run").predictions[0]["meta"]["events"] == "laughter"


def test_events_are_scored_against_a_corpus(cli):
    assert cli("generate", "timing.tail_s=2", "limit=2", "out=corpus").status == 0
    ends = {row["id"]: row["measured"]["speech_s"][-1][1] for row in rows(Path("corpus/manifest.jsonl"))}
    answers = [{"id": id, "events": [{"kind": "turn_end", "time_s": end + 0.4}]} for id, end in ends.items()]
    write_rows(Path("events.jsonl"), answers)
    assert cli("score", "events.jsonl", "data=corpus", "task=endpointing", "out=run").status == 0
    delays = [row["value"] for row in rs.Run.open("run").scores if row["metric"] == "endpoint_delay_s"]
    assert delays == [pytest.approx(0.4)]


def test_the_threshold_search_finds_the_pause_that_a_timer_cuts_and_the_gate_sees_a_hasty_timer(cli):
    model = "model=webrtc_vad task=endpointing limit=12"
    search = "threshold.key=timing.pause_s threshold.range=[0,2] threshold.step=0.25 model.silence_s=1.2 out=search"
    result = cli("threshold", *f"{model} {search}".split())
    assert result.status == 0, result.err
    (found,) = rs.Run.open("search").thresholds
    assert 0.75 <= found["value"] <= 1.5
    for name, silence_s in (("patient", 1.5), ("hasty", 0.3)):
        assert cli("sweep", *f"{model} timing.pause_s=0.7 model.silence_s={silence_s} out={name}".split()).status == 0
    gate = cli("gate", "hasty", "baseline=patient")
    assert (gate.status, "turn error" in unwrapped(gate.out)) == (1, True)


def test_a_model_that_does_not_stream_is_refused_a_timed_task(clips, tmp_path):
    with pytest.raises(rs.ConfigError, match="stream"):
        rs.sweep(
            clips[:1], rs.Pipeline(), models={"m": lambda request: ""}, task=rs.VoiceActivity(), out=tmp_path, **QUICK
        )
