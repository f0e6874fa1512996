"""The rows of a cohort whose photos have been read by the `shape` encoder, here or in another lab."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.schema.checks import OF_PHOTO, OK, PHOTO_SIGNS
from shapednet_tf.schema.columns import VIEWS, no_such_column, normalise_name
from shapednet_tf.schema.shapes import DECIMALS, ENCODER, OUTPUTS, SEEN_BY_READY, SHAPE_COLUMNS, STATUS
from shapednet_tf.schema.verdicts import JUDGED
from shapednet_tf.tables.problems import Problem, error
from shapednet_tf.wording import listing

# With their spaces, these cannot be a lab's own columns.
STORED, ENCODED_BY, KNOWN_TO_READY = "stored shape", "encoded by", "known to ready"
SHAPE_ROW = r".* row \d+"  # what stands in the place of a photo's path
REFUSING = {
    check.status: PHOTO_SIGNS.index(check.sign) for check in reversed(OF_PHOTO) if check.sign in JUDGED
}
BEYOND_ANY_LIMIT = 100.0
LARGEST_NUMBER = 1000  # They are in SDs. Beyond this, a decimal mark has been lost.
# A photo is known again by six of its numbers, which computers work out alike to within this.
MARK, SAME_WITHIN = slice(OUTPUTS, OUTPUTS + 6), 0.004


class Shapes(NamedTuple):
    """Each is [photos, ...]."""

    signs: np.ndarray  # [PHOTO_SIGNS]. A table has only the status, so its signs are made to give that
    view: np.ndarray  # [VIEWS], one-hot
    box: np.ndarray  # [4], in fractions of the photo. NaN from a table
    numbers: np.ndarray  # [SHAPE_NUMBERS]

    def as_cells(self) -> list[np.ndarray]:
        """For the column `STORED`."""
        return list(np.hstack(self, dtype="float32"))


def stored_shapes(rows: pd.DataFrame) -> Shapes:
    cells = np.array(rows[STORED].tolist(), "float32")
    return Shapes(*np.split(cells, np.cumsum([len(PHOTO_SIGNS), len(VIEWS), 4]), axis=1))


def has_shape(rows: pd.DataFrame) -> pd.Series:
    return rows[STORED].notna() if STORED in rows else pd.Series(False, rows.index)


def one_hot_views(views: pd.Series) -> np.ndarray:
    return (views.replace("side", "left").to_numpy(str)[:, None] == VIEWS).astype("float32")


def is_shape_table(table: pd.DataFrame) -> bool:
    return "photo" not in table and any(name in table for name in SHAPE_COLUMNS)


def read_shapes(table: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """A shape table's rows as a cohort's. Each gets a name in place of its photo's."""
    for name in (*SHAPE_COLUMNS, "subject_id", "view", STATUS, ENCODER):
        if name not in table:
            shown = [column for column in table if column not in SHAPE_COLUMNS]
            raise InputError(
                f"{path} is not a whole shape table. {no_such_column(name, shown)} Encode it again."
            )
    numbers = table[SHAPE_COLUMNS].apply(pd.to_numeric, errors="coerce").to_numpy("float32")
    statuses = table[STATUS].fillna("").astype(str)
    statuses = statuses.map({text: normalise_name(text) for text in statuses.unique()})
    signs = np.zeros((len(table), len(PHOTO_SIGNS)), "float32")
    for status, place in REFUSING.items():
        signs[statuses == status, place] = BEYOND_ANY_LIMIT
    shapes = Shapes(
        signs, one_hot_views(table["view"]), np.full((len(table), 4), np.nan), np.nan_to_num(numbers)
    )
    faults = {
        "Some of its shape numbers are missing or damaged": ~(np.abs(numbers) < LARGEST_NUMBER).all(axis=1),
        f"Its status is not one of {listing([OK, *REFUSING])}": ~statuses.isin([OK, *REFUSING]),
        "Its view or its encoder is empty": table[["view", ENCODER]].isna().any(axis=1),
    }
    problems = [
        error(row, f"{fault}; encode the cohort again.")
        for fault, its in faults.items()
        for row in table.index[its]
    ]
    ours = {
        "photo": [f"{path.name} row {row}" for row in table.index],
        STORED: shapes.as_cells(),
        ENCODED_BY: table[ENCODER].astype("str").str.lower(),
        KNOWN_TO_READY: table.get(SEEN_BY_READY, False),
    }
    return table.drop(columns=[*SHAPE_COLUMNS, STATUS, ENCODER, SEEN_BY_READY], errors="ignore").assign(
        **ours
    ), problems


def encoders_of(table: pd.DataFrame) -> list[str]:
    return sorted(table[ENCODED_BY].dropna().unique()) if ENCODED_BY in table else []


def marks(rows: pd.DataFrame) -> pd.Series:
    """By which a photo is known again, whatever id it has been given. Empty where it has not been read."""
    read = rows[has_shape(rows)]
    numbers = stored_shapes(read).numbers[:, MARK].astype(float).round(DECIMALS).tolist() if len(read) else []
    return pd.Series([" ".join(map(str, each)) for each in numbers], read.index, "str").reindex(rows.index)


def marked_alike(ours: pd.Series, theirs: pd.Series) -> pd.Series:
    """For each of `ours`, whether one of `theirs` is the same photo's."""
    from scipy.spatial import KDTree

    (known, found), others = (ours.dropna(), pd.Series(False, ours.index)), theirs.dropna()
    if len(known) and len(others):
        gaps = KDTree(_points(others)).query(_points(known), p=np.inf, distance_upper_bound=SAME_WITHIN)[0]
        found[known.index] = np.isfinite(gaps)
    return found


def repeated_shapes(table: pd.DataFrame) -> Iterator[Problem]:
    """One photo under two people would be learned and then tested."""
    from scipy.spatial import KDTree

    read = table[has_shape(table)]
    read = read[stored_shapes(read).signs[:, PHOTO_SIGNS.index("nobody")] < 1] if len(read) else read
    if len(read) < 2:
        return
    points = stored_shapes(read).numbers[:, MARK]
    gaps, places = KDTree(points).query(points, k=2, p=np.inf, distance_upper_bound=SAME_WITHIN)
    rows, people = read["row"].to_numpy(), read["subject_id"].to_numpy()
    for place in np.flatnonzero(np.isfinite(gaps[:, 1])):
        if (first := places[place].min()) < place and people[first] != people[place]:
            yield error(
                rows[place],
                f"It is of the same photo as row {rows[first]}, under another id; keep one of them.",
            )


def _points(texts: pd.Series) -> np.ndarray:
    return np.array(" ".join(texts).split(), float).reshape(len(texts), -1)
