import cv2
import numpy as np
import pytest
from PIL import Image

from shapednet_tf.cli import main
from shapednet_tf.cohort.backdrop import Unsure, person_box
from shapednet_tf.cohort.boxes import fill_boxes
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.columns import BOX
from shapednet_tf.cohort.label import label_cohort
from shapednet_tf.cohort.photos import find_photos, read_photo
from shapednet_tf.cohort.table import read_table, write_table
from shapednet_tf.errors import InputError
from shapednet_tf.twins.photo import photograph

WOMAN = {"subject_id": "a", "sex": "female", "height_cm": 165, "weight_kg": 70}
MAN = {"subject_id": "b", "sex": "male", "height_cm": 180, "weight_kg": 85}


def iou(a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    return shared / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared)


def box_or_none(pixels):
    try:
        return person_box(pixels)
    except Unsure:
        return None


def test_studio_twins_get_their_true_boxes_and_a_given_box_is_kept(twins):
    table = twins.table.assign(**dict.fromkeys(BOX, np.nan))
    table.loc[2, BOX] = [1, 2, 3, 4]
    boxes = fill_boxes(twins.with_table(table)).table[BOX]
    assert list(boxes.loc[2]) == [1, 2, 3, 4]
    assert iou(boxes[1:], twins.table[BOX][1:]).min() > 0.9


def test_a_box_is_in_pixels_of_the_full_upright_photo(tmp_path):
    pixels, box = photograph(WOMAN)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pixels)).resize((2560, 1440)).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "cohort.csv").write_text("photo,body_fat_pct\na.jpg,30\n")
    assert iou(fill_boxes(Cohort.read(tmp_path / "cohort.csv")).table.loc[2, BOX], 4 * box) > 0.95


@pytest.mark.parametrize("backdrop", [(20, 20, 25), (40, 160, 70), (128, 128, 128)])
def test_any_plain_wall_will_do_even_with_noise(backdrop):
    pixels, box = photograph(MAN, backdrop=backdrop, skin_tone=0.3)
    noisy = (pixels + np.random.default_rng(0).normal(0, 5, pixels.shape)).clip(0, 255).astype(np.uint8)
    assert iou(person_box(noisy), box) > 0.9


def test_a_furnished_room_gives_a_fair_box_or_none():
    shots = [photograph(WOMAN, scene="varied", shot=shot) for shot in range(15)]
    found = [(box_or_none(pixels), box) for pixels, box in shots]
    assert any(box is None for box, _ in found)
    assert all(iou(box, truth) > 0.8 for box, truth in found if box is not None)


@pytest.mark.parametrize(
    "make",
    [
        lambda: photograph(WOMAN, empty=True).pixels,
        lambda: photograph(WOMAN, companion=MAN).pixels,
        lambda: photograph(WOMAN).pixels[200:],
        lambda: photograph(WOMAN).pixels[:450],
        lambda: np.rot90(photograph(WOMAN).pixels).copy(),
        lambda: np.zeros((640, 480, 3), np.uint8),
        lambda: np.random.default_rng(0).integers(0, 256, (640, 480, 3), np.uint8),
        lambda: np.zeros((1, 1, 3), np.uint8),
    ],
    ids=["empty", "two people", "no head", "no feet", "sideways", "black", "noise", "one pixel"],
)
def test_no_box_is_given_without_one_whole_standing_person(make):
    assert box_or_none(make()) is None


def test_everyday_photos_get_no_box(data):
    photos = find_photos([data / "coco_people/val2017"])[:60]
    assert all(box_or_none(read_photo(path).pixels) is None for path in photos)


def test_real_silhouettes_are_boxed_without_their_specks(data):
    for path in find_photos([data / "bodym/repeats/front"])[:20]:
        pixels = read_photo(path).pixels
        x, y, width, height = cv2.boundingRect(pixels[..., 0].copy())
        pixels[5:15, 5:15] = 255
        assert iou(person_box(pixels), [x, y, x + width, y + height]) > 0.95


@pytest.mark.parametrize(
    ("people", "box", "said"),
    [
        ([[10, 20, 60, 170, 0.9], [0, 0, 9, 20, 0.9], [0, 0, 80, 150, 0.1]], [10, 20, 60, 160], "1 of 1"),
        ([[10, 20, 40, 150, 0.9], [50, 20, 80, 150, 0.8]], [np.nan] * 4, "several people: row 2"),
        ([], [np.nan] * 4, "sees nobody: row 2"),
    ],
)
def test_a_detector_answers_where_the_backdrop_is_not_plain(lab, capsys, people, box, said):
    cohort = fill_boxes(Cohort.read(lab(people=1)), lambda pixels: np.array(people))
    np.testing.assert_array_equal(cohort.table[BOX].loc[2], box)
    assert said in capsys.readouterr().err


def test_label_writes_a_table_that_works_from_its_new_place(twins, tmp_path, picture, capsys):
    picture(0).save(tmp_path / "clutter.jpg")
    table = twins.table[["subject_id"]][:3].assign(
        photo=[*twins.table["path"][:2], "clutter.jpg"], note="=1+1"
    )
    write_table(table, tmp_path / "lab.csv")
    out = tmp_path / "boxed/boxes.csv"
    main(["label", str(tmp_path / "lab.csv"), "--out", str(out)])

    assert "row 4." in capsys.readouterr().err
    written = read_table(out)
    assert list(written) == ["subject_id", "photo", "note", *BOX]
    assert all((out.parent / photo).is_file() for photo in written["photo"])
    assert list(written["note"]) == ["=1+1"] * 3
    assert iou(written[BOX][:2], twins.table[BOX][:2]).min() > 0.9
    assert written.loc[4, BOX].isna().all()
    assert Image.open(out.with_name("boxes_sheet.jpg")).width > 3 * 150


def test_label_keeps_a_persons_photos_together_when_it_expands_rows(lab, tmp_path, picture):
    path = lab(people=1, photo=None, subject_id=None, code="000")
    picture(9).save(tmp_path / "photos/000_back.jpg")
    label_cohort(Cohort.read(path, photos="photos/{code}_{view}.jpg"), tmp_path / "boxes.csv")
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
        label_cohort(Cohort.read(lab(**changes)), tmp_path / out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cohort.csv", "photos"]
