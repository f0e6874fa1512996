"""The `exclude` column: a reason to leave a row out."""

import pandas as pd

from shapednet_tf.schema.columns import YES_OR_NO, normalise_name
from shapednet_tf.tables.numerals import is_missing, readings

EXCLUDE = "exclude"
# It begins the reasons that `review` writes. Those exams are still tested, so a report can give both results.
AFTER_REVIEW = "after review"


def is_reason(text: str) -> bool:
    """A lab that writes 0 or no in this column excludes nobody by that."""
    return not (
        is_missing(text)
        or normalise_name(text) in ("false", *YES_OR_NO[False].split())
        or readings(text).get(".") == 0
    )


def reasons_of(table: pd.DataFrame) -> pd.Series:
    """Each row's, or nothing."""
    if EXCLUDE not in table:
        return pd.Series(None, table.index, "str")
    texts = table[EXCLUDE].astype("str")
    return texts.where(texts.isin(list(filter(is_reason, texts.dropna().unique()))))


def after_review(table: pd.DataFrame) -> pd.Series:
    return reasons_of(table).str.casefold().str.startswith(AFTER_REVIEW, na=False).astype(bool)


def in_advance(table: pd.DataFrame) -> pd.Series:
    return reasons_of(table).notna() & ~after_review(table)
