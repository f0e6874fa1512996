import doctest

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LinearRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from statsmodels.formula.api import ols

from shapednet_tf.stats import change, repeatability, screening


@pytest.mark.parametrize("module", [change, repeatability, screening])
def test_the_examples_hold(module):
    assert doctest.testmod(module).failed == 0


def test_the_icc_of_shrout_and_fleiss_is_pingouins():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    icc = repeatability.intraclass_correlation(np.ravel(ratings), np.arange(6).repeat(4))
    assert icc.value == approx(0.165742, abs=1e-6)
    assert (icc.low, icc.high) == approx((-0.13, 0.72), abs=0.005)


def test_the_auc_of_tied_ratings_is_scikit_learns_with_delongs_variance():
    """The variance is that of the package confidenceinterval 1.0.5."""
    counts = [33, 6, 6, 11, 2, 3, 2, 2, 11, 33]
    has, scores = np.repeat([0] * 5 + [1] * 5, counts), np.repeat([1, 2, 3, 4, 5] * 2, counts)
    assert screening.delong(has, scores) == approx((roc_auc_score(has, scores), 0.00094399), rel=1e-5)
    shares = [share.value for share in screening.sensitivity_and_specificity(has, scores > 3)]
    assert shares == approx([recall_score(has, scores > 3, pos_label=label) for label in (1, 0)])


def test_change_is_statsmodels_line_and_weight_is_scored_on_people_left_out():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"true": (true := random.normal(-2, 2, 30)), "seen": true / 2 + random.normal(size=30)}
    )
    found, line = change.change_agreement(rows["true"], rows["seen"], 2), ols("seen ~ true", rows).fit()
    assert [found.slope.value, found.slope.low, found.slope.high] == approx(
        [line.params["true"], *line.conf_int().loc["true"]]
    )
    assert found.r.value**2 == approx(line.rsquared)
    expected = cross_val_predict(LinearRegression(), rows[["seen"]], rows["true"], cv=LeaveOneOut())
    assert change.predicted_from(rows["seen"], rows["true"]).to_numpy() == approx(expected)
    counted = change.change_agreement([-3, -3, 3, 0, 1], [-1, -4, -1, 0, 3], 2)
    assert (counted.changed, counted.same_direction.value, counted.same_class.value) == approx(
        (3, 2 / 3, 0.4)
    )
