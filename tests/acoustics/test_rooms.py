import csv
import math

import numpy as np
import pyroomacoustics as pra
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsasim as rs
from rsasim.acoustics.room.images import early_reflections
from tests import meters
from tests.helpers import pipeline, read

L_SHAPE = [[0, 0], [9, 0], [9, 4], [5, 4], [5, 7], [0, 7]]


def heard(room, seed=0, placements=()):
    plan = room.plan(rs.Key(seed), 16000)
    spots = [plan["talker"], *room.place_sources(plan, placements, rs.Key(seed, "spots"), 16000)]
    return plan, spots, room.responses(plan, spots, 16000)


def test_early_reflections_are_pyroomacoustics_with_each_surface_and_a_directional_source():
    size, microphone, source, facing = [5, 4, 2.6], [3.1, 1.2, 1.1], [1.0, 2.5, 1.5], [0.6, -0.8, 0.0]
    walls, floor, ceiling = 0.1, 0.3, 0.7
    materials = {side: pra.Material(walls) for side in ("east", "west", "north", "south")}
    materials |= {"floor": pra.Material(floor), "ceiling": pra.Material(ceiling)}
    room = pra.ShoeBox(size, fs=16000, materials=materials, max_order=3)
    room.add_microphone(microphone).add_source(source).image_source_model()
    images = room.sources[0]
    towards = microphone - images.images.T
    paths = np.linalg.norm(towards, axis=1)
    cosines = (towards * (-1) ** np.abs(images.orders_xyz.T) * facing).sum(axis=1) / paths
    pulses = images.damping[0] / paths * np.sinc(np.arange(400)[:, None] - (paths - paths.min()) / 343 * 16000)
    losses = -np.log1p(-np.array([walls, floor, ceiling]))
    (ours,) = early_reflections(size, losses, microphone, np.array([source]), np.array([facing]), 400, 16000)
    for row, weights in zip(ours, (1, 1 - cosines), strict=True):
        expected = (pulses * weights)[:, images.orders > 0].sum(axis=1)
        assert meters.band_db(row - expected, 0, 6000) < meters.band_db(expected, 0, 6000) - 30


@pytest.mark.parametrize(("directivity", "factor"), [("omni", 1), ("speech", 2)])
def test_the_reverberant_level_follows_diffuse_field_theory(directivity, factor):
    flat = dict.fromkeys(("walls", "floor", "ceiling"), "chairs_upholstered_leather")
    room = rs.Room(size_m=(9, 7, 3), rt60_s=0.8, distance_m=2, directivity=directivity, **flat)
    late = np.mean([10 ** (meters.band_db(heard(room, s)[2][0][800:], 500, 1000) / 10) for s in range(20)])
    expected = 4 * np.pi * 343 / 189 * 0.8 / 13.82 * math.exp(-13.82 * (0.05 + 2 / 343) / 0.8) / factor
    assert 10 * np.log10(late / expected) == pytest.approx(0, abs=1)


def test_a_talker_sends_less_treble_than_bass_into_the_room():
    speech, omni = (heard(rs.Room(directivity=name))[2][0][800:] for name in ("speech", "omni"))
    gaps = [meters.band_db(omni, 0.8 * f, 1.2 * f) - meters.band_db(speech, 0.8 * f, 1.2 * f) for f in (125, 700, 4000)]
    assert gaps == pytest.approx([1, 3, 4.8], abs=0.4)


def test_simulated_rooms_are_as_clear_as_measured_ones(data):
    errors = []
    for row in csv.DictReader((data / "rirs" / "rirs.csv").read_text().splitlines()):
        if row["room_lwh_m"]:
            size = [float(side) for side in row["room_lwh_m"].split("x")]
            room = rs.Room(size_m=size, rt60_s=float(row["t20_mid_s"]), distance_m=float(row["distance_m"]))
            ours = np.median([meters.c50_db(heard(room, seed)[2][0]) for seed in range(7)])
            errors.append(abs(ours - meters.c50_db(read(data / "rirs" / row["file"]))))
    assert len(errors) == 14
    assert np.median(errors) < 1.5


@pytest.mark.parametrize("material", ["carpet_6mm_closed_cell_foam", "wooden_lining"])
def test_materials_alone_give_eyrings_time_in_each_octave(material):
    """Octaves overlap, so each measures somewhat longer beside a slower one."""
    room = rs.Room(size_m=(9, 7, 3), rt60_s=None, **dict.fromkeys(("walls", "floor", "ceiling"), material))
    found = heard(room, placements=["anywhere"] * 11)[2]
    for index, centre, air_db_per_km in ((3, 1000, 4.7), (4, 2000, 9.9)):
        absorbed = pra.materials_absorption_table[material]["coeffs"][index]
        expected = 0.161 * 189 / (-222 * math.log(1 - absorbed) + 4 * 189 * air_db_per_km / 4343)
        assert np.mean([meters.t30_s(h, centres=[centre]) for h in found]) == pytest.approx(expected, rel=0.2)


