"""A methods paragraph, written from the run's real settings. What is not known is left unsaid."""

from collections.abc import Iterator

from shapednet_tf.cohort.columns import SPLITS
from shapednet_tf.cohort.problems import counted
from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.terms import sentence


def methods_text(analysis: Analysis) -> str:
    facts = analysis.facts
    parts = [_cohort(analysis), _statistics(analysis)]
    if facts:
        parts.insert(1, _model(analysis, facts))
    return "\n\n".join(" ".join(sentences) for sentences in parts)


def _cohort(analysis: Analysis) -> Iterator[str]:
    rows, terms, facts = analysis.rows, analysis.terms, analysis.facts
    if facts and facts.cross_validated:
        # The deployed model's rows repeat the tested ones, and add those who only ever train.
        rows = max(rows[rows["split"] == "train"], analysis.judged, key=len)
    people = rows.groupby("split")["subject_id"].nunique()
    everyone = rows["subject_id"].nunique()
    who = counted(everyone, "subject") if rows["synthetic"].nunique() > 1 else terms.n_subjects(everyone)
    yield (
        f"Estimates of {terms.quantity} by {terms.method} were compared with {terms.reference} in "
        f"{who} ({terms.n_readings(len(rows))})."
    )
    if twins := rows.loc[rows["synthetic"], "subject_id"].nunique():
        yield f"The {counted(twins, 'twin')} in this cohort were computer-generated bodies, not people."
    if facts is None:
        return
    if facts.external:
        yield "The model had been fitted on another cohort."
        if facts.left_out_people:
            yield f"Those it had learned from were left out ({facts.left_out_people:,})."
    elif facts.folds:
        yield (
            f"Results are out-of-fold, from {facts.folds}-fold cross-validation by {terms.subject}, with no "
            "epoch chosen on them. The deployed model was then fitted on everyone."
        )
    else:
        sizes = ", ".join(f"{split} {people[split]:,}" for split in SPLITS if split in people)
        yield f"The cohort was split by {terms.subject} ({sizes})."


def _model(analysis: Analysis, facts: RunFacts) -> Iterator[str]:
    settings = dict(facts.settings)
    if not isinstance(views := settings.get("views", ""), str):
        settings["views"] = ", ".join(views)

    def stated(*templates: str) -> list[str]:
        """The templates whose settings are all known, filled in."""
        filled = []
        for template in templates:
            try:
                filled.append(template.format_map(settings))
            except KeyError:
                continue
        return filled

    details = stated("preset {preset}", "trunk {trunk}")
    details += [f"{facts.parameters:,} parameters"] if facts.parameters else []
    yield (
        "The model was ShapedNet (Nascimento and others, arXiv 2310.09709), a YOLOv3 person detector with a "
        f"regression output{' (' + '; '.join(details) + ')' if details else ''}."
    )
    yield from stated(
        "It saw nothing but the photo (views: {views}).",
        "Photos were letterboxed to {input_height_px} \N{MULTIPLICATION SIGN} {input_width_px} pixels "
        "(height by width).",
    )
    if settings.get("reads_region"):
        yield "The estimate was read in a second pass, on the detected person."
    if settings.get("mirror_average"):
        yield "Estimates from the photo and from its mirror image were averaged."
    if facts.start:
        yield f"Training started from {facts.start}."
    yield from stated(
        "The summed detection and regression loss was minimised with Adam for {epochs} epochs, in batches of "
        "{batch_size} (seed {seed}).",
        "The learning rate rose to {learning_rate:g} (warm-up epochs: {warmup_epochs:g}), "
        "then fell along a cosine.",
    )
    if loss := settings.get("loss"):
        regression = "Huber's loss" if loss["fat"] == "huber" else "the absolute relative error"
        confidence = "cross-entropy" if loss["probability"] == "log" else "squared error"
        yield f"The regression term was {regression}, and the confidence and class terms were {confidence}."
    if settings.get("augment", {}).get("made_up"):
        yield "Empty, crowded and cropped pictures, made from the training photos, taught it to refuse those."
    if settings.get("gentle"):
        yield "Batch normalisation kept the statistics of the starting weights."
    if settings.get("bfloat16_weights"):
        yield "The trained convolutions were rounded to bfloat16 before the model was calibrated and scored."
    if settings.get("freeze_epochs"):
        yield f"The trunk was frozen for the first {counted(settings['freeze_epochs'], 'epoch')}."
    if facts.best_epoch is not None and not facts.folds:
        yield f"The weights of epoch {facts.best_epoch}, which had the lowest validation loss, were kept."
    if analysis.scored["covered"].notna().any():
        yield (
            f"Each estimate has a {facts.interval_level:.0%} split-conformal interval, calibrated on a "
            f"held-out sample of {facts.calibration_people:,}."
        )
    if facts.synthetic:
        yield "The model has not been fitted and tested on real people."


def _statistics(analysis: Analysis) -> Iterator[str]:
    terms = analysis.terms
    yield (
        "Accuracy is given as mean absolute error (MAE), mean absolute percentage error (MAPE) and mean "
        "signed difference (MSD, estimate minus reference), with 95% t intervals."
    )
    if analysis.facts:
        yield "Every readable photo was scored, also those that the model would refuse."
    if analysis.accuracy["n"] > analysis.accuracy["people"]:
        yield (
            f"{sentence(terms.readings)} of one {terms.subject} are not independent, so standard errors of "
            f"means came from a jackknife over {terms.subjects}, with degrees of freedom from Kish's "
            f"effective sample size. All other intervals count {terms.subjects} too."
        )
    yield (
        "Agreement was assessed by Bland-Altman limits (bias ± 1.96 SD), the regression of differences on "
        "means, and Lin's concordance correlation. Equivalence of means was tested by two one-sided tests "
        f"at 5%, with a margin of ±{analysis.equivalence.margin:g} {terms.unit}".rstrip()
        + "."
    )
    if analysis.repeatability:
        yield "The least significant change is 2.77 times the pooled SD of repeats."
    if analysis.facts and analysis.facts.versions:
        software = ", ".join(f"{name} {version}" for name, version in analysis.facts.versions.items())
        yield f"Software: {software}."
