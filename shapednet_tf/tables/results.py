"""Which of a lab's columns go on into results. Names, birth dates and notes never do unasked."""

from collections.abc import Sequence

import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.schema.columns import KNOWN_COLUMNS, RESULT_COLUMNS, THEIRS, no_such_column, normalise_name


def result_name(column: str) -> str:
    """What a lab's column is called beside our results."""
    name = normalise_name(column)
    return name + THEIRS if name in RESULT_COLUMNS else name


def kept_columns(table: pd.DataFrame, asked: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """The known columns and those `asked` for, and what the latter are now called."""
    kept, names = (
        table.filter([name for name in table if name in (*KNOWN_COLUMNS, "shot")]),
        list(map(result_name, asked)),
    )
    for given, name in zip(asked, names, strict=True):
        if (column := name if name in table else normalise_name(given)) not in table:
            raise InputError(f"Cannot group by {given}. {no_such_column(column, table)}")
        kept[name] = table[column]
    return kept, names
