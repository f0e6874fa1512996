"""The default preset, from real photos to its exports."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image, ImageDraw

from shapednet_tf import InputError, Run, train
from shapednet_tf.inference.served import Served

BOX = ["x_min", "y_min", "x_max", "y_max"]


@pytest.fixture(scope="module")
def home(hub, data, tmp_path_factory):
    return train(
        data / "home_photos/cohort.csv",
        tmp_path_factory.mktemp("home") / "run",
        target="bmi",
        altered_photos=8,
    )


@pytest.fixture(scope="module")
def fronts(data):
    return sorted((data / "home_photos/photos").glob("*_front.*"))


@pytest.fixture(scope="module")
def answers(home, fronts):
    return home.predict(fronts)


def test_eighteen_people_at_home_are_fitted_and_answered_and_the_report_says_they_are_few(home, answers):
    assert (home.settings.preset, home.settings.finder, home.settings.epochs) == ("cutout", True, 0)
    assert [record["status"] for record in answers].count("ok") >= 17
    report = (home.folder / "report.html").read_text()
    assert "With 18 people, the sample is too small to show how accurate it is" in report
    assert "All other weights stayed frozen" in report
    assert "Adam" not in report
    assert home.predictions["iou"].isna().all(), "the finder's boxes are no truth to score the finder on"


def test_the_report_and_the_saved_model_give_predicts_answers(home, fronts, answers):
    estimates = [record["bmi"] or -1 for record in answers]
    served = Served(home.folder / "saved_model/1")
    found = served("serving_default", photo_bytes=[path.read_bytes() for path in fronts[:6]])
    np.testing.assert_allclose(found["bmi"], estimates[:6], atol=0.1)
    assert "mask" not in found
    rows = home.predictions.query("split == 'train'")
    np.testing.assert_allclose(rows["estimate"].where(rows["status"] == "ok", -1), estimates, atol=0.02)


def test_wrong_photos_of_real_people_get_their_reason(home, fronts, answers, encode, data):
    image, (left, top, right, bottom) = Image.open(fronts[2]), answers[2]["box"]
    pair = Image.fromarray(np.hstack([np.asarray(image)] * 2))
    wrong = {
        "cut_off": image.crop((0, 0, image.width, 0.28 * top + 0.72 * bottom)),
        "no_person": image.rotate(180),
        "several_people": pair,
        "wrong_view": Image.open(str(fronts[2]).replace("_front", "_side")),
    }
    records = home.predict([encode(picture, "JPEG") for picture in wrong.values()])
    assert [(record["status"], record["bmi"]) for record in records] == [(status, None) for status in wrong]

    middle, stature = (left + right) / 2, bottom - top
    ImageDraw.Draw(image).rectangle(
        (middle - 0.05 * stature, top + 0.01 * stature, middle + 0.05 * stature, top + 0.13 * stature),
        "black",
    )
    assert home.predict(encode(image, "JPEG", quality=95))[0]["bmi"] == pytest.approx(
        answers[2]["bmi"], abs=0.5
    )


def test_the_page_gets_the_outline_that_was_read(home, fronts, answers):
    (record,) = home.predictor.stream(fronts[0], outlines=True)
    assert record.outline[0].shape == (288, 192) and answers[0].outline is None


def test_a_cohort_that_the_finder_refuses_stops_before_anything_is_written(hub, data, table_of, tmp_path):
    sides = pd.DataFrame(
        {"photo": sorted((data / "home_photos/photos").glob("*_side.*"))[:10], "bmi": np.arange(20, 30)}
    )
    with pytest.raises(InputError, match=r"wrong_view: rows 2.*--views"):
        train(table_of(sides), tmp_path / "run", target="bmi")
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("no_export")
def test_fine_tuning_from_an_earlier_run_and_each_view_once_for_the_narrower_interval(home, tmp_path):
    from shapednet_tf import write_twins

    table = write_twins(tmp_path / "twins", count=12, views=["front", "left"])
    settings = {
        "views": "front,left",
        "epochs": 1,
        "folds": 1,
        "altered_photos": 0,
        "batch_size": 4,
        "interval_level": 0.5,
    }
    run = Run.open(train(table, tmp_path / "run", target="bmi", weights=home.folder, **settings).folder)
    assert run.history["loss_fat"].tolist() == run.history["loss"].tolist()

    single, together = run.calibration.half_width, run.calibration.combined_half_width

    def width(*views):
        texts = (np.array([names]) for names in (["ok"] * len(views), [""] * len(views), views))
        values = np.full((1, len(views), 1), 25, "float32")
        given = (*texts, values, values + np.float32(single), run.signatures.no_inputs(values))
        return float(run.signatures.combine(*map(tf.constant, given))["high"][0]) - 25

    assert abs(single - together) > 0.02
    assert [width("front", "front"), width("front", "left", "left"), width("left", "front")] == pytest.approx(
        [single, single, together], abs=0.006
    )
