"""A cohort: one row a photo, with the person's measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Self, Unpack

import numpy as np
import pandas as pd

from shapednet_tf.cohort.exclusions import EXCLUDE, in_advance
from shapednet_tf.cohort.matching import locate, match_pattern
from shapednet_tf.cohort.shapes import STORED, is_shape_table, read_shapes
from shapednet_tf.cohort.summary import Summary, summarise
from shapednet_tf.cohort.yolo_labels import with_yolo_boxes
from shapednet_tf.errors import InputError
from shapednet_tf.progress import say
from shapednet_tf.schema.bmi import with_bmi
from shapednet_tf.schema.columns import (
    BOX,
    KNOWN_COLUMNS,
    NUMBER_COLUMNS,
    THEIRS,
    no_such_column,
    normalise_name,
)
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.schema.views import EXTRA_PHOTOS
from shapednet_tf.tables.cells import numbers
from shapednet_tf.tables.options import TableOptions
from shapednet_tf.tables.people import plain_paths
from shapednet_tf.tables.problems import Problem, error
from shapednet_tf.tables.reading import read_rows
from shapednet_tf.wording import counted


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
    settled: frozenset[str] = frozenset()  # the columns whose unit was stated
    options: TableOptions = field(default_factory=TableOptions)
    photo_pattern: str | None = None
    other_targets: tuple[str, ...] = ()  # which, unlike the main one, some rows may lack
    parts: Mapping[str, "Cohort"] = field(default_factory=dict)  # the tables that were pooled, by name
    excluded: tuple[int, int] = (0, 0)  # the people and the photos that `without_excluded` took out

    @classmethod
    def read(
        cls,
        path: str | Path,
        *,
        target: str | Sequence[str] = BODY_FAT,
        photos: str | None = None,
        **options: Unpack[TableOptions],
    ) -> Self:
        """Read a CSV, TSV or XLSX table of photos or shapes. For the photos alone, `target` may be empty.

        Several targets are a list, or names joined by commas. The first is the main one.

        `photos` is a pattern such as "photos/{subject_id}_{view}.*", for a table with one row a person and no
        `photo` column. `options` settle the table, as in `columns={"body_fat_pct": "DXA total"}`.
        """
        rows = read_rows(path, *target_names(target), **options)
        path = rows.source
        if is_shape_table(rows.table):
            table, unmatched = read_shapes(rows.table, path)
        else:
            table, unmatched = (
                match_pattern(rows.table, photos, path) if photos else _named_photos(rows.table, path)
            )
        # A lab's own "row" or "path" column makes way for ours.
        table = table.rename(columns={name: name + THEIRS for name in ("row", "path")})
        given_columns = tuple(table.columns)
        table = _completed(table, path)
        table, unusable_labels = (table, []) if STORED in table else with_yolo_boxes(table)
        problems = (*rows.problems, *unmatched, *unusable_labels)
        cohort = cls(path, "", table, given_columns, problems, frozenset(rows.settled), options, photos)
        return cohort.with_target(target) if target else cohort

    @property
    def targets(self) -> tuple[str, ...]:
        return self.target, *self.other_targets

    @property
    def network_target(self) -> str:
        """The one that a network learns, whatever their order: the best filled, then body fat."""
        return min(self.targets, key=lambda name: (-self.table[name].count(), name != BODY_FAT, name))

    @property
    def has_ids(self) -> bool:
        """Whether the table says who is in each photo. If not, each photo counts as a person."""
        return "subject_id" in self.given_columns

    @property
    def by_name(self) -> Mapping[str, "Cohort"]:
        """Its tables, under the names that `place_of` gives."""
        return self.parts or {"": self}

    @property
    def paths(self) -> list[Path]:
        return [part.path for part in self.by_name.values()]

    @property
    def size(self) -> tuple[int, int]:
        """The people and the photos of the table, with any that were excluded."""
        return self.table["subject_id"].nunique() + self.excluded[0], len(self.table) + self.excluded[1]

    @property
    def summary(self) -> Summary:
        return summarise(self.table, self.target)

    @staticmethod
    def place_of(row: int | str) -> tuple[str, int]:
        """The table and the number that a `row` stands for."""
        number, _, name = str(row).partition(" of ")
        return name, int(number)

    def with_table(self, frame: pd.DataFrame) -> Self:
        return replace(self, table=frame)

    def without_excluded(self) -> Self:
        """Less the rows that were excluded in advance, and what is wrong with them."""
        if not (gone := in_advance(self.table)).any():
            return self
        if (kept := self.table[~gone]).empty:
            raise InputError(
                f"{self.path}: every row has a reason in the {EXCLUDE} column; empty it where there is none."
            )
        say(f"Left out {counted(gone.sum(), 'photo')} with a reason in the {EXCLUDE} column.")
        rows = set(self.table["row"][gone])
        return replace(
            self,
            table=kept,
            problems=tuple(problem for problem in self.problems if problem.row not in rows),
            excluded=(self.table["subject_id"].nunique() - kept["subject_id"].nunique(), int(gone.sum())),
        )

    def with_target(self, name: str | Sequence[str]) -> Self:
        """The same cohort with another numeric column, or several, as the values to estimate."""
        main, *others = target_names(name) or [""]
        cohort = reduce(type(self).with_numbers, [main, *others], self)
        return replace(cohort, target=main, other_targets=tuple(others))

    def with_numbers(self, name: str) -> Self:
        """The same cohort with a column as numbers. A cell that is none becomes a problem."""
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
        return replace(self, table=table, problems=(*self.problems, *problems))

    def __repr__(self) -> str:
        return f"Cohort {self.path}\n{self.summary}"

    def _repr_html_(self) -> str:
        return pd.Series(self.summary.lines(), name=self.path.name).to_frame().to_html()


def target_names(target: str | Sequence[str]) -> list[str]:
    names = target.split(",") if isinstance(target, str) else target
    return list(dict.fromkeys(normalise_name(name) for name in names if name.strip()))


def _one_row_a_photo(table: pd.DataFrame) -> pd.DataFrame:
    """Each `side_photo` and `back_photo` gets a copy of its row, without the first photo's box."""
    if not (names := [name for name in EXTRA_PHOTOS if name in table]):
        return table
    rest = table.drop(columns=names)
    further = [
        rest.drop(columns=BOX, errors="ignore").assign(
            photo=table[name].astype("str"), view=EXTRA_PHOTOS[name]
        )[table[name].notna()]
        for name in names
    ]
    first = rest[rest["photo"].notna() | table[names].isna().all(axis=1)]
    return pd.concat([first, *further]).sort_index(kind="stable")


