import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from shapednet_tf import Predictor, Run, train
from shapednet_tf.schema.checks import PHOTO_SIGNS

FAT = "body_fat_pct"
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("version", [1, 2, 3, 4])]


def cases(released, version):
    """The photos, with and without their measures, and what the format's own release answered."""
    answers = json.loads((released / f"format_{version}/answers.json").read_text())
    for records in answers.values():
        yield (
            [released / record["photo"] for record in records],
            [r.get("inputs", {}) for r in records],
            records,
        )


def test_a_run_and_its_export_give_the_same_answers_and_so_does_a_new_export(released, version, tmp_path):
    run = Run.open(released / f"format_{version}/run")
    for model in (run.predictor, Predictor(run.export(tmp_path / "export"))):
        for photos, inputs, expected in cases(released, version):
            records = model.predict(photos, inputs)
            # A new export has today's distance, by which the most unusual of these twins is unfamiliar.
            changed = [
                r.status for r, old in zip(records, expected, strict=True) if r.status != old["status"]
            ]
            assert changed in ([], [] if model is run.predictor else ["unfamiliar"])
            assert sum(record.status == "ok" for record in records) >= 8
            for record, before in zip(records, expected, strict=True):
                if record.status != before["status"]:
                    continue
                numbers = [name for name in before if name.startswith((FAT, "waist", "fat_", "low", "high"))]
                assert [record[name] for name in numbers] == approx(
                    [before[name] for name in numbers], abs=0.02
                )
            twice = model.combine([records[0]] * 2)
            assert (twice[FAT], twice["model_id"]) == (approx(records[0][FAT], abs=0.01), model.model_id)
        assert model.combine(model.predict([photos[0], b"text"])).status == "unreadable"


def test_it_finds_photos_unfamiliar_at_about_the_distance_that_a_new_fit_does(released, version, trained_run):
    if version == 4:
        pytest.skip("Its distance is today's, and was not converted.")
    earlier, new = (
        run.fitted.limits.of_photo[0, PHOTO_SIGNS.index("distance")]
        for run in (Run.open(released / f"format_{version}/run"), trained_run)
    )
    assert earlier == approx(new, rel=0.25)


def test_its_report_is_of_the_exams_as_its_export_answers_them(released, version):
    run = Run.open(released / f"format_{version}/run")
    mae = run.metrics["test"]["mae"]
    assert run.evaluate().metrics["test"]["mae"] == approx(mae)
    table = pd.read_csv(released / "cohort/cohort.csv")
    table = table[table["view"].isin(run.settings.views)]
    exams = run.exams.query("split == 'train'").set_index("subject_id")
    for person, rows in list(table.groupby("subject_id"))[:8]:
        inputs = dict(rows.iloc[0][list(run.settings.inputs)])
        record = run.predict_person([released / "cohort" / photo for photo in rows["photo"]], inputs)
        assert exams.at[person, "status"] == record.status
        served = np.array([record[FAT], record["high"]], float)
        np.testing.assert_allclose(exams.loc[person, ["estimate", "high"]].astype(float), served, atol=0.05)


@pytest.mark.usefixtures("no_export")
def test_a_stopped_run_resumes_to_the_same_estimates(released, version):
    finished = Run.open(released / f"format_{version}/run").predictions
    resumed = train(released / "cohort/cohort.csv", released / f"format_{version}/stopped", resume=True)
    estimates = (
        rows.set_index(["split", "photo"])["estimate"].sort_index()
        for rows in (resumed.predictions, finished)
    )
    pd.testing.assert_series_equal(*estimates, atol=0.05)
    assert Run.open(resumed.folder).model_id == resumed.metrics["model_id"]
