"""A column of cells as typed values, and the problems of the cells that do not fit."""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from shapednet_tf.schema.columns import (
    NUMBER_COLUMNS,
    REDCAP,
    TEXT_COLUMNS,
    WORD_COLUMNS,
    YES_OR_NO,
    column_meant,
    normalise_name,
    spellings,
)
from shapednet_tf.schema.ids import ID_NAME
from shapednet_tf.schema.measures import MEASURES, UNITS, conversion
from shapednet_tf.tables import numerals
from shapednet_tf.tables.amounts import read_amount
from shapednet_tf.tables.numerals import Cell
from shapednet_tf.tables.problems import Problem, error
from shapednet_tf.wording import listing

Typed = tuple[pd.Series, list[Problem]]

# A zero in front, or more digits than a float holds, marks a code and not an amount.
CODE = re.compile(r"0\d+|\d{16,}")


def typed_column(
    name: str, cells: Mapping[int, Cell], table_mark: str | None, measured: bool, unit: str | None
) -> Typed:
    """`cells` are keyed by row. `table_mark` is the table's decimal mark. `unit` is a stated one."""
    if (ours := column_meant(name) or "") in MEASURES and (name == ours or measured):
        cells = {row: _in_unit(cell, unit or MEASURES[ours].unit) for row, cell in cells.items()}
    if name in WORD_COLUMNS:
        return _words(name, cells)
    is_text = name in (*TEXT_COLUMNS, *REDCAP["visit"], *REDCAP["site"]) or ID_NAME.fullmatch(name)
    if name in NUMBER_COLUMNS or (measured and name not in TEXT_COLUMNS):
        return numbers(name, cells, table_mark)
    if not is_text and all(_is_amount(name, cell) for cell in set(cells.values())):
        return numbers(name, cells, table_mark)
    return pd.Series({row: str(cell) or None for row, cell in cells.items()}, dtype="str"), []


def numbers(name: str, cells: Mapping[int, Cell], table_mark: str | None) -> Typed:
    by_cell = {cell: numerals.readings(cell, _unit(name)) for cell in set(cells.values())}
    mark = numerals.decimal_mark(by_cell.values()) or table_mark
    values, faults = dict.fromkeys(by_cell, np.nan), {}
    for cell, readings in by_cell.items():
        if len(set(readings.values())) == 1:
            values[cell] = next(iter(readings.values()))
        elif readings and mark:
            values[cell] = readings[mark]
        elif readings:
            low, high = sorted(readings.values())
            faults[cell] = f"which may mean {low:g} or {high:.0f}; write {low:.4f} or {high:.0f}"
        elif not numerals.is_missing(cell):
            faults[cell] = "which is not a number; correct it, or add it to --missing"
    wrong = cells.items() if faults else ()
    problems = [
        error(row, f'{name} is "{cell}", {faults[cell]}.', name) for row, cell in wrong if cell in faults
    ]
    return pd.Series(list(map(values.get, cells.values())), list(cells), float), problems


def _in_unit(cell: Cell, unit: str) -> Cell:
    """A cell with a unit of its own, such as 5'9", in its column's unit. Any other cell is left as it is."""
    if isinstance(cell, str) and unit in UNITS and not numerals.is_number(cell):
        with suppress(ValueError):  # It is named as no number.
            value, written = read_amount(cell)
            if written and (factor := conversion(written, unit)):
                return round(value * factor, 6)
    return cell


def _unit(name: str) -> str:
    """What may follow a number in this column, as in "172 cm"."""
    ending = name.rpartition("_")[2]
    return ending if ending in ("cm", "kg") else "%"


def _is_amount(name: str, cell: Cell) -> bool:
    if isinstance(cell, str) and CODE.fullmatch(cell):
        return False
    return numerals.is_missing(cell) or bool(numerals.readings(cell, _unit(name)))


def _words(name: str, cells: Mapping[int, Cell]) -> Typed:
    accepted = spellings(name)
    meaning = {cell: accepted.get(normalise_name(str(cell))) for cell in set(cells.values())}
    values = pd.Series({row: meaning[cell] for row, cell in cells.items()}, dtype=object)
    strays = {row: cell for row, cell in cells.items() if meaning[cell] is None}
    strays = {row: cell for row, cell in strays.items() if not numerals.is_missing(cell)}
    choices = " or ".join(str(value).lower() for value in WORD_COLUMNS[name])
    if len(strays) > 1 and all(map(numerals.is_number, strays.values())):
        codes = listing(sorted({str(cell) for cell in strays.values()}), 6)
        cause = (
            f"{name} is coded as numbers ({codes}) from row {min(strays)} on, and labs differ in their codes"
        )
        example = ",".join(
            f"{code}:{str(value).lower()}"
            for code, value in zip(codes.split(", "), WORD_COLUMNS[name], strict=False)
        )
        problems = [
            error(None, f"{cause}; say what each means, as in --code {name}={example}, or write {choices}.")
        ]
    else:
        problems = [error(row, f'{name} is "{cell}"; write {choices}.') for row, cell in strays.items()]
    return values.eq(True) if WORD_COLUMNS[name] is YES_OR_NO else values.astype("str"), problems
