"""The parts of the paper's baselines that scikit-learn lacks, in its style."""

import math
from typing import Self

import numpy as np
from scipy.linalg import solve
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectFromModel, SelectorMixin
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from statsmodels.regression.linear_model import OLS

# An SVR ignores errors inside its tube. For normal noise, it is most efficient near this width.
TUBE_PER_NOISE = 0.6


class LeastSquaresSvr(RegressorMixin, BaseEstimator):
    """Suykens's least-squares SVR: Gaussian kernel ridge regression, with an intercept that is not shrunk."""

    def __init__(self, cost: float = 1.0, gamma: float = 0.01) -> None:
        self.cost = cost
        self.gamma = gamma

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        system = rbf_kernel(x, gamma=self.gamma) + np.eye(len(x)) / self.cost
        of_ones, of_y = solve(system, np.column_stack([np.ones(len(y)), y]), assume_a="pos").T
        self.intercept_ = of_y.sum() / of_ones.sum()
        self.weights_ = of_y - self.intercept_ * of_ones
        self.support_ = x
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return rbf_kernel(x, self.support_, gamma=self.gamma) @ self.weights_ + self.intercept_


class NoiseTubeSvr(RegressorMixin, BaseEstimator):
    """An SVR on the standardised target, with a tube as wide as suits the noise.

    With `relative`, an error is weighed by one over the true value, so the fit minimises relative error.
    """

    def __init__(self, kernel: str = "rbf", cost: float = 1.0, gamma: float = 0.01, relative: bool = False):
        self.kernel = kernel
        self.cost = cost
        self.gamma = gamma
        self.relative = relative

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        deviation = y.std() or 1.0
        # Without a floor, one value near zero would outweigh all the others.
        weights = 1 / np.maximum(np.abs(y), deviation) if self.relative else np.ones(len(y))
        noise = np.std(y - LinearRegression().fit(x, y).predict(x)) / deviation
        svr = SVR(kernel=self.kernel, C=self.cost, gamma=self.gamma, epsilon=TUBE_PER_NOISE * noise)
        self.svr_ = TransformedTargetRegressor(svr, transformer=StandardScaler(), check_inverse=False)
        self.svr_.fit(x, y, sample_weight=weights / weights.mean())
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.svr_.predict(x)


def tree_selector(share: float = 0.5) -> SelectFromModel:
    """Keeps the `share` of inputs that a regression tree leans on most."""
    tree = DecisionTreeRegressor(min_samples_leaf=5, random_state=0)
    return SelectFromModel(tree, threshold=-np.inf, max_features=lambda x: math.ceil(share * x.shape[1]))


class BackwardSelector(SelectorMixin, BaseEstimator):
    """Drops the least significant input of a linear regression, until all that are left have p < 0.05."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        kept = np.flatnonzero(np.ptp(x, axis=0) > 0).tolist() or [0]
        # A p-value needs more rows than coefficients.
        kept = kept[: max(len(y) - 2, 1)]
        while len(kept) > 1:
            p = OLS(y, np.column_stack([np.ones(len(y)), x[:, kept]])).fit().pvalues[1:]
            if p.max() < 0.05:
                break
            del kept[p.argmax()]
        self.support_ = np.isin(np.arange(x.shape[1]), kept)
        return self

    def _get_support_mask(self) -> np.ndarray:
        return self.support_
