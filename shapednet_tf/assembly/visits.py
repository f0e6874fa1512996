"""One row for each scan, with what every table says of that person on that day."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from shapednet_tf.assembly.exports import BORN, Export
from shapednet_tf.assembly.ids import People
from shapednet_tf.assembly.leftovers import Leftovers
from shapednet_tf.assembly.values import conflicts, filled, list_unused, offers
from shapednet_tf.errors import InputError
from shapednet_tf.schema.measures import BODY_FAT, measure_of
from shapednet_tf.tables.problems import raise_errors
from shapednet_tf.tables.ranges import mass_problems
from shapednet_tf.wording import counted, listing


class Scans(NamedTuple):
    path: Path  # of the table that has the target
    table: pd.DataFrame  # indexed by the rows of that table
    people: People
    other_numbering: str  # a column in which the scans' numbers stand for other people
    of_rows: list[
        tuple[Export, pd.DataFrame]
    ]  # for each table, each row's person and `scan`, or `why` it has none


def nearest(dates: pd.Series, day: pd.Timestamp, days: int) -> tuple[int | None, str]:
    """The index of the one of a person's `dates` that is within `days`, or why there is none."""
    gaps = (dates - day).abs().dt.days.sort_values()
    if gaps.isna().any() and len(gaps) > 1:
        return None, "on a day that does not tell which of this person's scans it belongs to"
    if gaps.iloc[0] > days:
        return None, f"{counted(gaps.iloc[0], 'day')} from this person's nearest scan"
    if len(gaps) > 1 and gaps.iloc[0] == gaps.iloc[1]:
        return None, "as near to one of this person's scans as to another"
    return gaps.index[0], ""


def join_visits(exports: list[Export], target: str, days: int, leftovers: Leftovers) -> Scans:
    holder, *more = [export for export in exports if target in export.table]
    if more:
        raise InputError(f"{holder.path} and {more[0].path} each have {target}; rename it in one of them.")
    scans, faults = _scans(holder, target)
    people, placed, other_numbering = People(holder.table["subject_id"].unique()), [], ""
    # What the study measured itself comes before what was typed into the scanner.
    ranked = sorted(exports, key=lambda export: export is holder)
    for export in ranked:
        whose = (
            export.table["subject_id"].map(lambda own: {own}) if export is holder else _whose(export, people)
        )
        placed.append(rows := _placed(export, whose, scans, days, faults if export is holder else {}))
        for name, ids in export.ids.items():
            pairs = ((whose[row], people.named(text)) for row, text in ids.dropna().items())
            if any(one and other and one.isdisjoint(other) for one, other in pairs):
                other_numbering = other_numbering or f"{name} in {export.path.name}"
        lasts = scans["subject_id"].isin(rows["subject_id"]) & export.table["date"].isna().all()
        for scan, person in scans.loc[~lasts & ~scans.index.isin(rows["scan"]), "subject_id"].items():
            leftovers.add_row(holder.path, scan, person, f"{export.path.name} has no row for it", used=True)
    lacking = rows[rows["scan"].isna() & (holder.table["date"].notna() | ~rows["has_scans"])]
    for row, person in lacking["subject_id"].items():
        leftovers.add_row(holder.path, row, person, faults.get(row, f"It has no {target}"))

    values = offers(ranked, placed, scans)
    for scan, why in conflicts(values, ranked).items():
        leftovers.add_row(holder.path, scan, scans.at[scan, "subject_id"], why)
        scans, values.loc[values["scan"] == scan, "why"] = scans.drop(scan), "Its scan is left out"
    table = filled(scans, values, exports)
    list_unused(values, table, ranked, leftovers)
    for export, rows in zip(ranked, placed, strict=True):
        _check_masses(
            export, table.filter(["weight_kg", BODY_FAT]).reindex(rows["scan"]).set_axis(rows.index)
        )
    return Scans(
        holder.path, table.drop(columns=BORN), people, other_numbering, list(zip(ranked, placed, strict=True))
    )


