"""From predictions to a validation report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import pandas as pd
from PIL import Image

from shapednet_tf.files import replacing, write_json
from shapednet_tf.report import verdict
from shapednet_tf.report.analysis import METHODS, Analysis, complete, subjects_of
from shapednet_tf.report.asked import Asked, checked
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.metrics import metrics
from shapednet_tf.report.page import SYNTHETIC_NOTICE, Finding
from shapednet_tf.report.result import Report
from shapednet_tf.report.sections import sections
from shapednet_tf.report.subgroups import check_groups
from shapednet_tf.report.terms import Terms, sentence
from shapednet_tf.schema.inputs import PHOTO
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.tables.writing import write_table

UNPROVEN_NOTICE = (
    "This model was not fitted and tested on real people. Whatever it scores here, fit it on real people "
    "before you rely on it."
)


def write_report(
    predictions: pd.DataFrame,
    folder: str | Path,
    *,
    facts: RunFacts | None = None,
    history: pd.DataFrame | None = None,
    examples: Sequence[Image.Image] = (),
    terms: Terms | None = None,
    write: bool = True,
    **asked: Unpack[Asked],
) -> Report:
    """Write the report and the files beside it into `folder`.

    `predictions` has a row for each photo, and needs only `reference` and `estimate`. `terms` names the two
    methods, where they are not a photo model and its reference. Without `write`, the folder is left as it is.
    """
    asked = checked(asked)
    asked["groups"] = check_groups(predictions, asked["groups"])
    rows = complete(predictions, twins=bool(facts and facts.synthetic))
    subjects = subjects_of(rows)
    notice = (
        SYNTHETIC_NOTICE if subjects != "people" else UNPROVEN_NOTICE if facts and facts.synthetic else ""
    )
    if terms is None:
        target, method = (facts.target, facts.reference_method) if facts else (BODY_FAT, "")
        usual = "DXA" if target == BODY_FAT and subjects == "people" else "the reference"
        terms = Terms(target, reference=method or usual)
        terms = replace(terms, method=METHODS[PHOTO]) if facts and facts.inputs else terms
    terms = replace(terms, subjects=subjects, synthetic=bool(notice))

    analysis = Analysis(rows, terms, facts, asked)
    findings = verdict.findings(analysis) + [
        Finding(note, topic="note") for note in (facts.notes if facts else ())
    ]
    parts = list(sections(analysis, history, examples))
    results = metrics(analysis, findings) | {"asked": asked}

    def beside(scratch: Path) -> None:
        with replacing(scratch / "predictions.csv", private=True) as file:
            write_table(predictions, file)
        write_json(results, scratch / "metrics.json")

    title = sentence(
        f"{terms.quantity}: {'the photo model' if facts else terms.method} against {terms.reference}"
    )
    report = Report(Path(folder), title, findings, parts, notice, subjects, "errors", results, predictions)
    return report.write(beside) if write else report
