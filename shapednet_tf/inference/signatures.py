"""The predictor as a graph: from photos to whole records. docs/serving.md lists the signatures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from shapednet_tf.inference import statuses
from shapednet_tf.inference.answers import Answers, Tensors, without_outline
from shapednet_tf.inference.decoding import decode, squeeze
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.schema.columns import VIEWS, spellings
from shapednet_tf.schema.inputs import ESTIMATORS, SEX_CODES
from shapednet_tf.schema.records import NULL, estimate_fields

Specs = dict[str, tuple[tuple[int | None, ...], tf.DType]]
UNKNOWN_SEX = 2.0  # which no cohort has


def traced(function: Callable[..., Any], specs: Specs, batch: int | None = None) -> Any:
    """`function` takes its tensors by name."""
    inputs = [tf.TensorSpec((batch, *shape), dtype, name) for name, (shape, dtype) in specs.items()]
    return tf.function(
        lambda *tensors: function(**dict(zip(specs, tensors, strict=True))),
        input_signature=inputs,
        autograph=False,
    )


@dataclass(frozen=True)
class Signatures(Answers):
    synthetic: bool

    @property
    def target(self) -> str:
        return self.quantities[0]

    @property
    def canvas_specs(self) -> Specs:
        side = self.inference.network.canvas_px
        sizes: Specs = {"aspect": ((), tf.float32), "size_px": ((2,), tf.float32)}
        return {"canvas": ((side, side, 3), tf.uint8), **sizes, "inputs": ((self._input_count,), tf.float32)}

    @property
    def _input_count(self) -> int:
        return max(len(self.fitted.estimators.inputs), 1)

    def no_inputs(self, like: tf.Tensor) -> tf.Tensor:
        return tf.fill([tf.shape(like)[0], self._input_count], NULL)

    def served(self) -> dict[str, Any]:
        names, texts = self.fitted.estimators.inputs, ((None,), tf.string)
        measures: Specs = {name: ((), tf.string if name == "sex" else tf.float32) for name in names}
        files: Specs = {"photo_bytes": ((), tf.string)}
        each = ((None, len(self.fitted.estimators.targets)), tf.float32)
        from_files = traced(self.from_files, files | {"inputs": self.canvas_specs["inputs"]})

        def photos(photo_bytes: tf.Tensor, **given: tf.Tensor) -> Tensors:
            return from_files(photo_bytes, self._stacked(photo_bytes, given))

        def people(photo_bytes: tf.Tensor, **given: tf.Tensor) -> Tensors:
            return self.person(photo_bytes, self._stacked(photo_bytes, given), from_files)

        records: Specs = {"status": texts, "reason": texts, "view": texts, "values": each, "highs": each}
        signatures = {
            "serving_default": traced(photos, files),
            "pixels": traced(self.from_pixels, {"pixels": ((None, None, 3), tf.uint8)}),
            "person": traced(people, {"photo_bytes": texts}),
            "canvas": self.from_canvas,
            "self_check": traced(self.self_check, {"level": ((), tf.float32)}),
            "combine": traced(self.combine, records | {"inputs": self.canvas_specs["inputs"]}),
        }
        if names:
            signatures["with_inputs"] = traced(photos, files | measures)
            signatures["person_with_inputs"] = traced(people, {"photo_bytes": texts} | measures)
        return signatures

    @cached_property
    def from_canvas(self) -> Any:
        def answer(**tensors: tf.Tensor) -> Tensors:
            # Some CPU kernels fail on an empty batch, so it gets one blank canvas, whose answer is dropped.
            count = tf.size(tensors["aspect"])
            spare = [[0, tf.cast(count == 0, tf.int32)]]
            padded = (
                tf.pad(x, spare + [[0, 0]] * (len(x.shape) - 1), constant_values=1) for x in tensors.values()
            )
            record = {name: values[:count] for name, values in self.of_canvas(*padded).items()}
            label = tf.where(record["status"] == statuses.NO_PERSON, "", "person")
            return self._in_words(record) | {
                "view": tf.gather(["", *VIEWS], record["view"] + 1),
                "label": label,
            }

        return traced(answer, self.canvas_specs)

    def from_pixels(self, pixels: tf.Tensor) -> Tensors:
        count, height, width = tf.unstack(tf.shape(pixels)[:3])
        size_px = tf.tile(tf.cast([[width, height]], tf.float32), (count, 1))
        canvas = squeeze(pixels, self.inference.network.canvas_px)
        return without_outline(
            self.from_canvas(canvas, size_px[:, 0] / size_px[:, 1], size_px, self.no_inputs(pixels))
        )

    def from_files(self, photo_bytes: tf.Tensor, inputs: tf.Tensor) -> Tensors:
        *decoded, fault = decode(photo_bytes, self.inference.network.canvas_px)
        return self._refused(
            without_outline(self.from_canvas(*decoded, inputs)), fault != "", "unreadable", fault
        )

    def person(
        self, photo_bytes: tf.Tensor, inputs: tf.Tensor, from_files: Callable[..., Tensors]
    ) -> Tensors:
        shape = tf.shape(photo_bytes)
        each = tf.reshape(tf.tile(inputs, [1, shape[1]]), (-1, self._input_count))
        records = from_files(tf.reshape(photo_bytes, [-1]), each)
        fields = estimate_fields(self.fitted.estimators.targets).values()
        values, highs = (
            tf.stack([tf.reshape(records[names[place]], shape) for names in fields], axis=2)
            for place in (0, 2)
        )
        status, reason, view = (tf.reshape(records[name], shape) for name in ("status", "reason", "view"))
        return self.combine(status, reason, view, values, highs, inputs)

    def combine(
        self,
        status: tf.Tensor,
        reason: tf.Tensor,
        view: tf.Tensor,
        values: tf.Tensor,
        highs: tf.Tensor,
        inputs: tf.Tensor,
    ) -> Tensors:
        """One answer from each person's records [batch, photos], or the first of their refusals."""
        first = tf.argmax(tf.cast(status != "ok", tf.int32), axis=1)
        status, reason = (tf.gather(texts, first, batch_dims=1) for texts in (status, reason))
        record = self._in_words(
            self.of_person(values, highs, _code(view, dict(zip(VIEWS, range(4), strict=True)), -1), inputs)
        )
        return self._refused(record, status != "ok", status, reason)

    def _stacked(self, like: tf.Tensor, given: Tensors) -> tf.Tensor:
        if not given:
            return self.no_inputs(like)
        if "sex" in given:
            codes = {word: SEX_CODES[str(sex)] for word, sex in spellings("sex").items()} | {"": NULL}
            given = given | {"sex": _code(tf.strings.lower(given["sex"]), codes, UNKNOWN_SEX)}
        return tf.stack(list(given.values()), axis=1)

    def _in_words(self, record: Tensors) -> Tensors:
        return record | {
            "status": tf.gather(statuses.STATUSES, record["status"]),
            "reason": tf.gather(statuses.reasons(self.synthetic, self.views), record["status"]),
            "estimator": tf.gather(["", *ESTIMATORS], record["estimator"] + 1),
            "synthetic": tf.fill(tf.shape(record["status"]), self.synthetic),
        }

    def _refused(self, record: Tensors, where: tf.Tensor, status: Any, reason: tf.Tensor) -> Tensors:
        instead = {"status": status, "reason": reason, "synthetic": self.synthetic}
        return {
            name: tf.where(
                where[:, None] if name == "box" else where,
                instead.get(name, "" if values.dtype == tf.string else NULL),
                values,
            )
            for name, values in record.items()
        }

    def self_check(self, level: tf.Tensor) -> Tensors:
        """The raw estimate for a grey ramp. It checks an export, since only a person gets a number."""
        return {"raw": self.inference.forward(self._ramps(level))["fat"][:, 0]}

    def expected_self_check(self, level: tf.Tensor) -> Tensors:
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


def _code(texts: tf.Tensor, codes: dict[str, Any], otherwise: Any) -> tf.Tensor:
    matches = tf.cast(texts[..., None] == np.array([text.encode() for text in codes]), tf.int32)
    return tf.gather(
        [otherwise, *codes.values()], tf.reduce_sum(matches * tf.range(1, len(codes) + 1), axis=-1)
    )
