"""Pose dressed bodies in a scene, and take the picture."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shapednet_tf.twins.camera import frame
from shapednet_tf.twins.generators import Stream
from shapednet_tf.twins.light import cast_shadow, draw_light, paint_person, paint_silhouette
from shapednet_tf.twins.look import Look
from shapednet_tf.twins.pose import pose
from shapednet_tf.twins.room import Colour
from shapednet_tf.twins.scenes import Scene

GAP_BETWEEN_PEOPLE_M = 0.08


class Photo(NamedTuple):
    """RGB `pixels`, uint8 [height, width, 3], and the person's `[x_min, y_min, x_max, y_max]`, if any."""

    pixels: np.ndarray
    box: np.ndarray | None


def take_shot(
    looks: list[Look],
    scene: Scene,
    view: str,
    generators: Callable[[Stream], np.random.Generator],
    backdrop: Colour | None = None,
    empty: bool = False,
) -> Photo:
    """`looks` are one person or two. The box is the first one's."""
    posing, decorating = generators(Stream.POSE), generators(Stream.ROOM)
    bodies = [pose(look.body, scene.stance, view, posing) for look in looks]
    if len(bodies) > 1:
        bodies = _side_by_side(*bodies)
    camera = frame(np.vstack(bodies), scene.framing, scene.size, generators(Stream.CAMERA))
    present = [] if empty else list(zip(looks, bodies, strict=True))

    if scene.room is None:
        pixels = np.zeros((scene.size[1], scene.size[0], 3), np.uint8)
        for look, vertices in present:
            paint_silhouette(pixels, camera, look, vertices)
    else:
        light = draw_light(scene.light_spread, decorating)
        room = scene.room(camera, backdrop, decorating)
        pixels = room.picture
        for _, vertices in present:
            cast_shadow(pixels, camera, vertices, light, room.wall_m)
        for look, vertices in present:
            paint_person(pixels, camera, look, vertices, light)
    if scene.sensor:
        pixels = scene.sensor(pixels, generators(Stream.SENSOR))

    outline = camera.project(bodies[0])
    return Photo(pixels, None if empty else np.concatenate([outline.min(0), outline.max(0)]))


def _side_by_side(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    half_gap_m, sideways = GAP_BETWEEN_PEOPLE_M / 2, np.array([1, 0, 0], np.float32)
    return [
        first - sideways * (first[:, 0].max() + half_gap_m),
        second - sideways * (second[:, 0].min() - half_gap_m),
    ]
