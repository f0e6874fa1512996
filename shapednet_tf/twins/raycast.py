"""Find what each pixel sees of a mesh, with smooth edges."""

from collections.abc import Callable

import cv2
import numpy as np

from shapednet_tf.twins.camera import Camera

SUBPIXELS = np.array([[1, 3], [5, 1], [7, 5], [3, 7]]) / 8
# No point of a body lies further than this from a vertex.
VERTEX_GAP_M = 0.03


def splat(pixels: np.ndarray, size: tuple[int, int], cell_px: float) -> np.ndarray:
    """A coarse map of the frame, 1 in each cell that holds one of `pixels` [n, 2]."""
    shape = np.ceil(np.divide(size, cell_px)).astype(int)
    cells = np.floor(pixels / np.divide(size, shape)).astype(int)
    x, y = cells[((cells >= 0) & (cells < shape)).all(1)].T
    grid = np.zeros(shape[::-1], np.uint8)
    grid[y, x] = 1
    return grid


class Mesh:
    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        from embreex.mesh_construction import TriangleMesh  # Only twins need it, and ARM Linux lacks it.
        from embreex.rtcore_scene import EmbreeScene

        self.vertices, self.faces = vertices, faces
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, vertices, faces)

    def blocked(self, origins: np.ndarray, direction: np.ndarray) -> np.ndarray:
        directions = np.tile(direction.astype(np.float32), (len(origins), 1))
        return self._scene.run(origins.astype(np.float32), directions) >= 0

    def sample(self, camera: Camera, pixels: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `pixels` [n, 2] see the mesh, and there the blend of its `values` [vertices, k]."""
        origins = np.tile(camera.position.astype(np.float32), (len(pixels), 1))
        found = self._scene.run(origins, camera.rays(pixels), output=1)
        hit = found["primID"] >= 0
        u, v = found["u"][hit, None], found["v"][hit, None]
        a, b, c = values.take(self.faces.take(found["primID"][hit], axis=0).T, axis=0)
        return hit, a + u * (b - a) + v * (c - a)

    def draw(
        self,
        picture: np.ndarray,
        camera: Camera,
        values: np.ndarray,
        shader: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        """Paint over `picture`; `shader` turns blended `values` [n, k] into colours [n, 3].

        Rays are the cost, so they go only near the mesh, and several to a pixel only on its outline.
        """
        cell_px = VERTEX_GAP_M * camera.focal_px / np.linalg.norm(camera.position)
        near = cv2.dilate(splat(camera.project(self.vertices), camera.size, cell_px), np.ones((3, 3)))
        y, x = np.nonzero(cv2.resize(near, camera.size, interpolation=cv2.INTER_NEAREST_EXACT))
        hit, seen = self.sample(camera, np.column_stack([x, y]) + 0.5, values)
        mask = np.zeros(picture.shape[:2], np.uint8)
        mask[y[hit], x[hit]] = 1

        edge_y, edge_x = np.nonzero(cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3))))
        samples = picture[edge_y, edge_x].repeat(len(SUBPIXELS), axis=0).astype(np.float32)
        subpixels = np.column_stack([edge_x, edge_y])[:, None] + SUBPIXELS
        edge_hit, edge_seen = self.sample(camera, subpixels.reshape(-1, 2), values)
        samples[edge_hit] = shader(edge_seen)

        picture[y[hit], x[hit]] = shader(seen)
        picture[edge_y, edge_x] = samples.reshape(-1, len(SUBPIXELS), 3).mean(1).round()
