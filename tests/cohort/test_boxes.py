import numpy as np
import pytest
from PIL import Image

from shapednet_tf.cli import main
from shapednet_tf.cohort.boxes import NOBODY, SEVERAL, fill_boxes
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.label import label_cohort
from shapednet_tf.cohort.table import read_table
from shapednet_tf.errors import InputError
from shapednet_tf.inference.detectors import with_finder
from shapednet_tf.schema.columns import BOX
from shapednet_tf.tables.writing import write_table
from shapednet_tf.twins.photo import photograph

WOMAN = {"subject_id": "a", "sex": "female", "height_cm": 165, "weight_kg": 70}


def iou(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    return shared / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared)


def test_studio_twins_get_their_true_boxes_and_a_given_box_is_kept(hub, twins):
    table = twins.table.assign(**dict.fromkeys(BOX, np.nan))
    table.loc[2, BOX] = [1, 2, 3, 4]
    boxes = fill_boxes(twins.with_table(table), with_finder).table[BOX]
    assert list(boxes.loc[2]) == [1, 2, 3, 4]
    assert iou(boxes[1:], twins.table[BOX][1:]).min() > 0.9


def test_a_box_is_in_pixels_of_the_full_upright_photo(hub, tmp_path):
    pixels, box = photograph(WOMAN)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pixels)).resize((2560, 1440)).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "cohort.csv").write_text("photo,body_fat_pct\na.jpg,30\n")
    assert (
        iou(fill_boxes(Cohort.read(tmp_path / "cohort.csv"), with_finder).table.loc[2, BOX], 4 * box) > 0.95
    )


def test_rows_in_doubt_are_named_and_get_no_box(lab, capsys):
    cohort = fill_boxes(Cohort.read(lab(people=2)), lambda paths: iter([SEVERAL, NOBODY]))
    assert cohort.table[BOX].isna().all(axis=None)
    said = capsys.readouterr().err
    assert "more than one person: row 2." in said
    assert "no upright person was found: row 3." in said


def test_label_writes_a_table_that_works_from_its_new_place(hub, twins, tmp_path, picture, capsys):
    picture(0).save(tmp_path / "clutter.jpg")
    table = twins.table[["subject_id"]][:3].assign(
        photo=[*twins.table["path"][:2], "clutter.jpg"], note="=1+1"
    )
    write_table(table, tmp_path / "lab.csv")
    out = tmp_path / "boxed/boxes.csv"
    main(["label", str(tmp_path / "lab.csv"), "--out", str(out), "--masks", str(tmp_path / "masks")])

    assert "row 4." in capsys.readouterr().err
    written = read_table(out)
    assert list(written) == ["subject_id", "photo", "note", *BOX, "mask"]
    assert all((out.parent / photo).is_file() for photo in written["photo"])
    assert list(written["note"]) == ["=1+1"] * 3
    assert iou(written[BOX][:2], twins.table[BOX][:2]).min() > 0.9
    assert written.loc[4, [*BOX, "mask"]].isna().all()
    mask = Image.open(out.parent / written["mask"][2])
    assert (mask.size, set(np.unique(mask))) == (Image.open(twins.table["path"][2]).size, {0, 255})
    assert iou(mask.getbbox(), twins.table.loc[2, BOX]) > 0.9
    assert Image.open(out.with_name("boxes_sheet.jpg")).width > 3 * 150


def test_label_keeps_a_persons_photos_together_when_it_expands_rows(lab, tmp_path, picture):
    path = lab(people=1, photo=None, subject_id=None, code="000")
    picture(9).save(tmp_path / "photos/000_back.jpg")
    label_cohort(
        Cohort.read(path, photos="photos/{code}_{view}.jpg"),
        tmp_path / "boxes.csv",
        lambda paths: iter([NOBODY] * 2),
    )
    table = Cohort.read(tmp_path / "boxes.csv").table
    assert (list(table["view"]), table["subject_id"].nunique()) == (["back", "front"], 1)


@pytest.mark.parametrize(
    ("changes", "out", "message"),
    [
        ({}, "cohort.csv", "exists already"),
        ({}, "a.xlsx", "ends in .csv"),
        ({"sex": {3: "x"}}, "a.csv", "row 3"),
    ],
)
def test_label_neither_overwrites_nor_loses_a_cell(lab, tmp_path, changes, out, message):
    with pytest.raises(InputError, match=message):
        label_cohort(Cohort.read(lab(**changes)), tmp_path / out, with_finder)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cohort.csv", "photos"]
