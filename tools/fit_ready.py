"""Fit the coefficients of `ready`: python tools/fit_ready.py DATA_FOLDER WORK_FOLDER

No network learns here. Each step is a regression, on BodyM's train.csv, twins or NHANES:

1. A circumference's logarithm is what sex, height and weight give in BodyM, plus a move read from each view.
2. A DXA measure is what the measures give in NHANES, plus a multiple of the moves of waist and hip. NHANES
   has no photos, so its people's moves are their real ones with BodyM's real errors.
3. The views are blended, and intervals are set, on estimates that were made without the person.
4. The noise from one exam to the next is that between two stances of further twins.
"""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cyclopts
import numpy as np
import pandas as pd
from fit_priors import adults
from pretraining_pictures import made_up_people
from stances import in_stances, shipped_encoder

from shapednet_tf.checks.limits import Limits
from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.encoders.encoder import Reading, joined
from shapednet_tf.estimator.blend import Blend, evidence_row
from shapednet_tf.estimator.evidence import evidence_columns
from shapednet_tf.estimator.fit_blend import LEAST_NOISE_SHARE, fit_blend
from shapednet_tf.estimator.population import population_prior
from shapednet_tf.estimator.terms import LINEAR_TERMS, SEX_TERM, terms
from shapednet_tf.evaluation.results import evidence_table
from shapednet_tf.evaluation.training_subjects import DIGEST_DIGITS, READY_WEIGHTS
from shapednet_tf.images.canvas import map_canvases
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.network.weights.twins_file import OUTLINE_WEIGHTS, twins_readout
from shapednet_tf.presets import PRESETS
from shapednet_tf.progress import track
from shapednet_tf.schema.bmi import with_bmi
from shapednet_tf.schema.columns import BOX
from shapednet_tf.schema.inputs import ESTIMATORS, USUAL_INPUTS
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.schema.records import normal_reach
from shapednet_tf.training.estimation import Estimation
from shapednet_tf.training.shipped import READY_TARGETS, READY_VIEWS, save_ready

CIRCUMFERENCES, CHAINED = ("waist_cm", "hip_cm", "chest_cm"), ("waist_cm", "hip_cm")
SIZES = ("sex", "height_cm", "weight_kg")  # BodyM has no ages
READOUT, SETTINGS = twins_readout(OUTLINE_WEIGHTS), PRESETS["cutout"].settings.changed({"views": READY_VIEWS})
OUTLINE = slice(len(READOUT.kernel))
# Each twin's weight beside a real person's, that of the pretrained outputs beside the features, and the
# ridge's penalty. They were chosen by leaving out one person of train.csv at a time.
TWIN_WEIGHT, OUTPUT_WEIGHT, PENALTY = 0.7, 0.6, 0.3
# Photos taken with less control than train.csv's have errors about this much larger.
LESS_CONTROL = 1.5
USUAL_AGE = 38
# Ages, heights and weights that BodyM and NHANES both have enough of.
INPUT_LIMITS = np.array([[0, 18, 140, 35], [1, 85, 205, 170]], "float32")


def terms_of(people: pd.DataFrame, names: tuple[str, ...] = SIZES) -> np.ndarray:
    return np.asarray(terms(input_values(people, names), names, np.zeros(4), np.ones(4)), float)


