"""Traced functions in the formats that leave this package."""

import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import tensorflow as tf

from shapednet_tf.export.shrinking import shrunk
from shapednet_tf.runtime import native_silence


def to_saved_model(signatures: dict[str, Any], folder: Path) -> None:
    module = tf.Module()
    module.functions = list(signatures.values())
    read = (weight for function in module.functions for weight in function.get_concrete_function().variables)
    module.weights = list({weight.ref(): weight for weight in read}.values())
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures, options)


def to_litert(signatures: dict[str, Any], rough: Collection[str] = ()) -> bytes:
    """By way of a SavedModel, which takes half the memory that converting the functions themselves does.

    The `rough` signatures trade exactness for speed.
    """
    with tempfile.TemporaryDirectory() as scratch, native_silence(), warnings.catch_warnings(action="ignore"):
        to_saved_model(signatures, Path(scratch))
        return shrunk(tf.lite.TFLiteConverter.from_saved_model(scratch).convert(), rough)
