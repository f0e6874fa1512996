"""From raw detections to boxes. A box is [x_min, y_min, x_max, y_max] in fractions of the picture."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from shapednet_tf.config import Network
from shapednet_tf.network.heads import ANCHORS_PER_CELL, FIELDS, STRIDES

Tensor = Any  # of whichever backend Keras runs on

MAX_LOG_SIZE = 12.0  # keeps exp() finite; no box is 160,000 anchors wide
TINY_AREA = 1e-9


class AnchorGrid(NamedTuple):
    """One row for each anchor of each cell of each head, in the order of `raw_detections`."""

    cell: np.ndarray  # [grid, 2]: column and row
    grid: np.ndarray  # [grid, 2]: the head's columns and rows
    anchor: np.ndarray  # [grid, 2]: width and height, in fractions of the picture


def anchor_grid(network: Network) -> AnchorGrid:
    size_px = np.array([network.width_px, network.height_px])
    anchors = (np.array(network.anchors_px) / size_px).reshape(len(STRIDES), ANCHORS_PER_CELL, 2)
    heads = []
    for stride, head_anchors in zip(STRIDES, anchors[::-1], strict=True):
        grid = size_px // stride
        row, column, anchor = np.indices((grid[1], grid[0], ANCHORS_PER_CELL)).reshape(3, -1)
        heads.append(np.stack(np.broadcast_arrays(np.c_[column, row], grid, head_anchors[anchor])))
    return AnchorGrid(*np.concatenate(heads, axis=1).astype("float32"))


def raw_detections(outputs: Mapping[str, Tensor]) -> Tensor:
    """The three heads as one [batch, grid, 6]."""
    heads = [outputs[f"stride{stride}"] for stride in STRIDES]
    flat = [ops.reshape(h, (-1, h.shape[1] * h.shape[2] * ANCHORS_PER_CELL, FIELDS)) for h in heads]
    return ops.concatenate(flat, axis=1)


def decode_boxes(raw: Tensor, grid: AnchorGrid) -> Tensor:
    """[batch, grid, 6] to boxes [batch, grid, 4]."""
    centre = (ops.sigmoid(raw[..., :2]) + grid.cell) / grid.grid
    size = ops.exp(ops.minimum(raw[..., 2:4], MAX_LOG_SIZE)) * grid.anchor
    return ops.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def centre_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersection(a: Tensor, b: Tensor) -> Tensor:
    sides = ops.relu(ops.minimum(a[..., 2:], b[..., 2:]) - ops.maximum(a[..., :2], b[..., :2]))
    return sides[..., 0] * sides[..., 1]


def iou(a: Tensor, b: Tensor) -> Tensor:
    shared = intersection(a, b)
    return shared / ops.maximum(area(a) + area(b) - shared, TINY_AREA)
