"""The predictor as a graph: from photos to whole records. docs/serving.md lists the signatures."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from shapednet_tf.inference import statuses
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.decoding import decode, squeeze
from shapednet_tf.inference.model import InferenceModel, RawOutputs
from shapednet_tf.inference.signs import ASPECT_OF_VIEW, fitted_aspects, signs_of
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.schema.records import NULL

Record = dict[str, tf.Tensor]


@dataclass(frozen=True)
class Signatures:
    inference: InferenceModel
    calibration: Calibration
    target: str
    synthetic: bool
    views: tuple[str, ...]

    def traced(self) -> dict[str, Any]:
        side = self.inference.network.canvas_px

        def trace(function: Callable[..., Record], **inputs: tuple[tuple[int | None, ...], tf.DType]) -> Any:
            specs = [tf.TensorSpec((None, *shape), dtype, name) for name, (shape, dtype) in inputs.items()]
            return tf.function(function, input_signature=specs, autograph=False)

        texts, numbers = ((None,), tf.string), ((None,), tf.float32)
        canvas = {
            "canvas": ((side, side, 3), tf.uint8),
            "aspect": ((), tf.float32),
            "size_px": ((2,), tf.float32),
        }
        from_files = trace(self.from_files, photo_bytes=((), tf.string))
        return {
            "serving_default": from_files,
            "pixels": trace(self.from_pixels, pixels=((None, None, 3), tf.uint8)),
            "person": trace(lambda photo_bytes: self.person(photo_bytes, from_files), photo_bytes=texts),
            "canvas": trace(self.from_canvas, **canvas),
            "self_check": trace(self.self_check, level=((), tf.float32)),
            "combine": trace(self.combine, status=texts, reason=texts, estimate=numbers, view=texts),
        }

    def status(self, readings: RawOutputs) -> tf.Tensor:
        signs = signs_of(readings, self.calibration, self.views)
        return statuses.judge(signs, self.calibration, by_finder=self.inference.finder is not None)

    def numbers(self, canvas: tf.Tensor, aspect: tf.Tensor, size_px: tf.Tensor) -> Record:
        """A record without text, which LiteRT can give too: `status` and `view` are places in their lists."""
        readings = self.inference.read(canvas, aspect)
        status, view = self.status(readings), self.calibration.view(readings.view, readings.detail)
        # A model's own probe knows the views of photos like its own, and of no others.
        knows_view = (
            status != statuses.NO_PERSON
            if self.inference.finder
            else (status == statuses.OK) | (status == statuses.WRONG_VIEW)
        )
        box = readings.box * tf.concat([size_px, size_px], axis=1)
        return {
            "status": status,
            **self._answer(status == statuses.OK, readings.estimate, self.calibration.half_width),
            "box": tf.where(status[:, None] == statuses.NO_PERSON, NULL, box),
            "confidence": readings.confidence,
            "view": tf.where(knows_view, tf.argmax(view, 1, tf.int32), -1)
            if view.shape[1]
            else 0 * status - 1,
        }

    def from_canvas(self, canvas: tf.Tensor, aspect: tf.Tensor, size_px: tf.Tensor) -> Record:
        # Some CPU kernels fail on an empty batch, so it is given one blank canvas whose answer is dropped.
        count = tf.size(aspect)
        spare = [[0, tf.cast(count == 0, tf.int32)]]
        padded = (
            tf.pad(x, spare + [[0, 0]] * (len(x.shape) - 1), constant_values=1)
            for x in (canvas, aspect, size_px)
        )
        record = {name: values[:count] for name, values in self.numbers(*padded).items()}
        status = record["status"]
        return record | {
            "status": tf.gather(statuses.STATUSES, status),
            "reason": tf.gather(statuses.reasons(self.synthetic, self.views), status),
            "view": tf.gather(["", *VIEWS], record["view"] + 1),
            "label": tf.where(status == statuses.NO_PERSON, "", "person"),
            "synthetic": tf.fill([count], self.synthetic),
        }

    def from_pixels(self, pixels: tf.Tensor) -> Record:
        count, height, width = tf.unstack(tf.shape(pixels)[:3])
        size_px = tf.tile(tf.cast([[width, height]], tf.float32), (count, 1))
        canvas = squeeze(pixels, self.inference.network.canvas_px)
        return self.from_canvas(canvas, size_px[:, 0] / size_px[:, 1], size_px)

    def from_files(self, photo_bytes: tf.Tensor) -> Record:
        *inputs, fault = decode(photo_bytes, self.inference.network.canvas_px)
        record, readable = self.from_canvas(*inputs), fault == ""
        instead = {
            "status": "unreadable",
            "reason": fault,
            "label": "",
            "view": "",
            "synthetic": self.synthetic,
        }
        return {
            name: tf.where(readable[:, None] if name == "box" else readable, values, instead.get(name, NULL))
            for name, values in record.items()
        }

    def person(self, photo_bytes: tf.Tensor, from_files: Callable[[tf.Tensor], Record]) -> Record:
        records = from_files(tf.reshape(photo_bytes, [-1]))
        by_person = (
            tf.reshape(records[n], tf.shape(photo_bytes)) for n in ("status", "reason", self.target, "view")
        )
        return self.combine(*by_person)

    def combine(self, status: tf.Tensor, reason: tf.Tensor, estimate: tf.Tensor, view: tf.Tensor) -> Record:
        """One answer from each person's records [batch, photos]: their mean, or a refusal."""
        first = tf.argmax(tf.cast(status != "ok", tf.int32), axis=1)
        status, reason = (tf.gather(texts, first, batch_dims=1) for texts in (status, reason))
        spread = tf.reduce_max(estimate, axis=1) - tf.reduce_min(estimate, axis=1)
        apart = (status == "ok") & (spread > self.calibration.spread_limit)
        status, reason = (
            tf.where(apart, statuses.INCONSISTENT, status),
            tf.where(apart, statuses.TOO_FAR_APART, reason),
        )
        # The narrower interval was calibrated on one photo from each view, in equal shares.
        photos = tf.reduce_sum(tf.cast(view[..., None] == np.array(VIEWS), tf.float32), axis=1)
        distinct = tf.matmul(tf.minimum(photos, 1), ASPECT_OF_VIEW)
        shares = tf.matmul(photos, ASPECT_OF_VIEW) * len(self.views)
        needed, count = fitted_aspects(self.views), tf.cast(tf.shape(estimate)[1], tf.float32)
        every_view = tf.reduce_all((distinct >= needed) & (shares == needed * count), axis=1)
        half_width = tf.where(every_view, self.calibration.combined_half_width, self.calibration.half_width)
        return {
            "status": status,
            "reason": reason,
            **self._answer(status == "ok", tf.reduce_mean(estimate, axis=1), half_width),
            "synthetic": tf.fill(tf.shape(status), self.synthetic),
        }

    def self_check(self, level: tf.Tensor) -> Record:
        """The raw estimate for a grey ramp. It checks an export, since only a person gets a number."""
        return {"raw": self.inference.forward(self._ramps(level))["fat"][:, 0]}

    def expected_self_check(self, level: tf.Tensor) -> Record:
        """The same from the run's own Keras model."""
        return {"raw": self.inference.model(self._ramps(level))["fat"][:, 0]}

    def _ramps(self, level: tf.Tensor) -> Any:
        network = self.inference.network
        down, across = tf.linspace(0.0, 1.0, network.height_px), tf.linspace(1.0, 0.0, network.width_px)
        ramps = level[:, None, None, None] * tf.stack([down[:, None] * across] * 3, axis=-1)
        return (
            [ramps, level[:, None] * tf.linspace(-1.0, 1.0, APPEARANCE_FEATURES)]
            if network.reads_cutout
            else ramps
        )

    def _answer(self, ok: tf.Tensor, estimate: tf.Tensor, half_width: Any) -> Record:
        bounded = tf.logical_and(ok, half_width < math.inf)
        return {
            self.target: tf.where(ok, estimate, NULL),
            "low": tf.where(bounded, tf.maximum(estimate - half_width, 0), NULL),
            "high": tf.where(bounded, estimate + half_width, NULL),
        }
