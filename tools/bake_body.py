"""Bake the twins' body from Anny: python tools/bake_body.py

Needs `anny` (0.6.2, which brings PyTorch) and SciPy, best in an environment of their own.
For each sex it writes a mesh, a skeleton, directions that change the shape, and where the tape goes.
Lengths are in metres; x points to the body's left, y to its back, z up. Joints follow the
vertices in every array of points, so that they move with the shape.
"""

from pathlib import Path

import anny
import numpy as np
from scipy import sparse

OUT = Path(__file__).parents[1] / "shapednet_tf/twins/data"
LIMB_BONES = ("clavicle", "upperarm", "lowerarm", "hand", "thigh", "calf", "foot")
BONES = ["pelvis", "spine_02", "neck_01", "head"] + [f"{bone}_{side}" for side in "lr" for bone in LIMB_BONES]
# Detail finer than this is below a pixel or two, and half of Anny's triangles are spent on it.
CELL_M = 0.011

BASES = {
    "female": {"gender": 1.0, "age": 0.72, "height": 0.35, "muscle": 0.45, "weight": 0.7},
    "male": {"gender": 0.0, "age": 0.72, "height": 0.35, "muscle": 0.5, "weight": 0.7},
}
PHENOTYPE_STEPS = {"age": 0.2, "muscle": 0.3, "weight": 0.3, "cupsize": 0.3}
LOCAL_CHANGES = {
    "belly": ["stomach-pregnant-incr"],
    "buttocks": ["buttocks-volume-incr"],
    "shoulders": ["measure-shoulder-dist-incr"],
    "neck": ["measure-neck-circ-incr"],
    "neck_length": ["measure-neck-height-incr"],
    "full_face": ["head-fat-incr", "neck-double-incr"],
    "upper_leg_length": ["measure-upperleg-height-incr"],
    "lower_leg_length": ["measure-lowerleg-height-incr"],
    "upper_arm_length": ["measure-upperarm-length-incr"],
    "lower_arm_length": ["measure-lowerarm-length-incr"],
}
# Centre and spread of each band of the trunk, as fractions of the way from the hip joints to the shoulders.
TRUNK_BANDS = {"hip": (-0.05, 0.22), "waist": (0.3, 0.2), "ribs": (0.55, 0.2), "chest": (0.82, 0.2)}
# The joints at the two ends of a bone, then the band's centre and spread as fractions of that bone.
LIMB_BANDS = {
    "arm": ("upperarm", "lowerarm", 0.45, 0.45),
    "forearm": ("lowerarm", "hand", 0.25, 0.35),
    "wrist": ("lowerarm", "hand", 0.95, 0.3),
    "thigh": ("thigh", "calf", 0.4, 0.3),
    "knee": ("thigh", "calf", 0.95, 0.22),
    "calf": ("calf", "foot", 0.3, 0.2),
    "shin": ("calf", "foot", 0.58, 0.16),
    "ankle": ("calf", "foot", 0.87, 0.2),
}
TRUNK_TAPES = {"hip": -0.03, "waist": 0.3, "chest": 0.74}
LIMB_TAPES = {"arm": 0.55, "forearm": 0.2, "wrist": 0.95, "thigh": 0.4, "calf": 0.35, "ankle": 0.9}


def bump(position: np.ndarray, centre: float, spread: float) -> np.ndarray:
    return np.exp(-0.5 * ((position - centre) / spread) ** 2)


def rest_points(model: anny.Anny, phenotype: dict[str, float], changes: list[str]) -> np.ndarray:
    output = model(phenotype_kwargs=phenotype, local_changes_kwargs=dict.fromkeys(changes, 1.0))
    joints = output["rest_bone_heads"][0].numpy()[[model.bone_labels.index(bone) for bone in BONES]]
    return np.vstack([output["rest_vertices"][0].numpy(), joints])


def kept_ancestor(model: anny.Anny, bone: int) -> int:
    while bone >= 0 and model.bone_labels[bone] not in BONES:
        bone = model.bone_parents[bone]
    return BONES.index(model.bone_labels[bone]) if bone >= 0 else 0


