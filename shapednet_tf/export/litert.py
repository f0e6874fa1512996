"""The predictor for a phone. The app decodes the photo; everything after that is in the model."""

from pathlib import Path

import tensorflow as tf

from shapednet_tf.export.about import write_about
from shapednet_tf.export.converting import to_litert
from shapednet_tf.export.rehearsal import Rehearsal
from shapednet_tf.inference.model import without
from shapednet_tf.inference.signatures import Signatures, traced
from shapednet_tf.prediction.lite import Graph
from shapednet_tf.schema.records import OUTLINE


def write_litert(signatures: Signatures, folder: Path, card: str) -> None:
    """Write the model into `folder`, with built-in operators only, and compare it with the run."""
    specs = signatures.canvas_specs
    with_inputs = traced(lambda **given: without(signatures.of_canvas(**given), *OUTLINE), specs, batch=1)
    endpoints = {
        "serving_default": traced(
            lambda **photo: with_inputs(*photo.values(), signatures.no_inputs(photo["aspect"])),
            {name: spec for name, spec in specs.items() if name != "inputs"},
            batch=1,
        ),
        "with_inputs": with_inputs,
        "exam": traced(signatures.of_exam, signatures.exam_specs(), batch=1),
        "self_check": traced(signatures.self_check, {"level": ((), tf.float32)}, batch=1),
    }
    model, rehearsal = to_litert(endpoints), Rehearsal(signatures)
    rehearsal.require(reloaded := Graph(model), of_photo="with_inputs")
    rehearsal.require_network(reloaded)
    (folder / "model.tflite").write_bytes(model)
    write_about(signatures, folder, folder, card)
