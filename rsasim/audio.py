"""Audio in and out: decoding, the downmix, resampling and encoding."""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike, NDArray

from rsasim.errors import ItemError

Audio: TypeAlias = NDArray[np.float32]

MIN_SAMPLE_RATE = 8000
MAX_SAMPLE_RATE = 192_000
FORMATS = {"flac": ".flac", "wav": ".wav", "float": ".wav"}
SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph"}
    | {".w64", ".rf64", ".m4a", ".mp4", ".aac", ".wma", ".webm", ".amr", ".mka"}
)
PCM_SCALE = 32768.0
_BLOCK = 1 << 18
_MAX_CHANNELS = 64
# Programs that write WAV to a pipe put a size of about 2 or 4 GB in the header.
_STREAMED_SIZE = 0x7FFF0000


def as_mono(samples: ArrayLike) -> Audio:
    """Any array of samples as mono float32, in a new array.

    Integers are scaled to ±1 by their type's full scale. Of two axes the shorter holds the channels, which are
    averaged.
    """
    array = np.asarray(samples)
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise ItemError(f"audio must be a 1-D or 2-D array of numbers, not {array.dtype} of shape {array.shape}")
    if not array.size:
        raise ItemError("the audio is empty")
    if array.dtype.kind in "iu":
        if array.dtype.itemsize > 4:
            raise ItemError(f"the full scale of {array.dtype} audio is unknown; pass int16, int32 or floats within ±1")
        half = 2.0 ** (8 * array.dtype.itemsize - 1)
        array = array.astype(np.float32) / np.float32(half) - np.float32(array.dtype.kind == "u")
    if array.ndim == 2:
        if min(array.shape) > _MAX_CHANNELS:
            raise ItemError(f"an array of shape {array.shape} is not one recording of up to {_MAX_CHANNELS} channels")
        array = _downmix(array if array.shape[0] >= array.shape[1] else array.T)
    return np.array(array, dtype=np.float32)


def _downmix(frames: NDArray[Any]) -> NDArray[Any]:
    return frames[:, 0] if frames.shape[1] == 1 else frames.mean(axis=1, dtype=np.float32)


def peak(audio: Audio) -> float:
    """The largest magnitude; NaN if any sample is."""
    return float(np.maximum(audio.max(), -audio.min()))


def check_audio(audio: Audio) -> None:
    """Refuse audio that no stage could process."""
    if not audio.size:
        raise ItemError("the audio is empty")
    if not np.isfinite(peak(audio)):
        raise ItemError("the audio holds NaN or infinite samples")


def resample(audio: Audio, source_rate: int, sample_rate: int) -> Audio:
    """Audio at another rate, with no delay."""
    if source_rate == sample_rate:
        return audio
    return np.asarray(soxr.resample(audio, source_rate, sample_rate), dtype=np.float32)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream.fileno(), closefd=False) as sound:
            # libsndfile reads what there is of a WAV file that was cut short, and says so only in its log.
            sizes = re.search(r"^data : (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE)
            if sizes and 1.01 * int(sizes[2]) < int(sizes[1]) < _STREAMED_SIZE:
                raise ItemError(
                    f"{path} is cut short: it has {int(sizes[2]):,} of its {int(sizes[1]):,} bytes of audio"
                )
            yield sound
    except OSError as error:
        raise ItemError(f"cannot read {path}: {error.strerror or error}") from error
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise ItemError(f"cannot decode {path} ({cause}); if it is not damaged, convert it to WAV or FLAC") from error


def audio_duration_s(path: Path) -> float:
    """The length of a file, from its header."""
    with _opened(path) as sound:
        return float(sound.frames / sound.samplerate)


def read_audio(
    path: Path,
    sample_rate: int | None = None,
    *,
    offset_s: float = 0.0,
    duration_s: float | None = None,
    channel: int | None = None,
) -> tuple[Audio, int]:
    """Decode a file, or a part of it, to mono float32.

    Channels are averaged unless ``channel`` picks one. The work goes block by block, so a long file with many
    channels or a high rate needs little more memory than the result.

    Returns:
        The samples and their rate, which is the file's own if ``sample_rate`` is None.
    """
    with _opened(path) as sound:
        source_rate = int(sound.samplerate)
        rate = sample_rate or source_rate
        start = round(offset_s * source_rate)
        if start and start >= sound.frames:
            raise ItemError(f"the offset {offset_s:g} s is past the end of {path} ({sound.frames / source_rate:g} s)")
        if start:
            sound.seek(start)
        left = sound.frames - start if duration_s is None else round(duration_s * source_rate)
        resampler = None if rate == source_rate else soxr.ResampleStream(source_rate, rate, 1)
        blocks = [np.zeros(0, np.float32)]
        while left > 0 and len(frames := sound.read(min(left, _BLOCK), dtype="float32", always_2d=True)):
            left -= len(frames)
            mono = np.ascontiguousarray(_downmix(frames) if channel is None else frames[:, channel])
            blocks.append(resampler.resample_chunk(mono) if resampler else mono)
        if resampler:
            blocks.append(resampler.resample_chunk(blocks[0], last=True))
    audio = np.concatenate(blocks)
    try:
        check_audio(audio)
    except ItemError as error:
        raise ItemError(f"{error} in {path}") from None
    return audio, rate


def quantise(audio: Audio) -> NDArray[np.int16]:
    """Round to 16 bits without dither. The audio must lie within full scale."""
    pcm = np.empty(len(audio), np.int16)
    for start in range(0, len(audio), _BLOCK):
        pcm[start : start + _BLOCK] = np.rint(audio[start : start + _BLOCK] * np.float32(PCM_SCALE))
    return pcm


def encode(samples: Audio | NDArray[np.int16], sample_rate: int, format: str) -> bytes:
    """A file's bytes, which depend on nothing but the arguments. ``flac`` and ``wav`` take 16-bit samples."""
    if format == "float":
        # libsndfile stamps float WAV files with the time of writing.
        size = 4 * len(samples)
        header = struct.pack("<4sI4s", b"RIFF", size + 50, b"WAVE")
        header += struct.pack("<4sIHHIIHHH", b"fmt ", 18, 3, 1, sample_rate, 4 * sample_rate, 4, 32, 0)
        header += struct.pack("<4sII4sI", b"fact", 4, len(samples), b"data", size)
        return b"".join([header, np.ascontiguousarray(samples, dtype="<f4").data])
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, sample_rate, format=format.upper(), subtype="PCM_16")
    return buffer.getvalue()
