"""The baselines of the paper's Table 4, approximated from their names."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from shapednet_tf.studies.mars import Mars
from shapednet_tf.studies.regressors import BackwardSelector, LeastSquaresSvr, NoiseTubeSvr, tree_selector

INNER_FOLDS = 4
LIMIT_SD = 4
# A kernel method's time grows with the square of its rows, or faster.
MOST_TUNING_ROWS = 600
MOST_KERNEL_ROWS = 3000
KERNEL_GRID: dict[str, list[Any]] = {"model__cost": [1, 10, 100], "model__gamma": [0.002, 0.01, 0.05]}


@dataclass(frozen=True)
class Baseline:
    description: str
    model: BaseEstimator
    grid: dict[str, list[Any]] = field(default_factory=dict)
    selector: BaseEstimator | str = "passthrough"
    most_rows: int | None = MOST_KERNEL_ROWS

    def fit(self, x: np.ndarray, y: np.ndarray, people: np.ndarray, seed: int) -> Pipeline:
        """Fill gaps, scale, select, tune and fit, all on these rows alone."""
        steps = [
            ("fill", SimpleImputer(strategy="median", keep_empty_features=True)),
            ("scale", StandardScaler()),
            # One mistyped height must not bend the fit for everyone.
            ("limit", FunctionTransformer(lambda scaled: scaled.clip(-LIMIT_SD, LIMIT_SD))),
            ("select", self.selector),
            ("model", self.model),
        ]
        pipeline = clone(Pipeline(steps))
        order = np.random.default_rng(seed).permutation(len(y))
        if self.grid:
            rows = order[:MOST_TUNING_ROWS]
            search = GridSearchCV(
                pipeline,
                self.grid,
                scoring="neg_mean_absolute_error",
                cv=GroupKFold(INNER_FOLDS),
                refit=False,
            )
            pipeline = clone(
                pipeline.set_params(**search.fit(x[rows], y[rows], groups=people[rows]).best_params_)
            )
        rows = order[: self.most_rows]
        return pipeline.fit(x[rows], y[rows])


BASELINES = {
    "Least squares": Baseline("linear regression on every input", LinearRegression(), most_rows=None),
    "L-SVM": Baseline(
        "support vector regression (SVR) with a linear kernel",
        NoiseTubeSvr("linear"),
        {"model__cost": [0.01, 0.1, 1]},
    ),
    "LSSVR": Baseline("least-squares SVR with a Gaussian kernel", LeastSquaresSvr(), KERNEL_GRID),
    "DT-SVM": Baseline(
        "Gaussian SVR on the inputs that a regression tree ranks highest",
        NoiseTubeSvr(),
        KERNEL_GRID | {"select": [tree_selector(0.3), tree_selector(0.6)]},
        tree_selector(),
    ),
    "IRE-SVM": Baseline(
        "Gaussian SVR that weighs each error by one over the true value",
        NoiseTubeSvr(relative=True),
        KERNEL_GRID,
    ),
    "MR-MARS": Baseline(
        "additive regression splines on the inputs that backward elimination keeps",
        Mars(),
        selector=BackwardSelector(),
        most_rows=None,
    ),
}
