"""Steps 2 and 3, fitted on subjects whom neither the network nor the regressions were trained on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import softmax
from scipy.stats import chi2

from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.estimator.blend import Blend, Members, evidence_row
from shapednet_tf.estimator.estimator import Estimator
from shapednet_tf.estimator.evidence import Evidence, by_exam, evidence_columns
from shapednet_tf.estimator.sites import offsets_of
from shapednet_tf.estimator.starts import ready_weights
from shapednet_tf.stats.accuracy import beats_guessing
from shapednet_tf.stats.conformal import half_width, width_model

CANDIDATES = 2000
# The Dirichlet prior of a blend. Small values let a few people rule a member out.
OF_MEASURES, OF_PHOTOS, OF_BOTH, OF_SUM = 0.3, 0.5, 1.0, 0.5
OF_READY = 0.75  # the prior's share for the very weights that `ready` has
FEWEST_PEOPLE = 5
MOST_PEOPLE = 2000  # They set an interval's coverage to within a point or so. More would only take time.
FEWEST_REPEATED, MOST_REPEAT_SHARE = 10, 0.9
NOISE_DOUBT = 0.2
LEAST_NOISE_SHARE = 0.02  # for the measures' own noise, such as a weight's from day to day
WIDTH_STEP = 0.1  # The limits of a width come from two people, so they are stored no more exactly than this.


class Takes(NamedTuple):
    """Exams cut down to one photo from each of some views. An exam with repeats gives several."""

    row: int  # e
    views: tuple[int, ...]
    members: Members
    rows: pd.DataFrame  # the cohort's, with the target as `reference`

    @property
    def enough(self) -> bool:
        return self.rows["subject_id"].nunique() >= FEWEST_PEOPLE


def fit_blend(
    estimator: Estimator,
    target: str,
    held_out: pd.DataFrame,
    level: float,
    ready: Estimator | None = None,
    site_offsets: Mapping[str, float] | None = None,
) -> Blend:
    """`held_out` has a row for each photo, with its evidence. `ready`'s weights are expected to hold.

    The weights are fitted without the `site_offsets`. The intervals have to hold those too.
    """
    blend, every = blank_blend(len(estimator.facings)), list(takes_of(estimator, target, held_out))
    for takes in every:
        candidates = _candidates(takes.views, bool(takes.row % 2), len(estimator.facings))
        if (
            usual := ready_weights(ready, target, estimator.facings, takes.views)
        ) is not None and takes.row % 2:
            candidates[: round(OF_READY * CANDIDATES)] = usual
        blend.weights[takes.row] = candidates.mean(axis=0)
        if takes.enough:
            blend.weights[takes.row], estimates = _posterior_mean(candidates, takes, site_offsets or {})
            fit_interval(blend, takes, estimates, level)
    for takes in every:
        # Views that nobody had together are at least as good as the worst of them.
        if len(takes.views) > 1 and math.isinf(blend.half_width[takes.row]):
            singles = [evidence_row([view], bool(takes.row % 2)) for view in takes.views]
            worst = max(singles, key=blend.half_width.__getitem__)
            for name in {part.name for part in fields(Blend)} - {"weights", "offset"}:
                getattr(blend, name)[takes.row] = getattr(blend, name)[worst]
    return blend


def enough_people(held_out: pd.DataFrame) -> pd.DataFrame:
    """The rows of at most `MOST_PEOPLE`, taken evenly through the table."""
    person, people = held_out["subject_id"].factorize()
    return held_out[np.isin(person, np.linspace(0, len(people) - 1, min(len(people), MOST_PEOPLE)).round())]


def blank_blend(facings: int) -> Blend:
    def zeros(*shape: int) -> np.ndarray:
        return np.zeros((2 << facings, *shape), "float32")

    return Blend(
        weights=zeros(1 + 2 * facings),
        offset=zeros(),
        half_width=zeros() + math.inf,
        width_kernel=zeros(4),
        width_limits=zeros(2),
        repeat_share=zeros(),
        noise_share=zeros() + 1,
        like_guessing=zeros(),
    )


def takes_of(estimator: Estimator, target: str, photos: pd.DataFrame) -> Iterator[Takes]:
    """For each kind of evidence. The measures alone are never served, but the report compares with them."""
    facings, regressions = len(estimator.facings), estimator.regressions[target]
    inputs = [name for name in regressions.inputs if name not in regressions.optional]
    columns = evidence_columns(estimator.targets, estimator.facings)
    facing = photos[[f"facing {name}" for name in estimator.facings]].to_numpy().argmax(axis=1)
    photos = photos.assign(reference=photos[target], facing=facing).dropna(subset="reference")
    photos = photos.assign(take=photos.groupby(["exam", "facing"]).cumcount())
    subsets = (views for count in range(facings + 1) for views in combinations(range(facings), count))
    for views in subsets:
        chosen = photos[photos["facing"].isin(views)] if views else photos.drop_duplicates("exam")
        chosen = chosen[chosen.groupby(["exam", "take"])["take"].transform("size") >= len(views)]
        for with_measures in [False] * bool(views) + [True] * bool(inputs):
            some = chosen.dropna(subset=inputs) if with_measures else chosen
            number = some.groupby(["exam", "take"], sort=False).ngroup().to_numpy()
            evidence = Evidence.unpacked(by_exam(some[columns].to_numpy("float32"), number), facings)
            rows = some.drop_duplicates(["exam", "take"])
            given = input_values(rows if with_measures else rows[[]], estimator.inputs)
            members = Members(*map(np.asarray, estimator.members(target, evidence, given)))
            yield Takes(evidence_row(views, with_measures), views, members, rows)


def _candidates(views: Sequence[int], with_measures: bool, facings: int) -> np.ndarray:
    """Weights [candidates, members] drawn from the prior. Each row adds up to 1."""
    measures, *others = np.eye(1 + 2 * facings)
    corners = [(others[view], OF_PHOTOS if with_measures else 2.0) for view in views]
    if with_measures:
        both = [others[facings + view] for view in views]
        corners += [(measures, OF_MEASURES * max(len(views), 1)), *((member, OF_BOTH) for member in both)]
        if len(views) > 1:  # What each view adds to the measures, were the views' errors independent.
            corners.append((measures + sum(member - measures for member in both), OF_SUM * len(views)))
    members, concentrations = zip(*corners, strict=True)
    shares = np.random.default_rng(0).dirichlet(np.divide(concentrations, max(len(views), 1)), CANDIDATES)
    return shares @ np.array(members)


def _posterior_mean(
    candidates: np.ndarray, takes: Takes, site_offsets: Mapping[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, for Laplace errors of unknown size; and each take's estimate by the other people's."""
    values, (person, people) = takes.members.values, takes.rows["subject_id"].factorize()
    references = (takes.rows["reference"] - offsets_of(takes.rows, site_offsets)).to_numpy()
    sizes = np.abs(values @ candidates.T - references[:, None])
    each = (
        csr_array((1 / np.bincount(person)[person], (person, np.arange(len(person))))) @ sizes
    )  # [people, candidates]
    total = each.sum(axis=0) + 1e-9
    weights = softmax(-len(people) * np.log(total)) @ candidates
    without = softmax(-(len(people) - 1) * np.log(np.maximum(total - each, 1e-9)), axis=1) @ candidates
    return weights, np.maximum(np.sum(values * without[person], axis=1), 0)


