"""Find the one person before a plain wall and floor, with no trained model.

Wall, floor and soft shadows change smoothly, so they can be reached from the picture's border without
crossing an edge. What cannot be reached, or has a colour that they lack, stands in front of them. It is taken
for the person only if it stands alone and has a person's shape.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from shapednet_tf.cohort.foreground import edges, foreground, silhouette

WORKING_SIDE_PX = 480
MIN_SIDE_PX = 96

# Shares of the picture.
MIN_FIGURE_AREA, MIN_FIGURE_HEIGHT = 0.01, 0.33
# A share of the figure's area.
MAX_OTHERS_AREA = 0.15
# Shares of the figure's height.
MAX_WIDTH = 1.1
HEAD_HEIGHT, MAX_HEAD_WIDTH, MAX_LEAN = 0.08, 0.2, 0.08
FEET_HEIGHT = 0.07
LEGS_HEIGHT, MAX_LEGS_OVERHANG = 0.35, 0.055
MAX_STRAY_EDGES = 0.12
MAX_OFF_CENTRE = 0.04
# From, to, and the most that a body fills of a row there: shoulders, trunk with arms, shins, feet.
MAX_FILLED = ((0, 0.18, 0.32), (0.18, 0.7, 0.58), (0.7, 0.93, 0.36), (0.93, 1, 0.26))
# The width of the very top, as a share of the forehead's.
MAX_CROWN = 0.8


class Unsure(Exception):
    """No box can be trusted. The message says why."""


@dataclass(frozen=True)
class Figure:
    """A boolean `mask` cut to its box, whose corner is at `left`, `top`."""

    mask: np.ndarray
    left: int
    top: int

    @property
    def box(self) -> np.ndarray:
        height, width = self.mask.shape
        return np.array([self.left, self.top, self.left + width, self.top + height])


def person_box(pixels: np.ndarray) -> np.ndarray:
    """The person's [x_min, y_min, x_max, y_max] in `pixels`, which are uint8 [height, width, 3]."""
    height_px, width_px = pixels.shape[:2]
    scale = WORKING_SIDE_PX / max(height_px, width_px)
    size = round(width_px * scale), round(height_px * scale)
    if max(height_px, width_px) < MIN_SIDE_PX or min(size) < MIN_SIDE_PX:
        raise Unsure("the photo is too small or too narrow")
    image = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    mask = silhouette(image)
    figure = _figure_in_photo(image) if mask is None else _lone_figure(mask)
    _require_standing_person(figure.mask)
    return figure.box * np.tile([width_px / size[0], height_px / size[1]], 2)


def _figure_in_photo(image: np.ndarray) -> Figure:
    outlines = edges(image)
    figure = _without_contact_shadow(_lone_figure(foreground(image, outlines)), image)
    left, top, right, bottom = figure.box
    if min(left, top, image.shape[1] - right) <= 2 or bottom == len(image):
        raise Unsure("the person, or something beside them, reaches the photo's edge")
    _require_plain_surroundings(figure, outlines)
    _require_nothing_attached(figure.mask)
    return figure


def _lone_figure(mask: np.ndarray) -> Figure:
    count, parts, stats, _ = cv2.connectedComponentsWithStats(mask)
    areas = stats[1:, cv2.CC_STAT_AREA]
    if count < 2 or areas.max() < MIN_FIGURE_AREA * mask.size:
        raise Unsure("nobody stands out from the backdrop")
    if areas.sum() > (1 + MAX_OTHERS_AREA) * areas.max():
        raise Unsure("more than one thing stands out from the backdrop")
    largest = 1 + areas.argmax()
    left, top, width, height = stats[largest, :4]
    if height < MIN_FIGURE_HEIGHT * len(mask):
        raise Unsure("what stands out is too small to be the person")
    return Figure(parts[top : top + height, left : left + width] == largest, left, top)


def _require_plain_surroundings(figure: Figure, outlines: np.ndarray) -> None:
    """Edges close to the box but outside it are furniture, or a limb that is the colour of the backdrop."""
    left, top, right, bottom = figure.box
    height = bottom - top
    reach = height // 6
    strays = outlines.copy()
    strays[max(0, top - 3) : bottom + 3, max(0, left - 3) : right + 3] = 0
    near = strays[max(0, top - reach) : bottom + reach, max(0, left - reach) : right + reach]
    # Level lines, such as the foot of the wall, are part of a plain backdrop.
    _, _, stats, _ = cv2.connectedComponentsWithStats(near)
    widths, heights = stats[1:, cv2.CC_STAT_WIDTH], stats[1:, cv2.CC_STAT_HEIGHT]
    if heights[heights > 3 + widths / 5].sum() > MAX_STRAY_EDGES * height:
        raise Unsure("the backdrop is not plain, or is too like the person in colour")


def _require_nothing_attached(mask: np.ndarray) -> None:
    """A mat, picture or cupboard that overlaps the person makes the figure too wide, lopsided or square."""
    height, width = mask.shape
    filled = mask.sum(axis=1) / height
    depths = np.arange(height) / height
    too_wide = any(filled[(depths >= top) & (depths < end)].max() > most for top, end, most in MAX_FILLED)
    upper_body = np.flatnonzero(mask[depths < 1 - LEGS_HEIGHT].any(axis=0))
    splayed = max(upper_body[0], width - 1 - upper_body[-1]) > MAX_LEGS_OVERHANG * height
    # The middle of the figure's head and legs is its spine, whatever is attached in between.
    spine = np.mean([np.nonzero(mask[part])[1].mean() for part in (depths < HEAD_HEIGHT, depths > 0.8)])
    lopsided = abs(spine - width / 2) > MAX_OFF_CENTRE * height
    square_head = filled[1] > MAX_CROWN * filled[depths < HEAD_HEIGHT / 2].max()
    if too_wide or splayed or lopsided or square_head:
        raise Unsure("the person cannot be told apart from something behind or under them")


def _require_standing_person(mask: np.ndarray) -> None:
    """Taller than wide, with one head above the middle of the body."""
    height, width = mask.shape
    head = np.flatnonzero(mask[: max(1, round(HEAD_HEIGHT * height))].any(axis=0))
    lean = abs(head.mean() - np.average(np.arange(width), weights=mask.sum(axis=0)))
    if width > MAX_WIDTH * height or np.ptp(head) > MAX_HEAD_WIDTH * height or lean > MAX_LEAN * height:
        raise Unsure("what stands out is not the shape of one standing person")


def _without_contact_shadow(figure: Figure, image: np.ndarray) -> Figure:
    """The dark rim under the feet can pass for an edge, but it is far less sharp than the feet."""
    left, _, right, bottom = figure.box
    rows = round(FEET_HEIGHT * len(figure.mask))
    feet = cv2.GaussianBlur(image[bottom - rows : bottom, left:right].astype(np.float32), (0, 0), 0.7)
    sharpness = np.abs(cv2.Laplacian(feet, -1)).max(axis=2) * figure.mask[-rows:]
    x, y, width, height = cv2.boundingRect(
        (sharpness >= np.median(sharpness.max(axis=1)) / 2).astype(np.uint8)
    )
    mask = figure.mask[: len(figure.mask) - rows + y + height].copy()
    mask[-(y + height) :, :x] = mask[-(y + height) :, x + width :] = False
    columns = np.flatnonzero(mask.any(axis=0))
    return Figure(mask[:, columns[0] : columns[-1] + 1], left + columns[0], figure.top)
