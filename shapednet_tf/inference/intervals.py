"""What held-out people showed of the estimators: their intervals, and when inputs and photo disagree."""

import math
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from shapednet_tf.inference.calibration import Calibration, Stored, empty
from shapednet_tf.inference.estimators import Estimates, Estimators
from shapednet_tf.inference.inputs import log_bmi, pick
from shapednet_tf.inference.statuses import MISMATCHED_INPUTS, OUTSIDE_COHORT, Test
from shapednet_tf.network.boxes import Tensor
from shapednet_tf.schema.records import NULL

PREDICTORS = 3  # of the size of an error: sex, BMI and the estimate


@dataclass(frozen=True, eq=False)
class Intervals(Stored):
    """Shapes are as in `estimators`."""

    half_width: np.ndarray  # [E, T], for a typical person; infinite with too few people
    width_kernel: np.ndarray  # [E, T, 3 + 1]: the logarithm of a person's width over that, with the bias last
    width_limits: np.ndarray  # [2, E, T], of that logarithm
    views_ratio: np.ndarray  # [E, T]: the width for one photo from each view, over that for one photo
    views_gain: np.ndarray  # [T]: how much further from the inputs' estimate those photos go together
    correction: np.ndarray  # [2, E, T]: an offset and a slope, for another scanner
    input_limits: np.ndarray = field(default_factory=empty)  # [2, inputs]
    bmi_line: np.ndarray = field(
        default_factory=empty
    )  # the photo's log BMI from the scale's: offset, slope and tolerance

    @classmethod
    def constant(cls, targets: int, half_width: float = math.inf, ratio: float = 1.0) -> "Intervals":
        ones = np.ones((3, targets), "float32")
        kernel, limits = np.zeros((3, targets, PREDICTORS + 1), "float32"), np.stack([0 * ones] * 2)
        return cls(half_width * ones, kernel, limits, ratio * ones, ones[0], np.stack([0 * ones, ones]))

    @classmethod
    def of_one_width(cls, calibration: Calibration) -> "Intervals":
        """For a run of format 1 or 2, which has one target and one width."""
        width = calibration.half_width
        return cls.constant(1, width, calibration.combined_half_width / width if 0 < width < math.inf else 1)

    def corrected(self, estimates: Estimates) -> Estimates:
        offset, slope = self.correction
        return estimates._replace(values=tf.maximum(offset + slope * estimates.values, 0))

    def half_widths(self, estimators: Estimators, estimates: Estimates, given: Tensor) -> tf.Tensor:
        """[batch, E, T]"""
        parts = error_predictors(estimators, estimates, given)
        logs = tf.add_n([part * self.width_kernel[..., place] for place, part in enumerate(parts)])
        lowest, highest = self.width_limits
        return self.half_width * tf.exp(
            tf.minimum(tf.maximum(logs + self.width_kernel[..., -1], lowest), highest)
        )

    def input_tests(self, estimators: Estimators, seeming: Tensor, given: Tensor) -> list[Test]:
        """Whatever is given is checked, even where other inputs are missing."""
        if not estimators.inputs:
            return []
        lowest, highest = self.input_limits
        tests = [(OUTSIDE_COHORT, tf.reduce_all((given == NULL) | (given >= lowest) & (given <= highest), 1))]
        if self.bmi_line.size:
            offset, slope, tolerance = self.bmi_line
            gap = seeming[:, 1] - (offset + slope * log_bmi(given, estimators.inputs))
            sizes = (pick(given, estimators.inputs, name, NULL) for name in ("height_cm", "weight_kg"))
            tests.append((MISMATCHED_INPUTS, (tf.minimum(*sizes) < 0) | (tf.abs(gap) <= tolerance)))
        return tests


def error_predictors(estimators: Estimators, estimates: Estimates, given: Tensor) -> list[tf.Tensor]:
    """Sex, log BMI and the estimate, each [batch, E, T]. What is not an input is read from the photo."""
    seems_female, seeming_bmi = tf.unstack(estimates.seeming, 2, axis=1)
    female = pick(given, estimators.inputs, "sex", 0.5) if "sex" in estimators.inputs else seems_female
    bmi = log_bmi(given, estimators.inputs) if estimators.has_bmi else seeming_bmi
    by_estimator = (
        tf.stack(three, axis=1) for three in ([seems_female, female, female], [seeming_bmi, bmi, bmi])
    )
    return [*(part[..., None] + 0 * estimates.values for part in by_estimator), estimates.values]
