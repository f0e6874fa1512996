import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from shapednet_tf.app.server import Server


@pytest.fixture(scope="module")
def start():
    """Starts the page's server for a predictor, on a free port."""
    with ExitStack() as running:

        def started(predictor):
            server = running.enter_context(Server(0))
            server.use(predictor)
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            running.callback(server.shutdown)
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
