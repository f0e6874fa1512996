"""Make the person boxes that a cohort lacks."""

from collections import defaultdict
from collections.abc import Callable
from threading import Lock

import numpy as np

from shapednet_tf.cohort.backdrop import WORKING_SIDE_PX, Unsure, person_box
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.columns import BOX
from shapednet_tf.cohort.parallel import map_photos
from shapednet_tf.cohort.photos import UnreadablePhoto, read_photo
from shapednet_tf.cohort.problems import counted
from shapednet_tf.progress import say

Detector = Callable[[np.ndarray], np.ndarray]

MIN_CONFIDENCE = 0.5
BYSTANDER_AREA = 0.25  # Someone smaller than this share of the largest person is only in the background.

_one_at_a_time = Lock()


def fill_boxes(cohort: Cohort, detector: Detector | None = None) -> Cohort:
    """The cohort with a box for each photo that had none. Rows that stay without are named on standard error.

    The plain-backdrop method goes first, as it takes milliseconds. Where it is unsure, `detector` is
    asked: it maps upright pixels to people, [n, 5] of x_min, y_min, x_max, y_max and confidence.
    """
    table = cohort.table.copy()
    lacking = table[table[BOX].isna().any(axis=1)]
    if lacking.empty:
        return cohort
    results = map_photos(lambda path: _box_or_doubt(path, detector), list(lacking["path"]), "Finding boxes")
    table.loc[lacking.index, BOX] = [np.full(4, np.nan) if isinstance(box, str) else box for box in results]

    doubts = defaultdict(list)
    for row, result in zip(lacking["row"], results, strict=True):
        if isinstance(result, str):
            doubts[result].append(str(row))
    unsure = sum(map(len, doubts.values()))
    say(f"Found a box in {len(lacking) - unsure:,} of {counted(len(lacking), 'photo')} without one.")
    for doubt, rows in doubts.items():
        say(f"Unsure of the box, as {doubt}: {'row' if len(rows) == 1 else 'rows'} {', '.join(rows)}.")
    if unsure:
        hint = "" if detector else ", or give `shapednet label` YOLOv3's weights with --weights"
        say(f"A photo without a box trains the estimate alone. To add one, write it in the table{hint}.")
    return cohort.with_table(table)


def _box_or_doubt(path: str, detector: Detector | None) -> np.ndarray | str:
    try:
        photo = read_photo(path, min_side_px=WORKING_SIDE_PX)
        box = _find(photo.pixels, detector)
    except UnreadablePhoto:
        return "the photo cannot be read"
    except Unsure as doubt:
        return str(doubt)
    height_px, width_px = photo.pixels.shape[:2]
    shares = (box / np.tile([width_px, height_px], 2)).clip(0, 1)
    return (shares * np.tile([photo.width_px, photo.height_px], 2)).round(1)


def _find(pixels: np.ndarray, detector: Detector | None) -> np.ndarray:
    try:
        return person_box(pixels)
    except Unsure:
        if detector is None:
            raise
    with _one_at_a_time:  # A network is not promised to be thread-safe, and uses every core by itself.
        people = np.asarray(detector(pixels), float).reshape(-1, 5)
    sizes = people[:, 2:4] - people[:, :2]
    likely = (people[:, 4] >= MIN_CONFIDENCE) & (sizes > 0).all(axis=1)
    if not likely.any():
        raise Unsure("the detector sees nobody")
    areas = sizes[likely].prod(axis=1)
    if (areas >= BYSTANDER_AREA * areas.max()).sum() > 1:
        raise Unsure("the detector sees several people")
    return people[likely][areas.argmax(), :4]
