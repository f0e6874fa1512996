"""`encode`, and a model of shape tables on photos."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from shapednet_tf import Cohort, InputError, Run, encode, train, write_twins
from shapednet_tf.export.rehearsal import figure
from shapednet_tf.prediction.tables import predict_exams
from shapednet_tf.schema.shapes import SHAPE_COLUMNS, shipped_encoder_id

pytestmark = pytest.mark.slow

FAT = "body_fat_pct"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Seven twins with two visits, which are named by their days."""
    table = pd.read_csv(
        path := write_twins(tmp_path_factory.mktemp("lab") / "lab", count=7, seed=9, follow_up=15)
    )
    days = table["visit"].map({1: "2026-03-31", 2: "2026-09-30"})
    table.assign(visit=days, date=days, age=table["age"] + 0.37, notes="Mrs Smith")[::-1].to_csv(
        path, index=False
    )
    return path


@pytest.fixture(scope="module")
def encoded(lab, ready_predictor):
    return encode(Cohort.read(lab, site="north"), lab.with_name("shapes.csv"))


def test_the_table_has_no_id_path_or_date_and_only_the_key_links_it(encoded, lab):
    text, own = encoded.path.read_text(), pd.read_csv(lab)
    assert not [
        word for word in (*own["subject_id"], "photos", ".jpg", "2026", "Smith", ".37,1") if word in text
    ]
    assert "still personal data" in repr(encoded)
    linked = (
        pd.read_csv(encoded.key_path).join(encoded.table.drop(columns="subject_id")).merge(own, on="photo")
    )
    assert linked[f"{FAT}_x"].equals(linked[f"{FAT}_y"])
    assert linked["visit_x"].tolist() == linked["visit_y"].map({"2026-03-31": 1, "2026-09-30": 2}).tolist()
    with pytest.raises(InputError, match="never overwritten"):
        encode(lab, encoded.path)


def test_one_person_keeps_their_id_in_a_later_table(encoded, lab):
    cohort = Cohort.read(lab, site="north")
    later = encode(cohort.with_table(cohort.table[:1]), lab.with_name("later.csv")).table
    assert later["subject_id"].isin(encoded.table["subject_id"]).all()


def test_ready_answers_a_table_as_it_does_the_photos(encoded, lab, ready_predictor, tmp_path):
    table = pd.read_csv(lab)
    table.assign(age=table["age"] // 1).to_csv(whole_years := lab.with_name("years.csv"), index=False)
    records = predict_exams(ready_predictor, whole_years)
    exams = Run("ready").evaluate(encoded.path, tmp_path / "report").exams
    assert sorted(exams["estimate"]) == approx(sorted(record[FAT] for record in records), abs=0.02)
    later = [record for record in records if record["visit"] == "2026-09-30"]
    assert (
        all(record.changes for record in later)
        and np.mean([record["waist_cm_change"] for record in later]) < -2
    )


def test_a_fit_on_tables_beside_photos_answers_photos_and_knows_them_again(encoded, lab, tmp_path):
    others = write_twins(tmp_path / "south", count=8, seed=10)
    run = train([encoded.path, others], tmp_path / "run")
    assert run.settings.preset == "shape"
    assert sum(path.stat().st_size for path in run.folder.rglob("*")) < 100e6
    assert (run.folder / "saved_model/1/assets.extra/shapednet.tflite").stat().st_size < 30e6
    reported = run.exams.query("split == 'train' and site == 'cohort'")["estimate"]
    served = np.array([record[FAT] for record in predict_exams(run.predictor, others)], float)
    np.testing.assert_allclose(reported, served, atol=0.02)
    with pytest.raises(InputError, match="has learned from everybody"):
        run.evaluate(lab, tmp_path / "report")


def test_the_numbers_of_a_drawn_figure_are_those_of_the_encoders_id(ready_predictor):
    """If this fails, labs' tables no longer mean the same. Raise ENCODER_REVISION, and renew these values."""
    (record,) = ready_predictor.predict(figure())
    assert len(record.shape) == len(SHAPE_COLUMNS)
    assert (shipped_encoder_id(), record.shape[::10].tolist()) == (
        "shape1-a937a999edb7",
        approx([-0.934, -0.647, -1.695, 2.111, 3.05, -1.144], abs=0.01),
    )
