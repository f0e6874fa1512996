"""Make the person boxes that a cohort lacks, and the masks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.progress import say
from shapednet_tf.schema.columns import BOX
from shapednet_tf.wording import counted, listing


class Found(NamedTuple):
    """What a detector makes of one photo. A `doubt` says why the photo needs a look, or has no box."""

    box_px: np.ndarray | None = None
    doubt: str = ""
    view: str = ""  # which way the person faces, if it can tell
    mask: Callable[[], np.ndarray] | None = None  # makes it: uint8, the size of the upright photo


Detector = Callable[[Sequence[str]], Iterator[Found]]  # from the paths of photos

UNREADABLE = Found(doubt="the photo cannot be read")
NOBODY = Found(doubt="no upright person was found")
SEVERAL = Found(doubt="there seems to be more than one person")


def fill_boxes(
    cohort: Cohort, detector: Detector, each: Callable[[int, Found], None] | None = None
) -> Cohort:
    """The cohort with a box for each photo that had none. Rows in doubt are named on standard error.

    `each` is given every photo's place in the table and result, also where the table has a box.
    """
    table, doubts = cohort.table.copy(), defaultdict(list)
    lacking = table[BOX].isna().any(axis=1).to_numpy()
    places = np.arange(len(table)) if each else np.flatnonzero(lacking)
    boxes = table[BOX].to_numpy(float, copy=True)
    for place, found in zip(places, detector(table["path"].iloc[places].tolist()), strict=True):
        if each:
            each(int(place), found)
        if found.doubt:
            doubts[found.doubt].append(table["row"].iloc[place])
        if found.box_px is not None and lacking[place]:
            boxes[place] = found.box_px.round(1)
    table[BOX] = boxes
    unsure = sum(map(len, doubts.values()))
    say(f"Found one whole person in {len(places) - unsure:,} of {counted(len(places), 'photo')}.")
    for doubt, rows in doubts.items():
        say(f"Unsure, as {doubt}: {'row' if len(rows) == 1 else 'rows'} {listing(rows)}.")
    return cohort.with_table(table)
