"""Requests that TF Serving runs before it takes real ones, so that the first user does not wait."""

import io
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"


def stripes(format: str) -> bytes:
    """A picture of nobody, the size of a phone's."""
    rows, columns = np.indices((960, 540))
    pixels = np.stack([rows // 4, columns // 3, (rows + columns) // 6], axis=-1).astype("uint8")
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format)
    return file.getvalue()


def write_warmup(folder: Path) -> None:
    photo = stripes("JPEG")
    requests = [
        ("serving_default", "photo_bytes", [photo]),
        ("person", "photo_bytes", [[photo]]),
        ("pixels", "pixels", np.zeros((1, 64, 48, 3), "uint8")),
    ]
    with tf.io.TFRecordWriter(str(folder / WARMUP_FILE)) as writer:
        for signature, name, values in requests:
            writer.write(_prediction_log(signature, name, tf.make_tensor_proto(values).SerializeToString()))


def _prediction_log(signature: str, name: str, tensor: bytes) -> bytes:
    """PredictionLog{predict_log{request{model_spec{signature_name}, inputs{name: tensor}}}}.

    The field numbers are those of Serving's .proto files, whose package is only an extra.
    """
    request = _field(1, _field(3, signature.encode())) + _field(
        2, _field(1, name.encode()) + _field(2, tensor)
    )
    return _field(6, _field(1, request))


def _field(number: int, content: bytes) -> bytes:
    length, digits = len(content), bytearray()
    while length >= 128:
        length, digit = divmod(length, 128)
        digits.append(digit + 128)
    return bytes([number << 3 | 2, *digits, length]) + content
