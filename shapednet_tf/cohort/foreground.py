"""Masks of what stands before a plain backdrop. Images are uint8 [height, width, 3], 480 on the long side."""

import cv2
import numpy as np

EDGE_LEVELS_PER_PX = 2.5
SOBEL_GAIN = 8
MARGIN_PX = 7
TILT_PX = 10  # How far the line between wall and floor may rise or fall across the picture.
LINE_THICKNESS_PX, LINE_LENGTH_PX = 9, 16

# Colours are compared as log2 of brightness, red over green and blue over green. Shade moves only the first.
TO_COLOURS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0, -1, 1]], np.float32)
BELOW_BACKDROP = np.array([1.1, 0.16, 0.16], np.float32)
ABOVE_BACKDROP = np.array([0.45, 0.16, 0.16], np.float32)
# The offset keeps the noise of dark pixels from looking like colour.
LOG_LEVELS = np.log2(np.arange(256, dtype=np.float32) + 24)

SQUARE = np.ones((3, 3), np.uint8)


def silhouette(image: np.ndarray) -> np.ndarray | None:
    """The figure, if the picture is only black and white."""
    if ((image > 24) & (image < 232)).mean() > 0.03:
        return None
    white = (image[..., 1] > 127).astype(np.uint8)
    return 1 - white if white[:, [0, -1]].mean() > 0.5 else white


def edges(image: np.ndarray) -> np.ndarray:
    """Thin lines where the colour changes faster than a soft shadow or the camera's noise can explain."""
    smooth = _smooth(image)
    grain = float(np.median(np.abs(cv2.Sobel(smooth[..., 1], cv2.CV_16S, 1, 0))[::4, ::4]))
    threshold = max(EDGE_LEVELS_PER_PX * SOBEL_GAIN, 5 * grain)
    return cv2.Canny(smooth, threshold, 2 * threshold, L2gradient=True)


def foreground(image: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    mask = _enclosed(outlines) | _unlike_backdrop(_smooth(image))
    return _without_level_lines(cv2.morphologyEx(mask, cv2.MORPH_OPEN, SQUARE))


def _smooth(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), 0.9)


def _enclosed(outlines: np.ndarray) -> np.ndarray:
    """What the outlines wall off from the left, top and right borders."""
    walls = cv2.dilate(outlines, SQUARE)  # This closes the gaps where two edges meet.
    count, regions = cv2.connectedComponents((walls == 0).astype(np.uint8), connectivity=4)
    enclosed = np.ones(count, np.uint8)
    enclosed[np.concatenate([regions[0], regions[:, 0], regions[:, -1]])] = 0
    enclosed[0] = 1  # The walls themselves.
    return cv2.erode(enclosed[regions], SQUARE)


def _unlike_backdrop(image: np.ndarray) -> np.ndarray:
    """Colours that the margins lack at that height. They mend what leaks out through a faint edge."""
    colours = cv2.transform(cv2.LUT(image, LOG_LEVELS), TO_COLOURS)
    margins = np.stack([colours[:, :MARGIN_PX].mean(axis=1), colours[:, -MARGIN_PX:].mean(axis=1)], axis=1)
    nearby = np.ones((2 * TILT_PX + 1, 3), np.uint8)
    low = cv2.repeat(cv2.erode(margins, nearby)[:, :1] - BELOW_BACKDROP, 1, image.shape[1])
    high = cv2.repeat(cv2.dilate(margins, nearby)[:, :1] + ABOVE_BACKDROP, 1, image.shape[1])
    return (cv2.inRange(colours, low, high) == 0).astype(np.uint8)


def _without_level_lines(mask: np.ndarray) -> np.ndarray:
    """A skirting board or a strip of tape is long and thin, and no part of a body is."""
    thick = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((LINE_THICKNESS_PX, 1), np.uint8))
    _, thin_parts, stats, _ = cv2.connectedComponentsWithStats(mask - thick)
    is_line = (
        stats[:, cv2.CC_STAT_WIDTH] > LINE_LENGTH_PX + 2 * stats[:, cv2.CC_STAT_HEIGHT] - LINE_THICKNESS_PX
    )
    is_line[0] = False
    return mask * ~is_line[thin_parts]
