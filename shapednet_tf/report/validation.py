"""From predictions to a validation report."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from shapednet_tf.cohort.columns import BODY_FAT
from shapednet_tf.cohort.table import write_table
from shapednet_tf.errors import InputError
from shapednet_tf.files import replacing, write_json
from shapednet_tf.report import verdict
from shapednet_tf.report.analysis import Analysis, complete, subjects_of
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.formatting import columns
from shapednet_tf.report.metrics import metrics
from shapednet_tf.report.page import SYNTHETIC_NOTICE, Finding, templates, write_page
from shapednet_tf.report.sections import sections
from shapednet_tf.report.subgroups import check_groups
from shapednet_tf.report.terms import Terms, sentence

UNPROVEN_NOTICE = (
    "This model was not fitted and tested on real people. Whatever it scores here, fit it on real people "
    "before you rely on it."
)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A report's contents. It prints as its verdict, and shows itself in a notebook."""

    metrics: dict[str, Any]
    predictions: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    findings: list[Finding]
    notice: str
    report_path: Path

    @property
    def verdict(self) -> str:
        notice = [f"Synthetic. {self.notice}"] if self.notice else []
        return "\n".join(notice + [finding.text for finding in self.findings])

    def __repr__(self) -> str:
        lines = [
            textwrap.fill(f"- {line}", 100, subsequent_indent="  ") for line in self.verdict.splitlines()
        ]
        return "\n".join([*lines, f"Report: {self.report_path}"])

    def _repr_html_(self) -> str:
        errors = self.tables.get("errors", pd.DataFrame())
        shown = columns(errors.rename(columns={"people": "subjects"} if self.notice else {}))
        return templates.get_template("summary.html.jinja").render(evaluation=self, columns=shown)


def write_report(
    predictions: pd.DataFrame,
    folder: str | Path,
    *,
    facts: RunFacts | None = None,
    history: pd.DataFrame | None = None,
    groups: Sequence[str] = (),
    margin: float | None = None,
    examples: Sequence[Image.Image] = (),
    terms: Terms | None = None,
) -> Evaluation:
    """Write `predictions.csv`, `metrics.json`, `report.html`, `figures/` and `tables/` into `folder`.

    `predictions` has a row for each photo, and needs only `reference` and `estimate`. `groups` are further
    columns to break the errors down by. `margin` is that of the equivalence test, in the target's unit.
    `terms` names the two methods, where they are not a photo model and its reference.
    """
    if margin is not None and not 0 < margin < math.inf:
        raise InputError(f"The equivalence margin is {margin:g}; give one above zero.")
    groups = check_groups(predictions, groups)
    rows = complete(predictions, twins=bool(facts and facts.synthetic))
    subjects = subjects_of(rows)
    notice = (
        SYNTHETIC_NOTICE if subjects != "people" else UNPROVEN_NOTICE if facts and facts.synthetic else ""
    )
    if terms is None:
        target = facts.target if facts else BODY_FAT
        terms = Terms(
            target, reference="DXA" if target == BODY_FAT and subjects == "people" else "the reference"
        )
    terms = replace(terms, subjects=subjects, synthetic=bool(notice))

    analysis = Analysis(rows, terms, facts, margin)
    findings = verdict.findings(analysis) + [
        Finding(note, topic="note") for note in (facts.notes if facts else ())
    ]
    parts = list(sections(analysis, history, groups, examples))
    results = metrics(analysis, findings)

    folder = Path(folder)
    title = sentence(f"{terms.quantity}: {terms.method} against {terms.reference}")
    page = write_page(
        folder, title=title, findings=findings, sections=parts, notice=notice, subjects=subjects
    )
    # A run keeps its only copy of its predictions here.
    with replacing(folder / "predictions.csv") as scratch:
        write_table(predictions, scratch)
    write_json(results, folder / "metrics.json")
    tables = {part.stem: part.table for part in parts if part.table is not None}
    return Evaluation(results, predictions, tables, findings, notice, page)
