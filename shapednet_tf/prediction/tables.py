"""Predictions for a table of photos and measures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.exams import occasions, with_exams
from shapednet_tf.cohort.inputs import with_inputs
from shapednet_tf.cohort.shapes import has_shape
from shapednet_tf.errors import InputError
from shapednet_tf.prediction.change import with_change
from shapednet_tf.prediction.predictor import Predictor
from shapednet_tf.progress import say
from shapednet_tf.schema.records import WHO, Record
from shapednet_tf.schema.views import facing_of, facings_of, labels_of
from shapednet_tf.tables.options import TableOptions
from shapednet_tf.tables.people import disagreements
from shapednet_tf.tables.problems import raise_errors
from shapednet_tf.tables.ranges import range_problems
from shapednet_tf.tables.reading import measures_of
from shapednet_tf.tables.visits import followed, visit_order
from shapednet_tf.wording import counted


def predict_table(predictor: Predictor, table: str | Path, **options: Unpack[TableOptions]) -> list[Record]:
    """A record for each photo, with its `subject_id`, `visit` and `date` where the table has them."""
    cohort = _checked(predictor, table, options)
    # A row's further photos are passed over where the model was not fitted on their view.
    rows, fitted = cohort.table, cohort.table["view"].map(facing_of).isin(facings_of(predictor.views))
    return _records(predictor, cohort, rows[fitted | ~rows["row"].duplicated()])


def predict_exams(
    predictor: Predictor, table: str | Path, *, visits: Sequence[str] = (), **options: Unpack[TableOptions]
) -> list[Record]:
    """A record for each exam: for each person, visit and day.

    Where anybody has several, each has its change since that person's first. `visits` gives their order.
    """
    cohort = _checked(predictor, table, options)
    if not cohort.has_ids and cohort.table["row"].is_unique:
        raise InputError("To combine a table's photos, it needs a subject_id column.")
    rows = with_exams(cohort.table, predictor.inputs).assign(occasion=occasions(cohort.table))
    fix = "correct one, or tell the two exams apart by a visit or a date"
    raise_errors(
        cohort.path,
        [each for name in predictor.inputs for each in disagreements(rows, name, ["occasion"], fix)],
    )
    # As in a report, an exam is its photos from the model's views. One with no such photo is refused.
    fitted = rows["view"].isin(labels_of(predictor.views))
    if (spare := ~fitted & fitted.groupby(rows["exam"]).transform("any")).any():
        say(f"Left out {counted(spare.sum(), 'photo')} from views that the model was not fitted on.")
    rows = rows[~spare]
    places, records = _places(rows, visits), _records(predictor, cohort, rows)
    exams = ([records[place] for place in its] for its in rows.groupby("exam").indices.values())
    answers = [
        predictor.combine(photos).changed(**{name: photos[0][name] for name in WHO if name in photos[0]})
        for photos in exams
    ]
    if places is None:
        return answers
    order = rows.assign(place=places).groupby("exam")[["subject_id", "place"]].first().reset_index(drop=True)
    first = order.dropna().sort_values("place", kind="stable").drop_duplicates("subject_id")
    firsts = dict(zip(first["subject_id"], first.index, strict=True))
    later = order["place"] > order.groupby("subject_id")["place"].transform("min")
    earlier = [
        answers[firsts[person]] if is_later else None
        for person, is_later in zip(order["subject_id"], later, strict=True)
    ]
    compared = list(map(with_change, answers, earlier))
    if lacking := sum(
        bool(is_later and exam.estimates and not exam.changes)
        for exam, is_later in zip(compared, later, strict=True)
    ):
        say(
            f"No change is given for {counted(lacking, 'exam')}: the first visit was refused, had other "
            "views or kinds of measure, or has no interval."
        )
    return compared


def _places(rows: pd.DataFrame, visits: Sequence[str]) -> pd.Series | None:
    """Lower for a person's earlier visit. None if nobody has two, or if their order is not known."""
    if not followed(rows, pd.Series(True, rows.index)):
        return None
    try:
        return visit_order(rows, visits).places
    except InputError as error:
        if visits:
            raise
        say(f"warning: No change is given. {error}")
        return None


def _checked(predictor: Predictor, table: str | Path, options: TableOptions) -> Cohort:
    cohort = with_inputs(Cohort.read(table, target="", **options).without_excluded(), predictor.inputs)
    if has_shape(cohort.table).any():
        raise InputError(
            f"{table} is a shape table, and has no photos. `shapednet evaluate` answers its exams."
        )
    measures = measures_of(*(name for name in predictor.inputs if name in cohort.table and name != "sex"))
    problems = [
        problem for problem in cohort.problems if problem.column != "subject_id"
    ]  # No ids are needed.
    by_row = cohort.table.drop_duplicates("row").set_index("row")
    raise_errors(cohort.path, [*problems, *range_problems(by_row, measures, cohort.settled)])
    for problem in problems:
        say(f"warning: {problem}")
    return cohort


def _records(predictor: Predictor, cohort: Cohort, rows: pd.DataFrame) -> list[Record]:
    cells = rows.astype(object).where(rows.notna(), None).to_dict("records")
    measures = [{name: row[name] for name in predictor.inputs if name in row} for row in cells]
    who = [name for name in WHO if name in cohort.given_columns]
    return [
        record.changed(**{name: row[name] for name in who})
        for record, row in zip(predictor.predict(rows["path"], measures), cells, strict=True)
    ]
