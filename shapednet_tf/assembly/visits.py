"""One row for each scan, with what the other tables say of that person on that day."""

from dataclasses import dataclass, field

import pandas as pd

from shapednet_tf.assembly.exports import Export
from shapednet_tf.assembly.ids import People
from shapednet_tf.errors import InputError
from shapednet_tf.wording import counted, listing

CONSTANT = ["sex", "born", "height_cm", "site", "split", "synthetic"]
# Two tables that differ by more than this are not about the same person, or one has a slip.
TOLERANCES = {"height_cm": 5.0, "weight_kg": 5.0}


@dataclass
class Leftovers:
    """Whatever was not used, or was used on trust."""

    rows: list[dict[str, str]] = field(default_factory=list)

    def add(self, what: object, person: object, why: str, *, used: bool = False) -> None:
        self.rows.append(
            {"what": str(what), "subject_id": str(person), "why": why, "used": "yes" if used else "no"}
        )


def nearest(dates: pd.Series, day: pd.Timestamp, days: int) -> tuple[int | None, str]:
    """The index of the one of `dates` that is within `days`, or why there is none."""
    gaps = (dates - day).abs().dt.days.sort_values()
    if gaps.iloc[0] > days:
        return None, f"{counted(gaps.iloc[0], 'day')} from this person's nearest scan"
    if len(gaps) > 1 and gaps.iloc[0] == gaps.iloc[1]:
        return None, "as near to one of this person's scans as to another"
    return gaps.index[0], ""


def join_visits(exports: list[Export], target: str, days: int, leftovers: Leftovers) -> pd.DataFrame:
    """The scans, indexed by their rows in the table that has `target`. `source` names each one's row."""
    holders = [export for export in exports if target in export.table]
    if not holders:
        raise InputError(
            f'No table has {target}. Name yours with --column {target}="THEIRS", or choose another --target.'
        )
    if len(holders) > 1:
        raise InputError(
            f"{listing([export.path for export in holders])} each have {target}; join them into one, or "
            "rename it in one."
        )
    scans = _scans(holders[0], target, leftovers)
    people = People(scans["subject_id"].unique())
    for export in exports:
        if export is not holders[0]:
            theirs = _matched(export, scans, people, days, leftovers)
            scans = _agreeing(scans, theirs, export, leftovers)
            # What the study measured itself comes before what was typed into the scanner.
            scans = theirs.reindex(scans.index).combine_first(scans)[list(dict.fromkeys([*scans, *theirs]))]
    birthday_ahead = scans["date"].dt.strftime("%m%d") < scans["born"].dt.strftime("%m%d")
    age = scans["date"].dt.year - scans["born"].dt.year - birthday_ahead
    if age.notna().any():
        scans["age"] = age.fillna(scans["age"]) if "age" in scans else age
    if "visit" not in scans or scans["visit"].isna().any() or scans.duplicated(["subject_id", "visit"]).any():
        scans["visit"] = scans.groupby("subject_id").cumcount() + 1
    return scans.drop(columns="born")


def _scans(export: Export, target: str, leftovers: Leftovers) -> pd.DataFrame:
    table = export.table.assign(source=[f"{export.path.name} row {row}" for row in export.table.index])
    table["born"] = table.groupby("subject_id")["born"].transform("first")
    has = table[target].notna()
    several = has.groupby(table["subject_id"]).transform("sum") > 1
    if (several & has).any() and table["date"].isna().all():
        raise InputError(
            f"{export.path} has several scans of one person and no dates; name them with --column "
            "date=THEIRS."
        )
    faults = {
        f"It has no {target}": ~has
        & (table["date"].notna() | ~has.groupby(table["subject_id"]).transform("any")),
        "It has no date, and this person has several scans": has & several & table["date"].isna(),
        "This person has another scan on that day; delete one": table[has]
        .dropna(subset="date")
        .duplicated(["subject_id", "date"], keep=False),
    }
    for why, rows in faults.items():
        for row in rows.index[rows]:
            leftovers.add(table.at[row, "source"], table.at[row, "subject_id"], why)
            has[row] = False
    first_seen = table["subject_id"].factorize()[0]
    return table.assign(order=first_seen)[has].sort_values(["order", "date"]).drop(columns="order")


