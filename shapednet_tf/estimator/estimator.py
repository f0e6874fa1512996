"""Every target's record together, and the quantities that follow from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from shapednet_tf.estimator.blend import Blend, Members, evidence_row
from shapednet_tf.estimator.evidence import Evidence
from shapednet_tf.estimator.regressions import Regressions
from shapednet_tf.estimator.terms import log_bmi, pick
from shapednet_tf.network.boxes import Tensor
from shapednet_tf.schema.derived import FORMULAS, worked_out


class Estimate(NamedTuple):
    """Of one quantity. Each is [exams]."""

    value: Tensor
    half_width: Tensor
    noise: Tensor  # the half-width for the part of the error that another exam would not share
    with_measures: Tensor
    like_guessing: Tensor
    from_measures: Tensor  # the value from the measures alone, where they are known


@dataclass(frozen=True, eq=False)
class Estimator:
    """`given` is always [batch, inputs], and negative where a measure is not known."""

    inputs: tuple[str, ...]  # the measures that any target reads
    facings: tuple[str, ...]  # the views that have regressions of their own
    regressions: dict[str, Regressions]
    blends: dict[str, Blend]

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(self.regressions)

    @property
    def worked_out(self) -> tuple[str, ...]:
        return worked_out({name: its.inputs for name, its in self.regressions.items()})

    @property
    def derived(self) -> tuple[str, ...]:
        """What is worked out, and is no target itself."""
        return tuple(name for name in self.worked_out if name not in self.targets)

    def of_photos(self, features: Tensor, facing: Tensor, given: Tensor) -> tf.Tensor:
        """[photos, targets * 3], for `Evidence.estimates`."""
        parts = [its(features, facing, self._own(its, given)) for its in self.regressions.values()]
        return tf.concat(parts, axis=1)

    def has_measures(self, given: Tensor) -> tf.Tensor:
        """[batch]: whether every target has its own."""
        each = [its.has_measures(self._own(its, given)) for its in self.regressions.values()]
        return tf.reduce_all(tf.stack(each, axis=1), axis=1)

    def of_exams(self, evidence: Evidence, given: Tensor) -> dict[str, Estimate]:
        """Each target, then each derived quantity. That one means nothing unless it is `with_measures`."""
        found = {}
        for name, blend in self.blends.items():
            members = self.members(name, evidence, given)
            value = blend.estimate(members)
            found[name] = Estimate(
                value,
                *blend.half_widths(members, value),
                with_measures=members.row % 2 == 1,
                like_guessing=tf.gather(blend.like_guessing, members.row),
                from_measures=blend.estimate(members._replace(row=0 * members.row + evidence_row([], True))),
            )
        for name in self.worked_out:
            formula = FORMULAS[name]
            source, measure = found[formula.target], pick(given, self.inputs, formula.measure, 1)
            own = source._replace(
                value=formula.value(source.value, measure),
                half_width=formula.half_width(source.half_width, measure),
                noise=formula.half_width(source.noise, measure),
                from_measures=formula.value(source.from_measures, measure),
            )
            pairs = zip(own, found[name], strict=True) if name in found else ()
            found[name] = Estimate._make([tf.where(source.with_measures, *pair) for pair in pairs] or own)
        return found

    def members(self, target: str, evidence: Evidence, given: Tensor) -> Members:
        regressions, first = self.regressions[target], 3 * self.targets.index(target)
        photo, joint, alone = (evidence.estimates[..., first + place] for place in range(3))
        names, own = regressions.inputs, self._own(regressions, given)
        with_measures = regressions.has_measures(own)

        shares = evidence.facing / _copies(evidence)[..., None]
        photos = tf.reduce_sum(shares, axis=1)
        seen = tf.cast(photos > 0, tf.float32)
        means = [tf.reduce_sum(shares * x[..., None], axis=1) / tf.maximum(photos, 1) for x in (photo, joint)]
        bits = np.array([evidence_row([view], False) for view in range(len(self.facings))], "float32")
        # With unequal numbers of photos, the harmonic mean gives the variance that is left.
        sparseness = tf.reduce_sum(seen / tf.maximum(photos, 1), 1) / tf.maximum(tf.reduce_sum(seen, 1), 1)

        female, bmi = tf.unstack(evidence.mean(evidence.traits), 2, axis=1)
        female = tf.clip_by_value(female, 0, 1)
        if "sex" in names:
            female = tf.where(with_measures, pick(own, names, "sex", 0.5), female)
        if {"height_cm", "weight_kg"} <= set(names):
            bmi = tf.where(with_measures, log_bmi(own, names), bmi)
        return Members(
            values=tf.concat([alone[:, :1], *means], axis=1),
            row=tf.cast(tf.reduce_sum(seen * bits, axis=1), tf.int32) + tf.cast(with_measures, tf.int32),
            repeats=1 / tf.maximum(sparseness, 1e-3),
            build=tf.stack([female, bmi], axis=1),
        )

    def _own(self, regressions: Regressions, given: Tensor) -> Tensor:
        """The columns of `given` that one target reads. Not every runtime takes an empty tensor."""
        places = [self.inputs.index(name) for name in regressions.inputs]
        return tf.gather(given, places, axis=1) if places else given


def _copies(evidence: Evidence) -> tf.Tensor:
    """[exams, photos]: how often each photo is in its exam. The same file twice is no repeat."""
    gaps = tf.abs(evidence.estimates[:, :, None] - evidence.estimates[:, None])
    same = tf.reduce_all(gaps <= 1e-5 * tf.abs(evidence.estimates[:, None]), axis=3)
    same_facing = tf.matmul(evidence.facing, evidence.facing, transpose_b=True)
    return tf.maximum(tf.reduce_sum(tf.cast(same, tf.float32) * same_facing, axis=2), 1)
