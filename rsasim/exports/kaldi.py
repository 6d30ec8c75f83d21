"""A Kaldi data directory."""

from __future__ import annotations

import collections
import re

import numpy as np

from rsasim.corpus.store.staging import Target
from rsasim.dsp.audio import PCM_SCALE, encode, quantise
from rsasim.errors import ConfigError
from rsasim.exports.base import ABSOLUTE_PATHS, Export
from rsasim.exports.entries import Entries, decoded
from rsasim.exports.timings import ctm_lines
from rsasim.io.decoding import read_audio
from rsasim.io.files import write_lines
from rsasim.io.json import json_line
from rsasim.notices import notice

_LABELS = ("condition", "source_id", "snr_db", "rt60_s")
_GENDERS = {"m": "m", "male": "m", "male_masculine": "m", "f": "f", "female": "f", "female_feminine": "f"}


class KaldiExport(Export):
    """A Kaldi data directory, which ESPnet reads too.

    The audio is 16-bit WAV and its paths are absolute, so ``wav.scp`` needs no pipe.
    """

    name = "kaldi"
    usage = f"It is a Kaldi data directory, with every label in `labels.jsonl`. {ABSOLUTE_PATHS}"

    def write(self, entries: Entries, target: Target) -> None:
        if re.search(r"[\r\n]", str(target.final)):
            raise ConfigError("A path in wav.scp cannot hold a line break. Choose another out.")
        tables: dict[str, dict[str, str]] = collections.defaultdict(dict)
        genders = collections.defaultdict(set)
        with target.path("labels.jsonl").open("w", encoding="utf-8") as labels:
            for entry, audio in entries.with_audio():
                key, row, speaker = entry.key, entry.row, entries.speaker_key(entry.row)
                relative = f"{entry.relative.rpartition('.')[0]}.wav"
                target.path(relative).write_bytes(_pcm_wav(audio, str(entry.file)))
                values: dict[str, object] = {
                    "wav.scp": target.final / relative,
                    "utt2spk": speaker,
                    "text": entry.columns["text"],
                }
                values |= {"utt2dur": row["duration"], "reco2dur": row["duration"]}
                values |= {f"utt2{name}": entry.columns[name] for name in _LABELS}
                for name, value in values.items():
                    if value is not None:
                        tables[name][key] = str(value) if name == "wav.scp" else " ".join(str(value).split())
                genders[speaker].add(_GENDERS.get(str(row["meta"].get("gender")).lower()))
                print(json_line({"utterance": key, **decoded(entry, entries.kinds)}), file=labels)
        if "text" in tables and len(tables["text"]) < len(entries):
            notice(
                "Kaldi needs a transcript for every clip or for none, so those without one have an empty line in text."
            )
            tables["text"] = dict.fromkeys(tables["utt2spk"], "") | tables["text"]
        if not all(tables.get("text", {}).values()):
            # Lhotse takes an empty transcript only from a directory that has segments.
            tables["segments"] = {key: f"{key} 0 {duration}" for key, duration in tables["utt2dur"].items()}
        utterances = collections.defaultdict(list)
        for key in sorted(tables["utt2spk"]):
            utterances[tables["utt2spk"][key]].append(key)
        tables["spk2utt"] = {speaker: " ".join(keys) for speaker, keys in utterances.items()}
        if all(found in ({"m"}, {"f"}) for found in genders.values()):
            tables["spk2gender"] = {speaker: str(found.pop()) for speaker, found in genders.items()}
        for name, table in tables.items():
            write_lines(target.path(name), (f"{key} {table[key]}".rstrip() for key in sorted(table)))
        if entries.has_words:
            write_lines(target.path("ctm"), ctm_lines(entries))


def _pcm_wav(content: bytes, name: str) -> bytes:
    audio, rate = read_audio(content, name=name)
    pcm = quantise(audio)
    if not np.array_equal(pcm / np.float32(PCM_SCALE), audio):
        notice("Kaldi reads 16-bit audio, so this float corpus is rounded. That changes an SNR above about 45 dB.")
    return encode(pcm, rate, "wav")
