"""The linear outputs on a network's features, fitted in closed form."""

from collections.abc import Sequence
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import boxcox_llf

from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.config import Network
from shapednet_tf.inference.estimators import USUAL_LOG_BMI, Estimators, features_of, interactions
from shapednet_tf.inference.inputs import LINEAR_TERMS, USUAL_TERMS
from shapednet_tf.inference.model import RawOutputs
from shapednet_tf.inference.signs import ASPECT_OF_VIEW
from shapednet_tf.network.model import to_output_units
from shapednet_tf.network.weights.twins_file import Readout
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.schema.inputs import GIVEN_INPUTS, SEX_CODES
from shapednet_tf.schema.measures import measure_of
from shapednet_tf.stats.ridge import Fit, Group, People, Prior, fit_ridge
from shapednet_tf.training.features import Photos, Source
from shapednet_tf.training.population import population_prior

FEWEST_TO_FIT = 4
LOG_EVIDENCE = 2.0  # in log-likelihood, that a target is nearer normal once its logarithm is taken
# As shares of what a linear fit on the inputs leaves. Each group has less to explain than for the photo
# alone.
BEYOND_INPUTS = Prior(group=(-5.0, 3.0), noise=(-0.5, 1.0))
# The log odds against the photo's adding anything. With less, chance would often pass for a gain, and cost.
PHOTO_DOUBT = 3.0
TRUST = 0.85  # the share of a pretrained output that is expected to carry over


def is_skewed(values: pd.Series) -> bool:
    """As BMI is, whose errors grow with it. Body fat is not."""
    skewed = values.min() > 0 and values.nunique() > 2
    return skewed and bool(boxcox_llf(0, values) - boxcox_llf(1, values) > LOG_EVIDENCE)


def fit_cutout_output(
    model: keras.Model,
    network: Network,
    raw: RawOutputs,
    references: pd.Series,
    people: pd.Series,
    readout: Readout | None,
) -> None:
    """Fit the model's own output. What it gave at the start is one more group."""
    fat, photos = (
        model.get_layer("fat"),
        Photos(np.asarray(features_of(raw)), People(people.to_numpy(str)), network, readout),
    )
    own: list[Source] = [(slice(0, len(start)), start)] if (start := fat.get_weights()[0]).any() else []
    output = photos.output(to_output_units(references.to_numpy(float), network), own)
    fat.set_weights([output[:-2, None], output[-1:]])


def fit_estimators(
    raw: RawOutputs,
    rows: pd.DataFrame,
    targets: tuple[str, ...],
    inputs: tuple[str, ...],
    network: Network,
    readout: Readout | None,
    has_output: bool = True,
) -> Estimators:
    """`raw` is what the network read in the training `rows`.

    If it `has_output`, that is the main target's.
    """
    values = pd.DataFrame(input_values(rows, inputs)).where(lambda given: given >= 0)
    in_logs = [
        bool(rows[name].min() > 0)
        and (
            measure_of(name).unit in ("cm", "kg")
            or is_skewed(rows.drop_duplicates(["subject_id", name])[name].dropna())
        )
        for name in targets
    ]
    plain = Estimators(
        targets,
        inputs,
        tuple(
            name
            for name, log in zip(targets, in_logs, strict=True)
            if population_prior(name, inputs, log) is not None
        ),
        np.array(in_logs),
        values.mean().to_numpy("float32"),
        values.std().to_numpy("float32") + np.float32(1e-6),
    )
    scaled = pd.DataFrame(
        {name: np.log(rows[name]) if log else rows[name] for name, log in zip(targets, in_logs, strict=True)}
    )
    # Where the model can tell which way a person faces, each way has its own outputs.
    facing = ASPECT_OF_VIEW.argmax(axis=1)[rows["view"].map(VIEWS.index).to_numpy(int)] * bool(
        raw.view.shape[1]
    )
    usable = scaled.notna().all(axis=1) & values.notna().all(axis=1).to_numpy()
    facing *= (rows["subject_id"].where(usable).groupby(facing).nunique() >= 2 * FEWEST_TO_FIT).all()
    aspects, features = np.unique(facing), np.asarray(features_of(raw))
    parts = [
        _Outputs(
            plain,
            rows[its],
            scaled[its],
            Photos(features[its], People(rows["subject_id"][its].to_numpy(str)), network, readout),
        )
        for its in (facing == aspect for aspect in aspects)
    ]
    fitted = replace(
        plain, aspects=aspects, photo_kernel=_stacked([part.from_photo(has_output) for part in parts])
    )
    if not inputs:
        return fitted
    everyone = (
        parts[0]
        if len(parts) == 1
        else _Outputs(
            plain,
            rows,
            scaled,
            replace(parts[0].photos, features=features, people=People(rows["subject_id"].to_numpy(str))),
        )
    )
    alone = everyone.from_inputs()
    summaries, joint = zip(*(part.from_both(alone) for part in parts), strict=True)
    return replace(
        fitted,
        summary_kernel=_stacked(summaries),
        joint_kernel=_stacked(joint),
        inputs_kernel=alone.astype("float32"),
    )


