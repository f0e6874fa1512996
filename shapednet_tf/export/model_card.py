"""The model card that travels with every export. It holds summaries only."""

import math
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import StrictUndefined, Template

from shapednet_tf.run.folder import RunConfig


def model_card(
    config: RunConfig, predictions: pd.DataFrame, metrics: Mapping[str, Any], half_width: float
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
        half_width=half_width if math.isfinite(half_width) else None,
    )
