"""A cohort's readings and statuses, as the table that the report is made from."""

import numpy as np
import pandas as pd

from shapednet_tf.config import Settings
from shapednet_tf.images.alterations import KINDS
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.model import RawOutputs
from shapednet_tf.inference.signs import signs_of
from shapednet_tf.inference.statuses import STATUSES, Signs, judge
from shapednet_tf.network.boxes import iou
from shapednet_tf.schema.columns import BOX, FOUND_BOX

SIGNS = list(Signs._fields[:-1])
ALTERATIONS = [f"seems_{kind}" for kind in KINDS]
READ = ["reference", *SIGNS, *ALTERATIONS, *FOUND_BOX, "iou"]  # the columns that `readings_table` adds


def readings_table(
    rows: pd.DataFrame, target: str, readings: RawOutputs, calibration: Calibration, views: tuple[str, ...]
) -> pd.DataFrame:
    """The cohort's rows, which have `width_px` and `height_px`, with what the network read in each."""
    found_px = readings.box * np.tile(rows[["width_px", "height_px"]].to_numpy(float), 2)
    *signs, alterations = (np.asarray(sign, float) for sign in signs_of(readings, calibration, views))
    return rows.assign(
        reference=rows[target],
        **dict(zip(SIGNS, signs, strict=True)),
        **dict(zip(ALTERATIONS, alterations.T if alterations.size else [np.nan] * len(KINDS), strict=True)),
        **dict(zip(FOUND_BOX, found_px.T.round(1), strict=True)),
        iou=np.asarray(iou(found_px, rows[BOX].to_numpy(float))),
    )


def with_verdicts(table: pd.DataFrame, calibration: Calibration, settings: Settings) -> pd.DataFrame:
    """Add statuses and intervals. A refused photo keeps its estimate, so refusing cannot improve a score."""
    signs = Signs._make([*table[SIGNS].to_numpy().T, table[ALTERATIONS].to_numpy()])
    status = judge(signs, calibration, by_finder=settings.finder is True).numpy()
    reach = calibration.half_width if np.isfinite(calibration.half_width) else np.nan
    return table.assign(
        status=np.array(STATUSES)[status],
        low=(table["estimate"] - reach).clip(lower=0),
        high=table["estimate"] + reach,
    )
