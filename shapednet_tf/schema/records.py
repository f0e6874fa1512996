"""A prediction as Python and JSON have it. docs/python.md describes its fields."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from shapednet_tf.schema.checks import UNREADABLE
from shapednet_tf.schema.derived import WAIST_TO_HEIGHT

NULL = -1.0  # what a graph gives where a record has None
FIELDS = (
    *("photo", "status", "reason", "low", "high", "box", "confidence", "label", "synthetic", "view"),
    *("estimator", "inputs", "notice", "model_id"),
)
OF_PHOTO = ("box", "confidence", "label", "view")  # which an exam's record does not have
WHO = ("subject_id", "visit", "date")  # only for the rows of a table
OUTLINE = ("mask", "window")  # the finder's mask, and the part of the photo that it covers
CHANGE_LEVEL = 0.95  # of the interval of a change, as for a least significant change
DECIMALS = {"box": 1, "confidence": 3}


class Estimate(NamedTuple):
    value: float
    low: float | None
    high: float | None
    percentile: float | None = None
    from_measures: float | None = None  # what the measures alone give


class Change(NamedTuple):
    value: float
    low: float
    high: float
    beyond_noise: bool


class Record(dict[str, Any]):
    """A dict of the fields, which also knows its `quantities`: the targets, then what follows from them."""

    outline: tuple[np.ndarray, np.ndarray] | None = None  # only where it was asked for
    evidence = np.zeros(0)  # what a readable photo adds to an exam
    shape: np.ndarray | None = None  # of a readable photo, from a `shape` model: its numbers
    noise: Mapping[str, float] = MappingProxyType({})  # of each estimate: its SD from one exam to the next
    parts: Sequence["Record"] = ()  # of an exam: each photo's own record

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
            name: Estimate(*map(self.get, (*keys, *context_fields(name))))  # type: ignore[arg-type]
            for name, keys in estimate_fields(self.quantities).items()
            if self.get(name) is not None
        }

    @property
    def changes(self) -> dict[str, Change]:
        """Each quantity that has been compared with the person's first visit."""
        each = {name: Change._make(map(self.get, change_fields(name))) for name in self.quantities}
        return {name: change for name, change in each.items() if change.value is not None}

    def changed(self, **fields: Any) -> "Record":
        record = Record(self | fields, self.quantities)
        vars(record).update(vars(self))
        return record


def estimate_fields(quantities: Sequence[str]) -> dict[str, tuple[str, str, str]]:
    """The fields of each quantity's value and interval."""
    main, *others = quantities
    return {main: (main, "low", "high")} | {name: (name, f"{name}_low", f"{name}_high") for name in others}


def context_fields(name: str) -> tuple[str, str]:
    """The fields of a quantity's percentile, and of its value from the measures alone."""
    return f"{name}_percentile", f"{name}_inputs_alone"


def change_fields(name: str) -> tuple[str, str, str, str]:
    """The fields of a quantity's change, of that change's interval, and of whether it is beyond noise."""
    return f"{name}_change", f"{name}_change_low", f"{name}_change_high", f"{name}_changed"


def normal_reach(level: float) -> float:
    """How many SDs an interval at this level reaches each way."""
    return NormalDist().inv_cdf((1 + level) / 2)


def field_names(quantities: Sequence[str]) -> list[str]:
    (main, *_), *others = estimate_fields(quantities).values()
    further = (*others, *map(context_fields, quantities), *map(change_fields, quantities))
    return [*FIELDS[:3], main, *FIELDS[3:], *(name for names in further for name in names)]


def shown(value: float | None) -> str:
    """An estimate as every table, card and page gives it. A ratio needs a second decimal."""
    return "-" if value is None else f"{value:.{2 if 0 < value < 1 else 1}f}"


def signed(step: float, like: float) -> str:
    """A difference between values `like` this one."""
    return f"{step:+z.{2 if 0 < like < 1 else 1}f}"


def decimals_of(field: str) -> int:
    return 0 if field.endswith("_percentile") else DECIMALS.get(field, 2 + field.startswith(WAIST_TO_HEIGHT))


def guessing_notice(target: str) -> str:
    return f"In this model's own test, such an estimate of {target} was little or no better than guessing."


def unreadable(reason: str, quantities: Sequence[str], synthetic: bool, model_id: str) -> Record:
    texts = dict.fromkeys(["label", "view", "estimator", "notice"], "")
    known = texts | {"status": UNREADABLE, "reason": reason, "synthetic": synthetic, "model_id": model_id}
    of_change = {name for quantity in quantities for name in change_fields(quantity)}
    return Record(
        {name: None for name in field_names(quantities) if name not in of_change} | known, quantities
    )


def from_outputs(outputs: Mapping[str, np.ndarray], quantities: Sequence[str]) -> list[Record]:
    names, records = outputs.keys() & field_names(quantities), []
    for row in range(len(outputs["status"])):
        records.append(
            record := Record({name: _plain(name, outputs[name][row]) for name in names}, quantities)
        )
        record.evidence = outputs["evidence"][row] if "evidence" in outputs else record.evidence
        record.shape = outputs["shape"][row] if "shape" in outputs else None
        record.noise = {
            name: float(sd) for name, sd in zip(quantities, outputs["noise"][row], strict=True) if sd != NULL
        }
    return records


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode()
    if value.dtype.kind in "bU":
        return value.item()
    return None if np.all(value == NULL) else value.astype(float).round(decimals_of(name)).tolist()
