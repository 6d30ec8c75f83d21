import csv
import functools
import json
import sys

import numpy as np
import pytest
from scipy import stats

import rsasim as rs
from rsasim.evaluation.scores import score
from rsasim.evaluation.statistics import pooled_rate
from rsasim.models.function import Function
from tests.helpers import contents, pipeline, rows

TASK = rs.Transcription()


def scores(items):
    keys = ("condition", "source_id", "text", "output")
    predictions = [{"model": "m", "meta": {}, **dict(zip(keys, item, strict=True))} for item in items]
    return score(predictions, TASK, [{"name": name, "params": {}} for name in dict.fromkeys(i[0] for i in items)])


@pytest.mark.parametrize(
    ("reference", "output", "expected"),
    [
        ("good night", "Good\tnight.", (0, 2)),
        ("good night", "good\u00a0night", (0, 2)),
        ("it's late", "it\u2019s\nlate", (0, 3)),
        ("THIRTY SIX", "36", (0, 1)),
        ("the cause", "the because", (1, 2)),
        ("a b c", "", (3, 3)),
        ("a b c", "a x c d", (2, 3)),
    ],
)
def test_word_errors(reference, output, expected):
    assert TASK.count(reference, output) == expected


def test_the_basic_normaliser_keeps_vowel_marks():
    assert rs.Transcription(normalizer="basic").tokens("नमस्ते, दुनिया।") == ["नमस्ते", "दुनिया"]


def test_the_english_normaliser_is_whispers(data):
    from transformers import WhisperTokenizer

    whisper = WhisperTokenizer.from_pretrained("openai/whisper-tiny")
    texts = [row["text"] for row in rows(data / "formats/nemo/librispeech_manifest.generated.jsonl")]
    for text in [*texts, "I dunno, kinda sorta 'cause of the colour"]:
        assert TASK.tokens(text) == whisper.normalize(text).split()


def test_wer_is_pooled_and_counts_text_invented_for_an_empty_reference():
    (row,) = scores([("clean", "1", "a b", "a b"), ("clean", "2", "", "thank you")])
    assert (row["value"], row["n"], row["baseline"], row["delta"]) == (1.0, 2, None, None)


def test_the_change_is_paired_and_a_failed_call_is_not_a_wrong_answer():
    clean = [("clean", "1", "a b", "a b"), ("clean", "2", "a b", "x y"), ("clean", "3", "a b", "x y")]
    _, noisy = scores([*clean, ("noisy", "1", "a b", "a x"), ("noisy", "2", "a b", None)])
    assert (noisy["value"], noisy["delta"], noisy["items"], noisy["failed"]) == (0.5, 0.5, 1, 1)
    assert noisy["delta_low"] is None


