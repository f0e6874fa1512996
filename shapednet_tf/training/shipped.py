"""The estimator and the checks of `ready`, from tools/fit_ready.py."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from shapednet_tf.estimator.regressions import Regressions
from shapednet_tf.evaluation.training_subjects import READY_WEIGHTS
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.network.weights.shape_file import shipped_projection
from shapednet_tf.schema.checks import protocol_limits
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.schema.shapes import SHAPE_NUMBERS
from shapednet_tf.training.stored import files_of, fitted_from, nested

READY_VIEWS = ("front", "side")
READY_TARGETS = (BODY_FAT, "waist_cm", "hip_cm", "chest_cm", "visceral_fat_cm3", "limb_lean_kg")


def save_ready(fitted: Fitted, seen: Sequence[str], path: Path = READY_WEIGHTS) -> None:
    """`seen` has the start of the SHA-256 of each photo that it was fitted on."""
    arrays = {key: array for file in files_of(fitted).values() for key, array in file.items()}
    np.savez_compressed(path, allow_pickle=False, seen=np.array(seen), **arrays)


@cache
def _stored() -> dict:
    with np.load(READY_WEIGHTS, allow_pickle=False) as saved:
        return nested(dict(saved))


def ready_fitted() -> Fitted:
    """On the features of `cutout`, with today's limits for the protocol, which no cohort set."""
    fitted = fitted_from(_stored(), READY_TARGETS, READY_VIEWS)
    of_photo = np.array([list(protocol_limits(view).values()) for view in READY_VIEWS], "float32")
    return replace(fitted, limits=replace(fitted.limits, of_photo=of_photo))


def ready_on_shapes() -> Fitted:
    """The same on a shape table's numbers, which hold all that it reads. This is the one that is served."""
    fitted = ready_fitted()

    def on_shapes(its: Regressions) -> Regressions:
        return replace(
            its, photo_kernel=_projected(its.photo_kernel), joint_kernel=_projected(its.joint_kernel)
        )

    regressions = {name: on_shapes(its) for name, its in fitted.estimator.regressions.items()}
    probes = replace(
        fitted.probes,
        centre=np.zeros(SHAPE_NUMBERS, "float32"),
        spread=np.ones(SHAPE_NUMBERS, "float32"),
        trait_kernel=_projected(fitted.probes.trait_kernel),
    )
    return replace(fitted, estimator=replace(fitted.estimator, regressions=regressions), probes=probes)


def _projected(kernels: np.ndarray) -> np.ndarray:
    """A kernel's rows are the outline's, the appearance's, the output's, and a constant's or the terms'."""
    projection, projected = shipped_projection(), []
    for view, kernel in enumerate(kernels):
        of_outline, _, rest = np.split(
            kernel.copy(), np.cumsum([len(projection.centre), APPEARANCE_FEATURES])
        )
        of_numbers, constant = projection.of_numbers(of_outline, view)
        rest[1] += constant
        projected.append(np.vstack([of_numbers, rest]))
    return np.array(projected, "float32")
