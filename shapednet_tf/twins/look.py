"""Skin, hair and sportswear. Colours are sRGB, from 0 to 255."""

from dataclasses import dataclass

import cv2
import numpy as np

from shapednet_tf.twins.body import Body, Person
from shapednet_tf.twins.template import Template

SKIN_LIGHT_TO_DARK = np.array([[246, 214, 194], [226, 178, 144], [190, 134, 96], [134, 88, 60], [78, 52, 40]])
HAIR = np.array([[26, 22, 21], [38, 28, 24], [62, 42, 30], [100, 68, 42], [168, 132, 84]])
GREY_HAIR = np.array([196, 194, 190])


@dataclass(frozen=True)
class Layer:
    """A colour that covers the skin where `depth_m` [vertices], the distance inside its hem, is positive."""

    colour: np.ndarray
    depth_m: np.ndarray


@dataclass(frozen=True)
class Look:
    body: Body
    skin: np.ndarray
    layers: list[Layer]


def _along(colours: np.ndarray, position: float) -> np.ndarray:
    return np.array([np.interp(position, np.linspace(0, 1, len(colours)), channel) for channel in colours.T])


def any_colour(
    rng: np.random.Generator, saturation: tuple[float, float], value: tuple[float, float]
) -> np.ndarray:
    hsv = np.array([[[rng.uniform(0, 360), rng.uniform(*saturation), rng.uniform(*value)]]], np.float32)
    return 255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0]


def _from_eyes(template: Template) -> np.ndarray:
    vertices = template.vertices(template.points)
    return (vertices - vertices[template.eyes].mean(0)).T


def _skin(template: Template, tone: float) -> np.ndarray:
    """[vertices, 3], with the eyes, brows and lips that make a face."""
    x, y, z = _from_eyes(template)
    brows = np.exp(-(((abs(x) - 0.032) / 0.022) ** 2) - ((z - 0.018) / 0.006) ** 2) * (y < 0.02)
    lips = np.exp(-((x / 0.022) ** 2) - ((z + 0.068) / 0.008) ** 2) * (y < 0.02)
    shade = (1 - 0.6 * brows - 0.65 * template.eyes)[:, None] * (1 - lips[:, None] * [0.1, 0.35, 0.3])
    return _along(SKIN_LIGHT_TO_DARK, tone) * shade


def _hair(template: Template, person: Person, rng: np.random.Generator) -> tuple[Layer, np.ndarray]:
    """The hair, and how far [vertices, 3] it stands off the scalp. Long hair is tied up."""
    x, y, z = _from_eyes(template)
    female = person["sex"] == "female"
    looks_years = person["age"] + rng.normal(0, 4)
    receding_m = 0 if female else np.clip((looks_years - 28) / 30, 0, 1) * rng.uniform(0, 0.04)
    hairline = np.interp(y, [0.01, 0.05, 0.1, 0.14], [0.058 + receding_m, 0.025, 0.005, -0.055])
    depth_m = np.minimum(z - hairline, template.share("head") - 0.3)
    thickness_m = rng.triangular(*((0.004, 0.012, 0.035) if female else (0, 0.006, 0.03)))
    outward = template.normals(template.points)
    # Hair is cut closer at the sides than on top.
    lift = outward * [rng.uniform(0.2, 1), 0.8, 1] * (thickness_m * np.clip(depth_m / 0.03, 0, 1))[:, None]
    if female:
        bun = np.array([0, np.cos(angle := rng.triangular(-0.5, 0, 1.3)), np.sin(angle)])
        radial = np.column_stack([x, y - 0.075, z - 0.015])
        off_axis_m = np.linalg.norm(np.cross(radial, bun), axis=1)
        dome = np.sqrt(np.clip(1 - (off_axis_m / 0.055) ** 2, 0, 1)) * (radial @ bun > 0) * (depth_m > 0)
        lift += np.outer(dome, bun) * rng.uniform(0, 0.065)
    grey = np.clip((looks_years - 27) / 45, 0, 1)
    colour = (1 - grey) * _along(HAIR, rng.random() ** 2) + grey * GREY_HAIR
    return Layer(colour, depth_m), lift


def _sportswear(template: Template, female: bool, casual: bool, rng: np.random.Generator) -> list[Layer]:
    """Close-fitting shorts, and a top for women. `casual` adds leggings, vests and bright colours."""
    x, _, z = template.vertices(template.points).T
    knee_z, hip_z, shoulder_z = (
        template.points[template.joint(f"{b}_l"), 2] for b in ("calf", "thigh", "upperarm")
    )
    off_arms = 0.1 * (0.35 - template.share("upperarm", "lowerarm", "hand"))
    leggings, vest = casual and rng.random() < 0.2, casual and rng.random() < 0.25
    hem_z = hip_z - (hip_z - knee_z) * (rng.uniform(1.2, 1.9) if leggings else rng.uniform(0.35, 0.6))
    waistband_z = hip_z + rng.uniform(0.07, 0.1)
    depths = [np.minimum.reduce([z - hem_z, waistband_z - z, off_arms])]
    if female or vest:
        band_z = waistband_z - 0.02 if vest else shoulder_z - rng.uniform(0.18, 0.2)
        straps = np.minimum(0.02 - abs(abs(x) - 0.095), shoulder_z + 0.12 - z)
        depths.append(np.minimum.reduce([z - band_z, np.maximum(shoulder_z - 0.05 - z, straps), off_arms]))
    return [Layer(any_colour(rng, (0, 0.85), (0.1, 0.85 if casual else 0.35)), depth) for depth in depths]


def dress(
    body: Body, person: Person, casual: bool, skin_tone: float | None, rng: np.random.Generator
) -> Look:
    """`skin_tone` runs from 0 (lightest) to 1 (darkest). Choosing it changes nothing else."""
    template = body.template
    drawn_tone = rng.random()
    hair, lift = _hair(template, person, rng)
    points = body.points.copy()
    points[: len(lift)] += lift
    return Look(
        Body(template, points),
        _skin(template, drawn_tone if skin_tone is None else skin_tone),
        [hair, *_sportswear(template, person["sex"] == "female", casual, rng)],
    )
