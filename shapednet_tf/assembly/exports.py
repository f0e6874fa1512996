"""One system's export under our names, with only the columns that are known or asked for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.progress import say
from shapednet_tf.schema.columns import LOOK_ALIKES, REDCAP, column_meant, normalise_name
from shapednet_tf.schema.ids import ID_NAME
from shapednet_tf.schema.makers import (
    BIRTH,
    COMPOSITION,
    DATE,
    DAY_OF_MEASURING,
    GROUPS,
    HOLOGIC,
    MAKERS,
    PASSED_ON,
)
from shapednet_tf.schema.measures import MEASURES, conversion, is_part_of_body, measure_of, stem, unit_in
from shapednet_tf.tables.dates import Order, read_dates
from shapednet_tf.tables.options import TableOptions
from shapednet_tf.tables.parsing import parse
from shapednet_tf.tables.people import plain_paths
from shapednet_tf.tables.reading import Rows, measures_of, read_rows
from shapednet_tf.wording import listing

BORN = "_born"  # No table's own column starts with an underscore.
LASTING = ("sex", BORN, "age", "height_cm", "site", "split", "synthetic", *GROUPS)
LARGEST_CODE = 10  # A column of whole numbers that are mostly up to this holds categories.


@dataclass(frozen=True, eq=False)
class Export:
    """`table` is indexed by row number. It has `subject_id`, `date`, `BORN`, and what is passed on."""

    path: Path
    table: pd.DataFrame
    ids: pd.DataFrame  # the columns that could hold the scans' ids
    lasting: list[str]  # the columns that hold for all of a person's visits
    spare: list[str]  # the columns that look like one of our measures, and are not read as it
    settled: set[str]  # the columns whose unit was stated
    photos: pd.Series  # the photo that each row names, as a photo station's do


def read_exports(
    paths: list[Path], targets: list[str], keep: list[str], order: Order | None, options: TableOptions
) -> list[Export]:
    """Each of `options` is for the tables that have its column."""
    sheets = [
        TableOptions(sheet=options.get("sheet") if ".xls" in path.suffix.lower() else None) for path in paths
    ]
    hints = ["record_id", "identifier1", *(name for maker in MAKERS for name in maker)]
    heads = [parse(path, hints, sheet).table for path, sheet in zip(paths, sheets, strict=True)]
    stated = {
        normalise_name(ours): normalise_name(its) for ours, its in (options.get("columns") or {}).items()
    }
    mappings = [_our_names(head, stated) for head in heads]
    present = {name for names in (*heads, *mappings) for name in names}
    for name in (*stated.values(), *(options.get("units") or {}), *(options.get("codes") or {})):
        if _key(name) not in map(stem, present):
            raise InputError(f"No table has a column {name}; correct --column, --unit or --code.")
    if lacking := next((name for name in (*targets, *keep) if name not in present), None):
        alike = listing(
            [name for head in heads for name in head if {*name.split("_")} & {*stem(lacking).split("_")}]
        )
        raise InputError(
            f"No table has {lacking}{f' (they have {alike})' if alike else ''}. Name yours with "
            f'--column {lacking}="THEIRS", or correct --target or --keep.'
        )
    exports = []
    for path, head, sheet, columns in zip(paths, heads, sheets, mappings, strict=True):
        others = [other for other in (*heads, *mappings) if other is not head and other is not columns]
        elsewhere = {stem(name) for other in others for name in other}
        rows = _rows(path, head, targets, keep, columns, options | sheet, elsewhere)
        exports.append(_export(rows, targets, keep, order, "subject_id" in columns))
    return exports


def _our_names(head: pd.DataFrame, stated: Mapping[str, str]) -> dict[str, str]:
    """Ours to theirs, for the columns that the user or this package knows under another name."""
    maker = next((maker for maker in MAKERS if any(stem(name) in maker for name in head)), {})
    columns = {ours: theirs for ours, theirs in stated.items() if theirs in head}
    for name in head:
        unit = unit_in(name)
        meant = [
            maker.get(stem(name)),
            *(ours for ours, names in LOOK_ALIKES.items() if name in names.split()),
        ]
        meant += [
            ours
            for ours in COMPOSITION
            if unit and stem(ours) == stem(name) and conversion(unit, measure_of(ours).unit or unit)
        ]
        if (
            (ours := next(filter(None, meant), None))
            and ours not in (*head, *columns)
            and name not in columns.values()
        ):
            columns[ours] = name
    return columns


def _evident_units(path: Path, head: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
    """Metres and grams, where the values can be nothing else. Hologic's masses are always grams."""
    medians, units = head.median(numeric_only=True), {}
    if 1 < medians.get(columns.get("height_cm", "height_cm"), 0) < 2.3:
        say(f"{path}: height is taken to be in metres.")
        units["height_cm"] = "m"
    for ours, theirs in columns.items():
        is_grams = theirs in HOLOGIC or medians.get(theirs, 0) > MEASURES["weight_kg"].high
        if is_grams and is_part_of_body(ours) and not unit_in(theirs):
            units[ours] = "g"
    return units


