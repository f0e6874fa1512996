"""Write a synthetic cohort: a table and its pictures."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from PIL import Image

from shapednet_tf.errors import InputError
from shapednet_tf.progress import say, track
from shapednet_tf.schema.columns import BOX
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.tables.options import TableOptions
from shapednet_tf.tables.reading import read_rows
from shapednet_tf.tables.writing import write_table
from shapednet_tf.twins.body import Person
from shapednet_tf.twins.people import check_people
from shapednet_tf.twins.photo import check_shot, photograph
from shapednet_tf.twins.population import (
    COMPOSITION,
    MEASURES,
    PAPER_COUNT,
    PROPORTIONS,
    after_weight_loss,
    complete,
    draw_people,
)
from shapednet_tf.twins.scenes import find_scene
from shapednet_tf.wording import counted

JPEG_QUALITY = 92
# Starting a process takes about as long as this many pictures.
PICTURES_A_PROCESS = 50
MOST_PROCESSES = 8
MOST_LOSS_PCT = 30


def _choose_people(
    count: int | None, people: str | Path | pd.DataFrame | None, seed: int, options: TableOptions
) -> pd.DataFrame:
    if count is not None and count < 1:
        raise InputError(f"The count is {count}. Ask for at least 1 twin.")
    if people is None:
        return draw_people(count or PAPER_COUNT, seed)
    rows = read_rows(people, **options)
    source, table = str(rows.source), rows.checked({})
    if count is not None and count > len(table):
        raise InputError(f"{source} has {len(table)} rows, too few for {count} twins. Lower the count.")
    checked = check_people(table.iloc[:count], source)
    if unknown := checked.reindex(columns=[BODY_FAT])[BODY_FAT].isna().sum():
        who = counted(unknown, "person", "people")
        say(f"{source} gives no {BODY_FAT} for {who}, so it is drawn from the population model.")
    return complete(checked, seed)


def _make_folder(folder: Path) -> None:
    if taken := [name for name in ("cohort.csv", "photos") if (folder / name).exists()]:
        raise InputError(
            f"{folder} already holds {' and '.join(taken)}. Choose another folder, or remove them."
        )
    try:
        (folder / "photos").mkdir(parents=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error


def _save(path: Path, person: Person, **options: Any) -> dict[str, float]:
    pixels, box = photograph(person, **options)
    assert box is not None
    if path.suffix == ".png":
        Image.fromarray(pixels[..., 0]).save(path)
    else:
        Image.fromarray(pixels).save(path, quality=JPEG_QUALITY)
    return dict(zip(BOX, box.round(1).tolist(), strict=True))


def write_twins(
    folder: str | Path,
    *,
    count: int | None = None,
    people: str | Path | pd.DataFrame | None = None,
    seed: int = 0,
    scene: str = "studio",
    views: Sequence[str] = ("front",),
    size: tuple[int, int] | None = None,
    repeats: int = 1,
    first_shot: int = 0,
    follow_up: float | None = None,
    **table_options: Unpack[TableOptions],
) -> Path:
    """Write `folder/cohort.csv` and its pictures, and return the table's path.

    Without `people`, `count` people (1,273 by default) are drawn from the population model; with it,
    its first `count` rows (all by default) get a twin each. Each is shown `repeats` times from each of
    `views`. Another `first_shot` shows the same bodies in new poses and rooms. `size` is (width, height).
    `follow_up` adds a second visit, by which each has lost up to that percentage of their weight.
    """
    folder, setting = Path(folder), find_scene(scene)
    views = list(dict.fromkeys([views] if isinstance(views, str) else views))
    if not views or repeats < 1:
        raise InputError("There is nothing to photograph. Give at least one view and one repeat.")
    if follow_up is not None and not 0 <= follow_up <= MOST_LOSS_PCT:
        raise InputError(
            f"--follow-up is {follow_up:g}. Give the most weight lost, from 0 to {MOST_LOSS_PCT} percent."
        )
    for view in views:
        check_shot(view, size or setting.size)
    table = _choose_people(count, people, seed, table_options)[
        ["subject_id", "sex", *MEASURES, *PROPORTIONS, BODY_FAT, *COMPOSITION]
    ]
    table = table.assign(number=range(1, len(table) + 1))
    if follow_up is not None:
        visits = [table.assign(visit=1), after_weight_loss(table, follow_up, seed).assign(visit=2)]
        table = pd.concat(visits).sort_values(["number", "visit"])
    table.insert(5, "bmi", (table["weight_kg"] / (table["height_cm"] / 100) ** 2).round(2))
    _make_folder(folder)

    # Files are numbered, since an id need not be a safe file name.
    suffix = "jpg" if setting.room else "png"
    rows = []
    for person, view, repeat in product(table.to_dict("records"), views, range(repeats)):
        shot = first_shot + repeat + repeats * (person.get("visit", 1) - 1)
        photo = f"photos/{person['number']:05d}_{view}_{shot}.{suffix}"
        rows.append({"photo": photo, "subject_id": None, "view": view, "shot": shot} | person)
    options = {"seed": seed, "scene": scene, "size": size}
    jobs = (
        delayed(_save)(folder.absolute() / r["photo"], r, view=r["view"], shot=r["shot"], **options)
        for r in rows
    )
    # joblib starts fresh interpreters that do not import the caller's script, so this is safe
    # without a __main__ guard, in a notebook, and beside TensorFlow's threads.
    processes = min(cpu_count(), MOST_PROCESSES, 1 + len(rows) // PICTURES_A_PROCESS)
    boxes = track(Parallel(processes, return_as="generator")(jobs), "Rendering twins", len(rows))
    cohort = pd.DataFrame(rows).drop(columns="number").join(pd.DataFrame(list(boxes))).assign(synthetic=True)
    write_table(cohort, folder / "cohort.csv")
    return folder / "cohort.csv"
