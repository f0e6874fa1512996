"""Who each row is about. Rows of one person that pass for several would flatter every result."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from shapednet_tf.schema.columns import KNOWN_COLUMNS, REDCAP
from shapednet_tf.schema.ids import EACH_ROW, ID_NAME, at_site, id_key
from shapednet_tf.schema.measures import MEASURES
from shapednet_tf.tables.problems import Problem, error, plain_row, warning
from shapednet_tf.wording import listing

GIVEN_ONCE = ("sex", "height_cm")
VISIT_NAMES = ("visit", "timepoint", "time_point", "session", "view")
FEWEST_IDS, MOST_ROWS_A_PERSON = 8, 50
REPEATED_SHARE = 0.3  # of rows, above what chance gives
NAME_IDS = (
    f"name the ids with --column subject_id=THEIRS, or add --column subject_id={EACH_ROW} if each row "
    "is another person"
)


def with_redcap_names(table: pd.DataFrame) -> pd.DataFrame:
    """An event is a visit and a data access group is a site, unless the table has its own."""
    theirs = {ours: name for ours, names in REDCAP.items() for name in names if name in table}
    return table.assign(**{ours: table[name] for ours, name in theirs.items() if ours not in table})


def with_people(table: pd.DataFrame, measured: Collection[str]) -> tuple[pd.DataFrame, list[Problem]]:
    """The table with one `subject_id` for each person, if it tells, and their sex and height on every row."""
    problems: list[Problem] = []
    if "subject_id" not in table:
        candidates = [name for name in table if ID_NAME.fullmatch(name) and _could_be_ids(table[name])]
        if not candidates:
            return table, list(_repeats(table, measured))
        if len({tuple(table[name].factorize()[0]) for name in candidates}) > 1:
            return table, [error(None, f"Both {' and '.join(candidates)} may hold people's ids; {NAME_IDS}.")]
        table = table.assign(subject_id=table[candidates[0]])
        problems.append(
            warning(None, f"There is no subject_id, so {candidates[0]} is taken for each person's id.")
        )

    message = "subject_id is empty; fill it in on every row, so that each person counts once."
    problems += [error(row, message) for row in table.index[table["subject_id"].isna()]]
    keys = table["subject_id"].map(id_key, na_action="ignore")
    ids = table["subject_id"].groupby(keys).transform("first")
    if "site" in table:
        spelling = table["site"].groupby(table["site"].map(id_key, na_action="ignore")).transform("first")
        by_id = spelling.groupby(keys)
        shared = by_id.transform("nunique") > 1
        table = table.assign(site=spelling.where(shared, by_id.transform("first")))
        problems += [
            error(row, "site is empty, and two sites use this id; fill it in.")
            for row in table.index[shared & spelling.isna()]
        ]
        own = table["subject_id"].groupby([spelling, keys]).transform("first")
        ids = ids.mask(shared & spelling.notna(), pd.Series(list(map(at_site, spelling, own)), table.index))
    several = table["subject_id"].groupby(ids).transform("nunique") > 1
    for person, spellings in table["subject_id"][several].groupby(ids).unique().items():
        problems.append(
            warning(None, f"The ids {listing(list(spellings))} are taken for one person, {person}.")
        )
    table = table.assign(subject_id=ids.astype("str"))
    for name in table.columns.intersection(GIVEN_ONCE):
        table[name] = table[name].fillna(table.groupby("subject_id")[name].transform("first"))
    return table, problems + list(disagreements(table, "sex", ["subject_id"], "correct the sex or the id"))


def person_ids(table: pd.DataFrame) -> pd.Series:
    """Who each row is. Without ids, each photo or row is a person, as in a cohort."""
    rows = table.index.to_series().astype("str")
    return (
        table["subject_id"]
        if "subject_id" in table
        else plain_paths(table["photo"]).fillna(rows)
        if "photo" in table
        else rows
    )


def plain_paths(photos: pd.Series) -> pd.Series:
    """Paths with forward slashes, and without the quotes that "Copy as path" in Windows puts around them."""
    return photos.str.strip('"').str.replace("\\", "/")


def differing(table: pd.DataFrame, name: str, keys: list[str]) -> Iterator[tuple[int, str]]:
    """Each row whose value differs from the first in its group, and a clause that says so."""
    if name not in table:
        return
    known = table.assign(row=table.get("row", table.index)).dropna(subset=[name, "subject_id"])
    first = known.groupby(keys, dropna=False)[[name, "row"]].transform("first")
    for index in known.index[known[name] != first[name]]:
        here, there = known.loc[index], first.loc[index]
        yield (
            here["row"],
            f"Person {here['subject_id']} has {name} {here[name]} here and {there[name]} in row "
            f"{plain_row(there['row'])}",
        )


def disagreements(table: pd.DataFrame, name: str, keys: list[str], fix: str) -> Iterator[Problem]:
    return (error(row, f"{clause}; {fix}.") for row, clause in differing(table, name, keys))


def _could_be_ids(values: pd.Series) -> bool:
    """A study's own number, or `patient` as yes and no, is not."""
    return values.nunique() >= max(min(3, values.count()), values.count() / MOST_ROWS_A_PERSON, 1)


def _repeats(table: pd.DataFrame, measured: Collection[str]) -> Iterator[Problem]:
    if sign := next(_signs_of_repeats(table, measured), None):
        yield error(
            None,
            f"Some rows seem to be of the same person ({sign}), and no id says so; {NAME_IDS}.",
            "subject_id",
        )


def _signs_of_repeats(table: pd.DataFrame, measured: Collection[str]) -> Iterator[str]:
    yield from (
        f"there are several of {name}" for name in VISIT_NAMES if name in table and table[name].nunique() > 1
    )
    for name in table.columns.difference([*KNOWN_COLUMNS, *measured], sort=False):
        values = table[name].dropna()
        counts, runs = values.value_counts(), (values != values.shift()).sum()
        is_label = not pd.api.types.is_float_dtype(values) or (values % 1 == 0).all()
        in_blocks = runs == len(counts) or counts.nunique() == 1
        if (
            is_label
            and in_blocks
            and len(counts) >= FEWEST_IDS
            and 2 <= counts.median() <= MOST_ROWS_A_PERSON
        ):
            yield f"{name} has {len(counts)} values, each on several rows"
    for names in (
        ["sex", "age", "height_cm"],
        ["height_cm", "weight_kg"],
        list(MEASURES),
        *(["sex", "age", name] for name in measured),
    ):
        values = table.filter(dict.fromkeys(names)).dropna()
        if len(values) < FEWEST_IDS or values.empty:
            continue
        random = np.random.default_rng(0)
        by_chance = pd.DataFrame({name: random.permutation(values[name].to_numpy()) for name in values})
        if values.duplicated().mean() - by_chance.duplicated().mean() > REPEATED_SHARE:
            yield f"they share {', '.join(values)}"
