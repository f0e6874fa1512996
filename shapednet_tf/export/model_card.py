"""The model card that travels with every export. It holds summaries only."""

import math
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import StrictUndefined, Template

from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.report.analysis import METHODS
from shapednet_tf.report.subgroups import FEWEST_SHOWN
from shapednet_tf.report.terms import Terms
from shapednet_tf.run.folder import RunConfig
from shapednet_tf.schema.inputs import ESTIMATORS


def model_card(
    config: RunConfig, predictions: pd.DataFrame, metrics: Mapping[str, Any], fitted: Calibrated
) -> str:
    people = predictions[predictions["split"] == "train"].groupby("subject_id").first()
    measures = {config.target: people["reference"]} | dict(people.filter(["age", "bmi"]).items())
    template = (files("shapednet_tf.export") / "model_card.md.jinja").read_text(encoding="utf-8")
    return Template(template, trim_blocks=True, undefined=StrictUndefined).render(
        config=config,
        settings=config.settings,
        who="twins (rendered bodies)" if people["synthetic"].all() else "people",
        people=len(people),
        twins=0 if people["synthetic"].all() else people["synthetic"].sum(),
        sexes=people["sex"].value_counts().to_dict() if "sex" in people else {},
        spreads={name: (v.mean(), v.std()) for name, v in measures.items() if v.count() > 1},
        test=metrics["test"],
        half_width=fitted.calibration.half_width if math.isfinite(fitted.calibration.half_width) else None,
        estimators=fitted.estimators,
        varied_width=fitted.intervals.width_kernel.any(),
        results=[
            (target, Terms(target).unit, METHODS[name], scores)
            for target, ways in metrics.get("targets", {}).items()
            for name in ESTIMATORS
            if (scores := ways[name]) and scores["people"] >= FEWEST_SHOWN
        ],
    )
