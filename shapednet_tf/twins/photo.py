"""From a person's measures to one picture of their twin."""

from dataclasses import replace
from importlib.util import find_spec
from numbers import Real

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from shapednet_tf.errors import InputError
from shapednet_tf.twins.body import Person, fit_body
from shapednet_tf.twins.generators import Stream, generator
from shapednet_tf.twins.look import Look, dress
from shapednet_tf.twins.people import check_people
from shapednet_tf.twins.population import MEASURES, PROPORTIONS, RANGES, SEXES, complete
from shapednet_tf.twins.pose import TURN_DEG
from shapednet_tf.twins.room import Colour
from shapednet_tf.twins.scenes import Scene, find_scene
from shapednet_tf.twins.shot import Photo, take_shot

SIDE_RANGE_PX = (32, 4096)


def check_shot(view: str, size: tuple[int, int]) -> None:
    if find_spec("embreex") is None:
        raise InputError(
            "Twins are drawn with embreex, which has no build for ARM Linux. Make them on another computer."
        )
    if view not in TURN_DEG:
        raise InputError(f"There is no view {view!r}. Choose from: {', '.join(TURN_DEG)}.")
    least, most = SIDE_RANGE_PX
    if not all(least <= side <= most for side in size):
        raise InputError(f"A picture cannot be {size[0]}x{size[1]}. Give sides of {least} to {most} pixels.")


def _completed(person: Person, seed: int) -> Person:
    """A row that is whole and sound, as `write_twins` passes, skips the slower work on a table."""
    sound = all(
        isinstance(value := person.get(column), Real)
        and RANGES[column][0] <= float(value) <= RANGES[column][1]
        for column in (*MEASURES, *PROPORTIONS)
    )
    if sound and "subject_id" in person and str(person.get("sex")) in SEXES:
        return person
    return complete(check_people(pd.DataFrame([dict(person)]), "The person"), seed).iloc[0].to_dict()


def _twin(person: Person, seed: int, scene: Scene, skin_tone: float | None) -> Look:
    body = fit_body(person, generator(seed, person["subject_id"], Stream.BODY), unusual=scene.unusual_shapes)
    return dress(
        body, person, scene.casual_clothes, skin_tone, generator(seed, person["subject_id"], Stream.LOOK)
    )


# The matrices are small. More threads are slower on a busy machine, and they round differently,
# so a picture would depend on how many cores made it.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def photograph(
    person: Person,
    *,
    seed: int = 0,
    shot: int = 0,
    scene: str = "studio",
    view: str = "front",
    size: tuple[int, int] | None = None,
    backdrop: Colour | None = None,
    camera_height_m: float | None = None,
    skin_tone: float | None = None,
    companion: Person | None = None,
    empty: bool = False,
) -> Photo:
    """Render `person`, a row of a table with at least `sex`, `height_cm` and `weight_kg`.

    `seed` and the row's `subject_id` fix the body, hair and clothes; `shot` draws another pose, camera,
    room and light for them. `backdrop` (the wall, RGB 0-255), `camera_height_m` and `skin_tone`
    (0 lightest, 1 darkest) each change that one thing. A `companion` stands beside the person,
    outside the box; `empty` gives the same picture with nobody in it.
    """
    setting = find_scene(scene)
    size = size or setting.size
    check_shot(view, size)
    if skin_tone is not None and not 0 <= skin_tone <= 1:
        raise InputError(f"skin_tone is {skin_tone}. Give a number from 0 (lightest) to 1 (darkest).")
    if backdrop is not None and (
        np.shape(backdrop) != (3,) or not all(0 <= part <= 255 for part in backdrop)
    ):
        raise InputError(f"backdrop is {backdrop}. Give red, green and blue, each from 0 to 255.")
    framing = setting.framing
    if camera_height_m is not None:
        if not 0.1 <= camera_height_m <= 3:
            raise InputError(f"camera_height_m is {camera_height_m}. Give metres, from 0.1 to 3.")
        framing = replace(framing, height_m=(camera_height_m, camera_height_m))
    people = [_completed(row, seed) for row in (person, companion) if row is not None]

    def generators(stream: Stream) -> np.random.Generator:
        return generator(seed, people[0]["subject_id"], stream, shot, view)

    looks = [_twin(row, seed, setting, skin_tone) for row in people]
    return take_shot(looks, replace(setting, framing=framing, size=size), view, generators, backdrop, empty)
