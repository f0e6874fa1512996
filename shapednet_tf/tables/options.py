"""What settles a table that is ambiguous. Every command that reads one takes all of it."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".sav", ".dta", ".xpt")
AS_IS = "as-is"  # in place of a unit: the values are right, however unusual


class TableOptions(TypedDict, total=False):
    columns: Mapping[str, str] | None  # ours to theirs: {"body_fat_pct": "DXA total"}
    units: Mapping[str, str] | None  # {"height": "in"}
    codes: Mapping[str, Mapping[str, str]] | None  # {"sex": {"1": "male", "2": "female"}}
    missing: Sequence[str | float] | None  # [999, -9]
    sheet: str | None
    site: str | None
