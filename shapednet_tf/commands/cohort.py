"""`shapednet assemble`, `check`, `encode` and `label`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from shapednet_tf.commands.options import PLAIN_COHORT, PLAIN_TABLE, CohortFlags, Repeated, TableFlags, listed
from shapednet_tf.errors import InputError
from shapednet_tf.schema.measures import BODY_FAT


def assemble(
    *tables: Path,
    photos: str | None = None,
    out: Path,
    target: str = BODY_FAT,
    keep: Repeated = (),
    days: int = 7,
    dates: Literal["dmy", "mdy"] | None = None,
    keep_doubtful: bool = False,
    flags: TableFlags = PLAIN_TABLE,
) -> None:
    """Join a lab's exports and camera folders into a cohort table, and list what is left over.

    Parameters
    ----------
    tables
        Exports with an id and a date, such as REDCap's and the scanner's; or the folder of a photo station.
    photos
        The folder of photos, or a pattern that says where the id is, as in "camera/{subject_id}/*".
        A photo station's table names its own.
    out
        The new CSV table.
    target
        The columns to estimate. The rows that have the first are the scans.
    keep
        A further column to pass on. May be repeated.
    days
        How far a photo or a form may be from its scan.
    dates
        The order of day and month, where a table does not tell.
    keep_doubtful
        Keep photos that seem swapped, crowded or cut off. They are listed either way.
    """
    from shapednet_tf.assembly.assemble import assemble

    print(
        assemble(
            tables,
            photos=photos,
            out=out,
            target=target,
            keep=keep,
            days=days,
            dates=dates,
            keep_doubtful=keep_doubtful,
            **flags.options,
        )
    )


def check(
    cohort: Path,
    /,
    *,
    judge: int = 200,
    format: Literal["text", "json"] = "text",
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """List a cohort's summary and all its problems, or judge a folder of photos against the protocol.

    The exit status is 2 if there are errors, or in a folder if a photo must be taken again. Warnings alone do
    not stop training.

    Parameters
    ----------
    cohort
        The table (CSV, TSV or XLSX), or a folder of photos, or one photo.
    judge
        How many of a table's photos are judged against the protocol, at about two a second. 0 for none.
    format
        Text for people, or JSON for programs.
    """
    from shapednet_tf.cohort.check import check_cohort
    from shapednet_tf.images.photos import is_photo
    from shapednet_tf.prediction.protocol import with_protocol_warnings

    if judge < 0:
        raise InputError(f"--judge is {judge}. Give a number of photos, or 0 for none.")
    if cohort.is_dir() or is_photo(cohort):
        _check_photos(cohort, format)
        return
    read = options.read(cohort)
    findings = with_protocol_warnings(check_cohort(read), read, judge)
    if format == "json":
        problems = [{"row": p.row, "severity": p.severity, "message": p.message} for p in findings.problems]
        report = {"ok": not findings.errors, "summary": asdict(findings.summary), "problems": problems}
        print(json.dumps(report, indent=2))
    else:
        print(findings)
    if findings.errors:
        sys.exit(2)


def _check_photos(folder: Path, format: str) -> None:
    from shapednet_tf.prediction.protocol import check_photos

    judged = check_photos(folder)
    if format == "json":
        photos = [{"photo": str(photo), **verdict._asdict()} for photo, verdict in judged.verdicts.items()]
        print(json.dumps({"ok": not judged.refused, "photos": photos}, indent=2))
    else:
        print(judged)
    if judged.refused:
        sys.exit(2)


def encode(cohort: Path, /, *, out: Path, visits: str = "", options: CohortFlags = PLAIN_COHORT) -> None:
    """Write a shape table: a few dozen numbers in place of each photo, with no id, path or date.

    It is still personal data, as tape measures are.

    Parameters
    ----------
    cohort
        The table: CSV, TSV or XLSX.
    out
        The new CSV table. The key to its ids goes beside it, and must stay in the lab.
    visits
        The visits in their order, where dates, rows and names do not tell it.
    """
    from shapednet_tf.prediction.shape_table import encode

    print(encode(options.read(cohort), out, visits=listed(visits)))


def label(
    cohort: Path,
    /,
    *,
    out: Path,
    masks: Path | None = None,
    weights: Path | None = None,
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Write the table again with each person's box, and a contact sheet beside it.

    Parameters
    ----------
    cohort
        The table: CSV, TSV or XLSX. It needs no reference values yet.
    out
        The new CSV table.
    masks
        A folder for each person's mask, as a PNG.
    weights
        YOLOv3's weights, to take the boxes from it in place of the person finder. It draws no masks.
    """
    if masks and weights:
        raise InputError("YOLOv3 draws no masks. Leave out --weights, or --masks.")
    unboxed = options.read(cohort, target="")
    from shapednet_tf.cohort.label import label_cohort
    from shapednet_tf.inference.yolo import with_yolo

    for path in label_cohort(unboxed, out, with_yolo(weights) if weights else None, masks):
        print(path)
