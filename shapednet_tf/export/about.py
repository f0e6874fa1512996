"""What lies beside an exported model: shapednet.json, the model card, and the backbone's licence."""

import json
from importlib.resources import files
from pathlib import Path

from shapednet_tf import formats
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.prediction.exports import digest
from shapednet_tf.schema.checks import STATUS_OF_CHECK, STATUSES
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.schema.inputs import ESTIMATORS, SEX_CODES

SIGNATURES = ("canvas", "exam", "look", "glance")
ABOUT_NAME = "shapednet.json"
LICENCE = "LICENSE_DINOV2.md"


def write_about(
    signatures: Signatures, folder: Path, beside: Path, card: str, companion: Path | None = None
) -> None:
    """Into `beside`, once all of the model's own files are in `folder`."""
    estimator, settings = signatures.fitted.estimator, signatures.encoder.settings
    own = sorted(path for path in folder.rglob("*") if path.suffix == ".tflite" or "variables." in path.name)
    own += folder.glob("saved_model.pb")
    reasons = {status: dict[str, None]() for status in STATUSES}
    for status, reason in zip(STATUS_OF_CHECK, signatures.reasons, strict=True):
        reasons[status][reason] = None
    about = {
        "format_version": formats.VERSION,
        "model_id": signatures.model_id,
        "encoder_id": signatures.encoder_id,
        "files": {path.relative_to(folder).as_posix(): digest(path.read_bytes()) for path in own},
        # For each of the package's own signatures, the LiteRT file that has it.
        "lite": dict.fromkeys(SIGNATURES, companion.relative_to(folder).as_posix()) if companion else {},
        "target": estimator.targets[0],
        "targets": estimator.targets,
        "quantities": signatures.fitted.quantities,
        "inputs": estimator.inputs,
        "optional": [
            name
            for name in estimator.inputs
            if all(name in its.optional for its in estimator.regressions.values())
        ],
        "synthetic": signatures.synthetic,
        "views": settings.views,
        "interval_level": settings.interval_level,
        "canvas_px": settings.network.canvas_px,
        "glance_px": signatures.encoder.glance_px,
        "bfloat16_weights": settings.network.bfloat16_weights,
        "statuses": STATUSES,
        "reasons": [" Or: ".join(each) for each in reasons.values()],
        "check_reasons": signatures.reasons,
        "notice": signatures.notice,
        "notices": signatures.notices,
        "view_names": VIEWS,
        "estimator_names": ESTIMATORS[:2],
        "sex_codes": SEX_CODES,
    }
    (beside / ABOUT_NAME).write_text(json.dumps(about, indent=2), encoding="utf-8")
    (beside / "MODEL_CARD.md").write_text(card, encoding="utf-8")
    if signatures.encoder.finder:
        (beside / LICENCE).write_bytes((files("shapednet_tf.network.weights") / LICENCE).read_bytes())
