"""Exams that were excluded once their errors had been seen. Leaving those out flatters any model."""

from collections.abc import Iterator

from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.formatting import with_interval
from shapednet_tf.report.page import Finding


def findings(analysis: Analysis) -> Iterator[Finding]:
    if not (whole := analysis.before_review):
        return
    terms, count = analysis.terms, whole.rows["exam"].nunique() - analysis.rows["exam"].nunique()
    text = (
        f"After a look at the errors, {terms.n_readings(count)} {'was' if count == 1 else 'were'} excluded, "
        "which flatters the other results."
    )
    if len(whole.scored) == len(analysis.scored):
        text += " None of those was both tested and given a number."
    else:
        text += (
            f" With no such exclusion from the test, the MAE of {analysis.name} is "
            f"{with_interval(whole.error('mae'), terms.unit)}, on "
            f"{terms.n_subjects(whole.accuracy['people'])}."
        )
    yield Finding(text, "caution", "exclusions")
