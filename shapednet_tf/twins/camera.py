"""A pinhole camera, and how a photographer places it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from shapednet_tf.twins.pose import Range

MARGIN = 0.02
USUAL_STATURE_M = 1.7
# Columns: the picture's right, its down and its depth, for a level camera that looks along y.
LEVEL = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


@dataclass(frozen=True)
class Framing:
    """`fill` is the part of the frame's height that a person of 1.7 m takes up; `drift`, of the free
    space round them, the part over which they may wander. If the photographer `follows_height`, by
    stepping back for a tall person, everyone fills the frame alike."""

    height_m: Range
    distance_m: Range
    fill: Range
    drift: float
    roll_deg: float
    follows_height: bool = False


@dataclass(frozen=True)
class Camera:
    """Pixel (0, 0) covers the square from (0, 0) to (1, 1)."""

    position: np.ndarray
    axes: np.ndarray
    focal_px: float
    centre_px: np.ndarray
    size: tuple[int, int]

    def project(self, points: np.ndarray) -> np.ndarray:
        """[n, 3] -> [n, 2]"""
        seen = (points - self.position) @ self.axes
        return self.centre_px + self.focal_px * seen[:, :2] / np.maximum(seen[:, 2:], 0.05)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """[n, 2] -> [n, 3]"""
        across = (self.axes[:, :2].T / self.focal_px).astype(np.float32)
        return pixels.astype(np.float32) @ across + (self.axes[:, 2] - self.centre_px @ across).astype(
            np.float32
        )


def frame(vertices: np.ndarray, framing: Framing, size: tuple[int, int], rng: np.random.Generator) -> Camera:
    """A camera that has all of `vertices` in view, with a margin."""
    height_m, distance_m = rng.uniform(*framing.height_m), rng.uniform(*framing.distance_m)
    stature_m = vertices[:, 2].max() if framing.follows_height else USUAL_STATURE_M
    distance_m *= stature_m / USUAL_STATURE_M
    pitch = np.arctan2(stature_m * rng.uniform(0.5, 0.56) - height_m, distance_m)
    roll = np.radians(rng.normal(0, framing.roll_deg))
    axes = Rotation.from_euler("yx", [roll, pitch]).as_matrix() @ LEVEL
    position = np.array([0, -distance_m, height_m])

    bare = Camera(position, axes, 1.0, np.zeros(2), size)
    seen, yardstick = bare.project(vertices), bare.project(np.array([[0, 0, 0], [0, 0, stature_m]]))
    low, high = seen.min(0), seen.max(0)
    usable_px = np.multiply(size, 1 - 2 * MARGIN)
    focal_px = min(
        rng.uniform(*framing.fill) * size[1] / np.ptp(yardstick[:, 1]), *(usable_px / (high - low))
    )
    wander_px = (usable_px - focal_px * (high - low)) * framing.drift * rng.uniform(-0.5, 0.5, 2)
    return Camera(
        position, axes, focal_px, np.divide(size, 2) + wander_px - focal_px * (low + high) / 2, size
    )
