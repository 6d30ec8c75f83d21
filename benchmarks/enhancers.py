"""What the denoisers gain against pink noise at 5 dB, and their memory on a long clip.

    python -m benchmarks.enhancers SPEECH [gain memory]

SPEECH is a LibriSpeech folder. Everything runs on one core.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import rsasim as rs
from benchmarks.scale import measure
from tests.meters import si_sdr_db

METHODS = ("rnnoise", "deepfilternet", "noisereduce", "wavelet")
PINK = rs.Pipeline(scene=rs.Scene(classes=["pink"], k=1), mix=rs.Mix(snr_db=5))


def gain(clips):
    mixtures = [PINK(clip, backend="numpy") for clip in clips]
    for method in METHODS:
        pipeline = rs.Pipeline(enhance=rs.Enhance(method))
        for level_db in (0, -50) if method == "deepfilternet" else (0,):
            gains = []
            for mixture in mixtures:
                clip = rs.Clip.from_array(mixture.audio * 10 ** (level_db / 20), mixture.sample_rate, id=mixture.id)
                speech = mixture.stems["speech"]
                gains.append(si_sdr_db(pipeline(clip).audio, speech) - si_sdr_db(mixture.audio, speech))
            print(
                f"{method} at {level_db} dB: {np.mean(gains):+.1f} dB SI-SDR ({min(gains):+.1f} to {max(gains):+.1f})"
            )


def memory(clips):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "long.flac")
        soundfile.write(path, np.resize(np.concatenate([clip.audio for clip in clips]), 1800 * 16000), 16000)
        for method in METHODS:
            seconds, peak = measure(f"data={path}", f"enhance={method}", out=Path(scratch, method))
            print(f"{method}, 30 minutes: {seconds:.0f} s, {peak:,.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("parts", nargs="*", default=["gain", "memory"])
    arguments = parser.parse_args()
    clips = list(rs.load(arguments.speech, limit=60))
    for name in arguments.parts:
        {"gain": gain, "memory": memory}[name](clips)


if __name__ == "__main__":
    main()
