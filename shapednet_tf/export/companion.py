"""The LiteRT files that travel inside a SavedModel, so that `predict` and `app` need not start TensorFlow."""

from pathlib import Path

import tensorflow as tf

from shapednet_tf.export.converting import to_litert
from shapednet_tf.inference.signatures import Signatures, Specs, traced
from shapednet_tf.prediction.lite import FILES


def has_companion(signatures: Signatures) -> bool:
    """A network as large as the paper's is faster in TensorFlow, which can use bfloat16 or a GPU."""
    return not signatures.inference.network.bfloat16_weights


def write_companion(signatures: Signatures, folder: Path) -> None:
    each = ((None, len(signatures.fitted.estimators.targets)), tf.float32)
    person: Specs = {
        "values": each,
        "highs": each,
        "view": ((None,), tf.int32),
        "inputs": signatures.canvas_specs["inputs"],
    }
    graphs = {
        "canvas": (signatures.of_canvas, signatures.canvas_specs),
        "combine": (signatures.of_person, person),
    }
    for name, (function, specs) in graphs.items():
        (folder / FILES[name]).write_bytes(to_litert({name: traced(function, specs, batch=1)}))
