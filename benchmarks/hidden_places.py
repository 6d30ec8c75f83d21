"""Twenty places for testing ``rsasim match``, made of measured responses, recorded noise and FFmpeg's codecs.

Nothing here uses rsasim's rooms, mixing or meters. The first ten places are for development, and the other ten are held
out. The two halves share no impulse response and no noise recording.
"""

from __future__ import annotations

import csv
import dataclasses
import json
import subprocess
import zlib
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

from tests import meters

RATE = 16000
FIELD_CLIPS, TEST_CLIPS = 20, 50
LINES = {
    # The band that a line passes, and FFmpeg's options for its codec.
    "g711": ((300, 3400), "-ar 8000 -c:a pcm_mulaw -f wav"),
    "gsm": ((200, 3600), "-ar 8000 -c:a libgsm_ms -f wav"),
    "g726": ((300, 3400), "-ar 8000 -c:a g726 -b:a 32k -f wav"),
    "g722": ((50, 7000), "-c:a g722 -f wav"),
    "opus16": (None, "-c:a libopus -b:a 16k -application voip -f ogg"),
    "opus24": (None, "-c:a libopus -b:a 24k -application voip -f ogg"),
    "mp3": (None, "-c:a libmp3lame -b:a 32k -f mp3"),
    "aac": (None, "-c:a aac -b:a 32k -f adts"),
}


@dataclasses.dataclass(frozen=True)
class Place:
    """``noises`` gives each class's level in dB. ``margin_s`` is the time around the speech, or None for the file's."""

    name: str
    responses: str
    noises: dict[str, float]
    snr_db: float
    spread_db: float
    line: str | None = None
    margin_s: float | None = None
    clipped_share: float = 0
    lost_share: float = 0


AIR, PHONE = "rirs/aachen_air/air_binaural_", "everyday/phone_rirs/"
DEVELOPMENT = (
    Place("meeting-traffic", AIR + "meeting_1_0_[12]", {"traffic": 0}, 5, 3),
    Place("meeting-washer", AIR + "meeting_1_0_3", {"washing_machine": 0, "clock_tick": -10}, 8, 2, "opus16", 1.0),
    Place("lecture-keys", AIR + "lecture_1_0_1", {"wind": 0, "keyboard_typing": -3}, 14, 3, "mp3"),
    Place("lecture-quiet", AIR + "lecture_1_0_[23]", {"traffic": 0}, 25, 3, margin_s=0),
    Place("office-crowd", AIR + "office_1_0_1", {"crowd": 0}, 13, 2, "g722"),
    Place("kitchen-water", PHONE + "kitchen/hands_free", {"pouring_water": 0, "washing_machine": -3}, 12, 4, "g711"),
    Place("kitchen-ear", PHONE + "kitchen/at_ear", {"rain": 0}, 7, 3, "gsm", margin_s=0),
    Place("meeting-phone", PHONE + "meeting/hands_free", {"engine": 0}, 4, 3, "opus24", lost_share=0.06),
    Place("meeting-ear", PHONE + "meeting/at_ear", {"crowd": 0, "dog": -6}, 6, 3, margin_s=1.0, clipped_share=0.05),
    Place("forest-birds", "rirs/openair/Wheldrake*", {"chirping_birds": 0, "traffic": -4}, 8, 4, "aac"),
)
HELD_OUT = (
    Place("meeting-cafe", AIR + "meeting_1_0_[45]", {"babble": 0}, 8, 3),
    Place("office-vacuum", AIR + "office_1_0_2", {"vacuum_cleaner": 0}, 14, 3, "opus24", 1.0),
    Place("office-steps", AIR + "office_1_0_3", {"thunder": 0, "footsteps": -3}, 15, 2, "mp3", margin_s=0),
    Place("lecture-cafe", AIR + "lecture_1_0_[45]", {"babble": 0}, 18, 3, "aac"),
    Place("lecture-far", AIR + "lecture_1_0_6", {"stream": 0}, 26, 3),
    Place("stairway-train", AIR + "stairway*", {"train": 0}, 12, 4, "g722", clipped_share=0.03),
    Place("bathroom-phone", PHONE + "bathroom/hands_free", {"stream": 0}, 16, 3, "g726"),
    Place("bathroom-ear", PHONE + "bathroom/at_ear", {"babble": 0, "crying_baby": -6}, 6, 3, "opus16", lost_share=0.04),
    Place("office-phone", PHONE + "office/hands_free", {"train": 0, "siren": -8}, 11, 3, "gsm", margin_s=0),
    Place("office-ear", PHONE + "office/at_ear", {"thunder": 0, "crickets": -5}, 3, 4, "g711", 1.0),
)


