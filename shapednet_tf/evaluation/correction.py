"""An offset and a slope for each estimator, which carry a model over to another scanner or site."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.config import Settings
from shapednet_tf.evaluation.calibrate import calibrate
from shapednet_tf.evaluation.scoring import estimate_columns, estimates_in
from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.inference.intervals import Intervals

LIMITS = ("max_distance", "alteration_limits")
SLOPE_SD = 0.1  # how far a slope is expected to be from 1, so that a few scans give little but an offset


def recalibrated(start: Calibrated, rows: pd.DataFrame, settings: Settings) -> Calibrated:
    """`rows` are from `raw_table`. Each person's error is that of a correction fitted without them."""
    targets = start.estimators.targets
    values = np.array(start.intervals.corrected(estimates_in(rows, targets)).values, float)
    complete = np.asarray(start.estimators.complete(input_values(rows, start.estimators.inputs)))
    offset, slope = start.intervals.correction.copy()
    for way, place in np.ndindex(offset.shape):
        known = rows[targets[place]].notna().to_numpy() & (complete | (way == 0))
        if known.any():
            own = values[known, way, place]
            (shift, tilt), missed = _line(
                own, rows[targets[place]].to_numpy()[known] - own, rows["subject_id"][known]
            )
            values[known, way, place] += missed
            offset[way, place] += shift + tilt * offset[way, place]
            slope[way, place] *= 1 + tilt
    left_out = rows.assign(
        **dict(zip(estimate_columns(targets), values.reshape(len(rows), -1).T, strict=True)),
        estimate=values[:, 0, 0],
    )
    fitted = calibrate(replace(start, intervals=Intervals.constant(len(targets))), left_out, rows, settings)
    # What the model took for familiar still is. A few scans can only widen that.
    widest = {
        name: np.maximum(*(getattr(each.calibration, name) for each in (start, fitted))) for name in LIMITS
    }
    fitted = replace(fitted, calibration=replace(fitted.calibration, **widest))
    limits = fitted.intervals.input_limits
    if limits.size:
        both = np.stack([limits, start.intervals.input_limits])
        limits = np.stack([both[:, 0].min(axis=0), both[:, 1].max(axis=0)])
    return replace(
        fitted, intervals=replace(fitted.intervals, correction=np.stack([offset, slope]), input_limits=limits)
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
