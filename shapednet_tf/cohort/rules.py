"""What a cohort's table must satisfy: plausible values and boxes, and rows of one person that agree."""

from collections.abc import Iterable, Iterator

import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.exclusions import in_advance
from shapednet_tf.schema.columns import BOX, SPLITS
from shapednet_tf.schema.measures import MEASURES
from shapednet_tf.tables.people import differing, disagreements
from shapednet_tf.tables.problems import Problem, error, warning
from shapednet_tf.tables.ranges import range_problems
from shapednet_tf.tables.reading import measures_of
from shapednet_tf.wording import counted, listing

MIN_PEOPLE = 10
BOX_SLACK = 0.02  # Labelling tools let a box overhang the photo a little.


def table_problems(cohort: Cohort) -> Iterator[Problem]:
    table = cohort.table
    yield from _missing_targets(cohort)
    yield from () if cohort.parts else value_problems(cohort)
    yield from box_shapes(table)
    yield from people_in_two_splits(table)
    yield from _unexplained_changes(cohort)
    yield from _twins_held_out(table)
    if (people := table["subject_id"].nunique()) < MIN_PEOPLE:
        count = counted(people, "person", "people")
        yield warning(None, f"The cohort has {count}; training needs at least {MIN_PEOPLE}.")


def value_problems(cohort: Cohort) -> Iterable[Problem]:
    # A BMI that was worked out is checked through its height and weight.
    given = [name for name in (*MEASURES, *cohort.targets) if name in cohort.given_columns]
    rows = cohort.table[~in_advance(cohort.table)].drop_duplicates("row").set_index("row")
    return range_problems(rows, measures_of(*given), cohort.settled)


def people_in_two_splits(table: pd.DataFrame) -> Iterator[Problem]:
    return disagreements(table, "split", ["subject_id"], "keep all of a person's rows in one split")


def boxes_outside(table: pd.DataFrame, sizes: pd.DataFrame) -> Iterator[Problem]:
    """`sizes` has each photo's upright `width_px` and `height_px`."""
    shares = table[BOX] / sizes[["width_px", "height_px"] * 2].to_numpy(float)
    outside = ((shares < -BOX_SLACK) | (shares > 1 + BOX_SLACK)).any(axis=1)
    for index in table.index[outside]:
        size = "{width_px:.0f}x{height_px:.0f}".format(**sizes.loc[index])
        cause = f"The box ({_box_text(table, index)}) reaches outside the {size} photo"
        yield error(table.at[index, "row"], f"{cause}; give it in pixels of the upright photo.")


def _missing_targets(cohort: Cohort) -> Iterator[Problem]:
    name, table = cohort.target, cohort.table
    # A cell that could not be read is empty too, and has been named already.
    named = {problem.row for problem in cohort.problems if problem.column == name}
    for row in table.loc[table[name].isna() & ~table["row"].isin(named), "row"]:
        yield error(row, f"{name} is empty; fill it in, or delete the row.")

    for name in (name for name in cohort.targets if name not in MEASURES):
        for row, value in table.loc[table[name] < 0, ["row", name]].itertuples(index=False):
            yield error(
                row,
                f"{name} is {value:g}, and a target cannot be negative; if that stands for no value, delete "
                "the row.",
            )


def box_shapes(table: pd.DataFrame) -> Iterator[Problem]:
    given = table[BOX].notna().sum(axis=1)
    for row in table.loc[given.between(1, 3), "row"]:
        yield error(row, f"The box is incomplete; give all of {listing(BOX)}, or none.")
    boxes = table[given == 4]
    empty = (boxes["x_max"] <= boxes["x_min"]) | (boxes["y_max"] <= boxes["y_min"])
    fractions = (boxes[BOX].max(axis=1) <= 1 + BOX_SLACK) & (boxes[BOX].max(axis=1) > 0)
    fix = "multiply x by the photo's width and y by its height, in pixels"
    if len(boxes) > 1 and fractions.all():
        yield error(None, f"The boxes run from 0 to 1, which looks like fractions of the photo; {fix}.")
        return
    for index, row in boxes.loc[empty | fractions, "row"].items():
        box = f"The box ({_box_text(table, index)})"
        if fractions[index]:
            yield error(row, f"{box} looks like fractions of the photo; {fix}.")
        else:
            yield error(
                row, f"{box} is empty; x_max and y_max are the far corner, and must exceed the near one."
            )


def _box_text(table: pd.DataFrame, index: int) -> str:
    return ", ".join(f"{table.at[index, name]:g}" for name in BOX)


def _unexplained_changes(cohort: Cohort) -> Iterator[Problem]:
    if not cohort.has_ids:
        return
    keys = [name for name in ("subject_id", "visit") if name in cohort.table]
    for row, clause in differing(cohort.table, cohort.target, keys):
        yield warning(row, f"{clause}; if that is a later scan, give it its own value in a visit column.")


def _twins_held_out(table: pd.DataFrame) -> Iterator[Problem]:
    if "split" in table and not table["synthetic"].all():
        rows = list(table.loc[table["synthetic"] & table["split"].isin(SPLITS[1:]), "row"].unique())
        if rows:
            yield warning(
                None, f"Beside real people twins only train, whatever split says (rows {listing(rows)})."
            )
