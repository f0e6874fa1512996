"""A frozen network's kernels as whole numbers from -127 to 127, times one scale for each output channel.

They are rounded before anything is fitted on them, so the rounding is part of the model. Every file can then
store them in a quarter of the room, and every runtime still computes the same float32 answers.
"""

from typing import NamedTuple

import keras
import numpy as np
from keras import layers

LARGEST = 127
FEWEST_WEIGHTS = 4096  # A smaller kernel saves next to nothing, and has few weights to average its errors.
# A scale keeps 12 of float32's 24 bits, so that its product with a whole number is exact.
SCALE_BITS = np.uint32(0xFFFFF000)
FOLDING_ERROR = 1e-5  # relative: what merging a batch normalisation leaves on a rounded weight


class Int8(NamedTuple):
    whole: np.ndarray  # int8, in the kernel's shape
    scale: np.ndarray  # float32, with length 1 on every axis but that of the channels

    def values(self) -> np.ndarray:
        return self.whole * self.scale


def round_to_int8(model: keras.Model) -> None:
    """The kernels of its dense layers, convolutions and embeddings, and of those in the models inside it."""
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            round_to_int8(layer)
        elif isinstance(layer, layers.Dense | layers.Conv2D | layers.Embedding):
            kernel = layer.weights[0].numpy()
            layer.weights[0].assign(rounded(kernel).values() if kernel.size >= FEWEST_WEIGHTS else kernel)


def rounded(kernel: np.ndarray) -> Int8:
    scale = (_scale(kernel, -1).view("uint32") & SCALE_BITS).view("float32")
    return Int8(np.rint(kernel / scale).astype("int8"), scale)


def as_int8(kernel: np.ndarray, channel_axis: int = -1) -> Int8 | None:
    """None unless the kernel has been rounded."""
    if (
        kernel.size < FEWEST_WEIGHTS
        or kernel.ndim < 2
        or not np.isfinite(scale := _scale(kernel, channel_axis)).all()
    ):
        return None
    steps = kernel / scale
    whole = np.rint(steps)
    return (
        Int8(whole.astype("int8"), scale) if np.abs(steps - whole).max() <= FOLDING_ERROR * LARGEST else None
    )


def _scale(kernel: np.ndarray, channel_axis: int) -> np.ndarray:
    others = tuple(np.delete(np.arange(kernel.ndim), channel_axis))
    largest = np.abs(kernel).max(axis=others, keepdims=True)
    return np.where(largest > 0, largest / np.float32(LARGEST), np.float32(1))