def fit_interval(blend: Blend, takes: Takes, estimates: np.ndarray, level: float) -> None:
    """Fill one row of `blend`, from `estimates` that were made without each take's own person."""
    rows, row = takes.rows, takes.row
    errors, people = estimates - rows["reference"].to_numpy(), rows["subject_id"]
    kernel, exponents, left_out = width_model(errors, np.c_[takes.members.build, estimates], people)
    blend.width_kernel[row] = kernel
    blend.width_limits[row] = WIDTH_STEP * np.round(np.array([exponents.min(), exponents.max()]) / WIDTH_STEP)
    blend.half_width[row] = half_width(errors / np.exp(left_out), people, level)
    blend.like_guessing[row] = not beats_guessing(rows["reference"], estimates, rows.get("sex"))

    repeats = rows.assign(estimate=estimates).groupby(["subject_id", "exam", "view"])["estimate"].var()
    within = repeats.groupby("subject_id").mean().dropna()
    variance = np.mean(errors**2) or 1
    if len(within) >= FEWEST_REPEATED:
        blend.repeat_share[row] = min(within.mean() / variance, MOST_REPEAT_SHARE)
        # A few repeats may be steady by luck, so the noise is at the upper end of what they allow.
        noise = within.mean() * len(within) / chi2.ppf(NOISE_DOUBT, len(within))
    else:
        # All that the photos add to the measures could be noise.
        blend.repeat_share[row] = 0
        noise = np.var(estimates - takes.members.values[:, 0]) if row % 2 else variance
    blend.noise_share[row] = np.clip(noise / variance, LEAST_NOISE_SHARE, 1)
