"""What the network reads from a photo, before anything is decided."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from shapednet_tf.cohort.parallel import in_order
from shapednet_tf.config import Network
from shapednet_tf.inference.canvas import REGION_MARGIN, Canvas, stack
from shapednet_tf.inference.windows import WHOLE_PHOTO, cut, to_photo, window_around
from shapednet_tf.network.boxes import (
    TINY_AREA,
    Tensor,
    area,
    decode_boxes,
    intersection,
    iou,
    raw_detections,
    slots_of,
)
from shapednet_tf.network.folding import fold

SAME_PERSON_IOU = 0.5
SAME_PERSON_COVER = 0.7  # a box this much inside the best one, or around it, is no second person
MAX_FEATURES = 512


class Readings(NamedTuple):
    estimate: Tensor  # [batch]
    box: Tensor  # [batch, 4], in fractions of the photo
    confidence: Tensor  # [batch]: that there is a person
    second: Tensor  # [batch]: that there is another
    whole: Tensor  # [batch]: that the frame does not cut the person
    features: Tensor  # [batch, at most 512]


class Examiner:
    """A trained model as a graph of constants.

    With no variables there are none for TF Serving to miss, and the CPU kernels can pack the weights once.
    """

    def __init__(self, model: keras.Model, network: Network) -> None:
        self.model, self.network = model, network
        folded = fold(model, network)
        weights = [keras.ops.convert_to_numpy(weight) for weight in folded.trainable_variables]
        self.forward = tf.function(
            lambda pictures: folded.stateless_call(list(map(tf.constant, weights)), [], pictures)[0],
            input_signature=[tf.TensorSpec(folded.input_shape)],
            autograph=False,
        )
        side = network.canvas_px
        signature = [tf.TensorSpec((None, side, side, 3), tf.uint8), tf.TensorSpec((None,))]
        self.read = tf.function(self._read, input_signature=signature, autograph=False)

    def read_all(self, batches: Iterable[Sequence[Canvas]]) -> Readings:
        """Readings of many canvases, as NumPy arrays."""
        parts = in_order(lambda inputs: self.read(inputs["canvas"], inputs["aspect"]), map(stack, batches))
        return Readings(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def _read(self, canvases: tf.Tensor, aspect: tf.Tensor) -> Readings:
        """Look at the whole photo; then, if the network reads a region, look again at the person."""
        frame = window_around(WHOLE_PHOTO, aspect, self.network)
        pictures = cut(canvases, frame, self.network, letterbox=True)
        first = self._look(pictures, frame, self.network.mirror_average and not self.network.reads_region)
        if not self.network.reads_region:
            return first
        region = window_around(first.box, aspect, self.network, REGION_MARGIN)
        close = self._look(
            cut(canvases, region, self.network, letterbox=False), region, self.network.mirror_average
        )
        box = tf.where(close.confidence[:, None] > 0.5, close.box, first.box)
        return first._replace(estimate=close.estimate, box=box, features=close.features)

    def _look(self, pictures: tf.Tensor, windows: tf.Tensor, mirror: bool) -> Readings:
        if mirror:
            both = self._interpret(self.forward(tf.concat([pictures, tf.reverse(pictures, [2])], axis=0)))
            plain, mirrored = (Readings(*half) for half in zip(*(tf.split(x, 2) for x in both), strict=True))
            mirrored = mirrored._replace(
                box=tf.gather(mirrored.box, [2, 1, 0, 3], axis=1) * (-1, 1, -1, 1) + (1, 0, 1, 0)
            )
            readings = Readings(*((a + b) / 2 for a, b in zip(plain, mirrored, strict=True)))
        else:
            readings = self._interpret(self.forward(pictures))
        return readings._replace(box=tf.clip_by_value(to_photo(readings.box, windows), 0, 1))

    def _interpret(self, outputs: dict[str, tf.Tensor]) -> Readings:
        raw = raw_detections(outputs)
        boxes, confidence = decode_boxes(raw, slots_of(self.network)), tf.sigmoid(raw[..., 4])
        best = tf.reduce_sum(tf.one_hot(tf.argmax(confidence, 1), raw.shape[1])[..., None] * boxes, 1, True)
        # Neighbouring anchors vote, so that the box does not jump when another one takes the lead.
        votes = tf.square(confidence) * tf.nn.relu(iou(boxes, best) - SAME_PERSON_IOU) + 1e-30
        votes /= tf.reduce_sum(votes, axis=1, keepdims=True)
        cover = intersection(boxes, best) / tf.maximum(tf.minimum(area(boxes), area(best)), TINY_AREA)
        features = outputs["features"]
        return Readings(
            estimate=outputs["fat"][:, 0],
            box=tf.reduce_sum(votes[..., None] * boxes, axis=1),
            confidence=tf.reduce_max(confidence, axis=1),
            second=tf.reduce_max(confidence * tf.cast(cover < SAME_PERSON_COVER, tf.float32), axis=1),
            whole=tf.reduce_sum(votes * tf.sigmoid(raw[..., 5]), axis=1),
            features=features[:, :: -(-features.shape[1] // MAX_FEATURES)],
        )
