from contextlib import ExitStack
from pathlib import Path

import pytest
from browser import CHROMIUM, LISTENER, app_server, launch, running
from playwright.sync_api import expect, sync_playwright

from shapednet_tf.app.sites import page_site

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def start():
    """Starts the page's server for a predictor, or for another site, on a free port."""
    with ExitStack() as stack:

        def started(predictor=None, site=None):
            stack.enter_context(running(server := app_server(site or page_site(predictor))))
            return server

        yield started


@pytest.fixture(scope="module")
def server(start, trained_run):
    return start(trained_run.predictor)


@pytest.fixture(scope="module")
def answered(trained_run, twins_table):
    """The record of a photo that the model accepts."""
    records = trained_run.predict(sorted((twins_table.parent / "photos").iterdir())[:8])
    return next(record for record in records if record["status"] == "ok")


@pytest.fixture(scope="module")
def photo(answered):
    return Path(answered["photo"])


@pytest.fixture(scope="module")
def people(trained_run):
    """Four twins whom the model answers, with their measures."""
    rows = trained_run.test_rows().query("status_with_inputs == 'ok'")[:4]
    return [(Path(row["path"]), dict(row[list(trained_run.settings.inputs)])) for _, row in rows.iterrows()]


@pytest.fixture(scope="module")
def playwright():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    return launch(playwright)


@pytest.fixture
def visit(browser, playwright):
    """Opens a page, which must raise no error and ask no other address. With a `video`, it has a camera."""
    errors, strangers = [], []
    with ExitStack() as stack:

        def opened(url, video=None):
            its = stack.enter_context(launch(playwright, video)) if video else browser
            page = stack.enter_context(its.new_context()).new_page()
            own = (f"{url}/", "data:", "blob:")
            page.add_init_script(LISTENER)
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda note: "Security Policy" in note.text and errors.append(note.text))
            page.context.on(
                "request", lambda request: request.url.startswith(own) or strangers.append(request.url)
            )
            page.goto(url)
            return page

        yield opened
    assert not errors and not strangers


@pytest.fixture
def page(visit, server):
    return visit(server.url)
