"""The baked body of each sex (see `tools/bake_body.py`), and the geometry of its mesh.

Lengths are in metres; x points to the body's left, y to its back, z up.
An array of `points` holds the vertices, then the joints.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Tape:
    """A ring round the body: cuts through `edges` [n, 2], seen in a `plane` [2, 3]."""

    edges: np.ndarray
    cuts: np.ndarray
    plane: np.ndarray

    def ring(self, points: np.ndarray) -> np.ndarray:
        """[..., points, 3] -> [..., n, 2]"""
        start, end = points[..., self.edges[:, 0], :], points[..., self.edges[:, 1], :]
        return (start + self.cuts[:, None] * (end - start)) @ self.plane.T


@dataclass(frozen=True, eq=False)
class Template:
    points: np.ndarray
    faces: np.ndarray
    eyes: np.ndarray
    bones: list[str]
    parents: np.ndarray
    weights: np.ndarray
    direction_names: list[str]
    directions: np.ndarray
    tapes: dict[str, Tape]

    def joint(self, bone: str) -> int:
        """Where the joint at the start of `bone` lies in an array of points."""
        return len(self.weights) + self.bones.index(bone)

    def vertices(self, points: np.ndarray) -> np.ndarray:
        return points[: len(self.weights)]

    def share(self, *bones: str) -> np.ndarray:
        """How much each vertex belongs to the bones named, on either side."""
        return self.weights[:, [bone.startswith(bones) for bone in self.bones]].sum(1)

    @cached_property
    def _faces_of_vertices(self) -> sparse.csr_array:
        faces = np.arange(len(self.faces)).repeat(3)
        return sparse.csr_array((np.ones(faces.size, np.float32), (self.faces.ravel(), faces)))

    def volume_gradient(self, points: np.ndarray) -> np.ndarray:
        """[vertices, 3]: each vertex's outward normal times its part of the surface."""
        a, b, c = points.take(self.faces.T, axis=0)
        return self._faces_of_vertices @ np.cross(b - a, c - a) / 6

    def normals(self, points: np.ndarray) -> np.ndarray:
        return unit(self.volume_gradient(points))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + 1e-12)


@cache
def load_template(sex: str) -> Template:
    with files(__package__).joinpath(f"data/{sex}.npz").open("rb") as file:
        baked = dict(np.load(file))
    tapes = [key.removesuffix(".cuts") for key in baked if key.endswith(".cuts")]
    return Template(
        points=baked["points"],
        faces=baked["faces"],
        eyes=baked["eyes"],
        bones=baked["bones"].tolist(),
        parents=baked["parents"],
        weights=baked["weights"],
        direction_names=baked["direction_names"].tolist(),
        directions=baked["directions"].astype(np.float32),
        tapes={
            name: Tape(*(baked[f"{name}.{part}"] for part in ("edges", "cuts", "plane"))) for name in tapes
        },
    )
