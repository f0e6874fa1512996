"""How well a number tells who has a condition."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from shapednet_tf.stats.means import Interval, share


def sensitivity_and_specificity(has: ArrayLike, flagged: ArrayLike) -> tuple[Interval, Interval]:
    """From one row a person, each with Wilson's 95% interval."""
    has, flagged = np.asarray(has, bool), np.asarray(flagged, bool)
    return share(flagged[has]), share(~flagged[~has])


def auc(has: ArrayLike, scores: ArrayLike) -> Interval:
    """The area under the ROC curve, with the variance of DeLong and others (1988) on the logit scale.

    >>> auc([0, 0, 1, 1], [1, 3, 2, 4]).value
    0.75
    """
    area, variance = delong(has, scores)
    if not 0 < area < 1:
        return Interval(area)
    reach = float(stats.norm.ppf(0.975)) * math.sqrt(variance) / (area * (1 - area))
    return Interval(area, *(float(special.expit(special.logit(area) + side * reach)) for side in (-1, 1)))


def delong(has: ArrayLike, scores: ArrayLike) -> tuple[float, float]:
    has, scores = np.asarray(has, bool), np.asarray(scores, float)
    ranks = stats.rankdata(scores)
    # For each person, the share of the other class who score lower.
    cases, controls = ((ranks[its] - stats.rankdata(scores[its])) / (~its).sum() for its in (has, ~has))
    return float(cases.mean()), float(cases.var(ddof=1) / len(cases) + controls.var(ddof=1) / len(controls))
