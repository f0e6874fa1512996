"""A cohort's photos through the predictor, as the table that the report is made from."""

import numpy as np
import pandas as pd

from shapednet_tf.cohort.columns import BOX
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.examiner import Readings
from shapednet_tf.inference.statuses import STATUSES, judge
from shapednet_tf.network.boxes import iou

FOUND_BOX = [f"found_{name}" for name in BOX]
SIGNS = ("estimate", "confidence", "second", "whole")
READ = ["reference", *SIGNS, "distance", *FOUND_BOX, "iou"]  # the columns that `readings_table` adds


def readings_table(
    rows: pd.DataFrame, target: str, readings: Readings, calibration: Calibration
) -> pd.DataFrame:
    """The cohort's rows, which have `width_px` and `height_px`, with what the network read in each."""
    found_px = readings.box * np.tile(rows[["width_px", "height_px"]].to_numpy(float), 2)
    return rows.assign(
        reference=rows[target],
        **{name: getattr(readings, name).astype(float) for name in SIGNS},
        distance=calibration.distance(readings.features).numpy().astype(float),
        **dict(zip(FOUND_BOX, found_px.T.round(1), strict=True)),
        iou=np.asarray(iou(found_px, rows[BOX].to_numpy(float))),
    )


def with_verdicts(table: pd.DataFrame, calibration: Calibration) -> pd.DataFrame:
    """Add statuses and intervals. A refused photo keeps its estimate, so refusing cannot improve a score."""
    readings = Readings(box=None, features=None, **{name: table[name].to_numpy() for name in SIGNS})
    status = judge(readings, table["distance"].to_numpy(), calibration).numpy()
    reach = calibration.half_width if np.isfinite(calibration.half_width) else np.nan
    return table.assign(
        status=np.array(STATUSES)[status],
        low=(table["estimate"] - reach).clip(lower=0),
        high=table["estimate"] + reach,
    )
