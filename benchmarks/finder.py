"""The person finder's masks, boxes and views: python benchmarks/finder.py WORK_FOLDER

`--home-masks` names SAM's masks of the home photos, from tools/label_with_teachers.py.
"""

from pathlib import Path

import cv2
import cyclopts
import numpy as np
import pandas as pd
from common import FRESH_SEED, data, show, twins

from shapednet_tf import find_people
from shapednet_tf.cli import main as shapednet
from shapednet_tf.network.boxes import iou
from shapednet_tf.schema.columns import BOX


def read_mask(path: Path) -> np.ndarray:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) > 127


def box_of(mask: np.ndarray) -> list[float]:
    """Of its largest part, so that specks do not count."""
    parts = cv2.connectedComponentsWithStats(mask.astype("uint8"))[2][1:]
    x, y, width, height, _ = parts[parts[:, 4].argmax()].astype(float)
    return [x, y, x + width, y + height]


def score(name: str, work: Path, photos: list[Path], truths: list[Path] | pd.DataFrame) -> None:
    """`truths` are masks or boxes. A photo without an answer counts as an IoU of 0."""
    (folder := work / name).mkdir(parents=True)
    pd.DataFrame({"photo": photos}).to_csv(folder / "photos.csv", index=False)
    shapednet(
        [
            "label",
            str(folder / "photos.csv"),
            "--out",
            str(folder / "boxed.csv"),
            "--masks",
            str(folder / "masks"),
        ]
    )
    found = pd.read_csv(folder / "boxed.csv")
    figures = {"photos": len(found), "found": found["mask"].count()}
    if isinstance(truths, list):
        masks = [read_mask(path) for path in truths]
        ours = (None if pd.isna(path) else read_mask(folder / path) for path in found["mask"])
        overlaps = [
            0 if a is None else (a & b).sum() / (a | b).sum() for a, b in zip(ours, masks, strict=True)
        ]
        figures["median mask IoU"], truths = np.median(overlaps), pd.DataFrame(map(box_of, masks))
    boxes = np.nan_to_num(np.asarray(iou(found[BOX].to_numpy(float), truths.to_numpy(float))))
    show(
        name,
        figures | {"median box IoU": np.median(boxes), "box IoU of 0.85 or more": (boxes >= 0.85).mean()},
    )


def main(work: Path, home_masks: Path | None = None) -> None:
    street = pd.read_csv(data("street_people/index.csv")).query("split == 'test'")
    score(
        "street",
        work,
        *([data("street_people") / path for path in street[name]] for name in ("photo", "mask")),
    )
    home = sorted(data("home_photos/photos").iterdir())
    if home_masks:
        score("home", work, home, [home_masks / f"{path.stem}.png" for path in home])
    print(
        pd.crosstab(
            [path.stem.partition("_")[2] for path in home], [find_people(path)["view"] for path in home]
        )
    )
    silhouettes = (
        sorted(data("bodym/repeats/front").iterdir())[::7] + sorted(data("bodym/repeats/side").iterdir())[::7]
    )
    score("silhouettes", work, silhouettes, silhouettes)
    for scene in ("studio", "varied"):
        table = twins(work / f"{scene} twins", count=100, seed=FRESH_SEED, scene=scene).table
        score(scene, work, table["path"].tolist(), table[BOX])


if __name__ == "__main__":
    cyclopts.run(main)
