"""The networks that were trained on twins. They ship with the package."""

from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

from shapednet_tf.network.int8 import round_to_int8
from shapednet_tf.network.model import parts_of

TWINS_WEIGHTS = Path(__file__).with_name("compact_twins.npz")  # from tools/pretrain_compact.py
OUTLINE_WEIGHTS = Path(__file__).with_name("outline_twins.npz")  # from tools/pretrain_outline.py


class Readout(NamedTuple):
    """Linear outputs on the trunk's last map, one for each measure that the network learned to read."""

    names: list[str]
    kernel: np.ndarray  # [features, measures], in each measure's own unit
    bias: np.ndarray  # [measures]
    implied: np.ndarray = np.zeros(0)  # [terms, measures]: each output as the inputs predict it among twins


def save_twins(model: keras.Model, readout: Readout, path: Path) -> None:
    # Training rounds the convolutions to bfloat16, so storing them in float16 loses next to nothing.
    weights = (weight.numpy() for weight in _shared(model))
    np.savez_compressed(
        path,
        *(w.astype("float16") if w.ndim == 4 else w for w in weights),
        **{name: part for name, part in readout._asdict().items() if len(part)},
    )


def load_twins(model: keras.Model, path: Path = TWINS_WEIGHTS) -> None:
    """Fill the backbone, and the heads if the model has them."""
    with np.load(path, allow_pickle=False) as saved:
        for number, variable in enumerate(_shared(model)):
            variable.assign(saved[f"arr_{number}"].astype("float32"))


def load_outline(model: keras.Model) -> None:
    """The outline network, which stays frozen."""
    load_twins(model, OUTLINE_WEIGHTS)
    round_to_int8(model.get_layer("trunk"))


def twins_readout(path: Path = TWINS_WEIGHTS) -> Readout:
    with np.load(path, allow_pickle=False) as saved:
        return Readout(
            saved["names"].tolist(), saved["kernel"], saved["bias"], saved.get("implied", np.zeros(0))
        )


def _shared(model: keras.Model) -> list[keras.Variable]:
    return [weight for part in parts_of(model) for weight in part.weights]
