"""Several cohorts or shape tables as one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from shapednet_tf.cohort.cohort import Cohort, target_names
from shapednet_tf.cohort.rules import value_problems
from shapednet_tf.cohort.shapes import encoders_of, has_shape
from shapednet_tf.errors import InputError
from shapednet_tf.files import path_from
from shapednet_tf.progress import say
from shapednet_tf.schema.ids import id_key
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.tables.people import with_people
from shapednet_tf.tables.problems import Problem
from shapednet_tf.wording import listing

Tables = Cohort | str | Path | Sequence[Cohort | str | Path]


def read_cohorts(tables: Tables, target: str | Sequence[str] = BODY_FAT, **options: Any) -> Cohort:
    """As `Cohort.read`, for one table or several. A cohort that has been read keeps its own targets."""
    each = [tables] if isinstance(tables, Cohort | str | Path) else list(tables)
    if not each:
        raise InputError("Name a cohort's table, or several.")
    if len(each) == 1:
        return each[0] if isinstance(each[0], Cohort) else Cohort.read(each[0], target=target, **options)
    main = target_names(target)[:1]  # A site need not have the further targets.
    parts = [part if isinstance(part, Cohort) else Cohort.read(part, target=main, **options) for part in each]
    targets = each[0].targets if isinstance(each[0], Cohort) and each[0].target else target
    return pooled(parts).with_target(targets) if targets else pooled(parts)


def pooled(parts: Sequence[Cohort]) -> Cohort:
    """A row is then called as in "12 of north.csv". A table that names no site is a site of its own."""
    paths = [part.path.resolve() for part in parts]
    if twice := [part.path for part, path in zip(parts, paths, strict=True) if paths.count(path) > 1]:
        raise InputError(f"{twice[0]} is named twice; name each table once.")
    if len({encoder for part in parts for encoder in encoders_of(part.table)}) > 1:
        made = (
            f"{part.path} is from {listing(found)}" for part in parts if (found := encoders_of(part.table))
        )
        raise InputError(
            f"Tables from different encoders cannot be mixed: {'; '.join(made)}. Have them encoded again, "
            "with one release of this package."
        )
    names = _short_names(paths)
    tables = [_labelled(part, name, paths[0].parent) for part, name in zip(parts, names, strict=True)]
    _require_told_apart(parts, names)
    table, of_people = with_people(pd.concat(tables, ignore_index=True), [])
    # Each table's units are judged by its own values, which the others' would hide.
    problems = [
        _in_table(problem, name)
        for part, name in zip(parts, names, strict=True)
        for problem in (*part.problems, *value_problems(part))
    ]
    return replace(
        parts[0],
        target="",
        other_targets=(),
        table=table,
        given_columns=tuple(dict.fromkeys(name for part in parts for name in (*part.given_columns, "site"))),
        problems=(*problems, *of_people),
        settled=frozenset.intersection(*(part.settled for part in parts)),
        parts=dict(zip(names, parts, strict=True)),
    )


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The files' names, with as many of their folders as tell them apart."""
    depth = 1
    while len(set(names := ["/".join(path.parts[-depth:]) for path in paths])) < len(paths):
        depth += 1
    return names


def _labelled(part: Cohort, name: str, folder: Path) -> pd.DataFrame:
    table, rows = part.table, part.table["row"].astype(str)
    photos = (
        name + " row " + rows
        if has_shape(table).any()
        else [path_from(folder, path) for path in table["path"]]
    )
    labelled = table.assign(row=rows + f" of {name}", photo=photos)
    if not part.has_ids:
        labelled["subject_id"] = labelled.groupby("row")["photo"].transform("first")
    if "site" not in table or table["site"].isna().any():
        site = name.removesuffix(part.path.suffix).partition("/")[0]
        say(f"Where {part.path} names no site, its site is taken to be {site}.")
        labelled["site"] = table["site"].fillna(site) if "site" in table else site
    return labelled


def _require_told_apart(parts: Sequence[Cohort], names: Sequence[str]) -> None:
    """One lab's two tables would otherwise pass for two sites, and one person for two."""
    ids = pd.concat(
        [pd.DataFrame(columns=["key", "name", "has_site"])]
        + [
            pd.DataFrame(
                {
                    "key": list({*map(id_key, part.table["subject_id"])}),
                    "name": name,
                    "has_site": "site" in part.table,
                }
            )
            for part, name in zip(parts, names, strict=True)
            if part.has_ids
        ]
    )
    shared = ids[ids.duplicated("key", keep=False)]
    if len(doubtful := shared[shared["key"].isin(shared.loc[shared["has_site"].eq(False), "key"])]):
        raise InputError(
            f"{listing(list(doubtful['name'].unique()))} share some ids, and no site says whether those are "
            "the same people. Give each table a site column; or add --site NAME if all are of one site."
        )


def _in_table(problem: Problem, name: str) -> Problem:
    if problem.row is None:
        return replace(problem, message=f"{name}: {problem.message}")
    return replace(problem, row=f"{problem.row} of {name}")
