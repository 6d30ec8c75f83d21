"""What every stage, effect and enhancer promises, whatever its settings.

They are found in the registries. One that no pinned case has runs with its defaults, so a new one needs no edit here
unless it has a setting with no default.
"""

import dataclasses
import itertools
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
import torch

import rsasim as rs
from rsasim.channels.effect import EFFECTS
from rsasim.core.stage import STAGES
from rsasim.core.walk import render_all, render_steps
from rsasim.core.workspace import Workspace
from rsasim.dsp import batching
from rsasim.dsp.backend import Backend
from rsasim.enhancers.enhancer import ENHANCERS
from rsasim.io.resources import ASSETS
from rsasim.sounds.sound import ANY_CLASSES
from tests.helpers import hiss, pipeline, write
from tests.sounds.test_everyday_sounds import NAMES as EVERYDAY_SOUNDS

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())
CLASSES = [*ANY_CLASSES, "white", "pink", "brown"]


@pytest.fixture(scope="module")
def pipelines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assets")
    for seed in range(3):
        write(folder / "noise" / f"{seed}.wav", hiss(1 + seed, seed=seed))
        write(
            folder / "rirs" / f"{seed}.wav", hiss(0.5 + 0.01 * seed, seed=seed) * 0.999 ** np.arange(8000 + 160 * seed)
        )
    write(folder / "classes" / "music" / "a.wav", hiss(1))
    return {
        "room": pipeline(k=3, mix={"snr_db": (0, 10)}),
        "field": pipeline("weather", k=(1, 4), tail_s=0.2, mix={"mode": "per_source", "reference": "rms"}),
        "measured": pipeline(k=3, noise=folder / "noise", space=rs.Measured(folder / "rirs")),
        "every class": pipeline("custom", classes=CLASSES, k=len(CLASSES), sound_version=1),
        "sounds of version 2": pipeline("custom", classes=CLASSES, k=len(CLASSES), sound_version=2),
        "physical": pipeline(
            "outdoors",
            k=4,
            background=["babble"],
            talkers=ASSETS / "speech",
            space=rs.Field(barrier_height_m=2, echoes=2, foliage_m=5, wind_m_s=1),
            mix={"mode": "physical"},
        ),
        "traced": pipeline(k=1, space=rs.Room(engine="raytrace", size_m=(5, 4, 2.7), rt60_s=0.3)),
        "everyday": pipeline(
            "street",
            k=0,
            background=["passing_car", "road", "television", "traffic"],
            source_db_spl={"any": 70, "passing_car": 85},
            noise=folder / "classes",
            talkers=ASSETS / "speech",
            windows="open",
            fan="high",
            indicator="on",
            drift_db=3,
            bursts_per_minute=40,
            burst_classes=["pink"],
            burst_db=0,
        ),
        "everyday sounds": pipeline("custom", classes=EVERYDAY_SOUNDS, k=len(EVERYDAY_SOUNDS), space=None),
        "accent": rs.Pipeline(voice=rs.Voice(), accent=rs.Accent("german")),
        "prosody": rs.Pipeline(prosody=rs.Prosody(tempo=(0.8, 0.9), speed=1.1, pitch_semitones=2, volume_db=-3)),
        "disfluency": rs.Pipeline(disfluency=rs.Disfluency(rate=1)),
        "silence": rs.Pipeline(silence=rs.Silence("random", fill="noise"), **pipeline()),
        "cue": rs.Pipeline(cue=rs.Cue(ASSETS / "speech", position="before")),
        "channel": rs.Pipeline(channel=rs.Channel("echo+packet_loss+bass+lowpass+clipping", echo_s=(0.1, 0.3))),
        "enhance": rs.Pipeline(**pipeline(), enhance=rs.Enhance("deepfilternet", strength=(0.5, 1))),
        "microphone": pipeline(classes=["white"], background=["brown"], mix={"snr_db": 30}).replace(
            microphone=rs.Microphone("headset", self_noise_db_spl=55, overload_db_spl=100)
        ),
    }


def halve(audio, sample_rate):
    return audio / 2


REQUIRED = {"enhance=python": {"enhance.function": halve}}
PINNED_SLOTS = {"voice", "accent", "prosody", "disfluency", "silence", "cue", "scene", "mix", "channel", "enhance"}
PINNED = ["room", "field", "measured", "every class", "sounds of version 2", "physical", "traced", "everyday"]
PINNED += ["everyday sounds", "accent", "prosody", "disfluency", "silence", "cue", "channel", "enhance"]
PINNED_SLOTS.add("microphone")
PINNED += ["microphone"]
FOUND = [
    # A session is made of a whole dataset, so tests/timing checks that it repeats and replays.
    *(f"{slot}=on" for slot in STAGES if slot not in {*PINNED_SLOTS, "session"}),
    *(f"channel={name}" for name in EFFECTS),
    *(f"enhance={name}" for name in ENHANCERS),
]


def with_defaults(choice):
    slot, name = choice.split("=")
    kind = STAGES[slot]
    if kind.chosen_by and name == "on":
        name = next(iter(kind.declared_settings()[kind.chosen_by].choices or [name]))
    base = pipeline(k=1) if kind.needs else rs.Pipeline()
    axes = {slot: name, **REQUIRED.get(choice, {})}
    (condition,) = rs.grid(base, {key: [value] for key, value in axes.items()})
    return condition.pipeline


