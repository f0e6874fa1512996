"""Cutting pictures from a canvas, and changing their light.

Lengths are in photo heights along both axes: a photo spans 0 to its aspect ratio across, and 0 to 1 down.
A window has one scale for both axes, so no picture can change a body's proportions.
"""

from typing import NamedTuple

import cv2
import numpy as np

from shapednet_tf.config import Augment, Network
from shapednet_tf.images.canvas import Canvas

LUMA = np.array([0.299, 0.587, 0.114])


class Window(NamedTuple):
    centre: np.ndarray  # x, y
    size: np.ndarray  # width, height, in the network's proportions

    @classmethod
    def around(cls, box: np.ndarray, network: Network, margin: float = 1.0) -> "Window":
        shape = np.array([network.width_px / network.height_px, 1.0])
        return cls((box[:2] + box[2:]) / 2, shape * margin * ((box[2:] - box[:2]) / shape).max())

    def fractions(self, box: np.ndarray) -> np.ndarray:
        """Where a box of the photo lies in the picture."""
        return ((box.reshape(2, 2) - self.centre) / self.size + 0.5).ravel()


def crop(canvas: Canvas, window: Window, network: Network, pivot: np.ndarray, tilt_deg: float) -> np.ndarray:
    """The window as uint8 [height, width, 3], turned about `pivot`. Past its edge the photo repeats."""
    samples = np.array([network.width_px, network.height_px]) * network.oversampling
    step = window.size / samples
    first = window.centre - window.size / 2 + step / 2
    turn = np.vstack([cv2.getRotationMatrix2D(tuple(pivot.tolist()), tilt_deg, 1), (0, 0, 1)])
    side = len(canvas.pixels)
    to_canvas = np.array([[side / canvas.aspect, 0, -0.5], [0, side, -0.5]])
    to_photo = np.array([[step[0], 0, first[0]], [0, step[1], first[1]], [0, 0, 1]])
    picture = cv2.warpAffine(
        canvas.pixels,
        to_canvas @ turn @ to_photo,
        samples.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(picture, (network.width_px, network.height_px), interpolation=cv2.INTER_AREA)


def relight(picture: np.ndarray, augment: Augment, random: np.random.Generator) -> np.ndarray:
    """Change exposure, contrast, white balance, saturation and focus.

    Saturation and the mixing of channels span the difference between Display P3 and sRGB.
    """
    exposure, contrast, saturation = 1 + augment.colour * random.uniform(-1, 1, 3) * (0.7, 1, 2)
    mixing = np.eye(3) + augment.colour * random.normal(0, 0.12, (3, 3))
    colours = exposure * contrast * mixing @ (saturation * np.eye(3) + (1 - saturation) * LUMA)
    picture = cv2.transform(picture, np.c_[colours, np.full(3, 128 * exposure * (1 - contrast))])
    sigma_px = augment.blur_px * random.uniform(-1, 1)
    return cv2.GaussianBlur(picture, (0, 0), sigma_px) if sigma_px > 0.2 else picture
