"""The finder's weights: the heads that ship with the package, and the whole of it in a run's folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import numpy as np

from shapednet_tf.files import replacing
from shapednet_tf.network.finder import build_finder
from shapednet_tf.network.int8 import Int8, as_int8, round_to_int8
from shapednet_tf.network.weights.dinov2_file import load_dinov2

FINDER_WEIGHTS = Path(__file__).with_name("finder.npz")  # from tools/train_finder.py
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
    round_to_int8(model)
    return model


def save_finder(model: keras.Model, path: Path) -> None:
    """Each weight under its number. One that was rounded is its whole numbers, with `scale N` beside it."""
    arrays: dict[str, np.ndarray] = {}
    for number, weight in enumerate(model.get_weights()):
        if (small := as_int8(weight)) and np.array_equal(small.values(), weight):
            arrays |= {f"{number}": small.whole, f"scale {number}": small.scale}
        else:
            arrays[f"{number}"] = weight
    with replacing(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **arrays)


def finder_weights(arrays: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """From the contents of such a file."""
    return [
        Int8(array, arrays[f"scale {name}"]).values() if array.dtype == np.int8 else array
        for name, array in arrays.items()
        if name.isdecimal()
    ]
