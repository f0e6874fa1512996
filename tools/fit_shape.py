"""Fit what tapes leave open in a twin's shape: python tools/fit_shape.py DATA_FOLDER

A circumference says nothing of width against depth, nor of the neck or the feet. This makes twins of some
of BodyM's training people, and corrects the usual shape until the mean widths of their silhouettes,
from the front and the side, match the real ones at every BMI.
"""

import json
from pathlib import Path

import cv2
import cyclopts
import numpy as np
import pandas as pd

from shapednet_tf.twins.body import Corrections, Person, fit_body, heaviness
from shapednet_tf.twins.camera import frame
from shapednet_tf.twins.light import paint_silhouette
from shapednet_tf.twins.look import dress
from shapednet_tf.twins.outline import LEVELS, square_crop, widths
from shapednet_tf.twins.population import SEXES, complete
from shapednet_tf.twins.pose import pose
from shapednet_tf.twins.scenes import SCENES

OUT = Path(__file__).parents[1] / "shapednet_tf/twins/data/shape.json"
# The rest of the table is left for benchmarks/twins_realism.py to score on.
FITTED_ROWS = 800
PEOPLE_A_ROUND, PEOPLE_FOR_SLOPES, ROUNDS = 200, 8, 2
SIZE = (300, 400)
# How large a correction is plausible.
SCALES = {
    "targets": {
        **dict.fromkeys(["chest", "thigh", "calf", "forearm", "wrist", "ankle", "shoulders"], 0.04),
        **dict.fromkeys(["head", "upper_leg_length", "lower_leg_length", "lower_arm_length"], 0.03),
    },
    "shape": {
        **dict.fromkeys(["hip_width", "waist_width", "chest_width", "paunch"], 0.1),
        **dict.fromkeys(["ribs_width", "ribs_depth", "knee", "shin", "head_width", "hands", "feet"], 0.05),
        **dict.fromkeys(["leg_gap", "crotch", "inner_thighs", "trapezius", "upper_back"], 0.15),
        **dict.fromkeys(["neck", "neck_length", "buttocks", "cupsize"], 0.3),
    },
}
NAMES = [(kind, name) for kind, scales in SCALES.items() for name in scales]
# The misfit, in standard deviations between people, that a correction of plausible size must remove.
STIFFNESS = 0.6


def as_corrections(lines: np.ndarray) -> Corrections:
    """`lines` [names, 2] are in units of `SCALES`."""
    corrections: dict[str, dict[str, list[float]]] = {kind: {} for kind in SCALES}
    for (kind, name), line in zip(NAMES, lines, strict=True):
        corrections[kind][name] = (SCALES[kind][name] * line).round(4).tolist()
    return corrections


def describe(front: np.ndarray, side: np.ndarray) -> np.ndarray:
    # Below the thighs, a side view mostly shows how far apart the feet were.
    return np.append(widths(square_crop(front)), widths(square_crop(side))[1, : LEVELS * 2 // 3])


def describe_twins(people: list[Person], lines: np.ndarray) -> np.ndarray:
    scene, described = SCENES["silhouette"], []
    for number, person in enumerate(people):
        rng = np.random.default_rng(number)
        look = dress(fit_body(person, rng, as_corrections(lines)), person, False, None, rng)
        pictures = np.zeros((2, *SIZE[::-1], 3), np.uint8)
        for picture, view in zip(pictures, ("front", "right"), strict=True):
            vertices = pose(look.body, scene.stance, view, rng)
            paint_silhouette(picture, frame(vertices, scene.framing, SIZE, rng), look, vertices)
        described.append(describe(*pictures[..., 0]))
    return np.array(described)


def fit_sex(table: pd.DataFrame, folder: Path) -> Corrections:
    table = table.sort_values("weight_kg").iloc[np.linspace(0, len(table) - 1, PEOPLE_A_ROUND).astype(int)]
    people = complete(table[["subject_id", "sex", "height_cm", "weight_kg"]]).to_dict("records")
    masks = (
        [cv2.imread(str(folder / path), cv2.IMREAD_GRAYSCALE) for path in pair]
        for pair in table[["front", "side"]].values
    )
    real = np.array([describe(*map(np.asarray, pair)) for pair in masks])
    build = np.array([[1, heaviness(person)] for person in people])
    scatter = (real - build @ np.linalg.lstsq(build, real)[0]).std(0) + 0.002

    lines = np.zeros((len(NAMES), 2))
    few = people[PEOPLE_A_ROUND // PEOPLE_FOR_SLOPES // 2 :: PEOPLE_A_ROUND // PEOPLE_FOR_SLOPES]
    nudged = [describe_twins(few, np.outer(nudge, [1, 0])).mean(0) for nudge in np.eye(len(NAMES))]
    slopes = (nudged - describe_twins(few, lines).mean(0)) / scatter
    for _ in range(ROUNDS):
        gap = np.linalg.lstsq(build, (real - describe_twins(people, lines)) / scatter)[0].T
        print(f"{people[0]['sex']}: widths are off by {np.sqrt(np.mean(gap[:, 0] ** 2)):.2f} SD")
        normal = slopes @ slopes.T + STIFFNESS**2 * np.eye(len(NAMES))
        lines += np.linalg.solve(normal, slopes @ gap - STIFFNESS**2 * lines)
    return as_corrections(lines)


def main(data: Path, out: Path = OUT) -> None:
    """Fit on the first people of `bodym/train.csv` under `data`."""
    table = pd.read_csv(data / "bodym/train.csv", nrows=FITTED_ROWS)
    out.write_text(
        json.dumps({sex: fit_sex(table[table.sex == sex], data / "bodym") for sex in SEXES}) + "\n"
    )


if __name__ == "__main__":
    cyclopts.run(main)
