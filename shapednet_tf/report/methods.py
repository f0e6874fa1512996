"""A methods paragraph, written from the run's real settings. What is not known is left unsaid."""

from collections.abc import Iterator
from datetime import date
from itertools import chain

from shapednet_tf.report import change
from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.terms import in_words, sentence
from shapednet_tf.schema.columns import SPLITS
from shapednet_tf.stats.equations import CITATIONS
from shapednet_tf.wording import counted

SHAPEDNET = "ShapedNet (Nascimento and others, arXiv 2310.09709)"


def methods_text(analysis: Analysis) -> str:
    facts = analysis.facts
    parts = [_cohort(analysis), _statistics(analysis)]
    if facts:
        parts.insert(1, chain(_model(facts), _training(facts), _estimators(facts), _calibration(facts)))
    return "\n\n".join(" ".join(sentences) for sentences in parts)


def _cohort(analysis: Analysis) -> Iterator[str]:
    rows, terms, facts = (
        analysis.rows.dropna(subset=["reference", "estimate"]),
        analysis.terms,
        analysis.facts,
    )
    if facts and facts.cross_validated:
        # The deployed model's rows repeat the tested ones, and add those who only ever train.
        rows = max(rows[rows["split"] == "train"], analysis.scored, key=len)
    people = rows.groupby("split")["subject_id"].nunique()
    everyone = rows["subject_id"].nunique()
    who = counted(everyone, "subject") if rows["synthetic"].nunique() > 1 else terms.n_subjects(everyone)
    yield (
        f"Estimates of {terms.quantity} by {'the photo model' if facts else terms.method} were compared "
        f"with {terms.reference} in "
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
    elif facts.recalibration:
        yield (
            f"Results are out-of-fold, from {facts.folds}-fold cross-validation of the recalibration by "
            f"{terms.subject}."
        )
    elif facts.folds:
        yield (
            f"Results are out-of-fold, from {facts.folds}-fold cross-validation by {terms.subject}, with no "
            "epoch chosen on them. The deployed model was then fitted on everyone."
        )
    else:
        sizes = ", ".join(f"{split} {people[split]:,}" for split in SPLITS if split in people)
        yield f"The cohort was split by {terms.subject} ({sizes})."


def _model(facts: RunFacts) -> Iterator[str]:
    settings, network = facts.settings, facts.settings.network
    details = f"preset {settings.preset}; backbone {network.trunk}; {facts.parameters:,} parameters"
    size = f"{network.height_px} \N{MULTIPLICATION SIGN} {network.width_px} pixels (height by width)"
    if network.reads_cutout:
        yield (
            f"The model was a variant of {SHAPEDNET}: a person finder, then a convolutional network with a "
            f"regression output ({details})."
        )
    else:
        yield f"The model was {SHAPEDNET}, a YOLOv3 person detector with a regression output ({details})."
    yield f"The network saw nothing but the photo (views: {', '.join(settings.views)})."
    if settings.finder:
        yield (
            "The person was found, and their posture and view were checked, by a finder built on frozen "
            "DINOv2-small (Oquab and others, arXiv 2304.07193), which was not adapted to this cohort."
        )
    if network.reads_cutout:
        yield (
            f"The network read the person's silhouette from the neck down, at {size}. Its output also read "
            "DINOv2's features of the person, with the background and the face removed."
        )
    elif network.reads_region:
        yield f"The estimate was read in a second pass, on the detected person, at {size}."
    else:
        yield f"Photos were letterboxed to {size}."
    if network.hides_face and network.reads_region and not network.reads_cutout:
        yield "The face was blacked out in that pass."
    if network.mirror_average:
        picture = "silhouette" if network.reads_cutout else "photo"
        yield f"Estimates from the {picture} and from its mirror image were averaged."


def _training(facts: RunFacts) -> Iterator[str]:
    settings, network = facts.settings, facts.settings.network
    if facts.start:
        yield f"Training started from {facts.start}."
    if network.reads_cutout:
        yield (
            f"The output was fitted to the {'logarithm of the ' if network.log_output else ''}reference by "
            "ridge regression, with a penalty for each group of features chosen by marginal likelihood."
        )
    yield from _descent(facts) if settings.epochs else ["All other weights stayed frozen."]
    if settings.altered_photos and network.reads_region:
        if not network.reads_cutout:
            yield "The output was then adjusted to read photos alike with and without a covered face."
        yield (
            "Linear probes, fitted on copies of training photos that were stretched or had a shirt or a card "
            "drawn on them, refused photos that resembled those."
        )


def _descent(facts: RunFacts) -> Iterator[str]:
    settings, detects = facts.settings, not facts.settings.network.reads_cutout
    yield (
        f"The {'summed detection and ' if detects else ''}regression loss was minimised with Adam for "
        f"{counted(settings.epochs, 'epoch')}, in batches of {settings.batch_size} (seed {settings.seed})."
    )
    warm_up = min(settings.warmup_epochs, settings.epochs / 2)
    yield (
        f"The learning rate rose to {settings.peak_rate:g} (warm-up epochs: {warm_up:g}), then fell along "
        "a cosine."
    )
    regression = "Huber's loss" if settings.loss.fat == "huber" else "the absolute relative error"
    confidence = "cross-entropy" if settings.loss.probability == "log" else "squared error"
    others = f", and the confidence and class terms were {confidence}" if detects else ""
    yield f"The regression term was {regression}{others}."
    if settings.augment.made_up and not settings.finder:
        yield "Empty, crowded and cropped pictures, made from the training photos, taught it to refuse those."
    if settings.gentle is True:
        yield "Batch normalisation kept the statistics of the starting weights."
    if settings.network.bfloat16_weights:
        yield "The trained convolutions were rounded to bfloat16 before the model was calibrated and scored."
    if settings.freeze_epochs:
        yield f"The backbone was frozen for the first {counted(settings.freeze_epochs, 'epoch')}."
    if facts.best_epoch is not None and not facts.folds:
        yield f"The weights of epoch {facts.best_epoch}, which had the lowest validation loss, were kept."


def _estimators(facts: RunFacts) -> Iterator[str]:
    if facts.other_targets:
        yield (
            f"Further outputs, for {in_words(facts.other_targets)}, were ridge regressions on the same "
            "features."
        )
    if not facts.inputs:
        return
    yield (
        f"A second estimator read {in_words(facts.inputs)} beside the network's features, by Bayesian ridge "
        "regression. To measure what the photo adds, the same regression was fitted on the same subjects "
        "without those features. The second estimator is the two averaged by their posterior probability."
    )
    if facts.from_population:
        yield (
            f"For {in_words(facts.from_population)}, both started from regressions fitted on NHANES adults "
            "(1999-2004 and 2011-2018, as far as each has the measure), and learned what those missed."
        )
    if facts.checks_bmi:
        yield "It refused a photo whose apparent BMI was far from that of the height and weight given."


def _calibration(facts: RunFacts) -> Iterator[str]:
    if facts.recalibration:
        yield facts.recalibration
    level, sample = f"{facts.interval_level:.0%}", counted(facts.calibration_people, "subject")
    if facts.half_width is not None and facts.folds:
        yield (
            f"The deployed model's {level} interval is the conformal quantile of the absolute out-of-fold "
            f"errors of {sample}, pooled over the folds. Those errors are of other models than the deployed "
            "one, so its coverage is approximate."
        )
    elif facts.half_width is not None:
        chose = facts.best_epoch is not None and facts.settings.epochs > 1
        yield (
            f"Each estimate has a {level} split-conformal interval, calibrated on the validation set of "
            f"{sample}{', who also chose the epoch, so it may be slightly narrow' if chose else ''}."
        )
    if facts.half_width is not None and facts.varied_width:
        yield (
            "Errors were first divided by their expected size, a penalised log-linear function of sex, BMI "
            "and "
            "the estimate, so the width differs between subjects. Sex and BMI were read from the photo where "
            "they were not inputs."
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
    if analysis.accuracy["n"] > analysis.accuracy["people"]:
        yield (
            "The SD of a single difference came from the variances between and within subjects, by the "
            "method of Bland and Altman (2007) for a true value that varies."
        )
    if not analysis.scored.empty and (
        used := [CITATIONS[name] for name in analysis.baselines.index if name in CITATIONS]
    ):
        how = (
            "were each given an offset, fitted on the model's training set"
            if analysis.facts
            else "were used as they stand"
        )
        yield f"Published equations {how}: {'; '.join(used)}."
    if analysis.repeatability:
        yield (
            "The least significant change is 2.77 times the pooled SD of repeats, and the ICC is the "
            "one-way ICC(1,1)."
        )
    if change.results(analysis):
        yield (
            "Change is each subject's last visit minus their first. Estimated change was regressed on that "
            "of the "
            "reference by least squares."
        )
    if analysis.facts and analysis.facts.versions:
        software = ", ".join(f"{name} {version}" for name, version in analysis.facts.versions.items())
        yield f"Software: {software}."
    if analysis.facts and analysis.facts.name:
        fitted = f", begun on {analysis.facts.fitted_on}" if analysis.facts.fitted_on else ""
        yield f"The run is “{analysis.facts.name}”{fitted}."
    yield f"This report was written on {date.today().isoformat()}."
