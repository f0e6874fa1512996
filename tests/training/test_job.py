import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image

from shapednet_tf import InputError, Run, train
from shapednet_tf.network.loss import TERMS
from shapednet_tf.training import plan, pretrained
from shapednet_tf.training.checkpoint import Checkpoint

BOX = ["x_min", "y_min", "x_max", "y_max"]


def people(run, split):
    table = pd.read_csv(run.folder / "split.csv")
    return set(table.loc[table["split"] == split, "subject_id"])


def test_a_run_has_its_files_and_keeps_the_lowest_validation_loss(undisturbed):
    names = {path.name for path in undisturbed.folder.iterdir()}
    assert names >= {"config.json", "split.csv", "history.csv", "model.keras", "checkpoint", "report.html"}
    assert json.loads((undisturbed.folder / "config.json").read_text())["format_version"] == 5
    assert [undisturbed.metrics[split]["n"] for split in ("train", "validation", "test")] == [24, 3, 3]
    history, state = undisturbed.history, Checkpoint.load(undisturbed.folder / "checkpoint" / "state.npz")
    np.testing.assert_allclose(history[list(TERMS)].sum(axis=1), history["loss"], rtol=1e-5)
    assert state.best_epoch == history["val_loss"].idxmin() + 1
    np.testing.assert_equal(undisturbed.model.get_weights(), state.best_weights)


def test_a_moved_run_reports_again_and_says_it_is_synthetic(undisturbed, rows, tmp_path):
    moved = Run.open(shutil.copytree(undisturbed.folder, tmp_path / "moved"))
    assert moved.evaluate().metrics["test"] == pytest.approx(undisturbed.metrics["test"], nan_ok=True)
    assert moved.predict(rows["photo"][0])[0]["synthetic"] is True


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="body_fat_pct"), "body_fat_pct"),
        (lambda rows: rows.assign(photo=["gone.jpg", *rows["photo"][1:]]), r"gone\.jpg"),
        (lambda rows: rows.assign(body_fat_pct=[0, *rows["body_fat_pct"][1:]]), "body_fat_pct is 0"),
        (lambda rows: rows.assign(body_fat_pct=[140, *rows["body_fat_pct"][1:]]), "body_fat_pct is 140"),
        (lambda rows: rows.assign(x_max=rows["x_min"]), "box"),
        (lambda rows: rows[:5], "too few people"),
        (lambda rows: rows.assign(view="back"), "no photo from the front"),
    ],
)
@pytest.mark.usefixtures("no_export")
def test_bad_input_stops_before_anything_is_written(rows, table_of, tiny, tmp_path, spoil, message):
    with pytest.raises(InputError, match=message):
        train(table_of(spoil(rows[:12])), tmp_path / "run", config=tiny)
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("no_export")
def test_a_run_is_never_overwritten(undisturbed, small_table, tiny):
    with pytest.raises(InputError, match="already holds a run"):
        train(small_table, undisturbed.folder, config=tiny)
    with pytest.raises(InputError, match="already holds"):
        undisturbed.evaluate(small_table, undisturbed.folder)


