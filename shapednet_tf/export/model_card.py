"""The model card that travels with every export. It holds summaries only."""

from importlib.resources import files

import pandas as pd
from jinja2 import StrictUndefined, Template

from shapednet_tf.cohort.exclusions import after_review
from shapednet_tf.estimator.blend import evidence_row
from shapednet_tf.inference.model import Model
from shapednet_tf.report.subgroups import FEWEST_SHOWN
from shapednet_tf.report.terms import Terms
from shapednet_tf.run.folder import RunFolder
from shapednet_tf.schema.checks import OK
from shapednet_tf.schema.inputs import INPUTS_ALONE, PHOTO, SERVED, result_column
from shapednet_tf.stats.accuracy import beats_guessing
from shapednet_tf.tables.results import result_name

WAYS = {SERVED: "As served", INPUTS_ALONE: "The measures alone", PHOTO: "The photos alone"}


def model_card(run: RunFolder, model: Model) -> str:
    template = (files("shapednet_tf.export") / "model_card.md.jinja").read_text(encoding="utf-8")
    estimator = model.fitted.estimator
    every_view = evidence_row(range(len(estimator.facings)), True)
    return Template(template, trim_blocks=True, undefined=StrictUndefined).render(
        config=run.config,
        settings=run.config.settings,
        model_id=model.model_id,
        regressions=estimator.regressions,
        half_widths={name: blend.half_width[every_view] for name, blend in estimator.blends.items()},
        **(_of_cohort(run) if run.config.cohort else {}),
    )


def _of_cohort(run: RunFolder) -> dict[str, object]:
    used = run.predictions.query("split == 'train' and used")
    people, tested = used.groupby("subject_id").first(), run.exams.query("split == 'test'")
    measures = {run.config.target: people["reference"]} | dict(people.filter(["age", "bmi"]).items())
    answered = tested[tested["status"] == OK]
    return {
        "who": "twins (rendered bodies)" if people["synthetic"].all() else "people",
        "people": len(people),
        "twins": 0 if people["synthetic"].all() else people["synthetic"].sum(),
        "sexes": people["sex"].value_counts().to_dict() if "sex" in people else {},
        "spreads": {name: (v.mean(), v.std()) for name, v in measures.items() if v.count() > 1},
        "reviewed": after_review(tested).any(),
        "tested": len(tested),
        "answered": len(answered),
        "results": [
            row for name in run.config.targets for way in WAYS if (row := _scores(answered, name, way))
        ],
    }


def _scores(exams: pd.DataFrame, target: str, way: str) -> dict[str, object] | None:
    name = result_column(target, way)
    rows = exams.dropna(subset=[result_name(target), name])
    if (people := rows["subject_id"].nunique()) < FEWEST_SHOWN:
        return None
    reference, low, high = (rows[column] for column in (result_name(target), f"{name}_low", f"{name}_high"))
    covered = reference.between(low, high).mean()
    return {
        "target": target,
        "unit": Terms(target).unit,
        "way": WAYS[way],
        "people": people,
        "mae": (rows[name] - reference).abs().mean(),
        "interval": f"± {(high - rows[name]).median():.1f}, covering {covered:.0%}"
        if high.notna().all()
        else "None: too few people",
        "beats_guessing": beats_guessing(reference, rows[name], rows.get("sex")),
    }
