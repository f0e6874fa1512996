"""A prediction as Python and JSON have it. docs/python.md describes its fields."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

NULL = -1.0  # what a graph gives where a record has None
FIELDS = (
    *("photo", "status", "reason", "low", "high", "box", "confidence", "label", "synthetic", "view"),
    *("estimator", "inputs"),
)
WHO = ("subject_id", "visit")  # only for the rows of a table
OUTLINE = ("mask", "window")  # the finder's mask, and the part of the photo that it covers
DECIMALS = {"box": 1, "confidence": 3}


class Estimate(NamedTuple):
    value: float
    low: float | None
    high: float | None


class Record(dict[str, Any]):
    """A dict of the fields, which also knows its `quantities`: the targets, then what follows from them."""

    outline: tuple[np.ndarray, np.ndarray] | None = None  # only where it was asked for

    def __init__(self, fields: Mapping[str, Any], quantities: Sequence[str]) -> None:
        super().__init__((name, fields[name]) for name in (*WHO, *field_names(quantities)) if name in fields)
        self.quantities = tuple(quantities)

    @property
    def status(self) -> str:
        return self["status"]

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Each quantity that has a number."""
        return {
            name: Estimate(*map(self.get, keys))  # type: ignore[arg-type]
            for name, keys in estimate_fields(self.quantities).items()
            if self.get(name) is not None
        }

    def changed(self, **fields: Any) -> "Record":
        record = Record(self | fields, self.quantities)
        record.outline = self.outline
        return record


def estimate_fields(quantities: Sequence[str]) -> dict[str, tuple[str, str, str]]:
    """The fields of each quantity's value and interval."""
    main, *others = quantities
    return {main: (main, "low", "high")} | {name: (name, f"{name}_low", f"{name}_high") for name in others}


def field_names(quantities: Sequence[str]) -> list[str]:
    (main, *_), *others = estimate_fields(quantities).values()
    return [*FIELDS[:3], main, *FIELDS[3:], *(name for names in others for name in names)]


def shown(value: float | None) -> str:
    """An estimate as every table, card and page gives it."""
    return "-" if value is None else f"{value:.1f}"


def unreadable(reason: str, quantities: Sequence[str], synthetic: bool) -> Record:
    texts = dict.fromkeys(["label", "view", "estimator"], "")
    known = texts | {"status": "unreadable", "reason": reason, "synthetic": synthetic}
    return Record(dict.fromkeys(field_names(quantities)) | known, quantities)


def from_outputs(outputs: Mapping[str, np.ndarray], quantities: Sequence[str]) -> list[Record]:
    return [
        Record(
            {name: _plain(name, values[row]) for name, values in outputs.items() if name not in OUTLINE},
            quantities,
        )
        for row in range(len(outputs["status"]))
    ]


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode()
    if value.dtype.kind in "bU":
        return value.item()
    return None if np.all(value == NULL) else value.astype(float).round(DECIMALS.get(name, 2)).tolist()
