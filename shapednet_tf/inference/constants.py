"""A Keras model as a graph of constants.

With no variables there are none for TF Serving to miss, and the CPU kernels can pack the weights once.
"""

from typing import Any

import keras
import tensorflow as tf


def as_constants(model: keras.Model) -> Any:
    """One traced function, so that however often a graph calls it, its weights are stored once."""
    weights = [keras.ops.convert_to_numpy(weight) for weight in model.trainable_variables]
    return tf.function(
        lambda inputs: model.stateless_call(list(map(tf.constant, weights)), [], inputs)[0],
        input_signature=[keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape), model.input)],
        autograph=False,
    )
