"""An offset and a slope for each blend, which carry a model over to another scanner or site."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd

from shapednet_tf.checks.fit_limits import fit_limits
from shapednet_tf.checks.limits import Limits
from shapednet_tf.config import Settings
from shapednet_tf.estimator.blend import Blend
from shapednet_tf.estimator.estimator import Estimator
from shapednet_tf.estimator.fit_blend import fit_interval, takes_of
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.stats.conformal import fewest_people

SLOPE_SD = 0.1  # how far a slope is expected to be from 1, so that a few scans give little but an offset


def recalibrated(start: Fitted, rows: pd.DataFrame, settings: Settings) -> Fitted:
    """`rows` are from `evidence_table`. Each person's error is that of a correction fitted without them."""
    estimator, level = start.estimator, settings.interval_level
    measured = [name for name in estimator.targets if rows[name].notna().any()]
    blends = estimator.blends | {name: _corrected(estimator, name, rows, level) for name in measured}
    limits = _widened(start.limits, fit_limits(estimator, rows, rows, settings))
    return replace(start, estimator=replace(estimator, blends=blends), limits=limits)


def _corrected(estimator: Estimator, target: str, rows: pd.DataFrame, level: float) -> Blend:
    before = estimator.blends[target]
    blend, shifts, unseen = deepcopy(before), {}, []
    for takes in takes_of(estimator, target, rows):
        if takes.rows["subject_id"].nunique() < min(fewest_people(level), rows["subject_id"].nunique()):
            unseen.append(takes.row)
            continue
        estimates = np.asarray(before.estimate(takes.members), float)
        missed = takes.rows["reference"].to_numpy() - estimates
        (offset, tilt), left_out = _line(estimates, missed, takes.rows["subject_id"])
        blend.offset[takes.row] += offset + tilt * before.offset[takes.row]
        blend.weights[takes.row] *= 1 + tilt
        fit_interval(blend, takes, estimates + left_out, level)
        # A new reference does not make the photos any noisier.
        known = (
            before.noise_share[takes.row] * (before.half_width[takes.row] / blend.half_width[takes.row]) ** 2
        )
        if not blend.repeat_share[takes.row] and known < blend.noise_share[takes.row]:
            blend.noise_share[takes.row] = known
        if takes.views:
            shifts[takes.row] = missed.mean()
    # A view that the new cohort lacks takes the others' shift, which may be their camera's and not the
    # scanner's. So its interval grows by that shift, and as much as theirs did, and never narrows.
    for row in unseen if shifts else ():
        alike = [seen for seen in shifts if seen % 2 == row % 2] or list(shifts)
        shift = np.mean([shifts[seen] for seen in alike])
        growth = max(1, *(blend.half_width[seen] / before.half_width[seen] for seen in alike))
        blend.offset[row] += shift
        blend.half_width[row] = np.hypot(growth * before.half_width[row], shift)
    return blend


def _widened(old: Limits, new: Limits) -> Limits:
    """What the model took for familiar still is. A few scans can only widen that."""
    measured = np.isfinite(new.trait_lines[..., 2:])
    return replace(
        new,
        needs_measures=old.needs_measures,
        of_photo=np.maximum(old.of_photo, new.of_photo),
        inputs=np.stack([np.minimum(old.inputs[0], new.inputs[0]), np.maximum(old.inputs[1], new.inputs[1])]),
        trait_lines=np.where(measured, new.trait_lines, old.trait_lines),
    )


def _line(estimates: np.ndarray, missed: np.ndarray, people: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The offset and slope of what is `missed`, and each row's value by the other people's line."""
    _, person, photos = np.unique(people.to_numpy(str), return_inverse=True, return_counts=True)
    design, votes = np.c_[np.ones(len(missed)), estimates], 1 / photos[person]
    squares, products = np.zeros((len(photos), 2, 2)), np.zeros((len(photos), 2))
    np.add.at(squares, person, votes[:, None, None] * design[:, :, None] * design[:, None])
    np.add.at(products, person, (votes * missed)[:, None] * design)
    total = squares.sum(axis=0) + np.diag([1e-9, missed.var() / SLOPE_SD**2 + 1e-6])
    without = np.linalg.solve(total - squares, (products.sum(axis=0) - products)[..., None])[..., 0]
    return np.linalg.solve(total, products.sum(axis=0)), np.sum(design * without[person], axis=1)
