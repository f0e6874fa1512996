"""Step 1, fitted in closed form on the training subjects.

Each regression is a Bayesian ridge on named groups of predictors, and each group has its own penalty. So
twins lean on the pretrained outputs, silhouettes on the outline, and clothed people on their appearance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import boxcox_llf

from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.estimator.population import population_prior
from shapednet_tf.estimator.regressions import Regressions
from shapednet_tf.estimator.starts import Start, Taken, best_start, twins_start
from shapednet_tf.estimator.terms import LINEAR_TERMS, SEX_TERM, USUAL_TERMS, modifiers, terms
from shapednet_tf.network.weights.twins_file import Readout
from shapednet_tf.schema.inputs import GIVEN_INPUTS
from shapednet_tf.schema.measures import measure_of
from shapednet_tf.stats.ridge import Group, People, Prior, fit_ridge

FEWEST_FOR_A_VIEW = 8  # people. With fewer, a view's regression learns from the other views too
LOG_EVIDENCE = 2.0  # in log-likelihood, that a target is nearer normal once its logarithm is taken
# As shares of what a linear fit on the measures leaves. Each group has less to explain than for the photo
# alone.
BEYOND_MEASURES = Prior(group=(-5.0, 3.0), noise=(-0.5, 1.0))
# Where the cohort bears `ready` out as it is, less still is left, so it takes more people to move it.
BEYOND_READY = Prior(group=(-8.0, 2.0), noise=(-1.0, 0.7))


class Source(NamedTuple):
    """A group of predictors: some columns of the features, or a projection [columns, n] of them."""

    columns: slice
    projection: np.ndarray | None = None
    standardised: bool = True

    def values(self, features: np.ndarray) -> np.ndarray:
        chosen = features[:, self.columns]
        return chosen if self.projection is None else chosen @ self.projection

    def kernel(self, coefficients: np.ndarray, features: int) -> np.ndarray:
        """The group's coefficients as those of all the features."""
        kernel = np.zeros(features)
        kernel[self.columns] = coefficients if self.projection is None else self.projection @ coefficients
        return kernel


@dataclass
class Photos:
    """Some training photos. What is costly to work out is kept, so that targets share it."""

    features: np.ndarray
    rows: pd.DataFrame  # the cohort's
    named: Mapping[str, slice]  # the encoder's groups of features
    pretrained: Readout | None  # outputs that were trained with the first of those groups
    earlier: Mapping[str, np.ndarray] = field(default_factory=dict)  # an earlier run's w, [features, n]
    _parts: dict[bytes, "Photos"] = field(default_factory=dict)
    _groups: dict[tuple[str, ...] | None, list[Group]] = field(default_factory=dict)

    @cached_property
    def people(self) -> People:
        return People(self.rows["subject_id"].to_numpy(str))

    @cached_property
    def sources(self) -> list[Source]:
        # A convolutional map's channels keep their relative sizes.
        backbone, *others = self.named.values()
        outputs = [Source(backbone, self.pretrained.kernel[backbone])] if self.pretrained else []
        return [Source(backbone, standardised=False), *map(Source, others), *outputs]

    def output_named(self, *names: str) -> list[Source]:
        """The first of these pretrained outputs that there is."""
        if not self.pretrained:
            return []
        places = [self.pretrained.names.index(name) for name in names if name in self.pretrained.names]
        backbone = self.sources[0].columns
        return [Source(backbone, self.pretrained.kernel[backbone, [place]]) for place in places[:1]]

    def earlier_estimates(self, name: str) -> list[Source]:
        return [Source(slice(len(self.earlier[name])), self.earlier[name])] if name in self.earlier else []

    def where(self, chosen: np.ndarray) -> "Photos":
        if chosen.all():
            return self
        if (key := chosen.tobytes()) not in self._parts:
            self._parts[key] = Photos(
                self.features[chosen], self.rows[chosen], self.named, self.pretrained, self.earlier
            )
        return self._parts[key]

    def seen_from(self, view: np.ndarray, known: np.ndarray) -> "Photos":
        enough = self.rows["subject_id"][view & known].nunique() >= FEWEST_FOR_A_VIEW
        return self.where(view & known if enough else known)

    def groups(self, own: Sequence[Source], measures: "Measures | None" = None) -> list[Group]:
        """Those of `sources`, then of `own`; each less what the `measures` imply of it."""

        def group(source: Source) -> Group:
            values = source.values(self.features)
            return Group(
                measures.unexplained(values) if measures else values, self.people, source.standardised
            )

        if (key := measures.names if measures else None) not in self._groups:
            self._groups[key] = list(map(group, self.sources))
        return [*self._groups[key], *map(group, own)]

    def kernel(self, sources: Sequence[Source], coefficients: Sequence[np.ndarray]) -> np.ndarray:
        count = self.features.shape[1]
        return np.sum([s.kernel(c, count) for s, c in zip(sources, coefficients, strict=True)], axis=0)


