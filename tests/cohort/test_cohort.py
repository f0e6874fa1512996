import unicodedata

import numpy as np
import pytest

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.errors import InputError
from shapednet_tf.schema.columns import BOX


def test_the_smallest_table_is_completed(lab, tmp_path):
    cohort = Cohort.read(lab(subject_id=None, sex=None, height_cm=None, weight_kg=None))
    first = cohort.table.loc[2]
    assert not cohort.has_ids
    assert first[BOX].isna().all()
    assert first.drop(BOX).to_dict() == {
        "photo": "photos/000_front.jpg",
        "path": str(tmp_path.resolve() / "photos/000_front.jpg"),
        "row": 2,
        "subject_id": "photos/000_front.jpg",
        "view": "front",
        "synthetic": False,
        "body_fat_pct": 12,
    }


def test_bmi_is_derived_where_absent(lab):
    cohort = Cohort.read(lab(height_cm=200, weight_kg=100, bmi={2: 31}), target="BMI")
    assert cohort.target == "bmi"
    assert list(cohort.table["bmi"][:2]) == [31, 25]


def test_a_stray_word_in_the_target_is_a_problem_of_its_row(lab):
    cohort = Cohort.read(lab(waist_cm=["80,5", "tall", *["90"] * 10])).with_target("waist_cm")
    np.testing.assert_array_equal(cohort.table["waist_cm"][:3], [80.5, np.nan, 90])
    assert [problem.row for problem in cohort.problems] == [3]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"photo": None}, {}, "no column photo.*--photos"),
        ({"photo": ""}, {}, "photo column is empty"),
        ({"body_fat_pct": None}, {}, "no column body_fat_pct.*--column"),
        ({}, {"target": "sex"}, "sex is not a measure"),
        ({}, {"photos": "photos/{name}.jpg"}, "no column name"),
        ({}, {"photos": "photos/*.jpg"}, "names no column"),
        ({}, {"photos": "elsewhere/{subject_id}.jpg"}, "no photo in .*elsewhere"),
    ],
)
def test_a_table_that_cannot_be_used_stops_at_once(lab, changes, options, message):
    with pytest.raises(InputError, match=message):
        Cohort.read(lab(**changes), **options)


@pytest.mark.parametrize(
    "written", ["photos\\joão.JPG", ".\\photos\\JOÃO.jpg", "photos/joão", "Photos\\joão.JPG"]
)
def test_a_path_is_found_as_the_labs_own_computer_finds_it(lab, tmp_path, written):
    path = lab(photo={2: written})
    photo = (tmp_path / "photos/000_front.jpg").rename(
        tmp_path / "photos" / unicodedata.normalize("NFD", "joão.JPG")
    )
    assert photo.samefile(Cohort.read(path).table.at[2, "path"])


def test_a_pattern_gives_a_row_for_each_photo_and_lists_what_is_left(lab, tmp_path):
    path = lab(people=3, photo=None)
    (tmp_path / "photos/001_front.jpg").rename(tmp_path / "photos/01_front.jpg")
    (tmp_path / "photos/000_Back.HEIC").touch()
    (tmp_path / "photos/000_front.xmp").touch()
    cohort = Cohort.read(path, photos="photos\\{Subject ID}_{view}.*")
    assert cohort.table.index.is_unique
    assert cohort.table[["row", "photo", "view"]].to_numpy().tolist() == [
        [2, "photos/000_Back.HEIC", "back"],
        [2, "photos/000_front.jpg", "front"],
        [4, "photos/002_front.jpg", "front"],
    ]
    stray, lacking = cohort.problems
    assert (stray.severity, lacking.severity, lacking.row) == ("warning", "error", 3)
    assert "photos/01_front.jpg matches no row" in stray.message
    assert "No photo matches photos/001_{view}.*" in lacking.message


def test_a_star_does_not_give_one_person_anothers_photos(tmp_path):
    (tmp_path / "people.csv").write_text("number,body_fat_pct\n1,20\n12,30\n")
    for name in ("1.jpg", "1 (2).jpg", "12.jpg", "13.jpg"):
        (tmp_path / name).touch()
    table = Cohort.read(tmp_path / "people.csv", photos="{number}*").table
    assert dict(zip(table["photo"], table["row"], strict=True)) == {"1.jpg": 2, "1 (2).jpg": 2, "12.jpg": 3}
    assert table["subject_id"].nunique() == 2


def test_a_pattern_may_name_a_folder_for_each_person(tmp_path):
    (tmp_path / "people.csv").write_text("subject_id,visit,body_fat_pct\na_b,1,20\na_b,2,30\n")
    (tmp_path / "a_b").mkdir()
    for name in ("a_b_2_left.png", "a_b_1_front.png"):
        (tmp_path / "a_b" / name).touch()
    table = Cohort.read(tmp_path / "people.csv", photos="{subject_id}/{subject_id}_{visit}_{view}.png").table
    assert table[["view", "body_fat_pct"]].to_numpy().tolist() == [["front", 20], ["left", 30]]


def test_yolo_files_give_the_boxes_that_the_table_lacks(lab, tmp_path):
    path = lab(x_min={3: 1}, y_min={3: 2}, x_max={3: 30}, y_max={3: 40})
    person = "0 0.5 0.5 0.2 0.5\n"
    for number, text in enumerate([person + "56 .1 .1 .1 .1", person, person * 2, "0 45 80 9 9", "a note"]):
        (tmp_path / f"photos/{number:03d}_front.txt").write_text(text)
    cohort = Cohort.read(path)
    assert cohort.table[BOX].dropna().to_numpy().tolist() == [[36, 40, 54, 120], [1, 2, 30, 40]]
    assert [(p.row, p.severity) for p in cohort.problems] == [(4, "error"), (5, "error"), (6, "warning")]


def test_a_cohort_shows_its_summary(lab):
    cohort = Cohort.read(lab())
    assert "6 female, 6 male" in repr(cohort)
    assert "12.0 to 40.0" in cohort._repr_html_()