def test_evaluate_leaves_out_whoever_was_learned_from(undisturbed, rows, table_of, tmp_path):
    trained_on = rows[rows["subject_id"].isin(people(undisturbed, "train"))]
    checked = rows[rows["subject_id"].isin(people(undisturbed, "validation"))]
    Image.open(trained_on["photo"].iloc[0]).resize((270, 480)).save(copy := tmp_path / "copy.webp")
    (broken := tmp_path / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    other = pd.concat(
        [
            rows[40:50],
            rows[50:51].assign(photo=str(broken)),
            trained_on[:1].assign(subject_id="renamed", photo=str(copy)),
            rows[51:52].assign(subject_id=checked["subject_id"].iloc[0]),
        ]
    )
    evaluation = undisturbed.evaluate(table_of(other.drop(columns=BOX)), tmp_path / "out")
    assert evaluation.predictions["subject_id"].tolist() == rows["subject_id"][40:51].tolist()
    assert evaluation.predictions["status"].iloc[-1] == "unreadable"
    with pytest.raises(InputError, match="learned from everybody"):
        undisturbed.evaluate(table_of(trained_on))


@pytest.mark.usefixtures("no_export")
def test_an_adapted_model_is_tested_on_nobody_that_either_model_saw(
    undisturbed, rows, table_of, tiny, tmp_path
):
    adapted = train(
        table_of(rows[10:50]), tmp_path, config=tiny, weights=undisturbed.folder, tensorboard=True
    )
    known = people(undisturbed, "train") | people(undisturbed, "validation")
    assert not known & (people(adapted, "test") | people(adapted, "validation"))
    assert adapted.history["loss"][0] < undisturbed.history["loss"][0]
    with pytest.raises(InputError, match="learned from everybody"):
        adapted.evaluate(table_of(rows[:10][rows["subject_id"][:10].isin(known)]))
    (events,) = (tmp_path / "tensorboard").iterdir()
    last = list(tf.compat.v1.train.summary_iterator(str(events)))[-1]
    assert {v.tag: v.simple_value for v in last.summary.value}["loss"] == pytest.approx(
        adapted.history["loss"][2]
    )


@pytest.mark.slow
def test_a_small_cohort_without_boxes_is_cross_validated(hub, rows, table_of, tiny, tmp_path):
    run = train(table_of(rows[:24].drop(columns=BOX)), tmp_path, config=tiny, folds=2, target="bmi")
    tested = run.predictions.query("split == 'test'")
    assert sorted(tested["subject_id"]) == sorted(people(run, "train")) == sorted(rows["subject_id"][:24])
    assert "val_loss" not in run.history
    assert run.metrics["interval"]["half_width"] == pytest.approx(
        np.sort(abs(tested["estimate"] - tested["reference"]))[22], rel=0.3
    )
    assert run.settings.inputs == ("sex", "age", "height_cm"), "weight would give BMI away"
    assert "bmi" in run.predict(rows["photo"][0])[0]


def test_the_default_is_the_frozen_cutout_on_every_machine(capsys):
    settings = plan.choose_settings({"epochs": 3})
    assert (settings.preset, settings.epochs) == ("cutout", 0)
    assert "takes no epochs" in capsys.readouterr().err
    with pytest.raises(InputError, match="pretrained weights"):
        plan.choose_settings({"preset": "cutout", "weights": "none"})


@pytest.mark.usefixtures("no_export")
def test_paper_never_starts_from_random_weights_silently(small_table, tmp_path, monkeypatch, capsys):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(InputError, match=r"darknet53\.c2ns_in1k could not be downloaded") as refusal:
        train(small_table, tmp_path / "run", "paper")
    assert pretrained.CHOICES in str(refusal.value)
    assert "own start is --weights yolov3.weights" in capsys.readouterr().err


@pytest.mark.parametrize(("changes", "rate"), [({}, 5e-4), ({"weights": "none"}, 2e-3)])
def test_compact_takes_a_high_rate_only_from_random_weights(changes, rate):
    assert plan.choose_settings({"preset": "compact", **changes}).learning_rate == rate


@pytest.mark.slow
def test_resnet_trains_and_answers(rows, table_of, tmp_path):
    tiny = {
        "weights": "none",
        "epochs": 1,
        "folds": 1,
        "altered_photos": 0,
        "network": {"height_px": 64, "width_px": 32},
    }
    run = train(table_of(rows[:12]), tmp_path, "resnet", **tiny)
    assert run.predict(rows["photo"][0])[0]["status"] == run.predictions["status"][0]


@pytest.mark.usefixtures("no_export")
def test_the_test_peoples_values_change_neither_weights_nor_calibration(
    undisturbed, rows, table_of, tiny, tmp_path
):
    is_test = rows[:30]["subject_id"].isin(people(undisturbed, "test"))
    changed = rows[:30].assign(body_fat_pct=rows[:30]["body_fat_pct"].mask(is_test, 60))
    run = train(table_of(changed), tmp_path, config=tiny, epochs=12, freeze_epochs=1)
    np.testing.assert_equal(run.model.get_weights(), undisturbed.model.get_weights())
    assert run.model_id == undisturbed.model_id
