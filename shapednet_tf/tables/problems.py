"""What is wrong with a table, collected so that its owner can mend everything in one sitting."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shapednet_tf.errors import InputError


@dataclass(frozen=True)
class Problem:
    """`row` is the number that a spreadsheet shows, or None where a column or the whole table is meant."""

    row: int | None
    severity: Literal["error", "warning"]
    message: str
    column: str = ""  # where the fault lies in one column

    def __str__(self) -> str:
        return self.message if self.row is None else f"row {self.row}: {self.message}"


def error(row: int | None, message: str, column: str = "") -> Problem:
    return Problem(None if row is None else int(row), "error", message, column)


def warning(row: int | None, message: str) -> Problem:
    return Problem(None if row is None else int(row), "warning", message)


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """By row, and each once: a row with several photos would otherwise repeat itself."""
    return sorted(dict.fromkeys(problems), key=lambda problem: problem.row or 0)


def raise_errors(path: Path, problems: Iterable[Problem]) -> None:
    errors = [problem for problem in in_order(problems) if problem.severity == "error"]
    if len(errors) == 1:
        raise InputError(f"{path}: {errors[0]}")
    if errors:
        raise InputError("\n  ".join([f"{path} has {len(errors)} errors:", *map(str, errors)]))
