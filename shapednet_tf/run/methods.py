"""The model's part of a paper's methods, from the run's real settings. What is not known is left unsaid."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from shapednet_tf.config import Settings
from shapednet_tf.graph.finder import Finder
from shapednet_tf.inference.model import Model
from shapednet_tf.report.terms import in_words
from shapednet_tf.run.folder import RunConfig
from shapednet_tf.wording import counted

DINOV2_PARTS = ("encoder", "scene")


def model_methods(config: RunConfig, settings: Settings, model: Model, best_epoch: int | None) -> list[str]:
    """`settings` are the run's, as its training settled them."""
    return list(
        chain(
            model.encoder.describe(),
            _finder(settings, model.encoder.finder) if model.encoder.finder else (),
            [f"The weights were {'trained' if settings.epochs else 'frozen, and came'} from {config.start}."],
            _descent(settings, best_epoch) if settings.epochs else (),
            config.provenance or _estimator(config, model),
            [config.recalibration] * bool(config.recalibration),
            _intervals(settings, model, best_epoch) if config.cohort else (),
            [config.notice] * bool(config.notice),
            _checks(model),
        )
    )


def _finder(settings: Settings, finder: Finder) -> Iterator[str]:
    backbone = sum(finder.model.get_layer(name).count_params() for name in DINOV2_PARTS)
    yield (
        "The person was found, and their posture and view were checked, by a finder built on frozen "
        f"DINOv2-small (Oquab and others, arXiv 2304.07193; {backbone:,} of the finder's further "
        f"{finder.model.count_params():,} parameters), which was not adapted to this cohort."
    )
    if settings.network.looks > 1:
        yield "Their mask was drawn in a second pass, on a crop around them."


def _descent(settings: Settings, best_epoch: int | None) -> Iterator[str]:
    yield (
        f"The loss was minimised with Adam for {counted(settings.epochs, 'epoch')}, in batches of "
        f"{settings.batch_size} (seed {settings.seed})."
    )
    warm_up = min(settings.warmup_epochs, settings.epochs / 2)
    yield (
        f"The learning rate rose to {settings.peak_rate:g} (warm-up epochs: {warm_up:g}), then fell along "
        "a cosine."
    )
    regression = "Huber's loss" if settings.loss.fat == "huber" else "the absolute relative error"
    confidence = "cross-entropy" if settings.loss.probability == "log" else "squared error"
    yield f"Its regression term was {regression}, and any confidence and class terms were {confidence}."
    if settings.augment.made_up and not settings.finder:
        yield "Empty, crowded and cropped pictures, made from the training photos, taught it to refuse those."
    if settings.gentle is True:
        yield "Batch normalisation kept the statistics of the starting weights."
    if settings.network.bfloat16_weights:
        yield "The trained convolutions were rounded to bfloat16 before the model was calibrated and scored."
    if settings.freeze_epochs:
        yield f"The backbone was frozen for the first {counted(settings.freeze_epochs, 'epoch')}."
    if best_epoch is not None and not settings.folds:
        yield f"The weights of epoch {best_epoch}, which had the lowest validation loss, were kept."
    if settings.altered_photos and settings.network.hides_face and settings.augment.cover_face:
        yield "The output was then adjusted to read photos alike with and without a covered face."


def _estimator(config: RunConfig, model: Model) -> Iterator[str]:
    estimator, views = model.fitted.estimator, in_words(config.settings.views)
    regressions = estimator.regressions

    def those(wanted: str) -> list[str]:
        return [name for name, its in regressions.items() if getattr(its, wanted)]

    yield f"An exam was one subject's photos on one day (views: {views})."
    if trained := those("is_network_output"):
        yield f"From one photo alone, {in_words(trained)} was the network's own output."
    if fitted := [name for name in regressions if name not in trained]:
        yield (
            f"From one photo alone, {in_words(fitted)} came from Bayesian ridge regression on the network's "
            "features, with a penalty for each group of features chosen by marginal likelihood."
        )
    for inputs in dict.fromkeys(its.inputs for its in regressions.values() if its.inputs):
        names = [name for name, its in regressions.items() if its.inputs == inputs]
        yield (
            f"For {in_words(names)}, two further ridge regressions read the measures ({in_words(inputs)}): "
            "one beside each view's features, and one alone."
        )
    if started := those("from_population"):
        yield (
            f"For {in_words(started)}, those started from regressions fitted on NHANES adults (1999-2004 and "
            "2011-2018, as far as each has the measure), and learned what those missed."
        )
    if config.from_ready and estimator.inputs:
        yield (
            "Where the package's ready model, fitted on BodyM (Ruiz and others, 2022) and NHANES, has the "
            "target, a regression with the measures started from it, from one pretrained on digital twins, "
            "or from neither, by the training subjects' likelihood and a prior that favoured the first. "
            "Its weights for the views were also mixed into the prior of the weights below."
        )
    if config.site_offsets:
        yield (
            f"For {in_words(list(config.site_offsets))}, each site's offset from the middle site was "
            "estimated by ridge regression on the sites, the measures and the photos' features, and was "
            "subtracted from its references before those regressions were "
            f"fitted{', but not before the network was trained' * bool(trained)}. No answer depends on the "
            "site."
        )
    if estimator.inputs or len(estimator.facings) > 1:
        yield config.blending
    if estimator.worked_out:
        yield f"Those estimates and the measures gave {in_words(estimator.worked_out)}."


def _intervals(settings: Settings, model: Model, best_epoch: int | None) -> Iterator[str]:
    blends = model.fitted.estimator.blends.values()
    if all(math.isinf(blend.half_width.min()) for blend in blends):
        return
    level, sample = f"{settings.interval_level:.0%}", counted(model.fitted.limits.people, "subject")
    if settings.folds:
        yield (
            f"The deployed model's {level} intervals are conformal quantiles of the absolute out-of-fold "
            f"errors of {sample}, pooled over the folds. Those errors are of other models than the deployed "
            "one, so its coverage is approximate."
        )
        if settings.folds_by_site:
            yield (
                "Each error was of a model that had not seen that site, so the intervals include how sites "
                "differ."
            )
    else:
        chose = best_epoch is not None and settings.epochs > 1
        yield (
            f"Each estimate has a {level} split-conformal interval, calibrated on the validation set of "
            f"{sample}{', who also chose the epoch, so it may be slightly narrow' if chose else ''}."
        )
    if any(blend.width_kernel.any() for blend in blends):
        yield (
            "Errors were first divided by their expected size, a penalised log-linear function of sex, BMI "
            "and the estimate, so the width differs between subjects. Sex and BMI were read from the photo "
            "where they were not given."
        )
    if any(blend.repeat_share.any() for blend in blends):
        yield "Repeats narrowed an interval by the share of the error's variance that lay between them."


def _checks(model: Model) -> Iterator[str]:
    fitted = model.fitted
    if fitted.probes.alteration_kernel.size:
        drawn = "a shirt or a card" if fitted.probes.alteration_kernel[:, -1].any() else "a shirt"
        yield (
            f"Linear probes, fitted on copies of training photos that were stretched or had {drawn} drawn on "
            "them, refused photos that resembled those."
        )
    checked = np.isfinite(fitted.limits.trait_lines[..., 2]).any(axis=0)
    if traits := [name for name, is_checked in zip(("sex", "BMI"), checked, strict=True) if is_checked]:
        yield f"An exam was refused where its photos' apparent {' or '.join(traits)} was far from that given."
