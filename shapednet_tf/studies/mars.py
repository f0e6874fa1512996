"""Multivariate adaptive regression splines (Friedman, 1991), in their additive form."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

KNOT_QUANTILES = np.linspace(0.1, 0.9, 9)
MOST_TERMS = 21

# A term is max(0, sign * (x[column] - knot)), given as (column, knot, sign).
Hinge = tuple[int, float, int]


class Mars(RegressorMixin, BaseEstimator):
    """Adds pairs of hinges greedily, then prunes them by generalised cross-validation.

    `penalty` is what a knot costs, in parameters.
    """

    def __init__(self, penalty: float = 2.0) -> None:
        self.penalty = penalty

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        hinges = _grow(x, y)
        models = [hinges]
        while hinges:
            shorter = [hinges[:place] + hinges[place + 1 :] for place in range(len(hinges))]
            hinges = min(shorter, key=lambda model: _squared_error(x, y, model))
            models.append(hinges)
        self.hinges_ = min(reversed(models), key=lambda model: self._generalised_error(x, y, model))
        self.coef_ = np.linalg.lstsq(_basis(x, self.hinges_), y)[0]
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return _basis(x, self.hinges_) @ self.coef_

    def _generalised_error(self, x: np.ndarray, y: np.ndarray, hinges: list[Hinge]) -> float:
        freedom = 1 - (1 + len(hinges) * (1 + self.penalty / 2)) / len(y)
        return _squared_error(x, y, hinges) / freedom**2 if freedom > 0 else np.inf


def _grow(x: np.ndarray, y: np.ndarray) -> list[Hinge]:
    pairs = [
        [(column, float(knot), 1), (column, float(knot), -1)]
        for column in range(x.shape[1])
        for knot in np.unique(np.quantile(x[:, column], KNOT_QUANTILES))
    ]
    hinges: list[Hinge] = []
    while np.ptp(y) > 0 and len(hinges) + 2 < min(MOST_TERMS, len(y) / 2):
        best = min(pairs, key=lambda pair: _squared_error(x, y, hinges + pair))
        # Friedman's rule: stop once a pair explains under a thousandth of the variance.
        if _squared_error(x, y, hinges) - _squared_error(x, y, hinges + best) <= 0.001 * len(y) * y.var():
            break
        hinges += best
    return hinges


def _basis(x: np.ndarray, hinges: list[Hinge]) -> np.ndarray:
    terms = [np.maximum(0, sign * (x[:, column] - knot)) for column, knot, sign in hinges]
    return np.column_stack([np.ones(len(x)), *terms])


def _squared_error(x: np.ndarray, y: np.ndarray, hinges: list[Hinge]) -> float:
    basis = _basis(x, hinges)
    return float(np.sum((y - basis @ np.linalg.lstsq(basis, y)[0]) ** 2))
