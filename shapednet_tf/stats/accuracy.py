"""The paper's three errors: MAPE, MAE and MSD."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shapednet_tf.stats.means import by_person, mean, root_mean


def accuracy(reference: ArrayLike, estimate: ArrayLike, people: ArrayLike | None = None) -> dict[str, float]:
    """Each error's mean, `_sd`, `_low` and `_high` (a 95% t interval), the RMSE, and the counts.

    MSD is estimate minus reference. MAPE is in percent, and skips a reference of zero, where it is undefined.
    """
    rows = by_person(people, reference=reference, estimate=estimate)
    error = rows["estimate"] - rows["reference"]
    errors: dict[str, pd.Series] = {
        "mape": 100 * (error / rows["reference"].replace(0, np.nan)).abs(),
        "mae": error.abs(),
        "msd": error,
    }
    result: dict[str, float] = {"n": len(rows), "people": rows["person"].nunique()}
    for name, values in errors.items():
        result |= mean(values, rows["person"]).interval().columns(name)
        result[f"{name}_sd"] = float(values.std())
    # In a group of two or three, a t interval reaches below zero, where no absolute error lies.
    for name in ("mape_low", "mae_low"):
        result[name] = float(np.maximum(result[name], 0))
    return result | root_mean(error**2, rows["person"]).columns("rmse")
