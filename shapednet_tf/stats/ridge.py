"""Bayesian ridge regression on groups of features, each with a penalty chosen by marginal likelihood.

With fewer features than people it works on the features' products with each other, and its time grows only
in proportion to the rows. Otherwise it works on the rows' products with each other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, optimize
from scipy.sparse.linalg import LinearOperator, cg

MOST_PEOPLE_TO_TUNE = 800  # with many features, the likelihood takes the cube of their number
MOST_PHOTOS_TO_FACTORISE = 3000

Likelihood = Callable[
    [np.ndarray], tuple[float, np.ndarray]
]  # from log variances to its negative log, with slopes


class People:
    """Who each row is. A person's rows share one vote."""

    def __init__(self, ids: np.ndarray) -> None:
        person = pd.factorize(ids, sort=True)[0]
        _, first, rows = np.unique(person, return_index=True, return_counts=True)
        self.count, self.votes = len(rows), 1 / rows[person]
        self.tuned = first[np.linspace(0, self.count - 1, min(self.count, MOST_PEOPLE_TO_TUNE)).astype(int)]


class Group:
    """Features [rows, columns], centred and with a total variance of 1. Many targets may share them."""

    def __init__(self, values: np.ndarray, people: People, standardise: bool = True) -> None:
        """Without `standardise`, the features keep their relative sizes."""
        self.mean, spread = values.mean(axis=0), values.std(axis=0)
        scale = spread + 0.05 * np.median(spread) + 1e-6 if standardise else np.ones_like(spread)
        self.scale = scale * max(float(np.linalg.norm(spread / scale)), 1e-3)
        self.block, self._people = ((values - self.mean) / self.scale).astype("float32", copy=False), people

    @cached_property
    def gram(self) -> np.ndarray:
        return self._products(self.block)

    @cached_property
    def tuning_gram(self) -> np.ndarray:
        return self._products(self.block[self._people.tuned])

    @staticmethod
    def _products(rows: np.ndarray) -> np.ndarray:
        """With few columns, float32's rounding would leave the matrix with negative eigenvalues."""
        rows = rows.astype(float) if rows.shape[1] < len(rows) else rows
        return rows @ rows.T


@dataclass(frozen=True)
class Fit:
    kernels: list[np.ndarray]  # for each group, on its features as they were given
    bias: float
    log_evidence: float


class Prior(NamedTuple):
    """The mean and SD of log variances, in units of `deviation`. By default that is the targets' SD."""

    group: tuple[float, float] = (-3.0, 3.0)  # a weak one, which steadies a small cohort
    # A firmer one, as a few people cannot tell noise from the share of thousands of features.
    noise: tuple[float, float] = (-2.0, 0.7)
    deviation: float | None = None


def fit_ridge(groups: Sequence[Group], targets: np.ndarray, people: People, prior: Prior = Prior()) -> Fit:  # noqa: B008
    deviation, mean = prior.deviation or targets.std() or 1.0, np.average(targets, weights=people.votes)
    solve = _by_features if sum(group.block.shape[1] for group in groups) < people.count else _by_rows
    coefficients, bias, evidence = solve(groups, (targets - mean) / deviation, people, prior)
    kernels = [deviation * its / group.scale for its, group in zip(coefficients, groups, strict=True)]
    centres = sum(group.mean @ kernel for group, kernel in zip(groups, kernels, strict=True))
    return Fit(kernels, float(mean + deviation * bias - centres), evidence)


