"""Everything that is decided before training starts. Bad input stops here, with nothing written."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from shapednet_tf.cohort.boxes import fill_boxes
from shapednet_tf.cohort.check import check_cohort
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.exams import with_exams
from shapednet_tf.cohort.inputs import all_inputs, choose_inputs, with_inputs
from shapednet_tf.cohort.split import ALWAYS_TRAINS, fold_people, fold_sites, split_people
from shapednet_tf.cohort.views import in_views
from shapednet_tf.config import TYPICAL_OUTPUT, Settings
from shapednet_tf.errors import InputError
from shapednet_tf.estimator.fit_regressions import fits_in_logs
from shapednet_tf.evaluation import training_subjects
from shapednet_tf.inference.detectors import with_finder
from shapednet_tf.prediction.encoding import require_encoder, with_shapes
from shapednet_tf.presets import READY_TERMS, preset_named
from shapednet_tf.progress import say
from shapednet_tf.run.folder import RunConfig, facts_of, software_versions
from shapednet_tf.schema.columns import BOX
from shapednet_tf.schema.inputs import USUAL_INPUTS, result_columns
from shapednet_tf.schema.records import field_names
from shapednet_tf.schema.shapes import OF_READY
from shapednet_tf.training.batches import steps_per_epoch
from shapednet_tf.training.devices import Devices
from shapednet_tf.training.pretrained import Pretrained, find_pretrained, preset_of
from shapednet_tf.wording import listing

LARGE_COHORT = 500  # people: enough for one split
DEFAULT_FOLDS = 5
SITES_TO_LEAVE_OUT = 3  # from which each fold is a site
MIN_BOXES = 8
FEWEST_WITH_VALUES = 7
REFITTED = ", with the output first refitted by linear regression"


@dataclass(frozen=True)
class Plan:
    config: RunConfig
    start: Pretrained
    inputs_of: dict[str, tuple[str, ...]]  # each target's
    rows: pd.DataFrame  # the photos in use, with `exam`, `split`, the facts from `check`, and perhaps `fold`
    given: pd.DataFrame  # the same rows as the table has them, before boxes and splits were made
    trained_on: pd.DataFrame


def choose_settings(changes: Mapping[str, Any], has_shapes: bool = False) -> Settings:
    """They depend on what is asked and on the kind of table, and never on the machine or the people."""
    preset: str | None
    if "preset" in changes:
        preset, why = preset_named(changes["preset"]).settings.preset, "as asked"
    elif has_shapes:
        preset, why = "shape", "the one that reads shape tables"
    elif preset := preset_of(Settings().changed({"weights": changes.get("weights")}).weights):
        why = "the starting weights were made for it"
    elif "weights" in changes:  # which are random, or an ImageNet backbone's
        preset, why = "resnet", "the starting weights are your own"
    else:
        preset, why = "cutout", "the default, with pretrained networks that stay frozen"
    record, from_random = preset_named(preset), str(changes.get("weights", "")).lower() == "none"
    settings = record.settings.changed(record.from_random if from_random else {}).changed(changes)
    say(f"Preset {preset}: {why}.")
    if record.settings.epochs:
        given_epochs = "epochs" in changes and "min_steps" not in changes
        return settings.changed({"min_steps": 0}) if given_epochs else settings
    if settings.finder is False or from_random:
        raise InputError(
            f"The {preset} preset is frozen, so it needs finder = true and pretrained weights. To train a "
            "network, choose another --preset."
        )
    if settings.epochs:
        say(f"warning: The {preset} preset is frozen, and takes no epochs. The other presets are trained.")
    return settings.changed({"epochs": 0, "min_steps": 0, "finder": True})


def make_plan(cohort: Cohort, settings: Settings, devices: Devices, reference_method: str = "") -> Plan:
    cohort = with_inputs(cohort, settings.inputs)
    target = cohort.network_target
    if settings.batch_size % (pieces := devices.count * settings.accumulate):
        raise InputError(
            f"A batch of {settings.batch_size} cannot be shared between {devices.count} device(s) in "
            f"{settings.accumulate} piece(s) each. Make --batch-size a multiple of {pieces}."
        )
    if settings.loss.fat == "relative" and (zeros := cohort.table.loc[cohort.table[target] == 0, "row"]).size:
        raise InputError(
            f"{cohort.path}: {target} is 0 in rows {listing(list(zeros.unique()))}, and this preset's "
            "loss is a "
            'relative error. Choose another preset, or set loss.fat = "huber".'
        )
    findings = check_cohort(cohort)
    findings.raise_errors()
    for problem in findings.warnings:
        say(f"warning: {problem}")
    start = find_pretrained(settings, target)
    require_encoder(
        cohort, start.encoder_id, f"The {settings.preset} preset" if not start.encoder_id else "this release"
    )
    if start.encoder_id:
        cohort = with_shapes(cohort, findings.photos)
    known = training_subjects.known_people(cohort, findings.photos, start.trained_on)

    used, notes = in_views(cohort, settings.views), []
    given, asked = used.table, USUAL_INPUTS if settings.inputs == "auto" else settings.inputs
    used = used.with_table(with_exams(given, [*cohort.targets, *asked]))
    inputs_of = choose_inputs(used, settings.inputs)
    inputs = all_inputs(inputs_of, settings.inputs)
    _require_own_names(cohort, inputs)
    if known:
        notes.append(
            f"The starting model had learned from {len(known):,} of these people, so they only train."
        )
    if start.ready and training_subjects.known_to_ready(cohort, findings.photos).any():
        start = replace(start, ready=None)
        notes.append("The ready model was fitted on some of these photos, so this fit did not start from it.")
        notes += [
            f"Nor did its regressions read the {OF_READY} shape numbers that come from that model."
        ] * bool(start.encoder_id)
    finder = settings.finder
    if finder == "auto":
        finder = not given["synthetic"].all()
    if not finder and (lacking := used.table[BOX].isna().any(axis=1)).any():
        used = fill_boxes(used, with_finder)
        notes.append(f"{lacking.sum():,} photos had no box. Their IoU is against boxes made automatically.")

    folds, by_site = _folds(settings, used.table[~used.table["subject_id"].isin(known)])
    rows = used.table.assign(**findings.photos.loc[used.table.index])
    if by_site or folds > 1:
        fold = (
            fold_sites(used, settings.seed, train_only=known)
            if by_site
            else fold_people(used, folds, settings.seed, train_only=known)
        )
        rows, folds = rows.assign(split="train", fold=fold), int(fold.max()) + 1
        tested = rows[rows["fold"] != ALWAYS_TRAINS]
    else:
        rows = rows.assign(split=split_people(used, settings.seed, train_only=known)).drop(
            columns="fold", errors="ignore"
        )
        tested = rows[rows["split"] == "test"]
    training = rows[rows["split"] == "train"]
    _require_values(cohort, training, inputs_of)
    if not finder:
        _require_boxes(cohort, training)

    scale = training[target].mean() / TYPICAL_OUTPUT if settings.network.fat_start == "mean" else 1
    epochs = max(settings.epochs, math.ceil(settings.min_steps / steps_per_epoch(len(training), settings)))
    network = {"output_scale": float(f"{scale or 1:.2g}"), **start.network}
    if not epochs:  # The output layer will be a regression.
        network["log_output"] = fits_in_logs(target, training)
    config = RunConfig(
        settings=settings.changed(
            {
                "folds": folds if folds > 1 else 0,
                "folds_by_site": by_site,
                "epochs": epochs,
                "finder": finder,
                "inputs": inputs,
                "network": network,
            }
        ),
        target=cohort.target,
        network_target=target,
        other_targets=list(cohort.other_targets),
        synthetic=bool(training["synthetic"].all() or tested["synthetic"].all()),
        **facts_of(cohort),
        encoder_id=start.encoder_id,
        start=start.words + (REFITTED if epochs and start.refits_output(settings.network) else ""),
        start_sha256=start.sha256,
        start_terms=start.terms + f" {READY_TERMS}" * bool(start.ready and not start.encoder_id),
        from_ready=bool(start.ready),
        notes=notes,
        reference_method=reference_method,
        versions=software_versions(),
    )
    # Validation people choose the epoch, so the model has learned from them too.
    trained_on = cohort.table["subject_id"].isin(rows.loc[rows["split"] != "test", "subject_id"])
    everyone = pd.concat([start.trained_on, training_subjects.identify(cohort, findings.photos)[trained_on]])
    return Plan(config, start, inputs_of, rows, given, everyone.drop_duplicates())


def _folds(settings: Settings, free: pd.DataFrame) -> tuple[int, bool]:
    """Their number, and whether they are sites. Only real people are tested on, if there are any."""
    if settings.folds is not None or settings.folds_by_site:
        return settings.folds or 0, settings.folds_by_site
    if "split" in free and free["split"].notna().any():
        return 0, False
    tested = free if free["synthetic"].all() else free[~free["synthetic"]]
    by_site = (
        "site" in tested and tested["site"].nunique() >= SITES_TO_LEAVE_OUT and tested["site"].notna().all()
    )
    return DEFAULT_FOLDS if tested["subject_id"].nunique() < LARGE_COHORT else 0, bool(by_site)


def _require_own_names(cohort: Cohort, inputs: tuple[str, ...]) -> None:
    for names in (
        field_names(cohort.targets),
        [*{*cohort.targets, *inputs}, *result_columns(cohort.targets, inputs)],
    ):
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"A prediction has a field named {twice[0]} already; rename that column.")


def _require_values(cohort: Cohort, training: pd.DataFrame, inputs_of: dict[str, tuple[str, ...]]) -> None:
    everyone = training["subject_id"].nunique()
    for target, inputs in inputs_of.items():
        people = training.dropna(subset=[target, *inputs])["subject_id"].nunique()
        if people < min(FEWEST_WITH_VALUES, everyone):
            raise InputError(
                f"{cohort.path}: only {people} training people have {listing([target, *inputs])}, and a fit "
                f"needs {FEWEST_WITH_VALUES}. Fill them in, or name fewer with --target and --inputs."
            )


def _require_boxes(cohort: Cohort, training: pd.DataFrame) -> None:
    boxes = training[BOX].notna().all(axis=1).sum()
    if boxes < min(MIN_BOXES, len(training)):
        raise InputError(
            f"{cohort.path}: only {boxes} training photos have a person's box, too few to learn to find "
            "people. Add boxes to the table, or see with `shapednet label` why they were not found."
        )
