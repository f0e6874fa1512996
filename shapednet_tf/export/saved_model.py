"""The SavedModel for TF Serving."""

import json
from pathlib import Path

import numpy as np

from shapednet_tf.export import companion
from shapednet_tf.export.converting import to_saved_model
from shapednet_tf.export.publishing import CHECK_LEVEL, require_agreement
from shapednet_tf.export.warmup import stripes, write_warmup
from shapednet_tf.images.canvas import read_canvas, stack
from shapednet_tf.inference.answers import without_outline
from shapednet_tf.inference.served import Served
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.inference.statuses import STATUSES, reasons
from shapednet_tf.prediction.lite import FILES, Graph
from shapednet_tf.prediction.predictor import ABOUT, FORMAT_VERSION
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.schema.inputs import ESTIMATORS, SEX_CODES


def describe(signatures: Signatures, interval_level: float) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "target": signatures.target,
        "targets": signatures.fitted.estimators.targets,
        "quantities": signatures.quantities,
        "inputs": signatures.fitted.estimators.inputs,
        "synthetic": signatures.synthetic,
        "views": signatures.views,
        "interval_level": interval_level,
        "canvas_px": signatures.inference.network.canvas_px,
        "bfloat16_weights": signatures.inference.network.bfloat16_weights,
        "statuses": STATUSES,
        "reasons": reasons(signatures.synthetic, signatures.views),
        "view_names": VIEWS,
        "estimator_names": ESTIMATORS[:2],
        "sex_codes": SEX_CODES,
    }


def check_inputs(signatures: Signatures) -> dict[str, np.ndarray]:
    canvas = stack([read_canvas(stripes("PNG"), signatures.inference.network.canvas_px)])
    return canvas | {"inputs": np.asarray(signatures.no_inputs(canvas["aspect"]))}


def write_saved_model(signatures: Signatures, folder: Path, interval_level: float, card: str) -> None:
    """Write the model into `folder`, reload it as Serving does, and compare it with the run."""
    to_saved_model(signatures.served(), folder)
    (folder / ABOUT).parent.mkdir()
    if lite := companion.has_companion(signatures):
        companion.write_companion(signatures, folder)
    about = describe(signatures, interval_level) | {"lite": lite}
    (folder / ABOUT).write_text(json.dumps(about, indent=2), encoding="utf-8")
    (folder / ABOUT).with_name("MODEL_CARD.md").write_text(card, encoding="utf-8")
    write_warmup(folder)

    photo, inputs = stripes("PNG"), check_inputs(signatures)
    expected = without_outline(signatures.of_canvas(**inputs))
    if lite:
        require_agreement(Graph(folder / FILES["canvas"])(**inputs), expected)
    reloaded = Served(folder, through_loader=True)
    found = reloaded("serving_default", photo_bytes=[photo])
    places = {
        "status": STATUSES.index(found["status"][0].decode()),
        "view": ["", *VIEWS].index(found["view"][0].decode()) - 1,
        "estimator": ["", *ESTIMATORS].index(found["estimator"][0].decode()) - 1,
    }
    require_agreement(found | {name: np.array([place]) for name, place in places.items()}, expected)
    require_agreement(reloaded("self_check", level=CHECK_LEVEL), signatures.expected_self_check(CHECK_LEVEL))
