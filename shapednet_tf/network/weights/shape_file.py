"""The projection from the outline network's features to a shape table's numbers.

It ships with the package.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

from shapednet_tf.network.int8 import Int8, rounded
from shapednet_tf.network.weights.twins_file import OUTLINE_WEIGHTS, Readout, load_outline, twins_readout
from shapednet_tf.schema.shapes import OUTPUTS, SHAPE_NUMBERS, SHAPE_WEIGHTS


class Projection(NamedTuple):
    """numbers = (features - centre) @ kernels[view]. The views are the front or back, and then the side."""

    centre: np.ndarray  # [features]
    kernels: np.ndarray  # [2, features, SHAPE_NUMBERS]

    def of_numbers(self, kernel: np.ndarray, view: int) -> tuple[np.ndarray, np.ndarray]:
        """A `kernel` [features, n] that the numbers span, as coefficients of them and a constant."""
        return np.linalg.lstsq(self.kernels[view].astype(float), kernel)[0], self.centre @ kernel


def save_projection(projection: Projection, path: Path = SHAPE_WEIGHTS) -> None:
    whole, scale = rounded(np.hstack(list(projection.kernels), dtype="float32"))
    np.savez_compressed(path, centre=projection.centre.astype("float16"), whole=whole, scale=scale)


@cache
def shipped_projection() -> Projection:
    with np.load(SHAPE_WEIGHTS, allow_pickle=False) as saved:
        kernels = np.split(Int8(saved["whole"], saved["scale"]).values(), 2, axis=1)
        return Projection(saved["centre"].astype("float32"), np.stack(kernels))


def load_shape(model: keras.Model) -> None:
    load_outline(model)
    centre, kernels = shipped_projection()
    model.get_layer("shape").set_weights([kernel := np.hstack(list(kernels)), -centre @ kernel])


def shape_readout() -> Readout:
    """The outline network's pretrained outputs, which are the first of the numbers, rescaled."""
    readout, (centre, kernels) = twins_readout(OUTLINE_WEIGHTS), shipped_projection()
    own = kernels[0, :, :OUTPUTS]
    scales = np.sum(own * readout.kernel, axis=0) / np.sum(own**2, axis=0)
    kernel = np.eye(SHAPE_NUMBERS, OUTPUTS, dtype="float32") * scales
    return readout._replace(kernel=kernel, bias=readout.bias + centre @ readout.kernel)
