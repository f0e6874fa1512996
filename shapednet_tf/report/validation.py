"""From predictions to a validation report."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import pandas as pd
from PIL import Image

from shapednet_tf.cohort.exclusions import after_review
from shapednet_tf.files import replacing, write_json
from shapednet_tf.report import references, verdict
from shapednet_tf.report.analysis import METHODS, SERVED, Analysis, complete, subjects_of
from shapednet_tf.report.asked import Asked, checked
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.metrics import metrics
from shapednet_tf.report.page import SUMMARY, SYNTHETIC_NOTICE, Finding
from shapednet_tf.report.result import Report
from shapednet_tf.report.sections import sections
from shapednet_tf.report.subgroups import check_groups
from shapednet_tf.report.terms import Terms, sentence
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.tables.results import result_name
from shapednet_tf.tables.writing import write_table

UNPROVEN_NOTICE = (
    "This model was not fitted and tested on real people. Whatever it scores here, fit it on real people "
    "before you rely on it."
)


def write_report(
    predictions: pd.DataFrame,
    folder: str | Path,
    *,
    exams: pd.DataFrame | None = None,
    facts: RunFacts | None = None,
    history: pd.DataFrame | None = None,
    examples: Sequence[Image.Image] = (),
    terms: Terms | None = None,
    write: bool = True,
    seen_in: Path | None = None,
    **asked: Unpack[Asked],
) -> Report:
    """Write the report and the files beside it into `folder`.

    A run gives a row for each photo in `predictions`, one for each exam in `exams`, and its `facts`. Another
    method needs only `reference` and `estimate` in `predictions`, and `terms` to name the two.
    Without `write`, the folder is left as it is. `seen_in` is another folder that has these same results.
    """
    asked = checked(asked)
    asked["groups"] = check_groups(predictions, asked["groups"])
    analysis = analyse(predictions, exams, facts, terms, asked)
    analysis = replace(analysis, margin_in_advance=_first_margin(Path(seen_in or folder), asked))
    terms = analysis.terms
    notice = SYNTHETIC_NOTICE if terms.subjects != "people" else UNPROVEN_NOTICE if terms.synthetic else ""
    findings = verdict.findings(analysis) + [
        Finding(note, topic="note") for note in (facts.notes if facts else ())
    ]
    parts = list(sections(analysis, history, examples))
    parts += list(references.sections(parts))
    results = metrics(analysis, findings) | {"asked": asked, "margin_in_advance": analysis.margin_in_advance}

    def beside(scratch: Path) -> None:
        for name, table in {"predictions.csv": predictions, "exams.csv": exams}.items():
            if table is not None:
                with replacing(scratch / name, private=True) as file:
                    write_table(table, file)
        write_json(results, scratch / "metrics.json")

    title = sentence(
        f"{terms.quantity}: {'the photo model' if facts else terms.method} against {terms.reference}"
    )
    headline, of_exams = ("errors", pd.DataFrame()) if exams is None else (SUMMARY, exams)
    report = Report(
        Path(folder), title, findings, parts, notice, terms.subjects, headline, results, predictions, of_exams
    )
    return report.write(beside) if write else report


def analyse(
    predictions: pd.DataFrame,
    exams: pd.DataFrame | None = None,
    facts: RunFacts | None = None,
    terms: Terms | None = None,
    asked: Asked | None = None,
) -> Analysis:
    """Of a run's served answers, or of another method's readings."""
    twins = bool(facts and facts.synthetic)
    rows = complete(predictions, twins=twins)
    subjects = subjects_of(rows)
    if terms is None:
        target, method = (facts.target, facts.reference_method) if facts else (BODY_FAT, "")
        usual = "DXA" if target == BODY_FAT and subjects == "people" else "the reference"
        terms = Terms(target, reference=method or usual)
    terms = replace(terms, subjects=subjects, synthetic=twins or subjects != "people")
    if facts is None:
        return Analysis(rows, terms, None, asked or Asked())
    assert exams is not None, "A run's report is about its exams."
    served = complete(exams.assign(reference=exams[result_name(facts.target)]), twins=twins)
    terms = replace(terms, method=METHODS[SERVED], readings="exams")
    whole = Analysis(served, terms, facts, asked or Asked(), rows)
    if not (gone := served.loc[after_review(served), "exam"]).size:
        return whole
    served, rows = (its[~its["exam"].isin(gone)] for its in (served, rows))
    return replace(whole, rows=served, photo_rows=rows, before_review=whole)


def _first_margin(folder: Path, asked: Asked) -> float | None:
    """What the folder's first report was asked. Any later margin was chosen with its results in hand."""
    try:
        earlier = json.loads((folder / "metrics.json").read_text(encoding="utf-8"))
        return earlier.get("margin_in_advance", earlier.get("asked", {}).get("margin"))
    except (OSError, ValueError, AttributeError):
        return asked.get("margin")
