"""The built-in models that stream, and a server that follows OpenAI's realtime transcription protocol."""

import base64
import json
import threading
from pathlib import Path

import numpy as np
import pytest
from websockets.sync.server import serve

import rsasim as rs
from rsasim.models.streaming.recognizers import Pocketsphinx
from tests.helpers import RATE

slow = pytest.mark.slow
TRANSCRIPTION = "conversation.item.input_audio_transcription"


def events_of(model, audio):
    return model.answer([rs.Request(audio, RATE, "")], "cpu")[0].data["events"]


def times_of(events, kind):
    return [event["time_s"] for event in events if event["kind"] == kind]


@pytest.fixture(scope="module")
def paused(clip):
    return rs.Pipeline(timing=rs.Timing(lead_s=1, pause_s=1, tail_s=2))(clip)


@pytest.mark.parametrize("detector", [pytest.param(rs.SileroVad, marks=slow), rs.WebRtcVad])
def test_a_detectors_events_depend_on_neither_the_chunks_nor_what_comes_later(detector, paused):
    events = events_of(detector(), paused.audio)
    assert events_of(detector(chunk_s=0.007), paused.audio) == events
    assert events_of(detector(), paused.audio[: 3 * RATE]) == [event for event in events if event["time_s"] <= 3]
    (start, pause), (_, end) = paused.measured["speech_s"]
    assert times_of(events, "speech_start")[0] == pytest.approx(start + 0.1, abs=0.1)
    assert times_of(events, "turn_end") == pytest.approx([pause + 0.5, end + 0.5], abs=0.2)
    assert len(times_of(events_of(detector(silence_s=1.5), paused.audio), "turn_end")) == 1


@slow
def test_pocketsphinx_writes_while_the_talker_speaks(clip):
    made = rs.Pipeline(timing=rs.Timing(tail_s=1))(clip)
    events = events_of(Pocketsphinx(), made.audio)
    assert events_of(Pocketsphinx(rs.SileroVad(chunk_s=0.03)), made.audio) == events
    assert times_of(events, "partial")[0] < made.measured["speech_s"][0][0] + 1
    assert events[-1]["kind"] == "final"
    assert "page forty and read quietly" in events[-1]["text"]


def test_a_recogniser_behind_a_detector_hears_each_turn_and_no_silence(paused):
    model = rs.BehindVad(lambda request: f"{len(request.audio) / RATE}", "webrtc_vad")
    finals = [event for event in events_of(model, paused.audio) if event["kind"] == "final"]
    spoken_s = [end - start for start, end in paused.measured["speech_s"]]
    assert [float(event["text"]) for event in finals] == pytest.approx(np.add(spoken_s, 0.8), abs=0.25)
    assert events_of(model, np.zeros(RATE, np.float32)) == []


def test_your_own_class_gets_the_playback_and_its_events_are_reused(cli):
    Path("agent_ears.py").write_text(
        "import rsasim as rs\n"
        "class Ears(rs.StreamingModel):\n"
        "    takes_playback = True\n"
        "    def start(self, language):\n"
        "        self.has_fired = False\n"
        "        print(file=open('calls', 'a'))\n"
        "    def feed(self, audio, playback):\n"
        "        if playback.any() and not self.has_fired:\n"
        "            self.has_fired = True\n"
        "            yield rs.Event('speech_start')\n"
    )
    words = "model=python model.class=agent_ears:Ears task=vad,endpointing playback.start_s=1 limit=1 out=run"
    for _ in range(2):
        assert cli("sweep", *words.split()).status == 0
    starts = [times_of(row["output_data"]["events"], "speech_start") for row in rs.Run.open("run").predictions]
    assert sorted(starts) == [[], [], [pytest.approx(1.02, abs=0.05)], [pytest.approx(1.02, abs=0.05)]]
    assert Path("calls").read_text() == "\n\n"