def _named_photos(table: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[Problem]]:
    if "photo" not in table:
        raise InputError(
            f'{path}: {no_such_column("photo", table)} Name yours with --column photo="THEIRS", or match the '
            'rows to files with --photos "photos/{subject_id}_{view}.*".'
        )
    table = _one_row_a_photo(table)
    # A row with neither a photo nor a measurement, as REDCap's for an enrolment, only describes its person.
    describes = table.columns.intersection(["subject_id", "site", "visit", "sex", "age", "height_cm"])
    only_describes = table["photo"].isna() & table.select_dtypes("number").drop(
        columns=describes, errors="ignore"
    ).isna().all(axis=1)
    if "subject_id" in table:
        table = table[
            ~(only_describes & table["subject_id"].isin(table.loc[table["photo"].notna(), "subject_id"]))
        ]
    empty = table["photo"].isna()
    if empty.all():
        raise InputError(
            f"{path}: the photo column is empty; write each photo's path in it, or use --photos."
        )
    lacking = table.index[empty & ~in_advance(table)]
    problems = [error(row, "photo is empty; write its path, or delete the row.") for row in lacking]
    return table[~empty].assign(photo=lambda rows: plain_paths(rows["photo"])), problems


def _completed(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Add the columns that the rest of the package relies on."""
    paths = (
        f"{path.resolve().parent}/" + table["photo"]
        if STORED in table
        else locate(table["photo"], path.parent)
    )
    table = table.assign(row=table.index, path=paths)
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
