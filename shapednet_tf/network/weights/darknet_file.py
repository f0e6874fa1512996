"""Darknet's weight files: `yolov3.weights` and `darknet53.conv.74`."""

import math
from pathlib import Path

import keras
import numpy as np

from shapednet_tf.errors import InputError
from shapednet_tf.network.blocks import blocks_of
from shapednet_tf.network.heads import ANCHORS_PER_CELL, FIELDS

# Floats after the header, for each layout: the parts it fills, and its classes.
LAYOUTS = {
    40_620_640: (("trunk",), 0),
    61_576_342: (("trunk", "heads"), 1),
    62_001_757: (("trunk", "heads"), 80),
}


def read_layout(path: Path) -> tuple[int, tuple[str, ...], int]:
    """The header's length in bytes, the parts that the file fills, and its number of classes."""
    size = path.stat().st_size
    major, minor = np.fromfile(path, "<i4", 2).tolist() if size >= 8 else (0, 0)
    header = 20 if major * 10 + minor >= 2 else 16
    floats, rest = divmod(size - header, 4)
    if rest or floats not in LAYOUTS:
        raise InputError(
            f"{path} is truncated or is not Darknet's yolov3.weights (248,007,048 bytes) or "
            f"darknet53.conv.74 (162,482,580 bytes): it has {size:,} bytes. Download it again."
        )
    return header, *LAYOUTS[floats]


def load_darknet(model: keras.Model, path: Path) -> None:
    """Fill the paper's network. Of 80 classes, the first is kept: person."""
    header, parts, classes = read_layout(path)
    values = np.fromfile(path, "<f4", offset=header)
    if not np.isfinite(values).all():
        raise InputError(f"{path} is damaged: it holds values that are not numbers. Download it again.")

    def take(*shape: int) -> np.ndarray:
        nonlocal values
        taken, values = np.split(values, [math.prod(shape)])
        return taken.reshape(shape)

    for part in parts:
        for convolution, norm in blocks_of(model.get_layer(part)):
            size, _, inputs, outputs = convolution.kernel.shape
            if norm:
                beta, gamma, mean, variance = take(4, outputs)
                norm.set_weights([gamma, beta, mean, variance])
                kernel = take(outputs, inputs, size, size)
            else:
                convolution.bias.assign(take(ANCHORS_PER_CELL, 5 + classes)[:, :FIELDS].ravel())
                kernel = take(ANCHORS_PER_CELL, 5 + classes, inputs)[:, :FIELDS].reshape(
                    outputs, inputs, 1, 1
                )
            convolution.kernel.assign(kernel.transpose(2, 3, 1, 0))
