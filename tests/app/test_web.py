"""`export --format web`: the model in the browser, against `predict`."""

import io

import pytest
from browser import examined, running, static_server, type_measures
from PIL import Image
from playwright.sync_api import expect

from shapednet_tf import InputError
from shapednet_tf.export import browser_runtime


@pytest.fixture(scope="module")
def site(trained_run, tmp_path_factory):
    try:
        browser_runtime.runtime_files()
    except InputError as error:
        pytest.skip(str(error))
    return trained_run.export(tmp_path_factory.mktemp("web"), "web")


@pytest.mark.slow
def test_the_site_answers_as_predict_does_with_no_request_and_works_offline(
    site, visit, trained_run, people, encode
):
    (path, measures), requests = people[0], []
    photo = Image.open(path)
    large = photo.resize((5 * photo.width, 5 * photo.height))
    exams = [([each.read_bytes()], its) for each, its in people] + [
        ([path.read_bytes(), encode(photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT), "PNG")], measures),
        ([encode(large, "JPEG", 6, quality=92)], {}),
        ([encode(photo, "WEBP", quality=95)], {}),
        ([encode(photo.rotate(180), "JPEG")], {}),
        ([encode(photo.crop((0, 0, photo.width, photo.height // 2)), "JPEG")], {}),
        ([path.read_bytes()], measures | {"weight_kg": 390}),
        ([path.read_bytes(), b"notes"], measures),
        ([path.read_bytes()[: path.stat().st_size * 9 // 10]], {}),
        ([encode(photo, "GIF")], {}),
    ]
    with running(static_server(site.parent)) as url:
        page = visit(url)
        page.goto(f"{url}/{site.name}/")
        expect(page.locator("#loading")).to_contain_text("offline too")
    page.reload()  # The host has gone.
    expect(page.locator("#loading")).to_contain_text("The model is loaded")
    page.context.on("request", lambda request: requests.append(request.url))
    for photos, given in exams:
        ours = trained_run.predict_person(photos, given)
        theirs = examined(page, photos, given)
        assert theirs["status"] == ours.status
        for name in ours.estimates:
            assert theirs[name] == pytest.approx(ours[name], abs=0.3 if name.endswith("_cm") else 0.1)
            assert theirs["noise"][name] == pytest.approx(ours.noise[name], rel=0.02)
    type_measures(page, measures)
    page.set_input_files("#file", path)
    expect(page.locator("#basis")).to_contain_text("From the photo, with: ")
    assert not [url for url in requests if url.startswith("http")]


def test_a_runtime_that_is_not_the_pinned_one_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setattr(browser_runtime, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(browser_runtime, "urlopen", lambda *_, **__: io.BytesIO(b"something else"))
    with pytest.raises(InputError, match="not the file that this release was tested with"):
        browser_runtime.runtime_files()
    assert not list(tmp_path.rglob("*.tgz"))