def least_squares(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(design, values, rcond=1e-6)[0]


class Moves(NamedTuple):
    """For one view, how far the outline moves each circumference's logarithm."""

    kernel: np.ndarray  # [outline's features + terms, CIRCUMFERENCES]
    left_out: np.ndarray  # [people, CIRCUMFERENCES]: each by a fit without that person


def unexplained(people: pd.DataFrame) -> np.ndarray:
    """[people, CIRCUMFERENCES]: the true moves. Twins and BodyM each keep their own way of measuring."""
    logs, known = np.log(people[list(CIRCUMFERENCES)].to_numpy()), terms_of(people)
    return logs - known @ least_squares(known, logs)


def fit_moves(people: pd.DataFrame, features: np.ndarray, twins: pd.DataFrame, stances: np.ndarray) -> Moves:
    """A ridge on real people, on twins, and on the difference of a twin's two stances, which should be 0."""
    implied = least_squares(terms_of(people), features)
    real, made = features - terms_of(people) @ implied, stances.mean(axis=1) - terms_of(twins) @ implied
    rows = np.vstack([real, TWIN_WEIGHT * made, TWIN_WEIGHT * (stances[:, 0] - stances[:, 1]) / np.sqrt(2)])
    wanted = np.vstack([unexplained(people), TWIN_WEIGHT * unexplained(twins), 0 * unexplained(twins)])
    outputs = (
        READOUT.kernel * OUTPUT_WEIGHT / (real @ READOUT.kernel).std(axis=0) / np.sqrt(len(READOUT.names))
    )
    # Each row times the prior covariance of the coefficients.
    spread = rows / np.mean(np.sum(real**2, axis=1)) + rows @ outputs @ outputs.T
    inverse = np.linalg.inv(spread @ rows.T + PENALTY * np.eye(len(rows)))
    kernel = spread.T @ (pulls := inverse @ wanted)
    left_out = wanted - pulls / np.diag(inverse)[:, None]
    return Moves(np.vstack([kernel, -implied @ kernel]), left_out[: len(people)])


def simulated(true: np.ndarray, real: np.ndarray, read: np.ndarray, error: float = 1) -> np.ndarray:
    """What a photo would read of `true` moves, where it has `read` the `real` ones of other people."""
    gain = np.sum(real * read, axis=0) / np.sum(real**2, axis=0)
    others = np.random.default_rng(0).integers(len(real), size=len(true))
    return gain * true + error * (read - gain * real)[others]


class Chain:
    """One DXA measure of NHANES, from the measures and the moves of waist and hip."""

    def __init__(self, name: str, nhanes: pd.DataFrame) -> None:
        self.in_logs, known = name != BODY_FAT, nhanes[nhanes[name] > 0].dropna(subset="waist_cm")
        self.people = known.dropna(subset="hip_cm") if known["hip_cm"].notna().any() else known
        self.prior = np.asarray(population_prior(name, USUAL_INPUTS, self.in_logs))
        self.terms = terms_of(self.people, USUAL_INPUTS)
        self.missed = (
            np.log(self.people[name]) if self.in_logs else self.people[name]
        ) - self.terms @ self.prior
        logs, sizes = np.log(self.people[list(CHAINED)].to_numpy()), terms_of(self.people)
        self.has = np.isfinite(logs).all(axis=0)
        self.moves = np.nan_to_num(logs) - sizes @ least_squares(sizes, np.nan_to_num(logs))

    def design(self, moves: np.ndarray) -> np.ndarray:
        """The moves, and the same times sex. With those known, age and sex matter differently."""
        sex, age = self.terms[:, [SEX_TERM]], self.terms[:, [LINEAR_TERMS[0], SEX_TERM + LINEAR_TERMS[0]]]
        return np.c_[moves * self.has, moves * self.has * sex, age]

    def slopes(self, moves: np.ndarray) -> np.ndarray:
        return least_squares(np.c_[self.design(moves), self.terms[:, [0, SEX_TERM]]], self.missed)[:-2]

    def level(self, moves: np.ndarray) -> np.ndarray:
        """[terms]: the measures' own coefficients, beside moves like these."""
        slopes, kernel = self.slopes(moves), self.prior.astype(float)
        kernel[[LINEAR_TERMS[0], SEX_TERM + LINEAR_TERMS[0]]] += slopes[-2:]
        # Keep each sex's mean where the population's regression has it.
        kernel[[0, SEX_TERM]] -= least_squares(self.terms[:, [0, SEX_TERM]], self.design(moves) @ slopes)
        return kernel

    def estimates(self, fitted_on: np.ndarray, moves: np.ndarray) -> np.ndarray:
        found = self.terms @ self.level(fitted_on) + self.design(moves)[:, :-2] @ self.slopes(fitted_on)[:-2]
        return self.in_units(found)

    def in_units(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values) if self.in_logs else values


def blend_of(
    model: Fitted, name: str, people: pd.DataFrame, alone: np.ndarray, joint: list[np.ndarray]
) -> Blend:
    """From each person's estimate by the measures `alone`, and by each view with them."""
    estimator, views = model.estimator, []
    for view, values in zip(READY_VIEWS, joint, strict=True):
        members = dict(zip((f"{way} {name}" for way in ESTIMATORS), (alone, values, alone), strict=True))
        rows = people.assign(view=view, exam=np.arange(len(people)), **members, **{f"facing {view}": 1})
        views.append(rows)
    rows, columns = pd.concat(views, ignore_index=True), evidence_columns(estimator.targets, READY_VIEWS)
    rows[columns] = rows.reindex(columns=columns).fillna(0)
    blend = fit_blend(
        estimator, name, rows.reindex(columns=rows.columns.union(USUAL_INPUTS)), SETTINGS.interval_level
    )
    # The measures stood in for the photo alone, which is not served, and so has no interval.
    with_measures, photos = slice(1, None, 2), slice(1, 1 + len(READY_VIEWS))
    blend.weights[with_measures, 0] += blend.weights[with_measures, photos].sum(axis=1)
    blend.weights[with_measures, photos] = 0
    blend.half_width[::2], blend.like_guessing[:] = np.inf, 0
    return blend


def from_photo_alone(people: pd.DataFrame, reading: Reading, chains: dict[str, Chain]) -> Fitted:
    """What each photo alone seems to show, by which it is held against the other and against the measures."""
    at_usual_age, moves = (
        terms_of(people.assign(age=USUAL_AGE), USUAL_INPUTS),
        unexplained(people)[:, : len(CHAINED)],
    )
    for name, chain in chains.items():
        slopes = chain.slopes(chain.moves)
        moved = np.c_[moves, moves * at_usual_age[:, [SEX_TERM]]] @ slopes[:-2]
        people = people.assign(**{name: chain.in_units(at_usual_age @ chain.level(chain.moves) + moved)})
    rows = people.assign(exam=np.arange(len(people)), width_px=1, height_px=1, **dict.fromkeys(BOX, np.nan))
    rows = pd.concat([rows.assign(view=view) for view in READY_VIEWS], ignore_index=True)
    settings = SETTINGS.changed({"inputs": USUAL_INPUTS})
    estimation = Estimation(settings, dict.fromkeys(READY_TARGETS, ()), {"outline": OUTLINE}, READOUT)
    trains = (rows["exam"] % 5 > 0).to_numpy()
    model = estimation.trained(reading.rows(trains), rows[trains])
    if (fat := model.estimator.regressions[BODY_FAT]).in_logs:
        # These made-up values are skewed, and NHANES' real ones are not. The tangent at their middle will do.
        middle, kernel = rows[BODY_FAT].median(), fat.photo_kernel.copy()
        kernel[:, -1] += 1 - np.log(middle)
        model.estimator.regressions[BODY_FAT] = replace(
            fat, in_logs=False, photo_kernel=np.float32(middle) * kernel
        )
    model = replace(model, estimator=replace(model.estimator, inputs=USUAL_INPUTS))
    held_out = evidence_table(rows[~trains], reading.rows(~trains), model)
    return estimation.calibrated(model, held_out, held_out)


def limits_of(fitted: Limits) -> Limits:
    return replace(
        fitted,
        inputs=INPUT_LIMITS,
        trait_lines=fitted.trait_lines * np.array([1, 1, LESS_CONTROL], "float32"),
        difference_kernel=fitted.difference_kernel / np.float32(LESS_CONTROL),
        needs_measures=True,
    )


def fit_ready(
    people: pd.DataFrame, reading: Reading, twins: pd.DataFrame, stances: np.ndarray, data: Path
) -> Fitted:
    """`reading` is of everybody's front, and then of everybody's side."""
    outlines = np.split(reading.features[:, OUTLINE].astype(float), 2)
    moves = [
        fit_moves(people, x, twins, its)
        for x, its in zip(outlines, np.split(stances, 2, axis=1), strict=True)
    ]
    nhanes, real, known = adults(data), unexplained(people), terms_of(people)
    chains = {name: Chain(name, nhanes) for name in READY_TARGETS if name not in CIRCUMFERENCES}
    model = from_photo_alone(people, reading, chains)

    def regressions(
        name: str, measures: np.ndarray, levels: list[np.ndarray], slopes: list[np.ndarray]
    ) -> Fitted:
        """`slopes` are [CIRCUMFERENCES, 2] for each view: on its moves, and on those times sex."""
        joint = np.zeros((len(moves), reading.features.shape[1] + len(measures), 3), "float32")
        for kernel, view, level, its in zip(joint, moves, levels, slopes, strict=True):
            kernel[OUTLINE, :2], kernel[-len(level) :, :2] = np.split(view.kernel @ its, [OUTLINE.stop])
            kernel[-len(level) :, 0] += level
        inputs = SIZES if name in CIRCUMFERENCES else USUAL_INPUTS
        found = replace(
            model.estimator.regressions[name],
            inputs=inputs,
            optional=("age",),
            input_centre=np.array([USUAL_AGE * (each == "age") for each in inputs], "float32"),
            input_spread=np.ones(len(inputs), "float32"),
            from_population=name in chains,
            measures_kernel=measures.astype("float32")[:, None],
            joint_kernel=joint,
        )
        assert found.in_logs == (name != BODY_FAT)
        return replace(
            model, estimator=replace(model.estimator, regressions=model.estimator.regressions | {name: found})
        )

    blends = {}
    for place, name in enumerate(CIRCUMFERENCES):
        level, own = (
            least_squares(known, np.log(people[name])),
            np.eye(len(CIRCUMFERENCES))[:, [place]] * (1, 0),
        )
        model = regressions(name, level, [level] * 2, [own] * 2)
        joint = [np.exp(known @ level + view.left_out[:, place]) for view in moves]
        blends[name] = blend_of(model, name, people, np.exp(known @ level), joint)
        blends[name].half_width[evidence_row([0], True) :] *= LESS_CONTROL
    for name, chain in chains.items():
        count = len(CHAINED)
        usual, careless = (
            [simulated(chain.moves, real[:, :count], view.left_out[:, :count], error) for view in moves]
            for error in (1, LESS_CONTROL)
        )
        slopes = [np.pad(chain.slopes(read)[:-2].reshape(2, count).T, ((0, 1), (0, 0))) for read in usual]
        model = regressions(name, chain.prior, list(map(chain.level, usual)), slopes)
        alone = chain.in_units(chain.terms @ chain.prior)
        blends[name], widths = (
            blend_of(model, name, chain.people, alone, list(map(chain.estimates, usual, read)))
            for read in (usual, careless)
        )
        blends[name].half_width[:] = np.maximum(blends[name].half_width, widths.half_width)

    estimator = replace(model.estimator, blends={name: blends[name] for name in READY_TARGETS})
    # No limit on the distance is used, so nothing of BodyM but coefficients is kept.
    probes = replace(model.probes, centre=0 * model.probes.centre, spread=0 * model.probes.spread + 1)
    for name in chains:
        probes.plausible[name] = np.array([0, np.finfo("float32").max], "float32")
    return replace(model, estimator=estimator, probes=probes, limits=limits_of(model.limits))


def cached(path: Path, make: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, allow_pickle=False, **make())
    return dict(np.load(path))


def posed(twins: pd.DataFrame, path: Path, first_seed: int = 0) -> np.ndarray:
    """[twins, 4, features], as from `in_stances`."""

    def render() -> dict[str, np.ndarray]:
        rows = track(enumerate(twins.to_dict("records"), first_seed), "Rendering twins", len(twins))
        return {
            "features": np.array([in_stances(shipped_encoder(), row, seed) for seed, row in rows], "float16")
        }

    return cached(path, render)["features"].astype(float)


def new_twins(work: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Twins whom no regression was fitted on, and their stances."""
    return (twins := made_up_people("shapes", 500)), posed(twins, work / "shapes.npz", 10_000)


def with_noise(fitted: Fitted, twins: pd.DataFrame, stances: np.ndarray) -> Fitted:
    """Each blend's noise: the SD between two exams of a twin, widened as the intervals are."""
    estimator, given = fitted.estimator, input_values(twins, USUAL_INPUTS)
    features = np.pad(stances, [(0, 0), (0, 0), (0, APPEARANCE_FEATURES + 1)]).astype("float32")
    facing = np.eye(len(READY_VIEWS), dtype="float32").repeat(2, axis=0)[:, None].repeat(len(twins), axis=1)
    estimates = np.stack(
        [estimator.of_photos(features[:, shot], facing[shot], given) for shot in range(4)], axis=1
    )
    for place, blend in enumerate(estimator.blends.values()):
        gaps = estimates[:, ::2, 3 * place + 1] - estimates[:, 1::2, 3 * place + 1]  # of each view's j
        noise = LESS_CONTROL * np.std(gaps @ blend.weights[:, -len(READY_VIEWS) :].T, axis=0) / np.sqrt(2)
        share = (noise * normal_reach(SETTINGS.interval_level) / blend.half_width) ** 2
        blend.noise_share[:] = share.clip(LEAST_NOISE_SHARE, 1)
    return fitted


def main(data: Path, work: Path, twins: int = 500, out: Path = READY_WEIGHTS) -> None:
    people, made_up = with_bmi(pd.read_csv(data / "bodym/train.csv")), made_up_people("stances", twins)
    photos = [data / "bodym" / photo for view in READY_VIEWS for photo in people[view]]

    def read() -> dict[str, np.ndarray]:
        encoder = shipped_encoder()
        return joined(map_canvases(encoder.read_canvases, photos, encoder.network.canvas_px))._asdict()  # type: ignore[arg-type]

    reading, stances = Reading(**cached(work / "bodym.npz", read)), posed(made_up, work / "stances.npz")
    seen = [hashlib.sha256(photo.read_bytes()).hexdigest()[:DIGEST_DIGITS] for photo in photos]
    save_ready(
        with_noise(fit_ready(people, reading, made_up, stances, data), *new_twins(work)), sorted(seen), out
    )


if __name__ == "__main__":
    cyclopts.run(main)
