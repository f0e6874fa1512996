"""The `compact` network as trained on twins by tools/pretrain_compact.py. It ships with the package."""

from pathlib import Path

import keras
import numpy as np

TWINS_WEIGHTS = Path(__file__).with_name("compact_twins.npz")


def save_twins(model: keras.Model) -> None:
    """The fat output is stored for an `output_scale` of 1."""
    *weights, kernel, bias = [
        w for part in ("trunk", "heads", "fat") for w in model.get_layer(part).get_weights()
    ]
    (rescaling,) = (layer for layer in model.layers if isinstance(layer, keras.layers.Rescaling))
    np.savez(TWINS_WEIGHTS, *weights, kernel * rescaling.scale, bias * rescaling.scale)


def load_twins(model: keras.Model, parts: tuple[str, ...]) -> None:
    """Fill the first of the trunk, the heads and the fat output."""
    with np.load(TWINS_WEIGHTS, allow_pickle=False) as saved:
        variables = [variable for part in parts for variable in model.get_layer(part).weights]
        for variable, values in zip(variables, saved.values(), strict=False):
            variable.assign(values)
