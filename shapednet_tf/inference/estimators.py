"""Every target's estimate: from the photo, from the photo and the inputs, and from the inputs.

All are linear outputs on a network's features. Shapes use E for the three `ESTIMATORS`, T for the targets,
and V for the ways of facing that have outputs of their own.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shapednet_tf.inference.calibration import Stored, empty
from shapednet_tf.inference.inputs import ADULT_CENTRE, log_bmi, pick, terms
from shapednet_tf.inference.model import RawOutputs
from shapednet_tf.inference.signs import ASPECT_OF_VIEW
from shapednet_tf.network.boxes import Tensor
from shapednet_tf.schema.inputs import FAT_FREE_MASS, FAT_MASS, FROM_PERCENTAGE
from shapednet_tf.schema.measures import BODY_FAT

USUAL_LOG_BMI, LOG_BMI_SPREAD = float(ADULT_CENTRE[2] - 2 * (ADULT_CENTRE[1] - np.log(100))), 0.22
MOST_LOG = 20.0  # so that a photo of nobody cannot overflow


class Estimates(NamedTuple):
    values: Tensor  # [batch, E, T]
    seeming: Tensor  # [batch, 2]: how female the photo looks, from 0 to 1, and the logarithm of its BMI


@dataclass(frozen=True, eq=False)
class Estimators(Stored):
    """No person's features or measures are kept."""

    targets: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    from_population: tuple[str, ...] = ()  # the targets whose fit started from NHANES
    in_logs: np.ndarray = field(default_factory=empty)  # [T]
    input_centre: np.ndarray = field(default_factory=empty)  # [inputs]
    input_spread: np.ndarray = field(default_factory=empty)
    aspects: np.ndarray = field(default_factory=empty)  # [V]: places among front, back and side
    photo_kernel: np.ndarray = field(
        default_factory=empty
    )  # [V, features + 1, T + 2], with the bias last; see `seeming`
    summary_kernel: np.ndarray = field(
        default_factory=empty
    )  # [V, features + terms, summaries]: what the inputs do not imply
    joint_kernel: np.ndarray = field(default_factory=empty)  # [V, features + terms + 2 summaries, T]
    inputs_kernel: np.ndarray = field(default_factory=empty)  # [terms, T]

    @property
    def has_bmi(self) -> bool:
        return {"height_cm", "weight_kg"} <= set(self.inputs)

    @property
    def derived(self) -> tuple[str, ...]:
        """What follows from the percentage and the weight, and is not a target already."""
        if BODY_FAT not in self.targets or "weight_kg" not in self.inputs:
            return ()
        return tuple(name for name in (FAT_MASS, FAT_FREE_MASS) if name not in self.targets)

    def complete(self, given: Tensor) -> tf.Tensor:
        """Whether each row of `given` [batch, inputs] has every input. [batch]"""
        return tf.reduce_all(given >= 0, axis=1) & bool(self.inputs)

    def terms(self, given: Tensor) -> tf.Tensor:
        return terms(given, self.inputs, self.input_centre, self.input_spread)

    def estimates(self, raw: RawOutputs, given: Tensor) -> Estimates:
        """Where an input is missing, the last two estimators' values mean nothing."""
        own = tf.convert_to_tensor(raw.estimate)[:, None]
        if not self.photo_kernel.size:
            return Estimates(tf.stack([own] * 3, axis=1), 0 * own + np.array([0.5, USUAL_LOG_BMI], "float32"))
        features, known = features_of(raw), self.terms(given)
        facing = (
            tf.one_hot(tf.argmax(tf.matmul(raw.view, ASPECT_OF_VIEW[:, self.aspects]), 1), len(self.aspects))
            if len(self.aspects) > 1
            else tf.ones_like(own)
        )

        def output(values: tf.Tensor, kernels: np.ndarray) -> tf.Tensor:
            return tf.add_n(
                [facing[:, v : v + 1] * tf.matmul(values, kernel) for v, kernel in enumerate(kernels)]
            )

        by_photo = output(tf.concat([features, tf.ones_like(own)], axis=1), self.photo_kernel)
        seeming = tf.stack([tf.clip_by_value(by_photo[:, -2], 0, 1), by_photo[:, -1]], axis=1)
        photo = self._values(by_photo[:, :-2])
        if not self.photo_kernel[..., 0].any():  # The network's own output gives the main target.
            photo = tf.concat([own, photo[:, 1:]], axis=1)
        if not self.inputs:
            return Estimates(tf.stack([photo] * 3, axis=1), seeming)
        both = tf.concat([features, known], axis=1)
        crossed = interactions(output(both, self.summary_kernel), given, self.inputs)
        joint = self._values(output(tf.concat([both, crossed], axis=1), self.joint_kernel))
        return Estimates(
            tf.stack([photo, self._with_masses(joint, given), self.alone(given)], axis=1), seeming
        )

    def alone(self, given: Tensor) -> tf.Tensor:
        """[batch, T], from the inputs alone."""
        return self._with_masses(self._values(tf.matmul(self.terms(given), self.inputs_kernel)), given)

    def mass(self, name: str, fat_pct: Tensor, given: Tensor) -> tf.Tensor:
        whole, share = FROM_PERCENTAGE[name]
        return pick(given, self.inputs, "weight_kg", 0) * (whole + share * fat_pct / 100)

    def _values(self, outputs: tf.Tensor) -> tf.Tensor:
        return tf.where(self.in_logs, tf.exp(tf.minimum(outputs, MOST_LOG)), tf.maximum(outputs, 0))

    def _with_masses(self, values: tf.Tensor, given: Tensor) -> tf.Tensor:
        """A target that follows from the percentage is worked out, so that the two agree."""
        if BODY_FAT not in self.targets or "weight_kg" not in self.inputs:
            return values
        columns = dict(zip(self.targets, tf.unstack(values, axis=1), strict=True))
        masses = {
            name: self.mass(name, columns[BODY_FAT], given) for name in columns if name in FROM_PERCENTAGE
        }
        return tf.stack(list((columns | masses).values()), axis=1)


def features_of(raw: RawOutputs) -> tf.Tensor:
    """[batch, features]. The network's own estimate is the last."""
    return tf.concat([raw.detail if raw.detail.shape[1] else raw.features, raw.estimate[:, None]], axis=1)


def interactions(summaries: Tensor, given: Tensor, names: tuple[str, ...]) -> tf.Tensor:
    """What a shape says differs by sex and by BMI. [batch, 2 summaries]"""
    sex, bmi = (
        2 * pick(given, names, "sex", 0.5) - 1,
        (log_bmi(given, names) - USUAL_LOG_BMI) / LOG_BMI_SPREAD,
    )
    return tf.concat([summaries * sex[:, None], summaries * tf.clip_by_value(bmi, -3, 3)[:, None]], axis=1)
