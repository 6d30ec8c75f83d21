"""Make the bundled sentences in assets/speech with Piper voices.

The voices come from rhasspy/piper-voices on Hugging Face. Piper is GPL-3 and is no dependency of rsasim:

    pip install piper-tts onnx huggingface_hub soundfile soxr
    python scripts/make_speech.py

Word times are the voice's own phoneme durations. With both noise scales at zero, the output is repeatable.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

OUT = Path(__file__).resolve().parents[1] / "assets" / "speech"
SAMPLE_RATE = 16000
MARGIN_S = 0.2
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "john": "en/en_US/john/medium/en_US-john-medium",
    "cori": "en/en_GB/cori/high/en_GB-cori-high",
}
SENTENCES = [
    "Please open your books to page forty and read quietly.",
    "Heavy rain will reach the northern coast before midnight.",
    "The farmer moved his sheep across the river last week.",
    "Our next train to London leaves in twenty minutes.",
    "She planted seven apple trees behind her old house.",
    "Could you turn down the music while we finish dinner?",
    "My brother Peter teaches history at our local school.",
    "Three children were playing football near the bridge.",
    "Remember to bring warm clothes when you visit us.",
    "This morning the doctor gave him some good news.",
    "We walked along the beach until it became dark.",
    "Every student must answer five questions by Friday.",
]


def speak(voice: Any, sentence: str) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """A sentence's audio and word times."""
    config = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)
    (chunk,) = voice.synthesize(sentence, config, include_alignments=True)
    times: list[list[float]] = []
    now, inside_word = MARGIN_S, False
    for phoneme in chunk.phoneme_alignments:
        start, now = now, now + int(phoneme.num_samples) / chunk.sample_rate
        if phoneme.phoneme in "^$ .,?":
            inside_word = False
        elif inside_word:
            times[-1][1] = now
        else:
            times.append([start, now])
            inside_word = True
    # strict: espeak runs some pairs of words together, and such a sentence would get wrong times.
    words = [
        {"text": text, "start": round(start, 3), "end": round(end, 3)}
        for text, (start, end) in zip(sentence.split(), times, strict=True)
    ]
    audio = np.pad(soxr.resample(chunk.audio_float_array, chunk.sample_rate, SAMPLE_RATE), int(MARGIN_S * SAMPLE_RATE))
    return 0.5 * audio / np.abs(audio).max(), words


def main() -> None:
    voices = {}
    for name, path in VOICES.items():
        model, config = (hf_hub_download("rhasspy/piper-voices", path + end) for end in (".onnx", ".onnx.json"))
        voices[name] = PiperVoice.load(model, config, include_alignments=True)
    lines = []
    for index, sentence in enumerate(SENTENCES):
        speaker = list(voices)[index % len(voices)]
        audio, words = speak(voices[speaker], sentence)
        name = f"sentence-{index + 1:02}.flac"
        soundfile.write(OUT / name, audio, SAMPLE_RATE, subtype="PCM_16")
        row = {"audio_filepath": name, "duration": len(audio) / SAMPLE_RATE, "text": sentence, "speaker": speaker}
        lines.append(json.dumps({**row, "words": words}) + "\n")
    (OUT / "manifest.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
