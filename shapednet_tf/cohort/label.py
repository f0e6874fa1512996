"""Write a cohort's table again with a box for each photo."""

import os
from pathlib import Path

from shapednet_tf.cohort.boxes import Detector, fill_boxes
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.columns import BOX
from shapednet_tf.cohort.contact_sheet import page_paths, write_contact_sheet
from shapednet_tf.cohort.problems import in_order, raise_errors
from shapednet_tf.cohort.rules import box_shapes
from shapednet_tf.cohort.table import write_table
from shapednet_tf.errors import InputError
from shapednet_tf.progress import say


def label_cohort(cohort: Cohort, out: str | Path, detector: Detector | None = None) -> list[Path]:
    """Write the CSV table `out` and a contact sheet beside it, and return their paths."""
    out = Path(out)
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the table is written as CSV; give --out a name that ends in .csv.")
    pages = page_paths(out, len(cohort.table))
    for path in (out, *pages):
        if path.exists():
            raise InputError(f"{path} exists already, and is never overwritten; give --out another name.")
    # A cell or a row that could not be read would be missing from the new table.
    raise_errors(cohort.path, [*cohort.problems, *box_shapes(cohort.table)])
    for problem in in_order(cohort.problems):
        say(f"warning: {problem}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out.parent} cannot be made ({error.strerror}); give another --out.") from None

    table = fill_boxes(cohort, detector).table
    folder = out.parent.resolve()
    photos = [Path(os.path.relpath(path, folder)).as_posix() for path in table["path"]]
    # Where one row became several, only an id keeps them one person.
    ids = [] if table["row"].is_unique else ["subject_id"]
    write_table(table.assign(photo=photos)[list(dict.fromkeys([*cohort.given_columns, *ids, *BOX]))], out)
    write_contact_sheet(table, pages)
    return [out, *pages]
