"""The gradient of the estimate over the picture, averaged over people."""

import cv2
import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from shapednet_tf.config import Settings
from shapednet_tf.images.canvas import stack
from shapednet_tf.inference.finder import outline
from shapednet_tf.inference.model import region_of
from shapednet_tf.schema.columns import BOX
from shapednet_tf.training.cache import CanvasCache

FEWEST_PEOPLE, MOST_PEOPLE = 20, 48  # a mean of fewer could show somebody
BLUR_PX = 2.0


def mean_saliency(
    model: keras.Model, settings: Settings, rows: pd.DataFrame, cache: CanvasCache
) -> dict[str, np.ndarray]:
    """Empty for too few people, and for a network that reads the whole photo, where people do not line up."""
    network = settings.network
    rows = (
        rows[rows["view"] == settings.views[0]].dropna(subset=BOX).drop_duplicates("subject_id")[:MOST_PEOPLE]
    )
    if len(rows) < FEWEST_PEOPLE or not network.reads_region:
        return {}
    given, others = stack([cache[path] for path in rows["path"]]), []
    if network.reads_cutout:
        seen = cache.sightings(rows["path"].tolist())
        pictures, others = (
            outline(seen.box, seen.window, tf.constant(seen.mask), given["aspect"], network.size_px),
            [seen.appearance],
        )
    else:
        box = rows[BOX].to_numpy("float32") / np.tile(given["size_px"], 2)
        pictures, _ = region_of(tf.constant(given["canvas"]), given["aspect"], box, network)
    with tf.GradientTape() as tape:
        tape.watch(pictures)
        outputs = model([pictures, *map(tf.constant, others)] if others else pictures)
    gradient, found = (
        np.sum(tape.gradient(outputs["fat"], pictures), axis=-1),
        {"people": np.array(len(rows))},
    )
    if others:
        masks, kernel = np.asarray(pictures)[..., 0], model.get_layer("fat").get_weights()[0]
        gradient *= np.hypot(*np.gradient(masks, axis=(1, 2)))
        # Prediction averages the outline and its mirror image.
        gradient += gradient[..., ::-1] if network.mirror_average else 0
        share = np.std(others[0] @ kernel[-others[0].shape[1] :]) / (
            np.std(np.asarray(outputs["detail"]) @ kernel) + 1e-9
        )
        found |= {"outline": masks.mean(axis=0), "appearance": np.array(share)}
    return found | {
        "map": cv2.GaussianBlur((gradient if others else np.abs(gradient)).mean(axis=0), (0, 0), BLUR_PX)
    }
