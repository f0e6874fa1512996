"""What a phone does to a scene, and what a segmenter does to an outline."""

import cv2
import numpy as np


def phone(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Soft focus, a wrong exposure and white balance, and grain."""
    gain = rng.uniform(0.75, 1.15) * (
        1 + rng.normal(0, 0.05) * np.array([1, 0, -1]) + rng.normal(0, 0.015, 3)
    )
    curve = 255 * gain * np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.8, 1.2)
    blurred = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 0.9))
    exposed = cv2.LUT(blurred, curve.clip(0, 255).astype(np.uint8))
    grain = rng.standard_normal(picture.shape[:2], np.float32) * rng.uniform(0.5, 5)
    return cv2.add(exposed, cv2.cvtColor(grain, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)


def mask(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pure white on black, with the rounded corners, merged fingers and unsure edge of a segmenter's mask."""
    blurred = cv2.GaussianBlur(picture, (0, 0), len(picture) * rng.uniform(0.0015, 0.0035))
    # A threshold that wanders over the frame moves the edge in and out by a few millimetres.
    levels = rng.normal(rng.normal(128, 15), 45, (20, 15)).clip(30, 225).astype(np.uint8)
    threshold = cv2.cvtColor(cv2.resize(levels, picture.shape[1::-1]), cv2.COLOR_GRAY2RGB)
    return cv2.compare(blurred, threshold, cv2.CMP_GT)
