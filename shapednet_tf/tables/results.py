"""Which of a lab's columns go on into results. Names, birth dates and notes never do unasked."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.schema.columns import KNOWN_COLUMNS, RESULT_COLUMNS, THEIRS, no_such_column, normalise_name
from shapednet_tf.schema.measures import as_estimated, measure_of
from shapednet_tf.tables.cells import numbers
from shapednet_tf.tables.problems import Problem, raise_errors
from shapednet_tf.tables.ranges import range_problems


def result_name(column: str) -> str:
    """What a lab's column is called beside our results."""
    name = normalise_name(column)
    return name + THEIRS if name in RESULT_COLUMNS else name


def kept_columns(
    table: pd.DataFrame, asked: Sequence[str], use: str = "group by"
) -> tuple[pd.DataFrame, list[str]]:
    """The known columns and those `asked` for, and what the latter are now called."""
    kept, names = (
        table.filter([name for name in table if name in (*KNOWN_COLUMNS, "shot")]),
        list(map(result_name, asked)),
    )
    for given, name in zip(asked, names, strict=True):
        if (column := name if name in table else normalise_name(given)) not in table:
            raise InputError(f"Cannot {use} {given}. {no_such_column(column, table)}")
        kept[name] = table[column]
    return kept, names


def compared_columns(
    rows: pd.DataFrame, names: Sequence[str], target: str, settled: Collection[str], source: Path
) -> pd.DataFrame:
    """Other devices' estimates of a target, checked as an estimate is. `rows` is indexed by row number."""
    kept, found = kept_columns(rows, names, "compare with")
    values, problems = pd.DataFrame(index=rows.index), list[Problem]()
    for name in found:
        values[name] = kept[name]
        if not pd.api.types.is_numeric_dtype(kept[name]):
            values[name], wrong = numbers(name, kept[name].fillna("").to_dict(), None)
            problems += wrong
    problems += range_problems(values, dict.fromkeys(found, as_estimated(measure_of(target))), settled)
    raise_errors(source, problems)
    return values
