"""The kinds of picture that twins can be shown in."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shapednet_tf.errors import InputError
from shapednet_tf.twins.camera import Camera, Framing
from shapednet_tf.twins.pose import Stance
from shapednet_tf.twins.room import Colour, Room, furnished, studio
from shapednet_tf.twins.sensor import mask, phone


@dataclass(frozen=True)
class Scene:
    """Without a `room` there is no light either, and the person is a white shape."""

    stance: Stance
    framing: Framing
    size: tuple[int, int] = (360, 640)
    room: Callable[[Camera, Colour | None, np.random.Generator], Room] | None = None
    light_spread: float = 0.0
    casual_clothes: bool = False
    unusual_shapes: bool = False
    sensor: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None


SCENES = {
    "studio": Scene(
        Stance(arms_deg=(13, 23), legs_deg=(1, 4), sway_deg=1.0),
        Framing(height_m=(0.95, 1.15), distance_m=(2.4, 2.6), fill=(0.79, 0.82), drift=0.4, roll_deg=0.3),
        room=studio,
        light_spread=0.3,
    ),
    "varied": Scene(
        Stance(arms_deg=(8, 36), legs_deg=(0, 7), sway_deg=1.6),
        Framing(height_m=(0.8, 1.55), distance_m=(1.9, 3.2), fill=(0.6, 0.88), drift=0.9, roll_deg=1.2),
        room=furnished,
        light_spread=1.0,
        casual_clothes=True,
        sensor=phone,
    ),
    "silhouette": Scene(
        Stance(arms_deg=(8, 46), legs_deg=(-1, 9), sway_deg=1.6),
        Framing(
            height_m=(1.0, 1.55),
            distance_m=(1.6, 2.0),
            fill=(0.78, 0.9),
            drift=0.4,
            roll_deg=0.7,
            follows_height=True,
        ),
        size=(480, 640),
        unusual_shapes=True,
        sensor=mask,
    ),
}


def find_scene(name: str) -> Scene:
    if name not in SCENES:
        raise InputError(f"There is no scene {name!r}. Choose one of: {', '.join(SCENES)}.")
    return SCENES[name]