def test_with_equal_items_the_interval_is_students():
    errors = np.array([0, 3, 1, 4, 2, 9])
    expected = stats.ttest_1samp(errors / 10, 0).confidence_interval()
    assert pooled_rate(errors, [10] * 6, list("abcdef"))[1:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("speakers", [5, 20])
def test_intervals_cover_the_truth_when_speakers_differ(speakers):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        words = rng.integers(5, 30, (speakers, 8))
        errors = rng.binomial(words, rng.beta(6, 14, (speakers, 1)))
        estimate = pooled_rate(errors.ravel(), words.ravel(), np.repeat(np.arange(speakers), 8))
        covered += estimate.low <= 0.3 <= estimate.high
    assert 920 <= covered <= 980


class Listener:
    """Knows each sentence by its length, and loses a word if the audio is not the clean one."""

    def __init__(self, clips):
        self.known = {len(clip.audio): clip for clip in clips}
        self.calls = []
        self.failing = set()

    def __call__(self, request):
        clip = self.known[len(request.audio)]
        self.calls.append(clip.id)
        if len(self.calls) in self.failing:
            raise ConnectionError("busy")
        return clip.text if np.array_equal(request.audio, clip.audio) else clip.text.partition(" ")[2]


def sweep(clips, models, out, axes=None, **options):
    conditions = rs.grid(pipeline(space=None), axes or {"scene.k": [0, 1]})
    return rs.sweep(clips, conditions, models=models, out=out, backend="numpy", progress=False, **options)


def test_a_sweep_calls_the_model_once_for_each_distinct_audio(clips, tmp_path):
    listener = Listener(clips)
    run = sweep(clips[:3], {"mine": listener}, tmp_path)
    assert [(row["condition"], row["value"], row["delta"]) for row in run.scores] == [
        ("clean", 0, None),
        ("classroom-k0", 0, 0),
        ("classroom-k1", 3 / 29, 3 / 29),
    ]
    assert run.scores == rows(tmp_path / "scores.jsonl")
    assert (len(listener.calls), len(rows(tmp_path / "predictions.jsonl"))) == (6, 9)
    before = contents(tmp_path)
    sweep(clips[:3], {"mine": listener}, tmp_path)
    assert (len(listener.calls), contents(tmp_path)) == (6, before)
    sweep(clips[:3], {"mine": listener}, tmp_path, {"scene.k": [0, 1, 2]})
    assert len(listener.calls) == 9
    assert json.loads((tmp_path / "run.json").read_text())["models"]["mine"]["kind"] == "python"


def test_a_changed_function_is_called_again(clips, tmp_path):
    def saying(text):
        return lambda request: text

    for text in ("please", "books"):
        sweep(clips[:1], {"mine": saying(text)}, tmp_path)
        assert {row["output"] for row in rows(tmp_path / "predictions.jsonl")} == {text}


def test_failed_calls_are_shown_and_tried_again(clips, tmp_path):
    listener = Listener(clips)
    listener.failing = {2}
    assert "(1 failed)" in str(sweep(clips[:3], {"mine": listener}, tmp_path))
    assert "failed" not in str(sweep(clips[:3], {"mine": listener}, tmp_path))
    assert len(listener.calls) == 7
    with pytest.raises(rs.RsasimError, match=r"every clip tried.*returned NoneType"):
        sweep(clips[:3], {"other": lambda request: None}, tmp_path)


def test_an_interrupted_sweep_keeps_its_outputs(clips, tmp_path):
    listener = Listener(clips)
    listener.failing = {5}
    with pytest.raises(rs.RsasimError, match="busy"):
        sweep(clips[:3], {"mine": listener}, tmp_path, on_error="fail")
    sweep(clips[:3], {"mine": listener}, tmp_path)
    assert len(listener.calls) == 7


def test_speakers_are_clusters_when_there_are_enough(clips, tmp_path):
    renamed = [
        rs.Clip.from_array(c.audio, 16000, id=c.id, text=c.text, meta={"Speaker": i % 5}) for i, c in enumerate(clips)
    ]
    assert sweep(renamed, {"m": Listener(clips)}, tmp_path / "a").scores[2]["interval_over"] == "speakers"
    assert "fewer than 5 known speakers" in str(sweep(clips[:4], {"m": Listener(clips)}, tmp_path / "b"))


def test_a_name_stays_text_in_a_spreadsheet(clips, tmp_path):
    sweep(clips[:1], {"=1+1": Listener(clips)}, tmp_path)
    last = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))[-1]
    assert (last["model"], last["scene.k"], last["value"]) == ("'=1+1", "1", "0.1")


def test_a_dataset_without_transcripts_is_refused_before_any_work(clip, tmp_path):
    with pytest.raises(rs.ConfigError, match="no transcripts"):
        sweep([rs.Clip.from_array(clip.audio, 16000, id="a")], {"m": lambda request: ""}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_functions_helpers_and_arguments_are_part_of_what_it_is(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "its_helper.py").write_text("TEXT = 'a'")
    (tmp_path / "its_model.py").write_text("import its_helper\ndef hear(request, options=None): return its_helper.TEXT")
    first = Function("its_model:hear").describe()
    (tmp_path / "its_helper.py").write_text("TEXT = 'b'")
    assert Function("its_model:hear").describe() != first
    hear = sys.modules["its_model"].hear
    a, again, b = (Function(functools.partial(hear, options={"text": text})).describe() for text in "aab")
    assert a == again != b


def test_an_earlier_model_stays_in_the_scores_and_an_exit_is_a_failure(clips, tmp_path):
    sweep(clips[:1], {"first": Listener(clips)}, tmp_path)
    assert {row["model"] for row in sweep(clips[:1], {"second": lambda r: ""}, tmp_path).scores} == {"first", "second"}
    with pytest.raises(rs.RsasimError, match="SystemExit"):
        sweep(clips[:1], {"third": lambda request: sys.exit(0)}, tmp_path)
