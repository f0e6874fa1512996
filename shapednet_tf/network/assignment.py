"""Which prediction answers for which person: YOLOv3's rules."""

from typing import NamedTuple

from keras import ops

from shapednet_tf.network.boxes import AnchorGrid, Tensor, centre_and_size, decode_boxes, iou


class Truth(NamedTuple):
    """What a batch of pictures shows."""

    boxes: Tensor  # [batch, people, 4]
    present: Tensor  # [batch, people]: 1 for a person, 0 for padding
    whole: Tensor  # [batch, people]: the class, 1 for a whole person and 0 for one cut by the frame
    has_boxes: Tensor  # [batch]: 0 where the box is not known, so that detection learns nothing
    fat: Tensor  # [batch]
    has_fat: Tensor  # [batch]: 0 for made-up pictures


class Assignment(NamedTuple):
    raw: Tensor  # [batch, people, 6]: the prediction that answers for each person
    grid: AnchorGrid  # its cell, grid and anchor, each [batch, people, 2]
    background: Tensor  # [batch, grid]: 1 for the predictions that should find nothing


def assign(raw: Tensor, truth: Truth, grid: AnchorGrid, ignore_iou: float) -> Assignment:
    """Give each person the best of the nine anchors by shape, in the cell of the box's centre."""
    centre, size = (part[:, :, None] for part in centre_and_size(truth.boxes))
    shared = ops.prod(ops.minimum(size, grid.anchor), axis=-1)
    shape_iou = shared / (ops.prod(size, axis=-1) + grid.anchor.prod(axis=-1) - shared)
    cell = ops.clip(ops.floor(centre * grid.grid), 0, grid.grid - 1)
    in_cell = ops.all(ops.equal(cell, grid.cell), axis=-1)
    chosen = ops.argmax(ops.where(in_cell, shape_iou, -1.0), axis=-1)

    overlap = iou(truth.boxes[:, :, None], decode_boxes(ops.stop_gradient(raw), grid)[:, None])
    answers = ops.one_hot(chosen, len(grid.cell), dtype="float32")
    excused = ops.maximum(answers, ops.cast(overlap > ignore_iou, "float32")) * truth.present[..., None]
    return Assignment(
        raw=ops.take_along_axis(raw, chosen[..., None], axis=1),
        grid=AnchorGrid(*(ops.take(column, chosen, axis=0) for column in grid)),
        background=1 - ops.max(excused, axis=1),
    )