def _scans(export: Export, target: str) -> tuple[pd.DataFrame, dict[int, str]]:
    """The scans, by person and date; and for each row with a `target`, why it is no scan, or nothing."""
    rows = export.table.dropna(subset=target).filter(["subject_id", "date", "visit", target])
    faults = dict.fromkeys(rows.index, "") | dict.fromkeys(rows.index[rows.duplicated()], "It repeats a row")
    rows = rows.drop_duplicates().drop(columns=target)
    undated, several = rows["date"].isna(), rows.duplicated("subject_id", keep=False)
    if undated.all() and (rows.empty or rows.duplicated().any()):
        cause = f"no {target}" if rows.empty else "several scans of one person and no dates"
        raise InputError(f"{export.path} has {cause}; name the right column with --column.")
    for why, its in {
        "It has no date, and this person has several scans": undated & several & ~undated.all(),
        "This person has another scan on that day; delete one": ~undated
        & rows.duplicated(["subject_id", "date"], keep=False),
    }.items():
        faults |= dict.fromkeys(rows.index[its], why)
    rows = rows.assign(order=rows["subject_id"].factorize()[0]).sort_values(["order", "date"])
    return rows.loc[[not faults[row] for row in rows.index]].drop(columns="order"), faults


def _whose(export: Export, people: People) -> pd.Series:
    """For each row, whom it could mean among the scans."""
    own = export.table["subject_id"]
    columns = {name: ids.groupby(own).first().dropna() for name, ids in export.ids.items()}
    hits = {name: sum(bool(people.exactly(text)) for text in ids) for name, ids in columns.items()}
    best = {name: ids.map(people.named) for name, ids in columns.items() if hits[name] == max(hits.values())}
    first, *others = [meant for meant in best.values() if meant.map(bool).any()] or best.values()
    if not all(first.equals(other) for other in others):
        names = listing([name for name in best if name != "subject_id"])
        raise InputError(
            f"{export.path}: {names} could each be the scans' id; choose with --column subject_id=THEIRS."
        )
    return own.map(lambda person: first.get(person, set()))


def _placed(
    export: Export, whose: pd.Series, scans: pd.DataFrame, days: int, faults: dict[int, str]
) -> pd.DataFrame:
    """Each row's person, its `scan` and the `gap` to that in days, or `why` it has none."""
    table, by_person, found = export.table, dict(list(scans.groupby("subject_id"))), {}
    claims = whose.groupby(table["subject_id"]).first().explode().value_counts()
    measures = table.drop(columns=["subject_id", "date", "visit", *export.lasting], errors="ignore").notna()
    visits = table.get("visit", pd.Series(None, table.index))
    # Without dates, a person's rows are of one occasion if they share a visit and repeat no measure.
    # A row for each photo says the same again.
    repeats = table.duplicated() & table.index.isin(export.photos.index)
    one_occasion = (measures[~repeats].groupby(table["subject_id"]).sum() <= 1).all(axis="columns") & (
        visits.where(measures.any(axis="columns")).groupby(table["subject_id"]).nunique() <= 1
    )
    for row, own, day in table[["subject_id", "date"]].itertuples():
        meant, scan, gap = sorted(whose[row]), None, 0
        is_clear = len(meant) == 1 and claims[meant[0]] == 1
        its = by_person.get(meant[0]) if is_clear else None
        if row in faults:
            scan, why, gap = None if faults[row] else row, faults[row], -1
        elif meant and not is_clear:
            why = f"This id could mean {' or '.join(meant)}" + ", and so could another" * (len(meant) == 1)
        elif its is None:
            why = "This person has no scan"
        elif pd.notna(day) and its["date"].notna().all():
            scan, why = nearest(its["date"], day, days)
            why, gap = why and f"It is {why}", (its["date"] - day).abs().min().days
        else:
            same = its.index[its["visit"] == visits[row]] if "visit" in its else []
            fitting = its.index if one_occasion[own] and not len(same) else same
            scan, why = (fitting[0], "") if len(fitting) == 1 else (None, "No date or visit tells its scan")
        found[row] = own if its is None else meant[0], its is not None, scan, gap, why
    columns = ["subject_id", "has_scans", "scan", "gap", "why"]
    return pd.DataFrame.from_dict(found, "index", columns=columns).astype({"scan": float})


def _check_masses(export: Export, bodies: pd.DataFrame) -> None:
    """`bodies` has each row's weight and body fat, which another table may have given."""
    table = export.table.assign(**bodies)
    problems = (mass_problems(table, name, measure_of(name), name in export.settled) for name in export.table)
    raise_errors(export.path, (problem for found in problems for problem in found))
