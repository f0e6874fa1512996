"""Cutting the network's pictures from canvases, inside the graph.

It samples exactly as `training.camera` does, as two matrix products so that LiteRT can run it too.
A window is a box in fractions of the photo, and may reach past the photo's edges.
"""

import numpy as np
import tensorflow as tf

from shapednet_tf.config import Network
from shapednet_tf.inference.canvas import LETTERBOX_FILL
from shapednet_tf.network.boxes import centre_and_size

WHOLE_PHOTO = np.array([[0, 0, 1, 1]], "float32")


def window_around(boxes: tf.Tensor, aspect: tf.Tensor, network: Network, margin: float = 1.0) -> tf.Tensor:
    """The smallest window [batch, 4] that holds each box and shows the photo in its true proportions."""
    shape = tf.stack([network.width_px / network.height_px / aspect, tf.ones_like(aspect)], axis=1)
    centre, size = centre_and_size(boxes)
    half = shape * tf.reduce_max(size / shape, axis=1, keepdims=True) * (margin / 2)
    return tf.concat([centre - half, centre + half], axis=1)


def to_photo(boxes: tf.Tensor, windows: tf.Tensor) -> tf.Tensor:
    """Boxes [batch, 4] in fractions of their windows, as fractions of the photo. Nothing is rounded."""
    corner, size = windows[:, :2], windows[:, 2:] - windows[:, :2]
    return tf.concat([corner + boxes[:, :2] * size, corner + boxes[:, 2:] * size], axis=1)


def as_planes(canvases: tf.Tensor) -> tf.Tensor:
    """uint8 [batch, side, side, 3] as float [batch, side, 3 * side]: each row's red, green, then blue."""
    side = canvases.shape[1]
    return tf.reshape(tf.cast(tf.transpose(canvases, (0, 1, 3, 2)), tf.float32), (-1, side, 3 * side))


def cut(planes: tf.Tensor, windows: tf.Tensor, network: Network, *, letterbox: bool) -> tf.Tensor:
    """Pictures [batch, height, width, 3], 0 to 1. Past its edge the photo repeats, or is grey."""
    side, height, width = network.canvas_px, network.height_px, network.width_px
    across, inside_x = _taps(windows[:, 0:1], windows[:, 2:3], width, network)
    down, inside_y = _taps(windows[:, 1:2], windows[:, 3:4], height, network)
    narrow = tf.matmul(tf.reshape(planes, (-1, 3 * side, side)), across, transpose_b=True)
    small = tf.matmul(down, tf.reshape(narrow, (-1, side, 3 * width)))
    pictures = tf.transpose(tf.reshape(small, (-1, height, 3, width)), (0, 1, 3, 2)) / 255
    if not letterbox:
        return pictures
    inside = inside_y[:, :, None, None] * inside_x[:, None, :, None]
    return (pictures - LETTERBOX_FILL) * inside + LETTERBOX_FILL


def _taps(start: tf.Tensor, end: tf.Tensor, count: int, network: Network) -> tuple[tf.Tensor, tf.Tensor]:
    """Along one axis: each pixel's weights [batch, count, side], and 1 where it lies in the photo."""
    side, samples = network.canvas_px, network.oversampling

    def places(offset: float) -> tf.Tensor:
        return start + (end - start) * ((np.arange(count, dtype="float32") + offset) / count)

    def bilinear(offset: float) -> tf.Tensor:
        source = tf.clip_by_value(places(offset) * side - 0.5, 0, side - 1)
        return tf.nn.relu(1 - tf.abs(source[:, :, None] - np.arange(side, dtype="float32")))

    weights = tf.add_n([bilinear((sample + 0.5) / samples) for sample in range(samples)]) / samples
    return weights, tf.cast(tf.abs(places(0.5) - 0.5) <= 0.5, tf.float32)
