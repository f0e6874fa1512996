from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.split import fold_people, split_people
from shapednet_tf.errors import InputError
from shapednet_tf.schema.bmi import bmi_class, body_mass_index


def cohort_of(people, photos_each=1, **columns):
    rng = np.random.default_rng(people)
    table = pd.DataFrame(
        {
            "subject_id": [f"p{number}" for number in range(people)],
            "bmi": rng.lognormal(3.3, 0.22, people),
            "body_fat_pct": rng.uniform(8, 50, people),
            "synthetic": False,
        }
        | columns
    )
    table = table.loc[table.index.repeat(photos_each)].reset_index(drop=True)
    return Cohort(Path("cohort.csv"), "body_fat_pct", table.assign(row=table.index + 2))


def counts(splits):
    return [int((splits == name).sum()) for name in ("train", "validation", "test")]


def test_bmi_classes_include_their_lower_edge():
    exactly_25 = body_mass_index(pd.Series([160.0]), pd.Series([64.0]))[0]
    classes = bmi_class([18.49, 18.5, exactly_25, 30, 35, 40, np.nan])
    assert list(classes[:6]) == ["underweight", "normal", "pre-obese", "obese I", "obese II", "obese III"]
    assert pd.isna(classes[6])


def test_the_papers_cohort_splits_as_in_the_paper_and_alike_in_every_class():
    cohort = cohort_of(1273)
    splits = split_people(cohort, seed=0)
    assert counts(splits) == [1019, 127, 127]
    by_class = pd.crosstab(bmi_class(cohort.table["bmi"]), splits)
    assert (by_class[["validation", "test"]].sub(by_class.sum(axis=1) / 10, axis=0).abs() < 1.5).all(
        axis=None
    )
    assert (splits != split_people(cohort, seed=1)).mean() > 0.25


def test_without_bmi_the_targets_quantiles_stratify():
    cohort = cohort_of(200, bmi=np.nan)
    by_fifth = pd.crosstab(pd.qcut(cohort.table["body_fat_pct"], 5), split_people(cohort, seed=0))
    assert (by_fifth[["validation", "test"]] == 4).all(axis=None)


@given(st.integers(10, 80), st.integers(1, 3), st.integers(0, 99))
def test_people_stay_whole_whatever_the_order_of_rows(people, photos_each, seed):
    cohort = cohort_of(people, photos_each)
    shuffled = cohort.with_table(cohort.table.sample(frac=1, random_state=seed))
    splits, folds = split_people(cohort, seed), fold_people(cohort, 3, seed)
    assert min(counts(splits)) > 0
    assert np.ptp(folds.value_counts()) <= photos_each
    for parts, again in [(splits, split_people(shuffled, seed)), (folds, fold_people(shuffled, 3, seed))]:
        assert parts.groupby(cohort.table["subject_id"]).nunique().max() == 1
        assert parts.equals(again.sort_index())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["train"] * 50 + ["validation"] * 30 + ["test"] * 20, [50, 30, 20]),
        (["test"] * 20 + [None] * 80, [70, 10, 20]),
        (["train"] * 50 + [None] * 50, [80, 10, 10]),
        (["validation"] * 5 + ["test"] * 5 + [None] * 90, [90, 5, 5]),
    ],
)
def test_a_split_column_is_honoured_and_its_blanks_are_filled(given, expected):
    cohort = cohort_of(100, split=given)
    splits, named = split_people(cohort, seed=0), cohort.table["split"].dropna()
    assert counts(splits) == expected
    assert list(splits[named.index]) == list(named)


def test_validation_is_drawn_from_train_when_the_column_has_none(capsys):
    splits = split_people(cohort_of(100, split=["test"] * 20 + ["train"] * 80), seed=0)
    assert counts(splits) == [70, 10, 20]
    assert set(splits[:20]) == {"test"}
    assert "no validation people" in capsys.readouterr().err


def test_twins_beside_real_people_and_people_already_learned_only_train():
    cohort = cohort_of(100, synthetic=np.arange(100) < 60, split=["test"] + [None] * 99)
    learned = [f"p{number}" for number in range(60, 80)]
    splits, folds = split_people(cohort, 0, train_only=learned), fold_people(cohort, 5, 0, train_only=learned)
    assert counts(splits[:80]) == [80, 0, 0]
    assert counts(splits[80:]) == [16, 2, 2]
    assert set(folds[:80]) == {-1}
    assert list(folds[80:].value_counts()) == [4] * 5
    assert counts(split_people(cohort_of(100, synthetic=True), 0)) == [80, 10, 10]


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        (cohort_of(9, photos_each=3), "too few people to split: 9 people"),
        (cohort_of(30, synthetic=np.arange(30) > 3), "4 people besides 26 that only train"),
        (cohort_of(20, split="test"), "too few people to train on"),
        (cohort_of(20, subject_id=list("aabcdefghijklmnopqrs"), split=["train", "test"] * 10), "one split"),
    ],
)
def test_an_impossible_split_is_refused(cohort, message):
    with pytest.raises(InputError, match=message):
        split_people(cohort, seed=0)


@pytest.mark.parametrize(("folds", "message"), [(1, "at least 2 folds"), (13, "at least 13")])
def test_impossible_folds_are_refused(folds, message):
    with pytest.raises(InputError, match=message):
        fold_people(cohort_of(12), folds, seed=0)
