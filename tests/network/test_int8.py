"""Weights that were rounded to int8 lose nothing more in any file."""

import keras
import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from shapednet_tf.export.converting import to_litert
from shapednet_tf.graph.frozen import own_weights, taking_weights
from shapednet_tf.inference.signatures import traced
from shapednet_tf.network.int8 import as_int8, round_to_int8, rounded
from shapednet_tf.network.weights.finder_file import finder_weights, save_finder
from shapednet_tf.prediction.lite import Graph


@given(st.integers(0, 2**32 - 1), st.floats(1e-6, 1e3))
def test_a_rounded_kernel_is_known_again_bit_for_bit_and_no_other_is(seed, size):
    kernel = np.random.default_rng(seed).normal(0, size, (96, 64)).astype("float32")
    kernel[:, 0] = 0
    values = rounded(kernel).values()
    assert np.abs(values - kernel).max() <= np.abs(kernel).max() / 250
    assert np.array_equal(as_int8(values).values(), values) and as_int8(kernel) is None


def test_files_hold_them_in_a_quarter_of_the_room_with_the_same_answers(tmp_path):
    keras.utils.set_random_seed(0)
    x = keras.layers.Conv2D(64, 3)(pictures := keras.Input((8, 8, 16)))
    model = keras.Model(pictures, keras.layers.Dense(128)(keras.layers.Flatten()(x)))
    round_to_int8(model)
    save_finder(model, tmp_path / "weights.npz")
    assert all(map(np.array_equal, finder_weights(np.load(tmp_path / "weights.npz")), model.get_weights()))

    call, given = taking_weights(model), np.random.default_rng(0).random((1, 8, 8, 16), "float32")
    weights = own_weights(model)
    specs = {"x": ((8, 8, 16), tf.float32)}
    # They differ, or the converter would make them one graph.
    signatures = {
        "exact": traced(lambda x: {"y": call(x, weights())}, specs, 1),
        "rough": traced(lambda x: {"y": call(tf.abs(x), weights())}, specs, 1),
    }
    content = to_litert(signatures, rough=["rough"])
    assert max(len(content), (tmp_path / "weights.npz").stat().st_size) < 1.1 * model.count_params()
    exact, rough = (np.abs(Graph(content)(name, x=given)["y"] - model(given)).max() for name in signatures)
    assert exact < 1e-5 < rough < 0.03
