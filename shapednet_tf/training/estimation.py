"""The estimator and the checks, fitted in two steps: on the training subjects, then on held-out ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from shapednet_tf.checks.fit_limits import fit_limits, open_limits
from shapednet_tf.checks.fit_probes import centre_and_spread, trait_kernel
from shapednet_tf.checks.probes import Probes, facing_in
from shapednet_tf.cohort.inputs import all_inputs
from shapednet_tf.config import Settings
from shapednet_tf.encoders.encoder import Reading
from shapednet_tf.estimator.estimator import Estimator
from shapednet_tf.estimator.fit_blend import blank_blend, enough_people, fit_blend
from shapednet_tf.estimator.fit_regressions import Photos, fit_regressions
from shapednet_tf.estimator.sites import levelled, site_offsets
from shapednet_tf.estimator.starts import ready_start
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.network.weights.twins_file import Readout
from shapednet_tf.schema.views import ANY_FACING, facings_of
from shapednet_tf.stats.ranges import plausible_range
from shapednet_tf.training.altered import NO_LESSONS, Lessons


@dataclass(frozen=True)
class Estimation:
    settings: Settings
    inputs_of: Mapping[str, tuple[str, ...]]
    groups: Mapping[str, slice]  # the encoder's
    pretrained: Readout | None = None
    earlier: Mapping[str, np.ndarray] = field(default_factory=dict)
    trained_target: str = ""  # the one that the network's own output was trained for
    ready: Estimator | None = None  # to start from, where it reads the same features

    def trained(self, reading: Reading, rows: pd.DataFrame, lessons: Lessons = NO_LESSONS) -> Fitted:
        """The regressions and the probes. They give evidence, but no answers until they are `calibrated`."""
        summaries = np.r_[reading.summary, lessons.covered.reshape(-1, reading.summary.shape[1])]
        probes = Probes(
            *centre_and_spread(summaries),
            plausible={
                name: np.array(plausible_range(*rows[name].agg(["min", "max", "mean"])), "float32")
                for name in self.inputs_of
            },
            trait_kernel=np.zeros(0),
            alteration_kernel=lessons.alteration_kernel,
            view_kernel=lessons.view_kernel,
        )
        view = probes.with_view(reading).view
        facings = facings_of(self.settings.views) if view.shape[1] else ANY_FACING
        facing = np.asarray(facing_in(view, facings), bool)
        photos = Photos(reading.features, rows, self.groups, self.pretrained, self.earlier)
        offsets = {
            name: site_offsets(photos, facing, name, inputs) for name, inputs in self.inputs_of.items()
        }
        if offsets := {name: its for name, its in offsets.items() if its}:
            photos = Photos(
                reading.features, levelled(rows, offsets), self.groups, self.pretrained, self.earlier
            )
        estimator = Estimator(
            all_inputs(self.inputs_of, self.settings.inputs),
            facings,
            regressions={
                name: fit_regressions(
                    name,
                    inputs,
                    photos,
                    facing,
                    name == self.trained_target,
                    [ready_start(self.ready, name, view) for view in facings],
                )
                for name, inputs in self.inputs_of.items()
            },
            blends=dict.fromkeys(self.inputs_of, blank_blend(len(facings))),
        )
        probes = replace(probes, trait_kernel=trait_kernel(photos, facing))
        return Fitted(self.settings.views, estimator, probes, open_limits(estimator), offsets)

    def calibrated(self, fitted: Fitted, held_out: pd.DataFrame, everyone: pd.DataFrame) -> Fitted:
        """`held_out` is from `evidence_table`. `everyone` has the rows of all whom the model knows."""
        estimator, level = fitted.estimator, self.settings.interval_level
        held_out = enough_people(held_out)
        blends = {
            name: fit_blend(estimator, name, held_out, level, self.ready, fitted.site_offsets.get(name, {}))
            for name in estimator.targets
        }
        limits = fit_limits(estimator, held_out, everyone, self.settings)
        return replace(fitted, estimator=replace(estimator, blends=blends), limits=limits)
