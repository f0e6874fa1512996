"""All that a fit adds to its network, and the decisions that follow from it.

The graph and the report share them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf

from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.estimators import Estimates, Estimators
from shapednet_tf.inference.intervals import Intervals
from shapednet_tf.inference.statuses import OK, Signs, first_failure, judge
from shapednet_tf.network.boxes import Tensor


class Decision(NamedTuple):
    photo_status: Tensor  # [batch]: places in `STATUSES`, for the photo alone
    status: Tensor  # with whatever inputs were given
    values: Tensor  # [batch, estimators, targets]
    half_widths: Tensor


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    estimators: Estimators
    intervals: Intervals

    def decide(self, signs: Signs, estimates: Estimates, given: Tensor, by_finder: bool) -> Decision:
        of_photo, estimates = judge(signs, self.calibration, by_finder), self.intervals.corrected(estimates)
        of_inputs = first_failure(self.intervals.input_tests(self.estimators, estimates.seeming, given))
        return Decision(
            of_photo,
            tf.where(of_photo == OK, of_inputs, of_photo),
            estimates.values,
            self.intervals.half_widths(self.estimators, estimates, given),
        )
