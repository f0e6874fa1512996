"""The numbers of `metrics.json`."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from shapednet_tf.report import change, combined_views, comparison, obesity
from shapednet_tf.report.analysis import Analysis, accuracy_of
from shapednet_tf.report.composition import photo_gain
from shapednet_tf.report.page import Finding
from shapednet_tf.schema.columns import SPLITS
from shapednet_tf.schema.inputs import ESTIMATORS, INPUTS_ALONE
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
    rows, facts, repeats = analysis.rows, analysis.facts, analysis.repeatability
    result: dict[str, Any] = {"target": analysis.terms.target, "synthetic": analysis.terms.synthetic}
    result["method"] = "photo_model" if facts else "other"
    result |= {split: split_metrics(rows[rows["split"] == split]) for split in SPLITS}
    result["agreement"] = agreement_metrics(analysis)
    result["repeatability"] = repeats and {
        "people": repeats.people,
        **repeats.within_sd.columns("within_sd"),
        **repeats.icc.columns("icc"),
        **repeats.least_significant_change.columns("least_significant_change"),
    }
    result["change"], result["obesity"] = change.metrics(analysis), obesity.metrics(analysis)
    result["comparisons"] = comparison.metrics(analysis)
    if facts:
        result["views_combined"] = combined_views.metrics(analysis)
        result["inputs"] = list(facts.inputs)
        result["targets"] = {target: _target_metrics(ways) for target, ways in analysis.estimators.items()}
        result["folds"] = facts.folds
        result["left_out_people"] = facts.left_out_people
        result["interval"] = {
            "level": facts.interval_level,
            "half_width": facts.half_width,
            "calibration_people": facts.calibration_people,
        }
    result["verdict"] = [asdict(finding) for finding in findings]
    return _strict(result)


def _target_metrics(ways: dict[str, Analysis]) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys([*ESTIMATORS, "photo_adds"])
    found |= {name: split_metrics(way.rows[way.rows["split"] == "test"]) for name, way in ways.items()}
    return found | ({"photo_adds": photo_gain(ways).columns()} if INPUTS_ALONE in ways else {})


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_strict, value))
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
