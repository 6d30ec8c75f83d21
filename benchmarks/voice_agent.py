"""How real detectors and recognisers hear a voice agent's user, and how true and how cheap the timing is.

    python -m benchmarks.voice_agent DATA OUT [--steps edges scenes talker echo invented hour]

DATA is the folder of real recordings for the tests. The speech is LibriSpeech's.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import rsasim as rs
from tests.helpers import rows

SPEECH = "speech/LibriSpeech/test-clean"
DETECTORS = "model=silero_vad,webrtc_vad"


def command(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "rsasim", *map(str, words)], check=True, capture_output=True)


def swept(arguments: argparse.Namespace, name: str, words: str, *metrics: str) -> None:
    """Run a sweep, and print some metrics of each model and condition, with their intervals."""
    out = arguments.out / name
    command("sweep", f"data={arguments.data / SPEECH}", *words.split(), f"out={out}", "signal_metrics=[]")
    print(f"\n{words}")
    for row in rs.Run.open(out).scores:
        if row["metric"] in metrics:
            figures = (f"{row[key]:.3f}" if row[key] is not None else "-" for key in ("value", "low", "high"))
            print(row["model"], row["condition"], row["metric"], *figures, sep="\t", flush=True)


def edges(arguments: argparse.Namespace) -> None:
    """The level's edges against the aligner's. The thresholds were chosen on the other half of these clips."""
    aligned = rs.load(arguments.data / SPEECH, alignments=arguments.data / "speech/LibriSpeech-alignments/test-clean")
    errors_ms = []
    for clip in [clip for clip in aligned if clip.words][1::2]:
        bare = rs.Clip.from_array(clip.audio, clip.sample_rate, id=clip.id)
        speech_s = rs.Pipeline(timing=rs.Timing())(bare).measured["speech_s"]
        true_s = np.array([clip.words[0].start, clip.words[-1].end]) / clip.sample_rate
        errors_ms.append(1000 * np.abs([speech_s[0][0], speech_s[-1][1]] - true_s))
    print(f"On {len(errors_ms)} clips, the start and the end are off by these ms (median, 95th percentile):")
    print(np.percentile(errors_ms, [50, 95], axis=0).T.round())


def scenes(arguments: argparse.Namespace) -> None:
    words = f"recipe=everyday limit=20 timing.lead_s=4 timing.tail_s=4 {DETECTORS} task=vad"
    swept(arguments, "scenes", words, "missed_speech", "false_alarm", "false_triggers_per_hour")


def talker(arguments: argparse.Namespace) -> None:
    scene = "scene=custom scene.classes=[competing_talker] scene.k=1 space=room mix.snr_db=30,20,10"
    words = f"limit=40 timing.tail_s=5 {scene} {DETECTORS} task=endpointing"
    swept(arguments, "talker", words, "endpoint_delay_s", "endless_turns", "cutoffs")


def echo(arguments: argparse.Namespace) -> None:
    words = f"limit=20 timing.lead_s=12 playback.ser_db=0,-10 enhance=none,webrtc {DETECTORS} task=vad"
    metrics = ("self_triggers_per_hour", "false_alarm", "missed_speech", "barge_in_delay_s", "missed_barge_ins")
    swept(arguments, "echo", words, *metrics)


def invented(arguments: argparse.Namespace) -> None:
    scene = "scene=kitchen,street,office,cafe mix.mode=physical microphone=laptop"
    words = f"limit=12 timing.talker=absent timing.tail_s=8 {scene} model=whisper-tiny,behind_vad"
    swept(arguments, "invented", words, "invented_words_per_hour")


def hour(arguments: argparse.Namespace) -> None:
    """Run this step alone, since the peak memory is that of all the commands so far."""
    out, start_s = arguments.out / "hour", time.perf_counter()
    words = "session.minutes=60 limit=1 scene=office model=silero_vad task=vad,endpointing workers=1 overwrite=true"
    command("sweep", f"data={arguments.data / SPEECH}", *words.split(), f"out={out}")
    peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"The sweep of an hour and its baseline took {time.perf_counter() - start_s:.0f} s and {peak_gb:.2f} GB.")
    clip = rs.load(out / rows(out / "manifest.jsonl")[-1]["audio_filepath"])[0]
    start_s = time.process_time()
    rs.SileroVad().answer([rs.Request(clip.audio, clip.sample_rate, "")], "cpu")
    print(f"Silero ran {clip.duration_s / (time.process_time() - start_s):.0f} times faster than real time.")


def main() -> None:
    steps = {step.__name__: step for step in (hour, edges, scenes, talker, echo, invented)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    arguments = parser.parse_args()
    for name in arguments.steps:
        steps[name](arguments)


if __name__ == "__main__":
    main()
