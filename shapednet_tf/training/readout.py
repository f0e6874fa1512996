"""The `cutout` preset's output, in closed form: Bayesian ridge regression on groups of frozen features.

Each group has its own penalty, chosen by the marginal likelihood of the training people. So twins lean on the
pretrained outputs, silhouettes on the outline, and clothed people on their appearance too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
import pandas as pd
from scipy import linalg, optimize
from sklearn.linear_model import Ridge

from shapednet_tf.config import Network
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.network.model import to_output_units

MOST_PEOPLE_TO_TUNE = 1000  # the likelihood takes the cube of their number
MOST_PHOTOS_TO_FACTORISE = 4000
# A weak log-normal prior on each group's variance, as a share of the references'. It steadies a small cohort.
PRIOR_LOG_VARIANCE, PRIOR_SPREAD = -3.0, 3.0
# A firmer one on the noise's, which a few people cannot tell from the share of thousands of features.
NOISE_LOG_VARIANCE, NOISE_SPREAD = -2.0, 0.7


class Group(NamedTuple):
    """Some `columns` of the features, and optionally a `projection` [columns, outputs] of them."""

    columns: slice
    projection: np.ndarray | None = None
    standardise: bool = True  # each feature by itself; otherwise they keep their relative sizes


def fit_cutout_output(
    model: keras.Model,
    network: Network,
    detail: np.ndarray,
    references: pd.Series,
    people: pd.Series,
    readouts: np.ndarray | None,
) -> None:
    """Fit the model's output on its `detail`.

    What it gave at the start is one group, and `readouts` another.
    """
    fat, outline = model.get_layer("fat"), slice(0, detail.shape[1] - APPEARANCE_FEATURES)
    groups = [Group(outline, standardise=False), Group(slice(outline.stop, None))]
    groups += [Group(slice(None), start)] if (start := fat.get_weights()[0]).any() else []
    groups += [] if readouts is None else [Group(outline, readouts)]
    targets = to_output_units(references.to_numpy(float), network)
    kernel, bias = fit_readout(detail, targets, people.to_numpy(str), groups)
    fat.set_weights([kernel[:, None], np.array([bias])])


def fit_readout(
    features: np.ndarray, references: np.ndarray, people: np.ndarray, groups: Sequence[Group]
) -> tuple[np.ndarray, float]:
    """The kernel [features] and the bias. A person's photos share one vote."""
    _, first, person, photos = np.unique(people, return_index=True, return_inverse=True, return_counts=True)
    blocks, scales = zip(*(_scaled(features, group) for group in groups), strict=True)
    deviation = references.std() or 1.0
    targets = (references - references.mean()) / deviation

    tuned = first[np.linspace(0, len(first) - 1, min(len(first), MOST_PEOPLE_TO_TUNE)).astype(int)]
    *variances, noise = _variances([block[tuned] @ block[tuned].T for block in blocks], targets[tuned])
    gains = np.sqrt(variances, dtype="float32")
    design = np.hstack([gain * block for gain, block in zip(gains, blocks, strict=True)])
    ridge = Ridge(
        noise, copy_X=False, solver="cholesky" if len(design) <= MOST_PHOTOS_TO_FACTORISE else "lsqr"
    )
    ridge.fit(design, targets, sample_weight=1 / photos[person])

    kernel = np.zeros(features.shape[1])
    weights = np.split(ridge.coef_, np.cumsum([block.shape[1] for block in blocks])[:-1])
    for group, weight, gain, scale in zip(groups, weights, gains, scales, strict=True):
        weight = deviation * gain * weight / scale
        kernel[group.columns] += weight if group.projection is None else group.projection @ weight
    return kernel, float(
        np.average(references - features @ kernel.astype("float32"), weights=1 / photos[person])
    )


def _scaled(features: np.ndarray, group: Group) -> tuple[np.ndarray, np.ndarray]:
    """A group's values, centred and with a total variance of 1, and what each was divided by."""
    values = (
        features[:, group.columns]
        if group.projection is None
        else features[:, group.columns] @ group.projection
    )
    spread = values.std(axis=0)
    scale = spread + 0.05 * np.median(spread) + 1e-9 if group.standardise else np.ones_like(spread)
    scale *= np.linalg.norm(spread / scale) + 1e-9
    return (values - values.mean(axis=0)) / scale, scale


def _variances(grams: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
    """The most probable variance of each group's share of the targets, and last that of the noise."""
    parts = np.stack([*grams, np.eye(len(targets))], dtype=float)

    centre = np.array([PRIOR_LOG_VARIANCE] * len(grams) + [NOISE_LOG_VARIANCE])
    spread = np.array([PRIOR_SPREAD] * len(grams) + [NOISE_SPREAD])

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        # The constant stands for the bias.
        factor = linalg.cho_factor(np.tensordot(np.exp(logs), parts, 1) + 1, lower=True)
        inverse = linalg.cho_solve(factor, np.eye(len(targets)))
        pull, unusual = inverse @ targets, (logs - centre) / spread
        slopes = np.exp(logs) * np.tensordot(parts, inverse - np.outer(pull, pull), 2) / 2
        value = (targets @ pull + unusual @ unusual) / 2 + np.log(np.diag(factor[0])).sum()
        return value, slopes + unusual / spread

    found = optimize.minimize(cost, centre, jac=True, bounds=[(-9, 3)] * len(parts), options={"ftol": 1e-6})
    return np.exp(found.x)
