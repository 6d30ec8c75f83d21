"""Built-in sounds that the clips share."""

import rsasim as rs
from rsasim.sounds import sources
from tests.helpers import generate, hiss, pipeline, write


def planned(corpus):
    return [source for row in corpus for source in row["steps"][0]["plan"]["sources"]]


def test_a_pool_is_synthesized_once_for_all_clips(clips, tmp_path, monkeypatch):
    made, synthesize = [], sources.synthesize
    monkeypatch.setattr(sources, "synthesize", lambda *args, **named: made.append(args) or synthesize(*args, **named))
    corpus = generate(clips, pipeline(k=2, classes=["clock"], sound_pool=3), tmp_path / "corpus", sample_rate=11025)
    assert len(made) == 3
    assert len({source["offset"] for source in planned(corpus)}) == 2 * len(clips)
    assert all(len({each["seed"] for each in row["steps"][0]["plan"]["sources"]}) == 2 for row in corpus)


def test_a_pooled_corpus_has_its_labels_and_replays(clips, tmp_path):
    corpus = generate(clips[:3], pipeline("weather", k=2, sound_pool=2), tmp_path / "corpus", stems=True)
    assert rs.verify(corpus, progress=False).problems == []
    assert rs.replay(corpus, out=tmp_path / "copy", workers=1, progress=False).identical == 3


def test_a_pool_has_no_effect_on_recordings_and_says_so(clip, tmp_path, caplog):
    write(tmp_path / "noise" / "rain" / "a.wav", hiss(1))
    pipeline("weather", k=1, classes=["rain"], noise=tmp_path / "noise", sound_pool=2)(clip)
    assert "scene.sound_pool does not apply to rain, which is recorded." in caplog.text
