"""The predictor for a phone. The app decodes the photo; everything after that is in the model."""

import json
from pathlib import Path

import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from shapednet_tf.export.converting import to_litert
from shapednet_tf.export.publishing import CHECK_LEVEL, require_agreement
from shapednet_tf.export.saved_model import check_inputs, describe
from shapednet_tf.inference.answers import without_outline
from shapednet_tf.inference.signatures import Signatures, traced
from shapednet_tf.runtime import native_silence


def write_litert(signatures: Signatures, folder: Path, interval_level: float, card: str) -> None:
    """Write the model into `folder`, with built-in operators only, and compare it with the run."""
    inputs, specs = check_inputs(signatures), signatures.canvas_specs
    numbers, photo = (
        traced(lambda **given: without_outline(signatures.of_canvas(**given)), specs, batch=1),
        [name for name in specs if name != "inputs"],
    )
    endpoints = {
        "serving_default": traced(
            lambda **canvas: numbers(*canvas.values(), inputs["inputs"]),
            {name: specs[name] for name in photo},
            batch=1,
        ),
        "self_check": traced(signatures.self_check, {"level": ((), tf.float32)}, batch=1),
        **({"with_inputs": numbers} if signatures.fitted.estimators.inputs else {}),
    }
    model = to_litert(endpoints)
    with native_silence():
        runner = Interpreter(model_content=model).get_signature_runner
        found = runner("serving_default")(**{name: inputs[name] for name in photo})
        found |= runner("self_check")(level=CHECK_LEVEL)
    require_agreement(found, numbers(*inputs.values()) | signatures.expected_self_check(CHECK_LEVEL))

    about = json.dumps(describe(signatures, interval_level), indent=2)
    (folder / "model.tflite").write_bytes(model)
    (folder / "shapednet.json").write_text(about, encoding="utf-8")
    (folder / "MODEL_CARD.md").write_text(card, encoding="utf-8")
