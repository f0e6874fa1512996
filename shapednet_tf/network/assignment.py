"""Which prediction answers for which person: YOLOv3's rules."""

from typing import NamedTuple

from keras import ops

from shapednet_tf.network.boxes import Slots, Tensor, centre_and_size, decode_boxes, iou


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
    slots: Slots  # its cell, grid and anchor, each [batch, people, 2]
    background: Tensor  # [batch, slots]: 1 for the predictions that should find nothing


def assign(raw: Tensor, truth: Truth, slots: Slots, ignore_iou: float) -> Assignment:
    """Give each person the best of the nine anchors by shape, in the cell of the box's centre."""
    centre, size = (part[:, :, None] for part in centre_and_size(truth.boxes))
    shared = ops.prod(ops.minimum(size, slots.anchor), axis=-1)
    shape_iou = shared / (ops.prod(size, axis=-1) + slots.anchor.prod(axis=-1) - shared)
    cell = ops.clip(ops.floor(centre * slots.grid), 0, slots.grid - 1)
    in_cell = ops.all(ops.equal(cell, slots.cell), axis=-1)
    chosen = ops.argmax(ops.where(in_cell, shape_iou, -1.0), axis=-1)

    overlap = iou(truth.boxes[:, :, None], decode_boxes(ops.stop_gradient(raw), slots)[:, None])
    answers = ops.one_hot(chosen, len(slots.cell), dtype="float32")
    excused = ops.maximum(answers, ops.cast(overlap > ignore_iou, "float32")) * truth.present[..., None]
    return Assignment(
        raw=ops.take_along_axis(raw, chosen[..., None], axis=1),
        slots=Slots(*(ops.take(column, chosen, axis=0) for column in slots)),
        background=1 - ops.max(excused, axis=1),
    )
