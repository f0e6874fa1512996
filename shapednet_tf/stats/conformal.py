"""Split conformal prediction: an interval for one person, from the errors on other people."""

import math

import numpy as np
from numpy.typing import ArrayLike

# Ten times 0.9 must count as nine, however the floats round.
_ROUNDING = 1e-9
# As if one SD of a predictor were expected to change the width by about a tenth.
WIDTH_PENALTY = 50.0


def fewest_people(level: float = 0.9) -> int:
    """The smallest calibration set that gives a finite interval."""
    return math.ceil(level / (1 - level) - _ROUNDING)


def half_width(errors: ArrayLike, people: ArrayLike, level: float = 0.9) -> float:
    """How far from an estimate its interval must reach to hold a new person's true value at `level`.

    With one photo each, this is the k-th smallest absolute error of n, where k = ceil((n + 1) * level).
    Where photos repeat, those of one person share a single vote, so more photos never pass for more people.
    Missing errors are ignored. The result is infinite if there are too few people.
    """
    if not 0 < level < 1:
        raise ValueError(f"level must be a fraction between 0 and 1, such as 0.9, not {level}")
    scores = np.abs(np.asarray(errors, dtype=float))
    known = ~np.isnan(scores)
    scores = scores[known]
    _, person, photos = np.unique(np.asarray(people)[known], return_inverse=True, return_counts=True)
    order = np.argsort(scores)
    votes = np.cumsum(1 / photos[person][order])
    rank = np.searchsorted(votes, (len(photos) + 1) * level - _ROUNDING)
    return float(scores[order][rank]) if rank < len(scores) else math.inf


def width_model(errors: ArrayLike, predictors: np.ndarray, people: ArrayLike) -> tuple[np.ndarray, ...]:
    """The logarithm of an error's expected size, less its median, as a line in `predictors` [rows, columns].

    Gives its coefficients with the bias last, its value for each row, and that value from a fit without the
    row's person, by which a conformal score may be divided. The fit is the first step of a gamma regression,
    with a penalty that keeps the line nearly flat for a few people.
    """
    sizes, (_, person, rows) = (
        np.abs(errors),
        np.unique(np.asarray(people), return_inverse=True, return_counts=True),
    )
    mean, spread = predictors.mean(axis=0, dtype=float), predictors.std(axis=0, dtype=float)
    spread[spread < 1e-4] = np.inf
    z = (predictors - mean) / spread
    design = np.stack([np.bincount(person, column) / rows for column in z.T], axis=1)
    relative = np.bincount(person, sizes) / rows
    relative = np.minimum(relative / (relative.mean() or 1), 5) - 1
    inverse = np.linalg.inv(design.T @ design + WIDTH_PENALTY * np.eye(len(mean)))
    slopes, leverage = inverse @ design.T @ relative, np.sum(design @ inverse * design, axis=1)
    without = slopes - design @ inverse * ((relative - design @ slopes) / (1 - leverage))[:, None]
    middle = np.median(z @ slopes)
    kernel = np.r_[slopes / spread, -mean @ (slopes / spread) - middle]
    return kernel, z @ slopes - middle, np.sum(z * without[person], axis=1) - middle
