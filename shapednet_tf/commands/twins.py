"""`shapednet twins`"""

import re
from pathlib import Path
from typing import Literal

from shapednet_tf.commands.options import PLAIN_TABLE, TableFlags
from shapednet_tf.errors import InputError


def _parse_size(size: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[xX](\d+)", size)):
        raise InputError(f"--size is {size!r}. Give the width and height in pixels, such as 360x640.")
    return int(match[1]), int(match[2])


def twins(
    folder: Path,
    /,
    *,
    count: int | None = None,
    people: Path | None = None,
    seed: int = 0,
    scene: Literal["studio", "varied", "silhouette"] = "studio",
    views: str = "front",
    size: str | None = None,
    repeats: int = 1,
    follow_up: float | None = None,
    flags: TableFlags = PLAIN_TABLE,
) -> None:
    """Write a synthetic cohort: rendered 3D bodies, with their measures, fat and boxes.

    Parameters
    ----------
    folder
        Where cohort.csv and photos/ go. Neither may exist yet.
    count
        How many people. The default is 1,273, or every row of --people.
    people
        A table with sex, height_cm and weight_kg, for one twin a row. Other measures are used if given.
    seed
        The same seed gives the same cohort.
    scene
        A plain backdrop, furnished rooms seen by a phone, or white masks on black.
    views
        Any of front, back, left and right, joined by commas.
    size
        WIDTHxHEIGHT in pixels. The default is 360x640, or 480x640 for silhouettes.
    repeats
        Pictures of each person from each view, each with a new pose, camera and light.
    follow_up
        Add a second visit, by which each has lost up to this percentage of their weight.
    """
    from shapednet_tf.twins import write_twins

    table = write_twins(
        folder,
        count=count,
        people=people,
        seed=seed,
        scene=scene,
        views=[view.strip() for view in views.split(",")],
        size=None if size is None else _parse_size(size),
        repeats=repeats,
        follow_up=follow_up,
        **flags.options,
    )
    print(table)
