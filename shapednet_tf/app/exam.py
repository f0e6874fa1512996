"""What the page shows for one photo."""

import base64
import io
from typing import TYPE_CHECKING, Any

from PIL import Image

from shapednet_tf.images.photos import read_photo

if TYPE_CHECKING:
    from shapednet_tf.inference.predictor import Predictor

PREVIEW_PX = 1200


def examine(predictor: "Predictor", photo: bytes) -> dict[str, Any]:
    """The photo's record, with the target's value as `estimate`, and a `preview` if it could be read."""
    [record] = predictor.predict(photo)
    preview = None if record["status"] == "unreadable" else _preview(photo)
    return record | {"estimate": record[predictor.target], "preview": preview}


def _preview(content: bytes) -> dict[str, Any]:
    """Made here, since most browsers cannot show HEIC, and so that it is turned just as the model saw it."""
    photo = read_photo(content, min_side_px=PREVIEW_PX)
    image, file = Image.fromarray(photo.pixels), io.BytesIO()
    image.thumbnail((PREVIEW_PX, PREVIEW_PX))
    image.save(file, "JPEG", quality=90)
    url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"url": url, "width_px": photo.width_px, "height_px": photo.height_px}
