"""Recognise a picture after it was saved again or resized, without keeping the picture.

A fingerprint is the signs of 512 fixed random projections of the picture's fine detail. The share of bits
that differ between two estimates the angle between their details (Charikar's SimHash). Fine detail is mostly
the person's outline, so two people before one wall are far apart, though their thumbnails are nearly equal.
"""

import hashlib
from collections.abc import Iterable

import cv2
import numpy as np

THUMBNAIL_PX = 64
BITS = 512
# Copies differed in up to 15 bits when measured, and the two most alike of 1,273 twins in 71.
MAX_DIFFERING_BITS = 24
# Saving again changes no spot of a thumbnail by this much, and another person or pose does.
MAX_LEVEL_CHANGE = 20

# From a hash and not a random generator, because saved runs hold fingerprints and generators may change.
_COIN_FLIPS = np.frombuffer(hashlib.shake_128(b"shapednet").digest(THUMBNAIL_PX**2), np.uint8) & 1
_SIGNS = _COIN_FLIPS.reshape(THUMBNAIL_PX, THUMBNAIL_PX).astype(np.float32) * 2 - 1


def fingerprint(thumbnail: np.ndarray) -> str:
    """128 hex digits for a uint8 thumbnail of [64, 64, 3]."""
    grey = _grey(thumbnail)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 1.5)
    # Flipping signs at random turns any fixed set of cosine coefficients into random projections.
    projections = cv2.dct(detail * _SIGNS).ravel()[:: THUMBNAIL_PX**2 // BITS]
    return np.packbits(projections > 0).tobytes().hex()


def same_pictures(a_fingerprints: Iterable[str], b_fingerprints: Iterable[str]) -> np.ndarray:
    """For each fingerprint of `a`, whether `b` has the same picture. A missing one matches nothing."""
    others = _words(value for value in b_fingerprints if isinstance(value, str) and value)
    return np.array(
        [
            isinstance(value, str) and bool(value) and _nearest(_words([value])[:, 0], others) is not None
            for value in a_fingerprints
        ],
        dtype=bool,
    )


def earlier_matches(fingerprints: Iterable[str]) -> dict[int, int]:
    """For each fingerprint that matches one before it: its position, and that of the nearest such."""
    words = _words(fingerprints)
    matches = {index: _nearest(words[:, index], words[:, :index]) for index in range(words.shape[1])}
    return {index: earlier for index, earlier in matches.items() if earlier is not None}


def look_the_same(thumbnail: np.ndarray, other: np.ndarray) -> bool:
    """The surer test, for when both photos are at hand."""
    return bool(np.abs(_grey(thumbnail) - _grey(other)).max() <= MAX_LEVEL_CHANGE)


def _grey(thumbnail: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(thumbnail.astype(np.float32), cv2.COLOR_RGB2GRAY)


def _words(fingerprints: Iterable[str]) -> np.ndarray:
    """[8, fingerprints] of uint64."""
    return np.frombuffer(bytes.fromhex("".join(fingerprints)), np.uint64).reshape(-1, BITS // 64).T.copy()


def _nearest(words: np.ndarray, others: np.ndarray) -> int | None:
    # One word rules out nearly every other picture, for an eighth of the work.
    candidates = np.flatnonzero(np.bitwise_count(others[0] ^ words[0]) <= MAX_DIFFERING_BITS // 2)
    distances = np.bitwise_count(others[:, candidates] ^ words[:, None]).sum(axis=0)
    if len(candidates) == 0 or distances.min() > MAX_DIFFERING_BITS:
        return None
    return int(candidates[distances.argmin()])
