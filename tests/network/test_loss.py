"""Eq. 5 and Eq. 6 against values worked out by hand."""

import math

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from shapednet_tf.config import Loss, Network
from shapednet_tf.network.assignment import Truth
from shapednet_tf.network.loss import TERMS, measure
from shapednet_tf.presets import PRESETS

# One cell at stride 32, 4 at 16 and 16 at 8: 63 predictions. Only the last anchor is large.
TINY = Network(height_px=32, width_px=32, anchors_px=(*[(1, 1)] * 8, (8, 32)))


def zeros(fat=24.0):
    raw = {f"stride{s}": np.zeros((1, 32 // s, 32 // s, 18), "float32") for s in (32, 16, 8)}
    return {"fat": np.array([[fat]], "float32"), **raw}


def truth(box, present=1, whole=1, has_boxes=1, has_fat=1):
    values = ([[box]], [[present]], [[whole]], [has_boxes], [30], [has_fat])
    return Truth(*(np.array(value, "float32") for value in values))


def terms(outputs, known, loss=Loss()):  # noqa: B008
    return {name: float(value[0]) for name, value in measure(outputs, known, TINY, loss).items()}


BOX = (0.42, 0.13, 0.78, 0.77)  # centre (0.6, 0.45), size 0.36 by 0.64


def test_each_term_of_the_paper():
    # Zeros predict the centre (0.5, 0.5), the anchor's size 0.25 by 1, and 0.5 for every probability.
    found = terms(zeros(), truth(BOX))
    assert found["loss_xy"] == pytest.approx(5 * (0.1**2 + 0.05**2), rel=1e-5)
    assert found["loss_wh"] == pytest.approx(5 * ((0.6 - 0.5) ** 2 + (0.8 - 1) ** 2), rel=1e-5)
    assert found["loss_object"] == pytest.approx(0.25)
    assert found["loss_no_object"] == pytest.approx(0.5 * 62 * 0.25)
    assert found["loss_class"] == pytest.approx(0.25)
    assert found["loss_fat"] == pytest.approx(6 / 30)


def test_an_estimate_too_high_costs_as_much_as_one_too_low():
    assert terms(zeros(fat=36), truth(BOX))["loss_fat"] == pytest.approx(6 / 30)


def test_the_small_presets_forms():
    found = terms(zeros(), truth(BOX), Loss(probability="log", fat="huber"))
    assert found["loss_object"] == pytest.approx(math.log(2))
    assert found["loss_fat"] == pytest.approx(6 / 4 - 0.5)


def test_another_good_prediction_is_not_blamed():
    outputs = zeros()
    outputs["stride32"][0, 0, 0, :4] = (
        math.log(0.6 / 0.4),
        math.log(0.45 / 0.55),
        *np.log([0.36 * 32, 0.64 * 32]),
    )
    assert terms(outputs, truth(BOX))["loss_no_object"] == pytest.approx(0.5 * 61 * 0.25)


@pytest.mark.parametrize(
    ("known", "taught_terms"),
    [
        (truth(BOX, has_boxes=0), {"loss_fat"}),
        (truth(BOX, has_fat=0), set(TERMS) - {"loss_fat"}),
        (truth((0, 0, 0, 0), present=0, has_fat=0), {"loss_no_object"}),
    ],
)
def test_what_is_not_known_teaches_nothing(known, taught_terms):
    found = terms(zeros(), known)
    assert {name for name in TERMS if found[name]} == taught_terms


edges = st.lists(st.sampled_from([0, 1e-7, 1 - 1e-7, 1]) | st.floats(0, 1), min_size=2, max_size=2).map(
    sorted
)


@given(edges, edges, st.sampled_from([-60, 0, 20]), st.sampled_from(["paper", "compact"]))
def test_gradients_are_finite_for_tiny_and_edge_boxes(x, y, level, preset):
    outputs = {name: tf.constant(value + level) for name, value in zeros().items()}
    with tf.GradientTape() as tape:
        tape.watch(outputs)
        found = measure(outputs, truth((x[0], y[0], x[1], y[1])), TINY, PRESETS[preset].settings.loss)
        loss = sum(found[name] for name in TERMS)
    assert np.isfinite(loss)
    assert all(np.isfinite(gradient).all() for gradient in tape.gradient(loss, outputs).values())
