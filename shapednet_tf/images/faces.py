"""Covering a face for good, so that the person's outline stays as it was."""

from collections.abc import Sequence

import cv2
import numpy as np

# In statures from the crown. The hair above stays, so that the person's height is still seen.
BROW, CHIN = 0.015, 0.155
HEAD = 0.12  # Down to here the mask is all head.
SPARE = 0.008  # beyond the mask, which may miss the tip of a nose


def without_face(
    pixels: np.ndarray, box_px: Sequence[float], mask: np.ndarray, window: np.ndarray
) -> np.ndarray:
    """A copy with the head in one flat colour. `mask` covers `window`, which is in fractions of the photo."""
    (height, width), top, stature = pixels.shape[:2], box_px[1], box_px[3] - box_px[1]
    corner, far = window.reshape(2, 2) * (width, height)
    points = corner + (np.argwhere(mask > 0.5)[:, ::-1] + 0.5) * (far - corner) / mask.shape[::-1]
    depth = (points[:, 1] - top) / stature
    head = points[depth < HEAD]
    # Below that the shoulders begin, so only what lies under the head counts.
    neck = points[(depth < CHIN) & (points[:, 0] >= head[:, 0].min()) & (points[:, 0] <= head[:, 0].max())]
    covered = np.zeros((height, width), "uint8")
    cv2.fillConvexPoly(covered, hull := cv2.convexHull(neck.round().astype("int32")), (1,))
    colour = np.median(pixels[covered > 0], axis=0)
    cv2.polylines(covered, [hull], True, (1,), max(1, round(2 * SPARE * stature)))
    covered[: round(top + BROW * stature)] = 0
    return np.where(covered[..., None], colour.astype("uint8"), pixels)
