"""Each site's own level, so that a scanner that reads high is not learned as a kind of body.

    reference = t · b + x · w_v + offset_site

is one more ridge regression, in the target's own unit. The offsets are then measured from the middle site's,
and subtracted from the references that the other regressions learn from. So the model reads as the middle
site does, however far off one site is.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.estimator.fit_regressions import Photos, fits_in_logs
from shapednet_tf.estimator.population import population_prior
from shapednet_tf.estimator.terms import USUAL_TERMS, terms
from shapednet_tf.stats.ridge import Group, fit_ridge

Offsets = dict[str, dict[str, float]]  # by target, and then by site


def site_offsets(
    photos: Photos, facing: np.ndarray, target: str, inputs: tuple[str, ...]
) -> dict[str, float]:
    """Empty unless several sites have the target. `facing` is [photos, facings]."""
    rows = photos.rows.reindex(columns=["site", target, *inputs])
    if rows["site"][known := rows.notna().all(axis=1).to_numpy()].nunique() < 2:
        return {}
    some, facing, rows = photos.where(known), facing[known], rows[known]
    (site, names), references = rows["site"].factorize(), rows[target].to_numpy(float)
    given, shapes = input_values(rows, inputs), some.sources[-1].values(some.features)
    measures = np.asarray(terms(given, inputs, given.mean(axis=0), given.std(axis=0) + 1e-6))
    by_view = np.hstack(
        [facing, *((shapes - shapes[view].mean(axis=0)) * view[:, None] for view in facing.T if view.any())]
    )
    groups = [
        Group(np.eye(len(names), dtype="float32")[site], some.people, standardise=False),
        Group(measures, some.people, standardise=False),
        Group(by_view, some.people),
    ]
    offsets = fit_ridge(groups, references, some.people).kernels[0]

    lower, upper = np.sort(offsets)[[(len(names) - 1) // 2, len(names) // 2]]
    level, in_logs = (lower + upper) / 2, fits_in_logs(target, some.rows)
    # Between two middle sites, the level nearest to the population's is taken.
    if inputs and (prior := population_prior(target, inputs, in_logs)) is not None:
        expected = measures[:, :USUAL_TERMS] @ prior
        level = np.clip(
            np.mean(offsets[site] + (np.exp(expected) if in_logs else expected) - references), lower, upper
        )
    return dict(zip(map(str, names), (offsets - level).tolist(), strict=True))


def levelled(rows: pd.DataFrame, offsets: Offsets) -> pd.DataFrame:
    """With each reference as the middle site would have measured it. One that was positive stays so."""
    return rows.assign(
        **{
            name: (rows[name] - offsets_of(rows, its)).clip(lower=rows[name] / 10)
            for name, its in offsets.items()
        }
    )


def offsets_of(rows: pd.DataFrame, offsets: Mapping[str, float]) -> pd.Series:
    return rows["site"].map(offsets).astype(float).fillna(0) if offsets else pd.Series(0.0, rows.index)
