"""Shape the template until it has a person's measures."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from shapednet_tf.twins.measure import measure
from shapednet_tf.twins.template import Template, load_template

Person = Mapping[str, Any]
# Corrections to the `targets` (as fractions) and to the usual `shape`: for each name,
# a value at a BMI of 25 and its slope along `heaviness`.
Corrections = Mapping[str, Mapping[str, list[float]]]

# Mass over the volume a scanner sees, lungs included. It is the same for everyone:
# a density that followed fat would leak the answer into the picture.
DENSITY_KG_M3 = 1010.0
STEPS = 4
# BMI 18 to 41. The corrections were fitted on few people beyond that.
CORRECTED_HEAVINESS = (-0.35, 0.5)

# How far a measure may miss, as a fraction. What people are measured for is held tightly;
# the drawn proportions give way, so that the volume can come out right.
TOLERANCES = {
    "height": 0.0005,
    "volume": 0.002,
    "waist": 0.002,
    "hip": 0.002,
    "arm": 0.003,
    "upper_leg_length": 0.003,
    "upper_arm_length": 0.003,
    "lower_leg_length": 0.005,
    "lower_arm_length": 0.01,
    "head": 0.005,
    "shoulders": 0.01,
    "chest": 0.02,
    "thigh": 0.025,
    "calf": 0.02,
    "forearm": 0.02,
    "wrist": 0.02,
    "ankle": 0.02,
}
# How freely each direction may leave its usual value to meet the measures.
FREEDOM = {
    "age": 0.001,
    "muscle": 0.05,
    "weight": 0.05,
    "cupsize": 0.05,
    "belly": 0.02,
    "buttocks": 0.1,
    "neck": 0.05,
    "neck_length": 0.05,
    "full_face": 0.02,
    "shoulders": 1.0,
    "upper_leg_length": 1.0,
    "lower_leg_length": 1.0,
    "upper_arm_length": 1.0,
    "lower_arm_length": 1.0,
    "head_width": 0.005,
    "hands": 0.005,
    "feet": 0.005,
    "leg_gap": 0.02,
    "crotch": 0.02,
    "inner_thighs": 0.02,
    "trapezius": 0.02,
    "upper_back": 0.02,
    "paunch": 0.02,
    "knee": 0.03,
    "shin": 0.03,
    "ribs_width": 0.03,
    "ribs_depth": 0.03,
}
DEFAULT_FREEDOM = 0.06


@dataclass(frozen=True)
class Body:
    template: Template
    points: np.ndarray


@cache
def fitted_corrections(sex: str) -> Corrections:
    """What makes twins' outlines match real ones, from `tools/fit_shape.py`."""
    return json.loads(files(__package__).joinpath("data/shape.json").read_text())[sex]


def heaviness(person: Person) -> float:
    return np.log(person["weight_kg"] / (person["height_cm"] / 100) ** 2 / 25)


def targets(person: Person, rng: np.random.Generator) -> dict[str, float]:
    """The person's measures as `measure` takes them, in metres and cubic metres."""
    height_m = person["height_cm"] / 100
    circumferences = ("waist", "hip", "arm", "chest", "thigh", "calf", "forearm", "wrist", "ankle")
    head_m = 0.146 if person["sex"] == "female" else 0.151
    return {name: person[f"{name}_cm"] / 100 for name in circumferences} | {
        "height": height_m,
        "volume": person["weight_kg"] / DENSITY_KG_M3,
        # Tapes run between bony landmarks, the skeleton between the centres of joints.
        "upper_arm_length": person["upper_arm_length_cm"] / 100 * 0.72,
        "shoulders": person["shoulder_breadth_cm"] / 100,
        # Taped thigh lengths scatter more than real outlines do, so only part of that is bone.
        "upper_leg_length": 0.6 * person["upper_leg_length_cm"] / 100 + 0.4 * 0.24 * height_m,
        "lower_leg_length": 0.235 * height_m,
        "lower_arm_length": 0.145 * height_m,
        # Tall people have only slightly larger heads, which is how a picture betrays height.
        "head": head_m * (height_m / 1.7) ** 0.3 * rng.normal(1, 0.015),
    }


