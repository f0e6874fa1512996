import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from shapednet_tf.stats import agreement
from shapednet_tf.stats.accuracy import accuracy
from shapednet_tf.stats.comparisons import paired, tukey
from shapednet_tf.stats.conformal import half_width
from shapednet_tf.stats.detection import average_precision, mean_average_precision
from shapednet_tf.stats.equations import tape_estimates
from shapednet_tf.stats.means import mean, share
from shapednet_tf.stats.repeatability import repeatability

tenths = st.integers(-600, 600).map(lambda number: number / 10)
samples = st.lists(tenths, min_size=3, max_size=40).filter(lambda values: len(set(values)) > 1).map(np.array)
pairs = st.lists(st.tuples(tenths, tenths), max_size=12).map(lambda rows: np.reshape(rows, (-1, 2)).T)


@given(samples)
def test_with_one_photo_each_the_interval_is_students(values):
    interval = mean(values).interval()
    assert (interval.low, interval.high) == approx(
        stats.ttest_1samp(values, 0).confidence_interval(), abs=1e-9
    )


@given(samples, st.integers(2, 5))
def test_copies_of_a_photo_add_no_certainty(values, copies):
    people = np.arange(len(values))
    repeated, owners = np.repeat(values, copies), np.repeat(people, copies)
    assert mean(repeated, owners).interval().high == approx(mean(values).interval().high, abs=1e-9)
    assert half_width(repeated, owners) == half_width(values, people)
    assert share(repeated > 0, owners).low == approx(share(values > 0).low, abs=1e-9)
    once, many = (
        agreement.bland_altman(0 * values, values),
        agreement.bland_altman(0 * repeated, repeated, owners),
    )
    assert many.upper.high == approx(once.upper.high, abs=1e-9)


@given(samples, st.sampled_from([0.5, 0.8, 0.9, 0.95]))
def test_conformal_intervals_cover_each_person_left_out(values, level):
    people = np.arange(len(values))
    covered = [
        abs(values[i]) <= half_width(np.delete(values, i), np.delete(people, i), level) for i in people
    ]
    assert np.mean(covered) >= level - 1e-9


def test_conformal_width_ignores_missing_errors_and_counts_people():
    assert half_width([*range(1, 10), np.nan], list("abcdefghij")) == 9
    assert half_width(np.ones(80), np.repeat(list("abcdefgh"), 10)) == math.inf
    assert half_width([], []) == math.inf
    with pytest.raises(ValueError, match="fraction"):
        half_width([1], [1], 90)


@pytest.mark.filterwarnings("error")
@given(pairs)
def test_any_small_table_gives_numbers_or_nan(columns):
    reference, estimate = columns
    errors = accuracy(reference, estimate)
    assert errors["n"] == len(reference)
    assert not errors["mae"] > errors["rmse"] + 1e-9
    assert not abs(errors["msd"]) > errors["mae"] + 1e-9
    ccc, r = agreement.concordance(reference, estimate), agreement.correlation(reference, estimate)
    assert not abs(ccc.value) > abs(r.value) + 1e-9
    assert not (ccc.low > ccc.value + 1e-9 or ccc.high < ccc.value - 1e-9)
    assert not agreement.bland_altman(reference, estimate).sd < 0
    assert not agreement.proportional_bias(reference, estimate).p > 1
    assert not agreement.equivalence(reference, estimate, margin=2).p > 1
    assert not agreement.standard_error_of_estimate(reference, estimate) < 0


@pytest.mark.parametrize("photos", [[1, 2, 3, 4, 5, 6], [1] * 9 + [10]])
def test_intervals_of_the_mean_error_cover_with_repeated_photos(photos):
    random = np.random.default_rng(0)
    covered = []
    for _ in range(1000):
        person = np.repeat(np.arange(30), random.choice(photos, 30))
        errors = random.normal(0, 2.5, 30)[person] + random.normal(0, 1, len(person))
        interval = mean(errors, person).interval()
        covered.append(interval.low <= 0 <= interval.high)
    assert 0.93 <= np.mean(covered) <= 0.97


def test_limits_of_agreement_are_for_one_photo_not_for_a_persons_mean():
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(2000), random.integers(1, 6, 2000))
    errors = random.normal(0, 3, 2000)[person] + random.normal(0, 4, len(person))
    assert agreement.bland_altman(0 * errors, errors, person).sd == approx(5, rel=0.03)


def test_proportional_bias_and_see_find_a_known_line():
    reference = np.linspace(10, 50, 400)
    assert agreement.proportional_bias(reference, 0.6 * reference + 9).slope.value == approx(-0.4 / 0.8)
    scattered = reference + np.resize([2, -2, -2, 2], 400)
    assert agreement.standard_error_of_estimate(scattered, 3 * reference) == approx(2 * math.sqrt(400 / 398))


@given(samples)
def test_paired_is_the_paired_t_test(differences):
    b = np.arange(len(differences))
    assert paired(b + differences, b).p == approx(stats.ttest_rel(b + differences, b).pvalue)


def test_comparisons_of_too_little():
    assert paired([1, 2, 3], [1, 2, 3]).p == 1
    assert math.isnan(paired([1], [2]).p)
    assert tukey({"a": [1, 2, np.nan], "b": [3]}).empty


def test_a_follow_up_visit_is_no_repeat():
    assert repeatability([20, 30], ["a", "a"], [1, 2]) is None
    assert repeatability([20, 22, 30, 32], ["a"] * 4, [1, 1, 2, 2]).within_sd.value == approx(math.sqrt(2))


def test_average_precision_by_hand():
    iou, confidence = [0.9, 0.2, 0.6, 0.0, np.nan], [0.9, 0.8, 0.7, 0.1, 1.0]
    assert average_precision(iou, confidence) == approx((1 + 2 / 3) / 4)
    assert average_precision(iou, confidence, 0.95) == 0
    assert mean_average_precision([0.7], [0.5]) == 0.5
    assert math.isnan(average_precision([np.nan], [1]))


def test_an_equation_is_skipped_where_it_does_not_apply():
    rows = pd.DataFrame({"sex": ["male", "female", None], "age": [15, 30, 30], "height_cm": 170, "bmi": 24})
    estimates = tape_estimates(rows.assign(waist_cm=80, neck_cm=36)).notna()
    assert estimates.to_dict("list") == {
        "RFM": [True, True, False],
        "CUN-BAE": [True, True, False],
        "Deurenberg": [False, True, False],
        "US Navy": [True, False, False],
    }
