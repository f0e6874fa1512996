"""All that a fit adds to its encoder, and the one function that answers exams."""

from dataclasses import dataclass, field
from typing import NamedTuple

import tensorflow as tf

from shapednet_tf.checks.limits import Limits, first_failure
from shapednet_tf.checks.probes import Probes, facing_in, person_signs
from shapednet_tf.encoders.encoder import Reading
from shapednet_tf.estimator.estimator import Estimate, Estimator
from shapednet_tf.estimator.evidence import Evidence
from shapednet_tf.graph.finder import Sighting
from shapednet_tf.network.boxes import Tensor
from shapednet_tf.schema.checks import PHOTO_SIGNS

SURE_OF_VIEW = 0.7  # so that somebody who is still turning is not taken


class Answer(NamedTuple):
    check: Tensor  # [exams]: the number of the check that failed, or 0
    estimates: dict[str, Estimate]  # also for an exam that is refused, which a report needs


@dataclass(frozen=True)
class Fitted:
    """`given` is [batch, the estimator's inputs], with -1 for a measure that is not known."""

    views: tuple[str, ...]
    estimator: Estimator
    probes: Probes
    limits: Limits
    # What was taken from each site's references in training, by target. No answer depends on its site.
    site_offsets: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def quantities(self) -> tuple[str, ...]:
        return *self.estimator.targets, *self.estimator.derived

    def evidence(self, reading: Reading, given: Tensor) -> Evidence:
        reading = self.probes.with_view(reading)
        facing = facing_in(reading.view, self.estimator.facings)
        estimates = self.estimator.of_photos(reading.features, facing, given)
        from_photo = {name: estimates[:, 3 * place] for place, name in enumerate(self.estimator.targets)}
        signs = person_signs(reading, self.views) | self.probes.signs(reading, from_photo)
        return Evidence(
            signs=tf.stack([signs[name] for name in PHOTO_SIGNS], axis=1),
            traits=self.probes.traits(reading, facing),
            facing=facing,
            estimates=estimates,
        )

    def at_a_glance(self, seen: Reading | Sighting, wanted: Tensor) -> tf.Tensor:
        """The number of the first check that fails, of those that a small, quick picture can show."""
        seen = self.probes.with_view(seen) if isinstance(seen, Reading) else seen
        signs = person_signs(seen, self.views) | {"blurred": 0 * seen.whole}
        if seen.view.shape[1]:
            signs["turned"] = tf.cast(tf.reduce_sum(seen.view * wanted, axis=1) < SURE_OF_VIEW, tf.float32)
        limits = tf.gather(self.limits.of_photo, tf.argmax(facing_in(wanted, self.estimator.facings), axis=1))
        return first_failure(tf.stack([signs.get(name, 0 * seen.whole) for name in PHOTO_SIGNS], 1) <= limits)

    def answer(self, evidence: Tensor, given: Tensor) -> Answer:
        """`evidence` is [exams, photos, numbers], packed. `predict`, reports and exports all call this."""
        parts = Evidence.unpacked(evidence, len(self.estimator.facings))
        return Answer(self.limits.failed(self.estimator, parts, given), self.estimator.of_exams(parts, given))
