"""Whether the estimate finds those whom the reference calls obese, beside BMI."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.page import Section
from shapednet_tf.report.terms import sentence
from shapednet_tf.stats.screening import auc, sensitivity_and_specificity

CUTOFFS = {"male": 25.0, "female": 35.0}
SOURCE = "as in Romero-Corral and others (2008)"
OBESE_BMI = 30
FEWEST_IN_A_CLASS = 10


def cutoffs(analysis: Analysis) -> dict[str, float]:
    return CUTOFFS | dict(analysis.asked.get("cutoffs") or {})


def results(analysis: Analysis) -> list[dict[str, Any]]:
    """On each person's first reading, so that nobody counts twice.

    Every method is scored on the same people.
    """
    if not analysis.terms.is_body_fat:
        return []
    rows = analysis.answering[0].scored.dropna(subset="sex")
    has_bmi = "bmi" in rows and bool(rows["bmi"].notna().mean() > 0.5)
    rows = rows.dropna(subset=["bmi"] * has_bmi).drop_duplicates("subject_id")
    limit = rows["sex"].map(cutoffs(analysis)).astype(float)
    obese = rows["reference"] > limit
    if min(obese.sum(), (~obese).sum()) < FEWEST_IN_A_CLASS:
        return []
    over = {
        sentence(way.terms.method): way.scored["estimate"][rows.index] - limit for way in analysis.answering
    }
    over |= {f"BMI of {OBESE_BMI} or more": rows["bmi"] - OBESE_BMI + 1e-9} if has_bmi else {}
    found = []
    for method, scores in over.items():
        sensitivity, specificity = sensitivity_and_specificity(obese, scores > 0)
        found.append(
            {"method": method, "people": len(rows), "obese": int(obese.sum())}
            | sensitivity.scaled(100).columns("sensitivity_pct")
            | specificity.scaled(100).columns("specificity_pct")
            | auc(obese, scores).columns("auc")
        )
    return found


def metrics(analysis: Analysis) -> dict[str, Any] | None:
    return {"cutoffs": cutoffs(analysis), "methods": found} if (found := results(analysis)) else None


def sections(analysis: Analysis) -> Iterator[Section]:
    if found := results(analysis):
        used, terms = cutoffs(analysis), analysis.terms
        text = (
            f"Obesity is body fat by {terms.reference} over {used['male']:g}% in men and "
            f"{used['female']:g}% in women"
            f"{f', {SOURCE}' if used == CUTOFFS else ''}. An estimate is held to the same cut-offs, and its "
            "AUC is "
            f"that of its distance from them. Each {terms.subject}'s first reading counts. Intervals are "
            "95%: "
            "Wilson's, and DeLong's for the AUC."
        )
        yield Section("Obesity", text, pd.DataFrame(found))
