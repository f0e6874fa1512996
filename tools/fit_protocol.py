"""Rebuild the probes for loose clothes and the camera's height: python tools/fit_protocol.py DATA WORK

Each is a logistic regression on the outline network's features, for the front and for the side. Twins give
both classes. The first half of BodyM's train.csv gives real people who follow the protocol, and the same
people with a shirt drawn on. Run it again whenever outline_twins.npz changes.
"""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import cv2
import cyclopts
import numpy as np
import pandas as pd
from pretrain_outline import as_drawn
from pretraining_pictures import made_up_people
from protocol_outlines import in_a_room, twin_outlines, with_drawn_shirt, with_straight_shirt
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd
from stances import shipped_encoder

from shapednet_tf.graph.finder import outline
from shapednet_tf.images.canvas import canvas_of
from shapednet_tf.inference.detectors import CANVAS_PX
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.network.weights.protocol_file import PROBED, PROTOCOL_WEIGHTS

COMPONENTS, STRENGTH, BATCH = 400, 200.0, 16

Example = tuple[str, str, np.ndarray]  # the facing, the flaw or `usual`, and the mask


def twins(count: int) -> Iterator[Example]:
    for number, person in enumerate(made_up_people("protocol", count).to_dict("records")):
        rng, facing = np.random.default_rng(number), "side" if number % 5 < 2 else "front"
        masks = twin_outlines(person, "left" if facing == "side" else "front", rng)
        yield from ((facing, name, mask) for name, mask in masks.items())
        if facing == "front" and (clothed := with_drawn_shirt(masks["usual"], rng)) is not None:
            yield facing, "loose", clothed


def real_people(data: Path, count: int) -> Iterator[Example]:
    for number, row in pd.read_csv(data / "bodym/train.csv").head(count).iterrows():
        masks = {facing: _largest_shape(data / "bodym" / row[facing]) for facing in ("front", "side")}
        yield from ((facing, "usual", mask) for facing, mask in masks.items())
        if (clothed := with_drawn_shirt(masks["front"], np.random.default_rng(number))) is not None:
            yield "front", "loose", clothed


def in_straight_shirts(examples: Iterator[Example]) -> Iterator[Example]:
    rng = np.random.default_rng(0)
    for facing, flaw, mask in examples:
        if (facing, flaw) == ("front", "usual") and (clothed := with_straight_shirt(mask, rng)) is not None:
            yield facing, "loose", clothed


def _largest_shape(path: Path) -> np.ndarray:
    mask = np.asarray(cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_2))
    _, labels, facts, _ = cv2.connectedComponentsWithStats(mask // 128)
    return np.uint8(255) * (labels == 1 + facts[1:, cv2.CC_STAT_AREA].argmax())


def features_of(examples: Iterator[Example]) -> dict[str, np.ndarray]:
    """As `cutout` gives them: the mean for an outline and its mirror image."""
    network, forward = shipped_encoder().network, shipped_encoder().forward
    found: dict[str, list] = {"facing": [], "flaw": [], "features": []}
    while batch := list(islice(examples, BATCH)):
        facings, flaws, masks = zip(*batch, strict=True)
        aspect, box, window, mask = as_drawn(*(canvas_of(np.dstack([m] * 3), CANVAS_PX) for m in masks))
        pictures = outline(box, window, mask, aspect, network.size_px)
        nothing = np.zeros((len(batch), APPEARANCE_FEATURES), "float32")
        both = [forward([side, nothing])["detail"] for side in (pictures, pictures[:, :, ::-1])]
        found["features"] += list(np.mean(both, axis=0)[:, :-APPEARANCE_FEATURES])
        found["facing"] += facings
        found["flaw"] += flaws
    return {name: np.array(values) for name, values in found.items()}


def through_the_finder(count: int) -> dict[str, np.ndarray]:
    """Twins in rooms, as `features_of` gives them. The finder rounds corners and loses fingers."""
    encoder, loose, features = shipped_encoder(), np.arange(count) % 3 == 0, []
    for number, person in enumerate(made_up_people("protocol in rooms", count).to_dict("records")):
        pixels = in_a_room(person, loose[number], np.random.default_rng([1, number]))
        reading = encoder.read_canvases([canvas_of(pixels, encoder.network.canvas_px)])
        features.append(reading.features[0, encoder.groups["outline"]])
    flaws = np.where(loose, "loose", "usual")
    return {"facing": np.full(count, "front"), "flaw": flaws, "features": np.array(features)}


def kernel_of(features: np.ndarray, flaws: np.ndarray) -> np.ndarray:
    """[features + 1, PROBED]: each flaw's logit against all the other outlines."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    scale = (spread + np.median(spread)) * np.sqrt(len(spread), dtype="float32")
    axes = (
        randomized_svd((features - mean) / scale, COMPONENTS, n_iter=2, random_state=0)[2].T / scale[:, None]
    )
    scores, columns = (features - mean) @ axes, []
    for name in PROBED:
        fitted = LogisticRegression(C=STRENGTH, max_iter=1000).fit(scores, flaws == name)
        weights = axes @ fitted.coef_[0]
        columns.append(np.r_[weights, fitted.intercept_ - mean @ weights])
    return np.stack(columns, axis=1).astype("float32")


def main(
    data: Path,
    work: Path,
    drawn: int = 600,
    in_rooms: int = 270,
    people: int = 800,
    out: Path = PROTOCOL_WEIGHTS,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    parts, sources = (
        [],
        {
            "twins": lambda: features_of(twins(drawn)),
            "people": lambda: features_of(real_people(data, people)),
            "shirts": lambda: features_of(
                in_straight_shirts(chain(twins(drawn // 2), real_people(data, people // 2)))
            ),
            "rooms": lambda: through_the_finder(in_rooms),
        },
    )
    for name, make in sources.items():
        if not (path := work / f"protocol_{name}.npz").exists():
            np.savez(path, allow_pickle=False, **make())
        parts.append(np.load(path))
    facing, flaw, features = (
        np.concatenate([p[name] for p in parts]) for name in ("facing", "flaw", "features")
    )
    kernels = {name: kernel_of(features[facing == name], flaw[facing == name]) for name in ("front", "side")}
    np.savez_compressed(out, allow_pickle=False, **kernels)


if __name__ == "__main__":
    cyclopts.run(main)