class Measures:
    """The terms t of some rows."""

    def __init__(self, rows: pd.DataFrame, regressions: Regressions) -> None:
        self.names, given = regressions.inputs, input_values(rows, regressions.inputs)
        self.terms = np.asarray(terms(given, self.names, regressions.input_centre, regressions.input_spread))
        self.modifiers = np.asarray(modifiers(given, self.names))
        self.linear = [0, *LINEAR_TERMS, *range(USUAL_TERMS, self.terms.shape[1])]
        self._solver = np.zeros(self.terms.shape[::-1], "float32")
        self._solver[self.linear] = np.linalg.pinv(self.terms[:, self.linear], rcond=1e-4)

    def implied(self, values: np.ndarray) -> np.ndarray:
        """The coefficients [terms, ...] of `values` [rows, ...] on the linear terms."""
        return self._solver @ values

    def unexplained(self, values: np.ndarray) -> np.ndarray:
        return values - self.terms @ self.implied(values)


def fits_in_logs(name: str, rows: pd.DataFrame) -> bool:
    """Lengths and masses do, and a skewed target such as BMI, whose errors grow with it. Fat does not."""
    values = rows.drop_duplicates(["subject_id", name])[name].dropna()
    if values.min() <= 0 or values.nunique() <= 2:
        return False
    return measure_of(name).unit in ("cm", "kg") or bool(
        boxcox_llf(0, values) - boxcox_llf(1, values) > LOG_EVIDENCE
    )


def fit_regressions(
    name: str,
    inputs: tuple[str, ...],
    photos: Photos,
    facing: np.ndarray,
    is_network_output: bool,
    starts: Sequence[Start | None],
) -> Regressions:
    """One target's. `facing` is [photos, facings], true where a photo is from that view.

    `starts` has what `ready` knows of this target, for each facing.
    """
    in_logs, given = fits_in_logs(name, photos.rows), input_values(photos.rows, inputs)
    prior = population_prior(name, inputs, in_logs) if inputs else None
    values = pd.DataFrame(given).where(given >= 0)
    known = photos.rows[name].notna().to_numpy()

    def scaled(some: Photos) -> np.ndarray:
        references = some.rows[name].to_numpy(float)
        return np.log(references) if in_logs else references

    def alone(some: Photos) -> np.ndarray:
        return fit_photo(some, scaled(some), name)

    nothing = np.zeros(0, "float32")
    found = Regressions(
        inputs,
        input_centre=values.mean().to_numpy("float32"),
        input_spread=values.std().to_numpy("float32") + np.float32(1e-6),
        in_logs=in_logs,
        from_population=prior is not None,
        is_network_output=is_network_output,
        measures_kernel=nothing,
        photo_kernel=nothing
        if is_network_output
        else np.stack([alone(photos.seen_from(view, known)) for view in facing.T], dtype="float32")[
            ..., None
        ],
        joint_kernel=nothing,
    )
    if not inputs:
        return found
    complete = known & (given >= 0).all(axis=1)
    joint, measures_prior, variances = [], prior, BEYOND_MEASURES
    for view, ready in zip(facing.T, starts, strict=True):
        some = photos.seen_from(view, complete)
        measures = Measures(some.rows, found)
        start = _start(some, measures, scaled(some), prior, name, in_logs, ready)
        joint.append(_fit_joint(some, measures, scaled(some), prior, name, start))
        if start and start.measures is not None:
            measures_prior, variances = start.measures, BEYOND_READY._replace(noise=BEYOND_MEASURES.noise)
    everyone = photos.where(complete)
    measures_kernel, _ = _fit_measures(
        Measures(everyone.rows, found), everyone.people, scaled(everyone), measures_prior, variances
    )
    return replace(
        found,
        measures_kernel=measures_kernel.astype("float32")[:, None],
        joint_kernel=np.stack(joint, dtype="float32"),
    )


