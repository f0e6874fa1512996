"""What the photo adds to a person's measures, and each target's own results."""

from collections.abc import Iterator

import pandas as pd

from shapednet_tf.report import figures, tables
from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.formatting import number, with_interval
from shapednet_tf.report.page import Finding, Section
from shapednet_tf.report.subgroups import FEWEST_SHOWN, subgroup_table
from shapednet_tf.report.terms import in_words, sentence
from shapednet_tf.schema.inputs import INPUTS_ALONE, PHOTO, PHOTO_AND_INPUTS
from shapednet_tf.stats.agreement import concordance
from shapednet_tf.stats.comparisons import Paired, paired
from shapednet_tf.stats.means import Interval

LEAST_GAIN = 0.01  # of the error. A fit that all but ignores the photo can differ by a hair, consistently.


def photo_gain(ways: dict[str, Analysis]) -> Paired:
    """The absolute error with the photo, minus that without it."""
    both, alone = ways[PHOTO_AND_INPUTS].scored, ways[INPUTS_ALONE].scored
    with_photo, without = ((rows["estimate"] - rows["reference"]).abs() for rows in (both, alone))
    return paired(with_photo, without, both["subject_id"])


def findings(analysis: Analysis) -> Iterator[Finding]:
    facts, terms = analysis.facts, analysis.terms
    for target in facts.targets if facts else ():
        ways = analysis.estimators[target]
        name, unit = sentence(ways[PHOTO].terms.quantity), ways[PHOTO].terms.unit
        if facts and facts.inputs and (people := ways[PHOTO_AND_INPUTS].accuracy["people"]) >= FEWEST_SHOWN:
            gain, (photo, both, alone) = photo_gain(ways), (way.accuracy["mae"] for way in ways.values())
            inputs = in_words(facts.inputs) if target == facts.target else "the same measures"
            detail = (
                f"MAE {number(both)} with it and {number(alone)} without, a difference of "
                f"{with_interval(Interval(gain.difference, gain.low, gain.high), unit)} on "
                f"{terms.n_subjects(people)}."
            )
            if target != facts.target or photo > alone:
                detail += f" The photo alone gives {number(photo)}."
            clear = abs(gain.difference) > LEAST_GAIN * alone
            if clear and gain.high < 0:
                yield Finding(f"{name}: the photo adds to {inputs}. {detail}", "good", "photo_adds")
            elif clear and gain.low > 0:
                yield Finding(f"{name}: the photo does harm beside {inputs}. {detail}", "bad", "photo_adds")
            else:
                yield Finding(
                    f"{name}: the photo is not shown to add to {inputs}. {detail}", "caution", "photo_adds"
                )
        elif target != terms.target and not ways[PHOTO].scored.empty:
            error, who = (
                with_interval(ways[PHOTO].error("mae"), unit),
                terms.n_subjects(ways[PHOTO].accuracy["people"]),
            )
            yield Finding(f"{name}: from the photo alone, the MAE is {error} on {who}.", topic="target")


def sections(analysis: Analysis) -> Iterator[Section]:
    facts, terms = analysis.facts, analysis.terms
    if facts is None or not (facts.inputs or facts.other_targets):
        return
    shown = {
        target: scored
        for target, ways in analysis.estimators.items()
        if (scored := {name: way for name, way in ways.items() if way.accuracy["people"] >= FEWEST_SHOWN})
    }
    if not shown:
        return
    text = (
        "Errors of each estimator, with the 95% interval of the MAE. Width is that of the "
        f"{facts.interval_level:.0%} interval."
    )
    if facts.inputs:
        text = (
            f"The inputs are {in_words(facts.inputs)}. {text} Outside this section, results are for the "
            "photo alone unless they say otherwise."
        )
    if facts.derived:
        text += (
            f" {sentence(in_words(facts.derived))}, and their references, follow from the percentage and "
            "the weight."
        )
    errors = [_errors(way) for ways in shown.values() for way in ways.values()]
    yield Section(
        "What the photo adds" if facts.inputs else "Each target", text, pd.DataFrame(errors), name="targets"
    )

    best = [ways.get(PHOTO_AND_INPUTS) or ways[PHOTO] for ways in shown.values()]
    yield Section(
        "",
        "Agreement with the reference, for the estimator that answers when everything is given.",
        pd.DataFrame(_agreement(way, shown[way.terms.target]) for way in best),
        name="targets_agreement",
        caption="Agreement for each target",
    )
    for way in best:
        if way is not analysis and way.terms.target not in facts.derived:
            figure = figures.bland_altman(way)
            figure.suptitle(f"{sentence(way.terms.quantity)}, from {way.terms.method}", fontsize=10)
            caption = f"Bland-Altman plot of {way.terms.quantity}, from {way.terms.method}"
            yield Section("", figure=figure, name=f"bland_altman_{way.terms.target}", caption=caption)
    if both := shown.get(terms.target, {}).get(PHOTO_AND_INPUTS):
        text = f"{sentence(terms.quantity)} from the photo with the inputs, by group."
        yield Section("", text, subgroup_table(both.scored), name="subgroups_with_inputs")
        if (both.judged["status"] != analysis.judged["status"]).any():
            yield Section(
                "",
                "With the inputs, the model refuses more.",
                tables.statuses(both),
                name="refusals_with_inputs",
            )


def _label(way: Analysis) -> dict[str, str]:
    return {
        "target": figures.axis_label(way.terms.quantity, way.terms.unit),
        "from": way.terms.method.removeprefix("the "),
    }


def _errors(way: Analysis) -> dict[str, object]:
    rows = way.scored
    return _label(way) | {
        "people": way.accuracy["people"],
        **way.error("mae").columns("mae"),
        "rmse": way.accuracy["rmse"],
        "coverage_pct": 100 * rows["covered"].mean(),
        "width": (rows["high"] - rows["low"]).mean(),
    }


def _agreement(way: Analysis, ways: dict[str, Analysis]) -> dict[str, object]:
    limits = way.bland_altman
    found: dict[str, object] = {
        "target": _label(way)["target"],
        **limits.bias.columns("bias"),
        "lower_limit": limits.lower.value,
        "upper_limit": limits.upper.value,
        "ccc": concordance(*way.pairs).value,
    }
    if INPUTS_ALONE in ways:
        gain = photo_gain(ways)
        found |= Interval(gain.difference, gain.low, gain.high).columns("mae_minus_inputs_alone")
    return found
