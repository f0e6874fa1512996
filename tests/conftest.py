import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("SHAPEDNET_DATA"):
        pytest.skip("SHAPEDNET_DATA is not set, so the public data sets are not at hand")
    return Path(os.environ["SHAPEDNET_DATA"]).resolve()
