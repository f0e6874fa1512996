"""The columns of `exams.csv` that are not answers: those of the person and the day."""

from collections.abc import Sequence
from itertools import compress

import pandas as pd

from shapednet_tf.schema.columns import BOX, RESULTS
from shapednet_tf.schema.derived import FORMULAS
from shapednet_tf.schema.inputs import result_column

ENDS = ("", "_low", "_high")
OF_ONE_PHOTO = ("photo", "view", "shot", "used", *BOX, *(name for name in RESULTS if name != "fold"))


def exam_rows(photos: pd.DataFrame) -> pd.DataFrame:
    """One row for each exam and split, in the order and on the index of their first photos."""
    by_exam = photos.groupby(["exam", "split"], sort=False)
    exams = by_exam.first().drop(columns=list(OF_ONE_PHOTO), errors="ignore")
    seen = pd.get_dummies(photos["view"]).groupby([photos["exam"], photos["split"]], sort=False).any()
    views = pd.Series(["+".join(compress(seen.columns, row)) for row in seen.to_numpy()], seen.index)
    exams = exams.copy().assign(photos=by_exam.size(), views=views).reset_index()
    return exams.set_axis(photos.drop_duplicates(["exam", "split"]).index)


def with_derived_references(exams: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The reference for a derived quantity is worked out as its estimate is."""
    for name in names:
        formula = FORMULAS[name]
        known = exams.reindex(columns=[formula.target, formula.measure]).astype(float)
        exams = exams.assign(**{name: formula.value(known[formula.target], known[formula.measure])})
    return exams


def with_first_target(rows: pd.DataFrame, target: str, estimator: str) -> pd.DataFrame:
    """With `reference`, `estimate`, `low` and `high`, which a report's statistics read."""
    numbers = (rows[result_column(target, estimator) + end] for end in ENDS)
    return rows.assign(
        **dict(zip(("reference", "estimate", "low", "high"), (rows[target], *numbers), strict=True))
    )
