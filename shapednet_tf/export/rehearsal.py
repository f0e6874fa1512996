"""Before an export is published, it must give the run's own numbers for a drawn figure."""

import io
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw

from shapednet_tf.images.canvas import read_canvas, stack
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.prediction.predictor import Runner
from shapednet_tf.schema.checks import PHOTO_SIGNS
from shapednet_tf.schema.records import NULL, estimate_fields

TOLERANCE = 0.05  # of an estimate, in the target's unit; and of a probability
RELATIVE_TOLERANCE = 0.005
CHECK_LEVEL = np.ones(1, "float32")
TYPICAL: dict[str, float] = {"sex": 1, "age": 35, "height_cm": 168, "weight_kg": 65}
# Each limb's joints and its width, in a picture of 360 by 640 pixels.
LIMBS = (
    ([(180, 105), (180, 150)], 28),
    ([(180, 140), (180, 340)], 96),
    ([(150, 150), (108, 240), (78, 330)], 24),
    ([(210, 150), (252, 240), (282, 330)], 24),
    ([(155, 330), (146, 460), (140, 590)], 38),
    ([(205, 330), (214, 460), (220, 590)], 38),
)


def figure() -> bytes:
    picture = Image.new("RGB", (360, 640), "#28323c")
    pen = ImageDraw.Draw(picture)
    pen.ellipse((154, 45, 206, 115), "#d8b094")
    for joints, width in LIMBS:
        pen.line(joints, "#d8b094", width, "curve")
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class Rehearsal:
    """The figure itself is refused, but its evidence has every regression's estimate.

    With that evidence's signs cleared, the exam gets a number and an interval from the blend.
    """

    def __init__(self, signatures: Signatures) -> None:
        self.signatures, names = signatures, signatures.fitted.estimator.inputs
        measures = np.array([[TYPICAL.get(name, 1) for name in names] or [NULL]], "float32")
        self.photo = stack([read_canvas(figure(), signatures.encoder.network.canvas_px)]) | {
            "inputs": measures
        }
        self.evidence = np.asarray(signatures.of_canvas(**self.photo)["evidence"])
        self.exam = {"evidence": self.evidence[:, None].copy(), "inputs": np.full_like(measures, NULL)}
        self.exam["evidence"][..., : len(PHOTO_SIGNS)] = 0

    def require(self, run: Runner, photos: int | None = None, of_photo: str = "canvas") -> None:
        """`run` calls an export's signature by name. Its exams are filled up to `photos`."""
        require_agreement(run(of_photo, **self.photo), {"evidence": self.evidence})
        expected, fields = (
            self.signatures.of_exam(**self.exam),
            estimate_fields(self.signatures.fitted.quantities),
        )
        filled = np.pad(self.exam["evidence"], [(0, 0), (0, (photos or 1) - 1), (0, 0)])
        require_agreement(
            run("exam", **self.exam | {"evidence": filled}),
            {name: expected[name] for names in fields.values() for name in names},
        )

    def require_network(self, run: Runner) -> None:
        require_agreement(
            run("self_check", level=CHECK_LEVEL), self.signatures.expected_self_check(CHECK_LEVEL)
        )


def require_agreement(found: Mapping[str, np.ndarray], expected: Mapping[str, np.ndarray]) -> None:
    for name, values in expected.items():
        if not np.allclose(found[name], values, rtol=RELATIVE_TOLERANCE, atol=TOLERANCE):
            raise RuntimeError(
                f"The exported model was not published: reloaded, its {name} is {found[name]}, "
                f"and the run's is {values}."
            )
