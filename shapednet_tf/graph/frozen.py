"""A Keras model as a graph function, for inference.

Its weights are variables. As constants they would be part of the graph, which TensorFlow copies some twenty
times on the way into a SavedModel and out of it.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from shapednet_tf.network.int8 import as_int8

FOLDING_ERROR = 1e-4  # relative: what float32 arithmetic leaves on a weight that was rounded before folding

Weights = Callable[[], list[tf.Tensor]]  # which reads them, in float32


def taking_weights(model: keras.Model) -> Any:
    """`function(inputs, weights)`, traced once however often a graph calls it."""
    return tf.function(
        lambda inputs, weights: model.stateless_call(weights, [], inputs)[0],
        input_signature=specs_of([model.input, model.trainable_variables]),
        autograph=False,
    )


def specs_of(tensors: Any) -> Any:
    return keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape), tensors)


def own_weights(model: keras.Model) -> Weights:
    return lambda: [tf.convert_to_tensor(weight.value) for weight in model.trainable_variables]


def narrowed(model: keras.Model, tries_bfloat16: bool = False) -> Weights:
    """Weights that were rounded to int8, or to bfloat16, are held in that type."""
    reads = [_narrowed(weight.value, tries_bfloat16) for weight in model.trainable_variables]
    return lambda: [read() for read in reads]


def _narrowed(weight: tf.Variable, tries_bfloat16: bool) -> Callable[[], tf.Tensor]:
    if tries_bfloat16:
        narrow = tf.cast(weight, tf.bfloat16)
        if np.allclose(tf.cast(narrow, tf.float32), weight, rtol=FOLDING_ERROR, atol=1e-9):
            weight = tf.Variable(narrow, trainable=False)
    elif small := as_int8(weight.numpy()):
        whole, scale = (tf.Variable(part, trainable=False) for part in small)
        return lambda: tf.cast(whole, tf.float32) * scale
    return lambda: tf.cast(weight, tf.float32)
