"""What a run adds to its report: the facts of its training, and example cards."""

import math

import numpy as np
import pandas as pd
from PIL import Image

from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.inference.statuses import STATUSES, reasons
from shapednet_tf.report.drawing import draw
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.run.folder import RunConfig, RunFolder
from shapednet_tf.schema.columns import FOUND_BOX

EXAMPLES = 6


def run_facts(run: RunFolder, fitted: Calibrated, parameters: int) -> RunFacts:
    config, history = run.config, run.history
    # Whether training was gentle is settled as it starts, so the history has it.
    settings = config.settings.changed({"gentle": "gentle" in history and bool(history["gentle"].any())})
    calibration, estimators = fitted.calibration, fitted.estimators
    return RunFacts(
        other_targets=config.other_targets,
        from_population=estimators.from_population,
        derived=estimators.derived,
        checks_bmi=bool(fitted.intervals.bmi_line.size),
        varied_width=bool(fitted.intervals.width_kernel.any()),
        target=config.target,
        synthetic=config.synthetic,
        settings=settings,
        name=run.path.resolve().name,
        in_table=config.in_table,
        recalibration=config.recalibration,
        saliency=run.saliency,
        views_gain=float(fitted.intervals.views_gain[0]),
        fitted_on=config.fitted_on,
        reference_method=config.reference_method,
        start=config.start,
        parameters=parameters,
        folds=settings.folds or 0,
        best_epoch=int(history["epoch"][history["val_loss"].idxmin()]) if "val_loss" in history else None,
        half_width=calibration.half_width if math.isfinite(calibration.half_width) else None,
        calibration_people=calibration.people,
        versions=config.versions,
        notes=config.notes,
    )


def example_cards(config: RunConfig, tested: pd.DataFrame) -> list[Image.Image]:
    """Photos spread evenly from the lowest reference to the highest, whatever their errors."""
    places = np.unique(np.linspace(0, len(tested) - 1, EXAMPLES).astype(int))
    return [_card(config, row) for _, row in tested.sort_values("reference").iloc[places].iterrows()]


def _card(config: RunConfig, row: pd.Series) -> Image.Image:
    # The row also has the lab's own columns, and one named `label` must not be printed on the card.
    record = dict(row[["status", "low", "high", "confidence"]]) | {
        config.target: row["estimate"],
        "box": row[FOUND_BOX].tolist(),
        "reason": reasons(False, config.settings.views)[STATUSES.index(row["status"])],
        "synthetic": config.synthetic or row["synthetic"],
    }
    return draw(row["path"], record, config.target, config.settings.interval_level, row["reference"])
