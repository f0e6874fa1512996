"""The finder's heads, as trained by tools/train_finder.py. They ship with the package."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np

from shapednet_tf.network.finder import build_finder
from shapednet_tf.network.weights.dinov2_file import load_dinov2

FINDER_WEIGHTS = Path(__file__).with_name("finder.npz")
HEADS = ("detector", "segmenter", "posture")


def save_heads(heads: Sequence[keras.Model], path: Path) -> None:
    np.savez_compressed(
        path, *(weights.astype("float16") for head in heads for weights in head.get_weights())
    )


def pretrained_finder(path: Path = FINDER_WEIGHTS) -> keras.Model:
    """The hub's backbone under the shipped heads."""
    model = build_finder()
    load_dinov2(*map(model.get_layer, ("encoder", "scene", "figure")))
    variables = [weight for name in HEADS for weight in model.get_layer(name).weights]
    with np.load(path, allow_pickle=False) as saved:
        for variable, weights in zip(variables, saved.values(), strict=True):
            variable.assign(weights.astype("float32"))
    return model
