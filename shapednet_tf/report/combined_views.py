"""The error of one answer from a photo of each view."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from shapednet_tf.cohort.views import view_sets
from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.page import Section
from shapednet_tf.report.subgroups import FEWEST_SHOWN
from shapednet_tf.report.terms import in_words, sentence
from shapednet_tf.schema.inputs import INPUTS_ALONE, result_column
from shapednet_tf.stats.means import mean


def metrics(analysis: Analysis) -> list[dict[str, Any]]:
    facts, found = analysis.facts, list[dict[str, Any]]()
    if facts is None or len(facts.settings.views) < 2:
        return found
    for way in analysis.answering:
        rows = way.scored.assign(error=way.scored["estimate"] - way.scored["reference"])
        further = 0.0
        if way is not analysis:
            further = (facts.views_gain - 1) * (
                rows["estimate"] - rows[result_column(facts.target, INPUTS_ALONE)]
            )
        rows = rows.assign(single=rows["error"].abs(), error=rows["error"] + further)
        sets = view_sets(rows, facts.settings.views, ["error", "single"])
        if (together := mean(sets["error"].abs(), sets["subject_id"])).people >= FEWEST_SHOWN:
            found.append(
                {
                    "method": sentence(way.terms.method),
                    "people": together.people,
                    **together.interval().columns("mae"),
                }
                | {"msd": sets["error"].mean(), "mae_of_one_photo": sets["single"].mean()}
            )
    return found


def sections(analysis: Analysis) -> Iterator[Section]:
    if analysis.facts and (found := metrics(analysis)):
        text = (
            f"One answer from the {in_words(analysis.facts.settings.views)} together, with the MAE's 95% "
            "interval."
        )
        if analysis.facts.cross_validated and analysis.facts.views_gain != 1:
            text += " With inputs, one weight in the combination was fitted on these same errors."
        yield Section("Views combined", text, pd.DataFrame(found))
