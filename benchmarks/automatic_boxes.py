"""How well the plain-backdrop method boxes twins, real silhouettes and everyday photos.

    SHAPEDNET_DATA=... python benchmarks/automatic_boxes.py

Without SHAPEDNET_DATA, only the twins are measured.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from cyclopts import run

from shapednet_tf.cohort.boxes import fill_boxes
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.columns import BOX
from shapednet_tf.cohort.photos import read_photo
from shapednet_tf.twins.write import write_twins


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).clip(0).prod(axis=1)
    return shared / ((a[:, 2:] - a[:, :2]).prod(axis=1) + (b[:, 2:] - b[:, :2]).prod(axis=1) - shared)


def mask_box(path: str) -> list[int]:
    """The box of a silhouette's largest white part, at full size. The other parts are specks and shoes."""
    white = (read_photo(path).pixels[..., 0] > 127).astype(np.uint8)
    parts = cv2.connectedComponentsWithStats(white)[2][1:]
    left, top, width, height, _ = parts[parts[:, cv2.CC_STAT_AREA].argmax()]
    return [left, top, left + width, top + height]


def cohorts(folder: Path, count: int, seed: int) -> Iterator[tuple[str, Cohort]]:
    """Each with its true boxes. The everyday photos have none, since no box is the right answer there."""
    yield "studio twins, front", Cohort.read(write_twins(folder / "front", count=count, seed=seed))
    others = write_twins(folder / "others", count=count // 3, seed=seed, views=("back", "left", "right"))
    yield "studio twins, other views", Cohort.read(others)
    rooms = write_twins(folder / "rooms", count=count, seed=seed, scene="varied")
    yield "twins in furnished rooms", Cohort.read(rooms)
    if data := os.environ.get("SHAPEDNET_DATA"):
        for view in ("front", "side"):
            bodym = Cohort.read_without_target(Path(data, "bodym/train.csv"), columns={"photo": view})
            bodym.table[BOX] = [mask_box(path) for path in bodym.table["path"]]
            yield f"BodyM, {view}", bodym
        yield (
            "COCO",
            Cohort.read_without_target(Path(data, "coco_people/index.csv"), columns={"photo": "file"}),
        )


def score(cohort: Cohort) -> dict[str, float]:
    start_s = time.process_time()
    with redirect_stderr(StringIO()):
        found = fill_boxes(cohort.with_table(cohort.table.assign(**dict.fromkeys(BOX, np.nan)))).table[BOX]
    cpu_s = time.process_time() - start_s
    overlaps = pd.Series(iou(found.to_numpy(), cohort.table[BOX].to_numpy(float)))
    return {
        "photos": len(found),
        "unsure": found["x_min"].isna().sum(),
        "IoU >= 0.9": (overlaps >= 0.9).sum(),
        "mean IoU": overlaps.mean(),
        "lowest IoU": overlaps.min(),
        "CPU ms a photo": 1000 * cpu_s / len(found),
    }


def main(count: int = 300, seed: int = 100) -> None:
    """Box `count` twins of each kind, and all the public photos."""
    with tempfile.TemporaryDirectory() as folder:
        scores = {name: score(cohort) for name, cohort in cohorts(Path(folder), count, seed)}
    print(pd.DataFrame.from_dict(scores, orient="index").round(3).to_string())


if __name__ == "__main__":
    run(main)
