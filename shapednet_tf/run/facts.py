"""What a run adds to its report: the facts of its training, and example cards."""

import math

import numpy as np
import pandas as pd
from PIL import Image

from shapednet_tf.estimator.blend import evidence_row
from shapednet_tf.inference.model import Model
from shapednet_tf.report.drawing import draw
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.run.folder import RunConfig, RunFolder
from shapednet_tf.run.methods import model_methods
from shapednet_tf.schema.checks import STATUS_OF_CHECK, reasons
from shapednet_tf.schema.columns import FOUND_BOX
from shapednet_tf.schema.inputs import PHOTO, PHOTO_AND_INPUTS
from shapednet_tf.schema.views import facing_of

EXAMPLES = 6


def run_facts(run: RunFolder, model: Model) -> RunFacts:
    config, history, estimator = run.config, run.history, model.fitted.estimator
    # Whether training was gentle is settled as it starts, so the history has it.
    settings = config.settings.changed({"gentle": "gentle" in history and bool(history["gentle"].any())})
    best_epoch = int(history["epoch"][history["val_loss"].idxmin()]) if "val_loss" in history else None
    first_view = [view for view, name in enumerate(estimator.facings) if name == facing_of(settings.views[0])]
    half_width = float(estimator.blends[config.target].half_width[evidence_row(first_view or [0], False)])
    every_view = range(len(estimator.facings))
    return RunFacts(
        inputs_of={name: its.inputs for name, its in estimator.regressions.items()},
        synthetic=config.synthetic,
        settings=settings,
        name=run.path.resolve().name,
        model_id=model.model_id,
        fitted_on=config.fitted_on,
        reference_method=config.reference_method,
        model_methods=model_methods(config, settings, model, best_epoch),
        folds=settings.folds or 0,
        best_epoch=best_epoch,
        half_width=half_width if math.isfinite(half_width) else None,
        calibration_people=model.fitted.limits.people,
        versions=config.versions,
        notes=config.notes,
        in_table=config.in_table,
        excluded=config.excluded,
        site_offsets=config.site_offsets,
        recalibration=config.recalibration,
        saliency=run.saliency,
        network_target=config.network_target,
        derived=estimator.derived,
        like_guessing={
            name: [
                way
                for way, with_measures in ((PHOTO, False), (PHOTO_AND_INPUTS, True))
                if blend.like_guessing[evidence_row(every_view, with_measures)]
            ]
            for name, blend in estimator.blends.items()
        },
    )


def example_cards(config: RunConfig, target: str, tested: pd.DataFrame) -> list[Image.Image]:
    """Photos spread evenly from the lowest reference to the highest, whatever their errors."""
    places = np.unique(np.linspace(0, len(tested) - 1, EXAMPLES).astype(int))
    return [_card(config, target, row) for _, row in tested.sort_values("reference").iloc[places].iterrows()]


def _card(config: RunConfig, target: str, row: pd.Series) -> Image.Image:
    # The row also has the lab's own columns, and one named `label` must not be printed on the card.
    told = (
        STATUS_OF_CHECK.count(row["status"]) == 1
    )  # Where several checks give a status, its cause is not kept.
    record = dict(row[["status", "low", "high", "confidence"]]) | {
        target: row["estimate"],
        "box": row[FOUND_BOX].tolist(),
        "reason": reasons(False, config.settings.views)[STATUS_OF_CHECK.index(row["status"])] if told else "",
        "synthetic": config.synthetic or row["synthetic"],
    }
    return draw([row["path"]], record, target, config.settings.interval_level, row["reference"])
