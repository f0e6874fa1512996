"""Each estimator's interval, and the checks on inputs, from people whom the model did not train on."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import t

from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.cohort.views import view_sets
from shapednet_tf.config import Settings
from shapednet_tf.evaluation.scoring import estimates_in
from shapednet_tf.inference.estimators import Estimators
from shapednet_tf.inference.inputs import log_bmi
from shapednet_tf.inference.intervals import Intervals, error_predictors
from shapednet_tf.schema.inputs import ESTIMATORS, PHOTO_AND_INPUTS
from shapednet_tf.stats.conformal import half_width, width_model

ADULT_AGE = 18
# How far an input may pass the cohort's range, as a share of it: this, or more where the people are few.
BEYOND_RANGE, FEW_PEOPLE = 0.15, 10
LEAST_SPARE = 0.05  # of the value, for a cohort of one age or size
FALSE_MISMATCHES = (
    0.006  # the share of people refused with their own measures, were the photo's errors normal
)
GAIN_PEOPLE = 10  # this many people's worth of belief that views together gain nothing on their mean


def fit_intervals(
    start: Intervals,
    estimators: Estimators,
    held_out: pd.DataFrame,
    everyone: pd.DataFrame,
    settings: Settings,
) -> Intervals:
    """`held_out` is from `raw_table`, and `everyone` has the inputs of all whom the model knows."""
    given, level = input_values(held_out, estimators.inputs), settings.interval_level
    estimates = start.corrected(estimates_in(held_out, estimators.targets))
    values, complete = np.asarray(estimates.values, float), np.asarray(estimators.complete(given))
    predictors = np.stack(error_predictors(estimators, estimates, given), axis=-1)
    fitted = replace(Intervals.constant(len(estimators.targets)), correction=start.correction)
    for (way, estimator), (place, target) in product(enumerate(ESTIMATORS), enumerate(estimators.targets)):
        at = way, place
        rows = held_out.reindex(columns=["subject_id", "view", "reference"]).assign(
            error=values[:, way, place] - held_out.get(target, np.nan),
            own=np.nan_to_num(values[:, way, place] - values[:, -1, place]),
        )
        known = rows["error"].notna().to_numpy() & (complete | (way == 0))
        if not known.any():
            continue
        rows = rows[known]
        kernel, logs, left_out = width_model(rows["error"], predictors[known, way, place], rows["subject_id"])
        fitted.width_kernel[at], fitted.width_limits[:, way, place] = kernel, (logs.min(), logs.max())
        fitted.half_width[at] = half_width(rows["error"] / np.exp(left_out), rows["subject_id"], level)
        if len(settings.views) > 1 and 0 < fitted.half_width[at] < math.inf:
            sets = view_sets(rows.assign(scale=np.exp(left_out)), settings.views, ["error", "own", "scale"])
            more = _further(sets) if estimator == PHOTO_AND_INPUTS else 0
            width = half_width(
                (sets["error"] + more * sets["own"]) / sets["scale"], sets["subject_id"], level
            )
            if math.isfinite(width):
                fitted.views_ratio[at] = width / fitted.half_width[at]
                fitted.views_gain[place] += more
    if not estimators.inputs:
        return fitted
    fitted = replace(fitted, input_limits=_input_limits(everyone, estimators.inputs))
    if not estimators.has_bmi or (people := held_out["subject_id"][complete].nunique()) < 5:
        return fitted
    scale = np.asarray(log_bmi(given, estimators.inputs))[complete]
    return replace(fitted, bmi_line=_bmi_line(scale, estimates.seeming[complete, 1], people))


def _further(sets: pd.DataFrame) -> float:
    """Each view moves the estimate only as far as it is sure. Views that agree go further together."""
    people, moved = sets["subject_id"].nunique(), (sets["own"] ** 2).sum()
    share = -(sets["own"] * sets["error"]).sum() / moved if moved else 0
    return float(np.clip(share * people / (people + GAIN_PEOPLE), 0, 1))


def _input_limits(everyone: pd.DataFrame, names: tuple[str, ...]) -> np.ndarray:
    values = pd.DataFrame(input_values(everyone, names), columns=names).where(lambda given: given >= 0)
    share, limits = max(BEYOND_RANGE, FEW_PEOPLE / everyone["subject_id"].nunique()), []
    for name, (least, most) in values.agg(["min", "max"]).items():
        if name == "sex":
            limits.append((least, most))
        elif name == "age":
            spare = max(BEYOND_RANGE * (most - least), 2)
            limits.append((max(least - spare, ADULT_AGE) if least >= ADULT_AGE else least - 1, most + spare))
        elif least > 0:
            factor = max((most / least) ** min(share, 0.5), 1 + LEAST_SPARE)
            limits.append((least / factor, most * factor))
        else:
            limits.append((0, most * (1 + share)))
    return np.array(limits, "float32").T


def _bmi_line(by_scale: np.ndarray, by_photo: np.ndarray, people: int) -> np.ndarray:
    """A prediction limit for the photo's log BMI. A mistyped weight among these people barely widens it."""
    design = np.c_[np.ones(len(by_scale)), by_scale - by_scale.mean()]
    level, slope = np.linalg.lstsq(design, by_photo)[0]
    gaps = np.abs(by_photo - design @ (level, slope))
    spread = math.sqrt(np.mean(gaps.clip(0, 4.5 * np.median(gaps)) ** 2) * (people + 2) / (people - 2))
    tolerance = max(t.isf(FALSE_MISMATCHES / 2, people - 2) * spread, 0.03)
    return np.array([level - slope * by_scale.mean(), slope, tolerance], "float32")
