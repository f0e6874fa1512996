"""What the page's engine gives, from a `Predictor`.

`page/static/in_browser.js` gives the same from LiteRT.
"""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from shapednet_tf.errors import InputError
from shapednet_tf.images.canvas import Canvas
from shapednet_tf.images.photos import MAX_SIDE_PX, read_photo
from shapednet_tf.schema.checks import UNREADABLE
from shapednet_tf.schema.records import Record
from shapednet_tf.schema.views import FACINGS

if TYPE_CHECKING:
    from shapednet_tf.prediction.predictor import Predictor

PREVIEW_PX = 1200


def examine(predictor: "Predictor", photos: Sequence[bytes], inputs: Mapping[str, str]) -> dict[str, Any]:
    """The exam's record, with each estimate's `noise`, and what was seen in each of the `photos`."""
    records = list(predictor.stream(photos, inputs, outlines=True))
    record = records[0] if len(records) == 1 else predictor.combine(records)
    seen = [_seen(*pair, len(predictor.targets)) for pair in zip(photos, records, strict=True)]
    return record | {"noise": dict(record.noise), "photos": seen}


class Glancing:
    """A camera's frames, one after the other. What it remembers of one is in memory alone."""

    def __init__(self, predictor: "Predictor") -> None:
        self._predictor = predictor
        self._memory: np.ndarray | None = None

    def __call__(self, parts: list[bytes], values: dict[str, str]) -> dict[str, Any]:
        """The frame is RGBA.

        `values` has its own size, the `facing` that is wanted, and whether to look `afresh`.
        """
        side, sizes = (
            self._predictor.about["glance_px"],
            [values.get(name, "") for name in ("width_px", "height_px")],
        )
        sound = all(size.isdecimal() and 0 < float(size) <= MAX_SIDE_PX for size in sizes)
        if not (side and sound and len(parts[0]) == 4 * side**2 and values.get("facing") in FACINGS):
            raise InputError("That is not a frame for this model.")
        width_px, height_px = map(int, sizes)
        pixels = np.asarray(Image.frombytes("RGB", (side, side), parts[0], "raw", "RGBX"))
        memory = None if values.get("afresh") == "true" else self._memory
        found = self._predictor.glance(
            Canvas(pixels, width_px / height_px, (width_px, height_px)), values["facing"], memory
        )
        self._memory = found["memory"]
        outline = _outline(found["mask"], found["window"]) if "mask" in found else {}
        return {"check": int(found["check"]), "box": np.nan_to_num(found["box"]).tolist(), **outline}


def _seen(content: bytes, record: Record, targets: int) -> dict[str, Any]:
    """The preview is made here, since most browsers cannot show HEIC. It is turned as the model saw it."""
    seen = {"status": record.status, "reason": record["reason"], "view": record.get("view", "")}
    if record.status == UNREADABLE:
        return seen
    photo = read_photo(content, min_side_px=PREVIEW_PX)
    (image := Image.fromarray(photo.pixels)).thumbnail((PREVIEW_PX, PREVIEW_PX))
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    size_px = [photo.width_px, photo.height_px]
    return seen | {
        "url": f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}",
        **dict(zip(("width_px", "height_px"), size_px, strict=True)),
        "box": record["box"] and np.divide(record["box"], size_px * 2).tolist(),
        **(_outline(*record.outline) if record.outline and record["box"] else {}),
        # The first target from this photo alone, by which a camera's frames are put in order.
        "order": float(np.nan_to_num(record.evidence[-3 * targets :][0])),
        "shape": None if record.shape is None else record.shape.tolist(),
    }


def _outline(mask: np.ndarray, window: np.ndarray) -> dict[str, Any]:
    levels = (255 * np.nan_to_num(mask) + 0.5).astype("uint8")
    return {"mask": base64.b64encode(levels.tobytes()).decode(), "window": np.nan_to_num(window).tolist()}
