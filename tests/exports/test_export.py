import dataclasses
import errno
import json
import shutil
import sys
import tempfile
import types
from pathlib import Path

import lhotse
import numpy as np
import pytest
import webdataset
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from lhotse.kaldi import load_kaldi_data_dir
from praatio import textgrid

import rsasim as rs
from rsasim.exports import huggingface
from rsasim.exports.entries import Entry
from tests.helpers import RATE, contents, generate, hiss, pipeline, read, rows, write

WITH_AUDIO = ["parquet", "audiofolder", "webdataset", "lhotse", "kaldi", "nemo"]
METAS = [
    {"speaker": "a", "gender": "f", "zip": "007", "age": 7, "mixed": 1, "file_name": "x.mp3", "snr_db": "theirs"},
    {"speaker": "a-b", "gender": "male", "zip": None, "age": 7.5, "mixed": {"k": [1]}},
    {"speaker": "Dr. Ö", "gender": "F"},
]


@pytest.fixture(scope="module")
def corpus(clips, tmp_path_factory):
    ids = ["one", "../t w.o", "声音-dev"]
    chosen = [
        dataclasses.replace(clips[n], id=id, meta=meta) for n, (id, meta) in enumerate(zip(ids, METAS, strict=True))
    ]
    conditions = {"clean": rs.Pipeline(), "snr2.5": pipeline(mix={"snr_db": 2.5})}
    return generate(chosen, conditions, tmp_path_factory.mktemp("made") / "corpus")


def export(corpus, to, out, **options):
    return rs.export(corpus, to=to, out=out, progress=False, **options)


def samples(corpus, row):
    return read(corpus.path / row["audio_filepath"])


def test_datasets_loads_the_parquet(corpus, tmp_path, datasets, monkeypatch):
    monkeypatch.setattr(huggingface, "SHARD_BYTES", 100_000)
    out = export(corpus, "parquet", tmp_path / "out")
    assert len(list(out.glob("data/*/*.parquet"))) > 2
    table = datasets.load_dataset(str(out), split="test")
    assert table.features["audio"] == datasets.Audio(sampling_rate=RATE)
    loaded = {row["id"]: row for row in table.cast_column("audio", datasets.Audio(decode=False))}
    assert len(loaded) == len(corpus)
    for row in corpus:
        found = loaded[row["id"]]
        assert found["audio"]["bytes"] == (corpus.path / row["audio_filepath"]).read_bytes()
        assert (found["text"], found["words"], found["snr_db"]) == (
            row["text"],
            row["words"],
            row["measured"]["snr_db"],
        )
        assert json.loads(found["steps"]) == row["steps"]
    one = loaded["clean/one"]
    assert (one["zip"], one["age"], one["source_snr_db"], json.loads(one["mixed"])) == ("007", 7, "theirs", 1)
    assert list(datasets.load_dataset(str(out), "snr2.5", split="test")["condition"]) == ["snr2.5"] * 3


@pytest.mark.parametrize("to", ["audiofolder", "webdataset"])
def test_datasets_loads_the_audiofolder_and_the_shards(corpus, tmp_path, datasets, monkeypatch, to):
    # datasets imports torchcodec even for audio that it does not decode, and that needs CUDA's build of torch.
    monkeypatch.setitem(sys.modules, "torchcodec.encoders", types.SimpleNamespace(AudioEncoder=None))
    monkeypatch.setitem(sys.modules, "torchcodec.decoders", types.SimpleNamespace(AudioDecoder=type("Absent", (), {})))
    monkeypatch.setattr(datasets.config, "TORCHCODEC_AVAILABLE", True)
    splits = datasets.load_dataset(str(export(corpus, to, tmp_path / "out")))
    assert list(splits) == ["test"]
    assert to != "audiofolder" or splits["test"].features["audio"].sampling_rate == RATE
    labels = splits["test"].remove_columns("audio") if to == "audiofolder" else splits["test"]["json"]
    assert sorted((row["id"], row["text"]) for row in labels) == sorted((row["id"], row["text"]) for row in corpus)


def test_webdataset_reads_the_shards(corpus, tmp_path):
    shards = sorted(map(str, export(corpus, "webdataset", tmp_path).glob("data/*/*.tar")))
    found = list(webdataset.WebDataset(shards, shardshuffle=False).decode())
    for sample, row in zip(found, corpus, strict=True):
        assert (sample["txt"], sample["json"]["id"]) == (row["text"], row["id"])
        assert sample["flac"] == (corpus.path / row["audio_filepath"]).read_bytes()


def test_lhotse_validates_its_manifests(corpus, tmp_path):
    out = export(corpus, "lhotse", tmp_path)
    kinds = ("recordings", "supervisions", "cuts")
    recordings, supervisions, cuts = (lhotse.load_manifest(out / f"{kind}.jsonl.gz") for kind in kinds)
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    lhotse.validate(cuts, read_data=True)
    for cut, row in zip(cuts, corpus, strict=True):
        (supervision,) = cut.supervisions
        assert np.array_equal(cut.load_audio()[0], samples(corpus, row))
        assert (supervision.text, supervision.speaker) == (row["text"], row["meta"]["speaker"])
        assert supervision.snr_db == row["measured"]["snr_db"]
        assert [(w.symbol, w.start) for w in supervision.alignment["word"]] == [
            (w["text"], w["start"]) for w in row["words"]
        ]


