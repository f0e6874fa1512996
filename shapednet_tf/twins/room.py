"""What stands behind the person: a plain backdrop, or a furnished room."""

from itertools import product

import cv2
import numpy as np

from shapednet_tf.twins.camera import Camera
from shapednet_tf.twins.light import dim
from shapednet_tf.twins.look import any_colour
from shapednet_tf.twins.pose import Range

Colour = tuple[int, int, int]

FAR_M = 12.0
SUBPIXEL_BITS = 4


class Room:
    """A picture on which to paint a floor, a wall at y = `wall_m`, and things, from back to front."""

    def __init__(self, camera: Camera, wall_m: float, wall_colour: np.ndarray) -> None:
        self.camera, self.wall_m = camera, wall_m
        self.picture = np.empty((*camera.size[::-1], 3), np.uint8)
        cv2.rectangle(self.picture, (0, 0), camera.size, wall_colour.tolist(), cv2.FILLED)

    def patch(self, x: Range, y: Range, z: Range, colour: np.ndarray) -> None:
        """The outline of a box along the axes, which may be flat."""
        corners = self.camera.project(np.array(list(product(x, y, z)))) - 0.5
        outline = cv2.convexHull((corners * 2**SUBPIXEL_BITS).astype(np.int32))
        cv2.fillConvexPoly(self.picture, outline, colour.clip(0, 255).tolist(), cv2.LINE_AA, SUBPIXEL_BITS)

    def on_wall(self, x: Range, z: Range, colour: np.ndarray) -> None:
        self.patch(x, (self.wall_m, self.wall_m), z, colour)

    def on_floor(self, x: Range, colour: np.ndarray, y: Range | None = None) -> None:
        self.patch(x, y or (self.camera.position[1] + 0.3, self.wall_m), (0, 0), colour)


def _colour(chosen: Colour | None, drawn: np.ndarray) -> np.ndarray:
    return drawn if chosen is None else np.array(chosen, float)


def studio(camera: Camera, backdrop: Colour | None, rng: np.random.Generator) -> Room:
    room = Room(camera, rng.uniform(0.5, 0.7), _colour(backdrop, any_colour(rng, (0, 0.04), (0.88, 0.97))))
    room.on_floor((-FAR_M, FAR_M), any_colour(rng, (0, 0.05), (0.68, 0.8)))
    dim(room.picture, rng.uniform(238, 255, (3, 2)))
    return room


def _lay_floor(room: Room, rng: np.random.Generator) -> None:
    wood = np.array([200, 150, 100]) * rng.uniform(0.4, 1.1)
    colour = wood if rng.random() < 0.5 else any_colour(rng, (0, 0.3), (0.25, 0.9))
    room.on_floor((-FAR_M, FAR_M), colour)
    width_m, contrast = rng.uniform(0.1, 0.5), rng.uniform(0, 0.08)
    for x in np.arange(-2, 2, width_m):
        room.on_floor((x, x + width_m), colour * rng.normal(1, contrast))
    room.on_wall((-FAR_M, FAR_M), (0, rng.uniform(0.02, 0.14)), any_colour(rng, (0, 0.2), (0.4, 1)))
    if rng.random() < 0.3:
        x = (-rng.uniform(0.4, 1.2), rng.uniform(0.4, 1.2))
        room.on_floor(x, any_colour(rng, (0.1, 0.7), (0.2, 0.8)), (-rng.uniform(0.3, 0.7), 0.3))


def _hang(room: Room, rng: np.random.Generator) -> None:
    """A door, a curtain or a picture."""
    x, colour, kind = rng.uniform(-1.8, 1.2), any_colour(rng, (0, 0.6), (0.25, 1)), rng.integers(4)
    if kind == 0:
        room.on_wall((x, x + 0.95), (0, 2.1), colour * 0.8)
        room.on_wall((x + 0.07, x + 0.88), (0, 2.03), colour)
        room.on_wall((x + 0.12, x + 0.24), (1.0, 1.03), colour * 0.3)
    elif kind == 1:
        for fold in x + 0.06 * np.arange(rng.integers(6, 20)):
            room.on_wall((fold, fold + 0.06), (0.1, 2.4), colour * rng.uniform(0.8, 1))
    else:
        z, (width, height) = rng.uniform(0.9, 1.8), rng.uniform(0.25, 0.9, 2)
        room.on_wall((x, x + width), (z, z + height), colour * 0.4)
        for _ in range(5):
            across, up = np.sort(rng.uniform(0.06, 0.94, (2, 2)))
            room.on_wall(
                tuple(x + width * across), tuple(z + height * up), any_colour(rng, (0, 0.8), (0.3, 1))
            )


def _furnish(room: Room, rng: np.random.Generator) -> None:
    """A cupboard, or shelves of books."""
    left, width, top = rng.uniform(-1.9, 1.3), rng.uniform(0.4, 1.1), rng.uniform(0.4, 1.9)
    x, front_m = (left, left + width), max(room.wall_m - 0.4, 0.3)
    colour, books = any_colour(rng, (0, 0.55), (0.2, 0.95)), rng.random() < 0.4
    room.patch(x, (front_m, room.wall_m), (0, top), colour * 0.8)
    room.patch(x, (front_m, front_m), (0, top), colour)
    for z in np.arange(0.05, top - 0.3, 0.34):
        room.patch((left + 0.03, left + width - 0.03), (front_m, front_m), (z, z + 0.3), colour * 0.7)
        for book in np.arange(left + 0.04, left + width - 0.1, 0.06) if books else ():
            spine = any_colour(rng, (0.1, 0.8), (0.2, 0.9))
            room.patch((book, book + 0.05), (front_m, front_m), (z, z + rng.uniform(0.15, 0.28)), spine)


def furnished(camera: Camera, backdrop: Colour | None, rng: np.random.Generator) -> Room:
    room = Room(camera, rng.uniform(0.4, 1.8), _colour(backdrop, any_colour(rng, (0, 0.4), (0.4, 1))))
    _lay_floor(room, rng)
    for _ in range(rng.integers(5)):
        _hang(room, rng)
    for _ in range(rng.integers(4)):
        _furnish(room, rng)
    dim(room.picture, rng.uniform(195, 255, (4, 3)))
    return room
