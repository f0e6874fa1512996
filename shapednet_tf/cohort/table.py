"""Read a table as people save it, and write one that a spreadsheet opens safely."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

import pandas as pd

from shapednet_tf.cohort import numerals
from shapednet_tf.cohort.columns import KNOWN_COLUMNS, TEXT_COLUMNS, no_such_column, normalise_name
from shapednet_tf.cohort.problems import Problem, error, raise_errors
from shapednet_tf.cohort.sheets import NEEDS_GUARD, Sheet, read_sheet, sheet_of
from shapednet_tf.cohort.values import typed_column
from shapednet_tf.errors import InputError

IN_MEMORY = Path("The table")  # What messages call a DataFrame.
SUMMARY_WORDS = {"total", "sum", "mean", "average", "median", "sd"}
SUMMARY_WORDS |= {"soma", "média", "mediana", "summe", "gesamt", "mittelwert"}


def read_table(path: str | Path, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read a CSV, TSV or XLSX file, indexed by the row numbers that a spreadsheet shows.

    Names become lower snake case, and `columns` maps ours to the file's own: {"sex": "Sexo"}. Known columns
    are typed, and any other is numeric if all its cells are. One `InputError` lists every cell that is wrong.
    """
    frame, problems = parse_table(Path(path), columns)
    raise_errors(Path(path), problems)
    return frame


def parse_table(path: Path, columns: Mapping[str, str] | None) -> tuple[pd.DataFrame, list[Problem]]:
    """As `read_table`, but a wrong cell is left empty and comes back as a problem."""
    sheet = read_sheet(path, {*KNOWN_COLUMNS, *map(normalise_name, (columns or {}).values())})
    return _typed(path, sheet, columns)


def read_frame(frame: pd.DataFrame, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """As `read_table`, for a table that is in memory. Its rows are numbered by position, from 0."""
    table, problems = _typed(IN_MEMORY, sheet_of(frame), columns)
    raise_errors(IN_MEMORY, problems)
    return table


def write_table(frame: pd.DataFrame, path: str | Path | TextIO) -> None:
    """Write CSV without the index. Text that a spreadsheet would run gets an apostrophe in front."""
    guarded = frame.rename(columns=_guarded)
    for name in guarded.select_dtypes(exclude=["number", "bool"]):
        guarded[name] = guarded[name].map(_guarded)
    guarded.to_csv(path, index=False, encoding="utf-8", lineterminator="\n")


def _guarded(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(NEEDS_GUARD) else value


def _typed(path: Path, sheet: Sheet, columns: Mapping[str, str] | None) -> tuple[pd.DataFrame, list[Problem]]:
    theirs = {normalise_name(ours): normalise_name(name) for ours, name in (columns or {}).items()}
    cells = {
        name: {number: row[position] if position < len(row) else "" for number, row in sheet.rows.items()}
        for name, position in _positions(path, sheet, theirs).items()
    }
    mark = _decimal_mark(cells, sheet.delimiter)
    typed = {name: typed_column(name, column, mark) for name, column in cells.items()}
    problems = _spilled_rows(sheet) + _summary_rows(sheet)
    problems += [problem for _, found in typed.values() for problem in found]
    return pd.DataFrame({name: values for name, (values, _) in typed.items()}), problems


def _positions(path: Path, sheet: Sheet, theirs: Mapping[str, str]) -> dict[str, int]:
    """Each column's final name and its place in a row. A column with no name and no value is no column."""
    names = [normalise_name(text) for text in sheet.header]
    for name in theirs.values():
        if name not in names:
            raise InputError(f"{path}: {no_such_column(name, filter(None, names))} Correct --column.")
    for name, count in Counter(names).items():
        if count > 1 and (name in theirs.values() or (name in KNOWN_COLUMNS and name not in theirs)):
            raise InputError(f"{path} has {count} columns named {name}; rename or delete all but one.")

    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        if mapped := [ours for ours, their_name in theirs.items() if their_name == name]:
            positions |= dict.fromkeys(mapped, position)
        elif name in positions or name in theirs:
            positions[f"{name}_column_{position + 1}"] = position
        elif name or any(row[position] != "" for row in sheet.rows.values() if position < len(row)):
            positions[name or f"column_{position + 1}"] = position
    return positions


def _decimal_mark(cells: Mapping[str, Mapping[int, numerals.Cell]], delimiter: str | None) -> str | None:
    """The table's decimal mark, which settles whether 1.234 is about one or about a thousand."""
    distinct = {
        cell for name, column in cells.items() if name not in TEXT_COLUMNS for cell in column.values()
    }
    shown = numerals.decimal_mark(map(numerals.readings, distinct))
    return shown or ("." if delimiter == "," else None)


def _spilled_rows(sheet: Sheet) -> list[Problem]:
    """Rows longer than the header. In a text file their values have probably slid into the wrong columns."""
    width = len(sheet.header)
    return [
        error(
            number,
            f"The row has {len(row)} cells and the header {width}; put quotes around any value that holds "
            f"{sheet.delimiter!r}, or name the extra column.",
        )
        for number, row in sheet.rows.items()
        if sheet.delimiter and any(cell != "" for cell in row[width:])
    ]


def _summary_rows(sheet: Sheet) -> list[Problem]:
    """A row of totals or means would otherwise pass for one more person."""
    labels = {number: next(str(cell) for cell in row if cell != "") for number, row in sheet.rows.items()}
    return [
        error(number, f'The row starts with "{label}", so it seems to sum up other rows; delete it.')
        for number, label in labels.items()
        if label.lower().rstrip(":") in SUMMARY_WORDS
    ]
