import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from shapednet_tf.twins import draw_people
from shapednet_tf.twins.body import DENSITY_KG_M3, fit_body
from shapednet_tf.twins.measure import measure
from shapednet_tf.twins.pose import TURN_DEG, pose
from shapednet_tf.twins.scenes import SCENES
from shapednet_tf.twins.template import load_template

PEOPLE = draw_people(200, seed=5).to_dict("records")


def volume_m3(vertices, faces):
    return np.linalg.det(vertices[faces].astype(float)).sum() / 6


@given(st.sampled_from(PEOPLE))
def test_a_body_has_its_persons_measures(person):
    body = fit_body(person, np.random.default_rng(0))
    assert 100 * np.ptp(body.points[:, 2]) == pytest.approx(person["height_cm"], abs=0.4)
    weight_kg = DENSITY_KG_M3 * volume_m3(body.points, body.template.faces)
    assert weight_kg == pytest.approx(person["weight_kg"], rel=0.03)
    for tape in ("waist", "hip", "arm"):
        perimeter_m = ConvexHull(body.template.tapes[tape].ring(body.points)).area
        assert 100 * perimeter_m == pytest.approx(person[f"{tape}_cm"], rel=0.02)


@pytest.mark.parametrize("sex", ["female", "male"])
def test_slopes_predict_a_small_change_of_shape(sex):
    template = load_template(sex)
    step = np.random.default_rng(0).normal(0, 0.002, len(template.directions))
    before = measure(template, template.points.astype(float))
    after = measure(template, template.points + np.tensordot(step, template.directions, 1))
    for name, (value, slopes) in before.items():
        assert after[name][0] - value == pytest.approx(slopes @ step, rel=0.05, abs=1e-4 * value), name


def test_limb_lengths_and_height_show_in_the_proportions():
    def readings(**changes):
        body = fit_body(PEOPLE[0] | changes, np.random.default_rng(0))
        return {name: value for name, (value, _) in measure(body.template, body.points).items()}

    for limb in ("upper_leg_length", "upper_arm_length"):
        assert readings(**{f"{limb}_cm": 42})[limb] - readings(**{f"{limb}_cm": 36})[limb] > 0.03
    assert readings(height_cm=155)["head"] / 155 > 1.08 * readings(height_cm=185)["head"] / 185


@given(
    st.sampled_from(PEOPLE),
    st.sampled_from(list(SCENES)),
    st.sampled_from(list(TURN_DEG)),
    st.integers(0, 99),
)
def test_a_pose_keeps_height_and_volume_and_stands_on_the_floor(person, scene, view, seed):
    rng = np.random.default_rng(seed)
    body = fit_body(person, rng)
    vertices, faces = pose(body, SCENES[scene].stance, view, rng), body.template.faces
    assert vertices[:, 2].min() == pytest.approx(0, abs=1e-5)
    assert 100 * vertices[:, 2].max() == pytest.approx(person["height_cm"], rel=0.015)
    assert volume_m3(vertices, faces) == pytest.approx(volume_m3(body.points, faces), rel=0.04)


@pytest.mark.parametrize(
    ("view", "axis", "sign"), [("front", 1, -1), ("back", 1, 1), ("left", 0, -1), ("right", 0, 1)]
)
def test_the_face_points_the_way_the_view_says(view, axis, sign):
    rng = np.random.default_rng(0)
    body = fit_body(PEOPLE[0], rng)
    vertices = pose(body, SCENES["studio"].stance, view, rng)
    gaze = vertices[body.template.eyes].mean(0) - vertices[body.template.share("neck") > 0.5].mean(0)
    assert sign * gaze[axis] > 0.05
