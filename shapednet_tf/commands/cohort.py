"""`shapednet check` and `shapednet label`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from shapednet_tf.commands.options import PLAIN_COHORT, CohortFlags
from shapednet_tf.errors import InputError


def check(
    cohort: Path, /, *, format: Literal["text", "json"] = "text", options: CohortFlags = PLAIN_COHORT
) -> None:
    """Read every row and photo, and list the cohort's summary and all its problems.

    The exit status is 2 if there are errors. Warnings alone do not stop training.

    Parameters
    ----------
    cohort
        The table: CSV, TSV or XLSX.
    format
        Text for people, or JSON for programs.
    """
    from shapednet_tf.cohort.check import check_cohort

    findings = check_cohort(options.read(cohort))
    if format == "json":
        problems = [{"row": p.row, "severity": p.severity, "message": p.message} for p in findings.problems]
        report = {"ok": not findings.errors, "summary": asdict(findings.summary), "problems": problems}
        print(json.dumps(report, indent=2))
    else:
        print(findings)
    if findings.errors:
        sys.exit(2)


def label(
    cohort: Path,
    /,
    *,
    out: Path,
    masks: Path | None = None,
    weights: Path | None = None,
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Write the table again with each person's box, and a contact sheet beside it.

    Parameters
    ----------
    cohort
        The table: CSV, TSV or XLSX. It needs no reference values yet.
    out
        The new CSV table.
    masks
        A folder for each person's mask, as a PNG.
    weights
        YOLOv3's weights, to take the boxes from it in place of the person finder. It draws no masks.
    """
    if masks and weights:
        raise InputError("YOLOv3 draws no masks. Leave out --weights, or --masks.")
    unboxed = options.read(cohort, target="")
    from shapednet_tf.cohort.label import label_cohort
    from shapednet_tf.inference.yolo import with_yolo

    for path in label_cohort(unboxed, out, with_yolo(weights) if weights else None, masks):
        print(path)