def test_lhotse_imports_the_kaldi_directory(corpus, tmp_path):
    out = export(corpus, "kaldi", tmp_path / "with space")
    recordings, supervisions, _ = load_kaldi_data_dir(out, RATE)
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    keys = {label["id"]: label["utterance"] for label in rows(out / "labels.jsonl")}
    for row in corpus:
        assert np.array_equal(recordings[keys[row["id"]]].load_audio()[0], samples(corpus, row))
        assert supervisions[keys[row["id"]]].text == row["text"]
    assert sorted(s.gender for s in supervisions) == list("ffffmm")
    # What Kaldi's validate_data_dir.sh asks: the same order by utterance as by speaker, in the C locale.
    pairs = [line.split() for line in (out / "utt2spk").read_bytes().splitlines()]
    assert pairs == sorted(pairs) == sorted(pairs, key=lambda pair: pair[::-1])
    assert all(utterance.startswith(speaker) for utterance, speaker in pairs)


def test_kaldi_with_a_missing_transcript_and_float_audio(clip, tmp_path, caplog):
    clips = [clip, rs.Clip.from_array(hiss(1), RATE, id="untold")]
    out = export(generate(clips, rs.Pipeline(), tmp_path / "c", format="float"), "kaldi", tmp_path / "k")
    assert [s.text for s in load_kaldi_data_dir(out, RATE)[1]] == [clip.text, ""]
    assert "is rounded" in caplog.text


def test_word_times(corpus, tmp_path):
    grids, ctm = export(corpus, "textgrid", tmp_path / "grids"), export(corpus, "ctm", tmp_path / "ctm")
    ids = dict(line.split(maxsplit=1) for line in (ctm / "utt2id").read_text("utf-8").splitlines())
    lines = [line.split() for line in (ctm / "words.ctm").read_text("utf-8").splitlines()]
    for row in corpus:
        expected = [(pytest.approx(w["start"]), pytest.approx(w["end"]), w["text"]) for w in row["words"]]
        grid = textgrid.openTextgrid(str((grids / row["audio_filepath"]).with_suffix(".TextGrid")), False)
        assert [tuple(entry) for entry in grid.getTier("words").entries] == expected
        timed = [(float(a), float(a) + float(b), word) for key, _, a, b, word in lines if ids[key] == row["id"]]
        assert timed == expected
    assert sorted(len(clip.words) for clip in rs.load(grids)) == sorted(len(row["words"]) for row in corpus)


def test_overlapping_and_empty_words_make_a_valid_textgrid(tmp_path):
    spans = [
        rs.Span('"a"', 0, 9000),
        rs.Span("b", 8000, 8000),
        rs.Span("uh", 8000, RATE, "filler"),
        rs.Span("c", RATE, RATE),
    ]
    corpus = generate([rs.Clip("x", hiss(1), RATE, spans)], rs.Pipeline(), tmp_path / "c")
    path = export(corpus, "textgrid", tmp_path / "t") / "audio/clean/x.TextGrid"
    grid = textgrid.openTextgrid(str(path), False, reportingMode="error")
    assert [entry.label for entry in grid.getTier("words").entries] == ['"a"', "b", "uh", "c"]
    assert [entry.label for entry in grid.getTier("kinds").entries] == ["word", "word", "filler", "word"]


@pytest.mark.parametrize("to", WITH_AUDIO)
def test_an_export_reads_back_after_it_has_been_moved(corpus, tmp_path, to):
    moved = shutil.move(export(corpus, to, tmp_path / "out"), tmp_path / "moved")
    found = {clip.audio.astype(np.float64).tobytes(): clip for clip in rs.load(moved)}
    assert len(found) == len(corpus)
    for row in corpus:
        clip = found[samples(corpus, row).tobytes()]
        assert (clip.text, clip.meta["condition"]) == (row["text"], row["condition"])
        assert [word.start / RATE for word in clip.words] == [word["start"] for word in row["words"]]


NAME = st.text(st.sampled_from("aA-+._/ :é中\\#|"), min_size=1, max_size=4).map(str.strip).filter(bool)
VALUE = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(-9, 9), st.text(max_size=3), st.lists(st.integers())
)


