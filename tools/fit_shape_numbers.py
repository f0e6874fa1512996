"""Choose the numbers of a shape table: python tools/fit_shape_numbers.py WORK_FOLDER

Each is a linear function of the outline network's features. Run it after tools/fit_ready.py. The encoder's id
changes with the file, so tables that labs have made can no longer be pooled with new ones.
"""

from pathlib import Path

import cyclopts
import numpy as np
from fit_ready import CIRCUMFERENCES, OUTLINE, READOUT, least_squares, new_twins, terms_of

from shapednet_tf.network.weights.shape_file import Projection, save_projection
from shapednet_tf.schema.shapes import COMPONENTS, OUTPUTS, SHAPE_WEIGHTS
from shapednet_tf.training.shipped import ready_fitted


def of_ready(view: int) -> np.ndarray:
    """[features, OF_READY]. Its other coefficients are sums of these."""
    fitted = ready_fitted()
    regressions = fitted.estimator.regressions
    moves = [regressions[name].joint_kernel[view, OUTLINE, :1] for name in CIRCUMFERENCES]
    alone = [its.photo_kernel[view, OUTLINE] for its in regressions.values()]
    return np.hstack([*moves, *alone, fitted.probes.trait_kernel[view, OUTLINE]])


def components(features: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """[features, COMPONENTS], of what the measures and the pretrained outputs leave unexplained."""
    known = np.c_[measures, features @ READOUT.kernel]
    return np.linalg.svd(features - known @ least_squares(known, features), full_matrices=False)[2][
        :COMPONENTS
    ].T


def main(work: Path, out: Path = SHAPE_WEIGHTS) -> None:
    twins, stances = new_twins(work)
    views = [its.reshape(-1, stances.shape[2]) for its in np.split(stances, 2, axis=1)]
    measures = terms_of(twins).repeat(2, axis=0)
    kernels = np.stack(
        [
            np.hstack([READOUT.kernel, components(its, measures), of_ready(view)])
            for view, its in enumerate(views)
        ]
    )
    spreads = np.stack([(its @ kernel).std(axis=0) for its, kernel in zip(views, kernels, strict=True)])
    spreads[:, :OUTPUTS] = spreads[:, :OUTPUTS].mean(axis=0)  # An output means the same in every view.
    save_projection(Projection(stances.mean(axis=(0, 1)), kernels / spreads[:, None]), out)


if __name__ == "__main__":
    cyclopts.run(main)
