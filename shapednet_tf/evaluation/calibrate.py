"""Intervals and the `unfamiliar` threshold, from people whom the model did not train on."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation, t
from sklearn.covariance import ledoit_wolf

from shapednet_tf.config import Settings
from shapednet_tf.evaluation.scoring import ALTERATIONS
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.stats.conformal import half_width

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


def calibrate(training: Calibration, held_out: pd.DataFrame, settings: Settings) -> Calibration:
    """`held_out` has a row a photo: `subject_id`, `view`, `reference`, `estimate` and `distance`."""
    errors = held_out.assign(error=held_out["estimate"] - held_out["reference"])
    single = half_width(errors["error"], errors["subject_id"], settings.interval_level)
    combined = combined_errors(errors, settings.views)
    together = half_width(combined["error"], combined["subject_id"], settings.interval_level)
    logs = np.log(held_out["distance"] + 1e-9)
    limit = logs.median() + FAMILIAR_DEVIATIONS * median_abs_deviation(logs, scale="normal")
    return replace(
        training,
        max_distance=math.exp(max(limit, logs.quantile(FAMILIAR_SHARE))),
        half_width=single,
        combined_half_width=together if len(settings.views) > 1 and math.isfinite(together) else single,
        people=held_out["subject_id"].nunique(),
        max_spread=max(single, _spread_of_repeats(held_out)),
        alteration_limits=_alteration_limits(held_out)
        if training.alteration_probe.size
        else training.alteration_limits,
    )


def _spread_of_repeats(held_out: pd.DataFrame) -> float:
    variances = held_out.groupby(["subject_id", "reference"])["estimate"].var().dropna()
    return SPREAD_DEVIATIONS * math.sqrt(variances.mean()) if len(variances) >= FEWEST_REPEATS else math.inf


def _alteration_limits(held_out: pd.DataFrame) -> np.ndarray:
    """A prediction limit for a new good photo's score, and no lower than halfway to an altered one's."""
    scores, people = held_out[ALTERATIONS], max(held_out["subject_id"].nunique(), 2)
    limits = scores.mean() + t.isf(FALSE_ALARMS, people - 1) * scores.std() * math.sqrt(1 + 1 / people)
    return limits.fillna(math.inf).clip(lower=0.5).to_numpy("float32")


def combined_errors(photos: pd.DataFrame, views: tuple[str, ...]) -> pd.DataFrame:
    """The mean `error` of each set of photos that shows one person from every one of `views`."""
    photos = photos[photos["view"].isin(views)]
    scan = ["subject_id", "reference"]
    sets = photos.assign(take=photos.groupby([*scan, "view"]).cumcount()).groupby([*scan, "take"])["error"]
    return sets.mean()[sets.size() == len(views)].reset_index()
