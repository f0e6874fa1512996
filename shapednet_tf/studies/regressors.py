"""The parts of the paper's rivals that scikit-learn lacks, in its style."""

from typing import Self

import numpy as np
from scipy.linalg import solve
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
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


class ScaledSvr(RegressorMixin, BaseEstimator):
    """An SVR whose `cost` means the same in any unit of the target.

    With `relative`, an error is weighed by one over the true value, so the fit minimises relative error.
    """

    def __init__(self, kernel: str = "rbf", cost: float = 1.0, gamma: float = 0.01, relative: bool = False):
        self.kernel = kernel
        self.cost = cost
        self.gamma = gamma
        self.relative = relative

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self.mean_, self.scale_ = y.mean(), y.std() or 1.0
        weights = np.ones(len(y))
        if self.relative:
            # Without a floor, one value near zero would outweigh all the others.
            weights = 1 / np.maximum(np.abs(y), self.scale_)
        noise = np.std(y - LinearRegression().fit(x, y).predict(x)) / self.scale_
        self.svr_ = SVR(kernel=self.kernel, C=self.cost, gamma=self.gamma, epsilon=TUBE_PER_NOISE * noise)
        self.svr_.fit(x, (y - self.mean_) / self.scale_, sample_weight=weights / weights.mean())
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.svr_.predict(x) * self.scale_ + self.mean_


class TreeSelector(TransformerMixin, BaseEstimator):
    """Keeps the `share` of inputs that a regression tree leans on most."""

    def __init__(self, share: float = 0.5) -> None:
        self.share = share

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        tree = DecisionTreeRegressor(min_samples_leaf=5, random_state=0).fit(x, y)
        ranked = np.argsort(-tree.feature_importances_, kind="stable")
        self.kept_ = ranked[: int(np.ceil(self.share * x.shape[1]))]
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.kept_]


class BackwardSelector(TransformerMixin, BaseEstimator):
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
        self.kept_ = kept
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.kept_]
