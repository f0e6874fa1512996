"""Read back a table that this package wrote, such as a run's predictions."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from shapednet_tf.schema.columns import TEXT_COLUMNS
from shapednet_tf.schema.ids import ID_NAME
from shapednet_tf.tables.cells import CODE
from shapednet_tf.tables.parsing import parse
from shapednet_tf.tables.problems import raise_errors

ROWS_THAT_SHOW_CODES = 1000


def read_table(path: str | Path, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Typed cells, indexed by the row numbers that a spreadsheet shows. Their meaning is not checked.

    Names become lower snake case, and `columns` maps ours to the file's own: {"sex": "Sexo"}. Known columns
    are typed, and any other is numeric if all its cells are. One `InputError` lists every cell that is wrong.
    """
    frame, problems, *_ = parse(Path(path), (), {"columns": columns})
    raise_errors(Path(path), problems)
    return frame


def read_results(path: Path) -> pd.DataFrame:
    """A run's own predictions or exams. They can be larger than any cohort, and their form is known."""
    # A lab's own column of codes, such as 007, is text too.
    first = pd.read_csv(path, dtype="str", nrows=ROWS_THAT_SHOW_CODES)
    coded = [name for name in first if ID_NAME.fullmatch(name) or first[name].str.fullmatch(CODE).any()]
    rows = pd.read_csv(
        path,
        dtype=dict.fromkeys([*TEXT_COLUMNS, *coded, "sex", "view", "split"], "str"),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    texts = {name: rows[name].str.removeprefix("'") for name in rows.select_dtypes("str")}
    return rows.assign(**texts).astype(dict.fromkeys(rows.select_dtypes("integer"), float))
