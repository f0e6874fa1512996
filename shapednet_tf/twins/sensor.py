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
    """Pure white on black, with the rounded corners and merged fingers of a segmenter's mask."""
    blurred = cv2.GaussianBlur(picture, (0, 0), len(picture) * rng.uniform(0.001, 0.003))
    return cv2.threshold(blurred, rng.uniform(105, 150), 255, cv2.THRESH_BINARY)[1]