def _rows(
    path: Path,
    head: pd.DataFrame,
    targets: list[str],
    keep: list[str],
    columns: dict[str, str],
    options: TableOptions,
    elsewhere: Collection[str],
) -> Rows:
    ours = {stem(name): name for name in head} | {
        stem(name): pair[0] for pair in columns.items() for name in pair
    }
    codes = {
        ours[key]: its for name, its in (options.get("codes") or {}).items() if (key := _key(name)) in ours
    }
    stated = {key: unit for name, unit in (options.get("units") or {}).items() if (key := _key(name)) in ours}
    measured = [name for name in (*targets, *COMPOSITION) if name in (*head, *columns)]
    # A column that is asked for by the lab's name keeps that name as well.
    columns = {name: name for name in (*targets, *keep) if name in columns.values()} | columns
    options, units = options | TableOptions(columns=columns, codes=codes), _evident_units(path, head, columns)
    rows = read_rows(path, *measured, **options | TableOptions(units=units))
    if not stated:
        return rows
    # Where two tables have a measure, a stated unit is for the one that cannot be right as it is.
    suspect = " ".join(problem.message for problem in rows.value_problems(measures_of(*measured)))
    units |= {ours[key]: unit for key, unit in stated.items() if key not in elsewhere or ours[key] in suspect}
    return read_rows(path, *measured, **options | TableOptions(units=units))


def _key(name: str) -> str:
    return stem(normalise_name(name))


def _export(
    rows: Rows, targets: list[str], keep: list[str], order: Order | None, id_is_stated: bool
) -> Export:
    table, path = rows.checked({}), rows.source
    if "subject_id" not in table:
        raise InputError(f"{path} has no column of ids; name it with --column subject_id=THEIRS.")
    born = [name for name in table if BIRTH.fullmatch(name)][:1]
    dated = [name for name in table.dropna(axis=1, how="all") if DATE.search(name) and not BIRTH.search(name)]
    dated = ["date"] if "date" in dated else list(filter(DAY_OF_MEASURING.search, dated)) or dated
    dates = read_dates(table, [*dated, *born], order, path)
    if (dates[dated].nunique(axis=1) > 1).any():
        raise InputError(
            f"{path}: {listing(dated)} could each be the day of the visit; choose with --column date=THEIRS."
        )
    day, birth = (pd.to_datetime(dates[names].max(axis=1)).dt.as_unit("s") for names in (dated, born))
    if "visit" in table:  # REDCap gives a repeating instrument a row of its own, without its event's date.
        event = day.groupby([table["subject_id"], table["visit"]])
        day = day.fillna(event.transform("first").where(event.transform("nunique") == 1))
    kept = [name for name in table if name in (*PASSED_ON, *targets, *keep)]
    ids = ["subject_id"] if id_is_stated else [name for name in table if ID_NAME.fullmatch(name)]
    own_id = [name for name in ids if table[name].equals(table["subject_id"])]
    read = (
        *kept,
        *dated,
        *born,
        *own_id,
        *rows.originals,
        *REDCAP["visit"],
        *REDCAP["site"],
        "photo",
        "view",
    )
    if rest := [name for name in table.dropna(axis=1, how="all") if name not in read]:
        say(f"{path}: not passed on (--keep COLUMN adds one): {', '.join(rest)}.")
    lasting = [
        *LASTING,
        *(name for name in kept if name not in (*PASSED_ON, *targets) and _is_category(table, name)),
    ]
    spare = [name for name in rest if column_meant(name)]
    photos = plain_paths(table["photo"].dropna()) if "photo" in table else pd.Series(dtype="str")
    return Export(
        path, table[kept].assign(date=day, **{BORN: birth}), table[ids], lasting, spare, rows.settled, photos
    )


def _is_category(table: pd.DataFrame, name: str) -> bool:
    """Whether a column holds words or small codes that never differ within a person."""
    values = table[name].dropna()
    is_amount = pd.api.types.is_numeric_dtype(values) and (
        (values % 1).any() or values.median() > LARGEST_CODE
    )
    return not (is_amount or unit_in(name)) and (values.groupby(table["subject_id"]).nunique() <= 1).all()
