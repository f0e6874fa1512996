"""Boxes from YOLO text files: a line of class, centre x, centre y, width and height, as fractions."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from shapednet_tf.images.photos import UnreadablePhoto, read_photo
from shapednet_tf.schema.columns import BOX
from shapednet_tf.tables.problems import Problem, error, warning

PERSON_CLASS = 0
MAX_LABEL_BYTES = 100_000


def with_yolo_boxes(table: pd.DataFrame) -> tuple[pd.DataFrame, list[Problem]]:
    """Give each row that has no box the one in `name.txt`, if that lies beside its `name.jpg`."""
    table, problems = table.copy(), []
    for index, path, row in table.loc[table[BOX].isna().all(axis=1), ["path", "row"]].itertuples():
        label = Path(os.path.splitext(path)[0] + ".txt")  # noqa: PTH122
        if not os.path.isfile(label):  # noqa: PTH113
            continue
        try:
            people = _people(label)
        except (OSError, ValueError):
            problems.append(warning(row, f"{label.name} is not a YOLO label file, so it is not used."))
            continue
        if len(people) != 1:
            cause = f"{label.name} has {len(people)} boxes of class {PERSON_CLASS} (person)"
            report = error if len(people) else warning
            problems.append(report(row, f"{cause}; a photo needs exactly one."))
        elif not ((people >= 0) & (people <= 1)).all():
            problems.append(error(row, f"{label.name} has values outside 0 to 1; YOLO boxes are fractions."))
        else:
            table.loc[index, BOX] = _in_pixels(people[0], path)
    return table, problems


def _people(label: Path) -> np.ndarray:
    """[people, 4]. A sixth number on a line, a detector's confidence, is ignored."""
    if label.stat().st_size > MAX_LABEL_BYTES:
        raise ValueError("too long for a label file")
    lines = [line.split() for line in label.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    if any(len(line) not in (5, 6) for line in lines):
        raise ValueError("not a line for each box")
    boxes = np.array([line[:5] for line in lines], dtype=float).reshape(-1, 5)
    return boxes[boxes[:, 0] == PERSON_CLASS, 1:]


def _in_pixels(box: np.ndarray, path: str) -> np.ndarray:
    try:
        photo = read_photo(path, min_side_px=1)
    except UnreadablePhoto:
        return np.full(4, np.nan)  # The check of the photos names this row.
    centre, size = box[:2], box[2:]
    corners = np.concatenate([centre - size / 2, centre + size / 2]).clip(0, 1)
    return (corners * np.tile([photo.width_px, photo.height_px], 2)).round(1)
