"""Stand a body on the floor, with its arms and legs apart."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from shapednet_tf.twins.body import Body
from shapednet_tf.twins.template import unit

Range = tuple[float, float]

TURN_DEG = {"front": 0, "back": 180, "left": -90, "right": 90}


@dataclass(frozen=True)
class Stance:
    """How far from hanging straight people hold their limbs, and how carelessly they stand."""

    arms_deg: Range
    legs_deg: Range
    sway_deg: float
    hand_clearance_m: float = 0.07  # arms lift until the hands are this far from the hips
    forearms_in_deg: float = 0.0  # about 75 puts the hands on the hips


def _aim(bone: np.ndarray, outward_deg: float, forward_deg: float) -> Rotation:
    outward, forward = np.radians([outward_deg, forward_deg])
    direction = unit(np.array([np.tan(outward), -np.tan(forward), -1]))
    return Rotation.align_vectors(direction, bone)[0]


def _least_arm_deg(body: Body, clearance_m: float) -> float:
    """The angle at which the hands clear the hips and the elbows the waist."""
    template, points = body.template, body.points
    shoulder = points[template.joint("upperarm_l")]
    trunk = template.vertices(points)[template.share("pelvis", "spine", "thigh") > 0.9]
    below = trunk[trunk[:, 2] < shoulder[2] - 0.28]
    return np.degrees(np.arctan2(below[:, 0] + clearance_m - shoulder[0], shoulder[2] - below[:, 2]).max())


def _rotations(body: Body, stance: Stance, view: str, rng: np.random.Generator) -> dict[str, Rotation]:
    """Each bone's turn from the template's pose, in the body's frame."""

    def bone(start: str, end: str) -> np.ndarray:
        return body.points[body.template.joint(end)] - body.points[body.template.joint(start)]

    def sway(scale: float = 1.0) -> float:
        return rng.normal(0, scale * stance.sway_deg)

    def tilt(*degrees: float) -> Rotation:
        return Rotation.from_rotvec(degrees, degrees=True)

    arms_deg, legs_deg = rng.triangular(*np.linspace(*stance.arms_deg, 3)), rng.uniform(*stance.legs_deg)
    # Side photos are taken with the arms down.
    side_on = view in ("left", "right")
    arms_deg = max(0 if side_on else arms_deg, _least_arm_deg(body, stance.hand_clearance_m))
    forward_deg, elbow_deg, carry_deg, toes_deg = sway(2) - 2 * side_on, 8 + sway(3), 2 + sway(2), 7 + sway(3)
    turns = {"pelvis": tilt(0, 0, 0), "spine_02": tilt(sway(), sway(0.4), sway(0.6))}
    turns["neck_01"] = turns["spine_02"]
    turns["head"] = tilt(sway(2), sway(), sway(2))
    shrug_deg = 0.25 * (arms_deg - 35) + sway(1.5)
    for side, sign in (("l", 1), ("r", -1)):
        arm_deg, leg_deg = arms_deg + sway(), legs_deg + sway(0.3)
        turns[f"clavicle_{side}"] = turns["spine_02"] * tilt(0, -sign * shrug_deg, 0)
        upper = _aim(bone(f"upperarm_{side}", f"lowerarm_{side}"), sign * arm_deg, forward_deg + sway())
        forearm = upper.apply(bone(f"lowerarm_{side}", f"hand_{side}"))
        forearm_deg = arm_deg + carry_deg - stance.forearms_in_deg
        lower = _aim(forearm, sign * forearm_deg, forward_deg + elbow_deg) * upper
        turns[f"upperarm_{side}"], turns[f"lowerarm_{side}"] = upper, lower
        turns[f"hand_{side}"] = tilt(sway(2), sway(4) - 8 * sign * (not side_on), sway(6)) * lower
        turns[f"thigh_{side}"] = _aim(bone(f"thigh_{side}", f"calf_{side}"), sign * leg_deg, 2)
        turns[f"calf_{side}"] = _aim(bone(f"calf_{side}", f"foot_{side}"), sign * leg_deg, -5)
        turns[f"foot_{side}"] = tilt(0, 0, sign * (toes_deg + sway(2)))
    return turns


def pose(body: Body, stance: Stance, view: str, rng: np.random.Generator) -> np.ndarray:
    """Vertices [n, 3] standing at the origin, with `view` towards a camera on the negative y axis."""
    template = body.template
    turns = _rotations(body, stance, view, rng)
    joints = body.points[len(template.weights) :]
    transforms = np.tile(np.eye(3, 4, dtype=np.float32), (len(joints), 1, 1))
    for index, (name, parent) in enumerate(zip(template.bones, template.parents, strict=True)):
        rotation = turns[name].as_matrix()
        moved = transforms[parent] @ np.append(joints[index], 1)
        transforms[index] = np.column_stack([rotation, moved - rotation @ joints[index]])
    blended = (template.weights @ transforms.reshape(-1, 12)).reshape(-1, 3, 4)
    vertices = np.einsum("nij,nj->ni", blended[..., :3], template.vertices(body.points)) + blended[..., 3]
    turn = Rotation.from_euler("z", TURN_DEG[view] + rng.normal(0, 1.5 * stance.sway_deg), degrees=True)
    return (turn.apply(vertices) - [0, 0, vertices[:, 2].min()]).astype(np.float32)
