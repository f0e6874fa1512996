"""YOLOv3 as it was published, to box people in a cluttered room."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from shapednet_tf.config import Network
from shapednet_tf.errors import InputError
from shapednet_tf.inference.canvas import canvas_of
from shapednet_tf.inference.windows import WHOLE_PHOTO, cut, to_photo, window_around
from shapednet_tf.network.boxes import decode_boxes, raw_detections, slots_of
from shapednet_tf.network.darknet_file import load_darknet, read_layout
from shapednet_tf.network.model import build_model

MAX_PEOPLE = 20
MIN_SCORE = 0.25
NMS_IOU = 0.45


def person_detector(weights: Path) -> Callable[[np.ndarray], np.ndarray]:
    """A function from upright pixels to people [n, 5]: the box in pixels, and the confidence."""
    if not weights.is_file():
        raise InputError(f"{weights} does not exist; name Darknet's yolov3.weights.")
    if "heads" not in read_layout(weights)[1]:
        raise InputError(f"{weights} is a trunk alone, which finds nobody; name Darknet's yolov3.weights.")
    network = Network()
    model = build_model(network)
    load_darknet(model, weights)

    @tf.function(autograph=False)
    def find(canvas: tf.Tensor, aspect: tf.Tensor) -> tf.Tensor:
        window = window_around(WHOLE_PHOTO, aspect, network)
        raw = raw_detections(model(cut(canvas, window, network, letterbox=True)))[0]
        boxes = tf.clip_by_value(to_photo(decode_boxes(raw, slots_of(network)), window), 0, 1)
        scores = tf.sigmoid(raw[:, 4]) * tf.sigmoid(raw[:, 5])
        kept = tf.image.non_max_suppression(boxes, scores, MAX_PEOPLE, NMS_IOU, MIN_SCORE)
        return tf.gather(tf.concat([boxes, scores[:, None]], axis=1), kept)

    def detect(pixels: np.ndarray) -> np.ndarray:
        canvas = canvas_of(pixels, network.canvas_px)
        return find(canvas.pixels[None], tf.constant([canvas.aspect])).numpy() * (*canvas.size_px * 2, 1)

    return detect
