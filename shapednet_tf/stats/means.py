"""Means with intervals that count people, however many photos each has."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.proportion import proportion_confint


@dataclass(frozen=True)
class Interval:
    """A value and its confidence interval. Whatever the data cannot give is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def scaled(self, factor: float) -> "Interval":
        return Interval(self.value * factor, self.low * factor, self.high * factor)


@dataclass(frozen=True)
class Mean:
    """A mean over photos, with the standard error that its number of people supports."""

    value: float
    standard_error: float
    people: int
    degrees_of_freedom: float = math.nan

    def interval(self, level: float = 0.95) -> Interval:
        reach = self.standard_error * float(stats.t.ppf((1 + level) / 2, self.degrees_of_freedom))
        return Interval(self.value, self.value - reach, self.value + reach)

    def p_above(self, bound: float) -> float:
        """The one-sided p-value for the claim that the true mean exceeds `bound`."""
        if self.standard_error == 0:
            return 0.5 if self.value == bound else float(self.value < bound)
        return float(stats.t.sf((self.value - bound) / self.standard_error, self.degrees_of_freedom))

    def p_below(self, bound: float) -> float:
        return replace(self, value=-self.value).p_above(-bound)


def by_person(people: ArrayLike | None, **columns: ArrayLike) -> pd.DataFrame:
    """The complete rows of `columns`, beside a `person` number. With no ids, each row is a person."""
    rows = pd.DataFrame({name: np.asarray(values, dtype=float) for name, values in columns.items()})
    rows["person"] = rows.index if people is None else pd.factorize(np.asarray(people))[0]
    return rows.dropna()


def mean(values: ArrayLike, people: ArrayLike | None = None) -> Mean:
    """The mean of the values that are not missing.

    Its standard error is the jackknife's, leaving out one person at a time. Where a few people have most of
    the photos, they decide the mean, so the degrees of freedom follow Kish's effective number of people.
    With one value each, the result is exactly the usual t interval.
    """
    rows = by_person(people, value=values)
    _, person, photos = np.unique(rows["person"], return_inverse=True, return_counts=True)
    average, count = float(rows["value"].mean()), len(photos)
    if count < 2:
        return Mean(average, math.nan, count)
    sums = np.bincount(person, rows["value"])
    without_each = (sums.sum() - sums) / (len(rows) - photos)
    effective_people = len(rows) ** 2 / float(np.sum(photos**2))
    return Mean(average, math.sqrt((count - 1) * without_each.var()), count, max(effective_people - 1, 1))


def root_mean(squares: ArrayLike, people: ArrayLike | None = None) -> Interval:
    """The root of a mean square, with a 95% interval taken on the log scale so that it stays positive."""
    square = mean(squares, people).interval()
    root = math.sqrt(square.value)
    if root == 0:
        return square
    factor = math.exp((square.high - square.value) / (2 * square.value))
    return Interval(root, root / factor, root * factor)


def share(flags: ArrayLike, people: ArrayLike | None = None) -> Interval:
    """The share of photos flagged, with Wilson's 95% interval for the number of people behind it."""
    flagged = mean(flags, people)
    if flagged.people == 0:
        return Interval()
    low, high = proportion_confint(flagged.value * flagged.people, flagged.people, method="wilson")
    return Interval(flagged.value, float(low), float(high))