def _stacked(kernels: Sequence[np.ndarray]) -> np.ndarray:
    return np.stack(kernels).astype("float32")


class _Outputs:
    """The fits on some training rows. `scaled` has their targets, each on the scale that it is fitted on."""

    def __init__(self, plain: Estimators, rows: pd.DataFrame, scaled: pd.DataFrame, photos: Photos) -> None:
        self.plain, self.rows, self.scaled, self.photos = plain, rows, scaled, photos
        self.ids, self.given = rows["subject_id"].to_numpy(str), input_values(rows, plain.inputs)
        self.complete, self.terms = (
            np.asarray(plain.complete(self.given)),
            np.asarray(plain.terms(self.given)),
        )
        self.linear = [0, *LINEAR_TERMS, *range(USUAL_TERMS, self.terms.shape[1])]
        self._without_photo: dict[str, Fit] = {}

    def from_photo(self, has_output: bool) -> np.ndarray:
        known = self.rows.reindex(columns=["sex", "bmi"])
        wanted = [
            *self.scaled.items(),
            ("female", known["sex"].astype(object).map(SEX_CODES)),
            ("bmi", np.log(known["bmi"])),
        ]
        kernel = np.zeros((self.photos.features.shape[1] + 1, len(wanted)))
        kernel[-1, -2:] = 0.5, USUAL_LOG_BMI
        for place, (name, values) in list(enumerate(wanted))[has_output:]:
            if (has := values.notna().to_numpy()).sum() >= FEWEST_TO_FIT:
                photos = self.photos.where(has, self.ids)
                kernel[:, place] = photos.output(values[has].to_numpy(float), photos.own(name))
        return kernel

    def from_inputs(self) -> np.ndarray:
        """[terms, targets]"""
        return np.stack([self._fit(name, [])[1] for name in self.scaled], axis=1)

    def from_both(self, alone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kernels of the summaries and of the targets. Each target's leans on `alone` as is likely."""
        photos = replace(self.photos, given=self.terms[:, self.linear]).where(self.complete, self.ids)
        (columns, projection), count = photos.sources[-1], photos.features.shape[1]
        values = photos.values(photos.sources[-1])
        summary = np.zeros((count + self.terms.shape[1], values.shape[1]), "float32")
        summary[columns] = 1 if projection is None else projection
        summary[np.add(count, self.linear)] = -photos.implied(values)
        summaries = self.photos.features @ summary[:count] + self.terms @ summary[count:]
        crossed = np.asarray(interactions(summaries, self.given, self.plain.inputs))

        kernels = []
        for place, name in enumerate(self.scaled):
            has = self._known(name)
            its = photos.where(has[self.complete], self.ids[self.complete])
            own, start = its.own(name + GIVEN_INPUTS, name), self._pretrained(name, its)
            groups = [*its.groups, *map(its.group, own), Group(crossed[has], its.people)]
            fit, of_terms = self._fit(
                name, groups, its.features @ start[:count] + self.terms[has] @ start[count:]
            )
            of_features = its.kernel([*its.sources, *own], fit.kernels[:-1])
            of_terms[self.linear] -= its.implied(its.features @ of_features)
            without = self._without_photo.get(name) or self._fit(name, [])[0]
            share = expit(fit.log_evidence - without.log_evidence - PHOTO_DOUBT)
            kernel = share * np.r_[np.r_[of_features, of_terms] + start, fit.kernels[-1]]
            kernel[count : count + len(alone)] += (1 - share) * alone[:, place]
            kernels.append(kernel)
        return summary, np.stack(kernels, axis=1)

    def _pretrained(self, name: str, photos: Photos) -> np.ndarray:
        """[features + terms]: what a photo adds to the inputs among twins, if this cohort bears it out."""
        count, has, readout = photos.features.shape[1], self._known(name), photos.readout
        start = np.zeros(count + self.terms.shape[1])
        if not (
            readout
            and {"sex", "height_cm", "weight_kg"} <= set(self.plain.inputs)
            and (own := photos.own(name + GIVEN_INPUTS))
        ):
            return start
        values, targets = photos.values(own[0])[:, 0], self.scaled[name][has].to_numpy()
        # The pretrained output is a logarithm.
        scale = 1 if self.plain.in_logs[self.plain.targets.index(name)] else targets.mean()
        if np.linalg.lstsq(np.c_[scale * values, self.terms[has][:, self.linear]], targets)[0][0] > TRUST / 2:
            start[:count] = photos.kernel(own, [np.ones(1)])
            start[count : count + USUAL_TERMS] = -readout.implied[:, readout.names.index(name + GIVEN_INPUTS)]
            start[count] -= (photos.features @ start[:count] + self.terms[has] @ start[count:]).mean()
        return TRUST * scale * start

    def _known(self, name: str) -> np.ndarray:
        return self.complete & self.scaled[name].notna().to_numpy()

    def _fit(
        self, name: str, of_photo: Sequence[Group], expected: np.ndarray | float = 0
    ) -> tuple[Fit, np.ndarray]:
        """The fit, with the kernels of the groups `of_photo`; and that of the terms, with the bias.

        It is of what the population's regression misses. The cohort may then correct that regression's level,
        its gap between the sexes, its slope and its shape, each as far as its own evidence goes.
        """
        has, count = self._known(name), self.terms.shape[1]
        terms, people, every = self.terms[has], People(self.ids[has]), np.eye(count)
        found = population_prior(
            name, self.plain.inputs, bool(self.plain.in_logs[self.plain.targets.index(name)])
        )
        prior = np.zeros(count) if found is None else np.pad(found, (0, count - USUAL_TERMS))
        missed, linear = self.scaled[name][has].to_numpy() - terms @ prior, terms[:, self.linear]
        coefficients, _, rank, _ = np.linalg.lstsq(linear, missed, rcond=1e-4)
        left = np.std(missed - linear @ coefficients) * np.sqrt(people.count / max(people.count - rank, 1))

        missed = missed - expected
        projections = [every[:, self.linear[1:]], every[:, 1:]]
        projections += [] if found is None else [every[:, LINEAR_TERMS[-1:]], prior[:, None]]
        groups = [Group(terms @ projection, people, standardise=False) for projection in projections]
        fit = fit_ridge(
            [*groups, *of_photo],
            missed,
            people,
            BEYOND_INPUTS._replace(deviation=max(left, 0.05 * missed.std())),
        )
        kernel = prior + fit.bias * every[0] + sum(map(np.matmul, projections, fit.kernels))
        if not of_photo:
            self._without_photo[name] = fit
        return replace(fit, kernels=fit.kernels[len(groups) :]), kernel