def _by_rows(
    groups: Sequence[Group], targets: np.ndarray, people: People, prior: Prior
) -> tuple[list[np.ndarray], float, float]:
    """Each group's coefficients, the bias, and the log evidence.

    An added 1 stands for the bias's variance.
    """
    parts, tuned = (
        np.stack([*(g.tuning_gram for g in groups), np.eye(len(people.tuned))]),
        targets[people.tuned],
    )

    def likelihood(logs: np.ndarray) -> tuple[float, np.ndarray]:
        inverse, half_log_determinant = _inverted(np.tensordot(np.exp(logs), parts, 1) + 1)
        pull = inverse @ tuned
        slopes = np.exp(logs) * np.tensordot(parts, inverse - np.outer(pull, pull), 2) / 2
        return tuned @ pull / 2 + half_log_determinant, slopes

    (*variances, noise), evidence = _variances(likelihood, len(groups), prior)
    weighted = list(zip(variances, groups, strict=True))
    if len(targets) <= MOST_PHOTOS_TO_FACTORISE:
        covariance = sum(variance * group.gram for variance, group in weighted) + np.diag(
            noise / people.votes
        )
        pulls = linalg.cho_solve(linalg.cho_factor(covariance + 1, overwrite_a=True), targets)
    else:

        def times(pulls: np.ndarray) -> np.ndarray:
            parts = (variance * (g.block @ (pulls.astype("float32") @ g.block)) for variance, g in weighted)
            return sum(parts) + noise / people.votes * pulls + pulls.sum()

        pulls = cg(LinearOperator((len(targets),) * 2, times, dtype=float), targets, rtol=1e-3)[0]
    return (
        [variance * (pulls.astype("float32") @ group.block) for variance, group in weighted],
        pulls.sum(),
        evidence,
    )


def _by_features(
    groups: Sequence[Group], targets: np.ndarray, people: People, prior: Prior
) -> tuple[list[np.ndarray], float, float]:
    """The same model as `_by_rows`, by the Woodbury identity."""
    sizes = [group.block.shape[1] for group in groups]
    owner = np.repeat(np.arange(len(sizes) + 1), [*sizes, 1])  # of each column. The last is the bias
    design = np.column_stack([*(group.block for group in groups), np.ones_like(targets), targets])
    design *= np.sqrt(people.votes)[:, None]
    products = design.T @ design
    squares, cross, total = products[:-1, :-1], products[:-1, -1], products[-1, -1]

    def posterior(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        variances, noise = np.exp(np.append(logs[:-1], 0))[owner], np.exp(logs[-1])
        covariance, half_log_determinant = _inverted(squares / noise + np.diag(1 / variances))
        return covariance @ cross / noise, np.diag(covariance), variances, half_log_determinant

    def likelihood(logs: np.ndarray) -> tuple[float, np.ndarray]:
        (means, doubts, variances, half_log_determinant), noise = posterior(logs), np.exp(logs[-1])
        determined, sizes = 1 - doubts / variances, means**2 / variances
        misfit = (total - cross @ means) / noise
        of_noise = people.count - determined.sum() - misfit + sizes.sum()
        value = (misfit + people.count * logs[-1] + np.log(variances).sum()) / 2 + half_log_determinant
        return value, np.append(np.bincount(owner, determined - sizes)[:-1], of_noise) / 2

    variances, evidence = _variances(likelihood, len(groups), prior)
    *coefficients, (bias,) = np.split(posterior(np.log(variances))[0], np.cumsum(sizes))
    return coefficients, bias, evidence


def _inverted(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of a positive definite matrix, and half the logarithm of its determinant."""
    factor = linalg.cholesky(matrix, lower=True, check_finite=False)
    lower = linalg.lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, np.log(np.diag(factor)).sum()


def _variances(likelihood: Likelihood, groups: int, prior: Prior) -> tuple[np.ndarray, float]:
    """The most probable variance of each group's share of the targets, and last the noise's; its evidence."""
    centre, spread = np.array([*[prior.group] * groups, prior.noise]).T

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        (value, slopes), unusual = likelihood(logs), (logs - centre) / spread
        return value + unusual @ unusual / 2, slopes + unusual / spread

    found = optimize.minimize(cost, centre, jac=True, bounds=[(-9, 3)] * len(centre), options={"ftol": 1e-4})
    return np.exp(found.x), -found.fun
