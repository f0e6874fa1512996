"""A twin before a camera that stays where it is, as videos for Chromium's fake camera."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from shapednet_tf.twins.body import Person, fit_body
from shapednet_tf.twins.camera import LEVEL, Camera
from shapednet_tf.twins.light import cast_shadow, draw_light, paint_person
from shapednet_tf.twins.look import Look, dress
from shapednet_tf.twins.pose import Stance, pose
from shapednet_tf.twins.room import furnished

LAPTOP, PHONE = (1280, 720), (720, 1280)
RIGHTLY = Stance(arms_deg=(24, 32), legs_deg=(3, 6), sway_deg=1.0)
ARMS_DOWN = replace(RIGHTLY, arms_deg=(0, 0.1), hand_clearance_m=-0.03)
DISTANCE_M, VIEW_M = 2.5, 2.25  # from the camera, and how much height it sees there
FRAMES_A_SECOND = 2


@dataclass(frozen=True)
class Set:
    """One person, one room and one camera."""

    person: Person
    size: tuple[int, int] = LAPTOP
    seed: int = 0

    @cached_property
    def _look(self) -> Look:
        rng = np.random.default_rng(self.seed)
        return dress(fit_body(self.person, rng), self.person, False, None, rng)

    def frame(
        self,
        view: str | None = "front",
        stance: Stance = RIGHTLY,
        places_m: Iterable[tuple[float, float]] = ((0, 0),),
    ) -> np.ndarray:
        """The twin stands at each place: to the right, and away from the camera.

        With no `view`, nobody is there.
        """
        position, focal_px = np.array([0, -DISTANCE_M, 0.92]), self.size[1] * DISTANCE_M / VIEW_M
        camera = Camera(position, LEVEL, focal_px, np.divide(self.size, 2), self.size)
        rng = np.random.default_rng(self.seed)
        light, room = draw_light(0.5, rng), furnished(camera, None, rng)
        for place in places_m if view else ():
            vertices = pose(self._look.body, stance, str(view), np.random.default_rng(self.seed)) + np.array(
                [*place, 0], "float32"
            )
            cast_shadow(room.picture, camera, vertices, light, room.wall_m)
            paint_person(room.picture, camera, self._look, vertices, light)
        return room.picture

    def exam(self, seconds: float) -> list[tuple[np.ndarray, float]]:
        """They walk in, stand too near, then with the arms down, then rightly, and turn.

        Each lasts a multiple of `seconds`.
        """
        edge_m = VIEW_M / 2 * self.size[0] / self.size[1]
        return [
            (self.frame(None), seconds),
            (self.frame(places_m=[(edge_m - 0.25, 0)]), seconds),
            (self.frame(places_m=[(0, -0.8)]), seconds),
            (self.frame(stance=ARMS_DOWN), 1.5 * seconds),
            (self.frame(), 4 * seconds),
            (self.frame("left"), 5 * seconds),
        ]


def write_video(scenes: Iterable[tuple[np.ndarray, float]], path: Path) -> Path:
    """Y4M, from RGB pictures with their seconds. The camera plays it in a loop."""
    with path.open("wb") as file:
        for number, (picture, seconds) in enumerate(scenes):
            if not number:
                size = f"W{picture.shape[1]} H{picture.shape[0]}"
                file.write(f"YUV4MPEG2 {size} F{FRAMES_A_SECOND}:1 Ip A1:1 C420jpeg\n".encode())
            file.write(
                (b"FRAME\n" + cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420).tobytes())
                * round(seconds * FRAMES_A_SECOND)
            )
    return path
