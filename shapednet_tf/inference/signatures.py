"""The predictor as a graph: from photos to whole records. docs/serving.md lists the signatures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from shapednet_tf.estimator.evidence import evidence_columns
from shapednet_tf.inference.decoding import decode, squeeze
from shapednet_tf.inference.model import NOBODY, Model, Tensors, without
from shapednet_tf.schema.checks import STATUS_OF_CHECK, UNREADABLE, reasons
from shapednet_tf.schema.columns import VIEWS, spellings
from shapednet_tf.schema.inputs import ESTIMATORS, SEX_CODES
from shapednet_tf.schema.records import NULL, OUTLINE, guessing_notice

Specs = dict[str, tuple[tuple[int | None, ...], tf.DType]]
UNKNOWN_SEX = 2.0  # which no cohort has
# For the package's own use. A mask shows a body, and evidence has numbers for a refused photo too.
PRIVATE = (*OUTLINE, "evidence", "noise", "shape")


def traced(function: Callable[..., Any], specs: Specs, batch: int | None = None) -> Any:
    """`function` takes its tensors by name."""
    inputs = [tf.TensorSpec((batch, *shape), dtype, name) for name, (shape, dtype) in specs.items()]
    return tf.function(
        lambda *tensors: function(**dict(zip(specs, tensors, strict=True))),
        input_signature=inputs,
        autograph=False,
    )


@dataclass(frozen=True)
class Signatures(Model):
    @property
    def canvas_specs(self) -> Specs:
        side = self.encoder.network.canvas_px
        sizes: Specs = {"aspect": ((), tf.float32), "size_px": ((2,), tf.float32)}
        return {"canvas": ((side, side, 3), tf.uint8), **sizes, "inputs": ((self._input_count,), tf.float32)}

    def exam_specs(self, photos: int | None = None) -> Specs:
        numbers = len(evidence_columns(self.fitted.estimator.targets, self.fitted.estimator.facings))
        return {"evidence": ((photos, numbers), tf.float32), "inputs": self.canvas_specs["inputs"]}

    @property
    def reasons(self) -> list[str]:
        return reasons(self.synthetic, self.fitted.views)

    @property
    def notices(self) -> list[str]:
        """For each target, what is said where it is `like_guessing`."""
        return [guessing_notice(name) for name in self.fitted.estimator.targets]

    @property
    def _input_count(self) -> int:
        return max(len(self.fitted.estimator.inputs), 1)

    def guiding(self, batch: int | None = None) -> dict[str, Any]:
        """The two signatures that guide a person before a camera."""
        side = self.encoder.glance_px
        frame: Specs = {"canvas": ((side, side, 3), tf.uint8), "aspect": ((), tf.float32)}
        sizes = {"size_px": 2, "wanted": len(VIEWS), "memory": self.encoder.memory_size}
        return {
            "look": traced(
                lambda canvas, aspect: {"memory": self.encoder.look(canvas, aspect)}, frame, batch
            ),
            "glance": traced(
                self.of_glance, frame | {name: ((size,), tf.float32) for name, size in sizes.items()}, batch
            ),
        }

    def no_inputs(self, like: tf.Tensor) -> tf.Tensor:
        return tf.fill([tf.shape(like)[0], self._input_count], NULL)

    def served(self) -> dict[str, Any]:
        names = self.fitted.estimator.inputs
        measures: Specs = {name: ((), tf.string if name == "sex" else tf.float32) for name in names}
        file: Specs = {"photo_bytes": ((), tf.string)}
        files: Specs = {"photo_bytes": ((None,), tf.string)}

        def photos(photo_bytes: tf.Tensor, **given: tf.Tensor) -> Tensors:
            return without(self.from_files(photo_bytes, self._stacked(photo_bytes, given)), *PRIVATE)

        def people(photo_bytes: tf.Tensor, **given: tf.Tensor) -> Tensors:
            return self._person(photo_bytes, self._stacked(photo_bytes, given))

        signatures = {
            "serving_default": traced(photos, file),
            "pixels": traced(self._pixels, {"pixels": ((None, None, 3), tf.uint8)}),
            "person": traced(people, files),
            "canvas": self.from_canvas,
            "exam": self.from_evidence,
            "self_check": traced(self.self_check, {"level": ((), tf.float32)}),
        }
        if names:
            signatures["with_inputs"] = traced(photos, file | measures)
            signatures["person_with_inputs"] = traced(people, files | measures)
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
            return self._in_words(record) | {
                "view": tf.gather(["", *VIEWS], record["view"] + 1),
                "label": tf.where(record["check"] == NOBODY, "", "person"),
            }

        return traced(answer, self.canvas_specs)

    @cached_property
    def from_evidence(self) -> Any:
        return traced(lambda **tensors: self._in_words(self.of_exam(**tensors)), self.exam_specs())

    @cached_property
    def from_files(self) -> Any:
        def answer(photo_bytes: tf.Tensor, inputs: tf.Tensor) -> Tensors:
            *decoded, fault = decode(photo_bytes, self.encoder.network.canvas_px)
            record = self.from_canvas(*decoded, inputs)
            return _unreadable(without(record, *PRIVATE), fault) | {"evidence": record["evidence"]}

        return traced(answer, {"photo_bytes": ((), tf.string), "inputs": self.canvas_specs["inputs"]})

    def _pixels(self, pixels: tf.Tensor) -> Tensors:
        count, height, width = tf.unstack(tf.shape(pixels)[:3])
        size_px = tf.tile(tf.cast([[width, height]], tf.float32), (count, 1))
        canvas, aspect = squeeze(pixels, self.encoder.network.canvas_px), size_px[:, 0] / size_px[:, 1]
        return without(self.from_canvas(canvas, aspect, size_px, self.no_inputs(pixels)), *PRIVATE)

    def _person(self, photo_bytes: tf.Tensor, inputs: tf.Tensor) -> Tensors:
        """`photo_bytes` is [exams, photos]."""
        exams, photos = tf.unstack(tf.shape(photo_bytes), 2)
        each = tf.reshape(tf.tile(inputs, [1, photos]), (-1, self._input_count))
        records = self.from_files(tf.reshape(photo_bytes, [-1]), each)
        evidence = tf.reshape(records["evidence"], (exams, photos, records["evidence"].shape[1]))
        faults = tf.reshape(tf.where(records["status"] == UNREADABLE, records["reason"], ""), (exams, photos))
        first = tf.argmax(tf.cast(faults != "", tf.int32), axis=1)
        return _unreadable(
            without(self.from_evidence(evidence, inputs), *PRIVATE), tf.gather(faults, first, batch_dims=1)
        )

    def _stacked(self, like: tf.Tensor, given: Tensors) -> tf.Tensor:
        if not given:
            return self.no_inputs(like)
        if "sex" in given:
            codes = {word: SEX_CODES[str(sex)] for word, sex in spellings("sex").items()} | {"": NULL}
            given = given | {"sex": _code(tf.strings.lower(given["sex"]), codes, UNKNOWN_SEX)}
        return tf.stack(list(given.values()), axis=1)

    def _in_words(self, record: Tensors) -> Tensors:
        check = record["check"]
        notices = tf.where(record["like_guessing"] > 0, [f"{text} " for text in self.notices], "")
        notice = tf.strings.reduce_join(
            tf.concat([tf.where(check[:, None] == 0, f"{self.notice} ", ""), notices], axis=1), axis=1
        )
        return without(record, "check", "like_guessing") | {
            "status": tf.gather(STATUS_OF_CHECK, check),
            "reason": tf.gather(self.reasons, check),
            "notice": tf.strings.strip(notice),
            "estimator": tf.gather(["", *ESTIMATORS], record["estimator"] + 1),
            "synthetic": tf.fill(tf.shape(check), self.synthetic),
            "model_id": tf.fill(tf.shape(check), self.model_id),
        }

    def self_check(self, level: tf.Tensor) -> Tensors:
        """The network's output for a grey ramp, to hold an export against the run's own Keras model."""
        return {"raw": self.encoder.forward(self._ramps(level))["fat"][:, 0]}

    def expected_self_check(self, level: tf.Tensor) -> Tensors:
        return {"raw": self.encoder.model(self._ramps(level))["fat"][:, 0]}

    def _ramps(self, level: tf.Tensor) -> Any:
        def ramp(shape: tuple[int, ...]) -> tf.Tensor:
            return tf.reshape(level[:, None] * tf.linspace(0.0, 1.0, np.prod(shape)), (-1, *shape))

        return keras.tree.map_structure(lambda x: ramp(x.shape[1:]), self.encoder.model.input)


def _unreadable(record: Tensors, fault: tf.Tensor) -> Tensors:
    """The records, with those that have a `fault` emptied."""
    instead = {"status": UNREADABLE, "reason": fault} | {
        name: record[name] for name in ("synthetic", "model_id")
    }
    return {
        name: tf.where(
            fault[:, None] != "" if name == "box" else fault != "",
            instead.get(name, "" if values.dtype == tf.string else NULL),
            values,
        )
        for name, values in record.items()
    }


def _code(texts: tf.Tensor, codes: dict[str, Any], otherwise: Any) -> tf.Tensor:
    matches = tf.cast(texts[..., None] == np.array([text.encode() for text in codes]), tf.int32)
    return tf.gather(
        [otherwise, *codes.values()], tf.reduce_sum(matches * tf.range(1, len(codes) + 1), axis=-1)
    )