def skin_weights(model: anny.Anny) -> np.ndarray:
    """[vertices, bones], with fingers, toes and spare vertebrae merged into the bones that carry them."""
    kept = np.array([kept_ancestor(model, bone) for bone in range(len(model.bone_labels))])
    bones, weights = kept[model.vertex_bone_indices.numpy()], model.vertex_bone_weights.numpy()
    return (np.eye(len(BONES))[bones] * weights[..., None]).sum(1)


def edges_of(faces: np.ndarray) -> np.ndarray:
    return np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)


def components(edges: np.ndarray, count: int) -> np.ndarray:
    graph = sparse.coo_array((np.ones(len(edges)), edges.T), shape=(count, count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def simplify(vertices: np.ndarray, faces: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Merge joined vertices that share a grid cell. Returns the averaging matrix and the new faces."""
    cells, edges = np.round(vertices / CELL_M), edges_of(faces)
    group = components(edges[(cells[edges[:, 0]] == cells[edges[:, 1]]).all(1)], len(vertices))
    merge = sparse.csr_array((1 / np.bincount(group)[group], (group, np.arange(len(group)))))
    faces = group[faces]
    return merge, faces[(faces != np.roll(faces, 1, axis=1)).all(1)]


class Figure:
    """One sex's mesh, with the directions and tapes that follow from its geometry."""

    def __init__(self, points: np.ndarray, faces: np.ndarray, weights: np.ndarray) -> None:
        self.points, self.edges = points, edges_of(faces)
        self.joints = dict(zip(BONES, points[-len(BONES) :], strict=True))
        self.weights = np.vstack([weights, np.eye(len(BONES))])
        hip_z, shoulder_z = self.joints["thigh_l"][2], self.joints["upperarm_l"][2]
        self.trunk_level = (points[:, 2] - hip_z) / (shoulder_z - hip_z)

    def share(self, *bones: str) -> np.ndarray:
        return self.weights[:, [bone.startswith(bones) for bone in BONES]].sum(1)

    def along_limb(self, band: str, side: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each point's position along the band's bone, its share in that limb, and the bone's axis."""
        start, end = (self.joints[f"{bone}_{side}"] for bone in LIMB_BANDS[band][:2])
        limb = LIMB_BONES[1:4] if LIMB_BANDS[band][0].endswith("arm") else LIMB_BONES[4:]
        axis = end - start
        share = self.share(*(f"{bone}_{side}" for bone in limb))
        return (self.points - start) @ axis / (axis @ axis), share, axis

    def parts(self) -> dict[str, np.ndarray]:
        """Directions that scale or move a whole part."""

        def grown(*bones: str) -> np.ndarray:
            return np.sum(
                [self.share(bone)[:, None] * (self.points - self.joints[bone]) for bone in bones], 0
            )

        x, y, _ = (self.points - self.joints["thigh_l"] * [0, 1, 0]).T
        legs = self.share("thigh", "calf", "foot")
        lower_body = legs + self.share("pelvis")
        crotch = lower_body * bump(x, 0, 0.06) * bump(self.trunk_level, -0.18, 0.14)
        below_hips = lower_body * np.clip(0.3 - 2 * self.trunk_level, 0, 1)
        inner_thighs = legs * bump(abs(x), 0.04, 0.05) * bump(self.trunk_level, -0.4, 0.2)
        yoke = (1 - self.share("head", "upperarm")) * bump(self.trunk_level, 1.15, 0.15)
        paunch = np.minimum(y, 0) * self.share("pelvis", "spine") * bump(self.trunk_level, 0.25, 0.25)
        return {
            "head": grown("head"),
            "head_width": grown("head") * [1, 1, 0],
            "hands": grown("hand_l", "hand_r"),
            "feet": grown("foot_l", "foot_r"),
            "leg_gap": np.outer(below_hips * np.tanh(x / 0.08), [0.1, 0, 0]),
            "crotch": np.outer(crotch, [0, 0, -0.1]),
            "inner_thighs": np.outer(inner_thighs * np.tanh(x / 0.03), [-0.1, 0, 0]),
            "trapezius": np.outer(yoke * bump(abs(x), 0.08, 0.05), [0, 0, 0.1]),
            "upper_back": np.outer(yoke * np.maximum(y + 0.03, 0), [0, 1, 0]),
            "paunch": np.outer(paunch, [0, 1, 0]),
        }

    def directions(self) -> dict[str, np.ndarray]:
        """Smooth swellings. Anny's own changes crease long before they reach a BMI of 50."""
        found = {"size": self.points - [0, 0, self.points[:, 2].min()]} | self.parts()
        offset = self.points - self.joints["thigh_l"] * [0, 1, 0]
        trunk = 1 - self.share("upperarm", "lowerarm", "hand", "head")
        for name, band in TRUNK_BANDS.items():
            swelling = offset * (trunk * bump(self.trunk_level, *band))[:, None]
            found[f"{name}_width"] = swelling * [1, 0, 0]
            found[f"{name}_depth"] = swelling * [0, 1, 0]
        for name, (bone, _, centre, spread) in LIMB_BANDS.items():
            found[name] = np.zeros_like(self.points)
            for side in "lr":
                position, share, axis = self.along_limb(name, side)
                outward = self.points - self.joints[f"{bone}_{side}"] - position[:, None] * axis
                found[name] += outward * (share * bump(position, centre, spread))[:, None]
        return found

    def tape(self, level: np.ndarray, inside: np.ndarray, axis: np.ndarray) -> dict[str, np.ndarray]:
        """Where the plane `level == 0` cuts the edges, and two axes that span the plane."""
        edges = self.edges[(level[self.edges].prod(1) < 0) & inside[self.edges].all(1)]
        start, end = level[edges].T
        return {"edges": edges, "cuts": start / (start - end), "plane": np.linalg.svd(axis[None])[2][1:]}

    def tapes(self) -> dict[str, dict[str, np.ndarray]]:
        trunk = self.share("upperarm", "lowerarm", "hand") < 0.3
        found = {
            name: self.tape(self.trunk_level - level, trunk, np.array([0.0, 0.0, 1.0]))
            for name, level in TRUNK_TAPES.items()
        }
        for name, level in LIMB_TAPES.items():
            position, share, axis = self.along_limb(name, "l")
            found[name] = self.tape(position - level, share > 0.6, axis)
        return found


def bake(model: anny.Anny, base: dict[str, float]) -> dict[str, np.ndarray]:
    full = rest_points(model, base, [])
    merge, faces = simplify(full[: -len(BONES)], model.faces.numpy())
    weights = merge @ skin_weights(model)
    merge_points = sparse.block_diag([merge, sparse.eye_array(len(BONES))])
    figure = Figure(merge_points @ full, faces, weights)

    directions = figure.directions()
    for name, step in PHENOTYPE_STEPS.items():
        changed = rest_points(model, base | {name: base.get(name, 0.5) + step}, [])
        directions[name] = merge_points @ (changed - full)
    for name, changes in LOCAL_CHANGES.items():
        directions[name] = merge_points @ (rest_points(model, base, changes) - full)

    parts = components(figure.edges, len(weights))
    parents = [kept_ancestor(model, model.bone_parents[model.bone_labels.index(bone)]) for bone in BONES]
    return {
        "points": figure.points.astype(np.float32),
        "faces": faces.astype(np.int32),
        "eyes": (parts != np.bincount(parts).argmax()) & (weights[:, BONES.index("head")] > 0.5),
        "bones": np.array(BONES),
        "parents": np.array(parents),
        "weights": weights.astype(np.float32),
        "direction_names": np.array(list(directions)),
        "directions": np.array(list(directions.values()), np.float16),
    } | {f"{name}.{part}": array for name, tape in figure.tapes().items() for part, array in tape.items()}


def main() -> None:
    model = anny.Anny(
        rig="game_engine",
        topology="anny-notongue",
        local_changes="all",
        phenotypes="all",
        extrapolate_phenotypes=True,
    )
    for sex, base in BASES.items():
        np.savez_compressed(OUT / f"{sex}.npz", allow_pickle=False, **bake(model, base))


if __name__ == "__main__":
    main()
