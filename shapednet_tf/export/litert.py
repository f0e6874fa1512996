"""The predictor for a phone. The app decodes the photo; everything after that is in the model."""

import json
import tempfile
import warnings
from pathlib import Path

import tensorflow as tf

from shapednet_tf.export.publishing import CHECK_LEVEL, require_agreement
from shapednet_tf.export.saved_model import describe
from shapednet_tf.export.warmup import stripes
from shapednet_tf.images.canvas import read_canvas, stack
from shapednet_tf.inference import statuses
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.runtime import native_silence
from shapednet_tf.schema.columns import VIEWS


def write_litert(signatures: Signatures, folder: Path, interval_level: float, card: str) -> None:
    """Write the model into `folder`, with built-in operators only, and compare it with the run."""
    inputs = stack([read_canvas(stripes("PNG"), signatures.inference.network.canvas_px)])
    module = tf.Module()
    specs = [tf.TensorSpec(values.shape, values.dtype, name) for name, values in inputs.items()]
    module.numbers = tf.function(signatures.numbers, input_signature=specs, autograph=False)
    module.check = tf.function(signatures.self_check, input_signature=[tf.TensorSpec([1], name="level")])
    with tempfile.TemporaryDirectory() as scratch, native_silence(), warnings.catch_warnings(action="ignore"):
        tf.saved_model.save(module, scratch, {"serving_default": module.numbers, "self_check": module.check})
        model = tf.lite.TFLiteConverter.from_saved_model(scratch).convert()
        runner = tf.lite.Interpreter(model_content=model).get_signature_runner
        found = runner("serving_default")(**inputs) | runner("self_check")(level=CHECK_LEVEL)
    require_agreement(found, signatures.numbers(**inputs) | signatures.expected_self_check(CHECK_LEVEL))

    texts = {
        "statuses": statuses.STATUSES,
        "reasons": statuses.reasons(signatures.synthetic, signatures.views),
        "view_names": VIEWS,
    }
    about = json.dumps(describe(signatures, interval_level) | texts, indent=2)
    (folder / "model.tflite").write_bytes(model)
    (folder / "shapednet.json").write_text(about, encoding="utf-8")
    (folder / "MODEL_CARD.md").write_text(card, encoding="utf-8")
