"""How true the labels are, by the test suite's independent meters.

    python -m benchmarks.accuracy SPEECH NOISE RIRS

SPEECH is a dataset, NOISE a folder of recordings and RIRS a folder of impulse responses.
"""

from __future__ import annotations

import argparse
import tempfile

import numpy as np

import rsasim as rs
from tests import meters
from tests.helpers import read

ROOMS_M = {"office": (5, 4, 2.7), "classroom": (9, 7, 3), "long room": (20, 6, 3), "corridor": (30, 2, 2.5)}
RT60S_S = (0.2, 0.3, 0.5, 0.8, 1.2, 2.0)


def levels(speech: str, noise: str, rirs: str, limit: int) -> None:
    """Stored 16-bit stems, for every scene, space and K, with recorded and with synthesized noise."""
    pipeline = rs.Pipeline(scene=rs.Scene.preset("classroom"), mix=rs.Mix(snr_db=(-5, 20)))
    axes = {
        "scene": ["classroom", "weather", "pastoral", "outdoors"],
        "space": ["none", "room", "field", rs.Measured(rirs)],
        "scene.k": [1, 2, 3, 4, 8],
        "noise": [noise, None],
    }
    errors_db, residuals, peaks = [], [], []
    with tempfile.TemporaryDirectory() as out:
        corpus = rs.generate(rs.load(speech, limit=limit), rs.grid(pipeline, axes), out=out, stems=True)
        for row in corpus:
            heard, summed = (read(corpus.path / row["stems"][name]) for name in ("speech", "noise"))
            mixture = read(corpus.path / row["audio_filepath"])
            errors_db.append(abs(meters.snr_db(heard, summed) - row["steps"][1]["plan"]["snr_db"]))
            residuals.append(np.abs(heard + summed - mixture).max())
            peaks.append(np.abs(mixture).max())
        print(f"{len(corpus)} clips, {len(corpus.skipped)} skipped")
    median, high, worst = np.percentile(errors_db, [50, 99, 100])
    print(f"SNR error: median {median:.4f} dB, 99th percentile {high:.4f} dB, worst {worst:.4f} dB")
    print(f"Largest gap between the stems' sum and the mixture: {max(residuals):g}. Highest peak: {max(peaks):.4f}")


def rooms(count: int) -> None:
    """The talker's and four sources' responses, anywhere from 0.5 m to most of the room's length away."""
    for name, size in ROOMS_M.items():
        errors, lags = [], []
        for rt60_s in RT60S_S:
            room = rs.Room(size_m=size, rt60_s=rt60_s, distance_m=(0.5, 0.8 * size[0]))
            for seed in range(count):
                key = rs.Key(name, str(rt60_s), seed)
                plan = room.plan(key, 16000)
                spots = [plan["talker"], *room.place_sources(plan, ["anywhere"] * 4, key / "spots", 16000)]
                responses = room.responses(plan, spots, 16000)
                errors += [abs(meters.t30_s(response) / rt60_s - 1) for response in responses]
                lags.append(int(np.argmax(np.abs(responses[0]) > 0.5 / plan["distance_m"])))
        median, high = np.percentile(errors, [50, 95])
        within = np.mean(np.array(errors) <= 0.05)
        print(
            f"{name:10} {len(errors)} responses: RT60 error median {median:.1%}, 95th percentile {high:.1%}, "
            f"{within:.1%} within 5%; largest lag {max(lags)} samples"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("speech", "noise", "rirs"):
        parser.add_argument(name)
    parser.add_argument("--limit", type=int, default=20, help="utterances")
    parser.add_argument("--rooms", type=int, default=25, help="draws of each room and reverberation time")
    arguments = parser.parse_args()
    rooms(arguments.rooms)
    levels(arguments.speech, arguments.noise, arguments.rirs, arguments.limit)


if __name__ == "__main__":
    main()
