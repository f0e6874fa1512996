"""A cohort's raw outputs and statuses, as the table that the report is made from."""

import numpy as np
import pandas as pd

from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.config import Settings
from shapednet_tf.images.alterations import KINDS
from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.estimators import USUAL_LOG_BMI, Estimates, Estimators
from shapednet_tf.inference.model import RawOutputs
from shapednet_tf.inference.signs import signs_of
from shapednet_tf.inference.statuses import STATUSES, Signs
from shapednet_tf.network.boxes import iou
from shapednet_tf.schema.columns import BOX, FOUND_BOX
from shapednet_tf.schema.inputs import ESTIMATORS, result_column

SIGNS = list(Signs._fields[:-1])
ALTERATIONS = [f"seems_{kind}" for kind in KINDS]
SEEMING = {"seems_female": 0.5, "seeming_log_bmi": USUAL_LOG_BMI}


def estimate_columns(targets: tuple[str, ...]) -> list[str]:
    return [result_column(target, estimator) for estimator in ESTIMATORS for target in targets]


def raw_columns(targets: tuple[str, ...]) -> list[str]:
    """Those that `raw_table` adds."""
    return ["reference", *SIGNS, *ALTERATIONS, *FOUND_BOX, "iou", *SEEMING, *estimate_columns(targets)]


def raw_table(
    rows: pd.DataFrame,
    raw: RawOutputs,
    calibration: Calibration,
    estimators: Estimators,
    views: tuple[str, ...],
) -> pd.DataFrame:
    """The cohort's rows, which have `width_px` and `height_px`, with what the model read in each."""
    found_px = raw.box * np.tile(rows[["width_px", "height_px"]].to_numpy(float), 2)
    *signs, alterations = (np.asarray(sign, float) for sign in signs_of(raw, calibration, views))
    values, seeming = map(np.asarray, estimators.estimates(raw, input_values(rows, estimators.inputs)))
    columns = [
        rows[estimators.targets[0]],
        *signs,
        *(alterations.T if alterations.size else [np.nan] * len(KINDS)),
        *found_px.T.round(1),
        np.asarray(iou(found_px, rows[BOX].to_numpy(float))),
        *seeming.T,
        *values.reshape(len(rows), -1).T,
    ]
    return rows.assign(**dict(zip(raw_columns(estimators.targets), columns, strict=True)))


def estimates_in(table: pd.DataFrame, targets: tuple[str, ...]) -> Estimates:
    values = table[estimate_columns(targets)].to_numpy("float32", copy=True)
    values[:, 0] = table["estimate"]
    seeming = table[list(SEEMING)].fillna(SEEMING).to_numpy("float32")
    return Estimates(values.reshape(len(table), len(ESTIMATORS), -1), seeming)


def with_verdicts(table: pd.DataFrame, fitted: Calibrated, settings: Settings) -> pd.DataFrame:
    """Add statuses and intervals. A refused photo keeps its estimate, so refusing cannot improve a score."""
    estimators = fitted.estimators
    signs = Signs._make([*table[SIGNS].to_numpy().T, table[ALTERATIONS].to_numpy()])
    given, estimates = input_values(table, estimators.inputs), estimates_in(table, estimators.targets)
    photo_status, status, values, reach = map(
        np.array, fitted.decide(signs, estimates, given, settings.finder is True)
    )
    values[~np.asarray(estimators.complete(given)), 1:] = np.nan
    values, reach = values.astype(float), np.where(np.isfinite(reach), reach, np.nan)
    results = {"": values, "_low": (values - reach).clip(0), "_high": values + reach}
    columns = {
        name + end: column
        for end, numbers in results.items()
        for name, column in zip(
            estimate_columns(estimators.targets), numbers.reshape(len(table), -1).T, strict=True
        )
    }
    columns |= {
        name: numbers[:, 0, 0]
        for name, numbers in zip(("estimate", "low", "high"), results.values(), strict=True)
    }
    columns |= {"status": np.array(STATUSES)[photo_status], "status_with_inputs": np.array(STATUSES)[status]}
    return pd.concat(
        [table.drop(columns=list(columns), errors="ignore"), pd.DataFrame(columns, table.index)], axis=1
    )
