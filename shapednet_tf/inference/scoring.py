"""From readings to signs and statuses, and a cohort's as the table that the report is made from."""

import numpy as np
import pandas as pd
import tensorflow as tf

from shapednet_tf.cohort.columns import BOX, VIEWS
from shapednet_tf.config import Settings
from shapednet_tf.images.alterations import KINDS
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.examiner import Readings
from shapednet_tf.inference.statuses import STATUSES, Signs, judge
from shapednet_tf.network.boxes import Tensor, iou

FOUND_BOX = [f"found_{name}" for name in BOX]
SIGNS = list(Signs._fields[:-1])
ALTERATIONS = [f"seems_{kind}" for kind in KINDS]
READ = ["reference", *SIGNS, *ALTERATIONS, *FOUND_BOX, "iou"]  # the columns that `readings_table` adds
# Each of `VIEWS` as front, back or side. A model learns from mirror images, so one side is as good as the
# other.
ASPECT_OF_VIEW = np.eye(3, dtype="float32")[[0, 1, 2, 2]]


def fitted_aspects(views: tuple[str, ...]) -> np.ndarray:
    """How many of `views` are from the front, the back and the side."""
    return np.isin(VIEWS, views).astype("float32") @ ASPECT_OF_VIEW


def in_view(view: Tensor, views: tuple[str, ...]) -> tf.Tensor:
    """From the probability of each of `VIEWS` to that of one which the model was fitted on. [batch]"""
    return tf.reduce_sum(view * (ASPECT_OF_VIEW @ fitted_aspects(views).clip(0, 1)), axis=1)


def signs_of(readings: Readings, calibration: Calibration, views: tuple[str, ...]) -> Signs:
    view = calibration.view(readings.view, readings.detail)
    return Signs(
        *(getattr(readings, name) for name in SIGNS[:4]),
        in_view=in_view(view, views) if view.shape[1] else tf.ones_like(readings.estimate),
        distance=calibration.distance(readings.features),
        alterations=calibration.alterations(readings.detail),
    )


def readings_table(
    rows: pd.DataFrame, target: str, readings: Readings, calibration: Calibration, views: tuple[str, ...]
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
    signs = Signs(*table[SIGNS].to_numpy().T, table[ALTERATIONS].to_numpy())
    status = judge(signs, calibration, by_finder=settings.finder is True).numpy()
    reach = calibration.half_width if np.isfinite(calibration.half_width) else np.nan
    return table.assign(
        status=np.array(STATUSES)[status],
        low=(table["estimate"] - reach).clip(lower=0),
        high=table["estimate"] + reach,
    )