@pytest.fixture(params=PINNED)
def pinned(request, pipelines):
    return request.param, pipelines[request.param]


@pytest.fixture(params=PINNED + FOUND)
def case(request, pipelines):
    return request.param, pipelines[request.param] if request.param in PINNED else with_defaults(request.param)


def test_the_pinned_cases_have_the_stages_that_they_claim(pipelines):
    assert list(pipelines) == PINNED
    assert {type(stage) for each in pipelines.values() for stage in each.values()} == set(map(STAGES.get, PINNED_SLOTS))


def test_plans_replay_from_json_and_leave_the_input_alone(case, clip):
    before = clip.audio.copy()
    result = case[1](clip, backend="numpy")
    steps = json.loads(json.dumps([dataclasses.asdict(step) for step in result.history], allow_nan=False))
    assert np.array_equal(render_steps(clip, case[1], steps, Workspace(Backend())).audio, result.audio)
    assert np.array_equal(clip.audio, before)
    assert result.text == clip.text
    assert all(first.end <= second.start for first, second in itertools.pairwise(result.spans))
    assert case[1].speaks or result.meta == clip.meta
    assert case[1].keys() - {"scene", "mix"} or result.spans == clip.spans
    assert '"/' not in json.dumps(steps), "a plan holds an absolute path"


def test_a_result_depends_on_no_other_call(case, clips):
    first, _, again = (case[1](clips[index]).audio for index in (0, 1, 0))
    assert np.array_equal(first, again)
    assert np.array_equal(first, pickle.loads(pickle.dumps(case[1]))(clips[0]).audio)


def test_the_draws_depend_on_the_seed_and_the_id(pinned, clip):
    first = pinned[1](clip).audio
    assert not np.array_equal(first, pinned[1](clip, seed=1).audio)
    assert not np.array_equal(first, pinned[1](dataclasses.replace(clip, id="other")).audio)


def test_global_generators_are_untouched(case, clip):
    def states():
        return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()])  # noqa: NPY002

    before = states()
    case[1](clip)
    assert states() == before


def test_the_backends_agree(pinned, clip, monkeypatch):
    """Only a scene's space is computed on the backend, so a case that lacks one gets a room."""
    room = pipeline(k=1)
    stages = rs.Pipeline(**{**room, **pinned[1]})
    if stages["scene"].space is None:
        stages = stages.replace(scene=dataclasses.replace(stages["scene"], space=room["scene"].space))
    convolved, original = [], Backend.numpy
    monkeypatch.setattr(Backend, "numpy", lambda self, x: convolved.append(type(x)) or original(self, x))
    on_numpy = stages(clip, backend="numpy")
    assert set(convolved) == {np.ndarray}
    convolved.clear()
    on_torch = stages(clip, backend="torch")
    assert set(convolved) == {torch.Tensor}
    assert [step.plan for step in on_numpy.history] == [step.plan for step in on_torch.history]
    np.testing.assert_allclose(on_numpy.audio, on_torch.audio, atol=1e-5, rtol=0)


def test_the_sound_is_pinned_to_the_renderer_versions(pinned, clip):
    """A changed sound needs a new renderer version, and a new entry in golden.json beside the old ones.

    The digest is a few random projections, because the last bits of the samples differ between processors.
    """
    result = pinned[1](clip, backend="numpy")
    directions = np.random.default_rng(0).standard_normal((6, len(result.audio)))
    digest = (directions @ result.audio / np.linalg.norm(result.audio)).round(5).tolist()
    versions = " ".join(step.renderer for step in result.history)
    assert digest == pytest.approx(GOLDEN.get(versions, {}).get(pinned[0]), abs=1e-3), (
        f"{versions} {pinned[0]}: {digest}"
    )


@pytest.mark.parametrize("name", ["room", "field", "measured"])
def test_one_more_source_changes_nothing_else(pipelines, clip, name):
    plans, stems = [], []
    for k in (2, 3):
        scene = dataclasses.replace(pipelines[name]["scene"], k=k)
        plans.append(scene.plan(clip, rs.Key(0)))
        stems.append(scene.render(clip, plans[-1])[0].stems)
    assert plans[0] == {**plans[1], "sources": plans[1]["sources"][:2]}
    assert stems[1].keys() - stems[0].keys() == {"source/2"}
    assert all(np.array_equal(stem, stems[1][key]) for key, stem in stems[0].items())


def test_classes_are_distinct_while_they_last(clip):
    classes = [source["class"] for source in pipeline(k=6)(clip).history[0].plan["sources"]]
    assert len(set(classes[:4])) == 4
    assert classes[4:] == classes[:2]


@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_conditions_share_convolutions_and_sound_as_they_would_alone(clip, monkeypatch, backend):
    axes = {"scene.k": range(5), "mix.snr_db": [0, 5, 10, 15, 20]}
    pipelines = {condition.name: condition.pipeline for condition in rs.grid(pipeline(), axes)}
    convolved, original = [], batching._on_cpu
    monkeypatch.setattr(batching, "_on_cpu", lambda x, *rest: convolved.append(len(x)) or original(x, *rest))
    results = dict(render_all(clip, pipelines, rs.Key(0, clip.id), Backend(backend)))
    assert (len(results), sum(convolved)) == (25, 5)
    for name in ("classroom-k0-snr5", "classroom-k3-snr10", "classroom-k4-snr20"):
        assert np.array_equal(results[name].audio, pipelines[name](clip, backend=backend).audio)
