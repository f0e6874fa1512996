"""Check a table of people before twins are made of them."""

import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.schema.columns import normalise_name, spellings
from shapednet_tf.twins.population import RANGES

NEEDED = ("sex", "height_cm", "weight_kg")
BMI_RANGE = (9, 85)
MOST_PROBLEMS_SHOWN = 10


def check_people(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The id, sex and measures of each row, tidied. Messages call a row by its index label."""
    if missing := [column for column in NEEDED if column not in table]:
        raise InputError(f"{source} has no column {', '.join(missing)}. A twin needs {', '.join(NEEDED)}.")
    if table.empty:
        raise InputError(f"{source} has no rows. Give one row for each person.")
    labels, table = table.index, table.reset_index(drop=True)
    problems: list[tuple[int, str]] = []

    def note(bad: pd.Series, column: str, fix: str) -> None:
        for row in table.index[bad]:
            value = table[column][row]
            problems.append((row, f"{column} is {'blank' if pd.isna(value) else value}; {fix}"))

    people = pd.DataFrame({"subject_id": [f"person-{row + 1:05d}" for row in table.index]})
    if "subject_id" in table:
        people["subject_id"] = table["subject_id"].astype(str)
        note(table["subject_id"].isna(), "subject_id", "give each person an id")
        repeated = people["subject_id"].duplicated() & table["subject_id"].notna()
        note(repeated, "subject_id", "an earlier row has that id, so keep one row for each person")
    people["sex"] = table["sex"].map(str).map(normalise_name).map(spellings("sex"))
    note(people["sex"].isna(), "sex", "write female or male")
    for column, (least, most) in RANGES.items():
        if column in table:
            people[column] = pd.to_numeric(table[column], errors="coerce").astype(float)
            given = table[column].notna() | (column in NEEDED)
            note(
                given & ~people[column].between(least, most), column, f"give a number from {least} to {most}"
            )
    plausible = (
        people[list(NEEDED[1:])].apply(lambda values: values.between(*RANGES[values.name])).all(axis=1)
    )
    bmi = people["weight_kg"] / (people["height_cm"] / 100) ** 2
    note(
        plausible & ~bmi.between(*BMI_RANGE),
        "weight_kg",
        "no adult of that height weighs that, so check both",
    )

    if problems:
        lines = [f"  row {labels[row]}: {problem}" for row, problem in sorted(problems)[:MOST_PROBLEMS_SHOWN]]
        if len(problems) > len(lines):
            lines.append(f"  and {len(problems) - len(lines)} more")
        raise InputError("\n".join([f"{source} cannot be made into twins:", *lines]))
    return people
