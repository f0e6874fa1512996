"""Change since the first visit, in `predict TABLE --combine`."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from shapednet_tf import write_twins
from shapednet_tf.cli import main
from shapednet_tf.prediction.change import with_change
from shapednet_tf.prediction.tables import predict_exams
from shapednet_tf.schema.records import Record

FAT = "body_fat_pct"


def exam(value, noise, **fields):
    record = Record({FAT: value, "estimator": "photo", "inputs": {}} | fields, [FAT])
    record.noise = {FAT: noise}
    return record


@given(st.floats(0.2, 3), st.floats(0.2, 3))
def test_noise_alone_is_called_a_change_once_in_twenty(first, second):
    pairs = 30 + np.random.default_rng(0).normal(0, (first, second), (400, 2))
    told = [with_change(exam(b, second), exam(a, first))[f"{FAT}_changed"] for a, b in pairs]
    assert np.mean(told) == approx(0.05, abs=0.03)


def test_exams_with_other_measures_are_not_compared():
    assert not with_change(exam(30, 1, estimator="photo_and_inputs", inputs={"age": 40}), exam(20, 1)).changes


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    return write_twins(tmp_path_factory.mktemp("visits") / "lab", count=5, seed=4, follow_up=20)


def test_a_later_visit_has_its_change_whatever_the_order_of_the_rows(trained_run, visits, capsys, tmp_path):
    pd.read_csv(visits)[::-1].to_csv(backwards := visits.with_name("backwards.csv"), index=False)
    main(
        [
            "predict",
            str(trained_run.folder),
            str(backwards),
            "--combine",
            "--format",
            "json",
            "--draw",
            str(tmp_path),
        ]
    )
    table = pd.DataFrame(json.loads(capsys.readouterr().out)).set_index(["visit", "subject_id"])
    first, later = (table.loc[visit].sort_index() for visit in "12")
    assert first[f"{FAT}_change"].isna().all() and later[f"{FAT}_change"].count() >= 3
    np.testing.assert_allclose(later[f"{FAT}_change"], later[FAT] - first[FAT], atol=0.011)
    for row in later.dropna(subset=f"{FAT}_change").to_dict("records"):
        assert row[f"{FAT}_changed"] == (row[f"{FAT}_change_low"] * row[f"{FAT}_change_high"] > 0)
        # The noise is a part of the error, so two errors bound it.
        assert row[f"{FAT}_change_high"] - row[f"{FAT}_change"] < 2 * math.sqrt(2) * (row["high"] - row[FAT])
    assert len(list(tmp_path.glob("*.png"))) == 10


def test_visits_of_unknown_order_are_answered_with_no_change_until_it_is_given(trained_run, visits, capsys):
    table = pd.read_csv(visits).sample(frac=1, random_state=1)
    table.assign(visit=table["visit"].map({1: "red", 2: "blue"})).to_csv(
        path := visits.with_name("colours.csv"), index=False
    )
    assert not any(record.changes for record in predict_exams(trained_run.predictor, path))
    assert "--visits" in capsys.readouterr().err
    compared = [
        record
        for record in predict_exams(trained_run.predictor, path, visits=["red", "blue"])
        if record.changes
    ]
    assert {record["visit"] for record in compared} == {"blue"}
