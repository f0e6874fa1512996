"""Predictions for a table of photos and measures."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.inputs import with_inputs
from shapednet_tf.errors import InputError
from shapednet_tf.prediction.predictor import Predictor
from shapednet_tf.progress import say
from shapednet_tf.schema.records import WHO, Record
from shapednet_tf.tables.options import TableOptions
from shapednet_tf.tables.problems import raise_errors
from shapednet_tf.tables.ranges import range_problems
from shapednet_tf.tables.reading import measures_of


def predict_table(predictor: Predictor, table: str | Path, **options: Unpack[TableOptions]) -> list[Record]:
    """A record for each row, with its `subject_id` and `visit` where the table has them."""
    cohort = with_inputs(Cohort.read(table, target="", **options), predictor.inputs)
    rows = cohort.table.astype(object).where(cohort.table.notna(), None)
    measures = measures_of(*(name for name in predictor.inputs if name in rows and name != "sex"))
    problems = [
        problem for problem in cohort.problems if problem.column != "subject_id"
    ]  # No ids are needed.
    raise_errors(
        cohort.path, [*problems, *range_problems(cohort.table.set_index("row"), measures, cohort.settled)]
    )
    for problem in problems:
        say(f"warning: {problem}")
    records = predictor.predict(
        rows["path"], [row.filter(predictor.inputs).to_dict() for _, row in rows.iterrows()]
    )
    who = [name for name in WHO if name in cohort.given_columns]
    return [record.changed(**rows[who].iloc[place]) for place, record in enumerate(records)]


def combined_by_visit(predictor: Predictor, records: Sequence[Record]) -> list[Record]:
    if "subject_id" not in records[0]:
        raise InputError("To combine a table's photos, it needs a subject_id column.")
    visits = defaultdict(list)
    for record in records:
        visits[tuple((name, record[name]) for name in WHO if name in record)].append(record)
    return [predictor.combine(its).changed(**dict(who)) for who, its in visits.items()]