def fit_photo(photos: Photos, values: np.ndarray, name: str) -> np.ndarray:
    """w and c, [features + 1]. A pretrained or earlier output of the same `name` is a group of its own."""
    own = photos.output_named(name) + photos.earlier_estimates(name)
    fit = fit_ridge(photos.groups(own), values, photos.people)
    return np.r_[photos.kernel([*photos.sources, *own], fit.kernels), fit.bias]


def _fit_measures(
    measures: Measures,
    people: People,
    values: np.ndarray,
    prior: np.ndarray | None,
    variances: Prior,
    beside: Sequence[Group] = (),
    expected: np.ndarray | float = 0,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """b, [terms]; and the coefficients of the groups `beside` the terms, which add to what is `expected`.

    The fit is of what the population's regression misses. The cohort may then correct that regression's
    level, its gap between the sexes, its slope and its shape, each as far as its own evidence goes.
    """
    every = np.eye(measures.terms.shape[1])
    start = 0 * every[0] if prior is None else np.pad(prior, (0, len(every) - USUAL_TERMS))
    missed = values - measures.terms @ start
    freedom = people.count - np.linalg.matrix_rank(measures.terms[:, measures.linear], rtol=1e-4)
    left = measures.unexplained(missed).std() * np.sqrt(people.count / max(freedom, 1))

    corrections = [every[:, measures.linear[1:]], every[:, 1:]]
    corrections += [] if prior is None else [every[:, [SEX_TERM]], start[:, None]]
    groups = [Group(measures.terms @ each, people, standardise=False) for each in corrections]
    missed = missed - expected
    variances = variances._replace(deviation=max(left, 0.05 * missed.std()))
    fit = fit_ridge([*groups, *beside], missed, people, variances)
    return start + fit.bias * every[0] + sum(map(np.matmul, corrections, fit.kernels)), fit.kernels[
        len(groups) :
    ]


def _fit_joint(
    photos: Photos,
    measures: Measures,
    values: np.ndarray,
    prior: np.ndarray | None,
    name: str,
    start: Taken | None,
) -> np.ndarray:
    """W, [features + terms, 3]. The photo's groups are taken less what the measures imply of them.

    Only the last group, the pretrained outputs where there are any, is crossed with sex and BMI.
    """
    own = photos.output_named(name + GIVEN_INPUTS, name) + photos.earlier_estimates(name)
    crossed = photos.sources[-1]
    shapes = measures.unexplained(crossed.values(photos.features))
    products = np.hstack([shapes * measures.modifiers[:, [place]] for place in (1, 2)])
    of_terms, (*of_sources, of_products) = _fit_measures(
        measures,
        photos.people,
        values,
        prior,
        BEYOND_READY if start and start.measures is not None else BEYOND_MEASURES,
        beside=[*photos.groups(own, measures), Group(products, photos.people)],
        expected=start.added if start else 0,
    )
    of_features = np.stack(
        [
            photos.kernel([*photos.sources, *own], of_sources),
            *(photos.kernel([crossed], [half]) for half in np.split(of_products, 2)),
        ],
        axis=1,
    )
    kernel = np.vstack([of_features, -measures.implied(photos.features @ of_features.astype("float32"))])
    kernel[len(of_features) :, 0] += of_terms
    return kernel + start.kernel if start else kernel


def _start(
    photos: Photos,
    measures: Measures,
    values: np.ndarray,
    prior: np.ndarray | None,
    name: str,
    in_logs: bool,
    ready: Start | None,
) -> Taken | None:
    """The starts were fitted beside sex, height and weight, and hold only beside those."""
    if not (photos.pretrained and {"sex", "height_cm", "weight_kg"} <= set(measures.names)):
        return None
    of_twins = twins_start(photos.pretrained, name, photos.features.shape[1])
    starts, people = [start for start in (ready, of_twins) if start], photos.people.count
    return best_start(
        starts, photos.features, measures.terms, measures.modifiers, values, prior, in_logs, people
    )
