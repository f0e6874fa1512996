"""Split conformal prediction: an interval for one person, from the errors on other people."""

import math

import numpy as np
from numpy.typing import ArrayLike

# Ten times 0.9 must count as nine, however the floats round.
_ROUNDING = 1e-9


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
