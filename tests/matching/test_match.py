"""One match is made in full, of a real room and real noise. The others simulate fewer clips, to be quick."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from scipy import signal

import rsasim as rs
from benchmarks import hidden_places
from rsasim.matching import fit, page, place
from tests.helpers import read, rows
from tests.report.conftest import browser, launched  # noqa: F401

pytestmark = pytest.mark.slow
OFFICE = hidden_places.Place("test", hidden_places.AIR + "office_1_0_1", {"traffic": 0}, snr_db=12, spread_db=3)


@pytest.fixture(scope="module")
def office(data, tmp_path_factory):
    folder = hidden_places.build(OFFICE, data, tmp_path_factory.mktemp("places"))
    shutil.move(next((folder / "field").iterdir()), folder / "field" / "<b>ä&.flac")
    return folder, rs.match(folder / "field", folder / "clean.jsonl", out=folder / "matched", examples=20)


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(fit, "ROUNDS", ("levels", "room", "crowd", "levels"))
    for name, count in {"LEVELS": 12, "ROOM": 48, "CROWD": 8}.items():
        monkeypatch.setattr(fit, f"_CLIPS_FOR_{name}", count)
    monkeypatch.setattr(place, "_SIMULATED_CLIPS", 10)
    monkeypatch.setattr(page, "_plots", lambda place: ())


def recorded(clips, snr_db=10, sound="pink", margin_s=0.6, prefix="field-", **stages):
    pipeline = rs.Pipeline(scene=rs.Scene(classes=[sound], k=1), mix=rs.Mix(snr_db=snr_db), **stages)
    padded = (np.pad(clip.audio, round(margin_s * 16000)) for clip in clips)
    return [
        pipeline(rs.Clip.from_array(audio, 16000, id=prefix + clip.id))
        for audio, clip in zip(padded, clips, strict=True)
    ]


def test_the_estimates_are_those_of_the_real_place(office):
    folder, found = office
    truth, estimates = rows(folder / "field.jsonl"), json.loads((found.path / "estimates.json").read_text())
    assert estimates["snr_db"] == pytest.approx(np.median([row["snr_db"] for row in truth]), abs=2)
    assert estimates["rt60_s"] == pytest.approx(truth[0]["rt60_s"], abs=0.15)
    assert estimates["level_dbfs"] == pytest.approx(-28, abs=2)
    assert estimates["bandwidth_hz"] > 7000
    assert (estimates["clipped_share"], estimates["dropout_share"]) == (0, 0)
    by_id = {row["id"]: row["snr_db"] for row in estimates["recordings"]}
    pairs = [(row["snr_db"], by_id[id]) for row in truth if (id := row["audio_filepath"][:-5]) in by_id]
    assert len(pairs) == 19
    assert np.corrcoef(np.transpose(pairs))[0, 1] > 0.7
    low, high = estimates["spread"]["snr_db"]
    assert high - low == pytest.approx(np.ptp(np.percentile([row["snr_db"] for row in truth], [10, 90])), abs=3)


def test_the_matched_set_is_as_intelligible_as_the_true_one(office):
    from pystoi import stoi

    folder, found = office
    pairs = list(zip(rs.load(folder / "clean.jsonl"), rs.load(folder / "true.jsonl"), strict=True))[::4]
    true = np.mean([stoi(clean.audio, real.audio, 16000) for clean, real in pairs])
    matched = np.mean([stoi(clean.audio, found.pipelines["matched"](clean).audio, 16000) for clean, _ in pairs])
    assert matched == pytest.approx(true, abs=0.05)


def test_no_word_of_the_talkers_is_in_the_noise(office, data):
    folder, found = office
    noise = np.concatenate([read(path) for path in sorted((found.path / "noise").iterdir())[::2]])
    assert "pauses" in found.estimates["places"][0]["noise"]
    response = hidden_places.response_of(next(data.glob(f"{OFFICE.responses}.flac")))

    def likeness(audio, piece):
        """The highest peak of a whitened correlation, in standard deviations. Other speech reaches up to 13."""
        correlation = signal.oaconvolve(audio, np.fft.irfft(np.exp(1j * np.angle(np.fft.rfft(piece))))[::-1], "valid")
        correlation /= np.sqrt(signal.oaconvolve(audio**2, np.ones(len(piece)), "valid"))
        return correlation.max() / correlation.std()

    for path in sorted((folder / "field").glob("[0-9]*.flac"))[::4]:
        speech = signal.fftconvolve(read(next(data.glob(f"speech/LibriSpeech/**/{path.name}"))), response)
        pieces = speech[: len(speech) // 2400 * 2400].reshape(-1, 2400)
        words = pieces[np.argsort(pieces.std(axis=1))[-len(pieces) // 2 :: 3]]
        assert np.median([likeness(np.diff(read(path)), np.diff(piece, prepend=0)) for piece in words]) > 15
        assert max(likeness(np.diff(noise), np.diff(piece, prepend=0)) for piece in words) < 15


def test_the_recipe_can_be_moved_swept_and_trained_with(office, cli, tmp_path, clip):
    _, found = office
    moved = shutil.copytree(found.path, tmp_path / "our place, ${x}")
    assert len([line for line in found.recipe.read_text().splitlines() if line and line[0] != "#"]) < 15
    assert (rs.load_pipeline(moved / "recipe.yaml")(clip).audio == found.pipelines["matched"](clip).audio).all()
    words = (f"recipe={moved / 'recipe.yaml'}", "limit=2", "workers=1", "stems=true")
    assert "2 clips in 1 condition" in cli("generate", *words, "out=one").out
    assert cli("verify", "one").status == 0
    assert cli("generate", *words, "mix.snr_db=0,20", "out=two").status == 0
    assert {round(row["measured"]["snr_db"]) for row in rows(tmp_path / "two/manifest.jsonl")} == {0, 20}


@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_plays_both_sides_and_fits_the_screen(office, browser, width):  # noqa: F811
    tab = browser.new_page(viewport={"width": width, "height": 800})
    tab.goto(office[1].report.as_uri())
    tab.wait_for_function("[...document.querySelectorAll('.pairs audio')].slice(0, 2).every(each => each.duration > 1)")
    assert tab.locator(".pairs figcaption", has_text="Recorded: <b>ä&").count() == 1
    assert tab.locator(".pairs figcaption", has_text="Simulated").count() == 20
    assert tab.locator(".plot img").count() == 8
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    tab.close()


def test_the_same_seed_gives_the_same_folder_and_nothing_is_replaced_unasked(quickly, cli, tmp_path, clips):
    (tmp_path / "field").mkdir()
    for each in recorded(clips[:3]):
        each.save(tmp_path / "field" / f"{each.id}.wav")
    (tmp_path / "field/broken.wav").write_text("no audio")
    soundfile.write(tmp_path / "field/silent.wav", np.zeros(32000), 16000)

    def files(name):
        return {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*") if path.is_file()}

    first = cli("match", "field=field", "examples=0", "out=a")
    assert "too little speech" in first.out
    assert "2 of the 5 recordings were left out" in first.out
    assert json.loads(files("a")["estimates.json"])["skipped"].keys() == {"broken", "silent"}
    assert files("a")["report.html"].count(b"<audio") == 1
    cli("match", "field=field", "examples=0", "out=b")
    assert files("a") == files("b")
    assert "overwrite=true" in cli("match", "field=field", "seed=1", "out=b").err
    assert cli("match", "field=field", "seed=1", "out=b", "overwrite=true").status == 0
    assert files("a")["noise-01.flac"] != files("b")["noise-01.flac"]


def test_two_places_become_two_conditions(quickly, cli, tmp_path, clips):
    field = [*recorded(clips[:7], 5, "brown"), *recorded(clips[7:], 20, "white", channel=rs.Channel("telephone"))]
    found = rs.match(field, clips, out=tmp_path / "both")
    assert [row["place"] for row in found.estimates["recordings"]] == ["place_1"] * 7 + ["place_2"] * 5
    assert found.estimates["places"][1]["bandwidth_hz"] == pytest.approx(3400, abs=200)
    assert "lowpass" in rs.load_pipeline(found.path / "place_2.yaml")["channel"].effects
    assert cli("sweep", f"recipe={found.recipe}", "model=none", "limit=1", "workers=1", "out=run").status == 0
    assert set(rs.Corpus(tmp_path / "run").conditions) == {"clean", "place_1", "place_2"}


def test_one_long_recording_with_no_pauses_gives_synthetic_noise(quickly, tmp_path, clips):
    speech = np.concatenate([np.trim_zeros(clip.audio * (np.abs(clip.audio) > 0.01))[:-800] for clip in clips] * 2)
    found = rs.match(recorded([rs.Clip.from_array(speech, 16000, id="long")], 8, margin_s=0), clips, out=tmp_path / "a")
    assert [row["id"] for row in found.estimates["recordings"]] == ["field-long"]
    assert found.estimates["snr_db"] == pytest.approx(8, abs=2.5)
    assert "holds no sound from the field" in found.recipe.read_text().replace("\n# ", " ")


def test_clean_speech_that_is_worse_than_the_field_is_called_so(quickly, tmp_path, clips):
    gated = [
        rs.Clip.from_array(np.concatenate([each.audio, np.zeros(16000), each.audio]), 16000, id=each.id)
        for each in clips[:4]
    ]
    found = rs.match(gated, recorded(clips[4:], margin_s=0), out=tmp_path / "a")
    assert found.estimates["fit"] == "poor"
    assert "The clean speech is worse than the recordings. It is noisier" in " ".join(found.estimates["warnings"])


def test_overlapping_talkers_are_called_so(quickly, tmp_path, clips):
    both = [clips[index].audio + np.resize(clips[index + 1].audio, len(clips[index].audio)) for index in range(8)]
    field = [rs.Clip.from_array(audio, 16000, id=f"two-{index}") for index, audio in enumerate(both)]
    found = rs.match(field, clips, out=tmp_path / "a")
    assert found.estimates["fit"] == "poor"
    assert "overlap" in " ".join(found.estimates["warnings"])


def test_clean_copies_are_found_by_their_audio_and_check_the_fit(quickly, tmp_path, clips):
    field = recorded(clips[:5], prefix="room/")
    # This one has a copy's name, and other speech.
    field.append(rs.Clip.from_array(recorded([clips[7]])[0].audio, 16000, id=clips[6].id))
    (check,) = rs.match(field, clips, out=tmp_path / "a").estimates["places"][0]["checks"]
    assert (check["kind"], check["recordings"]) == ("stoi", 5)
    assert (check["corrected"] or check["matched"]) == pytest.approx(check["real"], abs=0.04)


def test_transcripts_correct_a_fit_that_is_too_easy(quickly, tmp_path, clips):
    """The model stands for one that suffers from something in the field which the measures cannot see."""
    text = " ".join("abcdefghijklmnopqrst")
    field = [rs.Clip.from_array(each.audio, 16000, id=each.id, text=text) for each in recorded(clips[:6], 15)]
    clean = [rs.Clip.from_array(each.audio, 16000, id=each.id, text=text) for each in clips[6:]]

    def model(request):
        levels = np.square(request.audio[: len(request.audio) // 320 * 320]).reshape(-1, 320).mean(axis=1)
        contrast_db = 10 * np.log10(np.percentile(levels, 90) / np.percentile(levels, 5))
        is_field = any(np.array_equal(request.audio, each.audio) for each in field)
        return " ".join(text.split()[: round(contrast_db) - 10 - 5 * is_field])

    found = rs.match(field, clean, out=tmp_path / "a", model=model, language="en")
    (check,) = found.estimates["places"][0]["checks"]
    assert check["harder_db"] > 1
    assert abs(check["corrected"] - check["real"]) < abs(check["matched"] - check["real"])
    assert "harder" in found.recipe.read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["out=a"], "Add field=PATH"),
        (["field=missing", "out=a"], "field=missing does not exist"),
        (["field=noise.wav"], "Add out=FOLDER"),
        (["field=noise.wav", "out=a"], "field has too little speech"),
        (["field=noise.wav", "field.split=test", "out=a"], "field.split=test would have no effect"),
        (["field=noise.wav", "out=a", "places=9"], "places must be a whole number from 1 to 6"),
        (["field=noise.wav", "out=a", "model=whisper-tinny"], "whisper-tiny"),
        (["field=noise.wav", "out=a", "scene=cafe"], "scene is not a setting of this command"),
        (["field=.", "out=a"], "lies inside field"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, tmp_path, words, message):
    soundfile.write(tmp_path / "noise.wav", 0.1 * np.random.default_rng(0).standard_normal(48000), 16000)
    refused = cli("match", *words)
    assert refused.status == 2
    assert message in refused.err
    assert not (tmp_path / "a").exists()
