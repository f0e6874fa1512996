"""`assemble`: a lab's exports and camera folders as one cohort table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from shapednet_tf.assembly.exports import read_exports
from shapednet_tf.assembly.leftovers import Leftovers, listed
from shapednet_tf.assembly.photos import find_photos, match_photos, named_photos
from shapednet_tf.assembly.visits import join_visits
from shapednet_tf.cohort.boxes import Found
from shapednet_tf.cohort.cohort import target_names
from shapednet_tf.cohort.contact_sheet import page_paths, write_contact_sheet
from shapednet_tf.errors import InputError
from shapednet_tf.files import path_from, replacing
from shapednet_tf.schema.columns import BOX
from shapednet_tf.schema.makers import OF_A_PHOTO, STATION_TABLE
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.tables.dates import Order
from shapednet_tf.tables.options import TableOptions
from shapednet_tf.tables.writing import write_table
from shapednet_tf.wording import counted

FIRST_COLUMNS = ["photo", "subject_id", "visit", "view", "date", "sex", "age", "height_cm", "weight_kg"]


@dataclass(frozen=True, repr=False)
class Assembly:
    path: Path
    table: pd.DataFrame
    leftovers: pd.DataFrame  # `what`, `subject_id`, `why`, and whether it was `used` all the same
    files: list[Path]
    pattern: str  # by which each photo got its person, unless a table named it

    def __repr__(self) -> str:
        scans, people = (self.table.groupby(keys).ngroups for keys in (["subject_id", "visit"], "subject_id"))
        lines = [
            f"{counted(len(self.table), 'photo')} of {counted(scans, 'scan')} of "
            f"{counted(people, 'person', 'people')}.",
            *[f'Each photo\'s person is from --photos "{self.pattern}".'] * bool(self.pattern),
        ]
        return "\n".join([*lines, *listed(self.leftovers), *map(str, self.files)])


def assemble(
    tables: Sequence[str | Path],
    *,
    photos: str | Path | None = None,
    out: str | Path,
    target: str = BODY_FAT,
    keep: str | Sequence[str] = (),
    days: int = 7,
    dates: Order | None = None,
    keep_doubtful: bool = False,
    **options: Unpack[TableOptions],
) -> Assembly:
    """Join `tables` by person and nearest date, give each scan its photos, and write the CSV table `out`.

    `photos` is a folder, or a pattern such as "camera/{subject_id}/*". It is not needed where a table
    names each row's photo, as a photo station's does. A scan is a row with the first
    `target`. Other rows and photos belong to it within `days`. Only known columns, the targets and those in
    `keep` are passed on. Beside `out` go a contact sheet, and a list of all that is left over.
    """
    out, leftovers = Path(out), Leftovers()
    paths = [Path(tables)] if isinstance(tables, str | Path) else list(map(Path, tables))
    paths = [path / STATION_TABLE if path.is_dir() else path for path in paths]
    targets, kept = target_names(target), target_names(keep if isinstance(keep, str) else ",".join(keep))
    if not (paths and targets) or days < 0 or out.suffix.lower() != ".csv":
        raise InputError(
            "Name a table and a target, give --out a name that ends in .csv, and --days 0 or more."
        )
    if ours := set(kept).intersection(OF_A_PHOTO):
        raise InputError(
            f"--keep {min(ours)}: each photo has its own. Rename yours with --column NEW={min(ours)}."
        )
    found_photos, left = photos and find_photos(str(photos)), out.with_stem(f"{out.stem}_leftovers")
    exports = read_exports(paths, targets, kept, dates, options)
    if not (count := len(found_photos[2]) if found_photos else sum(len(export.photos) for export in exports)):
        raise InputError("No table has a photo column, so give --photos: a folder, or a pattern.")
    if taken := next((path for path in (out, left, *page_paths(out, count)) if path.exists()), None):
        raise InputError(f"{taken} exists already, and is never overwritten; give --out another name.")
    scans = join_visits(exports, targets[0], days, leftovers)
    _require_some(scans.table, leftovers)
    rows, pattern = (
        match_photos(*found_photos, scans, days, leftovers)
        if found_photos
        else (named_photos(scans, leftovers), "")
    )
    _require_some(rows, leftovers)
    rows = rows.iloc[np.argsort(scans.table.index.get_indexer(rows["scan"]), kind="stable")]
    rows, found = _looked_at(
        rows.join(scans.table.filter(["visit", "height_cm", "weight_kg", "bmi"]), on="scan")
    )
    used = rows[rows["is_sound"] | (keep_doubtful & (rows["view"] != ""))]
    for index, row in rows[rows["doubt"] + rows["remark"] != ""].iterrows():
        leftovers.add(row["name"], row["subject_id"], row["doubt"] or row["remark"], used=index in used.index)
    for scan, person in scans.table["subject_id"].drop(used["scan"]).items():
        leftovers.add_row(scans.path, scan, person, "This scan has no photo")
    _require_some(used, leftovers)

    table = scans.table.loc[used["scan"]].reset_index(drop=True).dropna(axis="columns", how="all")
    table["photo"] = [path_from(out.parent.resolve(), Path(path).resolve()) for path in used["path"]]
    table = table.assign(view=used["view"].to_numpy()).filter(dict.fromkeys([*FIRST_COLUMNS, *table]))
    pages = page_paths(out, len(rows))
    write_contact_sheet(
        rows.assign(caption=rows["subject_id"] + " " + rows["visit"].astype(str).str[:8]), found, {}, pages
    )
    for frame, path in ((leftovers.table, left), (table, out)):
        with replacing(path, private=True) as file:
            write_table(frame, file)
    return Assembly(out, table, leftovers.table, [out, left, *pages], pattern)


def _looked_at(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Found]]:
    """With each photo's `view` and box, any `doubt` that the picture raises, and whether it `is_sound`."""
    from shapednet_tf.assembly.bodies import look_at, misfits  # Only now, as it needs TensorFlow.

    found, seeming_bmi = zip(*look_at(rows["path"].tolist()), strict=True)
    rows = rows.assign(view=[one.view for one in found], seeming_bmi=seeming_bmi)
    rows[BOX] = np.array([[np.nan] * 4 if one.box_px is None else one.box_px for one in found])
    by_finder = pd.Series([one.doubt.capitalize() for one in found], rows.index)
    odd, doubts = misfits(rows[by_finder == ""]), rows["doubt"].where(rows["doubt"] != "", by_finder)
    rows["is_sound"] = (doubts == "") & ~rows["scan"].isin(odd.index[odd["far"]])
    rows["doubt"] = doubts.where(doubts != "", rows["scan"].map(odd["doubt"]).astype(str).fillna(""))
    return rows, [one._replace(doubt=doubt) for one, doubt in zip(found, rows["doubt"], strict=True)]


def _require_some(rows: pd.DataFrame, leftovers: Leftovers) -> None:
    if rows.empty:
        raise InputError("\n  ".join(["No photo could be matched to a scan.", *listed(leftovers.table)]))