def read(path: Path) -> np.ndarray:
    audio, rate = soundfile.read(path, always_2d=True)
    return soxr.resample(audio.mean(axis=1), rate, RATE) if rate != RATE else audio.mean(axis=1)


def recordings_of(data: Path, name: str) -> list[np.ndarray]:
    """The recordings of a class. A crowd is eight readers of Common Voice and AISHELL at once."""
    if name == "crowd":
        paths = sorted([*data.glob("speech/common_voice/**/*.mp3"), *data.glob("speech/data_aishell/**/*.wav")])
        voices = [audio / audio.std() for audio in map(read, paths)]
        return [sum(np.resize(np.concatenate(voices[first::8]), 30 * RATE) for first in range(8))]
    table = csv.DictReader((data / "noise/ESC-50/meta/esc50.csv").read_text().splitlines())
    stems = [Path(row["filename"]).stem for row in table if row["category"] == name]
    paths = [*data.glob(f"noise/ambience/{name}/*"), *data.glob(f"everyday/noise/{name}/*")]
    return list(map(read, sorted(paths) or [data / f"noise/ESC-50/audio/{stem}.flac" for stem in stems]))


def response_of(path: Path) -> np.ndarray:
    """A response from just before its direct sound, and without the noise floor that follows its decay."""
    response = read(path)
    response = response[max(np.argmax(np.abs(response) >= 0.1 * np.abs(response).max()) - 16, 0) :]
    level = np.square(response[: len(response) // 320 * 320]).reshape(-1, 320).mean(axis=1)
    floor = np.median(level[level > 0][-len(level) // 10 :])
    return response[: 320 * max(int(np.argmax(level <= 2 * floor)), 5)]


def utterances(data: Path, rng: np.random.Generator) -> tuple[list[Path], list[Path]]:
    """The field's utterances and the test's, by different speakers. Each place draws its own speakers."""
    speakers = rng.permutation(sorted(data.glob("speech/LibriSpeech/test-clean/*/")))
    files = [rng.permutation(sorted(speaker.glob("*/*.flac"))) for speaker in speakers]
    half = len(files) // 2
    field = [path for own in files[:half] for path in own[: FIELD_CLIPS // half]]
    return field, [path for own in files[half:] for path in own[: TEST_CLIPS // half]]


def transcript_of(path: Path) -> str:
    lines = next(path.parent.glob("*.trans.txt")).read_text().splitlines()
    return next(line.partition(" ")[2] for line in lines if line.startswith(f"{path.stem} "))


def with_margin(speech: np.ndarray, margin_s: float | None) -> np.ndarray:
    if margin_s is None:
        return speech
    if margin_s:
        return np.pad(speech, round(margin_s * RATE))
    _, start, end = meters.p56(speech, RATE)
    # P.56 starts 30 ms late, and holds on for 200 ms.
    return speech[max(start - 480, 0) : end - 2400]


def through_codec(clips: list[np.ndarray], options: str, scratch: Path) -> list[np.ndarray]:
    """All the clips in one stream, with silence between them. The codec's delay is found by correlation."""
    stream = np.concatenate([np.pad(clip, RATE // 4) for clip in clips]).astype(np.float32)
    raw, quiet = ["-f", "f32le", "-ar", str(RATE), "-ac", "1"], ["ffmpeg", "-y", "-v", "error"]
    subprocess.run([*quiet, *raw, "-i", "-", *options.split(), scratch], input=stream.tobytes(), check=True)
    decoded = subprocess.run([*quiet, "-i", scratch, *raw, "-"], capture_output=True, check=True).stdout
    scratch.unlink()
    heard = np.frombuffer(decoded, np.float32)
    at = int(np.argmax(signal.correlate(heard[: 5 * RATE + 3000], stream[: 5 * RATE], "valid"))) + RATE // 4
    starts = at + np.cumsum([0, *(len(clip) + RATE // 2 for clip in clips)])
    return [heard[start : start + len(clip)].copy() for start, clip in zip(starts, clips, strict=False)]


def record(place: Place, data: Path, paths: list[Path], margin_s: float | None, out: Path, rng) -> list[dict]:
    """Write some utterances as they sound in a place. Their truth is that of the band which its line passes."""
    responses = [response_of(path) for path in sorted(data.glob(f"{place.responses}.flac"))]
    noises = {name: recordings_of(data, name) for name in place.noises}
    band, options = LINES.get(place.line or "", (None, None))
    sections = signal.butter(8, band, "bandpass", fs=RATE, output="sos") if band else None
    sections = signal.butter(4, 40, "highpass", fs=RATE, output="sos") if sections is None else sections
    clips, rows = [], []
    for path in paths:
        dry, response = with_margin(read(path), margin_s), responses[rng.integers(len(responses))]
        speech = signal.sosfilt(sections, signal.fftconvolve(dry, response)[: len(dry)])
        noise = np.zeros(len(dry) + RATE)
        for name, level_db in place.noises.items():
            source = noises[name][rng.integers(len(noises[name]))]
            noise += (
                np.resize(np.roll(source, rng.integers(len(source))), len(noise)) / source.std() * 10 ** (level_db / 20)
            )
        room = responses[rng.integers(len(responses))]
        noise = signal.sosfilt(sections, signal.fftconvolve(noise, room)[: len(noise)])[RATE:]
        power, start, end = meters.p56(speech, RATE)
        snr_db = rng.normal(place.snr_db, place.spread_db)
        noise *= (power / np.mean(noise[start:end] ** 2)) ** 0.5 * 10 ** (-snr_db / 20)
        audio = (speech + noise) * 10 ** (rng.normal(-28, 2) / 20) / power**0.5
        limit = np.quantile(np.abs(audio), 1 - place.clipped_share)
        clips.append(np.clip(audio, -limit, limit) * min(1, 0.9 / limit))
        truth = {"snr_db": snr_db, "rt60_s": meters.t30_s(response), "c50_db": meters.c50_db(response)}
        rows.append({"audio_filepath": path.name, "text": transcript_of(path), "speaker": path.parts[-3], **truth})
    out.mkdir(parents=True, exist_ok=True)
    for path, audio in zip(paths, through_codec(clips, options, out / "coded") if options else clips, strict=True):
        for burst in rng.integers(len(audio) // 320, size=round(place.lost_share * len(audio) / 640)):
            audio[320 * burst : 320 * (burst + 2)] = 0
        soundfile.write(out / path.name, np.clip(audio, -1, 1), RATE)
    return rows


def build(place: Place, data: Path, out: Path) -> Path:
    """Write a place's field recordings, its clean test set, and that set as it truly sounds there."""
    folder = out / place.name
    if not (folder / "field.jsonl").exists():
        rng = np.random.default_rng(zlib.crc32(place.name.encode()))
        field, test = utterances(data, rng)
        true = record(place, data, test, None, folder / "true", rng)
        listings = {
            "true": [row | {"audio_filepath": f"true/{row['audio_filepath']}"} for row in true],
            "clean": [
                {"audio_filepath": str(path.resolve()), "text": row["text"], "speaker": row["speaker"]}
                for path, row in zip(test, true, strict=True)
            ],
            "field": record(place, data, field, place.margin_s, folder / "field", rng),
        }
        for name, rows in listings.items():
            (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder
