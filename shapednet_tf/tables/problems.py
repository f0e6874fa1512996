"""What is wrong with a table, collected so that its owner can mend everything in one sitting."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shapednet_tf.errors import InputError

Row = int | str | None


@dataclass(frozen=True)
class Problem:
    """`row` is the number that a spreadsheet shows, or None where a column or the whole table is meant.

    Among several tables, it is as in "12 of north.csv".
    """

    row: Row
    severity: Literal["error", "warning"]
    message: str
    column: str = ""  # where the fault lies in one column

    def __str__(self) -> str:
        return self.message if self.row is None else f"row {self.row}: {self.message}"


def error(row: Row, message: str, column: str = "") -> Problem:
    return Problem(plain_row(row), "error", message, column)


def warning(row: Row, message: str) -> Problem:
    return Problem(plain_row(row), "warning", message)


def plain_row(row: Row) -> Row:
    """pandas gives its own kinds of number."""
    return row if row is None or isinstance(row, str) else int(row)


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """By row, and each once: a row with several photos would otherwise repeat itself."""

    def place(problem: Problem) -> tuple[str, int]:
        number, _, table = str(problem.row or 0).partition(" ")
        return table, int(number)

    return sorted(dict.fromkeys(problems), key=place)


def raise_errors(path: Path, problems: Iterable[Problem]) -> None:
    errors = [problem for problem in in_order(problems) if problem.severity == "error"]
    if len(errors) == 1:
        raise InputError(f"{path}: {errors[0]}")
    if errors:
        raise InputError("\n  ".join([f"{path} has {len(errors)} errors:", *map(str, errors)]))
