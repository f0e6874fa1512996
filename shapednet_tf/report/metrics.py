"""The numbers of `metrics.json`."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from shapednet_tf.report import change, combined_views, comparison, obesity, refusals, sites
from shapednet_tf.report.analysis import SERVED, Analysis, accuracy_of
from shapednet_tf.report.page import Finding
from shapednet_tf.schema.columns import SPLITS
from shapednet_tf.schema.inputs import ESTIMATORS, INPUTS_ALONE, PHOTO, PHOTO_AND_INPUTS
from shapednet_tf.stats import agreement
from shapednet_tf.stats.detection import average_precision, mean_average_precision


def split_metrics(rows: pd.DataFrame) -> dict[str, float]:
    return accuracy_of(rows) | {
        "mean_iou": rows["iou"].mean(),
        "ap50": average_precision(rows["iou"], rows["confidence"]),
        "ap50_95": mean_average_precision(rows["iou"], rows["confidence"]),
        "coverage": rows["covered"].mean(),
        "refused": (rows["status"] != "ok").mean(),
    }


def agreement_metrics(analysis: Analysis) -> dict[str, float]:
    limits, trend, equivalence = analysis.bland_altman, analysis.trend, analysis.equivalence
    return {
        **limits.bias.columns("bias"),
        **limits.lower.columns("lower_limit"),
        **limits.upper.columns("upper_limit"),
        **trend.slope.columns("proportional_bias"),
        "proportional_bias_p": trend.p,
        **agreement.concordance(*analysis.pairs).columns("ccc"),
        **agreement.correlation(*analysis.pairs).columns("r"),
        "see": agreement.standard_error_of_estimate(*analysis.pairs[:2]),
        "equivalence_margin": equivalence.margin,
        "equivalence_p": equivalence.p,
    }


def metrics(analysis: Analysis, findings: list[Finding]) -> dict[str, Any]:
    """Plain Python values only, with None for whatever the data cannot give."""
    rows, facts, repeats = analysis.photos.rows, analysis.facts, analysis.photos.repeatability
    result: dict[str, Any] = {"target": analysis.terms.target, "synthetic": analysis.terms.synthetic}
    result["method"] = "photo_model" if facts else "other"
    result |= {split: split_metrics(rows[rows["split"] == split]) for split in SPLITS}
    result["agreement"] = agreement_metrics(analysis.photos)
    result["repeatability"] = repeats and {
        "people": repeats.people,
        **repeats.within_sd.columns("within_sd"),
        **repeats.icc.columns("icc"),
        **repeats.least_significant_change.columns("least_significant_change"),
    }
    result["change"], result["obesity"] = change.metrics(analysis), obesity.metrics(analysis)
    result["comparisons"] = comparison.metrics(analysis)
    result["sites"] = {
        site: _served_metrics(rows) | {"offset": sites.offsets(analysis).get(site)}
        for site, rows in sites.by_site(analysis).items()
    }
    if facts:
        whole = analysis.before_review
        result["served_before_review"] = whole and _served_metrics(_tested(whole))
        served = {name: ways[SERVED] for name, ways in analysis.estimators.items()}
        result["model_id"] = facts.model_id
        result["served"] = {name: _served_metrics(_tested(way)) for name, way in served.items()}
        result["served_agreement"] = {name: agreement_metrics(way) for name, way in served.items()}
        result["like_guessing"] = [name for name, way in served.items() if way.like_guessing]
        result["refusals"] = refusals.metrics(analysis)
        result["views_combined"] = combined_views.metrics(analysis)
        result["inputs"] = list(facts.inputs)
        result["targets"] = {name: _photo_metrics(analysis.photos, name) for name in facts.targets}
        result["targets"] |= {name: {PHOTO: None} | _with_measures(analysis, name) for name in facts.derived}
        result["folds"] = facts.folds
        result["left_out_people"] = facts.left_out_people
        result["interval"] = {
            "level": facts.interval_level,
            "half_width": facts.half_width,
            "calibration_people": facts.calibration_people,
        }
    result["verdict"] = [asdict(finding) for finding in findings]
    return _strict(result)


def _tested(way: Analysis) -> pd.DataFrame:
    return way.rows[way.rows["split"] == "test"]


def _served_metrics(rows: pd.DataFrame) -> dict[str, float]:
    return split_metrics(rows) | {"refused": rows["estimate"].isna().mean()}


def _photo_metrics(photos: Analysis, target: str) -> dict[str, Any]:
    """Each estimator on one photo, refused or not."""
    assert photos.facts
    alone = photos if target == photos.terms.target else photos.of(target, PHOTO)
    found = dict.fromkeys([*ESTIMATORS, "photo_adds"]) | {PHOTO: split_metrics(_tested(alone))}
    return found | (_with_measures(photos, target) if photos.facts.inputs_of[target] else {})


def _with_measures(analysis: Analysis, target: str) -> dict[str, Any]:
    both, alone = (analysis.of(target, way) for way in (PHOTO_AND_INPUTS, INPUTS_ALONE))
    rows = _tested(both)
    return {
        PHOTO_AND_INPUTS: split_metrics(rows.assign(status=rows.get("status_with_inputs", rows["status"]))),
        INPUTS_ALONE: split_metrics(_tested(alone).assign(status="ok")),
        "photo_adds": both.minus(alone).columns(),
    }


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_strict, value))
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
