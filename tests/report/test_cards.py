import numpy as np
import pytest
from PIL import Image, ImageColor

from shapednet_tf.report import cards

RECORD = {
    "status": "ok",
    "reason": "",
    "body_fat_pct": 27.4,
    "low": 23.1,
    "high": 31.7,
    "box": [200, 400, 1000, 1600],
    "confidence": 0.98,
    "label": "person",
    "synthetic": False,
}
PHOTO = Image.new("RGB", (360, 440), "grey")


@pytest.fixture
def written(monkeypatch):
    """The words that get drawn."""
    words, draw = [], cards._Card.text

    def spy(card, x, y, text, *arguments, **options):
        words.append(text)
        draw(card, x, y, text, *arguments, **options)

    monkeypatch.setattr(cards._Card, "text", spy)
    return words


def test_the_box_lands_on_a_reduced_photo_and_the_numbers_are_shown(written):
    card = cards.exam_card(
        [cards.Picture(PHOTO, RECORD, 0.25)], RECORD, target="body_fat_pct", reference=26.0
    )
    blue = (np.asarray(card)[: cards.PHOTO_HEIGHT] == ImageColor.getrgb(cards.BLUE)).all(axis=2)
    rows, columns = np.nonzero(blue)
    assert (columns.min(), columns.max(), rows.max()) == pytest.approx((100, 500, 800), abs=2)
    assert {"27.4", "90% interval 23.1 to 31.7", "DXA", "26.0", "error +1.4"} < set(written)


def test_an_exams_card_has_each_photo_the_notice_and_the_model(written):
    record = RECORD | {"notice": "No better than guessing.", "model_id": "0123abcd", "date": "2025-03-05"}
    pictures = [cards.Picture(Image.new("RGB", (90, 160), colour), {}) for colour in ("red", "lime")]
    card = cards.exam_card(pictures, record, target="body_fat_pct")
    assert [card.getpixel((x, 440)) for x in (180, 540)] == [(255, 0, 0), (0, 255, 0)]
    assert {"No better than guessing. ", "2025-03-05 · Model 0123abcd"} < set(written)


def test_a_refusal_shows_its_reason_and_no_number(written):
    reason = "The feet are outside the picture. Step back until the whole body shows, then try again."
    record = RECORD | {"status": "cut_off", "reason": reason, "synthetic": True}
    cards.exam_card([cards.Picture(PHOTO, record)], record, target="body_fat_pct", reference=26.0)
    assert reason in "".join(written)
    assert "27.4" not in "".join(written)
    assert written[-1].startswith("Synthetic")


@pytest.mark.parametrize(
    "pixels", [None, PHOTO.resize((360, 1)), PHOTO.convert("L")], ids=["none", "sliver", "grey"]
)
def test_another_target_with_no_interval_and_an_odd_photo(written, pixels):
    record = RECORD | {"bmi": 24.0, "low": None, "high": None}
    assert (
        cards.exam_card([cards.Picture(pixels, record)], record, target="bmi", reference=float("nan")).width
        == cards.WIDTH
    )
    assert {"BMI", "24.0", "kg/m²"} < set(written)
    assert not any("DXA" in text or "nan" in text for text in written)
