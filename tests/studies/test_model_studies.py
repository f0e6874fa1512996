from pathlib import Path

import pandas as pd
import pytest

from shapednet_tf import Cohort, InputError, Run, write_twins
from shapednet_tf.studies import robustness
from shapednet_tf.studies.sex import study_sex
from shapednet_tf.studies.views import study_views

TINY = {"config": Path(__file__).parents[1] / "training" / "tiny.toml", "epochs": 1}


@pytest.mark.slow
def test_sex_models_share_one_split_and_the_study_resumes(twins_table, tmp_path):
    cohort = Cohort.read(twins_table)
    cohort = cohort.with_table(cohort.table[:60])
    outcome = study_sex(cohort, tmp_path, **TINY)
    tested = {
        name: Run.open(tmp_path / name).predictions.query("split == 'test'")
        for name in ("male", "female", "sex-neutral")
    }
    assert set(tested["sex-neutral"]["subject_id"]) == {
        *tested["male"]["subject_id"],
        *tested["female"]["subject_id"],
    }
    errors = {name: (rows["estimate"] - rows["reference"]).abs() for name, rows in tested.items()}
    gap = errors["sex-neutral"][tested["sex-neutral"]["sex"] == "male"].mean() - errors["male"].mean()
    _, tukey, paired = outcome.tables.values()
    assert (len(tukey), paired["difference"][0]) == (3, pytest.approx(gap))

    trained_at = (tmp_path / "male" / "model.keras").stat().st_mtime
    assert study_sex(cohort, tmp_path, **TINY).findings == outcome.findings
    assert (tmp_path / "male" / "model.keras").stat().st_mtime == trained_at
    with pytest.raises(InputError, match="both men and women"):
        study_sex(cohort.with_table(cohort.table.query("sex == 'male'")), tmp_path / "men")


@pytest.mark.slow
def test_views_are_compared_on_the_same_people(tmp_path):
    cohort = Cohort.read(write_twins(tmp_path / "twins", count=20, views=["front", "left"]))
    errors, _ = study_views(cohort, tmp_path / "study", **TINY).tables.values()
    both = (
        Run.open(tmp_path / "study" / "all_views").predictions.query("split == 'test'").groupby("subject_id")
    )
    assert errors["views"].tolist()[1:] == ["front", "left", "front + left"]
    assert errors["mae"].iloc[-1] == pytest.approx(
        (both["estimate"].mean() - both["reference"].mean()).abs().mean()
    )


def test_robustness_measures_shifts_and_resumes(trained_run, tmp_path, monkeypatch):
    (table,) = robustness.study_robustness(trained_run, None, tmp_path, count=4).tables.values()
    shifts = table.set_index("level")["absolute_shift"]
    assert set(table["change"]) >= {
        "light",
        "blur",
        "compression",
        "tilt",
        "distance",
        "backdrop",
        "camera height",
    }
    assert 0 == shifts["as taken"] < shifts["JPEG quality 50"] < shifts["10 degrees"]
    monkeypatch.delattr(robustness, "canvas_of")
    (again,) = robustness.study_robustness(trained_run, None, tmp_path, count=4).tables.values()
    pd.testing.assert_frame_equal(again, table)
