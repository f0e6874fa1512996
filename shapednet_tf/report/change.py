"""Change between visits, which is what most studies are for."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from shapednet_tf.report import figures
from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.formatting import number, with_interval, with_unit
from shapednet_tf.report.page import Finding, Section
from shapednet_tf.report.subgroups import FEWEST_SHOWN, shareable
from shapednet_tf.report.terms import sentence
from shapednet_tf.schema.inputs import FAT_MASS, PHOTO_AND_INPUTS
from shapednet_tf.stats.change import Change, change_agreement, predicted_from
from shapednet_tf.stats.comparisons import paired

WEIGHT_ALONE = "weight change alone"
SHRUNK = 0.85  # of the reference's change
FIRST_VISIT = re.compile(r"base|pre|screen|enrol|initial|start|first|before|^bl$")
SHAPE_UP = "With a 3D scanner, Shape Up! (Wong and others, 2022) found 0.89 in women and 0.77 in men."


def changes(analysis: Analysis) -> pd.DataFrame:
    """Each person's last visit minus their first, with each visit's readings averaged."""
    rows = analysis.scored.reindex(
        columns=["subject_id", "visit", "sex", "reference", "estimate", "weight_kg"]
    ).dropna(subset="visit")
    visits = rows.assign(visit=_in_order(rows["visit"])).groupby(["subject_id", "visit"])
    people = visits[["reference", "estimate", "weight_kg"]].mean().groupby("subject_id")
    first, last = people.first(skipna=False), people.last(skipna=False)
    found = (last - first).assign(weight_pct=100 * (last["weight_kg"] / first["weight_kg"] - 1))
    found["sex"] = rows.groupby("subject_id")["sex"].first()
    return found[people.size() > 1].reset_index()


def _in_order(visits: pd.Series) -> pd.Series:
    """A baseline comes first. Then by the numbers in the names, if they differ so; else as in the table."""
    names = list(visits.astype(str).unique())
    numbers = {name: [float(n) for n in re.findall(r"\d+", name.split("_arm_")[0])] for name in names}
    rest = [name for name in names if not FIRST_VISIT.search(name.lower())]
    forms = {re.sub(r"\d+", "", name) for name in rest}
    by_number = len(forms) == 1 and not any(re.match(r"\d\d?[/.-]\d\d?[/.-]\d", name) for name in rest)
    order = [name for name in names if name not in rest] + (
        sorted(rest, key=numbers.__getitem__) if by_number else rest
    )
    return visits.astype(str).map({name: place for place, name in enumerate(order)})


def threshold(analysis: Analysis) -> float:
    return analysis.asked.get("least_change") or analysis.equivalence.margin


def results(analysis: Analysis) -> dict[str, Change]:
    """For each method, the one that answers first. Empty where too few people have two visits."""
    if "visit" not in analysis.rows:
        return {}
    by_method = {way.terms.method: changes(way) for way in analysis.answering}
    rows = by_method[analysis.terms.method]
    by_method[WEIGHT_ALONE] = rows.assign(estimate=predicted_from(rows["weight_pct"], rows["reference"]))
    return {
        method: change_agreement(its["reference"], its["estimate"], threshold(analysis))
        for method, its in by_method.items()
        if its["estimate"].count() >= FEWEST_SHOWN
    }


def metrics(analysis: Analysis) -> dict[str, Any] | None:
    if not (found := results(analysis)):
        return None
    (method, main), *others = found.items()
    rest = {name: change.columns() for name, change in others}
    return {"method": method, "least_change": threshold(analysis), **main.columns(), "others": rest}


def findings(analysis: Analysis) -> Iterator[Finding]:
    if not (found := results(analysis)):
        return
    (method, change), terms = next(iter(found.items())), analysis.terms
    true, seen, bias = change.reference, change.estimate, change.limits.bias
    text = (
        f"Between visits, {terms.reference} changed by {with_unit(number(true.value), terms.unit)} on "
        "average in "
        f"{terms.n_subjects(change.people)}, and {method} by {number(seen.value)}"
    )
    text += (
        "."
        if np.isnan(change.slope.value)
        else f"; the slope of one on the other is {with_interval(change.slope)}."
    )
    direction = np.sign(true.value) * (true.low * true.high > 0)
    in_mean = (
        direction * seen.value < SHRUNK * abs(true.value)
        and max(direction * bias.low, direction * bias.high) < 0
    )
    if in_mean:
        yield Finding(f"Change is shrunk. {text}", "bad", "change")
    elif change.slope.value < SHRUNK and change.slope.high < 1:
        text = f"Change may be shrunk. {text} Noise in the reference also lowers a slope."
        yield Finding(text, "caution", "change")
    else:
        yield Finding(text, topic="change")


def sections(analysis: Analysis) -> Iterator[Section]:
    if not (found := results(analysis)):
        return
    terms, least = analysis.terms, with_unit(f"{threshold(analysis):g}", analysis.terms.unit)
    way = next(way for way in analysis.answering if way.terms.method in found)
    text = (
        f"Each {terms.subject}'s last visit minus their first, by {way.terms.method}. On the line, change "
        "is followed "
        "exactly. Noise in the reference lowers the slope too, so read it beside the mean changes."
    )
    rows = changes(way)
    yield Section("Change between visits", text, figure=figures.change(rows, terms), name="change")

    text = f"A real change is one of more than {least}. Intervals are 95%."
    if WEIGHT_ALONE in found:
        text += (
            " Weight change alone is a line in the percentage of weight lost or gained, fitted on the "
            f"other {terms.subjects}."
        )
        own = changes(analysis).set_index("subject_id")
        by_weight = (predicted_from(own["weight_pct"], own["reference"]) - own["reference"]).abs()
        gap = paired((rows["estimate"] - rows["reference"]).abs(), by_weight[rows["subject_id"]])
        verdict = (
            "better than" if gap.high < 0 else "worse than" if gap.low > 0 else "not shown to differ from"
        )
        text += f" In absolute error, {way.terms.method} is {verdict} that."
    table = pd.DataFrame({"statistic": list(_statistics(next(iter(found.values()))))})
    for method, change in found.items():
        parts = pd.DataFrame(
            value.columns(method.removeprefix("the ")) for value in _statistics(change).values()
        )
        table = table.join(parts)
    yield Section("", text, table, name="change_agreement", caption="Agreement of change between visits")
    if mass := analysis.estimators.get(FAT_MASS, {}).get(PHOTO_AND_INPUTS):
        rows = changes(mass)
        by_sex = [
            {
                "sex": sex,
                "people": len(its),
                "r_squared": change_agreement(its["reference"], its["estimate"], 1).r.value ** 2,
            }
            for sex, its in shareable(rows, rows["sex"])
            if pd.notna(sex)
        ]
        if by_sex:
            text = (
                f"{sentence(mass.terms.quantity)}: R² of estimated change. Both changes rest on the same "
                f"weights, which raises it. {SHAPE_UP}"
            )
            yield Section("", text, pd.DataFrame(by_sex), name="change_in_fat_mass")


def _statistics(change: Change) -> dict[str, Any]:
    return {
        "Mean change, reference": change.reference,
        "Mean change, estimate": change.estimate,
        "Slope": change.slope,
        "Pearson's r": change.r,
        "RMSE": change.rmse,
        "Lower limit of agreement": change.limits.lower,
        "Upper limit of agreement": change.limits.upper,
        "Real changes seen in the right direction (%)": change.same_direction.scaled(100),
        "Both say down, unchanged or up (%)": change.same_class.scaled(100),
    }
