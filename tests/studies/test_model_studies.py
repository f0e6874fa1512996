from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image, ImageOps

from shapednet_tf import Cohort, InputError, Run, write_twins
from shapednet_tf.cli import main
from shapednet_tf.report.result import compared
from shapednet_tf.stats.comparisons import paired
from shapednet_tf.studies import robustness
from shapednet_tf.studies.sex import study_sex
from shapednet_tf.studies.size import study_size
from shapednet_tf.studies.views import study_views

TINY = {"config": Path(__file__).parents[1] / "training" / "tiny.toml", "epochs": 1}


@pytest.mark.slow
@pytest.mark.usefixtures("no_export")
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
    _, tukey, pairs = outcome.tables.values()
    assert (len(tukey), pairs["difference"][0]) == (3, pytest.approx(gap))

    trained_at = (tmp_path / "male" / "model.keras").stat().st_mtime
    assert study_sex(cohort, tmp_path, **TINY).findings == outcome.findings
    assert (tmp_path / "male" / "model.keras").stat().st_mtime == trained_at
    with pytest.raises(InputError, match="both men and women"):
        study_sex(cohort.with_table(cohort.table.query("sex == 'male'")), tmp_path / "men")


@pytest.mark.slow
@pytest.mark.usefixtures("no_export")
def test_views_are_compared_on_the_same_people(tmp_path, capsys):
    table = write_twins(tmp_path / "twins", count=20, views=["front", "left"])
    flags = [f"--{name}={value}" for name, value in (TINY | {"out": tmp_path / "study"}).items()]
    main(["study", "views", str(table), *flags])
    assert "Front + left is" in capsys.readouterr().out
    errors = pd.read_csv(tmp_path / "study/tables/error_by_view.csv")
    both = (
        Run.open(tmp_path / "study" / "all_views").predictions.query("split == 'test'").groupby("subject_id")
    )
    assert errors["views"].tolist()[1:] == ["front", "left", "front + left"]
    assert errors["mae"].iloc[-1] == pytest.approx(
        (both["estimate"].mean() - both["reference"].mean()).abs().mean()
    )


@pytest.mark.usefixtures("no_export")
def test_a_cohort_that_is_too_small_is_refused_before_any_training(tmp_path):
    cohort = Cohort.read(write_twins(tmp_path / "twins", count=12, views=["front", "left"]))
    with pytest.raises(InputError, match="fewer than two test people"):
        study_views(cohort, tmp_path / "study", **TINY)
    with pytest.raises(InputError, match=r"has \d male subjects.*10 of each sex"):
        study_sex(cohort, tmp_path / "study", **TINY)
    assert not (tmp_path / "study").exists()


def test_a_comparison_on_one_subject_has_no_interval():
    assert compared("A", "B", paired([3], [1])) == (
        "A is not shown to differ from B: on 1 subject, MAE differs by 2.00."
    )


def test_a_wrong_scene_leaves_no_study_behind(trained_run, tmp_path):
    with pytest.raises(InputError, match="no scene 'studoi'"):
        robustness.study_robustness(trained_run, None, tmp_path, count=2, scene="studoi")
    assert not any(tmp_path.iterdir())


def test_robustness_marks_a_single_twin_and_notices_a_replaced_photo(trained_run, tmp_path, monkeypatch):
    monkeypatch.setattr(robustness, "DISTURBANCES", dict(list(robustness.DISTURBANCES.items())[:1]))
    run = Run.open(trained_run.folder)
    run.config = replace(run.config, synthetic=False)
    cohort = Cohort.read(write_twins(tmp_path / "twins", count=2, seed=7))
    cohort = cohort.with_table(cohort.table.assign(synthetic=[True, False]))
    assert robustness.study_robustness(run, cohort, tmp_path / "study").verdict.startswith("Synthetic")
    path = cohort.table["path"].iloc[0]
    ImageOps.mirror(Image.open(path)).save(path)
    with pytest.raises(InputError, match="changed: people"):
        robustness.study_robustness(run, cohort, tmp_path / "study")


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


@pytest.mark.slow
def test_the_size_study_scores_each_size_on_the_same_people(hub, twins_table, tmp_path):
    cohort = Cohort.read(twins_table, target="waist_cm")
    table = study_size(cohort.with_table(cohort.table[:40]), tmp_path).tables["error_by_size"]
    errors = table.pivot(index="fitted_on", columns="method", values="mae")
    assert errors.index.tolist() == [16, 32]
    assert (errors["The photo with the measures"] < 0.7 * errors["The measures alone"]).all()
    with pytest.raises(InputError, match="too few people"):
        study_size(cohort.with_table(cohort.table[:20]), tmp_path / "few")
