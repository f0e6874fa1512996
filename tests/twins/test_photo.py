import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapednet_tf.errors import InputError
from shapednet_tf.twins import draw_people, photograph
from shapednet_tf.twins.outline import square_crop, widths
from shapednet_tf.twins.pose import TURN_DEG
from shapednet_tf.twins.scenes import SCENES

PERSON, OTHER = draw_people(2).to_dict("records")
SMALL = (90, 160)


@pytest.mark.parametrize("scene", SCENES)
def test_a_picture_never_depends_on_fat(scene):
    measures = {"sex": "male", "height_cm": 180, "weight_kg": 85}
    for person in (PERSON, measures):
        lean, fat = (photograph(person | {"body_fat_pct": pct}, scene=scene, size=SMALL) for pct in (8, 55))
        np.testing.assert_array_equal(lean.pixels, fat.pixels)


@settings(max_examples=25)
@given(
    sex=st.sampled_from(["female", "male"]),
    height_cm=st.floats(135, 210),
    bmi=st.floats(14, 56),
    view=st.sampled_from(list(TURN_DEG)),
    size=st.tuples(st.integers(100, 260), st.integers(100, 260)),
    shot=st.integers(0, 999),
)
def test_the_box_is_the_outline_of_a_whole_body(sex, height_cm, bmi, view, size, shot):
    person = {"sex": sex, "height_cm": height_cm, "weight_kg": bmi * (height_cm / 100) ** 2}
    pixels, box = photograph(person, scene="silhouette", view=view, size=size, shot=shot)
    assert pixels.shape == (size[1], size[0], 3)
    assert set(np.unique(pixels)) == {0, 255}
    assert (box[:2] >= 0.019 * np.array(size)).all() and (box[2:] <= 0.981 * np.array(size)).all()
    x, y, width, height = cv2.boundingRect(pixels[..., 0].copy())
    # A mask may lose its fingertips.
    np.testing.assert_allclose([x, y, x + width, y + height], box, atol=1 + 0.025 * height)


@pytest.mark.parametrize("scene", ["studio", "varied"])
def test_skin_tone_changes_only_the_person(scene):
    light, dark = (photograph(PERSON, scene=scene, skin_tone=tone) for tone in (0, 1))
    np.testing.assert_array_equal(light.box, dark.box)
    assert light.pixels.mean() > dark.pixels.mean() + 3
    x, y, width, height = cv2.boundingRect((light.pixels != dark.pixels).any(2).astype(np.uint8))
    np.testing.assert_allclose([x, x + width, y + height], light.box[[0, 2, 3]], atol=3)
    assert y >= light.box[1]


def test_backdrop_and_emptiness_leave_the_rest_alone():
    usual, green = photograph(PERSON), photograph(PERSON, backdrop=(0, 200, 0))
    empty = photograph(PERSON, empty=True)
    np.testing.assert_allclose(green.pixels[0, 0], [0, 200, 0], atol=15)
    np.testing.assert_array_equal(green.pixels[320, 180], usual.pixels[320, 180])
    assert empty.box is None
    np.testing.assert_array_equal(empty.pixels[0], usual.pixels[0])
    assert empty.pixels.min() > 140 > usual.pixels.min()


def test_a_companion_stands_outside_the_box():
    pixels, box = photograph(PERSON, scene="silhouette", companion=OTHER)
    beside = pixels[:, int(box[2]) + 2 :].sum()
    assert 0.3 < beside / pixels.sum() < 0.7


def test_shots_and_camera_heights_show_the_same_body_anew():
    first, again = (photograph(PERSON, shot=shot) for shot in (0, 1))
    assert not np.array_equal(first.box, again.box)
    low, high = (photograph(PERSON, scene="silhouette", camera_height_m=h).pixels for h in (0.4, 1.9))
    low_head, high_head = (widths(square_crop(pixels[..., 0]))[0, :4].max() for pixels in (low, high))
    assert high_head > 1.2 * low_head


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scene": "beach"}, "no scene 'beach'"),
        ({"view": "top"}, "no view 'top'"),
        ({"size": (5, 640)}, "cannot be 5x640"),
        ({"skin_tone": 6}, "skin_tone is 6"),
        ({"backdrop": "green"}, "backdrop is green"),
        ({"camera_height_m": 120}, "Give metres"),
        ({"companion": OTHER | {"height_cm": 1.7}}, "height_cm is 1.7"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        photograph(PERSON, **options)
