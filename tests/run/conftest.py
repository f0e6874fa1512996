import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """Runs of a tiny network that each released format's own commit made of `cohort`, thirty twins.

    Each `format_N` has the finished `run`, a copy that was `stopped` in its last epochs, and the
    `answers.json` that its `predict` gave. The reports are left out, and before format 4 the LiteRT files.
    """
    shutil.unpack_archive(Path(__file__).with_name("released.tar.xz"), tmp_path, filter="data")
    return tmp_path
