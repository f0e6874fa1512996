"""The items of TRIPOD+AI (Collins and others, BMJ 2024) that a run can fill in."""

import pandas as pd

from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.formatting import with_interval
from shapednet_tf.report.page import Section
from shapednet_tf.report.terms import in_words, sentence

FOR_AUTHORS = (
    "What this run can say to each item, by its number in TRIPOD+AI (Collins and others, BMJ 2024). The "
    "other items "
    "are the authors' to write: among them the setting, dates, eligibility, blinding, the reason for the "
    "sample "
    "size, ethics, funding and the discussion."
)


def section(analysis: Analysis) -> Section:
    facts, terms = analysis.facts, analysis.terms
    assert facts
    inputs = f"; for the second estimator, also {in_words(facts.inputs)}" if facts.inputs else ""
    design = (
        "All subjects here tested a model that had been fitted on another cohort."
        if facts.external
        else f"{facts.folds}-fold cross-validation by subject."
        if facts.folds
        else "One split by subject, into training, validation and test."
    )
    unscored = len(analysis.judged) - len(analysis.scored)
    missing = f"Nothing was imputed. Test photos that could not be scored: {unscored:,}."
    if facts.inputs:
        lacking = len(analysis.scored) - len(analysis.answering[0].scored) * (len(analysis.answering) > 1)
        missing += f" Scored photos that lacked an input, and so the second estimator: {lacking:,}."
    interval = f", its {facts.interval_level:.0%} prediction interval" if facts.half_width else ""
    errors = "; ".join(
        f"{with_interval(way.error('mae'), terms.unit)} from {way.terms.method}" for way in analysis.answering
    )
    items = [
        (
            "7",
            "Data preparation",
            "Every value was checked for its unit and range, and every photo for copies. Photos were "
            "turned upright by their EXIF tag.",
        ),
        (
            "8a",
            "Outcome",
            f"{in_words(facts.targets)}. The main one, {terms.quantity}, was compared with "
            f"{terms.reference}.",
        ),
        ("9b", "Predictors", f"A photo from the {' or '.join(facts.settings.views)}{inputs}."),
        ("11", "Missing data", missing),
        ("12a", "Use of the data", design),
        ("12b, 12c", "Model and its building", "See Methods."),
        (
            "12e",
            "Measures of performance",
            "MAE, MAPE, bias, limits of agreement, concordance and interval coverage. See Methods.",
        ),
        ("12f, 24", "Model updating", facts.recalibration or "None."),
        (
            "12g, 22",
            "The model itself",
            "The run holds the deployed model as a SavedModel, with its model card.",
        ),
        ("14", "Fairness", "Errors are given by subgroup, where a group has five subjects or more."),
        ("15", "Model output", f"An estimate{interval}, or a refusal with its reason."),
        (
            "20a, 21",
            "Participants and their flow",
            f"{terms.n_subjects(analysis.accuracy['people'])} were scored. See the flow of participants.",
        ),
        ("20b", "Characteristics", "See Cohort."),
        ("23a", "Performance", f"MAE for {terms.quantity}: {errors}."),
        ("27a", "Poor or missing input", "A photo that fails the model's checks gets no number."),
    ]
    table = pd.DataFrame(items, columns=["item", "topic", "this_run"])
    return Section(
        "TRIPOD+AI", FOR_AUTHORS, table.assign(this_run=table["this_run"].map(sentence)), on_page=False
    )
