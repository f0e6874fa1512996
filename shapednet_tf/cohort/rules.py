"""What a cohort's table must satisfy: plausible values, and rows of one person that agree."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.columns import BODY_FAT, BOX, SPLITS
from shapednet_tf.cohort.problems import Problem, counted, error, listing, warning

MIN_PEOPLE = 10
BOX_SLACK = 0.02  # Labelling tools let a box overhang the photo a little.


@dataclass(frozen=True)
class Range:
    """Values outside `low` to `high` are errors. `mistakes` names the wrong unit that a value suggests."""

    low: float
    high: float
    mistakes: tuple[tuple[float, float, str], ...] = ()


RANGES = {
    BODY_FAT: Range(2, 75, ((0.02, 0.75, "a fraction; multiply by 100, so that 0.235 is 23.5"),)),
    "height_cm": Range(
        90,
        250,
        (
            (0.9, 2.5, "metres; multiply by 100"),
            (3, 8, "feet; convert to centimetres"),
            (36, 90, "inches; multiply by 2.54"),
            (900, 2500, "millimetres; divide by 10"),
        ),
    ),
    "weight_kg": Range(10, 400, ((10_000, 400_000, "grams; divide by 1000"),)),
    "age": Range(2, 120),
    "bmi": Range(9, 120),
}
POUNDS_ABOVE_BMI = 48  # The median BMI of an ordinary group is over 50 if pounds are taken for kilograms.

# Names that labs use for columns that would otherwise be passed over in silence.
LOOK_ALIKES = {
    "subject_id": "id subject participant participant_id patient patient_id person person_id paciente",
    "sex": "gender sexo geschlecht",
    "age": "age_years idade alter",
    "height_cm": "height height_m height_in stature altura altura_cm estatura größe größe_cm",
    "weight_kg": "weight weight_lb weight_lbs peso peso_kg gewicht gewicht_kg",
}


def table_problems(cohort: Cohort) -> Iterator[Problem]:
    table = cohort.table
    yield from _missing_targets(cohort)
    for name in RANGES:
        yield from _out_of_range(cohort, name)
    yield from _pounds(table)
    yield from box_shapes(table)
    yield from people_in_two_splits(table)
    yield from _disagreements(table, "sex", ["subject_id"], "correct the sex or the id")
    yield from _unexplained_changes(cohort)
    yield from _ids_spelled_twice(cohort)
    yield from _unused_columns(table, cohort.given_columns)
    yield from _twins_held_out(table)
    if (people := table["subject_id"].nunique()) < MIN_PEOPLE:
        count = counted(people, "person", "people")
        yield warning(None, f"The cohort has {count}; training needs at least {MIN_PEOPLE}.")


def people_in_two_splits(table: pd.DataFrame) -> Iterator[Problem]:
    return _disagreements(table, "split", ["subject_id"], "keep all of a person's rows in one split")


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
    named = {problem.row for problem in cohort.problems if problem.message.startswith(f"{name} is ")}
    for row in table.loc[table[name].isna() & ~table["row"].isin(named), "row"]:
        yield error(row, f"{name} is empty; fill it in, or delete the row.")
    if name not in RANGES:
        for row, value in table.loc[table[name] <= 0, ["row", name]].itertuples(index=False):
            yield error(
                row, f"{name} is {value:g}; the loss is a relative error, so a target must be above 0."
            )


def _out_of_range(cohort: Cohort, name: str) -> Iterator[Problem]:
    table, limits = cohort.table, RANGES[name]
    if name not in table:
        return
    if name == "bmi":  # A wrong height or weight is named once, and not again as a wrong BMI.
        for part in {"height_cm", "weight_kg"}.intersection(table):
            table = table[table[part].isna() | table[part].between(RANGES[part].low, RANGES[part].high)]
    values = table.drop_duplicates("row").set_index("row")[name].dropna()
    wrong = values[~values.between(limits.low, limits.high)]
    for low, high, mistake in limits.mistakes:
        suspects = wrong[wrong.between(low, high)]
        if len(suspects) == len(values) > 1:
            yield error(
                None, f"{name} runs from {values.min():g} to {values.max():g}, which looks like {mistake}."
            )
        else:
            for row, value in suspects.items():
                yield error(row, f"{name} is {value:g}, which looks like {mistake}.")
        wrong = wrong.drop(suspects.index)
    fix = "check the height and the weight" if name == "bmi" else "correct it"
    for row, value in wrong.items():
        yield error(row, f"{name} is {value:g}, outside {limits.low:g} to {limits.high:g}; {fix}.")


def _pounds(table: pd.DataFrame) -> Iterator[Problem]:
    if {"height_cm", "weight_kg"} <= set(table) and POUNDS_ABOVE_BMI < (bmi := table["bmi"].median()) < 100:
        yield warning(None, f"The median BMI is {bmi:.0f}; if weight_kg holds pounds, multiply it by 0.4536.")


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


def _differing(table: pd.DataFrame, name: str, keys: list[str]) -> Iterator[tuple[int, str]]:
    """Each row whose value differs from the first in its group, and a clause that says so."""
    if name not in table:
        return
    known = table[table[name].notna()]
    first = known.groupby(keys, dropna=False)[[name, "row"]].transform("first")
    for index in known.index[known[name] != first[name]]:
        here, there = known.loc[index], first.loc[index]
        clause = (
            f"{here['subject_id']} has {name} {here[name]} here and {there[name]} in row {there['row']:.0f}"
        )
        yield here["row"], f"Person {clause}"


def _disagreements(table: pd.DataFrame, name: str, keys: list[str], fix: str) -> Iterator[Problem]:
    return (error(row, f"{clause}; {fix}.") for row, clause in _differing(table, name, keys))


def _unexplained_changes(cohort: Cohort) -> Iterator[Problem]:
    if not cohort.has_ids:
        return
    keys = [name for name in ("subject_id", "visit") if name in cohort.table]
    for row, clause in _differing(cohort.table, cohort.target, keys):
        yield warning(row, f"{clause}; if that is a later scan, give it its own value in a visit column.")


def _ids_spelled_twice(cohort: Cohort) -> Iterator[Problem]:
    if not cohort.has_ids:
        return
    people = cohort.table.drop_duplicates("subject_id")
    plain = people["subject_id"].str.casefold().str.replace(r"\s|(?<!\d)0+(?=\d)", "", regex=True)
    first = people["subject_id"].groupby(plain).transform("first")
    for index in people.index[plain.duplicated()]:
        cause = f"The ids {people.at[index, 'subject_id']} and {first[index]} count as two people"
        yield warning(people.at[index, "row"], f"{cause}; if they are one, spell the id one way.")


def _unused_columns(table: pd.DataFrame, given_columns: tuple[str, ...]) -> Iterator[Problem]:
    for ours, others in LOOK_ALIKES.items():
        theirs = next((name for name in others.split() if name in table), None)
        if theirs and ours not in given_columns:
            yield warning(
                None, f"There is no {ours} column; if {theirs} is that, add --column {ours}={theirs}."
            )


def _twins_held_out(table: pd.DataFrame) -> Iterator[Problem]:
    if "split" in table and not table["synthetic"].all():
        rows = list(table.loc[table["synthetic"] & table["split"].isin(SPLITS[1:]), "row"].unique())
        if rows:
            yield warning(
                None, f"Beside real people twins only train, whatever split says (rows {listing(rows)})."
            )
