"""The whole model, from canvases to records without text. LiteRT can run this too.

`check`, `status`, `view` and `estimator` are places in their lists, and -1 stands for what a record lacks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import tensorflow as tf

from shapednet_tf.encoders.encoder import Encoder
from shapednet_tf.estimator.evidence import evidence_columns
from shapednet_tf.estimator.percentiles import has_percentile, percentile
from shapednet_tf.estimator.terms import pick
from shapednet_tf.graph.finder import Sighting
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.schema.checks import OF_PHOTO, PHOTO_SIGNS, STATUS_OF_CHECK, STATUSES
from shapednet_tf.schema.records import NULL, OUTLINE, context_fields, estimate_fields, normal_reach

Tensors = dict[str, tf.Tensor]
NOBODY, TURNED = (1 + PHOTO_SIGNS.index(sign) for sign in ("nobody", "turned"))


@dataclass(frozen=True)
class Model:
    """`inputs` is [batch, the model's inputs], with -1 or NaN for one that is not known."""

    encoder: Encoder
    fitted: Fitted
    model_id: str
    synthetic: bool
    notice: str  # what is said beside every number
    encoder_id: str = ""  # if its features are a shape table's numbers

    def of_canvas(
        self, canvas: tf.Tensor, aspect: tf.Tensor, size_px: tf.Tensor, inputs: tf.Tensor
    ) -> Tensors:
        """Each photo as an exam of its own, with the `evidence` that it would add to a larger one."""
        sighting = self.encoder.sight(canvas, aspect)
        reading = self.encoder.read(canvas, aspect, size_px, sighting)
        evidence = self.fitted.evidence(reading, self._given(inputs)).packed()
        record = self.of_exam(evidence[:, None], inputs)
        check, view = record["check"], self.fitted.probes.with_view(reading).view
        # A model's own probe knows the views of photos like its own, and of no others.
        knows_view = (
            check != NOBODY if sighting else (check == 0) | (check == TURNED) | (check > len(OF_PHOTO))
        )
        box_px = reading.box * tf.concat([size_px] * 2, axis=1)
        return record | {
            "evidence": evidence,
            "box": tf.where(check[:, None] == NOBODY, NULL, box_px),
            "confidence": reading.confidence,
            "view": tf.where(knows_view, tf.argmax(view, 1, tf.int32), -1)
            if view.shape[1]
            else 0 * check - 1,
            **({"shape": reading.features[:, :-1]} if self.encoder_id else {}),
            **(dict(zip(OUTLINE, (sighting.mask, sighting.window), strict=True)) if sighting else {}),
        }

    def of_glance(
        self, canvas: tf.Tensor, aspect: tf.Tensor, size_px: tf.Tensor, wanted: tf.Tensor, memory: tf.Tensor
    ) -> Tensors:
        """A quick look at a camera's frame, to guide the person. It decides no answer.

        `wanted` [batch, VIEWS] is 1 for the views that would do. `box` is in fractions of the frame.
        `memory` is from the encoder's `look` at this frame, or at one just before.
        """
        seen = self.encoder.glance(canvas, aspect, size_px, memory)
        outline = (
            dict(zip(OUTLINE, (seen.mask, seen.window), strict=True)) if isinstance(seen, Sighting) else {}
        )
        return {"check": self.fitted.at_a_glance(seen, wanted), "box": seen.box, **outline}

    @cached_property
    def of_exam(self) -> Callable[..., Tensors]:
        """From `evidence` [exams, photos, numbers] and `inputs`. Every signature shares the one trace."""
        estimator = self.fitted.estimator
        numbers, measures = (
            len(evidence_columns(estimator.targets, estimator.facings)),
            max(len(estimator.inputs), 1),
        )
        specs = [tf.TensorSpec((None, None, numbers)), tf.TensorSpec((None, measures))]
        return tf.function(self._of_exam, input_signature=specs, autograph=False)

    def _of_exam(self, evidence: tf.Tensor, inputs: tf.Tensor) -> Tensors:
        given = self._given(inputs)
        check, estimates = self.fitted.answer(evidence, given)
        female, age = (pick(given, self.fitted.estimator.inputs, name, NULL) for name in ("sex", "age"))
        ok, derived = check == 0, self.fitted.estimator.derived
        with_measures = tf.reduce_any(
            tf.stack([each.with_measures for each in estimates.values()], 1), axis=1
        )
        record = {
            "check": check,
            "status": tf.gather([STATUSES.index(status) for status in STATUS_OF_CHECK], check),
            "estimator": tf.where(ok, tf.cast(with_measures, tf.int32), -1),
            "like_guessing": tf.stack(
                [tf.where(ok, estimates[name].like_guessing, 0.0) for name in self.fitted.estimator.targets],
                1,
            ),
        }
        noises, reach_sd = [], normal_reach(self.encoder.settings.interval_level)
        for name, (value_field, low, high) in estimate_fields(self.fitted.quantities).items():
            value, reach, noise, measured, _, from_measures = estimates[name]
            known = ok & measured if name in derived else ok
            bounded = known & (reach < math.inf)
            record[value_field] = tf.where(known, value, NULL)
            record[low] = tf.where(bounded, tf.maximum(value - reach, 0), NULL)
            record[high] = tf.where(bounded, value + reach, NULL)
            noises.append(tf.where(bounded, noise / reach_sd, NULL))
            among_adults, alone = context_fields(name)
            record[alone] = tf.where(ok & measured, from_measures, NULL)
            place = percentile(name, value, female, age) if has_percentile(name) else NULL
            record[among_adults] = tf.where(known, place, NULL)
        return record | {"noise": tf.stack(noises, axis=1)}

    def _given(self, inputs: tf.Tensor) -> tf.Tensor:
        """A model without inputs is still fed one column, since not every runtime takes an empty tensor."""
        if not self.fitted.estimator.inputs:
            return tf.fill(tf.shape(inputs), NULL)
        return tf.where((inputs >= 0) | (inputs < 0), inputs, NULL)


def without(record: Tensors, *names: str) -> Tensors:
    return {name: values for name, values in record.items() if name not in names}
