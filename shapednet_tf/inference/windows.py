"""Cutting the network's pictures from canvases, inside the graph.

It samples exactly as `training.camera` does, one axis after the other, with operations that LiteRT has too.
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


def cut(canvases: tf.Tensor, windows: tf.Tensor, network: Network, *, letterbox: bool) -> tf.Tensor:
    """Pictures [batch, height, width, 3], 0 to 1. Past its edge the photo repeats, or is grey."""
    side, height, width = network.canvas_px, network.height_px, network.width_px
    rows = _resample(tf.reshape(canvases, (-1, side, side * 3)), windows[:, 1::2], height, network, 1 / 255)
    columns = tf.reshape(tf.transpose(rows, (0, 2, 1)), (-1, side, 3 * height))
    columns = tf.reshape(_resample(columns, windows[:, ::2], width, network), (-1, width * 3, height))
    pictures = tf.transpose(columns, (0, 2, 1))
    if letterbox:
        down, across = (
            tf.cast(tf.abs(_places(span, count, 1) - 0.5) <= 0.5, tf.float32)
            for span, count in ((windows[:, 1::2], height), (windows[:, ::2], width))
        )
        inside = tf.matmul(down, tf.reshape(tf.concat([across] * 3, axis=2), (-1, 1, width * 3)))
        pictures = (pictures - LETTERBOX_FILL) * inside + LETTERBOX_FILL
    return tf.reshape(pictures, (-1, height, width, 3))


def _places(span: tf.Tensor, count: int, samples: int) -> tf.Tensor:
    """Where the samples of each of `count` pixels lie in a `span` [batch, 2]. [batch, count, samples]"""
    shares = (np.arange(count * samples, dtype="float32") + 0.5) / (count * samples)
    return tf.reshape(tf.matmul(span, np.stack([1 - shares, shares])), (-1, count, samples))


def _resample(lines: tf.Tensor, span: tf.Tensor, count: int, network: Network, gain: float = 1) -> tf.Tensor:
    """[batch, side, length] to [batch, count, length]. Each line is the mean of its bilinear samples."""
    side, samples = network.canvas_px, network.oversampling
    source = tf.clip_by_value(_places(span, count, samples) * side - 0.5, 0, side - 1)
    before = tf.floor(source)
    # Clipped as whole numbers too, so that a window of NaN cannot fail the batch.
    taps = tf.clip_by_value(tf.cast(tf.concat([before, before + 1], axis=2), tf.int32), 0, side - 1)
    weights = tf.concat([before + 1 - source, source - before], axis=2) * (gain / samples)
    taken = tf.cast(tf.gather(lines, taps, batch_dims=1), tf.float32)
    return tf.squeeze(tf.matmul(tf.expand_dims(weights, 2), taken), 2)
