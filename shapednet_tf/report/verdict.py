"""The plain words that open a report. Each claim rests on an interval, never on a mean alone."""

import math
from collections.abc import Iterator
from dataclasses import replace

from shapednet_tf.report import change, comparison, composition, exclusions, refusals, sites
from shapednet_tf.report.analysis import FEWEST_TO_JUDGE, METHODS, OVERALL_MEAN, SEX_MEAN, Analysis
from shapednet_tf.report.formatting import number, span, with_interval, with_unit
from shapednet_tf.report.page import Finding, contest
from shapednet_tf.report.subgroups import subgroup_table
from shapednet_tf.report.terms import in_words, joined, sentence
from shapednet_tf.stats.accuracy import beats_guessing
from shapednet_tf.stats.agreement import correlation, varies
from shapednet_tf.stats.equations import EQUATIONS
from shapednet_tf.stats.means import Interval, share

MAPE_BAR_PCT = 10
FEW_PEOPLE = 30
BIAS = ["msd", "msd_low", "msd_high"]
FLAT_SPREAD = 0.25
CLEAR_CORRELATION = 0.2
# A sound interval misses its level by a few points, by the luck of who calibrated it.
COVERAGE_SLACK = 0.03


def findings(analysis: Analysis) -> list[Finding]:
    if analysis.scored.empty:
        nothing = Finding("There is nothing to judge: no row has both an estimate and a reference.", "bad")
        refused = analysis.facts and len(analysis.judged) and (analysis.judged["status"] != "ok").all()
        return [nothing] * (not refused) + [*refusals.findings(analysis), *_notices(analysis)]
    checks = [_error, _sample, exclusions.findings]
    if analysis.enough:
        checks += [_guessing, _flatness, _other_targets, composition.findings, sites.findings, _subgroups]
        checks += [change.findings, comparison.findings, _mape, _tape]
    checks += [_notices, _intervals, refusals.findings, _margin]
    found = [finding for check in checks for finding in check(analysis)]
    if not analysis.doubted:
        return found
    # Where a constant does as well as the model, nothing that it passes is a merit.
    merits = [finding for finding in found if finding.tone == "good" and finding.topic != "photo_adds"]
    found = [finding for finding in found if not (finding in merits and finding.topic == "tape")]
    return [replace(finding, tone="caution") if finding in merits else finding for finding in found]


def _error(analysis: Analysis) -> Iterator[Finding]:
    terms, facts, limits = analysis.terms, analysis.facts, analysis.bland_altman
    kind = "" if facts is None else "out-of-fold " if facts.cross_validated else f"{analysis.split} "
    who = terms.n_subjects(analysis.accuracy["people"]).replace(" ", f" {kind}", 1)
    error = with_interval(analysis.error("mae"), terms.unit)
    text = f"On {who}, {analysis.name} differs from {terms.reference} by {error} on average."
    if not math.isnan(limits.sd):
        reach = with_unit(span(limits.lower.value, limits.upper.value), terms.unit)
        text += f" For 95% of {terms.subjects}, expect an error of {reach}."
    if limits.bias.low > 0 or limits.bias.high < 0:
        bias = with_interval(limits.bias, terms.unit)
        text += f" It reads {'high' if limits.bias.value > 0 else 'low'}: the bias is {bias}."
    yield Finding(text, topic="error")


def _sample(analysis: Analysis) -> Iterator[Finding]:
    people, split = analysis.accuracy["people"], analysis.split
    if split != "test":
        text = f"There is no test set. The {split} set shaped the model, so these results flatter it."
        yield Finding(text, "bad", "sample")
    if people < FEW_PEOPLE:
        limit = "to show how accurate it is, so read the intervals" if analysis.enough else "for a verdict"
        text = f"With {analysis.terms.n_subjects(people)}, the sample is too small {limit}."
        yield Finding(text, "caution", "sample")


def _gap(analysis: Analysis, baseline: str) -> Interval:
    return Interval(*analysis.baselines.loc[baseline, ["difference", "difference_low", "difference_high"]])


def _guessing(analysis: Analysis) -> Iterator[Finding]:
    baseline = SEX_MEAN if SEX_MEAN in analysis.baselines.index else OVERALL_MEAN
    guess = f"guessing {baseline.lower()} (MAE {number(analysis.baselines.loc[baseline, 'mae'])})"
    method = analysis.name
    if not analysis.like_guessing:
        if _gap(analysis, baseline).high < 0:
            yield Finding(f"{sentence(method)} does better than {guess}.", "good", "guessing")
        else:
            text = f"{sentence(method)} seems better than {guess}, but that could be chance."
            yield Finding(text, "caution", "guessing")
        return
    reference, estimate, people = analysis.pairs
    groups = analysis.scored["sex"].astype(str).fillna("")
    reference, estimate = (
        values - values.groupby(groups).transform("mean") for values in (reference, estimate)
    )
    if correlation(reference, estimate, people).low > CLEAR_CORRELATION:
        lead = "The estimates follow the reference, but with too much noise or bias"
    else:
        lead = "The model learned nothing" if analysis.facts else "The method has learned nothing"
        if baseline == SEX_MEAN and beats_guessing(*analysis.pairs[:2]):
            lead += " beyond sex"
    yield Finding(f"{lead}: {method} does little or no better than {guess}.", "bad", "guessing")


