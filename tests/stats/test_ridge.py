import numpy as np
import pytest

from shapednet_tf.stats import ridge
from shapednet_tf.stats.conformal import half_width, width_model

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(260, 405)).astype("float32")
TRUTH = 30 + FEATURES[:, :5] @ [3, -2, 1, 0, 2]
REFERENCES = TRUTH + RANDOM.normal(0, 0.5, 260)


def fitted(rows):
    people = ridge.People(rows)
    groups = [ridge.Group(part, people) for part in np.split(FEATURES[rows], [5], axis=1)]
    fit = ridge.fit_ridge(groups, REFERENCES[rows], people)
    return FEATURES[60:] @ np.concatenate(fit.kernels) + fit.bias


def test_it_leans_on_the_group_that_knows_and_counts_people_not_photos(monkeypatch):
    found = fitted(np.arange(60))
    assert np.abs(found - TRUTH[60:]).mean() < 0.3
    np.testing.assert_allclose(fitted(np.arange(60).repeat(3)), found, atol=0.01)
    monkeypatch.setattr(ridge, "MOST_PHOTOS_TO_FACTORISE", 0)
    np.testing.assert_allclose(fitted(np.arange(60)), found, atol=0.05)


def test_a_width_that_follows_sex_covers_each_sex():
    random, female, covered = np.random.default_rng(1), np.arange(2300) % 2, []
    for _ in range(40):
        errors, predictors = random.normal(0, 2 + female), np.c_[female, random.normal(size=(2300, 2))]
        kernel, _, left_out = width_model(errors[:300], predictors[:300], np.arange(300))
        reach = half_width(errors[:300] / np.exp(left_out), np.arange(300)) * np.exp(
            predictors @ kernel[:-1] + kernel[-1]
        )
        covered.append([(np.abs(errors) <= reach)[300:][female[300:] == sex].mean() for sex in (0, 1)])
    assert np.mean(covered, axis=0) == pytest.approx([0.9, 0.9], abs=0.02)  # one width gives 0.96 and 0.84


def test_with_few_features_it_is_the_same_model_as_with_many():
    rng = np.random.default_rng(3)
    features, people = rng.normal(size=(300, 12)), ridge.People(np.arange(300))
    targets = features[:, :4] @ [0.5, -0.3, 0.2, 0.4] + rng.normal(0.2, 0.6, 300)
    groups = [ridge.Group(features[:, :4], people), ridge.Group(features[:, 4:], people)]
    by_rows, by_features = (
        solve(groups, targets, people, ridge.Prior()) for solve in (ridge._by_rows, ridge._by_features)
    )
    np.testing.assert_allclose(np.hstack(by_features[0]), np.hstack(by_rows[0]), atol=1e-3)
    np.testing.assert_allclose(by_features[1:], by_rows[1:], atol=1e-3)
