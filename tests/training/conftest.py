import sys
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def tiny():
    return Path(__file__).with_name("tiny.toml")


@pytest.fixture(scope="session")
def rows(twins_table):
    """Twins whose photos have whole paths, so that a table of them can lie anywhere."""
    table = pd.read_csv(twins_table)
    return table.assign(photo=[str(twins_table.parent / photo) for photo in table["photo"]])


@pytest.fixture(scope="session")
def table_of(tmp_path_factory):
    def write(frame):
        frame.to_csv(path := tmp_path_factory.mktemp("table") / "cohort.csv", index=False)
        return path

    return write


@pytest.fixture(scope="session")
def small_table(rows, table_of):
    return table_of(rows[:30])


@pytest.fixture(scope="session")
def fit_command(small_table, tiny):
    return [sys.executable, "-m", "shapednet_tf.fit", str(small_table), "--config", str(tiny)]


@pytest.fixture(scope="session")
def undisturbed(small_table, tiny, tmp_path_factory):
    from shapednet_tf import train

    return train(
        small_table, tmp_path_factory.mktemp("alone") / "run", config=tiny, epochs=12, freeze_epochs=1
    )