def _other_targets(analysis: Analysis) -> Iterator[Finding]:
    if names := [way.terms.target for way in analysis.served[1:] if way.like_guessing]:
        text = f"For {in_words(names)}, the served answer is no better than guessing."
        yield Finding(text, "bad", "target")


def _notices(analysis: Analysis) -> Iterator[Finding]:
    noticed = analysis.facts.like_guessing.items() if analysis.facts else ()
    if which := [f"{in_words([name])} from {METHODS[way]}" for name, ways in noticed for way in ways]:
        text = f"Records carry the notice “no better than guessing”, set at fitting, for {joined(which)}."
        yield Finding(text, "caution", "notice")


def _subgroups(analysis: Analysis) -> Iterator[Finding]:
    """For each target, the group that is furthest off, if by more than the usual margin and than the rest."""
    for way in analysis.served:
        terms, margin = way.terms, way.default_margin
        table = subgroup_table(way.scored, analysis.groups).reindex(columns=["by", "group", "people", *BIAS])
        apart = (table["msd"] - way.accuracy["msd"]).abs() > margin / 2
        off = table[apart & (table["msd"].abs() > margin) & (table["msd_low"] * table["msd_high"] > 0)]
        if len(off):
            by, group, people, *bias = off.loc[off["msd"].abs().idxmax()]
            text = (
                f"{sentence(terms.method)} reads {terms.quantity} too {'low' if bias[0] < 0 else 'high'} in "
                f"one group ({by}: {group}, {terms.n_subjects(people)}): its bias there is "
                f"{with_interval(Interval(*bias), terms.unit)}."
            )
            yield Finding(text, "bad", "subgroup")


def _flatness(analysis: Analysis) -> Iterator[Finding]:
    reference, estimate, _ = analysis.pairs
    if not varies(reference):
        yield Finding("Every reference value is the same, so agreement cannot be judged.", "bad", "spread")
    elif estimate.std() < FLAT_SPREAD * reference.std():
        text = (
            f"The estimates hardly vary: the SD of {analysis.name} is {number(estimate.std())}, "
            f"against {number(reference.std())} for the reference. Everyone gets nearly the same number."
        )
        yield Finding(text, "bad", "spread")


def _mape(analysis: Analysis) -> Iterator[Finding]:
    mape = analysis.error("mape")
    if math.isnan(mape.value):
        return
    stated = f"The MAPE of {analysis.name} is {with_interval(mape, '%')}"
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
    baselines, facts = analysis.baselines, analysis.facts
    equations = baselines[baselines.index.isin(EQUATIONS) & (baselines["people"] >= FEWEST_TO_JUDGE)]
    if equations.empty:
        text = (
            f"{sentence(analysis.name)} was not compared with the tape measure, which needs sex, "
            "height, and waist or weight and age."
        )
        yield Finding(text, topic="tape")
        return
    best = str(equations["difference"].idxmax())
    gap = _gap(analysis, best)
    has_tape = not set(equations.index) <= {"CUN-BAE", "Deurenberg"}
    tape = "the tape measure" if has_tape else "the published equations for height and weight"
    detail = (
        f"The best published equation here, {best}, has an MAE of {number(baselines.loc[best, 'mae'])}"
        f"{' with an offset fitted' if facts and facts.offsets_equations else ''}; on the same "
        f"{analysis.terms.n_subjects(baselines.loc[best, 'people'])}, the difference is "
        f"{with_interval(gap, analysis.terms.unit)}."
    )
    yield contest(analysis.name, tape, gap, detail, "tape")


def _intervals(analysis: Analysis) -> Iterator[Finding]:
    """That of the main target, and any other that is too narrow."""
    if not (facts := analysis.facts):
        return
    level, pooled = f"{facts.interval_level:.0%}", ", pooled over the folds" if facts.cross_validated else ""
    for way in analysis.served:
        rows, terms = way.scored.dropna(subset="covered"), way.terms
        coverage = share(rows["covered"], rows["subject_id"])
        reach = with_unit(number((rows["high"] - rows["low"]).median() / 2), terms.unit)
        text = (
            f"The served answer's {level} interval for {terms.quantity} (typically ± {reach}) holds the "
            f"reference in {coverage.value:.0%} of {terms.n_readings(len(rows))}{pooled}"
        )
        if coverage.high < facts.interval_level - COVERAGE_SLACK:
            yield Finding(f"{text}, so it is too narrow for this cohort.", "bad", "interval")
        elif way is analysis and rows.empty:
            text = f"Too few {terms.subjects} were held out to give the served answer a {level} interval."
            yield Finding(text, "caution", "interval")
        elif way is analysis:
            yield Finding(f"{text}.", topic="interval")


def _margin(analysis: Analysis) -> Iterator[Finding]:
    if analysis.margin_came_late:
        text = "The equivalence margin was chosen after the results were seen, so its test confirms nothing."
        yield Finding(text, "caution", "margin")