@settings(max_examples=15)
@given(st.dictionaries(NAME, st.tuples(NAME, st.text('ab "\u2028é', max_size=6), VALUE), min_size=1, max_size=4))
def test_any_ids_speakers_and_texts_survive_every_round_trip(items):
    clips = [
        rs.Clip.from_array(hiss(0.01 * (index + 1)), RATE, id=id, text=text, meta={"speaker": speaker, "x": value})
        for index, (id, (speaker, text, value)) in enumerate(items.items())
    ]
    with tempfile.TemporaryDirectory() as folder:
        corpus = generate(clips, rs.Pipeline(), Path(folder, "corpus"))
        for to in WITH_AUDIO:
            back = sorted(rs.load(export(corpus, to, Path(folder, to))), key=lambda clip: clip.duration_s)
            assert [(b.duration_s, b.text.split()) for b in back] == [(c.duration_s, c.text.split()) for c in clips]
            assert to == "kaldi" or [clip.meta["source_id"] for clip in back] == list(items)
        pairs = [line.split() for line in Path(folder, "kaldi/utt2spk").read_bytes().splitlines()]
        assert pairs == sorted(pairs, key=lambda pair: pair[::-1])


def test_the_card(cli, clip):
    write(Path("my *set*/a.wav"), clip.audio)
    write(Path("sounds/dog/bark.wav"), hiss(1))
    Path("sounds/LICENSE").write_text("CC0")
    cli("generate", "data=my *set*", "noise=sounds", "scene=pastoral", "scene.k=4", "mix.snr_db=0,10", "out=corpus")
    result = cli("export", "corpus", "to=parquet", "out=out", "conditions=pastoral-snr10", "credit=<b>Ann</b>, 2020")
    assert result.status == 0
    _, header, body = Path("out/README.md").read_text().split("---\n", 2)
    assert [config["config_name"] for config in yaml.safe_load(header)["configs"]] == ["default", "pastoral-snr10"]
    assert "| pastoral-snr10 | 1 | 0 | 0.1 | 10.0 |" in body
    assert "rsasim generate 'data=my *set*' noise=sounds scene=pastoral scene.k=4 mix.snr_db=0,10 out=corpus" in body
    assert all(part in body for part in (r"\<b\>Ann\</b\>, 2020", r"my \*set\*", "chicken, cow, sheep"))
    assert [path.read_text() for path in Path("out/credits").rglob("*LICENSE")] == ["CC0"]
    assert str(Path.cwd()) not in body


def test_the_card_credits_real_sources(data, tmp_path):
    clips = rs.load(data / "speech/LibriSpeech/test-clean", limit=1)
    out = export(generate(clips, pipeline(noise=data / "noise/ESC-50"), tmp_path / "c"), "nemo", tmp_path / "out")
    assert all(
        name in (out / "README.md").read_text() for name in ("Panayotov", "Piczak", "attribution.csv", "LICENSE.TXT")
    )


@pytest.mark.parametrize("to", [*WITH_AUDIO, "textgrid", "ctm"])
def test_exporting_again_changes_nothing_and_replaces_only_when_told(corpus, tmp_path, to):
    before = contents(corpus.path)
    out = export(corpus, to, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    first = contents(out)
    assert contents(export(corpus, to, out)) == first
    with pytest.raises(rs.ConfigError, match="overwrite=true"):
        export(corpus, to, out, conditions=["clean"])
    assert contents(out) == first
    export(corpus, to, out, conditions=["clean"], overwrite=True)
    assert "notes.txt" in contents(out)
    assert not list(out.rglob("*snr2.5*"))
    assert contents(corpus.path) == before


def test_an_export_that_fails_lists_nothing_and_can_be_run_again(corpus, tmp_path, monkeypatch):
    def full(entry):
        if entry.row["condition"] != "clean":
            raise OSError(errno.ENOSPC, "No space left on device")
        return b""

    with monkeypatch.context() as patch:
        patch.setattr(Entry, "audio", full)
        with pytest.raises(rs.RsasimError, match="No space left"):
            export(corpus, "audiofolder", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".rsasim"]
    assert contents(export(corpus, "audiofolder", tmp_path / "out")) == contents(
        export(corpus, "audiofolder", tmp_path / "b")
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("out=x", "Add to=FORMAT"),
        ("to=parqet out=x", "Did you mean parquet"),
        ("to=kaldi", "Add out="),
        ("to=kaldi out=corpus", "holds other files"),
        ("to=kaldi out=corpus/audio/x", "among the corpus's audio"),
        ("to=kaldi out=x conditions=claen", "Did you mean clean"),
        ("to=ctm out=x", "needs word times"),
        ("to=kaldi out=x", "has changed since it was made"),
    ],
)
def test_a_mistake_gets_one_message(cli, words, message):
    generate([hiss(1)], rs.Pipeline(), "corpus", sample_rate=RATE)
    Path("corpus/audio/clean/0.flac").write_bytes(b"damaged")
    result = cli("export", "corpus", *words.split())
    assert (result.status, message in result.err) == (2, True), result.err


def test_an_export_never_replaces_the_corpus_source(corpus, tmp_path):
    first = export(corpus, "audiofolder", tmp_path / "first")
    second = generate(rs.load(first, limit=1), rs.Pipeline(), tmp_path / "second")
    with pytest.raises(rs.ConfigError, match="lies inside out"):
        export(second, "audiofolder", first, overwrite=True)
