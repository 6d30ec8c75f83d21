"""Small builders that many tests share."""

import io
import json

import numpy as np
import soundfile

import rsasim as rs

RATE = 16000


def pipeline(scene="classroom", *, mix=None, **settings):
    return rs.Pipeline(scene=rs.Scene.preset(scene, **settings), mix=rs.Mix(**(mix or {})))


def hiss(seconds, rms=0.1, seed=0):
    return (rms * np.random.default_rng(seed).standard_normal(round(seconds * RATE))).astype(np.float32)


def write(path, samples, rate=RATE, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, subtype=subtype or ("FLOAT" if path.suffix == ".wav" else None))
    return path


def read(path):
    return soundfile.read(path, dtype="float64")[0]


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def summary(clips):
    """What a dataset holds, in a form that can be compared."""
    return [(clip.id, clip.text, dict(clip.meta), clip.spans, clip.audio.tobytes()) for clip in clips]


def wav_bytes(samples, rate=RATE):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, format="WAV", subtype="FLOAT")
    return buffer.getvalue()


def write_rows(path, values):
    path.write_text("".join(json.dumps(row) + "\n" for row in values))
    return path


def contents(folder):
    """Every file's bytes, by relative path."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def generate(clips, conditions, out, **options):
    return rs.generate(clips, conditions, out=out, **{"backend": "numpy", "progress": False, **options})


def unwrapped(printed):
    """What a run or a command prints, with its sentences on one line again."""
    return " ".join(str(printed).split())


def hiss_clips(count, text, speakers):
    """Short clips with one transcript. Each is known by its length."""
    return [
        rs.Clip.from_array(
            hiss(0.1 + at / RATE, seed=at), RATE, id=f"c{at}", text=text, meta={"speaker": at % speakers}
        )
        for at in range(count)
    ]
