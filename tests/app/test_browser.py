import copy
import random
import re
from datetime import date

import numpy as np
import pytest
from browser import type_measures
from PIL import Image
from playwright.sync_api import expect

from shapednet_tf.app.sites import page_site
from shapednet_tf.images.photos import MAX_BYTES
from shapednet_tf.prediction.change import with_change
from shapednet_tf.schema.records import signed

FAT = "body_fat_pct"
DROP = """([name, bytes, copies]) => {
    const dataTransfer = new DataTransfer();
    while (copies--) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""
ON_SCREEN = """() => ({
    estimate: document.getElementById("estimate").textContent,
    waiting: !document.getElementById("waiting").hidden,
    locked: document.getElementById("fields").disabled,
    photos: [...document.querySelectorAll("figure .name")].map((node) => node.textContent),
    measures: Object.fromEntries(
        [...document.querySelectorAll("#measures [name]:not([name=units])")].map((n) => [n.name, n.value]),
    ),
})"""
DRAWN_BOX = """(canvas) => {
    const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const places = [...Array(width * height).keys()].filter((place) => data[4 * place + 3]);
    return [places[0], places.at(-1)].flatMap((place) => [(place % width) / width, place / width / height]);
}"""


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    Image.new("RGB", (360, 640), "grey").save(path := tmp_path_factory.mktemp("wall") / "wall.png")
    return path


def shows(page, record):
    expect(page.locator("#estimate")).not_to_be_empty()
    assert float(page.inner_text("#estimate")) == pytest.approx(record[FAT], abs=0.056)


def test_a_chosen_photo_shows_its_box_estimate_and_interval(page, photo, answered):
    expect(page.locator("#synthetic")).to_be_in_viewport()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose photos").click()
    chooser.value.set_files(photo)
    shows(page, answered)
    for name in ("low", "high"):
        assert float(page.inner_text(f"#{name}")) == pytest.approx(answered[name], abs=0.056)
    with Image.open(photo) as image:
        box = np.divide(answered["box"], image.size * 2)
    assert page.locator("figure canvas").evaluate(DRAWN_BOX) == pytest.approx(box, abs=0.012)

    estimate = page.inner_text("#estimate")
    page.get_by_role("button", name="Next person").click()
    expect(page.locator("#advice")).to_be_visible()
    assert "image/jpeg" not in page.content() and photo.name not in page.content()
    assert estimate not in page.inner_html("#answer")


def test_a_refused_photo_says_what_to_do_and_can_be_replaced(page, people, wall, trained_run):
    photo, measures = people[0]
    type_measures(page, measures)
    page.set_input_files("#file", [wall])
    expect(page.locator("#reason")).to_have_text(trained_run.predict(wall)[0]["reason"])
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Replace").click()
    chooser.value.set_files(photo)
    shows(page, trained_run.predict(photo, measures)[0])


@pytest.mark.parametrize("removes_it", [False, True])
def test_after_a_refusal_the_next_person_does_not_get_the_last_ones_measures(
    page, people, wall, trained_run, removes_it
):
    type_measures(page, people[0][1])
    page.set_input_files("#file", wall)
    expect(page.locator("#refusal")).to_be_visible()
    expect(page.locator("[name=weight_kg]")).to_be_disabled()
    if removes_it:
        page.get_by_role("button", name="Remove").click()
    page.set_input_files("#file", people[1][0])
    page.get_by_role("button", name="The next person's").click()
    shows(page, trained_run.predict(people[1][0])[0])
    expect(page.locator("#whose")).to_have_text("Person 2")
    expect(page.locator("[name=weight_kg]")).to_be_empty()


def test_measures_typed_before_the_next_photo_are_neither_applied_to_the_last_nor_erased(
    page, people, trained_run
):
    page.set_input_files("#file", people[0][0])
    expect(page.locator("#result")).to_be_visible()
    page.get_by_role("button", name="Change these measures").click()
    type_measures(page, people[1][1])
    page.set_input_files("#file", people[1][0])
    expect(page.locator("#estimate")).to_be_empty()
    page.get_by_role("button", name="The next person's").click()
    page.get_by_role("button", name="Use these measures").click()
    shows(page, trained_run.predict(*people[1])[0])


def test_a_second_photo_of_the_same_person_keeps_the_first_and_the_measures(
    page, people, trained_run, encode
):
    photo, measures = people[0]
    mirrored = encode(Image.open(photo).transpose(Image.Transpose.FLIP_LEFT_RIGHT), "PNG")
    type_measures(page, measures)
    page.set_input_files("#file", photo)
    page.evaluate(DROP, ["again.png", list(mirrored), 1])
    page.get_by_role("button", name="The same person's").click()
    expect(page.locator("#basis")).to_contain_text("From 2 photos, with: ")
    shows(page, trained_run.predict_person([photo, mirrored], measures))


@pytest.mark.parametrize("seed", range(3))
def test_a_number_is_always_from_the_photos_and_measures_on_screen_and_those_are_one_persons(
    page, people, wall, trained_run, seed
):
    """People take turns, in no order.

    They answer the page's questions truly, and otherwise do as they like.
    """
    rng, paths = random.Random(seed), {path.name: path for path, _ in people} | {wall.name: wall}
    person = holder = 0  # who is at the page, and whose exam it holds
    numbers = 0
    for _ in range(45):
        photo, measures = people[person]
        before, action = (
            page.evaluate(ON_SCREEN),
            rng.choice(["photo"] * 3 + ["type", "apply"] * 2 + ["wall", "remove", "next", "leave"]),
        )
        if action in ("photo", "wall"):
            page.set_input_files("#file", photo if action == "photo" else wall)
            if page.locator("#ask").is_visible():
                page.click(f"#ask [value={'same' if holder == person else 'next'}]")
                page.evaluate("new Promise(requestAnimationFrame)")
            holder = person
        elif action == "type" and not before["locked"]:
            name = rng.choice(list(measures))
            (page.select_option if name == "sex" else page.fill)(f"[name={name}]", str(measures[name]))
        elif action == "apply" and holder == person and page.is_enabled("#apply"):
            page.click("#apply")
        elif action == "remove" and before["photos"]:
            page.locator(".remove").first.click()
        elif action == "next":
            page.click("#next")
            holder = person
        elif action == "leave" and before["locked"]:
            person = rng.randrange(len(people))
        if rng.random() < 0.7:  # Otherwise the next action overtakes the answer.
            expect(page.locator("#waiting")).to_be_hidden()
        if (now := page.evaluate(ON_SCREEN))["estimate"]:
            numbers += 1
            expected = trained_run.predict_person([paths[name] for name in now["photos"]], now["measures"])
            assert float(now["estimate"]) == pytest.approx(expected[FAT], abs=0.056)
            assert set(now["photos"]) == {people[holder][0].name}
            assert all(text in ("", str(people[holder][1][name])) for name, text in now["measures"].items())
    assert numbers >= 3


def test_a_file_name_stays_text(page):
    name = "<b id=bold>notes</b>.jpg"
    page.evaluate(DROP, [name, list(b"notes"), 1])
    expect(page.locator("#cause")).to_have_text("Unreadable file")
    expect(page.locator(".name")).to_have_text(name)
    expect(page.locator("#bold")).to_have_count(0)


def test_too_many_or_too_large_files_are_refused(page):
    page.evaluate(DROP, ["a.jpg", [1], 7])
    expect(page.locator("#reason")).to_contain_text("at most 6 photos")
    page.evaluate(DROP, ["large.jpg", MAX_BYTES + 1, 1])
    expect(page.locator("#reason")).to_contain_text("save a smaller copy")


def test_a_late_answer_is_not_shown_for_the_next_person(page, server, photo):
    with server.one_at_a_time:
        with page.expect_request("**/exam"):
            page.set_input_files("#file", photo)
        with page.expect_event("requestfailed"):
            page.click("#next")
        page.evaluate(DROP, ["notes.txt", list(b"notes"), 1])
    expect(page.locator("#cause")).to_have_text("Unreadable file")
    expect(page.locator("#result")).to_be_hidden()


def test_an_estimate_without_an_interval_says_so(page, photo):
    def without_interval(route):
        route.fulfill(json=route.fetch(post_data=photo.read_bytes()).json() | {"low": None, "high": None})

    page.route("**/exam", without_interval)
    page.set_input_files("#file", photo)
    expect(page.locator("#no-interval")).to_be_visible()
    expect(page.locator("#interval")).to_be_hidden()


def test_a_stopped_server_is_reported_and_can_be_asked_again(page, photo, answered):
    page.route("**/exam", lambda route: route.abort(), times=1)
    page.set_input_files("#file", photo)
    expect(page.locator("#reason")).to_contain_text("still running")
    page.get_by_role("button", name="Try again").click()
    shows(page, answered)


def test_a_silent_server_is_given_up_on(page, photo):
    page.clock.install()
    page.route("**/exam", lambda route: None)
    page.set_input_files("#file", photo)
    expect(page.locator("#waiting")).to_be_visible()
    page.clock.fast_forward(61_000)
    expect(page.locator("#cause")).to_have_text("No answer")
    page.unroute_all(behavior="ignoreErrors")


def test_an_open_tab_gets_no_number_from_another_model(visit, start, trained_run, photo):
    real = copy.copy(trained_run.predictor)
    real.model_id, real.about = "other", real.about | {"synthetic": False, "model_id": "other"}
    page = visit((server := start(real)).url)
    expect(page.locator("#synthetic")).to_be_hidden()
    server.site = page_site(trained_run.predictor)
    page.set_input_files("#file", photo)
    expect(page.locator("#reason")).to_contain_text("Reload the page")


def test_feet_and_stones_have_fields_of_their_own(page, people, trained_run):
    photo, measures = people[0]
    page.fill("[name=height_cm]", "182,9")
    page.select_option("[name=units]", "ft, st")
    assert [page.input_value(f"[name=height_cm_{unit}]") for unit in ("ft", "in")] == ["6", "0"]
    inches, pounds = round(measures["height_cm"] / 2.54), round(measures["weight_kg"] / 0.45359237)
    typed = {
        "height_cm_in": inches % 12,
        "weight_kg_st": pounds // 14,
        "weight_kg_lb": pounds % 14,
        "age": measures["age"],
    }
    for name, value in (typed | {"height_cm_ft": "5.10"}).items():
        page.fill(f"[name={name}]", str(value))
    page.select_option("[name=sex]", measures["sex"])
    page.set_input_files("#file", photo)
    expect(page.locator("#mistake")).to_contain_text("needs whole ft")

    # The button is where it was when the typing began, so the first click lands.
    place = page.locator("#apply").bounding_box()
    page.fill("[name=height_cm_ft]", str(inches // 12))
    page.mouse.click(place["x"] + 20, place["y"] + 10)
    shows(
        page,
        trained_run.predict(photo, measures | {"height_cm": inches * 2.54, "weight_kg": pounds * 0.4536})[0],
    )


def test_the_sheet_has_every_result_and_the_change_on_one_page_and_fits_a_small_phone(
    page, people, trained_run, tmp_path
):
    (photo, before), other = (
        people[0],
        next(its for _, its in people if abs(its["height_cm"] - people[0][1]["height_cm"]) > 5),
    )
    after = before | {"weight_kg": before["weight_kg"] - 3}
    page.set_viewport_size({"width": 320, "height": 640})
    type_measures(page, before)
    page.set_input_files("#file", photo)
    with page.expect_download() as saved:
        page.click("#save-visit")
    page.click("#apply")
    page.fill("[name=weight_kg]", str(after["weight_kg"]))
    expect(page.locator("#estimate")).to_be_empty()
    page.press("[name=weight_kg]", "Enter")
    page.set_input_files("#visit-file", saved.value.path())

    record = with_change(*(trained_run.predict_person([photo], its) for its in (after, before)))
    expect(page.locator("#results td:first-child")).to_have_text(
        ["Body fat", "Waist", "Fat mass", "Fat-free mass", "Waist to height"]
    )
    value, low, high = (
        signed(part, 30).replace("-", "\N{MINUS SIGN}").replace("+0.0", "0.0")
        for part in record.changes[FAT][:3]
    )
    cells = page.locator("#changes tr").nth(1).locator("td")
    expect(cells).to_have_count(4)
    for shown, expected in zip(
        re.findall(r"\d+\.\d", " ".join(cells.all_inner_texts())), (value, low, high), strict=True
    ):
        assert float(shown) == pytest.approx(float(expected.lstrip("+\N{MINUS SIGN}")), abs=0.11)
    expect(cells.last).to_have_text("Yes" if record[f"{FAT}_changed"] else "No")
    expect(page.locator("#source")).to_have_text(f"Model “run” ({trained_run.model_id}), {date.today()}")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
    page.emulate_media(media="print")
    expect(page.locator("#synthetic")).to_be_visible()
    expect(page.locator("figure")).to_be_hidden()

    (stranger := tmp_path / "other.json").write_text(
        saved.value.path()
        .read_text()
        .replace(f'"height_cm": {before["height_cm"]:g}', f'"height_cm": {other["height_cm"]}')
    )
    for file, why in ((stranger, "somebody else's"), (photo, "not a saved visit")):
        page.set_input_files("#visit-file", file)
        expect(page.locator("#noise")).to_contain_text(why)
        expect(page.locator("#changes")).to_be_empty()


def test_without_a_camera_the_page_says_so(page):
    page.click("#take")
    expect(page.locator("#cause")).to_have_text("No camera")
    expect(page.locator("#camera")).to_be_hidden()
