"""A prediction as Python and JSON have it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Record = dict[str, Any]

NULL = -1.0  # what a graph gives where a record has None
FIELDS = ("photo", "status", "reason", "low", "high", "box", "confidence", "label", "synthetic", "view")
DECIMALS = {"box": 1, "confidence": 3}


def field_names(target: str) -> list[str]:
    return [*FIELDS[:3], target, *FIELDS[3:]]


def unreadable(reason: str, target: str, synthetic: bool) -> Record:
    known = {"status": "unreadable", "reason": reason, "label": "", "synthetic": synthetic, "view": ""}
    return dict.fromkeys(field_names(target)[1:]) | known


def from_outputs(outputs: Mapping[str, np.ndarray], target: str) -> list[Record]:
    names = [name for name in field_names(target) if name in outputs]
    return [
        {name: _plain(name, outputs[name][row]) for name in names} for row in range(len(outputs["status"]))
    ]


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode()
    if value.dtype == bool:
        return bool(value)
    return None if np.all(value == NULL) else value.astype(float).round(DECIMALS.get(name, 2)).tolist()
