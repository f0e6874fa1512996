"""Checks on a table of results, for the commands that read one without photos."""

from pathlib import Path

import pandas as pd

from shapednet_tf.cohort.columns import no_such_column, normalise_name
from shapednet_tf.cohort.matching import plain_paths
from shapednet_tf.cohort.problems import error, raise_errors
from shapednet_tf.cohort.values import numbers
from shapednet_tf.errors import InputError


def number_column(table: pd.DataFrame, name: str, source: Path) -> pd.Series:
    """The column that the user named, as numbers. Raises with the rows that hold anything else."""
    column = normalise_name(name)
    if column not in table:
        raise InputError(f"{source}: {no_such_column(column, table)}")
    values = table[column]
    if not pd.api.types.is_numeric_dtype(values):
        values, problems = numbers(column, values.astype("str").fillna("").to_dict(), None)
        raise_errors(source, problems)
    return values.astype(float).rename(column)


def person_ids(table: pd.DataFrame, source: Path) -> pd.Series:
    """Who each row is. Without ids, each photo or row is a person, as in a cohort."""
    column = next((name for name in ("subject_id", "photo") if name in table), None)
    if column is None:
        return table.index.to_series().astype("str")
    message = f"{column} is empty; fill it in on every row, so that each person counts once."
    raise_errors(source, [error(row, message) for row in table.index[table[column].isna()]])
    return plain_paths(table[column]) if column == "photo" else table[column]
