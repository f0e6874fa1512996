"""The parts of a validation report, in order. A part that the data cannot fill is left out."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd
from PIL import Image

from shapednet_tf.report import (
    change,
    combined_views,
    comparison,
    composition,
    figures,
    obesity,
    published,
    refusals,
    saliency,
    sites,
    tables,
    tripod,
)
from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.formatting import number, p_statement, span, with_unit
from shapednet_tf.report.methods import methods_text
from shapednet_tf.report.page import Section
from shapednet_tf.report.subgroups import FEWEST_SHOWN, SMALL_GROUP, subgroup_table
from shapednet_tf.report.terms import Terms, sentence


def sections(
    analysis: Analysis, history: pd.DataFrame | None, examples: Sequence[Image.Image]
) -> Iterator[Section]:
    yield from composition.summary(analysis)
    yield _cohort(analysis)
    if analysis.facts:
        yield Section("", "The flow of participants.", tables.flow(analysis), name="participant_flow")
    yield from composition.sections(analysis)
    if not analysis.scored.empty:
        yield from _agreement(analysis)
        yield from change.sections(analysis)
        yield _baselines(analysis)
        yield from comparison.sections(analysis)
        yield from obesity.sections(analysis)
        yield from sites.sections(analysis)
        yield from _subgroups(analysis)
        yield from _intervals(analysis)
    if analysis.facts and not analysis.judged.empty:
        yield from refusals.sections(analysis)
    if not analysis.photos.scored.empty:
        yield from _accuracy(analysis.photos)
        yield from _photo_subgroups(analysis)
        yield from combined_views.sections(analysis)
        yield from _repeatability(analysis.photos)
    yield from _detection(analysis.photos)
    yield from saliency.sections(analysis)
    if history is not None and not history.empty:
        yield from _learning(analysis, history)
    if examples:
        twins = analysis.terms.subjects == "twins"
        text = "" if twins else "These show people. Share only with their consent."
        yield Section("Examples", text, pictures=examples)
    yield Section("Methods", methods_text(analysis))
    if analysis.facts and not analysis.scored.empty:
        yield tripod.section(analysis)
    if analysis.terms.is_body_fat:
        yield Section("Other people's cohorts", published.CAPTION, published.table_4(), name="published")


def _cohort(analysis: Analysis) -> Section:
    facts, terms = analysis.facts, analysis.terms
    text = f"Values are mean ± SD, with each {terms.subject} counted once."
    if facts and facts.cross_validated:
        text += (
            f" The run was cross-validated in {facts.folds} "
            f"folds{', one for each site' * facts.settings.folds_by_site}: test holds each "
            f"{terms.subject}'s result from a model that never saw them, and train holds the deployed "
            "model's on the same exams."
        )
    if facts and facts.left_out_people:
        text += f" Left out because the model had learned from them: {facts.left_out_people:,}."
    if unscored := (analysis.judged["status"] == "ok").sum() - len(analysis.scored):
        text += f" No error could be computed for {terms.n_readings(unscored)}, for want of a value."
    return Section("Cohort", text, tables.cohort(analysis))


def _accuracy(analysis: Analysis) -> Iterator[Section]:
    terms = analysis.terms
    unit = f" MAE and MSD are in {terms.unit}." if terms.unit else ""
    text = (
        "Mean absolute percentage error, mean absolute error and mean signed difference (estimate minus "
        f"reference), each ± its SD, laid out as in Table 1 of Nascimento and others (2023).{unit}"
    )
    if analysis.facts:
        text = (
            f"These are not the served answers. Here {terms.quantity} is read from each photo alone, without "
            f"measures, and refused photos are scored too. {text}"
        )
    if analysis.like_guessing:
        text += f" {sentence(terms.method)} is no better than guessing."
    if zeros := int((analysis.scored["reference"] == 0).sum()):
        text += f" MAPE skips {terms.n_readings(zeros)} with a reference of zero."
    title = "Accuracy of one photo alone" if analysis.facts else "Accuracy"
    yield Section(title, text, tables.errors(analysis), name="errors")
    text = (
        f"The 95% confidence intervals for the {analysis.split} set, as in their Table 2; spread is their "
        "width. They say how well the average error is known. They do not bound one "
        f"{terms.subject}'s error: limits of agreement do that."
    )
    table = tables.error_intervals(analysis)
    yield Section("", text, table, name="error_intervals", caption="Confidence intervals of the errors")


def _agreement(analysis: Analysis) -> Iterator[Section]:
    terms, figure = analysis.terms, figures.estimate_against_reference(analysis)
    text = (
        f"A point is one of {terms.n_readings(len(analysis.scored))}. On the line, {terms.method} is exact."
    )
    yield Section("Agreement", text, figure=figure, name="estimate_against_reference")
    text = "The Bland-Altman plot shows the bias and the 95% limits of agreement, each with its 95% interval."
    if (trend := analysis.trend).p < 0.05:
        high, low = ("low", "high") if trend.slope.value < 0 else ("high", "low")
        text += (
            f" The bias is proportional (dotted line, {p_statement(trend.p)}): relative to the average bias, "
            f"large values read {high} and small ones {low}."
        )
    elif not math.isnan(trend.p):
        text += f" No proportional bias was found ({p_statement(trend.p)})."
    figure = figures.bland_altman(analysis)
    yield Section("", text, figure=figure, name="bland_altman", caption="Bland-Altman plot")
    yield Section("", _equivalence(analysis), tables.agreement_statistics(analysis), name="agreement")


def _equivalence(analysis: Analysis) -> str:
    test, terms = analysis.equivalence, analysis.terms
    if math.isnan(test.p):
        return f"There are too few {terms.subjects} to test equivalence."
    text = (
        f"The two means are {'' if test.shown else 'not shown to be '}equivalent within "
        f"±{with_unit(f'{test.margin:g}', terms.unit)} (two one-sided tests, {p_statement(test.p)}; 90% CI "
        f"{span(test.difference.low, test.difference.high)}). This speaks of the group, "
        f"not of one {terms.subject}."
    )
    if analysis.asked.get("margin") is None:
        text += " The margin is a default: for a study, choose yours before you see the results."
    elif analysis.margin_came_late:
        text += " The margin was chosen after the results were seen: for a study, choose it before."
    return text


def _baselines(analysis: Analysis) -> Section:
    terms = analysis.terms
    text = (
        f"The difference is the absolute error of {terms.method} minus the baseline's, paired on the same "
        f"{terms.subjects}, with its 95% interval. Below zero favours {terms.method}."
    )
    if terms.is_body_fat:
        offset = (
            "each learn an offset from the training set"
            if analysis.facts and analysis.facts.offsets_equations
            else "are used as published"
        )
        text += (
            f" Equations {offset}. Baselines fitted to this cohort's tape measures are harder to "
            "beat: “shapednet study baselines” tries them."
        )
    return Section("Against simpler methods", text, tables.baselines(analysis), name="rivals")


def _subgroups(analysis: Analysis) -> Iterator[Section]:
    terms, table = analysis.terms, subgroup_table(analysis.scored, analysis.groups)
    if table.empty:
        return
    text = (
        f"Errors of {terms.method}, with their 95% intervals. A group of fewer than {SMALL_GROUP} "
        f"{terms.subjects} is marked as small, and drawn hollow: it can hint at a problem, but cannot rule "
        f"one out. Groups of fewer than {FEWEST_SHOWN} are not shown, nor one that would give those away."
    )
    if (table.groupby("by")["people"].sum() > analysis.accuracy["people"]).any():
        text += f" A {terms.subject} whose {terms.readings} differ in a column is in several of its groups."
    labels, title = table["by"] + ": " + table["group"], figures.axis_label("MAE", terms.unit)
    figures.name_on(figure := figures.forest(labels, table, "mae", title), analysis)
    yield Section("Subgroups", text, table, figure)


def _photo_subgroups(analysis: Analysis) -> Iterator[Section]:
    """By what belongs to a photo and not to its exam; and by all that was asked, where no exam is served."""
    names = [name for name in analysis.photos.groups if name not in analysis.groups or analysis.scored.empty]
    rows = analysis.photos.scored
    rows = rows.filter(["subject_id", "reference", "estimate", "covered", "view", *names]).assign(sex=None)
    if analysis.facts and not (table := subgroup_table(rows, names)).empty:
        yield Section("", "The errors of one photo alone, by group.", table, name="subgroups_of_photos")


def _intervals(analysis: Analysis) -> Iterator[Section]:
    facts, terms = analysis.facts, analysis.terms
    if facts is None:
        return
    title, level = "An interval for each answer", f"{facts.interval_level:.0%}"
    if analysis.scored["covered"].isna().all():
        yield Section(title, f"Too few {terms.subjects} were held out to set a {level} interval.")
        return
    text = (
        f"A served answer's interval is meant to hold the reference for {level} of those who resemble its "
        f"calibration sample of {facts.calibration_people:,}. That is for the whole group, so a subgroup can "
        "fall short."
    )
    if facts.cross_validated:
        text += " Coverage is pooled over the folds; only a new cohort can test the deployed model's."
    yield Section(title, text, tables.coverage(analysis), name="coverage")


def _repeatability(analysis: Analysis) -> Iterator[Section]:
    result, terms = analysis.repeatability, analysis.terms
    if result is None:
        return
    change = with_unit(number(result.least_significant_change.value), terms.unit)
    yield Section(
        "Repeatability",
        f"From {terms.n_readings(result.photos)} of {terms.n_subjects(result.people)}, "
        f"repeated at one visit{', each answered alone' if analysis.facts else ''}. "
        f"Two such estimates of one {terms.subject} must differ by more than {change} "
        "before the change is likely to be more than noise. The intraclass correlation (ICC) is the share "
        "of the variance that lies between subjects. Intervals are 95%.",
        tables.repeats(result),
    )


def _detection(analysis: Analysis) -> Iterator[Section]:
    if analysis.rows["iou"].notna().any():
        yield Section(
            "Detection",
            "IoU is the found box's overlap with the true one, with its 95% interval. Average precision (AP) "
            "scores each photo's best box at an IoU of 0.50, at 0.75, and on average from 0.50 to 0.95.",
            tables.detection(analysis),
        )


def _learning(analysis: Analysis, history: pd.DataFrame) -> Iterator[Section]:
    facts = analysis.facts
    best_epoch = facts.best_epoch if facts and not facts.folds else None
    terms = Terms(facts.network_target) if facts and facts.network_target else analysis.terms
    titles = {"mae": figures.axis_label(f"MAE of {terms.quantity}", terms.unit), "loss": "Loss", "iou": "IoU"}
    known = history.dropna(axis="columns", how="all")
    yield Section(
        "Learning curves", "Training values are averages over each epoch, taken while the weights changed."
    )
    for column, title in titles.items():
        if column in known:
            figure = figures.learning_curve(history, column, title, best_epoch)
            yield Section("", figure=figure, name=f"learning_{column}", caption="Learning curve")
    if any(f"loss_{term}" in known for term in figures.LOSS_TERMS):
        figure = figures.loss_terms(history)
        yield Section("", figure=figure, name="learning_loss_terms", caption="The loss, by term")
