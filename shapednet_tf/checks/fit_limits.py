"""The checks' limits, set from people whom the model did not train on."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.covariance import ledoit_wolf

from shapednet_tf.checks.limits import Limits, body_vector, first_failure, stated_traits
from shapednet_tf.checks.probes import facing_in, person_signs
from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.config import Settings
from shapednet_tf.encoders.encoder import Reading
from shapednet_tf.estimator.estimator import Estimator
from shapednet_tf.estimator.evidence import Evidence, evidence_columns
from shapednet_tf.graph.finder import Sighting
from shapednet_tf.images.alterations import KINDS
from shapednet_tf.schema.checks import (
    DEEP_CUT,
    LIMITS,
    PHOTO_SIGNS,
    POOR_SIGNS,
    PROTOCOL_SIGNS,
    STATUS_OF_CHECK,
    TRAITS,
    photo_limits,
    protocol_limits,
)
from shapednet_tf.schema.views import facings_of
from shapednet_tf.stats.ranges import input_range

# A photo is out of distribution this many robust deviations beyond the median log distance of held-out
# photos, and never nearer than this share of those photos.
FAMILIAR_DEVIATIONS, FAMILIAR_SHARE = 4.0, 0.99
# The share of good photos or exams that each check may refuse, were its sign normal. Tails are longer.
FALSE_ALARMS = {"altered": 0.0005, "female": 0.002, "log_bmi": 0.006, "apart": 0.004}
FEWEST_PEOPLE, FEWEST_PAIRS = 5, 10
# Where so many of a view's photos lose a foot to the frame, that is the cohort's way: it is learned from, and
# only a deeper cut is refused.
OFTEN, FEWEST_CUT = 0.03, 3
# Where this share of a view's photos is poor in one way, such as small, the cohort's worst sets the limit.
MOSTLY, BEYOND_WORST = 0.5, 1.25
# A regression on bright photos misreads one that is merely dim. Its highlights may be this many times darker
# than the cohort's darkest, and may always be half as bright as white.
DIMMER, LEAST_DIM = 1.4, 2.0


def person_statuses(seen: Sighting, views: Sequence[str], known: np.ndarray) -> np.ndarray:
    """Of a cohort's photos, before anything is trained. Only the `known` ones show what is usual in it.

    None is `off_protocol`: a model learns from the stances and the clothes that its cohort has.
    """
    signs = pd.DataFrame(person_signs(seen, views)).reindex(columns=PHOTO_SIGNS, fill_value=0)
    facing = np.argmax(facing_in(seen.view, facings_of(views)), axis=1)
    limits = pd.DataFrame(photo_limits() | dict.fromkeys(PROTOCOL_SIGNS, math.inf), signs.index)
    for place, its in signs[known].groupby(facing[known]):
        usual = _poor_limits(its)
        if its["cut"].between(LIMITS["cut"], DEEP_CUT, "right").sum() >= max(FEWEST_CUT, OFTEN * len(its)):
            usual["cut"] = DEEP_CUT
        limits.loc[facing == place, list(usual)] = list(usual.values())
    return np.take(STATUS_OF_CHECK, first_failure((signs <= limits).to_numpy()))


def protocol_statuses(seen: Reading, views: Sequence[str]) -> np.ndarray:
    """The same for a `shape` model.

    It holds every site to the protocol, as a table has no more than a status.
    """
    signs = pd.DataFrame(person_signs(seen, views)).reindex(columns=PHOTO_SIGNS, fill_value=0)
    limits = np.array([list(protocol_limits(facing).values()) for facing in facings_of(views)])
    facing = np.argmax(facing_in(seen.view, facings_of(views)), axis=1)
    return np.take(STATUS_OF_CHECK, first_failure(signs.to_numpy() <= limits[facing]))


def flaw_limits(signs: pd.DataFrame) -> dict[str, float]:
    """For each of `FLAWS`, from the photos of one view: the fixed limit, unless the cohort breaks it."""
    return _poor_limits(signs) | _protocol_limits(signs)


def _poor_limits(signs: pd.DataFrame) -> dict[str, float]:
    return {
        name: BEYOND_WORST * float(signs[name].max())
        if (signs[name] > LIMITS[name]).mean() >= MOSTLY
        else LIMITS[name]
        for name in POOR_SIGNS
    }


def _protocol_limits(signs: pd.DataFrame) -> dict[str, float]:
    """What a cohort often has is never refused. What it has seldom is refused only beyond its worst."""
    limits = {}
    for name in PROTOCOL_SIGNS:
        beyond = signs[name][signs[name] > LIMITS[name]]
        if beyond.empty:
            limits[name] = LIMITS[name]
        else:
            limits[name] = math.inf if len(beyond) >= OFTEN * len(signs) else float(beyond.max()) + 1e-3
    return limits


def photo_signs(evidence: pd.DataFrame) -> pd.DataFrame:
    """From an `evidence_table`, under their own names."""
    return evidence[[f"sign {name}" for name in PHOTO_SIGNS]].set_axis(PHOTO_SIGNS, axis="columns")


def open_limits(estimator: Estimator) -> Limits:
    """Those that need no cohort."""
    facings, size = len(estimator.facings), len(TRAITS) + len(estimator.targets)
    return Limits(
        of_photo=np.array([list(photo_limits().values())] * facings, "float32"),
        inputs=np.array([[0], [math.inf]], "float32"),
        trait_lines=np.tile(np.array([0, 0, math.inf], "float32"), (facings, len(TRAITS), 1)),
        difference_kernel=np.zeros((size, size), "float32"),
        people=0,
    )


def fit_limits(
    estimator: Estimator, held_out: pd.DataFrame, everyone: pd.DataFrame, settings: Settings
) -> Limits:
    """Both tables are from `evidence_table`. `everyone` has all whom the model knows."""
    by_finder = settings.finder is True
    logs, people = np.log(held_out["sign distance"] + 1e-9), held_out["subject_id"].nunique()
    familiar = logs.median() + FAMILIAR_DEVIATIONS * stats.median_abs_deviation(logs, scale="normal")
    of_photo = photo_limits(math.exp(max(familiar, logs.quantile(FAMILIAR_SHARE))), by_finder) | {
        kind: _alteration_limit(held_out[f"sign {kind}"], people) for kind in KINDS
    }
    by_facing = []
    for name in estimator.facings:
        if settings.network.shape_numbers:
            by_facing.append(protocol_limits(name) | {"distance": of_photo["distance"]})
            continue
        signs = photo_signs(everyone[everyone[f"facing {name}"] > 0])
        cuts = {"cut": DEEP_CUT} if by_finder and (signs["cut"] > LIMITS["cut"]).any() else {}
        dim = {"dim": max(LEAST_DIM, DIMMER * everyone["sign dim"].quantile(FAMILIAR_SHARE))}
        by_facing.append(of_photo | cuts | dim | flaw_limits(signs))

    numbers = held_out[evidence_columns(estimator.targets, estimator.facings)].to_numpy("float32")
    evidence = Evidence(*map(np.asarray, Evidence.unpacked(numbers, len(estimator.facings))))
    given = pd.DataFrame(input_values(everyone, estimator.inputs)).where(lambda values: values >= 0)
    known = everyone["subject_id"].nunique()
    ranges = [
        input_range(name, given[place].min(), given[place].max(), known)
        for place, name in enumerate(estimator.inputs)
    ]
    return Limits(
        of_photo=pd.DataFrame(by_facing).to_numpy("float32"),
        inputs=np.array(ranges or [(0, math.inf)], "float32").T,
        trait_lines=_trait_lines(estimator, evidence, held_out),
        difference_kernel=_difference_kernel(estimator, evidence, held_out),
        people=people,
    )


def _alteration_limit(scores: pd.Series, people: int) -> float:
    """A prediction limit for a new good photo's score, and no lower than halfway to an altered one's."""
    if people < 2:
        return math.inf
    reach = stats.t.isf(FALSE_ALARMS["altered"], people - 1) * scores.std() * math.sqrt(1 + 1 / people)
    return max(scores.mean() + reach, 0.5)


def _trait_lines(estimator: Estimator, evidence: Evidence, rows: pd.DataFrame) -> np.ndarray:
    """A prediction limit for each trait of a photo. A mistyped weight among these people barely widens it."""
    lines = open_limits(estimator).trait_lines
    stated, known = map(np.asarray, stated_traits(input_values(rows, estimator.inputs), estimator.inputs))
    for view, trait in np.ndindex(lines.shape[:2]):
        chosen, name = known[:, trait] & (evidence.facing[:, view] > 0), TRAITS[trait]
        x, y = stated[chosen, trait], evidence.traits[chosen, trait]
        if (people := rows["subject_id"][chosen].nunique()) < FEWEST_PEOPLE or not np.ptp(x):
            continue
        slope, offset = np.polyfit(x, y, 1)
        gaps = np.abs(y - offset - slope * x)
        spread = math.sqrt(np.mean(gaps.clip(0, 4.5 * np.median(gaps)) ** 2) * (people + 2) / (people - 2))
        # Sex is refused on one side only, and only where the photo is nearer to the other sex than its own.
        tails, least = (1, max(slope / 2, 0.03)) if name == "female" else (2, 0.03)
        tolerance = stats.t.isf(FALSE_ALARMS[name] / tails, people - 2) * spread
        lines[view, trait] = offset, slope, max(tolerance, least)
    return lines


def _difference_kernel(estimator: Estimator, evidence: Evidence, rows: pd.DataFrame) -> np.ndarray:
    """From how two photos of one exam differ: two views if the cohort has them, or else two repeats.

    In a cohort with neither, two photos may differ as two independent errors do.
    """
    bodies = np.asarray(body_vector(estimator, evidence), float)
    photos = rows[["subject_id", "exam"]].assign(
        place=np.arange(len(rows)), view=evidence.facing.argmax(axis=1)
    )
    pairs = photos.merge(photos.drop_duplicates(["exam", "view"]), on=["subject_id", "exam"])
    for chosen in (pairs[pairs["view_x"] > pairs["view_y"]], pairs[pairs["place_x"] != pairs["place_y"]]):
        if (people := chosen["subject_id"].nunique()) >= FEWEST_PAIRS:
            differences = bodies[chosen["place_x"]] - bodies[chosen["place_y"]]
            break
    else:
        people, differences = (
            rows["subject_id"].nunique(),
            math.sqrt(2) * (bodies - _true_bodies(estimator, rows)),
        )
    scale = pd.DataFrame(differences**2).mean().fillna(0).to_numpy() ** 0.5
    used, kernel = scale > 1e-6, np.zeros((len(scale), len(scale)), "float32")
    if (count := used.sum()) and people > 1:
        covariance = ledoit_wolf(np.nan_to_num(differences[:, used] / scale[used]), assume_centered=True)[0]
        limit = count * stats.f.isf(FALSE_ALARMS["apart"], count, people)
        root = np.linalg.cholesky(np.linalg.inv(limit * (covariance + 0.05 * np.eye(count))))
        kernel[np.ix_(used, used)] = root / scale[used, None]
    return kernel


def _true_bodies(estimator: Estimator, rows: pd.DataFrame) -> np.ndarray:
    """As `body_vector`, from the cohort's own values. NaN where it has none."""
    names = ("sex", "height_cm", "weight_kg")
    stated, known = map(np.asarray, stated_traits(input_values(rows, names), names))
    targets = (
        np.log(rows[name]) if estimator.regressions[name].in_logs else rows[name]
        for name in sorted(estimator.targets)
    )
    return np.column_stack([np.where(known, stated, np.nan), *targets])