def usual_shape(person: Person, rng: np.random.Generator) -> dict[str, float]:
    """Where the directions start from: what the tapes leave open, given age and build."""
    heavy = heaviness(person)
    stout = np.log(person["waist_cm"] / person["height_cm"] / 0.52)
    return {
        "age": np.clip((person["age"] - 30) / 35, -0.3, 1.3),
        "weight": np.clip(3 * heavy, -1.3, 1.2),
        "muscle": np.clip(-2 * stout, -0.7, 0.5) + rng.normal(0, 0.1),
        "cupsize": (heavy + rng.normal(0.2, 0.3)) * (person["sex"] == "female"),
        "belly": np.clip(0.3 * stout, 0, 0.15) + rng.normal(0, 0.03),
        "buttocks": rng.normal(0, 0.15),
        "neck": 1.5 * heavy + rng.normal(0, 0.2),
        "neck_length": -0.8 * heavy + rng.normal(0, 0.25),
        "full_face": np.clip(2 * stout, -0.5, 1.2),
        "knee": 0.2 * heavy + rng.normal(0, 0.025),
        "shin": rng.normal(0, 0.04),
        "head_width": rng.normal(0, 0.02),
        "hands": rng.normal(0, 0.025),
        "feet": rng.normal(0, 0.025),
        "trapezius": rng.normal(0, 0.04),
        "crotch": rng.normal(0, 0.04),
    }


def unusual_shape(person: Person, rng: np.random.Generator) -> dict[str, float]:
    """The usual shape of somebody heavier or lighter, so that a face or a neck does not give weight away."""
    seeming = np.exp(rng.normal(0, 0.2))
    other = {"weight_kg": seeming * person["weight_kg"], "waist_cm": seeming**0.7 * person["waist_cm"]}
    shape = usual_shape({**person, **other}, rng)
    return shape | {name: rng.normal(shape[name], 0.3) for name in ("weight", "muscle", "full_face", "age")}


def fit_body(
    person: Person, rng: np.random.Generator, corrections: Corrections | None = None, *, unusual: bool = False
) -> Body:
    """Gauss-Newton steps towards the person's measures, held near the usual shape."""
    template = load_template(person["sex"])
    wanted, usual = targets(person, rng), (unusual_shape if unusual else usual_shape)(person, rng)
    corrections = corrections or fitted_corrections(person["sex"])
    build = np.array([1, np.clip(heaviness(person), *CORRECTED_HEAVINESS)])
    wanted |= {name: wanted[name] * (1 + build @ line) for name, line in corrections["targets"].items()}
    usual |= {name: usual.get(name, 0) + build @ line for name, line in corrections["shape"].items()}
    start = np.array([usual.get(name, 0.0) for name in template.direction_names])
    freedom = np.array([FREEDOM.get(name, DEFAULT_FREEDOM) for name in template.direction_names])
    goal = np.array(list(wanted.values()))
    tolerance = goal * [TOLERANCES[name] for name in wanted]

    def shaped(change: np.ndarray) -> np.ndarray:
        return template.points + np.tensordot(
            (start + freedom * change).astype(np.float32), template.directions, 1
        )

    change = np.zeros_like(start)
    for _ in range(STEPS):
        readings = measure(template, shaped(change))
        values, slopes = (np.array([readings[name][part] for name in wanted]) for part in (0, 1))
        jacobian = slopes * freedom / tolerance[:, None]
        pull = jacobian.T @ ((goal - values) / tolerance) - change
        change += np.linalg.solve(jacobian.T @ jacobian + np.eye(len(change)), pull)
    return Body(template, shaped(change))
