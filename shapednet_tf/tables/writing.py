"""Write a table that a spreadsheet opens safely."""

from pathlib import Path
from typing import TextIO

import pandas as pd

from shapednet_tf.tables.sheets import NEEDS_GUARD


def write_table(frame: pd.DataFrame, path: str | Path | TextIO) -> None:
    """Write CSV without the index. Text that a spreadsheet would run gets an apostrophe in front."""
    safe = frame.rename(columns=guarded)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(guarded)
    safe.to_csv(path, index=False, encoding="utf-8", lineterminator="\n")


def guarded(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(NEEDS_GUARD) else value
