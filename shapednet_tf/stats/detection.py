"""Average precision, where each photo has one true box and one predicted box."""

import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score

COCO_THRESHOLDS = np.arange(50, 100, 5) / 100


def average_precision(iou: ArrayLike, confidence: ArrayLike, threshold: float = 0.5) -> float:
    """The uninterpolated area under the precision-recall curve. A photo with no true box is skipped."""
    overlap = np.asarray(iou, dtype=float)
    labelled = ~np.isnan(overlap)
    if not labelled.any():
        return math.nan
    hit = overlap[labelled] >= threshold
    if not hit.any():
        return 0.0
    score = np.nan_to_num(np.asarray(confidence, dtype=float)[labelled])
    # scikit-learn measures recall against the hits alone, but a missed person counts too.
    return float(average_precision_score(hit, score) * hit.mean())


def mean_average_precision(iou: ArrayLike, confidence: ArrayLike) -> float:
    """Average precision, averaged over IoU thresholds from 0.50 to 0.95."""
    return float(np.mean([average_precision(iou, confidence, threshold) for threshold in COCO_THRESHOLDS]))
