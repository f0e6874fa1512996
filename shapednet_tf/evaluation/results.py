"""A cohort's answers, as the two tables that a report is made from: by photo, and by exam."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from shapednet_tf.cohort.inputs import input_values
from shapednet_tf.cohort.shapes import STORED
from shapednet_tf.encoders.encoder import Reading
from shapednet_tf.estimator.estimator import Estimate
from shapednet_tf.estimator.evidence import Evidence, by_exam, evidence_columns
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.network.boxes import iou
from shapednet_tf.schema.checks import OK, STATUS_OF_CHECK, UNREADABLE
from shapednet_tf.schema.columns import BOX, FOUND_BOX
from shapednet_tf.schema.inputs import INPUTS_ALONE, PHOTO, PHOTO_AND_INPUTS, SERVED, result_column
from shapednet_tf.schema.records import NULL
from shapednet_tf.tables.exams import ENDS, exam_rows, with_derived_references, with_first_target

READ = ["confidence", "second", "whole", "distance", *FOUND_BOX, "iou"]  # beside the evidence


class Results(NamedTuple):
    predictions: pd.DataFrame  # a row for each photo, answered alone
    exams: pd.DataFrame


def evidence_table(rows: pd.DataFrame, reading: Reading, fitted: Fitted) -> pd.DataFrame:
    """The cohort's rows, which have `width_px` and `height_px`, with what the model read in each."""
    evidence = fitted.evidence(reading, input_values(rows, fitted.estimator.inputs)).packed()
    found = pd.DataFrame(np.asarray(evidence), rows.index, _columns(fitted))
    box_px = reading.box * np.tile(rows[["width_px", "height_px"]].to_numpy(float), 2)
    overlap = np.asarray(iou(box_px, rows[BOX].to_numpy(float)))
    read = [
        reading.confidence,
        reading.second,
        reading.whole,
        found["sign distance"],
        *box_px.T.round(1),
        overlap,
    ]
    rows = rows.drop(columns=STORED, errors="ignore")
    return pd.concat([rows.assign(**dict(zip(READ, read, strict=True))), found], axis=1)


def results_of(table: pd.DataFrame, fitted: Fitted, first: str = "") -> Results:
    """`table` is from `evidence_table`. The evidence of an unreadable photo is empty.

    `first` is the target that the report leads with, if not the model's own first. What is refused keeps
    each estimator's numbers, so that a report can say what refusing hides.
    """
    table, first = table.sort_index(), first or fitted.estimator.targets[0]
    numbers = table[_columns(fitted)].to_numpy("float32")
    photos = _answers(table, numbers[:, None], fitted)
    photos = photos.assign(status=photos.pop("photo_status"), status_with_inputs=photos["status"])
    predictions = pd.concat([table.drop(columns=list(photos), errors="ignore"), photos], axis=1)

    exams = exam_rows(table)
    answers = _answers(exams, by_exam(numbers, table["exam"].factorize()[0]), fitted)
    exams = pd.concat([exams.drop(columns=list(answers), errors="ignore"), answers], axis=1)
    exams = with_derived_references(exams, fitted.estimator.derived)
    return Results(with_first_target(predictions, first, PHOTO), with_first_target(exams, first, SERVED))


def cross_validated(
    table: pd.DataFrame,
    deployed: Fitted,
    held_out: pd.DataFrame,
    without: Callable[[int], Fitted],
    first: str = "",
) -> Results:
    """The deployed model's results, and beside them those out of fold as `test`.

    Each fold is answered by what was calibrated `without` it, so that nobody sets their own bar.
    """
    tested = [
        results_of(rows.assign(split="test"), without(fold), first) for fold, rows in held_out.groupby("fold")
    ]
    parts = zip(results_of(table.assign(split="train"), deployed, first), *tested, strict=True)
    return Results(*(pd.concat(part).sort_index(kind="stable") for part in parts))


def _columns(fitted: Fitted) -> list[str]:
    return evidence_columns(fitted.estimator.targets, fitted.estimator.facings)


def _answers(rows: pd.DataFrame, evidence: np.ndarray, fitted: Fitted) -> pd.DataFrame:
    """For each of `rows`, which has one exam's `evidence`: the answer from all of it, and from each part."""
    readable, evidence = ~np.isnan(evidence).any(axis=(1, 2)), np.nan_to_num(evidence)
    given, parts = (
        input_values(rows, fitted.estimator.inputs),
        Evidence.unpacked(evidence, len(fitted.estimator.facings)),
    )
    served, by_photo = fitted.answer(evidence, given), fitted.answer(evidence, np.full_like(given, NULL))
    by_measures = fitted.answer(parts._replace(facing=0 * parts.facing).packed(), given)
    status, photo_status = (
        np.where(readable, np.take(STATUS_OF_CHECK, answer.check), UNREADABLE)
        for answer in (served, by_photo)
    )
    any_measures = np.any([each.with_measures for each in served.estimates.values()], axis=0)
    found = {
        "status": status,
        "photo_status": photo_status,
        "estimator": pd.Series(np.where(any_measures, PHOTO_AND_INPUTS, PHOTO), rows.index).where(
            status == OK
        ),
    }
    for name, estimate in served.estimates.items():
        measured, is_target = readable & np.asarray(estimate.with_measures), name in fitted.estimator.targets
        ways = {
            SERVED: (estimate, (status == OK) & (measured | is_target)),
            PHOTO: (by_photo.estimates[name], readable & is_target),
            PHOTO_AND_INPUTS: (estimate, measured),
            INPUTS_ALONE: (by_measures.estimates[name], measured),
        }
        for way, (its, known) in ways.items():
            names = (result_column(name, way) + end for end in ENDS)
            found |= dict(zip(names, np.where(known, _with_interval(its), np.nan), strict=True))
    return pd.DataFrame(found, rows.index)


def _with_interval(estimate: Estimate) -> np.ndarray:
    value, reach = (np.array(part, float) for part in (estimate.value, estimate.half_width))
    reach[~np.isfinite(reach)] = np.nan
    return np.stack([value, (value - reach).clip(0), value + reach])
