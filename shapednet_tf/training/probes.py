"""What is learned from altered copies of a cohort's photos: probes that refuse them, and a steadier output.

A shipped probe would have to guess what is usual. Fitted here, it learns this cohort's clothes and cameras.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

from shapednet_tf.images.alterations import KINDS, Stature, cover_face, hold_card, loose_shirt
from shapednet_tf.images.canvas import Canvas, canvas_of
from shapednet_tf.schema.columns import BOX, VIEWS
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.twins import draw_people, photograph
from shapednet_tf.twins.scenes import SCENES

STRETCH = (1.15, 1.3)
DRAWN = {"shirt": loose_shirt, "card": hold_card, "face": cover_face}
MOST_PLAIN_PHOTOS = 600
FACES_EACH = 2  # times as many photos steady an output as teach each probe
STEADINESS, STEADYING_PENALTY = 5.0, 0.15
PENALTY = 0.05  # for features whose variances add up to 1
TWINS_A_VIEW = 45


def altered_copies(cache: CanvasCache, rows: pd.DataFrame, kind: str) -> list[str]:
    """Put a copy of each row's photo into the cache, with one of `KINDS` or a covered `face`.

    Gives their keys.
    """
    by_key = {f"{kind}:{row['path']}": row for row in rows.to_dict("records")}

    def make(key: str) -> Canvas:
        row = by_key[key]
        canvas = cache[row["path"]]
        random = np.random.default_rng(list(hashlib.sha256(f"{kind}{row['sha256']}".encode()).digest()))
        if kind not in DRAWN:
            return canvas._replace(
                aspect=canvas.aspect * random.uniform(*STRETCH) ** (1 if kind == "wider" else -1)
            )
        box = np.array([row[name] for name in BOX]) / np.tile(canvas.size_px, 2)
        person = Stature.on_canvas(box, canvas.aspect, cache.side_px)
        return canvas._replace(pixels=DRAWN[kind](canvas.pixels, person, random))

    cache.add(list(by_key), make, "Altering photos")
    return list(by_key)


def twins_from_every_view(cache: CanvasCache) -> tuple[list[str], np.ndarray]:
    """Put twins into the cache, in every scene. Gives their keys, and each one's place in `VIEWS`."""
    people = draw_people(len(VIEWS) * TWINS_A_VIEW, seed=2**31).to_dict("records")

    def make(key: str) -> Canvas:
        number = int(key.removeprefix("twin:"))
        view, scene = VIEWS[number % len(VIEWS)], list(SCENES)[number % len(SCENES)]
        return canvas_of(photograph(people[number], view=view, scene=scene).pixels, cache.side_px)

    cache.add(keys := [f"twin:{number}" for number in range(len(people))], make, "Rendering other views")
    return keys, np.arange(len(people)) % len(VIEWS)


def steadied(weights: list[np.ndarray], plain: np.ndarray, moves: np.ndarray) -> list[np.ndarray]:
    """An output's weights, changed so that `plain` photos read as before, and a cover `moves` none."""
    (kernel, bias), mean = weights, plain.mean(axis=0)
    design = np.r_[plain - mean, STEADINESS * moves]
    wanted = np.r_[np.zeros(len(plain), "float32"), -STEADINESS * moves @ kernel[:, 0]]
    change = (
        Ridge(STEADYING_PENALTY * plain.var(axis=0).sum() + 1e-6, fit_intercept=False)
        .fit(design, wanted)
        .coef_
    )
    return [kernel + change[:, None], bias - mean @ change]


def alteration_probe(plain: np.ndarray, altered: Sequence[np.ndarray]) -> np.ndarray:
    """[features + 1, kinds]: for each kind, 0 on `plain` photos and 1 on its copies."""
    assert len(altered) == len(KINDS)
    columns = []
    for copies in altered:
        features, is_copy = np.r_[plain, copies], np.arange(len(plain) + len(copies)) >= len(plain)
        scale = _scale(features)
        weights = np.where(is_copy, len(plain) / len(copies), 1)
        ridge = Ridge(PENALTY).fit(features / scale, is_copy, weights)
        columns.append(np.r_[ridge.coef_ / scale, ridge.intercept_])
    return np.stack(columns, axis=1).astype("float32")


def view_probe(features: np.ndarray, views: np.ndarray) -> np.ndarray:
    """[features + 1, 4]: the logits of `VIEWS`."""
    scale, mean = _scale(features), features.mean(axis=0)
    fitted = LogisticRegression(C=100, class_weight="balanced").fit((features - mean) / scale, views)
    kernel = fitted.coef_.T / scale[:, None]
    return np.r_[kernel, [fitted.intercept_ - mean @ kernel]].astype("float32")


def _scale(features: np.ndarray) -> np.ndarray:
    spread = features.std(axis=0)
    return (spread + 0.3 * np.median(spread) + 1e-9) * np.sqrt(len(spread), dtype="float32")
