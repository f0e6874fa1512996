from dataclasses import replace

import numpy as np
import pytest

from shapednet_tf.report.analysis import Analysis, complete
from shapednet_tf.report.methods import methods_text
from shapednet_tf.report.terms import Terms
from shapednet_tf.report.verdict import findings


def analysed(rows, facts):
    return Analysis(complete(rows, twins=False), Terms(facts.target), facts)


def verdict(rows, facts):
    return {finding.topic: finding for finding in findings(analysed(rows, facts))}


@pytest.mark.parametrize(("noise", "tone"), [(1.5, "good"), (4.2, "caution"), (7, "bad")])
def test_the_bar_and_the_tape_measure_are_judged_by_intervals(make_predictions, facts, noise, tone):
    found = verdict(make_predictions(noise=noise), facts)
    assert (found["mape"].tone, found["tape"].tone) == (tone, tone)


def test_a_mean_under_the_bar_is_not_enough(make_predictions, facts):
    rows = make_predictions(30)
    rows["estimate"] = rows["reference"] * np.resize([1.01, 1.17, 1.09], 30)
    assert analysed(rows, facts).accuracy["mape"] < 10
    assert "success is not shown" in verdict(rows, facts)["mape"].text


@pytest.mark.parametrize("people", [40, 320, 2500])
@pytest.mark.parametrize("scatter", [0, 1, 8])
def test_after_shuffled_labels_the_model_learned_nothing(make_predictions, facts, people, scatter):
    rows, random = make_predictions(people), np.random.default_rng(1)
    rows["reference"] = random.permutation(rows["reference"])
    rows["estimate"] = random.normal(rows["reference"].median(), scatter, people)
    found = verdict(rows, facts)
    assert found["guessing"].text.startswith("The model learned nothing:")
    assert ("spread" in found) == (scatter < 8)
    assert "good" not in {finding.tone for finding in found.values()}


def test_telling_the_sexes_apart_is_not_enough(make_predictions, facts):
    rows = make_predictions()
    rows["estimate"] = rows.groupby("sex")["reference"].transform("median")
    assert "learned nothing beyond sex" in verdict(rows, facts)["guessing"].text


def test_a_biased_model_is_not_said_to_have_learned_nothing(make_predictions, facts):
    rows = make_predictions()
    rows[["estimate", "low", "high"]] += 9
    found = verdict(rows, facts)
    assert "too much noise or bias" in found["guessing"].text
    assert "too narrow" in found["interval"].text


def test_what_cannot_be_judged_is_said(make_predictions, facts):
    rows = make_predictions().drop(columns=["sex", "low", "high"]).assign(split="train", status="unfamiliar")
    found = verdict(rows, facts)
    assert "not compared with the tape measure" in found["tape"].text
    assert "Too few people" in found["interval"].text
    assert "no test set" in found["sample"].text
    assert "refuses 100%" in found["refusals"].text


def test_methods_follow_the_settings(make_predictions, facts):
    rows = make_predictions()
    text = methods_text(analysed(rows, facts))
    for words in (
        "812,345",
        "12 epochs",
        "0.002",
        "epoch 11",
        "lowest validation loss",
        "train 120",
        "second pass",
    ):
        assert words in text
    assert "mirror" not in text

    crossed = methods_text(analysed(rows, replace(facts, folds=5)))
    assert "5-fold" in crossed
    assert "epoch 11" not in crossed
    external = methods_text(analysed(rows, replace(facts, folds=5, external=True, left_out_people=3)))
    assert "left out (3)" in external
    assert "5-fold" not in external
    assert "split-conformal" in text
    assert "who also chose the epoch" in text
    assert "split-conformal" not in crossed
    assert "pooled over the folds" in crossed
    assert "(RFM; Woolcott and Bergman, 2018)" in text
    assert "The run is “first”, begun on 2026-03-01." in methods_text(
        analysed(rows, replace(facts, name="first", fitted_on="2026-03-01"))
    )