def _whose(export: Export, people: People) -> dict[str, set[str]]:
    """For each of a table's own ids, whom it could mean among the scans."""
    own = export.table["subject_id"]
    columns = {name: ids.groupby(own).first().dropna() for name, ids in export.other_ids.items()}
    hits = {name: sum(bool(people.exactly(text)) for text in ids) for name, ids in columns.items()}
    best = {name: ids.map(people.named) for name, ids in columns.items() if hits[name] == max(hits.values())}
    first, *others = [meant for meant in best.values() if meant.map(bool).any()] or best.values()
    if not all(first.equals(other) for other in others):
        names = listing([name for name in best if name != "subject_id"])
        raise InputError(
            f"{export.path}: {names} could each be the scans' id; choose with --column subject_id=THEIRS."
        )
    return {person: first.get(person, set()) for person in own.unique()}


def _matched(
    export: Export, scans: pd.DataFrame, people: People, days: int, leftovers: Leftovers
) -> pd.DataFrame:
    """The table's values for each scan."""
    table, whose, found = export.table, _whose(export, people), dict[int, dict[str, object]]()
    claims = pd.Series([person for its in whose.values() for person in its]).value_counts()
    visited = set[int]()
    by_person = dict(list(scans.groupby("subject_id")["date"]))
    labels = [
        name
        for name in table.select_dtypes(exclude=["number", "datetime"])
        if name not in ("subject_id", "visit")
    ]
    for own, rows in table.groupby("subject_id", sort=False):
        if len(whose[own]) != 1 or claims[person := min(whose[own])] > 1:
            why = f"This id could mean {' or '.join(sorted(whose[own]))}" + ", and so could another" * (
                len(whose[own]) == 1
            )
            leftovers.add(
                f"{export.path.name} row {rows.index[0]}",
                own,
                why if whose[own] else "This person has no scan",
            )
            continue
        lasting = rows.filter([*CONSTANT, *labels, "age"]).bfill().iloc[0].dropna().to_dict()
        dates, taken = by_person[person], dict[int, list[int]]()
        found |= {scan: dict(lasting) for scan in dates.index}
        measured = rows[
            rows.drop(columns=["subject_id", "visit", *lasting], errors="ignore").notna().any(axis=1)
        ]
        for row, day in measured["date"].items():
            if pd.notna(day) and dates.notna().all():
                scan, why = nearest(dates, day, days)
            else:
                alone = len(dates) == 1 and len(measured) == 1
                scan, why = (
                    dates.index[0] if alone else None,
                    "without a date to tell which scan it belongs to",
                )
            if scan is None:
                leftovers.add(f"{export.path.name} row {row}", person, f"Its measures are {why}")
            else:
                taken.setdefault(scan, []).append(row)
        visited |= set(taken)
        for scan, its in taken.items():
            # Several forms may be filled in around one scan. Of each measure, the nearest counts.
            order = (rows.loc[its, "date"] - dates[scan]).abs().sort_values().index
            found[scan] |= (
                rows.loc[order].drop(columns=["subject_id", "date"]).bfill().iloc[0].dropna().to_dict()
            )
    dated = table["date"].notna().any()
    for scan, (source, person) in scans[["source", "subject_id"]].iterrows():
        if scan not in found or (dated and scan not in visited):
            leftovers.add(
                source,
                person,
                f"{export.path.name} has no row for this {'visit' if scan in found else 'person'}",
                used=True,
            )
    return (
        pd.DataFrame.from_dict(found, orient="index")
        .reindex(columns=table.columns.drop(["subject_id", "date"]))
        .astype({"born": "datetime64[s]"})
    )


def _agreeing(
    scans: pd.DataFrame, theirs: pd.DataFrame, export: Export, leftovers: Leftovers
) -> pd.DataFrame:
    """Without the scans on whose person two tables disagree."""
    for name in scans.columns.intersection(theirs.columns).intersection(["sex", "born", *TOLERANCES]):
        ours, other = scans[name].dropna().align(theirs[name].dropna(), join="inner")
        differs = (ours - other).abs() > TOLERANCES[name] if name in TOLERANCES else ours != other
        for source, person in scans.loc[ours.index[differs], ["source", "subject_id"]].itertuples(
            index=False
        ):
            leftovers.add(
                source,
                person,
                f"{export.path.name} gives another {'birth date' if name == 'born' else name}; check the ids",
            )
        scans = scans.drop(ours.index[differs])
    return scans
