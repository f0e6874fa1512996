"""Other devices' estimates, beside ours on the same people."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.formatting import number, with_interval
from shapednet_tf.report.page import Finding, Section
from shapednet_tf.report.subgroups import FEWEST_SHOWN
from shapednet_tf.report.terms import sentence
from shapednet_tf.stats.accuracy import accuracy
from shapednet_tf.stats.agreement import bland_altman
from shapednet_tf.stats.comparisons import paired
from shapednet_tf.stats.means import Interval


def metrics(analysis: Analysis) -> list[dict[str, Any]]:
    """For each device and each of our estimators. `difference` is our absolute error minus the device's."""
    found = []
    for column in analysis.asked.get("compare", ()):
        for way in analysis.answering:
            rows = way.scored.dropna(subset=column)
            reference, people = rows["reference"], rows["subject_id"]
            if people.nunique() < FEWEST_SHOWN:
                continue
            ours, theirs = ((rows[name] - reference).abs() for name in ("estimate", column))
            limits = bland_altman(reference, rows[column], people)
            found.append(
                {"device": column, "mae": accuracy(reference, rows[column], people)["mae"]}
                | {
                    "bias": limits.bias.value,
                    "lower_limit": limits.lower.value,
                    "upper_limit": limits.upper.value,
                }
                | {"against": way.terms.method, "its_mae": ours.mean()}
                | paired(ours, theirs, people).columns()
            )
    return found


def findings(analysis: Analysis) -> Iterator[Finding]:
    found, terms = metrics(analysis), analysis.terms
    for column in analysis.asked.get("compare", ()):
        if not (row := next((row for row in found if row["device"] == column), None)):
            yield Finding(
                f"Too few tested {terms.subjects} have “{column}” to compare with it.",
                "caution",
                "comparison",
            )
            continue
        gap, ours = (
            Interval(*(row[f"difference{end}"] for end in ("", "_low", "_high"))),
            sentence(row["against"]),
        )
        detail = (
            f"“{column}”: MAE {number(row['its_mae'])} against {number(row['mae'])}, a difference of "
            f"{with_interval(gap, terms.unit)} on {terms.n_subjects(row['people'])}."
        )
        if gap.high < 0:
            yield Finding(f"{ours} beats {detail}", "good", "comparison")
        elif gap.low > 0:
            yield Finding(f"{ours} does worse than {detail}", "bad", "comparison")
        else:
            yield Finding(f"{ours} is not shown to differ from {detail}", "caution", "comparison")


def sections(analysis: Analysis) -> Iterator[Section]:
    if found := metrics(analysis):
        text = (
            "Each device's error and limits of agreement, as it stands, with no offset fitted. The "
            "difference is our "
            "absolute error minus the device's, paired, with its 95% interval."
        )
        yield Section(
            "Against other devices", text, pd.DataFrame(found).drop(columns="p"), name="comparisons"
        )
