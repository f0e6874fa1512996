"""Split a cohort by person, so that nobody is both learned from and tested on."""

import hashlib
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.rules import MIN_PEOPLE, people_in_two_splits
from shapednet_tf.errors import InputError
from shapednet_tf.progress import say
from shapednet_tf.schema.bmi import bmi_class
from shapednet_tf.tables.problems import raise_errors
from shapednet_tf.wording import counted, listing

HELD_OUT_SHARE = 0.1
TARGET_QUANTILES = 5
ALWAYS_TRAINS = -1


def split_people(cohort: Cohort, seed: int, *, train_only: Collection[str] = ()) -> pd.Series:
    """The split of each row: 80% of people train, 10% validation and 10% test, alike in BMI classes.

    A `split` column is honoured. Validation or test is drawn only if the column names nobody for it: from the
    people left blank, or from `train` if they are too few. Ids in `train_only` always train, and so do twins
    in a cohort that has real people.
    """
    table = cohort.table
    raise_errors(cohort.path, people_in_two_splits(table))
    everyone = table["subject_id"].nunique()
    _require_people(cohort, everyone, MIN_PEOPLE)
    people = _free_people(table, cohort.network_target, seed, train_only)
    splits = pd.Series(index=people, dtype="str")
    if "split" in table:
        splits = table.groupby("subject_id")["split"].first().reindex(people).astype("str")

    size = int(len(people) * HELD_OUT_SHARE + 0.5)
    counts = {name: size for name in ("validation", "test") if not (splits == name).any()}
    if counts:
        _require_people(cohort, len(people), MIN_PEOPLE)
        needed = sum(counts.values())
        pool = people[splits.isna()]
        if len(pool) < needed:
            pool = people[splits.isna() | (splits == "train")]
            say(f"The split column has no {' or '.join(counts)} people, so {needed} are drawn from train.")
        if len(pool) >= needed:
            splits[pool] = _dealt({"train": len(pool) - needed, **counts})

    by_row = table["subject_id"].map(splits).fillna("train").rename("split")
    if by_row.nunique() < 3:
        raise InputError(
            f"{cohort.path}: the split column leaves too few people to train on; mark more as train."
        )
    return by_row


def fold_people(cohort: Cohort, folds: int, seed: int, *, train_only: Collection[str] = ()) -> pd.Series:
    """The fold in which each row is tested, from 0, or -1 if it always trains. `split` plays no part."""
    if folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {folds}.")
    by_person = deal_folds(cohort.table, cohort.network_target, folds, seed, train_only)
    _require_people(cohort, len(by_person), max(MIN_PEOPLE, folds))
    return cohort.table["subject_id"].map(by_person).fillna(ALWAYS_TRAINS).astype(int).rename("fold")


def fold_sites(cohort: Cohort, seed: int, *, train_only: Collection[str] = ()) -> pd.Series:
    """As `fold_people`, with one fold for each site."""
    table = cohort.table
    free = table["subject_id"].isin(_free_people(table, cohort.network_target, seed, train_only))
    sites = table.reindex(columns=["site"])["site"]
    if sites[free].nunique() < 2:
        raise InputError(
            f"{cohort.path}: --folds site needs two sites or more. Name several tables, or add a site column."
        )
    if len(rows := table["row"][free & sites.isna()]):
        raise InputError(
            f"{cohort.path}: site is empty in rows {listing(list(rows.unique()))}. Fill it in, or give "
            "--folds a number."
        )
    folds = sites[free].factorize(sort=True)[0]
    _require_people(cohort, table["subject_id"][free].nunique(), MIN_PEOPLE)
    return pd.Series(folds, table.index[free], name="fold").reindex(table.index, fill_value=ALWAYS_TRAINS)


def deal_folds(
    table: pd.DataFrame, target: str, folds: int, seed: int, train_only: Collection[str] = ()
) -> pd.Series:
    """The fold of each `subject_id` who may be held out. Folds are alike in BMI classes."""
    people = _free_people(table, target, seed, train_only)
    return pd.Series(np.arange(len(people)) % folds, index=people)


def _free_people(table: pd.DataFrame, target: str, seed: int, train_only: Collection[str]) -> pd.Index:
    """The people who may be held out, class after class, and shuffled within each class."""
    bound = set(train_only)
    if not table["synthetic"].all():
        # This binds a real person who shares an id with a twin, too: the twin would give their value away.
        bound |= set(table.loc[table["synthetic"], "subject_id"])
    by_person = table[~table["subject_id"].isin(bound)].groupby("subject_id")
    if "bmi" in table and by_person["bmi"].median().notna().mean() >= 0.5:
        strata = bmi_class(by_person["bmi"].median()).cat.codes
    else:
        strata = np.ceil(by_person[target].median().rank(pct=True) * TARGET_QUANTILES)
    # A hash of the id shuffles the same way whatever the order of the rows or the version of NumPy.
    lots = [hashlib.sha256(f"{seed}/{person}".encode()).hexdigest() for person in strata.index]
    return pd.DataFrame({"stratum": strata, "lot": lots}).sort_values(["stratum", "lot"]).index


def _dealt(counts: Mapping[str, int]) -> list[str]:
    """Each label as often as its count, evenly spread.

    Any stretch of the result has the labels in proportion. So dealing it along people in order of class
    stratifies them, and a class too small to split shares its turn with its neighbour.
    """
    places = [((turn + 0.5) / count, label) for label, count in counts.items() for turn in range(count)]
    return [label for _, label in sorted(places)]


def _require_people(cohort: Cohort, count: int, minimum: int) -> None:
    if count >= minimum:
        return
    bound = cohort.table["subject_id"].nunique() - count
    others = f" besides {bound:,} that only train (twins, or already learned from)" if bound else ""
    raise InputError(
        f"{cohort.path} has too few people to split: {counted(count, 'person', 'people')}{others}. "
        f"Add more; at least {minimum} are needed."
    )
