"""Everything that is decided before training starts. Bad input stops here, with nothing written."""

import math
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd

from shapednet_tf import __version__
from shapednet_tf.cohort import learned
from shapednet_tf.cohort.boxes import fill_boxes
from shapednet_tf.cohort.check import check_cohort
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.columns import BOX
from shapednet_tf.cohort.split import ALWAYS_TRAINS, fold_people, split_people
from shapednet_tf.cohort.views import in_views
from shapednet_tf.config import COMPACT_FROM_RANDOM, Settings, preset_settings
from shapednet_tf.errors import InputError
from shapednet_tf.inference.records import FIELDS
from shapednet_tf.inference.yolo import person_detector
from shapednet_tf.progress import say
from shapednet_tf.run_files import RunConfig
from shapednet_tf.training.batches import steps_per_epoch
from shapednet_tf.training.devices import Devices, has_gpu
from shapednet_tf.training.start import Start, find_start, preset_of

LARGE_COHORT = 500  # people: enough for the paper's network, and for one split
DEFAULT_FOLDS = 5
MIN_BOXES = 8
REFITTED = ", with the output first refitted by linear regression"
TYPICAL_OUTPUT = 30  # the learning rates suit values like body fat's, so other targets are scaled to it


@dataclass(frozen=True)
class Plan:
    config: RunConfig
    start: Start
    rows: (
        pd.DataFrame
    )  # the photos in use, with `split`, the facts from `check`, and `fold` if cross-validated
    given: pd.DataFrame  # the same rows as the table has them, before boxes and splits were made
    learned: pd.DataFrame


def choose_settings(cohort: Cohort, changes: Mapping[str, Any]) -> Settings:
    people = _people(cohort.table)
    preset: str | None
    if "preset" in changes:
        preset, why = preset_settings(changes["preset"]).preset, "as asked"
    elif preset := preset_of(Settings().changed(changes).weights):
        why = "the starting weights were made for it"
    elif has_gpu() and people >= LARGE_COHORT:
        preset, why = "paper", f"there is a GPU, and {people:,} people"
    else:
        lack = f"are fewer than {LARGE_COHORT} people" if has_gpu() else "is no GPU"
        preset, why = "resnet", f"a small pretrained trunk, since there {lack}"
    from_random = preset == "compact" and str(changes.get("weights", "")).lower() == "none"
    settings = preset_settings(preset).changed(COMPACT_FROM_RANDOM if from_random else {}).changed(changes)
    say(f"Preset {preset}: {why}.")
    return (
        settings.changed({"min_steps": 0}) if "epochs" in changes and "min_steps" not in changes else settings
    )


def make_plan(cohort: Cohort, settings: Settings, devices: Devices) -> Plan:
    if cohort.target in FIELDS:
        raise InputError(
            f"A prediction has a field named {cohort.target} already; rename the target's column."
        )
    if settings.batch_size % (pieces := devices.count * settings.accumulate):
        raise InputError(
            f"A batch of {settings.batch_size} cannot be shared between {devices.count} device(s) in "
            f"{settings.accumulate} piece(s) each. Make --batch-size a multiple of {pieces}."
        )
    findings = check_cohort(cohort)
    findings.raise_errors()
    for problem in findings.warnings:
        say(f"warning: {problem}")
    start = find_start(settings, cohort.target)
    known = learned.known_people(cohort, findings.photos, start.learned)

    used, notes = in_views(cohort, settings.views), []
    given = used.table
    if known:
        notes.append(
            f"The starting model had learned from {len(known):,} of these people, so they only train."
        )
    if (lacking := used.table[BOX].isna().any(axis=1)).any():
        used = fill_boxes(used, person_detector(start.file) if start.file and start.finds_people else None)
        notes.append(f"{lacking.sum():,} photos had no box. Their IoU is against boxes made automatically.")

    folds = settings.folds
    if folds is None:
        free = used.table[~used.table["subject_id"].isin(known)]
        fixed = "split" in free and free["split"].notna().any()
        folds = DEFAULT_FOLDS if _people(free) < LARGE_COHORT and not fixed else 0
    rows = used.table.assign(**findings.photos.loc[used.table.index])
    if folds > 1:
        rows = rows.assign(split="train", fold=fold_people(used, folds, settings.seed, train_only=known))
        tested = rows[rows["fold"] != ALWAYS_TRAINS]
    else:
        rows = rows.assign(split=split_people(used, settings.seed, train_only=known)).drop(
            columns="fold", errors="ignore"
        )
        tested = rows[rows["split"] == "test"]
    training = rows[rows["split"] == "train"]
    _require_boxes(cohort, training)

    scale = training[cohort.target].mean() / TYPICAL_OUTPUT if settings.network.fat_start == "mean" else 1
    epochs = max(settings.epochs, math.ceil(settings.min_steps / steps_per_epoch(len(training), settings)))
    network = {"output_scale": float(f"{scale:.2g}"), **start.network}
    config = RunConfig(
        settings=settings.changed({"folds": folds if folds > 1 else 0, "epochs": epochs, "network": network}),
        target=cohort.target,
        synthetic=bool(training["synthetic"].all() or tested["synthetic"].all()),
        cohort=str(cohort.path.resolve()),
        start=start.words + (REFITTED if start.refits_output(settings.network) else ""),
        start_sha256=start.sha256,
        notes=notes,
        versions={"shapednet_tf": __version__, "python": platform.python_version()}
        | {name: version(name) for name in ("tensorflow", "keras", "numpy")},
    )
    # Validation people choose the epoch, so the model has learned from them too.
    taught = cohort.table["subject_id"].isin(rows.loc[rows["split"] != "test", "subject_id"])
    everyone = pd.concat([start.learned, learned.identify(cohort, findings.photos)[taught]])
    return Plan(config, start, rows, given, everyone.drop_duplicates())


def _people(table: pd.DataFrame) -> int:
    """Those who can be tested on: the real people, if there are any."""
    real = table[~table["synthetic"]]
    return (table if real.empty else real)["subject_id"].nunique()


def _require_boxes(cohort: Cohort, training: pd.DataFrame) -> None:
    boxes = training[BOX].notna().all(axis=1).sum()
    if boxes < min(MIN_BOXES, len(training)):
        raise InputError(
            f"{cohort.path}: only {boxes} training photos have a person's box, too few to learn to find "
            "people. Add boxes to the table, or make them with `shapednet label --weights yolov3.weights`."
        )
