"""The model that comes with the package, as a new user meets it."""

import hashlib
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from shapednet_tf import InputError, Predictor, Run, recalibrate, write_twins
from shapednet_tf.cli import main
from shapednet_tf.estimator.percentiles import percentile
from shapednet_tf.evaluation.training_subjects import seen_by_ready
from shapednet_tf.prediction.tables import predict_exams
from shapednet_tf.ready.location import model_folder

pytestmark = pytest.mark.slow

FAT, SIZES = "body_fat_pct", ["sex", "height_cm", "weight_kg"]


@pytest.fixture(scope="module")
def ready(hub):
    return Run.open("ready")


@pytest.fixture(scope="module")
def person(data):
    row = pd.read_csv(data / "bodym/repeats.csv").iloc[0]
    return row, [data / "bodym" / row[view] for view in ("front", "side")]


def test_the_first_command_gives_a_real_person_every_number(ready, person, capsys):
    row, photos = person
    flags = [f"--input={name}={row[name]}" for name in SIZES]
    main(["predict", "ready", *map(str, photos), "--combine", *flags, "--format", "json"])
    (record,) = json.loads(capsys.readouterr().out)
    assert record["status"] == "ok" and "not been compared with DXA" in record["notice"]
    for name in ("waist_cm", "hip_cm", "chest_cm"):
        assert record[f"{name}_low"] < row[name] < record[f"{name}_high"]
    assert record["waist_to_height"] == approx(record["waist_cm"] / row["height_cm"], abs=0.001)
    assert record["fat_mass_kg"] + record["fat_free_mass_kg"] == approx(row["weight_kg"], abs=0.02)
    for name in (FAT, "waist_cm", "waist_to_height", "fat_mass_kg", "visceral_fat_cm3", "limb_lean_kg"):
        assert 1 <= record[f"{name}_percentile"] <= 99 and record[f"{name}_inputs_alone"] > 0
    assert record["chest_cm_percentile"] is None
    card = (ready.folder / "saved_model/1/assets.extra/MODEL_CARD.md").read_text()
    assert record["notice"] in card and "pregnancy" in card and "CC BY-NC" in card


def test_it_refuses_without_measures_for_a_child_and_in_everyday_clothes(ready, person, data):
    row, (front, _) = person
    sizes = dict(row[SIZES])
    street = sorted((data / "home_photos/photos").glob("*_front.*"))[2]
    records = ready.predict([front, front, front, street], [{}, {"sex": "f"}, sizes | {"age": 15}, sizes])
    assert [record.status for record in records] == ["missing_inputs"] * 2 + [
        "outside_cohort",
        "off_protocol",
    ]
    assert not any(record.estimates or record["notice"] for record in records)


@pytest.mark.usefixtures("no_export")
def test_a_lab_evaluates_it_and_recalibrates_the_targets_that_it_has(ready, tmp_path):
    table = pd.read_csv(path := write_twins(tmp_path / "lab", count=14, seed=6))
    table.assign(**{FAT: table[FAT] + 6})[["photo", "subject_id", FAT, *SIZES]].to_csv(path, index=False)
    with pytest.raises(InputError, match="ready has no cohort of its own"):
        ready.evaluate()
    report = ready.evaluate(path, tmp_path / "report")
    served = [record[FAT] for record in predict_exams(ready.predictor, path)]
    np.testing.assert_allclose(report.exams["estimate"], np.array(served, float), atol=0.05)
    assert report.metrics["served"][FAT]["msd"] == approx(-6, abs=2.5)
    assert "was not fitted on this cohort" in report.report_path.read_text()

    new = recalibrate(ready, path, tmp_path / "new")
    assert abs(new.metrics["served"][FAT]["msd"]) < 0.7
    assert new.config.notice.startswith("Not recalibrated") and "waist" in new.config.notice


def test_only_the_bare_word_is_the_shipped_model(ready, trained_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained_run.folder / "saved_model/1", tmp_path / "ready")
    assert Predictor("./ready").model_id == trained_run.model_id
    assert model_folder("ready") == ready.folder


def test_it_knows_the_photos_that_it_was_fitted_on(data):
    photos = (
        data / "bodym" / pd.read_csv(data / f"bodym/{name}.csv")["front"][0] for name in ("train", "repeats")
    )
    digests = pd.Series([hashlib.sha256(photo.read_bytes()).hexdigest() for photo in photos])
    assert seen_by_ready(digests).tolist() == [True, False]


def test_percentiles_are_those_of_nhanes(data):
    women = pd.read_csv(data / "nhanes/adults_2011_2018.csv").query("sex == 'female' and 40 <= age < 50")
    values = women[FAT].quantile([0.1, 0.5, 0.9]).to_numpy("float32")
    ones = np.ones(3, "float32")
    assert percentile(FAT, values, ones, 45 * ones).numpy() == approx([10, 50, 90], abs=2)
    for female, age in ((-1, 45), (1, 12), (1, 70)):
        assert percentile("hip_cm", 100 * ones, female * ones, age * ones).numpy().tolist() == [-1] * 3