def test_materials_shape_the_decay_around_the_asked_time():
    ratios = []
    for material in ("carpet_6mm_closed_cell_foam", "wooden_lining"):
        room = rs.Room(rt60_s=0.6, **dict.fromkeys(("walls", "floor", "ceiling"), material))
        (response,) = heard(room)[2]
        assert meters.t30_s(response) == pytest.approx(0.6, rel=0.05)
        ratios.append(meters.t30_s(response, centres=[4000]) / meters.t30_s(response, centres=[250]))
    assert ratios[0] < 0.5 < 1.5 < ratios[1]


@given(st.integers(0, 10_000))
def test_the_teacher_stays_at_the_front_and_the_pupils_sit_behind(seed):
    places = ["seat", "desk", "wall", "walking", "diffuse"]
    plans = [rs.Room(size_m=(10, 7, 3), distance_m=distance).plan(rs.Key(seed), 16000) for distance in (1, 6)]
    teacher = plans[0]["talker"]["position_m"]
    assert teacher == plans[1]["talker"]["position_m"]
    assert teacher[0] <= 1.5
    assert teacher[0] < plans[0]["microphone_m"][0] < plans[1]["microphone_m"][0]
    seat, desk, clock, walker, bed = rs.Room().place_sources(plans[0], places, rs.Key(seed, 1), 16000)
    assert min(seat["position_m"][0], desk["position_m"][0]) >= 2.5
    assert desk["position_m"][2] < 1 <= seat["position_m"][2] < 1.8 < clock["position_m"][2]
    x, y, _ = clock["position_m"]
    assert min(x, y, 10 - x, 7 - y) == pytest.approx(0.1)
    assert math.dist(walker["position_m"], walker["end_m"]) > 1
    assert bed["position_m"] is None


@pytest.mark.parametrize("corners", [L_SHAPE, L_SHAPE[::-1]], ids=["anticlockwise", "clockwise"])
def test_nobody_stands_in_or_walks_through_the_corner_of_an_l_shaped_room(corners):
    def is_inside(start, end):
        x, y, _ = np.linspace(start, end, 50).T
        return ((x > 0) & (y > 0) & (x < 9) & (y < 7) & ((x < 5.05) | (y < 4.05))).all()

    room = rs.Room(engine="raytrace", corners_m=corners, distance_m=(1, 8), layout="free")
    for seed in range(15):
        plan = room.plan(rs.Key(seed), 16000)
        assert is_inside(plan["talker"]["position_m"], plan["microphone_m"])
        for spot in room.place_sources(plan, ["seat", "wall", "walking"], rs.Key(seed, 1), 16000):
            assert is_inside(spot["position_m"], spot.get("end_m", spot["position_m"]))


def test_a_ray_traced_polygon_renders_with_true_labels(clip):
    room = rs.Room(engine="raytrace", corners_m=L_SHAPE, height_m=2.8, rt60_s=0.5)
    noisy = pipeline(classes=["cough", "rain"], space=room)(clip)
    assert meters.t30_s(noisy.stems["rir"]) == pytest.approx(0.5, rel=0.05)
    assert meters.snr_db(noisy.stems["speech"], noisy.stems["noise"]) == pytest.approx(5, abs=0.05)


def test_a_diffuse_source_has_no_direct_sound():
    _, point, bed = heard(rs.Room(), placements=["seat", "diffuse"])[2]
    assert np.square(bed).max() < 0.02 * np.square(bed).sum()
    assert abs(point[0]) > 2 * np.abs(bed).max()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"corners_m": L_SHAPE}, "Add space.engine=raytrace"),
        ({"engine": "raytrace", "corners_m": [[0, 0], [5, 5], [5, 0], [0, 5]]}, "meet"),
        ({"engine": "raytrace", "corners_m": [[0, 0], [5, 5]]}, "3 to 32 corners"),
        ({"engine": "raytrace", "corners_m": [[0, 0], [1, 0], [1, 1]]}, "needs 3 or more"),
        ({"engine": "raytrace", "corners_m": L_SHAPE, "size_m": (9, 7, 3)}, "takes the place of"),
        ({"height_m": 4}, "goes with space.corners_m"),
        ({"floor": "carpet_tin"}, "carpet_thin"),
        ({"rt60_s": None, **dict.fromkeys(("walls", "floor", "ceiling"), "anechoic")}, "These materials give"),
    ],
)
def test_a_room_that_cannot_be_built_is_refused_with_the_remedy(settings, message):
    with pytest.raises(rs.ConfigError, match=message):
        rs.Room(**settings)


def test_the_materials_are_those_of_pyroomacoustics():
    from pyroomacoustics import materials_absorption_table

    from rsasim.acoustics.room.materials import absorption_of, material_names

    assert material_names() == sorted(materials_absorption_table)
    assert list(absorption_of(["brickwork"])[0]) == materials_absorption_table["brickwork"]["coeffs"]
