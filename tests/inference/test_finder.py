import numpy as np
import pandas as pd
import pytest
from PIL import Image

from shapednet_tf import find_people
from shapednet_tf.images.photos import read_photo
from shapednet_tf.network.boxes import iou
from shapednet_tf.twins import draw_people, photograph

pytestmark = pytest.mark.usefixtures("hub")
PERSON, OTHER = draw_people(2, seed=5).to_dict("records")


@pytest.fixture
def found(encode):
    return lambda pixels: find_people(encode(Image.fromarray(np.ascontiguousarray(pixels)), "PNG"))


@pytest.fixture(scope="module")
def street(data):
    rows = pd.read_csv(data / "street_people/index.csv").query("split == 'test'").head(12)
    return [
        (
            read_photo(data / "street_people" / row.photo).pixels,
            read_photo(data / "street_people" / row.mask).pixels[..., 0] > 0,
            row,
        )
        for row in rows.itertuples()
    ]


def test_masks_of_real_people_match_the_published_ones(street, found):
    ours = [found(pixels)["mask"] > 0 for pixels, _, _ in street]
    assert (
        np.median([(a & b).sum() / (a | b).sum() for a, (_, b, _) in zip(ours, street, strict=True)]) > 0.94
    )


def test_feet_at_the_edge_are_whole_and_a_cut_at_the_knees_is_not(street, found):
    assert sum(found(pixels[row.y_min : row.y_max])["whole"] for pixels, _, row in street) >= 11
    assert not any(
        found(pixels[: int(0.28 * row.y_min + 0.72 * row.y_max)])["whole"] for pixels, _, row in street
    )


def test_real_people_at_home_face_the_way_their_files_say(data):
    for path in sorted((data / "home_photos/photos").iterdir())[:12]:
        assert find_people(path)["view"] in (["front"] if "front" in path.stem else ["left", "right"])


def test_scenes_with_nobody_have_nobody(data):
    files = pd.read_csv(data / "coco_people/index.csv").query("n_people == 0")["file"].tail(15)
    assert sum(find_people(data / "coco_people" / file)["mask"] is None for file in files) >= 14


@pytest.mark.parametrize("scene", ["varied", "silhouette"])
@pytest.mark.parametrize("view", ["front", "left", "right"])
def test_twins_and_silhouettes_get_their_box_and_view(found, scene, view):
    pixels, box = photograph(PERSON, scene=scene, view=view)
    seen = found(pixels)
    assert (seen["view"], seen["whole"], seen["upright"], len(seen["boxes"])) == (view, True, True, 1)
    assert iou(seen["boxes"][0].astype(float), box) > 0.9


def test_each_of_two_people_gets_a_box(found):
    pixels, box = photograph(PERSON, companion=OTHER, size=(640, 640))
    boxes = found(pixels)["boxes"].astype(float)
    assert len(boxes) == 2
    assert np.max(iou(boxes, box)) > 0.7


@pytest.mark.parametrize("shape", [(1, 1), (640, 480), (2, 900)])
def test_a_blank_has_nobody(found, shape):
    assert found(np.zeros((*shape, 3), np.uint8))["mask"] is None
