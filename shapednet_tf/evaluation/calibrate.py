"""Intervals and the `unfamiliar` threshold, from people whom the model did not train on."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation, t
from sklearn.covariance import ledoit_wolf

from shapednet_tf.config import Settings
from shapednet_tf.evaluation.intervals import fit_intervals
from shapednet_tf.evaluation.scoring import ALTERATIONS
from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.inference.calibration import Calibration

# A photo is unfamiliar this many robust deviations beyond the median log distance of held-out photos,
# and never nearer than this share of those photos.
FAMILIAR_DEVIATIONS = 5.0
FAMILIAR_SHARE = 0.99
# The share of good photos that each probe for alterations may refuse, were their scores normal. They have
# longer tails, so it is more.
FALSE_ALARMS = 0.0005
FEWEST_REPEATS, SPREAD_DEVIATIONS = 10, 6.0  # one person's estimates may span this many of the repeats' SD
BEYOND_RANGE = 0.25  # how far an estimate may pass the training people's range, as a share of it


def summarise_training(features: np.ndarray, references: np.ndarray) -> Calibration:
    """The spread of the training photos' features, shrunk since they may outnumber the photos."""
    mean, deviation = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    deviation += 0.05 * np.median(deviation) + 1e-6  # a channel that never fired must not divide by zero
    covariance = ledoit_wolf((features - mean) / deviation)[0] + 1e-3 * np.eye(len(mean))
    whitening = np.linalg.cholesky(np.linalg.inv(covariance)) / deviation[:, None]
    spare = BEYOND_RANGE * max(np.ptp(references), references.mean())
    lowest, highest = max(references.min() - spare, references.min() / 4), references.max() + spare
    return Calibration(mean.astype("float32"), whitening.astype("float32"), float(lowest), float(highest))


def calibrate(
    start: Calibrated, held_out: pd.DataFrame, everyone: pd.DataFrame, settings: Settings
) -> Calibrated:
    """`held_out` is from `raw_table`, and `everyone` has the rows of all whom the model knows."""
    intervals, training = (
        fit_intervals(start.intervals, start.estimators, held_out, everyone, settings),
        start.calibration,
    )
    single, logs = float(intervals.half_width[0, 0]), np.log(held_out["distance"] + 1e-9)
    limit = logs.median() + FAMILIAR_DEVIATIONS * median_abs_deviation(logs, scale="normal")
    calibration = replace(
        training,
        max_distance=math.exp(max(limit, logs.quantile(FAMILIAR_SHARE))),
        half_width=single,
        combined_half_width=single * float(intervals.views_ratio[0, 0]),
        people=held_out["subject_id"].nunique(),
        max_spread=max(single, _spread_of_repeats(held_out)),
        alteration_limits=_alteration_limits(held_out)
        if training.alteration_probe.size
        else training.alteration_limits,
    )
    return Calibrated(calibration, start.estimators, intervals)


def _spread_of_repeats(held_out: pd.DataFrame) -> float:
    variances = held_out.groupby(["subject_id", "reference"])["estimate"].var().dropna()
    return SPREAD_DEVIATIONS * math.sqrt(variances.mean()) if len(variances) >= FEWEST_REPEATS else math.inf


def _alteration_limits(held_out: pd.DataFrame) -> np.ndarray:
    """A prediction limit for a new good photo's score, and no lower than halfway to an altered one's."""
    scores, people = held_out[ALTERATIONS], max(held_out["subject_id"].nunique(), 2)
    limits = scores.mean() + t.isf(FALSE_ALARMS, people - 1) * scores.std() * math.sqrt(1 + 1 / people)
    return limits.fillna(math.inf).clip(lower=0.5).to_numpy("float32")
