"""`app --collect`."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from browser import type_measures
from PIL import ExifTags, Image
from playwright.sync_api import expect

from shapednet_tf import Cohort, InputError, assemble, check_cohort
from shapednet_tf.app import station as module
from shapednet_tf.app.sites import station_site
from shapednet_tf.app.station import Station
from shapednet_tf.twins import draw_people, photograph

pytestmark = pytest.mark.slow

PEOPLE = draw_people(3, seed=8).to_dict("records")


@pytest.fixture(scope="module")
def photos(encode):
    """Each person's front, with the place where it was taken."""
    (exif := Image.Exif()).get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (52.0, 31.0, 12.0)
    return [
        encode(Image.fromarray(photograph(person).pixels), "JPEG", exif=exif, quality=95) for person in PEOPLE
    ]


@pytest.fixture
def station(ready_predictor, tmp_path):
    return Station(tmp_path / "study", ready_predictor)


def restarted(station):
    station._lock.release()
    return Station(station.folder, station.predictor)


def test_an_exam_is_filed_without_its_face_or_its_place_and_no_estimate_is_sent(
    station, visit, start, photos
):
    page, answers = visit(start(site=station_site(station)).url), []
    page.on("response", lambda response: response.url.endswith("/exam") and answers.append(response))
    page.fill("[name=subject_id]", "=007")
    type_measures(page, PEOPLE[0])
    page.set_input_files("#file", {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photos[0]})
    page.click("#file-exam")
    expect(page.locator("#done td").first).to_have_text("=007")
    expect(page.locator("[name=weight_kg]")).to_be_empty()
    assert (
        set(answers[0].json()) == {"status", "reason", "photos"}
        and not answers[0].json()["photos"][0]["shape"]
    )
    page.reload()
    page.fill("[name=subject_id]", "=7")
    expect(page.locator("#mistake")).to_contain_text("done already")

    assert "'=007" in (station.folder / "cohort.csv").read_text()
    (row,) = Cohort.read(station.folder / "cohort.csv", target="").table.to_dict("records")
    assert (row["subject_id"], row["view"], row["weight_kg"]) == ("=007", "front", PEOPLE[0]["weight_kg"])
    with Image.open(row["path"]) as filed:
        assert not filed.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        left, top, right, bottom = photograph(PEOPLE[0]).box
        middle, stature = (left + right) / 2, bottom - top
        face = filed.crop(
            (middle - 0.03 * stature, top + 0.04 * stature, middle + 0.03 * stature, top + 0.11 * stature)
        )
        assert np.std(face, axis=(0, 1)).max() < 2


def test_nothing_is_overwritten_or_mixed(station, photos, encode):
    first = {"subject_id": "P01", "visit": "Baseline", "sex": "female", "height_cm": "160"}
    station.file(photos[:1], first)
    before = {path: path.read_bytes() for path in station.folder.rglob("*.*")}
    wrong = {
        "never overwritten": (photos[1:2], first | {"subject_id": "p1", "visit": "baseline"}),
        "another sex or height": (photos[1:2], first | {"visit": "2", "height_cm": "181"}),
        "filed already, for P01": (photos[:1], {"subject_id": "P02", "visit": "1"}),
        "Give an id": (photos[1:2], {"subject_id": " ", "visit": "1"}),
        "No upright person": (
            [encode(Image.new("RGB", (360, 640), "grey"), "PNG")],
            {"subject_id": "P03", "visit": "1"},
        ),
    }
    for cause, exam in wrong.items():
        with pytest.raises(InputError, match=cause):
            station.file(*exam)
    with pytest.raises(InputError, match="Another station"):
        Station(station.folder, station.predictor)
    assert {path: path.read_bytes() for path in station.folder.rglob("*.*")} == before


def test_a_stop_at_any_step_loses_and_doubles_nothing_and_assemble_needs_no_names(
    station, photos, monkeypatch, tmp_path
):
    def stop(*_, **__):
        raise KeyboardInterrupt

    exams = [
        ([photo], {"subject_id": f"../{n}", "visit": "1", "sex": its["sex"]})
        for n, (photo, its) in enumerate(zip(photos, PEOPLE, strict=True))
    ]
    station.file(*exams[0])
    for exam, step, is_filed in ((exams[1], "write_json", False), (exams[2], "write_table", True)):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(module, step, stop)
            station.file(*exam)
        station = restarted(station)
        assert (exam[1]["subject_id"] in json.dumps(station.done())) == is_filed
        if not is_filed:
            station.file(*exam)
    assert len(list(tmp_path.rglob("*.jpg"))) == len(list(station.folder.rglob("*.jpg"))) == 3

    scans = pd.DataFrame(
        {"subject_id": ["../2", "../0", "../1"], "body_fat_pct": [32, 30, 31], "scan_date": date.today()}
    )
    scans.to_csv(tmp_path / "dxa.csv", index=False)
    cohort = Cohort.read(assemble([station.folder, tmp_path / "dxa.csv"], out=tmp_path / "cohort.csv").path)
    assert not check_cohort(cohort).errors
    found = cohort.table.sort_values("subject_id")
    assert found["body_fat_pct"].tolist() == [30, 31, 32] and found["sex"].tolist() == [
        its["sex"] for its in PEOPLE
    ]
    assert [path.split("/")[-3] for path in found["path"]] == ["_0", "_1", "_2"]
