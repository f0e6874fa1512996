"""What the network reads from a photo, before anything is decided."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from shapednet_tf.config import Network
from shapednet_tf.images.canvas import FACE_BOX, LETTERBOX_FILL, REGION_MARGIN, Canvas, stack
from shapednet_tf.inference.finder import Finder, Sighting, canvas_specs, outline
from shapednet_tf.inference.frozen import as_function
from shapednet_tf.inference.windows import WHOLE_PHOTO, cut, inside, to_photo, to_window, window_around
from shapednet_tf.network.boxes import (
    TINY_AREA,
    Tensor,
    anchor_grid,
    area,
    decode_boxes,
    intersection,
    iou,
    raw_detections,
)
from shapednet_tf.network.folding import fold
from shapednet_tf.parallel import in_order

SAME_PERSON_IOU = 0.5
SAME_PERSON_COVER = 0.7  # a box this much inside the best one, or around it, is no second person
MAX_FEATURES = 512


class RawOutputs(NamedTuple):
    estimate: Tensor  # [batch]
    box: Tensor  # [batch, 4], in fractions of the photo
    confidence: Tensor  # [batch]: that there is a person
    second: Tensor  # [batch]: that there is another
    whole: Tensor  # [batch]: that the frame does not cut the person
    view: Tensor  # [batch, 4] from the finder, and [batch, 0] without it
    features: Tensor  # [batch, at most 512]: what makes a photo unfamiliar
    detail: Tensor  # [batch, features]: all that the output reads, where the network reads a region


class InferenceModel:
    """A trained model, and the person finder if it stands behind one, as a graph."""

    def __init__(self, model: keras.Model, network: Network, finder: Finder | None = None) -> None:
        self.model, self.network, self.finder = model, network, finder
        self.forward = as_function(fold(model, network), network.bfloat16_weights)
        self.read = tf.function(
            lambda canvases, aspect: self._read(
                canvases, aspect, finder.find(canvases, aspect) if finder else None
            ),
            input_signature=canvas_specs(network.canvas_px),
            autograph=False,
        )
        # For training, which looks for each person once however many models it fits.
        self.read_sighted = tf.function(self._read, reduce_retracing=True, autograph=False)

    def read_all(self, batches: Iterable[Sequence[Canvas]]) -> RawOutputs:
        """RawOutputs of many canvases, as NumPy arrays."""
        return joined(
            in_order(lambda inputs: self.read(inputs["canvas"], inputs["aspect"]), map(stack, batches))
        )

    def _read(self, canvases: tf.Tensor, aspect: tf.Tensor, sighting: Sighting | None) -> RawOutputs:
        """Find the person; then, if the network reads a region, look again at them alone."""
        network = self.network
        if sighting is None or not network.reads_region:
            frame = window_around(WHOLE_PHOTO, aspect, network.size_px)
            pictures = cut(canvases, frame, network.size_px, network.oversampling, LETTERBOX_FILL)
            readings = first = self._look(
                pictures, frame, network.mirror_average and not network.reads_region
            )
        if sighting is not None and network.reads_cutout:
            readings = self._read_cutout(sighting, aspect)
        elif network.reads_region:
            readings = self._read_region(canvases, aspect, (sighting or first).box, refine=sighting is None)
            if sighting is None:
                box = tf.where(readings.confidence[:, None] > 0.5, readings.box, first.box)
                readings = readings._replace(
                    box=box, confidence=first.confidence, second=first.second, whole=first.whole
                )
        return readings if sighting is None else readings._replace(**_of_person(sighting))

    def _read_region(
        self, canvases: tf.Tensor, aspect: tf.Tensor, box: tf.Tensor, refine: bool
    ) -> RawOutputs:
        network = self.network

        if not (refine and network.hides_face and network.mirror_average):
            return self._look(*region_of(canvases, aspect, box, network), network.mirror_average)
        # A cover moves the first box a little. The mirror image is cut by a box that was found without the
        # face.
        plain = self._look(*region_of(canvases, aspect, box, network), mirror=False)
        pictures, region = region_of(
            canvases, aspect, tf.where(plain.confidence[:, None] > 0.5, plain.box, box), network
        )
        return _mean(
            plain, _on_photo(_unmirrored(self._interpret(self.forward(tf.reverse(pictures, [2])))), region)
        )

    def _read_cutout(self, sighting: Sighting, aspect: tf.Tensor) -> RawOutputs:
        pictures = outline(sighting.box, sighting.window, sighting.mask, aspect, self.network.size_px)
        sides = [pictures, tf.reverse(pictures, [2])] if self.network.mirror_average else [pictures]
        both = self.forward([tf.concat(sides, axis=0), tf.concat([sighting.appearance] * len(sides), axis=0)])
        means = {name: tf.add_n(tf.split(values, len(sides))) / len(sides) for name, values in both.items()}
        if self.network.log_output:  # The mean of the logarithms, which is what the output was fitted on.
            means["fat"] = tf.exp(tf.add_n(tf.split(tf.math.log(both["fat"]), len(sides))) / len(sides))
        return RawOutputs(
            estimate=means["fat"][:, 0],
            features=_thinned(means["features"]),
            detail=means["detail"],
            **_of_person(sighting),
        )

    def _look(self, pictures: tf.Tensor, windows: tf.Tensor, mirror: bool) -> RawOutputs:
        if mirror:
            both = self._interpret(self.forward(tf.concat([pictures, tf.reverse(pictures, [2])], axis=0)))
            plain, mirrored = (
                RawOutputs(*half) for half in zip(*(tf.split(x, 2) for x in both), strict=True)
            )
            readings = _mean(plain, _unmirrored(mirrored))
        else:
            readings = self._interpret(self.forward(pictures))
        return _on_photo(readings, windows)

    def _interpret(self, outputs: dict[str, tf.Tensor]) -> RawOutputs:
        raw = raw_detections(outputs)
        boxes, confidence = decode_boxes(raw, anchor_grid(self.network)), tf.sigmoid(raw[..., 4])
        best = tf.reduce_sum(tf.one_hot(tf.argmax(confidence, 1), raw.shape[1])[..., None] * boxes, 1, True)
        # Neighbouring anchors vote, so that the box does not jump when another one takes the lead.
        votes = tf.square(confidence) * tf.nn.relu(iou(boxes, best) - SAME_PERSON_IOU) + 1e-30
        votes /= tf.reduce_sum(votes, axis=1, keepdims=True)
        cover = intersection(boxes, best) / tf.maximum(tf.minimum(area(boxes), area(best)), TINY_AREA)
        return RawOutputs(
            estimate=outputs["fat"][:, 0],
            box=tf.reduce_sum(votes[..., None] * boxes, axis=1),
            confidence=tf.reduce_max(confidence, axis=1),
            second=tf.reduce_max(confidence * tf.cast(cover < SAME_PERSON_COVER, tf.float32), axis=1),
            whole=tf.reduce_sum(votes * tf.sigmoid(raw[..., 5]), axis=1),
            view=confidence[:, :0],
            features=_thinned(outputs["features"]),
            detail=outputs["detail"] if self.network.reads_region else confidence[:, :0],
        )


def region_of(
    canvases: tf.Tensor, aspect: tf.Tensor, box: tf.Tensor, network: Network
) -> tuple[tf.Tensor, tf.Tensor]:
    """The picture of a person that the estimate is read from, and its window."""
    region = window_around(box, aspect, network.size_px, REGION_MARGIN)
    pictures = cut(canvases, region, network.size_px)
    if not network.hides_face:
        return pictures, region
    crown, stature = (
        tf.stack([(box[:, 0] + box[:, 2]) / 2, box[:, 1]], axis=1),
        box[:, 3:] - box[:, 1:2],
    )
    unit = tf.concat([stature / aspect[:, None], stature], axis=1)
    face = tf.concat([crown + unit * FACE_BOX[:2], crown + unit * FACE_BOX[2:]], axis=1)
    return pictures * (1 - inside(to_window(region, face), network.size_px)[..., None]), region


def joined(parts: Iterable[RawOutputs]) -> RawOutputs:
    return RawOutputs(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _mean(a: RawOutputs, b: RawOutputs) -> RawOutputs:
    return RawOutputs(*((first + second) / 2 for first, second in zip(a, b, strict=True)))


def _unmirrored(readings: RawOutputs) -> RawOutputs:
    return readings._replace(
        box=tf.gather(readings.box, [2, 1, 0, 3], axis=1) * (-1, 1, -1, 1) + (1, 0, 1, 0)
    )


def _on_photo(readings: RawOutputs, windows: tf.Tensor) -> RawOutputs:
    return readings._replace(box=tf.clip_by_value(to_photo(readings.box, windows), 0, 1))


def _of_person(sighting: Sighting) -> dict[str, Tensor]:
    return {name: getattr(sighting, name) for name in ("box", "confidence", "second", "whole", "view")}


def _thinned(features: tf.Tensor) -> tf.Tensor:
    return features[:, :: -(-features.shape[1] // MAX_FEATURES)]
