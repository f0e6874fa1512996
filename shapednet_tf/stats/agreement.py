"""Agreement between two methods: Bland-Altman, Lin's concordance, SEE and equivalence."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.regression.linear_model import OLS

from shapednet_tf.stats.means import Interval, by_person, mean


@dataclass(frozen=True)
class BlandAltman:
    """The mean difference, and the limits that hold most single differences. Intervals are 95%."""

    bias: Interval
    sd: float
    lower: Interval
    upper: Interval


@dataclass(frozen=True)
class Trend:
    """A straight line, with the 95% interval and the p-value of its slope."""

    slope: Interval
    intercept: float = math.nan
    p: float = math.nan


@dataclass(frozen=True)
class Equivalence:
    """Two one-sided tests at 5%, and the 90% interval of the mean difference that goes with them."""

    difference: Interval
    margin: float
    p: float

    @property
    def shown(self) -> bool:
        return self.p < 0.05


def varies(values: pd.Series) -> bool:
    """Whether the values differ by more than rounding."""
    return bool(values.std() > 1e-9 * values.abs().max())


def bland_altman(
    reference: ArrayLike,
    estimate: ArrayLike,
    people: ArrayLike | None = None,
    *,
    multiplier: float = 1.96,
    rough: bool = False,
) -> BlandAltman:
    """Limits of agreement for a single estimate minus its reference.

    Bland and Altman's 1986 paper has a `multiplier` of 2, and a `rough` standard error of a limit,
    s * sqrt(3 / n). Here n is the number of people, which errs on the wide side where photos repeat.
    """
    rows = by_person(people, difference=np.subtract(np.asarray(estimate), np.asarray(reference)))
    bias = mean(rows["difference"], rows["person"])
    count = bias.people
    if count < 2:
        return BlandAltman(bias.interval(), math.nan, Interval(), Interval())
    sd = _single_photo_sd(rows)
    variance_ratio = 3 / count if rough else 1 / count + multiplier**2 / (2 * (count - 1))
    reach = float(stats.t.ppf(0.975, count - 1)) * sd * math.sqrt(variance_ratio)
    lower, upper = (
        Interval(limit, limit - reach, limit + reach)
        for limit in (bias.value - multiplier * sd, bias.value + multiplier * sd)
    )
    return BlandAltman(bias.interval(), sd, lower, upper)


def _single_photo_sd(rows: pd.DataFrame) -> float:
    """From a one-way analysis of variance by person (Bland and Altman, 2007, where the true value varies)."""
    differences, each = rows["difference"], rows.groupby("person")["difference"]
    total, people, means = len(rows), each.ngroups, each.transform("mean")
    within = ((differences - means) ** 2).sum() / max(total - people, 1)
    between = ((means - differences.mean()) ** 2).sum() / (people - 1)
    divisor = (total**2 - (each.size() ** 2).sum()) / ((people - 1) * total)
    return math.sqrt((between - within) / divisor + within)


def proportional_bias(reference: ArrayLike, estimate: ArrayLike, people: ArrayLike | None = None) -> Trend:
    """The difference regressed on the mean of the two methods, one point a person."""
    rows = by_person(people, reference=reference, estimate=estimate).groupby("person").mean()
    level, difference = rows.mean(axis=1), rows["estimate"] - rows["reference"]
    if len(rows) < 3 or not varies(level):
        return Trend(Interval())
    if not varies(difference):
        return Trend(Interval(0, 0, 0), float(difference.mean()), 1)
    line = stats.linregress(level, difference)
    reach = float(stats.t.ppf(0.975, len(rows) - 2) * line.stderr)
    slope = float(line.slope)
    return Trend(Interval(slope, slope - reach, slope + reach), float(line.intercept), float(line.pvalue))


def correlation(reference: ArrayLike, estimate: ArrayLike, people: ArrayLike | None = None) -> Interval:
    """Pearson's r, with Fisher's 95% interval for the number of people."""
    rows = by_person(people, reference=reference, estimate=estimate)
    count = rows["person"].nunique()
    if count < 3 or not (varies(rows["reference"]) and varies(rows["estimate"])):
        return Interval()
    r = float(rows["reference"].corr(rows["estimate"]))
    return _fisher_interval(r, 1 / (count - 3) if count > 3 else math.nan)


def concordance(reference: ArrayLike, estimate: ArrayLike, people: ArrayLike | None = None) -> Interval:
    """Lin's concordance correlation, with his 95% interval for the number of people."""
    rows = by_person(people, x=reference, y=estimate)
    count = rows["person"].nunique()
    if count < 3 or not varies(rows["x"]):
        return Interval()
    if not varies(rows["y"]):
        return Interval(0)
    sd_x, sd_y = rows["x"].std(ddof=0), rows["y"].std(ddof=0)
    shift = (rows["x"].mean() - rows["y"].mean()) ** 2 / (sd_x * sd_y)
    closeness = 2 / (sd_x / sd_y + sd_y / sd_x + shift)
    r = rows["x"].corr(rows["y"])
    c = float(r * closeness)
    if math.isclose(abs(c), 1):
        return Interval(c, c, c)
    # Lin's variance, with c / r written as `closeness` so that r = 0 divides nothing.
    variance = (
        (1 - r**2) * closeness**2 * (1 - c**2)
        + 2 * c**2 * closeness * (1 - c) * shift
        - (c * closeness * shift) ** 2 / 2
    ) / (count - 2)
    return _fisher_interval(c, max(variance, 0) / (1 - c**2) ** 2)


def _fisher_interval(value: float, z_variance: float) -> Interval:
    if math.isclose(abs(value), 1):
        return Interval(value, value, value)
    reach = float(stats.norm.ppf(0.975)) * math.sqrt(z_variance)
    return Interval(value, math.tanh(math.atanh(value) - reach), math.tanh(math.atanh(value) + reach))


def standard_error_of_estimate(reference: ArrayLike, estimate: ArrayLike) -> float:
    """SEE: the scatter of the reference about its regression on the estimate."""
    rows = by_person(None, reference=reference, estimate=estimate)
    if len(rows) < 3:
        return math.nan
    if not varies(rows["estimate"]):
        return float(rows["reference"].std())
    return math.sqrt(OLS(rows["reference"], rows[["estimate"]].assign(constant=1.0)).fit().scale)


def equivalence(
    reference: ArrayLike, estimate: ArrayLike, people: ArrayLike | None = None, *, margin: float
) -> Equivalence:
    """Paired TOST: whether the mean difference lies within `margin` of zero."""
    difference = mean(np.subtract(np.asarray(estimate), np.asarray(reference)), people)
    p = max(difference.p_above(-margin), difference.p_below(margin))
    return Equivalence(difference.interval(0.9), margin, p)
