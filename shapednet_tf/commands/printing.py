"""Records on standard output."""

import json
import sys
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from shapednet_tf.schema.columns import BOX, THEIRS
from shapednet_tf.schema.records import CHANGE_LEVEL, WHO, Estimate, Record, shown, signed


def print_json(records: list[Record]) -> None:
    print(json.dumps(records, indent=2))


def print_csv(records: list[Record]) -> None:
    import pandas as pd

    from shapednet_tf.tables.writing import write_table

    write_table(pd.DataFrame(map(_flat, records)), sys.stdout)


def print_table(records: list[Record]) -> None:
    """A row for each record, and below it one for each further estimate."""
    who, (main, *_) = [name for name in WHO if name in records[0]], records[0].quantities
    others, joint = (
        any(len(record.estimates) > 1 for record in records),
        any(record["inputs"] for record in records),
    )
    followed = any(record.changes for record in records)
    numbers = ["target", "estimate"] if others else [main]
    table = Table(
        *who,
        Column("photo", overflow="fold"),
        "status",
        *numbers,
        "interval",
        *["percentile", "measures alone", "photo moved"] * joint,
        *["change", f"its {CHANGE_LEVEL:.0%} interval", "more than noise"] * followed,
        *["from"] * joint,
        "box",
        "confidence",
        box=None,
    )
    for record in records:
        box, confidence = record.get("box"), record.get("confidence")
        before = [*(str(record[name] or "") for name in who), _flat(record)["photo"], record.status]
        after = [
            *[record.get("estimator") or "-"] * joint,
            "-" if box is None else f"{record['label']} " + " ".join(f"{side:.0f}" for side in box),
            "-" if confidence is None else f"{confidence:.2f}",
        ]
        for name in record.estimates or [main]:
            cells = _cells(record.estimates.get(name))[: 5 if joint else 2]
            table.add_row(*before, *[name] * others, *cells, *_change_cells(record, name) * followed, *after)
            before, after = [""] * len(before), []
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000).print(
        table
    )
    for status, reason in dict.fromkeys((record.status, record["reason"]) for record in records):
        if reason:
            print(f"{status}: {reason}")
    for notice in dict.fromkeys(record["notice"] for record in records if record["notice"]):
        print(f"notice: {notice}")
    print(f"model: {records[0]['model_id']}")


def _cells(estimate: Estimate | None) -> list[str]:
    if estimate is None:
        return ["-"] * 5
    value, low, high, percentile, alone = estimate
    return [
        shown(value),
        "-" if low is None else f"{shown(low)} to {shown(high)}",
        "-" if percentile is None else f"{percentile:.0f}",
        shown(alone),
        "-" if alone is None else signed(value - alone, value),
    ]


def _change_cells(record: Record, name: str) -> list[str]:
    if not (change := record.changes.get(name)):
        return ["-"] * 3
    value, low, high = (signed(part, record[name]) for part in change[:3])
    return [value, f"{low} to {high}", "yes" if change.beyond_noise else "no"]


def _flat(record: Record) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if name == "box":
            flat |= dict(zip(BOX, value or [None] * 4, strict=True))
        elif name != "inputs":
            flat[name] = " + ".join(value) if isinstance(value, list) else value
    # A measure may be one target's input and another target itself.
    return flat | {name + THEIRS * (name in flat): value for name, value in record["inputs"].items()}


PRINTERS = {"table": print_table, "csv": print_csv, "json": print_json}
