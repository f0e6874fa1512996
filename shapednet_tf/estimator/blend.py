"""Steps 2 and 3: one target's estimate for a whole exam, and its interval."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shapednet_tf.network.boxes import Tensor


def evidence_row(views: Iterable[int], with_measures: bool) -> int:
    """e, the row of a `Blend`. Its lowest bit stands for the measures, and each further one for a facing."""
    return with_measures + sum(2 << view for view in views)


class Members(NamedTuple):
    """What each exam offers to one target's blend."""

    values: Tensor  # [exams, 1 + 2 facings]: m, then each p_v, then each j_v. 0 for a view that is missing
    row: Tensor  # [exams]: e
    repeats: Tensor  # [exams]: n
    build: Tensor  # [exams, 2]: sex and log BMI, as given or else as the photos show them


@dataclass(frozen=True, eq=False)
class Blend:
    """Each array has a row for each kind of evidence."""

    weights: np.ndarray  # [e, members]
    offset: np.ndarray
    half_width: np.ndarray  # h, for a typical person; infinite with too few people
    width_kernel: np.ndarray  # k: [e, 4]
    width_limits: np.ndarray  # [e, 2]: the least and the most that the exponent may be
    repeat_share: np.ndarray  # r
    noise_share: np.ndarray  # the most of the error's variance that changes from one exam to the next
    like_guessing: np.ndarray  # 1 where the answers did little or no better than guessing

    def estimate(self, members: Members) -> tf.Tensor:
        blended = tf.reduce_sum(tf.gather(self.weights, members.row) * members.values, axis=1)
        return tf.maximum(tf.gather(self.offset, members.row) + blended, 0)

    def half_widths(self, members: Members, estimate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Of the whole error, and of its noise: the part that another exam would not share."""
        typical, kernel, limits, share, noise_share = (
            tf.gather(part, members.row)
            for part in (
                self.half_width,
                self.width_kernel,
                self.width_limits,
                self.repeat_share,
                self.noise_share,
            )
        )
        predictors = tf.concat([members.build, tf.stack([estimate, tf.ones_like(estimate)], axis=1)], axis=1)
        exponent = tf.minimum(tf.maximum(tf.reduce_sum(kernel * predictors, 1), limits[:, 0]), limits[:, 1])
        width, averaged_out = typical * tf.exp(exponent), share - share / members.repeats
        return width * tf.sqrt(1 - averaged_out), width * tf.sqrt(noise_share - averaged_out)
