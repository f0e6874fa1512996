"""The plain words that open a report. Each claim rests on an interval, never on a mean alone."""

import math
from collections.abc import Iterator

from shapednet_tf.report import change, comparison, composition
from shapednet_tf.report.analysis import OVERALL_MEAN, SEX_MEAN, Analysis
from shapednet_tf.report.formatting import number, span, with_interval, with_unit
from shapednet_tf.report.page import Finding
from shapednet_tf.report.terms import sentence
from shapednet_tf.stats.agreement import correlation, varies
from shapednet_tf.stats.equations import EQUATIONS
from shapednet_tf.stats.means import Interval, share

MAPE_BAR_PCT = 10
FEW_PEOPLE = 30
FEWEST_TO_JUDGE = 5
# A constant near the median beats the mean by a hair, and in a large cohort significantly so.
LEAST_GAIN = 0.1
FLAT_SPREAD = 0.25
CLEAR_CORRELATION = 0.2
# A sound interval misses its level by a few points, by the luck of who calibrated it.
COVERAGE_SLACK = 0.03
MANY_REFUSED = 0.1


def findings(analysis: Analysis) -> list[Finding]:
    if analysis.scored.empty:
        return [Finding("There is nothing to judge: no row has both an estimate and a reference.", "bad")]
    checks = [composition.findings, _error, _sample]
    if analysis.accuracy["people"] >= FEWEST_TO_JUDGE:
        checks += [_guessing, _flatness, change.findings, comparison.findings, _mape, _tape]
    checks += [_intervals, _refusals]
    found = [finding for check in checks for finding in check(analysis)]
    # Where a constant does as well as the model, beating an equation is no merit of the model's.
    useless = any((finding.topic, finding.tone) == ("guessing", "bad") for finding in found)
    return [
        finding for finding in found if not (useless and (finding.topic, finding.tone) == ("tape", "good"))
    ]


def _error(analysis: Analysis) -> Iterator[Finding]:
    terms, facts, limits = analysis.terms, analysis.facts, analysis.bland_altman
    kind = "" if facts is None else "out-of-fold " if facts.cross_validated else f"{analysis.split} "
    who = terms.n_subjects(analysis.accuracy["people"]).replace(" ", f" {kind}", 1)
    error = with_interval(analysis.error("mae"), terms.unit)
    text = f"On {who}, {terms.method} differs from {terms.reference} by {error} on average."
    if not math.isnan(limits.sd):
        reach = with_unit(span(limits.lower.value, limits.upper.value), terms.unit)
        text += f" For 95% of {terms.subjects}, expect an error of {reach}."
    if limits.bias.low > 0 or limits.bias.high < 0:
        text += (
            f" It reads {'high' if limits.bias.value > 0 else 'low'}: the bias is "
            f"{with_interval(limits.bias, terms.unit)}."
        )
    yield Finding(text, topic="error")


def _sample(analysis: Analysis) -> Iterator[Finding]:
    people, terms = analysis.accuracy["people"], analysis.terms
    if analysis.split != "test":
        text = (
            f"There is no test set. The {analysis.split} set shaped the model, so these results flatter it."
        )
        yield Finding(text, "bad", "sample")
    if people < FEW_PEOPLE:
        limit = (
            "for a verdict"
            if people < FEWEST_TO_JUDGE
            else "to show how accurate it is, so read the intervals"
        )
        yield Finding(
            f"With {terms.n_subjects(people)}, the sample is too small {limit}.", "caution", "sample"
        )


def _gap(analysis: Analysis, baseline: str) -> Interval:
    return Interval(*analysis.baselines.loc[baseline, ["difference", "difference_low", "difference_high"]])


def _gains_on(analysis: Analysis, baseline: str) -> bool:
    return bool(_gap(analysis, baseline).value < -LEAST_GAIN * analysis.baselines.loc[baseline, "mae"])


def _guessing(analysis: Analysis) -> Iterator[Finding]:
    baseline = SEX_MEAN if SEX_MEAN in analysis.baselines.index else OVERALL_MEAN
    guess = f"guessing {baseline.lower()} (MAE {number(analysis.baselines.loc[baseline, 'mae'])})"
    if _gains_on(analysis, baseline):
        if _gap(analysis, baseline).high < 0:
            yield Finding(f"It does better than {guess}.", "good", "guessing")
        else:
            yield Finding(f"It seems better than {guess}, but that could be chance.", "caution", "guessing")
        return
    reference, estimate, people = analysis.pairs
    groups = analysis.scored["sex"].astype(str).fillna("")
    reference, estimate = (
        values - values.groupby(groups).transform("mean") for values in (reference, estimate)
    )
    if correlation(reference, estimate, people).low > CLEAR_CORRELATION:
        lead = "The method follows the reference, but with too much noise or bias"
    else:
        lead = "The model learned nothing" if analysis.facts else "The method has learned nothing"
        if baseline == SEX_MEAN and _gains_on(analysis, OVERALL_MEAN):
            lead += " beyond sex"
    yield Finding(f"{lead}: it does little or no better than {guess}.", "bad", "guessing")


