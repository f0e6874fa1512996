"""Describe a silhouette in units of its own height, to compare twins with people."""

import cv2
import numpy as np

SIDE_PX = 320
LEVELS = 40


def square_crop(mask: np.ndarray) -> np.ndarray:
    """The largest shape in a grey mask, scaled to fill the height of a square and centred on its mass."""
    _, labels, stats, centres = cv2.connectedComponentsWithStats((mask > 127).astype(np.uint8))
    person = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    top, scale = stats[person, cv2.CC_STAT_TOP], SIDE_PX / stats[person, cv2.CC_STAT_HEIGHT]
    move = np.array([[scale, 0, SIDE_PX / 2 - scale * centres[person, 0]], [0, scale, -scale * (top - 0.5)]])
    return cv2.warpAffine(255 * (labels == person).astype(np.uint8), move, (SIDE_PX, SIDE_PX))


def widths(crop: np.ndarray) -> np.ndarray:
    """[3, LEVELS], from head to foot: all parts together, the thickest part, and the part on the midline."""
    inside = crop > 127
    depth = cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1]
    halves = inside[:, SIDE_PX // 2 :], inside[:, SIDE_PX // 2 - 1 :: -1]
    midline = np.sum([half.cumprod(1).sum(1) for half in halves], axis=0)
    return np.reshape([crop.sum(1) / 255, 2 * depth.max(1), midline], (3, LEVELS, -1)).mean(2) / SIDE_PX
