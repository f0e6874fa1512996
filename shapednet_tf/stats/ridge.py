"""Bayesian ridge regression on groups of features, each with a penalty chosen by marginal likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from scipy.sparse.linalg import LinearOperator, cg

MOST_PEOPLE_TO_TUNE = 800  # the likelihood takes the cube of their number
MOST_PHOTOS_TO_FACTORISE = 3000


class People:
    """Who each row is. A person's rows share one vote."""

    def __init__(self, ids: np.ndarray) -> None:
        _, first, person, rows = np.unique(ids, return_index=True, return_inverse=True, return_counts=True)
        self.count, self.votes = len(first), 1 / rows[person]
        self.tuned = first[np.linspace(0, len(first) - 1, min(len(first), MOST_PEOPLE_TO_TUNE)).astype(int)]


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
        return self.block @ self.block.T

    @cached_property
    def tuning_gram(self) -> np.ndarray:
        return (some := self.block[self._people.tuned]) @ some.T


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
    scaled = (targets - mean) / deviation
    (*variances, noise), evidence = _variances([g.tuning_gram for g in groups], scaled[people.tuned], prior)
    weighted = list(zip(variances, groups, strict=True))
    # The added 1 stands for the bias.
    if len(targets) <= MOST_PHOTOS_TO_FACTORISE:
        covariance = sum(variance * group.gram for variance, group in weighted) + np.diag(
            noise / people.votes
        )
        pulls = linalg.cho_solve(linalg.cho_factor(covariance + 1, overwrite_a=True), scaled)
    else:

        def times(pulls: np.ndarray) -> np.ndarray:
            parts = (variance * (g.block @ (pulls.astype("float32") @ g.block)) for variance, g in weighted)
            return sum(parts) + noise / people.votes * pulls + pulls.sum()

        pulls = cg(LinearOperator((len(targets),) * 2, times, dtype=float), scaled, rtol=1e-3)[0]
    kernels = [deviation * v * (pulls.astype("float32") @ group.block) / group.scale for v, group in weighted]
    centres = sum(group.mean @ kernel for group, kernel in zip(groups, kernels, strict=True))
    return Fit(kernels, float(mean + deviation * pulls.sum() - centres), evidence)


def _variances(grams: Sequence[np.ndarray], targets: np.ndarray, prior: Prior) -> tuple[np.ndarray, float]:
    """The most probable variance of each group's share of the targets, and last the noise's; its evidence."""
    parts = np.stack([*grams, np.eye(len(targets))], dtype=float)
    centre, spread = np.array([*[prior.group] * len(grams), prior.noise]).T

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        factor = linalg.cholesky(np.tensordot(np.exp(logs), parts, 1) + 1, lower=True, check_finite=False)
        lower = linalg.lapack.dpotri(factor, lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        pull, unusual = inverse @ targets, (logs - centre) / spread
        slopes = np.exp(logs) * np.tensordot(parts, inverse - np.outer(pull, pull), 2) / 2
        value = (targets @ pull + unusual @ unusual) / 2 + np.log(np.diag(factor)).sum()
        return value, slopes + unusual / spread

    found = optimize.minimize(cost, centre, jac=True, bounds=[(-9, 3)] * len(parts), options={"ftol": 1e-4})
    return np.exp(found.x), -found.fun