class Realtime:
    """It hears speech from 0.2 to 0.6 s, whatever the audio."""

    def __init__(self):
        self.sessions, self.keys, self.refusal = [], [], None

    def __call__(self, connection):
        def send(type, **fields):
            connection.send(json.dumps({"type": type, "event_id": "event", "item_id": "item", **fields}))

        def transcribe():
            send("input_audio_buffer.committed")
            send(f"{TRANSCRIPTION}.delta", delta="Hel")
            send(f"{TRANSCRIPTION}.delta", delta="lo")
            send(f"{TRANSCRIPTION}.completed", transcript="Hello.", content_index=0)

        self.keys.append(connection.request.headers["Authorization"])
        send("session.created", session={"type": "transcription"})
        heard_ms = 0
        for message in map(json.loads, connection):
            if message["type"] == "session.update" and self.refusal:
                send("error", error={"type": "invalid_request_error", **self.refusal})
            elif message["type"] == "session.update":
                self.sessions.append(session := message["session"])
                send("session.updated", session=session)
            elif message["type"] == "input_audio_buffer.commit":
                transcribe()
            elif session["audio"]["input"]["turn_detection"]:
                heard_ms += len(base64.b64decode(message["audio"])) // 48
                if heard_ms == 320:
                    send("input_audio_buffer.speech_started", audio_start_ms=200)
                if heard_ms == 800:
                    send("input_audio_buffer.speech_stopped", audio_end_ms=800)
                    transcribe()


@pytest.fixture
def realtime(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-the-test")
    with serve(mock := Realtime(), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mock.url = f"http://127.0.0.1:{server.socket.getsockname()[1]}/v1"
        yield mock


def streamed(model, clip, out, task):
    short = rs.Clip.from_array(clip.audio[RATE : 2 * RATE], RATE, id="short", text="hello", meta={"language": "en"})
    options = {"progress": False, "signal_metrics": [], "task": task, "out": out}
    (row,) = rs.sweep([short], rs.Pipeline(timing=rs.Timing()), models={"m": model}, **options).predictions
    return row


@slow
def test_a_realtime_server_is_fed_in_real_time(realtime, clip, tmp_path):
    model = rs.OpenAIRealtime("gpt-4o-transcribe", base_url=realtime.url, silence_s=0.2)
    row = streamed(model, clip, tmp_path, rs.VoiceActivity())
    events = row["output_data"]["events"]
    assert [(event["kind"], event.get("text") or event.get("audio_s")) for event in events] == [
        ("speech_start", 0.2),
        ("speech_end", 0.6),
        ("turn_end", None),
        ("partial", "Hel"),
        ("partial", "Hello"),
        ("final", "Hello."),
    ]
    assert events[0]["time_s"] >= 0.32
    assert events[1]["time_s"] >= 0.8
    given = {
        "format": {"type": "audio/pcm", "rate": 24000},
        "transcription": {"model": "gpt-4o-transcribe", "language": "en"},
        "turn_detection": {"type": "server_vad", "silence_duration_ms": 200},
    }
    assert realtime.sessions == [{"type": "transcription", "audio": {"input": given}}]
    assert realtime.keys == ["Bearer a-key-for-the-test"]


@slow
def test_without_turn_detection_the_whole_clip_is_committed(realtime, clip, tmp_path):
    row = streamed(
        rs.OpenAIRealtime("m", base_url=realtime.url, turn_detection="none"), clip, tmp_path, rs.Transcription()
    )
    assert (row["output"], row["output_data"]["events"][-1]["is_forced"]) == ("Hello.", True)


@slow
def test_a_refused_session_stops_the_run_with_the_servers_reason(realtime, clip, tmp_path):
    realtime.refusal = {"code": "invalid_value", "message": "There is no such model."}
    with pytest.raises(rs.ConfigError, match="There is no such model"):
        streamed(rs.OpenAIRealtime("m", base_url=realtime.url), clip, tmp_path, rs.VoiceActivity())
