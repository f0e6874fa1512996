"""A copy of a lab's table with reasons in its `exclude` column. The table itself is never changed."""

import csv
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.exclusions import EXCLUDE, is_reason
from shapednet_tf.errors import InputError
from shapednet_tf.files import replacing
from shapednet_tf.schema.columns import normalise_name
from shapednet_tf.tables.numerals import is_number
from shapednet_tf.tables.sheets import read_sheet
from shapednet_tf.tables.writing import guarded


class ReviewedCopy:
    """It lies beside the table, so that the photos' paths still hold.

    An earlier review's copy is carried on.
    """

    def __init__(self, cohort: Cohort) -> None:
        theirs = {
            normalise_name(ours): normalise_name(name)
            for ours, name in (cohort.options.get("columns") or {}).items()
        }
        self._wanted = {*theirs.values(), *({cohort.target} - theirs.keys())}
        sheet = read_sheet(cohort.path, self._wanted, cohort.options.get("sheet"))
        names, own = [normalise_name(name) for name in sheet.header], theirs.get(EXCLUDE, EXCLUDE)
        self._header = sheet.header if own in names else [*sheet.header, EXCLUDE]
        self._column, self._delimiter = (
            names.index(own) if own in names else len(names),
            sheet.delimiter or ",",
        )
        self._rows = {
            number: [
                str(sheet.labels.get(name, {}).get(cell, cell))
                for name, cell in zip(self._header, [*row, *[""] * len(self._header)], strict=False)
            ]
            for number, row in sheet.rows.items()
        }
        names_of_copies = (
            cohort.path.with_name(f"{cohort.path.stem}_reviewed{f'_{n}' * (n > 1)}.csv") for n in count(1)
        )
        self.path = next(path for path in names_of_copies if not path.exists() or self._carries_on(path))

    def reason(self, row: int) -> str:
        return text if is_reason(text := self._rows[row][self._column]) else ""

    def mark(self, rows: Iterable[int], reason: str) -> None:
        """Once it is saved, and not before."""
        changed = self._rows | {row: self._with_reason(self._rows[row], reason) for row in rows}
        with (
            replacing(self.path, private=True) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            lines = (
                [cell if is_number(cell) else guarded(cell) for cell in row]
                for row in (self._header, *changed.values())
            )
            csv.writer(file, delimiter=self._delimiter, lineterminator="\n").writerows(lines)
        self._rows = changed

    def _with_reason(self, row: list[str], reason: str) -> list[str]:
        return [reason if column == self._column else cell for column, cell in enumerate(row)]

    def _carries_on(self, path: Path) -> bool:
        """Whether that file is this table but for its reasons, which are then taken over."""
        try:
            rows = [list(map(str, row)) for row in read_sheet(path, self._wanted).rows.values()]
        except InputError:
            return False
        same = [self._with_reason(row, "") for row in rows] == [
            self._with_reason(row, "") for row in self._rows.values()
        ]
        if same:
            self._rows = dict(zip(self._rows, rows, strict=True))
        return same
