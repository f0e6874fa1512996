"""Find the one person before a plain wall and floor, with no trained model."""

import cv2
import numpy as np

WORKING_SIDE_PX = 480


class Unsure(Exception):
    """No box can be trusted. The message says why."""


def person_box(pixels: np.ndarray) -> np.ndarray:
    """The person's [x_min, y_min, x_max, y_max] in `pixels`, which are uint8 [height, width, 3]."""
    image = cv2.GaussianBlur(pixels, (0, 0), 1).astype(np.float32)
    margins = np.concatenate([image[:, :4], image[:, -4:]], axis=1)
    if margins.std(axis=1).mean() > 15:
        raise Unsure("the backdrop is not plain")
    mask = np.abs(image - np.median(margins, axis=1, keepdims=True)).max(axis=2) > 40
    count, _, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count < 2:
        raise Unsure("nobody stands out from the backdrop")
    x, y, width, height, _ = stats[1 + stats[1:, 4].argmax()]
    return np.array([x, y, x + width, y + height], float)
