"""From what the networks read to the signs that a status is decided from."""

import numpy as np
import tensorflow as tf

from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.model import RawOutputs
from shapednet_tf.inference.statuses import Signs
from shapednet_tf.network.boxes import Tensor
from shapednet_tf.schema.columns import VIEWS

# Each of `VIEWS` as front, back or side. A model learns from mirror images, so one side is as good as the
# other.
ASPECT_OF_VIEW = np.eye(3, dtype="float32")[[0, 1, 2, 2]]


def fitted_aspects(views: tuple[str, ...]) -> np.ndarray:
    """How many of `views` are from the front, the back and the side."""
    return np.isin(VIEWS, views).astype("float32") @ ASPECT_OF_VIEW


def in_view(view: Tensor, views: tuple[str, ...]) -> tf.Tensor:
    """From the probability of each of `VIEWS` to that of one which the model was fitted on. [batch]"""
    return tf.reduce_sum(view * (ASPECT_OF_VIEW @ fitted_aspects(views).clip(0, 1)), axis=1)


def signs_of(readings: RawOutputs, calibration: Calibration, views: tuple[str, ...]) -> Signs:
    view = calibration.view(readings.view, readings.detail)
    return Signs(
        readings.estimate,
        readings.confidence,
        readings.second,
        readings.whole,
        in_view=in_view(view, views) if view.shape[1] else tf.ones_like(readings.estimate),
        distance=calibration.distance(readings.features),
        alterations=calibration.alterations(readings.detail),
    )
