import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rsasim as rs
from tests.helpers import RATE, hiss, write


def directory(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name.replace("_scp", ".scp")).write_text(text)
    return folder


def test_segments(tmp_path):
    write(tmp_path / "audio/long one.wav", hiss(3))
    folder = directory(
        tmp_path / "test",
        wav_scp="rec audio/long one.wav\r\n",
        segments="007 rec 0.5 1.25\n008\trec  2 3.3 0\nlost other 0 1\n",
        text="007 NA\n008\nextra no audio\n",
        utt2spk="007 ann\n008 ann\n",
        spk2gender="ann f\n",
        utt2lang="007 en\n",
        ctm="rec A 0.75 0.25 na\nrec A 2.5 0.1 sil\n",
    )
    clips = rs.load(folder)
    assert clips.ids == ["007", "008", "lost", "extra"]
    assert (clips[0].text, clips[0].meta) == ("NA", {"speaker": "ann", "gender": "f", "language": "en"})
    assert clips[0].words == (rs.Span("NA", 4000, 8000, separator=""),)
    assert np.array_equal(clips[0].audio, hiss(3)[8000:20000])
    assert (clips[1].text, clips[1].duration_s) == ("", 1)
    for index, cause in ((2, "other is not in"), (3, "has no audio")):
        with pytest.raises(rs.ItemError, match=cause):
            clips[index]


def test_a_duplicate_line_is_reported(tmp_path):
    with pytest.raises(rs.ConfigError, match="duplicate id on line 2: a"):
        rs.load(directory(tmp_path, wav_scp="a a.wav\na b.wav\n"))


@pytest.mark.parametrize(
    "pipe",
    [
        "flac -c -d -s 'a b.flac'",
        "/usr/bin/flac -dcs a\\ b.flac",
        "cat a.wav",
        "sox a.wav -t wav -",
        "sox a.wav -t wav -b 16 - remix 2",
        "sox -V1 a.wav -r 8000 -c 1 -b16 -e signed-integer -t wav -",
        "flac -cds 'a b.flac' | sox -t wav - -t wav - remix 1 rate -v 8k",
        "ffmpeg -v error -i a.wav -ar 16000 -ac 1 -f wav pipe:1",
    ],
)
def test_a_plain_pipe_is_read_as_the_real_program_would_and_is_not_run(tmp_path, clips, monkeypatch, pipe):
    stereo = np.stack([clips[0].audio[:RATE], clips[1].audio[:RATE]], axis=1) / 2
    for name in ("a.wav", "a b.flac"):
        write(tmp_path / name, stereo, subtype="PCM_16")
    (tmp_path / "real.wav").write_bytes(subprocess.run(pipe, shell=True, cwd=tmp_path, capture_output=True).stdout)
    real = rs.load(tmp_path / "real.wav")[0].audio
    monkeypatch.setattr(subprocess, "Popen", None)
    (clip,) = rs.load(directory(tmp_path, wav_scp=f"a {pipe} |\n"), allow_pipes=True)
    assert np.abs(clip.audio - real).max() < 2e-3


def test_sph2pipe(tmp_path):
    soundfile.write(tmp_path / "a.sph", np.stack([hiss(2), hiss(2, seed=1)], axis=1), RATE, format="NIST")
    (clip,) = rs.load(directory(tmp_path, wav_scp="a /opt/sph2pipe -f wav -p -c 2 -t 0.5:1 a.sph |\n"))
    assert np.abs(clip.audio - hiss(2, seed=1)[8000:RATE]).max() < 1e-4


@pytest.mark.parametrize(
    ("pipe", "cause"),
    [
        ("touch ran", "it calls touch"),
        ("cat a.wav; touch ran", "what ; means"),
        ("cat $(touch ran)a.wav", r"what \$ means"),
        ('cat "`touch ran`a.wav"', "what ` means"),
        ("cat a.wav | tee ran", "it calls tee"),
        ("cat a.wav a.wav", "exactly one file"),
        ("sox a.wav -t wav - speed 0.9", "speed effect"),
        ("sox -v 2 a.wav -t wav -", "passes -v to sox"),
        ("sox a.wav -e u-law -t wav -", "encodes as u-law"),
        ("sox a.wav -t wav - remix 1 2", "2 effect"),
        ("flac -cds --skip=100 a.flac", "passes --skip"),
        ("ffmpeg -i a.wav -ss 1 -f wav -", "passes -ss"),
        ("sox 'a.wav", "not understood"),
    ],
)
def test_any_other_pipe_is_explained_and_not_run(tmp_path, monkeypatch, pipe, cause):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.wav", hiss(1))
    clips = rs.load(directory(tmp_path, wav_scp=f"a {pipe} |\nb a.wav\n"))
    with pytest.raises(rs.ItemError, match=f"{cause}.*allow_pipes=true"):
        clips[0]
    assert not (tmp_path / "ran").exists()


def test_only_the_caller_can_allow_a_pipe(cli):
    write(Path("a.wav"), hiss(1))
    directory(Path("k"), wav_scp="a touch ran; sox -D a.wav -t wav - speed 0.5 |\n")
    assert cli("generate", "data=k", "allow_pipes=true", "out=out").status == 0
    assert [row["duration"] for row in rs.Corpus("out")] == [2]
    Path("ran").unlink()
    record = json.loads(Path("out/run.json").read_text())
    record["config"]["reading"]["allow_pipes"] = True
    Path("out/run.json").write_text(json.dumps(record))
    assert (cli("replay", "out", "out=copy").status, Path("ran").exists()) == (2, False)
    assert "1 of 1 clip match" in cli("replay", "out", "out=copy", "allow_pipes=true").out


def test_real_pipes(data):
    path = data / "formats/lhotse/test/fixtures/mini_librispeech"
    for listing in (path, path / "lhotse"):
        with pytest.raises(rs.ConfigError, match="shell pipe"):
            rs.load(listing)
