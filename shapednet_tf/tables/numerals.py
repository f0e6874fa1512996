"""Numbers as people type them: 23.5, 23,5, 23,5%, 1.234,5."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

Cell = str | int | float

NO_VALUE = {"", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "nan", "null", "none"}
NO_VALUE |= {"#n/a", "#n/d", "#nv"}  # Excel's own, in English, Portuguese and German.
OTHER_MARK = {".": ",", ",": "."}

# For each decimal mark, a number with or without the other mark (or a space or ') between thousands.
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?"
    )
    for mark, other in OTHER_MARK.items()
}


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.lower() in NO_VALUE


def is_number(cell: Cell) -> bool:
    return bool(readings(cell))


@lru_cache(2**16)  # The columns of a large table have many cells in common.
def readings(cell: Cell, unit: str = "%") -> Mapping[str, float]:
    """The cell's value under each decimal mark that can read it: none for a word, two for 1.234."""
    if not isinstance(cell, str):
        return dict.fromkeys(OTHER_MARK, float(cell))
    text = unicodedata.normalize("NFKC", cell).lower().replace("\u2212", "-").removesuffix(unit).strip()
    values = {
        mark: float(re.sub(f"[{other} '\u2019]", "", text).replace(",", "."))
        for mark, other in OTHER_MARK.items()
        if _NUMBER[mark].fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def decimal_mark(all_readings: Iterable[Mapping[str, float]]) -> str | None:
    """The mark that the cells show beyond doubt, as 23,5 does. None if they show neither, or both."""
    marks = {mark for values in all_readings if len(values) == 1 for mark in values}
    return marks.pop() if len(marks) == 1 else None
