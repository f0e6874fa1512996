"""For inference, each batch normalisation is merged into its convolution."""

import keras
import numpy as np
from keras import layers

from shapednet_tf.config import Network
from shapednet_tf.network.blocks import NORM_EPSILON, blocks_of
from shapednet_tf.network.model import build_model, parts_of


def fold(model: keras.Model, network: Network) -> keras.Model:
    """The same function, with no normalisation layers."""
    folded = build_model(network, norm=None)
    for layer in model.layers:
        if isinstance(layer, layers.Dense):
            folded.get_layer(layer.name).set_weights(layer.get_weights())
    for part in parts_of(model):
        copy_folded(part, folded.get_layer(part.name))
    return folded


def copy_folded(part: keras.Model, folded: keras.Model) -> None:
    """Fill a part that was built without normalisation."""
    for (convolution, norm), (merged, _) in zip(blocks_of(part), blocks_of(folded), strict=True):
        merged.set_weights(_merged(convolution, norm)[:2] if norm else convolution.get_weights())
    for layer in part.layers:
        if isinstance(layer, layers.Conv2DTranspose):
            folded.get_layer(layer.name).set_weights(layer.get_weights())


def round_to_bfloat16(model: keras.Model) -> None:
    """Move each weight by at most 0.4%, so that once folded it is a bfloat16 number.

    Rounding weights shifts every estimate the same way, by far more than rounding activations scatters
    them. Done here, before the model is calibrated and scored, the shift is part of the model.
    """
    for part in parts_of(model):
        for convolution, norm in blocks_of(part):
            if norm:
                kernel, bias, gain = _merged(convolution, norm)
                moved = np.divide(_rounded(kernel) - kernel, gain, np.zeros_like(kernel), where=gain != 0)
                convolution.kernel.assign_add(moved)
                norm.beta.assign_add(_rounded(bias) - bias)


def _merged(convolution: layers.Conv2D, norm: layers.BatchNormalization) -> tuple[np.ndarray, ...]:
    """The kernel and the bias, and the gain that made the kernel."""
    gamma, beta, mean, variance = norm.get_weights()
    gain = gamma / np.sqrt(variance + NORM_EPSILON)
    return convolution.get_weights()[0] * gain, beta - mean * gain, gain


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.astype("bfloat16").astype("float32")
