"""A cohort: one row a photo, with the person's measures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from shapednet_tf.cohort.bmi import with_bmi
from shapednet_tf.cohort.columns import (
    BODY_FAT,
    BOX,
    KNOWN_COLUMNS,
    NUMBER_COLUMNS,
    no_such_column,
    normalise_name,
)
from shapednet_tf.cohort.matching import locate, match_pattern, plain_paths
from shapednet_tf.cohort.problems import Problem, error
from shapednet_tf.cohort.summary import Summary, summarise
from shapednet_tf.cohort.table import parse_table
from shapednet_tf.cohort.values import numbers
from shapednet_tf.cohort.yolo_labels import with_yolo_boxes
from shapednet_tf.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """The photos of a study and what is known of the people in them.

    `table` has the user's columns and always `photo`, `path` (resolved), `row` (in the file), `subject_id`,
    `view`, `synthetic`, the four box columns and the target. Reading stops only for a table that cannot be
    used at all. What is wrong with single rows waits in `problems`, for `check_cohort` to list.
    """

    path: Path
    target: str
    table: pd.DataFrame
    given_columns: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()

    @classmethod
    def read(
        cls,
        path: str | Path,
        *,
        target: str = BODY_FAT,
        columns: Mapping[str, str] | None = None,
        photos: str | None = None,
    ) -> Self:
        """Read a CSV, TSV or XLSX table.

        `columns` maps our names to the table's own: {"body_fat_pct": "DXA total"}. `photos` is a pattern such
        as "photos/{subject_id}_{view}.*", for a table with one row a person and no `photo` column.
        """
        return cls.read_without_target(path, columns=columns, photos=photos).with_target(target)

    @classmethod
    def read_without_target(
        cls, path: str | Path, *, columns: Mapping[str, str] | None = None, photos: str | None = None
    ) -> Self:
        """For work on the photos alone, which can start before the scans are in. `target` is empty."""
        path = Path(path)
        table, problems = parse_table(path, columns)
        table, unmatched = match_pattern(table, photos, path) if photos else _named_photos(table, path)
        # A lab's own "row" or "path" column makes way for ours.
        table = table.rename(columns={"row": "row_given", "path": "path_given"})
        given_columns = tuple(table.columns)
        problems += unmatched + _missing_ids(table)
        table, unusable_labels = with_yolo_boxes(_completed(table, path))
        return cls(path, "", table, given_columns, (*problems, *unusable_labels))

    @property
    def has_ids(self) -> bool:
        """Whether the table says who is in each photo. If not, each photo counts as a person."""
        return "subject_id" in self.given_columns

    @property
    def summary(self) -> Summary:
        return summarise(self.table, self.target)

    def with_table(self, frame: pd.DataFrame) -> Self:
        return replace(self, table=frame)

    def with_target(self, name: str) -> Self:
        """The same cohort with another numeric column as the value to estimate."""
        name = normalise_name(name)
        if name not in self.table:
            missing = no_such_column(name, self.given_columns)
            fix = f'Name yours with --column {name}="THEIRS", or choose another --target.'
            raise InputError(f"{self.path}: {missing} {fix}")
        if name in ("row", "path") or (name in KNOWN_COLUMNS and name not in NUMBER_COLUMNS):
            raise InputError(f"{self.path}: {name} is not a measure; give --target a column of numbers.")
        values, problems = self.table[name], list[Problem]()
        if not pd.api.types.is_numeric_dtype(values):
            by_row, problems = numbers(
                name, dict(zip(self.table["row"], values.fillna(""), strict=True)), None
            )
            values = self.table["row"].map(by_row)
        table = self.table.assign(**{name: values.astype(float)})
        return replace(self, target=name, table=table, problems=(*self.problems, *problems))

    def __repr__(self) -> str:
        return f"Cohort {self.path}\n{self.summary}"

    def _repr_html_(self) -> str:
        return pd.Series(self.summary.lines(), name=self.path.name).to_frame().to_html()


def _named_photos(table: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[Problem]]:
    if "photo" not in table:
        raise InputError(
            f'{path}: {no_such_column("photo", table)} Name yours with --column photo="THEIRS", or match the '
            'rows to files with --photos "photos/{subject_id}_{view}.*".'
        )
    empty = table["photo"].isna()
    if empty.all():
        raise InputError(
            f"{path}: the photo column is empty; write each photo's path in it, or use --photos."
        )
    problems = [
        error(row, "photo is empty; write its path, or delete the row.") for row in table.index[empty]
    ]
    return table[~empty].assign(photo=plain_paths(table["photo"][~empty])), problems


def _missing_ids(table: pd.DataFrame) -> list[Problem]:
    if "subject_id" not in table:
        return []
    message = "subject_id is empty; fill it in on every row, so that no person lands in two splits."
    return [error(row, message) for row in table.index[table["subject_id"].isna()]]


def _completed(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Add the columns that the rest of the package relies on."""
    table = table.assign(row=table.index, path=locate(table["photo"], path.parent))
    if not table.index.is_unique:
        table = table.reset_index(drop=True)
    defaults = {
        "subject_id": table.groupby("row")["photo"].transform("first"),
        "view": "front",
        "synthetic": False,
        **dict.fromkeys(BOX, np.nan),
    }
    for name, default in defaults.items():
        table[name] = table[name].fillna(default) if name in table else default
    return with_bmi(table)
