"""Guided capture with `ready`, before Chromium's fake camera."""

from pathlib import Path

import pytest
from browser import type_measures
from playwright.sync_api import expect
from videos import Set, write_video

from shapednet_tf.schema.checks import PHOTO_SIGNS
from shapednet_tf.schema.inputs import USUAL_INPUTS
from shapednet_tf.twins import draw_people

MIDDLE = [0.3, 0.1, 0.7, 0.95]
GUIDED = """async (glances) => {
    const guide = new (await import("./guide.js")).Guide("side", 1);
    return glances.map(([check, box], place) => guide.next({ check, box }, 100 * place));
}"""


@pytest.fixture(scope="module")
def person():
    return draw_people(2, seed=3).iloc[1].to_dict()


def number_of(sign):
    return 1 + PHOTO_SIGNS.index(sign)


@pytest.mark.parametrize(
    ("sign", "box", "text"),
    [
        ("second", [0, 0, 1, 1], "One person only"),
        ("one_arm", [0.7, 0.1, 1, 0.95], "Move to the middle"),
        (None, [0.3, 0.1, 0.7, 1], "Step back"),
        (None, [0.4, 0.4, 0.6, 0.9], "Come closer"),
        ("turned", MIDDLE, "Turn to your side"),
        ("legs_closed", MIDDLE, "Feet apart"),
    ],
)
def test_the_guide_says_one_thing_and_takes_nothing_while_it_is_wrong(page, sign, box, text):
    said = page.evaluate(GUIDED, [[number_of(sign) if sign else 0, box]] * 60)
    assert said[-1]["text"] == text and not any(each.get("take") for each in said)


def test_the_count_survives_one_odd_frame_but_neither_a_fault_nor_a_step(page):
    def first_take(glances):
        return [bool(each.get("take")) for each in page.evaluate(GUIDED, glances)].index(True)

    right, wrong, moved = [[0, MIDDLE]], [[number_of("tilted"), MIDDLE]], [[0, [0.35, 0.1, 0.75, 0.95]]]
    assert first_take(right * 50) == first_take(right * 20 + wrong + right * 30) == 40
    assert first_take(right * 20 + wrong * 5 + right * 50) == 65
    assert first_take(right * 20 + moved * 50) == 60


@pytest.mark.slow
def test_a_twin_is_guided_to_photos_that_predict_answers_alike(
    visit, start, ready_predictor, person, tmp_path
):
    """Each scene is long enough for a busy computer."""
    *faults, (front, _), (side, _) = Set(person, (640, 480), 1).exam(3.5)
    page = visit(
        start(ready_predictor).url, write_video([*faults, (front, 16), (side, 16)], tmp_path / "exam.y4m")
    )
    type_measures(page, person)
    page.click("#take")
    page.get_by_role("button", name="Finish").click(timeout=120_000)
    expect(page.locator(".verdict")).to_have_text(["✓ front", "✓ side"])
    expect(page.locator("#estimate")).not_to_be_empty()
    expected = [
        "Step into view",
        "Move to the middle",
        "Step back",
        "Hold your arms out",
        "Checking",
        "Turn to your side",
        "Checking",
    ]
    assert [text for text, _ in page.evaluate("shown") if text in expected] == expected
    assert {*expected, "3", "2", "1"} <= set(page.evaluate("spoken"))

    saved = []
    page.on("download", lambda file: saved.append(file))
    page.click("#save-photos")
    while len(saved) < 2:
        page.wait_for_timeout(50)
    photos = [Path(file.path()).read_bytes() for file in saved]
    record = ready_predictor.combine(
        ready_predictor.predict(photos, {name: person[name] for name in USUAL_INPUTS})
    )
    assert float(page.inner_text("#estimate")) == pytest.approx(record["body_fat_pct"], abs=0.056)
    assert page.evaluate("document.querySelector('video').srcObject") is None


@pytest.mark.slow
def test_what_a_glance_lets_through_is_still_refused_by_the_whole_model(
    visit, start, ready_predictor, person, tmp_path
):
    two = Set(person, (640, 480), 1).frame(places_m=[(-0.5, 0), (0.5, 0.2)])
    page = visit(start(ready_predictor).url, write_video([(two, 1)], tmp_path / "two.y4m"))
    page.click("#take")
    expect(page.locator("#instruction")).to_have_text("One person only")
    page.route("**/glance", lambda route: route.fulfill(json={"check": 0, "box": MIDDLE}))
    page.wait_for_function(
        "() => shown.some(([text], at) => text === 'One person only' && shown[at - 1][0] === 'Checking')"
    )
    page.click("#finish")
    expect(page.locator("figure")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")
