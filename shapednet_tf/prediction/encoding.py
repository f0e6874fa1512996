"""A cohort's photos as shape numbers, through an export of a `shape` model."""

import numpy as np
import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.shapes import (
    ENCODED_BY,
    STORED,
    Shapes,
    encoders_of,
    has_shape,
    one_hot_views,
    repeated_shapes,
)
from shapednet_tf.errors import InputError
from shapednet_tf.prediction.predictor import Predictor
from shapednet_tf.schema.checks import PHOTO_SIGNS
from shapednet_tf.tables.problems import raise_errors
from shapednet_tf.wording import listing


def require_encoder(cohort: Cohort, encoder_id: str, whose: str) -> None:
    """`encoder_id` is empty for a model that does not read shape numbers."""
    if not (found := encoders_of(cohort.table)) or found == [encoder_id]:
        return
    if not encoder_id:
        raise InputError(
            f"{whose} reads more of a photo than a shape table holds. Give it the cohort's photos, or use "
            "ready or a run of --preset shape."
        )
    raise InputError(
        f"{cohort.path} is from encoder {listing(found)}, and {whose} reads {encoder_id}. Tables from "
        "different encoders are never mixed: encode the photos again with the same release of this package."
    )


def with_shapes(cohort: Cohort, photos: pd.DataFrame, predictor: Predictor | None = None) -> Cohort:
    """The cohort with a shape for each readable photo too. `photos` is from `check_cohort`.

    By default `ready` reads them.
    """
    table = cohort.table
    if (rows := table[~has_shape(table) & photos["sha256"].notna()]).empty:
        return cohort
    predictor, signs, views, boxes, numbers = predictor or Predictor("ready"), [], [], [], []
    for record in predictor.stream(rows["path"]):
        if record.shape is None:
            raise InputError(f"A photo changed while the cohort was being read: {record['reason']}")
        signs.append(record.evidence[: len(PHOTO_SIGNS)])
        views.append(record["view"] or "front")
        boxes.append(record["box"] or [np.nan] * 4)
        numbers.append(record.shape)
    sizes_px = np.tile(photos.loc[rows.index, ["width_px", "height_px"]].to_numpy(float), 2)
    shapes = Shapes(
        np.array(signs), one_hot_views(pd.Series(views)), np.array(boxes) / sizes_px, np.array(numbers)
    )
    read = pd.DataFrame({STORED: shapes.as_cells(), ENCODED_BY: predictor.about["encoder_id"]}, rows.index)
    table = table.assign(**pd.concat([table.filter(read.columns)[has_shape(table)], read]))
    raise_errors(cohort.path, repeated_shapes(table))
    return cohort.with_table(table)
