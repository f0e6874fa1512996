"""Records without text, from a canvas or from several photos' records. LiteRT can run these too.

`status`, `view` and `estimator` are places in their lists, and -1 stands for what a record does not have.
"""

import math
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from shapednet_tf.inference import statuses
from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.inference.model import InferenceModel
from shapednet_tf.inference.signs import ASPECT_OF_VIEW, fitted_aspects, signs_of
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.schema.records import NULL, OUTLINE, estimate_fields

Tensors = dict[str, tf.Tensor]


@dataclass(frozen=True)
class Answers:
    inference: InferenceModel
    fitted: Calibrated
    views: tuple[str, ...]

    @property
    def quantities(self) -> tuple[str, ...]:
        return *self.fitted.estimators.targets, *self.fitted.estimators.derived

    def of_canvas(
        self, canvas: tf.Tensor, aspect: tf.Tensor, size_px: tf.Tensor, inputs: tf.Tensor
    ) -> Tensors:
        """`inputs` is [batch, the model's inputs], with -1 or NaN for one that is not known."""
        calibration, estimators, finder = (
            self.fitted.calibration,
            self.fitted.estimators,
            self.inference.finder,
        )
        sighting = finder.find(canvas, aspect) if finder else None
        raw = self.inference.read_sighted(canvas, aspect, sighting)
        given, by_finder = _given(inputs, estimators.inputs), finder is not None
        signs = signs_of(raw, calibration, self.views)
        decision = self.fitted.decide(signs, estimators.estimates(raw, given), given, by_finder)
        status, joint, view = (
            decision.status,
            estimators.complete(given),
            calibration.view(raw.view, raw.detail),
        )
        # A model's own probe knows the views of photos like its own, and of no others.
        knows_view = (
            status != statuses.NO_PERSON
            if by_finder
            else (decision.photo_status == statuses.OK) | (status == statuses.WRONG_VIEW)
        )
        values, half_widths = (
            tf.where(joint[:, None], x[:, 1], x[:, 0]) for x in (decision.values, decision.half_widths)
        )
        outline = dict(zip(OUTLINE, (sighting.mask, sighting.window), strict=True)) if sighting else {}
        return (
            self._numbers(status, values, half_widths, given)
            | outline
            | {
                "box": tf.where(
                    status[:, None] == statuses.NO_PERSON, NULL, raw.box * tf.concat([size_px] * 2, axis=1)
                ),
                "confidence": raw.confidence,
                "view": tf.where(knows_view, tf.argmax(view, 1, tf.int32), -1)
                if view.shape[1]
                else 0 * status - 1,
            }
        )

    def of_person(self, values: tf.Tensor, highs: tf.Tensor, view: tf.Tensor, inputs: tf.Tensor) -> Tensors:
        """One answer from each person's `ok` records. `values` and `highs` are [batch, photos, targets]."""
        estimators, intervals = self.fitted.estimators, self.fitted.intervals
        given = _given(inputs, estimators.inputs)
        spread = tf.reduce_max(values[..., 0], axis=1) - tf.reduce_min(values[..., 0], axis=1)
        status = tf.where(spread > self.fitted.calibration.spread_limit, statuses.INCONSISTENT, statuses.OK)
        # The narrower interval was calibrated on one photo from each view, in equal shares.
        photos = tf.reduce_sum(
            tf.cast(view[..., None] == np.arange(len(VIEWS), dtype="int32"), tf.float32), axis=1
        )
        distinct = tf.matmul(tf.minimum(photos, 1), ASPECT_OF_VIEW)
        shares = tf.matmul(photos, ASPECT_OF_VIEW) * len(self.views)
        needed, count = fitted_aspects(self.views), tf.cast(tf.shape(values)[1], tf.float32)
        every_view = tf.reduce_all((distinct >= needed) & (shares == needed * count), axis=1)[:, None]

        joint, mean = estimators.complete(given)[:, None], tf.reduce_mean(values, axis=1)
        half_widths = tf.reduce_mean(tf.where(highs >= 0, highs - values, math.inf), axis=1)
        half_widths *= tf.where(
            every_view, tf.where(joint, intervals.views_ratio[1], intervals.views_ratio[0]), 1
        )
        if estimators.inputs:
            offset, slope = intervals.correction[:, -1]
            further = (intervals.views_gain - 1) * (mean - (offset + slope * estimators.alone(given)))
            mean = tf.where(joint & every_view, tf.maximum(mean + further, 0), mean)
        return self._numbers(status, mean, half_widths, given)

    def _numbers(
        self, status: tf.Tensor, values: tf.Tensor, half_widths: tf.Tensor, given: tf.Tensor
    ) -> Tensors:
        estimators, ok = self.fitted.estimators, status == statuses.OK
        joint = estimators.complete(given)
        found = {name: (ok, values[:, n], half_widths[:, n]) for n, name in enumerate(estimators.targets)}
        for name in estimators.derived:
            _, fat_pct, reach = found[BODY_FAT]
            mass = estimators.mass(name, fat_pct, given)
            found[name] = ok & joint, mass, tf.abs(estimators.mass(name, fat_pct + reach, given) - mass)
        record = {"status": status, "estimator": tf.where(ok, tf.cast(joint, tf.int32), -1)}
        for name, (value_field, low, high) in estimate_fields(self.quantities).items():
            known, value, reach = found[name]
            bounded = known & (reach < math.inf)
            record[value_field] = tf.where(known, value, NULL)
            record[low] = tf.where(bounded, tf.maximum(value - reach, 0), NULL)
            record[high] = tf.where(bounded, value + reach, NULL)
        return record


def _given(inputs: tf.Tensor, names: tuple[str, ...]) -> tf.Tensor:
    """A model without inputs is still fed one column, since not every runtime takes an empty tensor."""
    return tf.where((inputs >= 0) | (inputs < 0), inputs, NULL) if names else tf.fill(tf.shape(inputs), NULL)


def without_outline(record: Tensors) -> Tensors:
    """A mask shows a body, so no server gives it unasked."""
    return {name: values for name, values in record.items() if name not in OUTLINE}