def _flatness(analysis: Analysis) -> Iterator[Finding]:
    reference, estimate, _ = analysis.pairs
    if not varies(reference):
        yield Finding("Every reference value is the same, so agreement cannot be judged.", "bad", "spread")
    elif estimate.std() < FLAT_SPREAD * reference.std():
        yield Finding(
            f"The estimates hardly vary: their SD is {number(estimate.std())}, against "
            f"{number(reference.std())} for the reference. Everyone gets nearly the same number.",
            "bad",
            "spread",
        )


def _mape(analysis: Analysis) -> Iterator[Finding]:
    mape = analysis.error("mape")
    if math.isnan(mape.value):
        return
    stated = f"MAPE is {with_interval(mape, '%')}"
    if not analysis.terms.is_body_fat:
        yield Finding(f"{stated}.", topic="mape")
    elif mape.high < MAPE_BAR_PCT:
        yield Finding(f"{stated}: under the paper's bar of 10%, with its whole interval.", "good", "mape")
    elif mape.low >= MAPE_BAR_PCT:
        yield Finding(f"{stated}: it misses the paper's bar of 10%.", "bad", "mape")
    else:
        text = f"{stated}. The interval spans the paper's bar of 10%, so success is not shown."
        yield Finding(text, "caution", "mape")


def _tape(analysis: Analysis) -> Iterator[Finding]:
    if not analysis.terms.is_body_fat:
        return
    baselines = analysis.baselines
    equations = baselines[baselines.index.isin(EQUATIONS) & (baselines["people"] >= FEWEST_TO_JUDGE)]
    if equations.empty:
        text = (
            "It was not compared with the tape measure, which needs sex, height, and waist or weight and age."
        )
        yield Finding(text, topic="tape")
        return
    best = str(equations["difference"].idxmax())
    gap = _gap(analysis, best)
    has_tape = not set(equations.index) <= {"CUN-BAE", "Deurenberg"}
    tape = "the tape measure" if has_tape else "the published equations for height and weight"
    detail = (
        f"The best published equation here, {best}, has an MAE of {number(baselines.loc[best, 'mae'])}"
        f"{' with an offset fitted' if analysis.facts else ''}; on the same "
        f"{analysis.terms.n_subjects(baselines.loc[best, 'people'])}, the difference is "
        f"{with_interval(gap, analysis.terms.unit)}."
    )
    method = sentence(analysis.terms.method)
    if gap.high < 0:
        yield Finding(f"{method} beats {tape}. {detail}", "good", "tape")
    elif gap.low > 0:
        yield Finding(f"{method} does worse than {tape}. {detail}", "bad", "tape")
    else:
        yield Finding(f"{method} is not shown to beat {tape}. {detail}", "caution", "tape")


def _intervals(analysis: Analysis) -> Iterator[Finding]:
    facts, scored, terms = analysis.facts, analysis.scored, analysis.terms
    if facts is None:
        return
    level = f"{facts.interval_level:.0%}"
    coverage = share(scored["covered"], scored["subject_id"])
    if math.isnan(coverage.value):
        text = f"Too few {terms.subjects} were held out to give an estimate its own {level} interval."
        yield Finding(text, "caution", "interval")
        return
    width = with_unit(number(facts.half_width or (scored["high"] - scored["estimate"]).median()), terms.unit)
    width = f"typically ± {width}" if facts.varied_width else f"± {width}"
    text = f"Each estimate's {level} interval ({width}) holds the reference in {coverage.value:.0%} of photos"
    if facts.cross_validated:
        text = (
            f"The deployed model's {level} interval is {width}. Set in the same way from the other folds, "
            f"it holds the reference in {coverage.value:.0%} of each fold's photos"
        )
    if coverage.high < facts.interval_level - COVERAGE_SLACK:
        yield Finding(f"{text}, so it is too narrow for this cohort.", "bad", "interval")
    else:
        yield Finding(f"{text}.", topic="interval")


def _refusals(analysis: Analysis) -> Iterator[Finding]:
    for way in reversed(analysis.answering):
        if (refused := (way.judged["status"] != "ok").mean()) > MANY_REFUSED:
            who = "The model" if way is analysis else "Given the inputs, the model"
            text = f"{who} refuses {refused:.0%} of the photos. Its errors on the readable ones still count."
            yield Finding(text, "caution", "refusals")
            return
