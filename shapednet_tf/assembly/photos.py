"""Each photo's person, from its path, and its scan, from its date."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path

import pandas as pd

from shapednet_tf.assembly.leftovers import Leftovers
from shapednet_tf.assembly.patterns import ID, find_pattern, matches
from shapednet_tf.assembly.places import Study
from shapednet_tf.assembly.visits import Scans, nearest
from shapednet_tf.cohort.matching import (
    as_in_a_name,
    fixed_folder,
    key_columns,
    locate,
    one_of,
    photos_below,
    plain_pattern,
)
from shapednet_tf.errors import InputError
from shapednet_tf.images.photos import UnreadablePhoto, taken_on
from shapednet_tf.parallel import map_photos
from shapednet_tf.tables.dates import day_in_path
from shapednet_tf.wording import counted, listing

_EDIT = "edit(ed|s|ado)?|bearbeitet|copy|kopie|cópia|crop(ped)?|resized|small|previews?|thumb(nail)?s?"
# What a copy's path has and its original's lacks: a word for an edit, the E of IMG_E1001, a suffix.
EDIT_MARK = re.compile(
    rf"(?<![^/])_?({_EDIT})/|copy of |[-_. ]+\(?({_EDIT})\)?([-_ ]?\d)?(?=[-_. ])"
    r"|~\d(?=\.)|(?<=img_)e(?=\d)|\.\w+$"
)
# A camera's name is four characters and four digits, so a digit after it numbers a copy.
CAMERA_NAME = re.compile(r"(?<![^/])([a-z_]{3}\w\d{4})[-_ ]?\(?(?<!\d)\d\)?$")


def find_photos(photos: str) -> tuple[Path, str, list[str]]:
    """The folder that `photos` names, its pattern below that if it has one, and the photos' paths in it."""
    folder, pattern = (
        fixed_folder(plain_pattern(photos), Path()) if re.search("[{*]", photos) else (Path(photos), "")
    )
    if pattern and ID not in pattern:
        raise InputError(f'--photos "{photos}" has no {ID}; write it like "camera/{ID}/*", or name a folder.')
    if not (names := photos_below(folder)):
        raise InputError(
            f"{folder} is not a folder with a JPEG, PNG, WebP, AVIF or HEIC file; correct --photos."
        )
    return folder, pattern, names


def match_photos(
    folder: Path, pattern: str, names: list[str], scans: Scans, days: int, leftovers: Leftovers
) -> tuple[pd.DataFrame, str]:
    """Each photo that has a scan, with its `name`, `path`, `scan` and `doubt`; and the pattern used."""
    table = scans.table
    exif = dict(
        zip(
            names, map_photos(_exif_day, [str(folder / name) for name in names], "Reading dates"), strict=True
        )
    )
    if not pattern:
        scanned = {
            person: [day.date() if pd.notna(day) else None for day in its]
            for person, its in table.groupby("subject_id")["date"]
        }
        taken = {name: exif[name] or day_in_path(name) for name in names}
        pattern = find_pattern(
            folder.as_posix(), Study(scans.people, scanned, taken, days, scans.other_numbering)
        )
    keys = table[key_columns(table, pattern, scans.path)].drop(columns="subject_id").map(as_in_a_name)
    found = matches(pattern, names, scans.people, {key: one_of(keys[key]) for key in keys})
    rows, originals = [], dict[tuple[int, str], str]()
    # The shortest path comes first, and so an original comes before its copies.
    for name in sorted(names, key=lambda name: len(name.rpartition(".")[0])):
        if not (match := found.get(name)):
            leftovers.add(name, "", f"Its path does not fit {pattern}")
            continue
        its = table[table["subject_id"].isin(scans.people.named(match["_subject_id"]))]
        for key in keys:
            its = its[keys.loc[its.index, key] == match[f"_{key}"]]
        if len(whose := its["subject_id"].unique()) != 1:
            leftovers.add(
                name,
                "",
                f"Its path could mean {listing(list(whose))}"
                if len(whose)
                else "Its path names nobody who has a scan",
            )
            continue
        rest = ID.join([match.string[: match.start("_subject_id")], match.string[match.end("_subject_id") :]])
        day = pd.Timestamp(exif[name] or day_in_path(rest))
        scan, why = nearest(its["date"], day, days)
        if scan is None:
            others = list(table.loc[table["date"] == day, "subject_id"].unique())
            hint = f"; on that day {listing(others, 4)} had a scan, so check the folder" if others else ""
            leftovers.add(name, whose[0], f"It was taken {why}{hint}")
        elif (
            original := originals.setdefault((scan, CAMERA_NAME.sub(r"\1", EDIT_MARK.sub("", rest))), name)
        ) != name:
            leftovers.add(name, whose[0], f"It is a copy of {original}")
        else:
            rows.append((name, str(folder / name), scan, day))
    return _with_scans(rows, table), f"{folder.as_posix()}/{pattern}"


def named_photos(scans: Scans, leftovers: Leftovers) -> pd.DataFrame:
    """As `match_photos`, for tables whose rows name their photos. Each photo goes with its row."""
    rows = []
    for export, placed in scans.of_rows:
        for (row, name), path in zip(
            export.photos.items(), locate(export.photos, export.path.parent), strict=True
        ):
            person, scan, why = placed.loc[row, ["subject_id", "scan", "why"]]
            if scan in scans.table.index:
                rows.append((name, path, int(scan), export.table.at[row, "date"]))
            else:
                leftovers.add(name, person, why or "Its scan is left out")
    return _with_scans(rows, scans.table)


def _with_scans(rows: list[tuple[str, str, int, pd.Timestamp]], scans: pd.DataFrame) -> pd.DataFrame:
    photos = pd.DataFrame(sorted(rows), columns=["name", "path", "scan", "taken"]).astype(
        {"taken": "datetime64[s]"}
    )
    return _with_doubts(photos.join(scans[["subject_id", "date"]], on="scan"))


def _exif_day(path: str) -> date | None:
    with suppress(UnreadablePhoto):  # It is named when the person finder cannot read it.
        return taken_on(path)
    return None


def _with_doubts(photos: pd.DataFrame) -> pd.DataFrame:
    """A `doubt` where two people's photos are each from the day of the other's scan; a `remark` on a day."""
    gaps = (photos["taken"] - photos["date"]).dt.days.abs()
    off = photos[gaps > 0]
    pairs = off.reset_index().merge(off, left_on=["taken", "date"], right_on=["date", "taken"])
    others = pairs[pairs["subject_id_x"] != pairs["subject_id_y"]].groupby("index")["subject_id_y"].first()
    # Where photos are often taken on another day, such pairs arise by chance.
    others = others if len(off) <= 0.2 * len(photos) else others[:0]
    doubts = others.map("It seems swapped with {}'s: each was taken on the day of the other's scan".format)
    remarks = [f"It was taken {counted(gap, 'day')} from the scan" if gap > 0 else "" for gap in gaps]
    photos = photos.assign(doubt=doubts.astype(str).reindex(photos.index, fill_value=""), remark=remarks)
    photos.loc[photos["taken"].isna() & photos["date"].notna(), "remark"] = (
        "It has no date, and only one scan fits"
    )
    return photos
