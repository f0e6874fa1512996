"""What people do to a photo: cover the face, hold a card, wear a loose shirt.

Drawn at random, to learn from.
"""

from typing import NamedTuple

import cv2
import numpy as np

KINDS = ("wider", "narrower", "shirt", "card")  # which make an estimate wrong, and are refused
SUBPIXEL_BITS = 3


class Stature(NamedTuple):
    """Places on a standing person: x from the midline and y down from the crown, both in statures."""

    crown_px: np.ndarray  # x, y
    size_px: np.ndarray  # of one stature, across and down. They differ on a canvas

    @classmethod
    def on_canvas(cls, box: np.ndarray, aspect: float, side_px: int) -> "Stature":
        """`box` is in fractions of the photo."""
        height_px = (box[3] - box[1]) * side_px
        return cls(np.array([box[::2].mean(), box[1]]) * side_px, height_px / np.array([aspect, 1]))

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.crown_px + points * self.size_px


def cover_face(pixels: np.ndarray, person: Stature, random: np.random.Generator) -> np.ndarray:
    """A box, a blur, a mosaic or a sticker over the face, and often over most of the head."""
    top, bottom = random.triangular(-0.01, 0.01, 0.04), random.uniform(0.11, 0.16)
    middle, half = random.normal(0, 0.006), random.uniform(0.035, 0.08)
    kind = random.choice(["box", "blur", "mosaic", "sticker"], p=(0.4, 0.22, 0.13, 0.25))
    if kind == "box" or (kind != "sticker" and random.random() < 0.7):
        outline = _corners(middle - half, top, middle + half, bottom)
    else:
        angles = np.linspace(0, 2 * np.pi, 24)[:, None]
        outline = np.c_[np.cos(angles), np.sin(angles)] * (half, (bottom - top) / 2) + (
            middle,
            (top + bottom) / 2,
        )
    if kind in ("blur", "mosaic"):
        cell_px = person.size_px * random.uniform(0.012, 0.035)
        cells = np.ceil(pixels.shape[1::-1] / cell_px).astype(int).tolist()
        coarse = cv2.resize(pixels, cells, interpolation=cv2.INTER_AREA)
        if kind == "mosaic":
            paint = cv2.resize(coarse, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        else:
            paint = cv2.resize(cv2.GaussianBlur(coarse, (0, 0), 0.7), pixels.shape[1::-1])
        return _painted(pixels, person.at(outline), paint)
    usual = (0, 0, 0) if kind == "box" else (255, 205, 40)
    pixels = _painted(pixels, person.at(outline), usual if random.random() < 0.6 else _any_colour(random))
    if kind == "sticker" and random.random() < 0.7:
        for x, y, reach in ((-0.02, 0.055, 0.006), (0.02, 0.055, 0.006), (0, 0.1, 0.025)):
            mark = _corners(middle + x - reach, y, middle + x + reach, y + 0.012)
            pixels = _painted(pixels, person.at(mark), (40, 25, 10))
    return pixels


def hold_card(pixels: np.ndarray, person: Stature, random: np.random.Generator) -> np.ndarray:
    """A sheet with an id on it, before the chest or the belly."""
    x, y = random.normal(0, 0.012), random.uniform(0.26, 0.46)
    half_width, half_height = random.uniform(0.04, 0.09), random.uniform(0.03, 0.065)
    outline = person.at(_corners(x - half_width, y - half_height, x + half_width, y + half_height))
    colour = np.full(3, random.uniform(215, 255)) if random.random() < 0.8 else _any_colour(random)
    card = _painted(pixels, outline, colour)
    corner = person.at(np.array([x - 0.6 * half_width, y])).astype(int).tolist()
    scale = person.size_px[0] * half_width * random.uniform(0.008, 0.016)
    return cv2.putText(card, f"{random.integers(10**4)}", corner, 0, scale, (20, 20, 20), 1, cv2.LINE_AA)


def loose_shirt(
    pixels: np.ndarray, person: Stature, random: np.random.Generator, colour: np.ndarray | None = None
) -> np.ndarray:
    """Cloth that hangs straight from the shoulders to the hips, and hides the waist."""
    collar, hem, half = random.uniform(0.14, 0.175), random.uniform(0.5, 0.6), random.uniform(0.105, 0.17)
    shoulder, sleeve = (
        max(half, 0.12) + random.uniform(-0.01, 0.025),
        random.uniform(0, 0.04) * random.integers(2),
    )
    side = np.array(
        [
            (0.035, collar),
            (shoulder, collar + random.uniform(0.015, 0.04)),
            (shoulder + sleeve, 0.29),
            (half, 0.31),
            (half + random.uniform(-0.005, 0.015), hem),
        ]
    )
    cloth = _any_colour(random) * random.uniform(0.2, 1)
    folds = random.normal(1, random.uniform(0, 0.25) * random.integers(2), (6, 60, 1))
    paint = cv2.resize((cloth * folds).astype(np.float32), pixels.shape[1::-1]) if colour is None else colour
    return _painted(pixels, person.at(np.r_[side, side[::-1] * (-1, 1)]), paint)


def _any_colour(random: np.random.Generator) -> np.ndarray:
    return random.uniform(0, 255, 3)


def _corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _painted(pixels: np.ndarray, outline_px: np.ndarray, paint: np.ndarray | tuple[int, ...]) -> np.ndarray:
    """A copy with a polygon filled by a colour, or from a picture of the same size."""
    inside = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillPoly(
        inside, [(outline_px * 2**SUBPIXEL_BITS).astype(np.int32)], (255,), cv2.LINE_AA, SUBPIXEL_BITS
    )
    at, painted = np.nonzero(inside), pixels.copy()
    share = inside[at][:, None] / 255
    painted[at] = (share * np.broadcast_to(paint, pixels.shape)[at] + (1 - share) * pixels[at]).clip(0, 255)
    return painted
