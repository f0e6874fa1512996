"""Take a body's measures, and their slopes along each shape direction."""

from functools import cache

import numpy as np

from shapednet_tf.twins.template import Template

SPANS = {
    "shoulders": ("upperarm_l", "upperarm_r"),
    "upper_arm_length": ("upperarm_l", "lowerarm_l"),
    "lower_arm_length": ("lowerarm_l", "hand_l"),
    "upper_leg_length": ("thigh_l", "calf_l"),
    "lower_leg_length": ("calf_l", "foot_l"),
}
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
COMPASS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])

# A value, in metres or cubic metres, and its slope along each of the template's directions.
Reading = tuple[float, np.ndarray]


@cache
def _ring_directions(template: Template, tape: str) -> np.ndarray:
    return template.tapes[tape].ring(template.directions)


def _circumference(template: Template, points: np.ndarray, tape: str) -> Reading:
    # A tape bridges hollows, so it reads the convex hull: pi times the mean width (Cauchy's formula).
    reach = template.tapes[tape].ring(points) @ COMPASS
    slopes = (_ring_directions(template, tape)[:, reach.argmax(0)] * COMPASS.T).sum(2)
    return 2 * np.pi * reach.max(0).mean(), 2 * np.pi * slopes.mean(1)


def _span(template: Template, points: np.ndarray, start: int, end: int, upright: bool = False) -> Reading:
    gap = points[end] - points[start]
    axis = np.array([0, 0, 1]) if upright else gap / np.linalg.norm(gap)
    return gap @ axis, (template.directions[:, end] - template.directions[:, start]) @ axis


def _volume(template: Template, points: np.ndarray) -> Reading:
    gradient = template.volume_gradient(points).ravel()
    slopes = template.directions.reshape(len(template.directions), -1)[:, : gradient.size] @ gradient
    return points.ravel()[: gradient.size] @ gradient / 3, slopes


def measure(template: Template, points: np.ndarray) -> dict[str, Reading]:
    """Girths, bone lengths, height, head size and volume of a body in the template's pose."""
    sole, crown = int(points[:, 2].argmin()), int(points[:, 2].argmax())
    readings = {tape: _circumference(template, points, tape) for tape in template.tapes}
    for name, (start, end) in SPANS.items():
        readings[name] = _span(template, points, template.joint(start), template.joint(end))
    readings["height"] = _span(template, points, sole, crown, upright=True)
    readings["head"] = _span(template, points, template.joint("head"), crown, upright=True)
    readings["volume"] = _volume(template, points)
    return readings
