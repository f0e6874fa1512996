"""Worked examples from outside this project. A value marked "recomputed" is only a regression check."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from shapednet_tf.schema.bmi import bmi_class, body_mass_index
from shapednet_tf.stats import equations
from shapednet_tf.stats.accuracy import accuracy
from shapednet_tf.stats.agreement import bland_altman, concordance, correlation, equivalence
from shapednet_tf.stats.comparisons import tukey
from shapednet_tf.stats.conformal import fewest_people, half_width
from shapednet_tf.stats.means import Interval, mean
from shapednet_tf.stats.repeatability import Repeatability, repeatability


def values(text):
    return np.array(text.split(), dtype=float)


def bounds(interval):
    return interval.low, interval.high


# Peak flow in l/min: Bland and Altman, Lancet 1986;327:307-310.
WRIGHT_1 = values("494 395 516 434 476 557 413 442 650 433 417 656 267 478 178 423 427")
WRIGHT_2 = values("490 397 512 401 470 611 415 431 638 429 420 633 275 492 165 372 421")
MINI_1 = values("512 430 520 428 500 600 364 380 658 445 432 626 260 477 259 350 451")
MINI_2 = values("525 415 508 444 500 625 460 390 642 432 420 605 227 467 268 370 443")


def test_limits_of_agreement_as_printed_in_1986():
    result = bland_altman(MINI_1, WRIGHT_1, multiplier=2, rough=True)
    # The paper rounds as it goes.
    assert (result.bias.value, result.sd) == approx((-2.1, 38.8), abs=0.05)
    assert bounds(result.bias) == approx((-22.0, 17.8), abs=0.2)
    assert (result.lower.value, result.upper.value) == approx((-79.7, 75.5), abs=0.2)
    assert bounds(result.lower) + bounds(result.upper) == approx((-114.3, -45.1, 40.9, 110.1), abs=0.2)


@pytest.mark.parametrize(
    ("options", "limits", "intervals"),
    [
        ({"multiplier": 2, "rough": True}, (-79.6479, 75.4126), (-114.1697, -45.1261, 40.8908, 109.9344)),
        ({"rough": True}, (-78.0973, 73.8620), (-112.6191, -43.5755, 39.3402, 108.3838)),
        ({}, (-78.0973, 73.8620), (-112.8534, -43.3412, 39.1059, 108.6181)),
    ],
)
def test_limits_of_agreement_recomputed(options, limits, intervals):
    result = bland_altman(MINI_1, WRIGHT_1, **options)
    assert (result.bias.value, result.sd) == approx((-2.117647, 38.765130), abs=1e-6)
    assert bounds(result.bias) == approx((-22.0488, 17.8135), abs=1e-4)
    assert (result.lower.value, result.upper.value) == approx(limits, abs=1e-4)
    assert bounds(result.lower) + bounds(result.upper) == approx(intervals, abs=1e-4)


def test_errors_recomputed():
    result = accuracy(MINI_1, WRIGHT_1)
    assert (result["mae"], result["rmse"], result["msd"]) == approx((28.941176, 37.667274, -2.117647))


@pytest.mark.parametrize(
    ("first", "second", "squares", "printed_coefficient", "within_sd", "change"),
    [(WRIGHT_1, WRIGHT_2, 7966, 43.2, 15.306669, 42.3995), (MINI_1, MINI_2, 13479, 56.4, 19.910831, 55.1530)],
)
def test_repeatability_of_the_peak_flow_meters(
    first, second, squares, printed_coefficient, within_sd, change
):
    result = repeatability(np.r_[first, second], np.tile(np.arange(17), 2))
    assert result.within_sd.value == approx(within_sd) == math.sqrt(squares / 34)
    assert 2 * math.sqrt(2) * result.within_sd.value == approx(printed_coefficient, abs=0.2)
    assert result.least_significant_change.value == approx(change, abs=1e-4)


def test_least_significant_change_of_dxa():
    """A precision of 0.55 points is from PMC6127003, table 4."""
    assert Repeatability(23, 46, Interval(0.55)).least_significant_change.value == approx(1.52, abs=0.005)


def test_concordance_matches_the_r_package_simplyagree():
    result = concordance(WRIGHT_1, MINI_1)
    assert (result.value, *bounds(result)) == approx((0.94274243143, 0.85049187317, 0.97872627917), abs=1e-8)
    z_error = (math.atanh(result.high) - math.atanh(result.value)) / 1.959963985
    assert z_error * (1 - result.value**2) == approx(0.02861673746, abs=1e-8)
    assert correlation(WRIGHT_1, MINI_1).value == approx(0.94327945, abs=1e-8)


def test_tukey_matches_the_nist_handbook():
    """Section 7.4.7.1 prints the intervals. The differences and p-values are recomputed."""
    groups = {
        "g3": values("8.0 10.5 8.1 6.9 9.3"),
        "g2": values("8.3 6.8 7.8 9.2 6.5"),
        "g1": values("6.9 5.4 5.8 4.6 4.0"),
        "g4": values("5.8 3.8 6.1 5.6 6.2"),
    }
    expected = {
        ("g2", "g1"): (2.38, 0.29, 4.47, 0.022793),
        ("g3", "g1"): (3.22, 1.13, 5.31, 0.002211),
        ("g1", "g4"): (-0.16, -2.25, 1.93, 0.996121),
        ("g3", "g2"): (0.84, -1.25, 2.93, 0.664465),
        ("g2", "g4"): (2.22, 0.13, 4.31, 0.035154),
        ("g3", "g4"): (3.06, 0.97, 5.15, 0.003451),
    }
    table = tukey(groups).set_index(["first", "second"])
    for pair, (*interval, p) in expected.items():
        assert list(table.loc[pair][:3]) == approx(interval, abs=0.01)
        assert table.loc[pair, "p"] == approx(p, abs=1e-6)


def test_tukey_matches_sas_and_matlab_on_unequal_groups():
    groups = {
        "b": values("28.4 34.2 29.5 32.2 30.1"),
        "a": values("24.5 23.5 26.28 26.4 27.1 29.9 30.1 30.1"),
        "c": values("26.1 28.3 24.3 26.2 27.8"),
    }
    expected = [
        (3.645, 0.2679292645, 7.022070736, 0.03371498),
        (4.34, 0.5934764007, 8.086523599, 0.02259047),
        (0.695, -2.682070736, 4.072070736, 0.85572267),
    ]
    assert tukey(groups).iloc[:, 2:].to_numpy() == approx(np.array(expected), abs=1e-5)


def test_equivalence_matches_tost_in_r():
    """As recorded in statsmodels' `tost_clinic_paired_1`. The two narrow margins are recomputed."""
    x = values("2.84 2.51 2.41 2.95 3.14 3.79 4.14 3.85 3.02 3.45 5.37 3.81 4.19 3.16 3.84")
    y = values("2.60 2.82 2.18 3.46 4.01 3.04 3.47 4.06 2.91 3.59 4.51 3.16 3.86 3.31 3.02")
    difference = mean(x - y)
    assert (difference.value, difference.standard_error) == approx((0.1646666667, 0.1357514068))
    assert difference.degrees_of_freedom == 14
    assert bounds(equivalence(y, x, margin=0.6).difference) == approx((-0.0744336621, 0.4037669954))
    for margin, p, shown in [(0.6, 0.0031668815, True), (0.40, 0.052476, False), (0.41, 0.046129, True)]:
        result = equivalence(y, x, margin=margin)
        assert (result.p, result.shown) == (approx(p, abs=1e-6), shown)


