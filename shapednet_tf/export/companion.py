"""The LiteRT files that travel inside a SavedModel, so that `predict` and `app` need not start TensorFlow."""

import warnings
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

from shapednet_tf.inference.answers import Tensors
from shapednet_tf.inference.signatures import Signatures, Specs, traced
from shapednet_tf.prediction.lite import FILES
from shapednet_tf.runtime import native_silence


def has_companion(signatures: Signatures) -> bool:
    """A network as large as the paper's is faster in TensorFlow, which can use bfloat16 or a GPU."""
    return not signatures.inference.network.bfloat16_weights


def write_companion(signatures: Signatures, folder: Path) -> dict[str, list[str]]:
    """Gives the names of each file's outputs."""
    each = ((None, len(signatures.fitted.estimators.targets)), tf.float32)
    person: Specs = {
        "values": each,
        "highs": each,
        "view": ((None,), tf.int32),
        "inputs": signatures.canvas_specs["inputs"],
    }
    return {
        "canvas": _convert(signatures.of_canvas, signatures.canvas_specs, folder / FILES["canvas"]),
        "combine": _convert(signatures.of_person, person, folder / FILES["combine"]),
    }


def _convert(function: Callable[..., Tensors], specs: Specs, path: Path) -> list[str]:
    concrete = traced(function, specs, batch=1).get_concrete_function()
    with native_silence(), warnings.catch_warnings(action="ignore"):
        path.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([concrete]).convert())
    return sorted(concrete.structured_outputs)
