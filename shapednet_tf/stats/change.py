"""How well a method follows each person's change between two visits."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.regression.linear_model import OLS

from shapednet_tf.stats.agreement import BlandAltman, bland_altman, correlation, varies
from shapednet_tf.stats.means import Interval, by_person, mean, root_mean, share


@dataclass(frozen=True)
class Change:
    """Intervals are 95%."""

    people: int
    reference: Interval  # the mean change
    estimate: Interval
    slope: Interval  # of the estimated change on the reference's
    r: Interval
    rmse: Interval
    limits: BlandAltman
    changed: int  # people whose reference moved by more than the threshold
    same_direction: Interval  # the share of those whose estimate moved the same way
    same_class: Interval  # the share of all whom both call down, unchanged or up

    def columns(self) -> dict[str, float]:
        intervals = {"reference_change": self.reference, "estimated_change": self.estimate}
        intervals |= {
            name: getattr(self, name) for name in ("slope", "r", "rmse", "same_direction", "same_class")
        }
        intervals |= {
            "bias": self.limits.bias,
            "lower_limit": self.limits.lower,
            "upper_limit": self.limits.upper,
        }
        found: dict[str, float] = {"people": self.people, "changed": self.changed}
        return found | {
            key: value for name, part in intervals.items() for key, value in part.columns(name).items()
        }


def change_agreement(reference: ArrayLike, estimate: ArrayLike, threshold: float) -> Change:
    """From one change a person, by each method. A change over `threshold` counts as real.

    >>> change_agreement([-4, -2, 0, 2], [-2, -1, 0, 1], threshold=1.5).slope.value
    0.5
    """
    rows = by_person(None, reference=reference, estimate=estimate)
    true, found = rows["reference"], rows["estimate"]
    classes = [np.sign(values) * (values.abs() > threshold) for values in (true, found)]
    real = classes[0] != 0
    return Change(
        len(rows),
        mean(true).interval(),
        mean(found).interval(),
        _slope(true, found),
        correlation(true, found),
        root_mean((found - true) ** 2),
        bland_altman(true, found),
        int(real.sum()),
        share((np.sign(found) == classes[0])[real]),
        share(classes[0] == classes[1]),
    )


def predicted_from(predictor: pd.Series, reference: pd.Series) -> pd.Series:
    """Each person's `reference`, from a line in `predictor` that was fitted on the others."""
    rows = pd.DataFrame({"x": predictor, "y": reference}).dropna()
    if len(rows) < 4 or not varies(rows["x"]):
        return math.nan * reference
    missed = OLS(rows["y"], rows[["x"]].assign(constant=1.0)).fit().get_influence().resid_press
    return (rows["y"] - missed).where(np.isfinite).reindex(reference.index)


def _slope(x: pd.Series, y: pd.Series) -> Interval:
    if len(x) < 3 or not varies(x):
        return Interval()
    line = stats.linregress(x, y)
    slope, reach = float(line.slope), float(stats.t.ppf(0.975, len(x) - 2) * np.nan_to_num(line.stderr))
    return Interval(slope, slope - reach, slope + reach)
