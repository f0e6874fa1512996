"""Read every row and photo of a cohort, and list all that is wrong with it at once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.rules import boxes_outside, table_problems
from shapednet_tf.cohort.shapes import STORED, has_shape, repeated_shapes
from shapednet_tf.cohort.summary import Summary
from shapednet_tf.images.fingerprints import (
    THUMBNAIL_PX,
    earlier_matches,
    fingerprint,
    look_the_same,
)
from shapednet_tf.images.photos import UnreadablePhoto, read_file, read_thumbnail
from shapednet_tf.parallel import map_photos
from shapednet_tf.tables.problems import Problem, error, in_order, raise_errors, warning
from shapednet_tf.wording import counted

PHOTO_FACTS = {"sha256": "str", "width_px": "Int64", "height_px": "Int64", "fingerprint": "str"}


@dataclass(frozen=True, eq=False)
class Findings:
    """`photos` is on the index of the cohort's table, with `PHOTO_FACTS`; they are empty if unreadable."""

    path: Path
    summary: Summary
    problems: list[Problem]
    photos: pd.DataFrame

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "warning"]

    def raise_errors(self) -> None:
        raise_errors(self.path, self.problems)

    def __repr__(self) -> str:
        tally = f"{self.path}: {counted(len(self.errors), 'error')}, {counted(len(self.warnings), 'warning')}"
        problems = [f"{problem.severity}: {problem}" for problem in self.problems]
        return "\n".join([str(self.summary), "", *problems, tally])


def check_cohort(cohort: Cohort) -> Findings:
    """Rows that are excluded in advance are not looked at."""
    cohort = cohort.without_excluded()
    table, is_shape = cohort.table, has_shape(cohort.table)
    facts = pd.DataFrame(
        map_photos(_inspect, list(table["path"][~is_shape]), "Checking photos"),
        index=table.index[~is_shape],
        columns=[*PHOTO_FACTS, "fault"],
        dtype=object,
    ).reindex(table.index)
    if is_shape.any():  # Its numbers stand in for a photo's bytes, and a box is in fractions.
        digests = [hashlib.sha256(cell.tobytes()).hexdigest() for cell in table[STORED][is_shape]]
        facts.loc[is_shape, "sha256"], facts.loc[is_shape, ["width_px", "height_px"]] = digests, 1
    photos = facts[list(PHOTO_FACTS)].astype(PHOTO_FACTS)
    problems = [
        *cohort.problems,
        *table_problems(cohort),
        *_unreadable(table, facts["fault"].dropna()),
        *boxes_outside(table, facts),
        *_repeated_pictures(table.join(photos[["sha256", "fingerprint"]].add_prefix("_")), cohort),
        *repeated_shapes(table),
    ]
    return Findings(cohort.path, cohort.summary, in_order(problems), photos)


def _inspect(path: str) -> dict[str, Any]:
    try:
        content = read_file(path)
        thumbnail = read_thumbnail(content, THUMBNAIL_PX)
    except UnreadablePhoto as fault:
        return {"fault": str(fault)}
    return {
        "sha256": hashlib.sha256(content).hexdigest(),
        "width_px": thumbnail.width_px,
        "height_px": thumbnail.height_px,
        "fingerprint": fingerprint(thumbnail.pixels),
    }


def _unreadable(table: pd.DataFrame, faults: pd.Series) -> Iterator[Problem]:
    for index, fault in faults.items():
        photo = table.at[index, "photo"]
        if PureWindowsPath(photo).drive and not Path(photo).drive:
            fault = "This is a path on a Windows computer; write it relative to the table's folder."
        yield error(table.at[index, "row"], f"{photo}: {fault}")


def _repeated_pictures(table: pd.DataFrame, cohort: Cohort) -> Iterator[Problem]:
    """One picture under two people would be learned and then tested; under one it only counts twice."""
    readable = table[table["_fingerprint"].notna()]
    for position, earlier in earlier_matches(readable["_fingerprint"]).items():
        this, first = readable.iloc[position], readable.iloc[earlier]
        copied = this["_sha256"] == first["_sha256"]
        if not copied and not look_the_same(
            *(read_thumbnail(photo["path"], THUMBNAIL_PX).pixels for photo in (this, first))
        ):
            continue
        how = "" if copied else ", saved again or resized"
        cause = f"{this['photo']} is the same picture as {first['photo']} in row {first['row']}{how}"
        if not cohort.has_ids and this["row"] != first["row"]:
            yield error(this["row"], f"{cause}; without subject_id each row is a person, so delete one.")
        elif this["subject_id"] != first["subject_id"]:
            people = f"under two people ({this['subject_id']} and {first['subject_id']})"
            yield error(this["row"], f"{cause}, {people}; correct the id or the photo.")
        elif abs(this[cohort.target] - first[cohort.target]) > 0:
            values = (
                f"under two values of {cohort.target} ({this[cohort.target]:g} and {first[cohort.target]:g})"
            )
            yield error(this["row"], f"{cause}, {values}; correct the value or the photo.")
        else:
            yield warning(this["row"], f"{cause}; it counts twice unless you delete one.")
