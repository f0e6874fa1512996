"""Records on standard output."""

import json
import sys

import pandas as pd
from rich.console import Console
from rich.table import Column, Table

from shapednet_tf.schema.columns import BOX
from shapednet_tf.schema.records import Record
from shapednet_tf.tables.writing import write_table


def print_json(records: list[Record], target: str) -> None:
    print(json.dumps(records, indent=2))


def print_csv(records: list[Record], target: str) -> None:
    write_table(pd.DataFrame(map(_flat, records)), sys.stdout)


def print_table(records: list[Record], target: str) -> None:
    table = Table(
        Column("photo", overflow="fold"), "status", target, "interval", "box", "confidence", box=None
    )
    for record in records:
        box = record.get("box")
        table.add_row(
            _flat(record)["photo"],
            record["status"],
            _number(record[target], ".1f"),
            "-" if record["low"] is None else f"{record['low']:.1f} to {record['high']:.1f}",
            "-" if box is None else f"{record['label']} " + " ".join(f"{side:.0f}" for side in box),
            _number(record.get("confidence"), ".2f"),
        )
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000).print(
        table
    )
    for status, reason in dict.fromkeys((record["status"], record["reason"]) for record in records):
        if reason:
            print(f"{status}: {reason}")


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _flat(record: Record) -> Record:
    flat: Record = {}
    for name, value in record.items():
        if name == "box":
            flat |= dict(zip(BOX, value or [None] * 4, strict=True))
        else:
            flat[name] = " + ".join(value) if isinstance(value, list) else value
    return flat


PRINTERS = {"table": print_table, "csv": print_csv, "json": print_json}
