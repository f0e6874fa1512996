"""A methods paragraph, written from the run's real settings. What is not known is left unsaid."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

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
    listed, cutout = f" ({'; '.join(details)})" if details else "", settings.get("reads_cutout")
    if cutout:
        yield (
            "The model was a variant of ShapedNet (Nascimento and others, arXiv 2310.09709): a person "
            f"finder, then a convolutional network with a regression output{listed}."
        )
    else:
        yield (
            "The model was ShapedNet (Nascimento and others, arXiv 2310.09709), a YOLOv3 person detector "
            f"with a regression output{listed}."
        )
    yield from stated("It saw nothing but the photo (views: {views}).")
    if settings.get("finder"):
        yield (
            "The person was found, and their posture and view were checked, by a finder built on frozen "
            "DINOv2-small (Oquab and others, arXiv 2304.07193), which was not trained on this cohort."
        )
    if cutout:
        yield from stated(
            "The network read the person's silhouette from the neck down, at {input_height_px} "
            "\N{MULTIPLICATION SIGN} {input_width_px} pixels (height by width). Its output also read "
            "DINOv2's features of the person, with the background and the face removed."
        )
    else:
        yield from stated(
            "Its pictures were {input_height_px} \N{MULTIPLICATION SIGN} {input_width_px} pixels (height by "
            "width), in their true proportions."
        )
        if settings.get("reads_region"):
            yield "The estimate was read in a second pass, on the detected person."
    if settings.get("hides_face") and not cutout:
        yield "The face was blacked out in that pass."
    if settings.get("mirror_average"):
        yield (
            f"Estimates from the {'silhouette' if cutout else 'photo'} and from its mirror image were "
            "averaged."
        )
    if facts.start:
        yield f"Training started from {facts.start}."
    if cutout:
        yield (
            "The output was fitted to the "
            f"{'logarithm of the ' if settings.get('log_output') else ''}reference by ridge regression, with "
            "a penalty for each group of features chosen by marginal likelihood."
        )
    if settings.get("epochs") == 0:
        yield "All other weights stayed frozen."
    else:
        yield from _descent(settings, stated, facts)
    if settings.get("altered_photos") and settings.get("reads_region"):
        if not cutout:
            yield (
                "The output was then adjusted to read training photos alike with and without a covered face."
            )
        yield (
            "Linear probes, fitted on copies of training photos that were stretched or had a shirt or a "
            "card drawn on them, refused photos that resembled those."
        )
    if analysis.scored["covered"].notna().any():
        yield (
            f"Each estimate has a {facts.interval_level:.0%} split-conformal interval, calibrated on a "
            f"held-out sample of {facts.calibration_people:,}."
        )
    if facts.synthetic:
        yield "The model has not been fitted and tested on real people."


def _descent(settings: Mapping[str, Any], stated: Callable[..., list[str]], facts: RunFacts) -> Iterator[str]:
    """Training by gradient descent."""
    detects = not settings.get("reads_cutout")
    yield from stated(
        f"The {'summed detection and ' if detects else ''}regression loss was minimised with Adam for "
        "{epochs} epochs, in batches of {batch_size} (seed {seed}).",
        "The learning rate rose to {learning_rate:g} (warm-up epochs: {warmup_epochs:g}), "
        "then fell along a cosine.",
    )
    if loss := settings.get("loss"):
        regression = "Huber's loss" if loss["fat"] == "huber" else "the absolute relative error"
        confidence = "cross-entropy" if loss["probability"] == "log" else "squared error"
        others = f", and the confidence and class terms were {confidence}" if detects else ""
        yield f"The regression term was {regression}{others}."
    if settings.get("augment", {}).get("made_up") and not settings.get("finder"):
        yield "Empty, crowded and cropped pictures, made from the training photos, taught it to refuse those."
    if settings.get("gentle"):
        yield "Batch normalisation kept the statistics of the starting weights."
    if settings.get("bfloat16_weights"):
        yield "The trained convolutions were rounded to bfloat16 before the model was calibrated and scored."
    if settings.get("freeze_epochs"):
        yield f"The trunk was frozen for the first {counted(settings['freeze_epochs'], 'epoch')}."
    if facts.best_epoch is not None and not facts.folds:
        yield f"The weights of epoch {facts.best_epoch}, which had the lowest validation loss, were kept."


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