@pytest.mark.parametrize(("level", "expected"), [(0.8, 62), (0.9, 81), (0.95, math.inf)])
def test_conformal_width_is_an_order_statistic_recomputed(level, expected):
    assert half_width(WRIGHT_1 - MINI_1, range(17), level) == expected


@pytest.mark.parametrize(("level", "fewest"), [(0.9, 9), (0.95, 19)])
def test_fewest_people_for_an_interval(level, fewest):
    """The 19 is from the help of the R package rtemis."""
    assert fewest_people(level) == fewest
    assert half_width(np.ones(fewest), range(fewest), level) == 1
    assert half_width(np.ones(fewest - 1), range(fewest - 1), level) == math.inf


COUPLE = pd.DataFrame(
    [("male", 40, 180, 81, 90, 100, 38), ("female", 30, 165, 60, 75, 98, 32)],
    columns=["sex", "age", "height_cm", "weight_kg", "waist_cm", "hip_cm", "neck_cm"],
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("RFM", (24, 32)),
        ("CUN-BAE", (23.4320, 29.4664)),
        ("Deurenberg", (23, 27.9463)),
        ("US Navy", (19.8120, 28.9359)),
        ("BAI", (23.4087, 28.2381)),
    ],
)
def test_equations_recomputed(name, expected):
    assert tuple(equations.tape_estimates(COUPLE)[name]) == approx(expected, abs=1e-4)


def test_metric_navy_equation_is_near_its_form_in_inches():
    assert tuple(equations.tape_estimates(COUPLE)["US Navy"]) == approx((19.9271, 29.2385), abs=0.31)


def test_siri_recomputed():
    assert equations.siri(values("1.0708 1.0414 1.1 0.9")) == approx([12.2712, 25.3217, 0, 100], abs=1e-4)


def test_bmi_and_its_classes_follow_the_who():
    bmi = body_mass_index(pd.Series([170.0, 160]), pd.Series([58.0, 64]))
    assert bmi[0] == approx(20.1, abs=0.05)
    assert list(bmi_class(bmi)) == ["normal", "pre-obese"]
    assert list(bmi_class([18.4, 18.5, 25, 30, 35, 40]).cat.codes) == [0, 1, 2, 3, 4, 5]
